"""Reviews of agents' work, how far the person has seen each, and their comments until those are sent."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, assert_never

from pydantic import BaseModel

from ..agents.registry import Agents
from ..control.review import (
    Comment,
    Comments,
    GetReview,
    GetUnreviewed,
    MarkedSeen,
    MarkSeen,
    PutComment,
    Review,
    ReviewReply,
    ReviewRequest,
    SeenMark,
    SendComments,
    Unreviewed,
)
from ..errors import Refusal
from ..history.store import Store
from ..history.timeline import Timeline
from ..records import stored
from ..records.masking import Masking
from ..wording.text import decodable, iso_time, visible
from .review_work import UnseenWork, agents_in

MAX_REVIEWED_AGENTS = 1000  # beyond that, the mark of the one that was reviewed longest ago is forgotten
MAX_MESSAGE_CHARS = 8000  # of all comments together; clients cut what a hook adds at about 10,000
MAX_QUOTE_CHARS = 120


class Progress(BaseModel):
    """Of the review of one agent."""

    seen: SeenMark = SeenMark()
    shown: SeenMark | None = None  # how far the last review went, until that is marked as seen
    comments: list[Comment] = []


class Stored(BaseModel):
    v: Literal[1] = 1
    agents: dict[str, Progress] = {}  # by name, the one that was reviewed last at the end


class Reviews:
    def __init__(self, timeline: Timeline, agents: Agents, masking: Masking, file: Path) -> None:
        self._timeline = timeline
        self._agents = agents
        self._masking = masking
        self._file = file
        self._workspace = decodable(os.fsdecode(timeline.workspace))
        self._progress = stored.load(file, Stored).agents

    async def carry_out(self, request: ReviewRequest) -> ReviewReply:
        if isinstance(request, GetUnreviewed):
            return await self._unreviewed()
        await self._check_name(request.name)
        match request:
            case GetReview():
                return await self._review(request)
            case MarkSeen():
                return await self._mark_seen(request)
            case PutComment():
                return self._put_comment(request.name, request.comment)
            case SendComments():
                return self._send_comments(request.name)
            case _:
                assert_never(request)

    def rename(self, name: str, new: str) -> None:
        """What an earlier agent of the new name has left is dropped."""
        self._progress.pop(new, None)
        if name in self._progress:
            self._progress[new] = self._progress.pop(name)
            with suppress(Refusal):  # the next save has it
                stored.save(self._file, Stored(agents=self._progress))

    async def _check_name(self, name: str) -> None:
        """An agent that is forgotten can be reviewed for as long as its steps are kept."""
        if name in self._agents.all or self._of(name).comments:
            return
        if not (self._timeline.has_store and name in await self._timeline.ask(agents_in)):
            self._agents.get(name)  # which refuses

    async def _review(self, request: GetReview) -> Review:
        review = self._empty(request.name)
        if not self._timeline.has_store:
            return review
        seen = self._of(request.name).seen
        hide = self._masking.content if request.masked else self._masking.hide_known

        def read(store: Store) -> Review:
            return UnseenWork(store, request.name, seen).review(review, self._masking, hide)

        filled = await self._timeline.ask(read)
        with suppress(Refusal):  # a full disk must not keep the person from reading
            self._update(request.name, shown=filled.mark if filled.has_work else None)
        return filled

    async def _unreviewed(self) -> Unreviewed:
        names = await self._timeline.ask(agents_in) if self._timeline.has_store else []
        names += [name for name, progress in self._progress.items() if progress.comments]
        found = {}
        for name in sorted(set(names)):
            review = await self._without_diffs(name)
            if review.has_work or review.comments:
                found[name] = review.summary
        return Unreviewed(agents=found)

    async def _without_diffs(self, name: str) -> Review:
        empty = self._empty(name)
        seen = self._of(name).seen
        if not self._timeline.has_store:
            return empty
        return await self._timeline.ask(lambda store: UnseenWork(store, name, seen).review(empty, self._masking, None))

    async def _mark_seen(self, request: MarkSeen) -> MarkedSeen:
        name = request.name
        if not self._timeline.has_store:
            return MarkedSeen(agent=name, steps=0, newer_steps=0)
        progress = self._of(name)

        def measure(store: Store) -> tuple[SeenMark, MarkedSeen]:
            unseen = UnseenWork(store, name, progress.seen)
            mark = request.mark or progress.shown or unseen.mark()
            newer = len(UnseenWork(store, name, mark).steps)
            return mark, MarkedSeen(agent=name, steps=max(len(unseen.steps) - newer, 0), newer_steps=newer)

        mark, marked = await self._timeline.ask(measure)
        self._update(name, seen=mark, shown=None)
        return marked

    def _put_comment(self, name: str, comment: Comment) -> Comments:
        comments = [other for other in self._of(name).comments if other.place != comment.place]
        text = visible(comment.text, keep="\n\t").strip()
        if text:
            quote = self._masking.start(visible(comment.quote.strip()), MAX_QUOTE_CHARS)
            comments.append(comment.model_copy(update={"text": self._masking.hide_known(text), "quote": quote}))
            comments.sort(key=lambda one: (one.path, one.line or 0))
            if len(self._message(comments)) > MAX_MESSAGE_CHARS:
                raise Refusal(f"One message holds {MAX_MESSAGE_CHARS:,} characters. Send the other comments first.")
        self._update(name, comments=comments)
        return Comments(comments=comments)

    def _send_comments(self, name: str) -> Comments:
        """They are kept unless the agent has the message."""
        comments = self._of(name).comments
        if not comments:
            raise Refusal(f"There is no comment for {name}.")
        self._agents.tell(self._agents.get(name), self._message(comments))
        self._of(name).comments = []  # even if that cannot be saved, so that they are not sent twice
        with suppress(Refusal):
            stored.save(self._file, Stored(agents=self._progress))
        return Comments(comments=comments)

    def _message(self, comments: list[Comment]) -> str:
        parts = [f"Message from the person: Comments on your changes, with paths from {visible(self._workspace)}."]
        for comment in comments:
            quote = f"\n> {comment.quote}" if comment.quote else ""
            parts.append(f"{visible(comment.place)}{quote}\n{comment.text}")
        return "\n\n".join(parts)

    def _empty(self, name: str) -> Review:
        progress = self._of(name)
        is_off = self._timeline.state == "off"
        return Review(
            agent=name,
            workspace=self._workspace,
            seen_at=iso_time(progress.seen.at) if progress.seen.at else None,
            comments=progress.comments,
            history_off=decodable(self._timeline.reason) if is_off else None,
        )

    def _of(self, name: str) -> Progress:
        return self._progress.get(name) or Progress()

    def _update(self, name: str, **fields: object) -> None:
        """Nothing changes unless it is saved."""
        updated = self._of(name).model_copy(update=fields)
        if updated == self._of(name):
            return
        progress = {other: kept for other, kept in self._progress.items() if other != name}
        if len(progress) >= MAX_REVIEWED_AGENTS:
            del progress[min(progress, key=lambda other: bool(progress[other].comments))]
        progress[name] = updated
        stored.save(self._file, Stored(agents=progress))
        self._progress = progress
