"""Writes the start and the end of each turn into the history. A turn is what an agent did for one prompt."""

import secrets
import time
from collections.abc import Callable

from ..calls.steps import MAX_OUTPUT_CHARS
from ..control.items import TurnEnding
from ..control.turns import ID_PREFIX
from ..history import turn_records
from ..history.store import Store
from ..history.timeline import Timeline
from ..processes.identity import Agent
from ..records.masking import MARGIN_CHARS, Masking

MAX_TEXT_CHARS = MAX_OUTPUT_CHARS  # of a prompt or a reply, as head and tail
_GAP = "\n[... the middle is left out ...]\n"


class Turns:
    """Its methods only queue, and leave the agent as it is. The texts are masked in the history's thread."""

    def __init__(self, timeline: Timeline, masking: Masking, find_secrets: Callable[[], None]) -> None:
        self._timeline = timeline
        self._masking = masking
        self._find_secrets = find_secrets

    def begin(self, agent: Agent, prompt: str) -> str:
        """Gives the new turn's id, also if the history is off and keeps nothing of it."""
        turn_id = ID_PREFIX + secrets.token_hex(5)
        name = agent.name
        now = time.time()

        def record(store: Store) -> None:
            turn_records.begin(store, turn_id, name, self._as_kept(prompt), now)

        if self._timeline.is_enabled:
            self._find_secrets()
            self._timeline.record(record)
        return turn_id

    def end(self, agent: Agent, ending: TurnEnding, reply: str | None) -> None:
        """Ends the agent's latest turn, which an earlier daemon may have begun. A second call corrects the first."""
        turn = agent.session.turn
        if not turn:
            return
        now = time.time()
        text = reply if self._timeline.is_enabled else None

        def record(store: Store) -> None:
            turn_records.end(store, turn.id, ending, self._as_kept(text) if text else None, now)

        if text:
            self._find_secrets()  # the turn may have made one, and its reply may quote it
        self._timeline.record(record)

    def reopen(self, turn_id: str) -> None:
        """The agent goes on with a turn that had ended, with no new prompt."""
        self._timeline.record(lambda store: turn_records.reopen(store, turn_id))

    def _as_kept(self, text: str) -> str:
        """A long text is masked beyond its cuts, so that a secret across one is seen."""
        if len(text) <= MAX_TEXT_CHARS:
            return self._masked(text)
        reach = (MAX_TEXT_CHARS - len(_GAP)) // 2 + MARGIN_CHARS
        head = self._masked(text[:reach])[:-MARGIN_CHARS]
        tail = self._masked(text[-reach:])[MARGIN_CHARS:]
        return head + _GAP + tail

    def _masked(self, text: str) -> str:
        """SQLite takes no lone surrogate, which JSON can carry, and ends a text at a NUL."""
        storable = text.encode(errors="replace").decode().replace("\0", "\ufffd")
        return self._masking.content(storable)
