"""Types the person's waiting messages into a hosted client, as its next prompt.

Enter would answer a dialog, or send what the person has half typed. So it is pressed only if all of these hold:

- The client's own hook has said that it awaits a prompt. Where no hook tells, as after Escape, its records must show
  the turn's end and its screen an empty input.
- The person has pressed no key since their last prompt, or the screen shows an empty input. The keeper refuses the
  paste if a key has come since, and holds later ones back.
- The pasted text has come up on the screen. A dialog ignores a paste, also one that no hook has told of.

A message stays in the agent's queue until the client's event for a prompt has it, so none is lost or given twice.
"""

import asyncio
import logging
import re
from collections import Counter

from .. import adapters
from ..adapters.sessions import Happening, SessionEvent
from ..keeper import protocol
from .hosted_terminal import HostedTerminal
from .registry import FROM_THE_PERSON, Agents

SETTLE_SECONDS = 0.5  # without a key or an event, before a paste: the client draws its input only after its last hook
ECHO_SECONDS = protocol.HOLD_SECONDS - 1  # for the pasted text to show
ENTER_SECONDS = 0.3  # sooner than this, clients take Enter for a part of the paste
CONFIRM_SECONDS = 15.0
ECHO_CHARS = 20  # of the text's start or end, which are looked for
_FOLDED = "[Pasted"  # how each client shows a long paste

log = logging.getLogger(__name__)


class Typist:
    def __init__(self, terminal: HostedTerminal, agents: Agents) -> None:
        self._terminal = terminal
        self._agent = terminal.agent
        self._hosting = terminal.hosting
        self._agents = agents
        self._launching = adapters.BY_NAME[self._agent.client].launching
        self._failed_at: object = None  # how things stood when a paste did not become a prompt

    def obstacle(self) -> str | None:
        """Why a message would not start a turn now, as a clause."""
        if reason := self._state_obstacle():
            return reason
        typing = self._terminal.typing
        if not typing:
            return "its keeper does not answer"
        if self._failed_at == self._standing():
            return "its screen did not take the text"
        if self._hosting.awaits_prompt and typing.keys == self._hosting.sent_keys:
            return None
        if self._launching.shows_empty_input(self._terminal.lines_without_hints(), self._terminal.cursor):
            return None
        return "something may be half typed or open on its screen"

    async def deliver(self) -> None:
        """Call it whenever messages wait. It does nothing unless they can start a turn."""
        standing = self._standing()
        await asyncio.sleep(SETTLE_SECONDS)
        if not self._agent.messages or standing != self._standing() or self.obstacle():
            return
        typing = self._terminal.typing
        assert typing
        self._hosting.typed = list(self._agent.messages)
        self._agents.save(self._agent)
        text = self._prompt_for(self._hosting.typed)
        before = Counter(self._terminal.lines())
        answer = await self._terminal.ask(protocol.frame_of_fields(protocol.PASTE, text=text, keys=typing.keys))
        if answer == protocol.DECLINED and standing != self._standing():
            return  # the person was quicker
        if answer == protocol.PASTED and await self._enter(text, before, typing.keys):
            await self._terminal.changes.until(lambda: not self._hosting.typed, CONFIRM_SECONDS)
        if self._hosting.typed and self._agent.session.told_at == standing[0]:
            log.warning("%s did not take a message as a prompt, so it waits", self._agent.name)
            self._hosting.sent_keys = None  # it may lie in the input
            self._failed_at = self._standing()
            self._agents.save(self._agent)

    def hear(self, event: SessionEvent) -> None:
        """Takes in an event that the client's own hook has sent."""
        hosting = self._hosting
        typing = self._terminal.typing
        if event.happening is Happening.PROMPTED:
            hosting.sent_keys = typing.entered if typing else None
            hosting.sent_edits = typing.edits_at_enter if typing else None
            self._confirm(event.text)
        elif event.happening is Happening.FINISHED and typing and typing.edits == hosting.sent_edits:
            hosting.sent_keys = typing.keys  # in this turn they have only answered dialogs
        elif event.happening in (Happening.INTERRUPTED, Happening.FAILED):
            hosting.sent_keys = None  # the client may put the prompt back into its input

    def _confirm(self, prompt: str) -> None:
        """The client has got this prompt. It may be the person who has sent what was left in its input."""
        for message in self._hosting.typed:
            is_in_prompt = _letters(message.removeprefix(FROM_THE_PERSON)) in _letters(prompt)
            if is_in_prompt and message in self._agent.messages:
                self._agent.messages.remove(message)
        self._hosting.typed = []
        self._terminal.changes.announce()

    def _state_obstacle(self) -> str | None:
        session = self._agent.session
        turn = session.turn
        if self._agent.is_paused:
            return "it is paused"
        if session.dialog:
            return "it shows a dialog"
        if session.is_in_turn:
            return "it is working"
        if not session.is_live:
            return "its client has not told of a session yet"
        is_in_records = turn and turn.ending in ("interrupted", "failed") and not turn.was_end_told
        if not (self._hosting.awaits_prompt or is_in_records):
            return "its client has not said that it awaits a prompt"
        return None

    def _standing(self) -> tuple[float, int | None]:
        """It changes with each of the session's events and the person's keys."""
        typing = self._terminal.typing
        return self._agent.session.told_at, typing.keys if typing else None

    async def _enter(self, text: str, before: Counter[str], keys: int) -> bool:
        """Sends what was pasted, or calls that off, and says whether it was sent. `before` has the earlier rows."""
        terminal = self._terminal
        told_at = self._agent.session.told_at

        def has_come_up() -> bool:
            return _shows(text, "".join((Counter(terminal.lines()) - before).elements()))

        if await terminal.screen.changes.until(has_come_up, ECHO_SECONDS):
            await asyncio.sleep(ENTER_SECONDS)
            if has_come_up() and told_at == self._agent.session.told_at and not self._state_obstacle():
                return await terminal.ask(protocol.frame(protocol.ENTER)) == protocol.ENTERED
        terminal.send(protocol.frame(protocol.CANCEL))
        await terminal.changes.until(lambda: self._standing()[1] != keys, SETTLE_SECONDS)  # that counts as a key
        return False

    def _prompt_for(self, messages: list[str]) -> str:
        """Who sends it is said only before what could be taken for a command: `/clear`, `!ls`, `exit`."""
        text = "\n\n".join(message.removeprefix(FROM_THE_PERSON) for message in messages)
        is_prose = re.match(r"[^\W_]\S*\s+\S", text)
        return self._launching.as_plain_text(text if is_prose else FROM_THE_PERSON + text)


def _shows(text: str, new_rows: str) -> bool:
    letters, shown = _letters(text), _letters(new_rows)
    return _FOLDED in new_rows or letters[:ECHO_CHARS] in shown or letters[-ECHO_CHARS:] in shown


def _letters(text: str) -> str:
    """What is left of a text however a client wraps, frames or escapes it."""
    return "".join(filter(str.isalnum, text))
