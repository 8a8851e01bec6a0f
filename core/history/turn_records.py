"""The turns in the store. A turn is what an agent did for one prompt. For the keeper's thread.

A step names its turn, and the turn has no list of its own. An agent has at most one open turn, which outlasts a daemon.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..control.items import TurnEnding
from ..errors import Refusal
from ..wording.text import shorten
from .store import Facts, Store

TURN_OF_STEP = "json_extract(facts, '$.turn_id')"  # spelt as in the schema, or its index is not used
WHOLE_CHARS = 1 << 30
_STATUS = "json_extract(facts, '$.status')"
_HAS_FAILED = (  # as `Facts.has_failed_by_itself`
    f"{_STATUS} != 'stopped' AND "
    f"(coalesce(json_extract(facts, '$.exit_code'), 0) OR {_STATUS} NOT IN ('completed', 'running'))"
)
_HAS_CHANGES = "EXISTS (SELECT 1 FROM changes WHERE step = +number)"


class Turn(NamedTuple):
    turn_id: str
    agent: str
    started_at: float
    ended_at: float | None
    ending: TurnEnding | None
    has_lost_steps: bool  # its oldest have been pruned
    prompt: str
    reply: str | None


class Tally(NamedTuple):
    """Of one turn's steps."""

    call_ids: list[str]  # the oldest first
    failures: int


def begin(store: Store, turn_id: str, agent: str, prompt: str, at: float) -> None:
    """A turn of this agent whose end was never told ends here."""
    query = "UPDATE turns SET ended_at = ?, ending = 'interrupted' WHERE agent = ? AND ended_at IS NULL"
    store.db.execute(query, (at, agent))
    query = "INSERT INTO turns (turn_id, agent, started_at, prompt) VALUES (?, ?, ?, ?)"
    store.db.execute(query, (turn_id, agent, at, prompt))
    store.count_written(len(prompt))


def end(store: Store, turn_id: str, ending: TurnEnding, reply: str | None, at: float) -> None:
    """If it has ended already, it keeps that time, and its reply unless there is a new one."""
    values = "ended_at = coalesce(ended_at, ?), ending = ?, reply = coalesce(?, reply)"
    store.db.execute(f"UPDATE turns SET {values} WHERE turn_id = ?", (at, ending, reply, turn_id))
    store.count_written(len(reply or ""))


def reopen(store: Store, turn_id: str) -> None:
    store.db.execute("UPDATE turns SET ended_at = NULL, ending = NULL, reply = NULL WHERE turn_id = ?", (turn_id,))


def turns(store: Store, condition: str, *values: object, chars: int) -> Iterator[Turn]:
    """The newest first, with at most `chars` of each text."""
    query = (
        "SELECT turn_id, agent, started_at, ended_at, ending, has_lost_steps, "
        f"substr(prompt, 1, ?), substr(reply, 1, ?) FROM turns WHERE {condition} ORDER BY number DESC"
    )
    return map(Turn._make, store.db.execute(query, (chars, chars, *values)))


def find(store: Store, turn_id: str) -> Turn:
    for turn in turns(store, "turn_id = ?", turn_id, chars=WHOLE_CHARS):
        return turn
    raise not_kept(turn_id)


def not_kept(turn_id: str) -> Refusal:
    return Refusal(f"No turn {shorten(turn_id, 80)} is kept. `shellgate turns` shows those that are.")


def steps_of(store: Store, turn_id: str) -> list[Facts]:
    """The newest first."""
    return list(store.steps(f"{TURN_OF_STEP} = ?", turn_id))


def changing_steps_of(store: Store, turn_id: str) -> list[Facts]:
    """Only those that changed a path, since reading a step takes time and most change none."""
    return list(store.steps(f"{TURN_OF_STEP} = ? AND {_HAS_CHANGES}", turn_id))


def tally(store: Store, turn_id: str) -> Tally:
    query = f"SELECT call_id, {_HAS_FAILED} FROM steps WHERE {TURN_OF_STEP} = ? ORDER BY number"
    rows = store.db.execute(query, (turn_id,)).fetchall()
    return Tally([call_id for call_id, _ in rows], sum(has_failed for _, has_failed in rows))


def undone_by(store: Store, turn_id: str) -> str | None:
    """An undo that took back some of the turn, or all."""
    steps = f"SELECT +number FROM steps WHERE {TURN_OF_STEP} = ?"
    for table in ("changes", "git_changes"):
        query = f"SELECT undone_by FROM {table} WHERE step IN ({steps}) AND undone_by NOT NULL"
        if found := store.db.execute(query, (turn_id,)).fetchone():
            return str(found[0])
    return None


def first_step_since(store: Store, turn: Turn) -> Facts | None:
    """The turn's own first step. If it has none, the first of anybody's since its prompt."""
    for condition, value in ((f"{TURN_OF_STEP} = ?", turn.turn_id), ("started_at >= ?", turn.started_at)):
        for facts in store.steps(f"number = (SELECT min(number) FROM steps WHERE {condition})", value):
            return facts
    return None
