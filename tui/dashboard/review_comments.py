"""Writing and sending a review's comments. The daemon keeps them, so leaving the screen loses none."""

from collections.abc import Callable

from ...core.control.items import AgentView
from ...core.control.review import MAX_REVIEW_COMMENT_CHARS, Comment, Comments, PutComment, SendComments
from ...core.errors import Refusal
from ...core.wording.text import count, shorten, visible
from . import agent_lines
from .dialogs import Prompt, confirm
from .formats import MUTED, plain
from .part import Part

MAX_QUOTED_CHARS = 200


class Commenting:
    def __init__(self, part: Part, name: str, on_change: Callable[[list[Comment]], None]) -> None:
        self._part = part
        self._name = name
        self._on_change = on_change
        self._refused: dict[str, str] = {}  # by place, the text that the daemon did not take

    def edit(self, comment: Comment) -> None:
        def keep(text: str) -> None:
            self._part.run_worker(self._put(comment.model_copy(update={"text": text})))

        intro = [plain(comment.place, "bold")]
        if comment.quote:
            intro.append(plain(shorten(comment.quote.strip(), MAX_QUOTED_CHARS), MUTED))
        text = self._refused.get(comment.place, comment.text)
        self._part.app.push_screen(Prompt("Comment", "keep", keep, intro, limit=MAX_REVIEW_COMMENT_CHARS, text=text))

    def remove(self, comment: Comment) -> None:
        self._part.run_worker(self._put(comment.model_copy(update={"text": ""})))

    def offer_to_send(self, comments: list[Comment], agent: AgentView | None) -> None:
        def sent(reply: Comments) -> None:
            self._part.confirm(f"Sent {count(len(reply.comments), 'comment')}. {_arrival(self._name, agent)}")
            self._on_change([])

        def send() -> None:
            self._part.ask(SendComments(name=self._name), Comments, sent)

        if not comments:
            self._part.confirm("There is no comment to send. Press c on a line to write one.")
            return
        lines = [plain(f"{comment.place}  ", MUTED) + plain(comment.text) for comment in comments]
        question = f"Send {count(len(comments), 'comment')} to {visible(self._name)}, as one message?"
        self._part.app.push_screen(confirm(question, lines, "send", send))

    async def _put(self, comment: Comment) -> None:
        try:
            kept = await self._part.hub.current.ask(PutComment(name=self._name, comment=comment), Comments)
        except Refusal as refusal:
            again = ""
            if comment.text:
                self._refused[comment.place] = comment.text
                again = " Press c there to get your text back."
            self._part.hub.on_refusal(f"{refusal}{again}")
        else:
            self._refused.pop(comment.place, None)
            self._on_change(kept.comments)


def _arrival(name: str, agent: AgentView | None) -> str:
    if not agent:
        return f"{name} is gone, and gets the message if its session is resumed."
    return f"{name} {agent_lines.arrival(agent)}."
