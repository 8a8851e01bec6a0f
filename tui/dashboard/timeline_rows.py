"""Steps as the rows of the timeline: grouped under their turn, with the quiet ones folded into one row."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from ...core.control.items import StepView
from ...core.control.turns import TurnView

_PERSON = ("dashboard", "cli")  # how `decided_by` starts, if a person decided


class Heading(NamedTuple):
    turn: TurnView

    @property
    def key(self) -> str:
        return self.turn.turn_id


class Step(NamedTuple):
    step: StepView
    turn: TurnView | None = None

    @property
    def key(self) -> str:
        return self.step.call_id


class Fold(NamedTuple):
    turn: TurnView
    steps: list[StepView]

    @property
    def key(self) -> str:
        return f"{self.turn.turn_id} folded"


Row = Heading | Step | Fold


def is_quiet(step: StepView) -> bool:
    """It is known to have changed nothing, here or elsewhere. It did not fail, and no person had to decide it."""
    if step.is_beyond_undo or (step.decided_by or "").partition(",")[0] in _PERSON:
        return False
    has_succeeded = step.status == "completed" and not step.exit_code
    return has_succeeded and not (step.change_count or step.changed_git or step.not_covered)


def grouped(steps: Sequence[StepView], turns: Sequence[TurnView], unfolded: Container[str]) -> list[Row]:
    """A turn stands where its first step does, and a step of no turn by itself.

    `unfolded` has the ids of the turns, and of single steps, that are to be shown although they are quiet.
    """
    by_id = {turn.turn_id: turn for turn in turns}
    groups: dict[str, list[StepView]] = {}
    for step in steps:
        key = step.turn_id if step.turn_id and step.turn_id in by_id else step.call_id
        groups.setdefault(key, []).append(step)
    rows: list[Row] = []
    for key, members in groups.items():
        if key in by_id:
            rows += _rows_of_turn(by_id[key], members, unfolded)
        else:
            rows += map(Step, members)
    return rows


def index_of(rows: Sequence[Row], key: str) -> int:
    """Of the row with this key, or of the one that has folded that step. Else of the last step or turn."""
    for index, row in enumerate(rows):
        if row.key == key or (isinstance(row, Fold) and any(step.call_id == key for step in row.steps)):
            return index
    last = len(rows) - 1
    return last - 1 if rows and isinstance(rows[last], Fold) else last


def _rows_of_turn(turn: TurnView, steps: list[StepView], unfolded: Container[str]) -> list[Row]:
    shown: list[Row] = []
    folded = []
    for step in steps:
        if is_quiet(step) and turn.turn_id not in unfolded and step.call_id not in unfolded:
            folded.append(step)
        else:
            shown.append(Step(step, turn))
    if folded:
        shown.append(Fold(turn, folded))
    return [Heading(turn), *shown]
