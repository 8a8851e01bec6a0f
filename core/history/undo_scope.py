"""Which steps an undo is about, and their changes that are still in force. For the keeper's thread."""

from collections.abc import Iterator

from ..errors import Refusal
from ..wording.text import shorten
from . import git_changes, listing
from .states import Change
from .store import Facts, Store

UNDO = "undo"  # the tool's name in an undo's own step


def find(store: Store, call_id: str) -> Facts:
    if facts := store.step(call_id):
        return facts
    raise Refusal(f"No step {shorten(call_id, 80)} is kept. `shellgate steps` shows those that are.")


def agent_of(facts: Facts) -> str:
    return facts.agent or facts.client


def of_agents(steps: list[Facts], names: list[str]) -> list[Facts]:
    present = sorted({agent_of(facts) for facts in steps if facts.tool_name != UNDO})
    for name in names:
        if name not in present:
            others = f" They are of {', '.join(present)}." if present else ""
            raise Refusal(f"None of those steps is of {shorten(name, 80)}.{others}")
    return [facts for facts in steps if facts.tool_name != UNDO and agent_of(facts) in names]


def with_changes(store: Store) -> Iterator[Facts]:
    """The steps with a change that has not been undone, the newest first. Not undos, nor servers that run."""
    condition = (
        "EXISTS (SELECT 1 FROM changes WHERE step = +number AND undone_by IS NULL) "
        "OR EXISTS (SELECT 1 FROM git_changes WHERE step = number AND undone_by IS NULL)"
    )
    for facts in store.steps(condition):
        runs_on = facts.is_server and facts.ended_at is None
        if facts.tool_name == UNDO or runs_on:
            continue
        if git_changes.marks_of(store, facts.number) == [None] or reversed_changes(store, [facts]):
            yield facts


def last_to_change(store: Store, path: bytes) -> Facts | None:
    for row in store.rows("path = ? AND undone_by IS NULL ORDER BY id DESC", path):
        facts = next(store.steps("number = ?", row.step))
        if facts.tool_name != UNDO:
            return facts
    return None


def undone_by(store: Store, facts: Facts) -> str | None:
    """An undo that took back some of the step, or all."""
    row = next(store.rows("step = ? AND undone_by NOT NULL", facts.number), None)
    return row.undone_by if row else next(iter(git_changes.marks_of(store, facts.number)), None)


def is_before_an_undo(store: Store, facts: Facts) -> bool:
    condition = "number > ? AND json_extract(facts, '$.tool_name') = ? AND json_extract(facts, '$.status') = ?"
    return any(store.steps(condition, facts.number, UNDO, "completed"))


def reversed_changes(store: Store, steps: list[Facts]) -> list[Change]:
    """For each path that the steps changed: from how they left it to how they found it."""
    numbers = {facts.number for facts in steps}
    in_force = {None, *(facts.call_id for facts in steps)}
    rows = store.rows("step BETWEEN ? AND ? ORDER BY id", min(numbers), max(numbers))
    changes = listing.net(row for row in rows if row.step in numbers and row.undone_by in in_force)
    return [Change(path, new, old) for path, old, new in changes]
