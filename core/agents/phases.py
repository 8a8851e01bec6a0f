"""Every change of a session's phase, as one table. A pair that is not listed changes nothing.

A turn is open in `working` and `delegating`. A dialog is no phase, since a subagent may ask in any of them.
"""

from typing import NamedTuple

from ..adapters.sessions import Happening
from ..control.items import TurnEnding
from ..processes.session import Phase


class Change(NamedTuple):
    phase: Phase
    ending: TurnEnding | None = None  # of the turn that was open
    begins_turn: bool = False


_IN_TURN: tuple[Phase, ...] = ("working", "delegating")
_BETWEEN_TURNS: tuple[Phase, ...] = ("untold", "ready", "done", "gone")
_RULES: list[tuple[tuple[Phase, ...], Happening, Change]] = [
    (("untold", "gone"), Happening.STARTED, Change("ready")),  # in a turn, it only tells of a compaction
    (_BETWEEN_TURNS, Happening.CLEARED, Change("ready")),
    (_IN_TURN, Happening.CLEARED, Change("ready", "interrupted")),
    (_BETWEEN_TURNS, Happening.PROMPTED, Change("working", begins_turn=True)),
    (("working",), Happening.PROMPTED, Change("working", "interrupted", begins_turn=True)),
    (("delegating",), Happening.PROMPTED, Change("working", "finished", begins_turn=True)),
    (_BETWEEN_TURNS, Happening.WOKEN, Change("working", begins_turn=True)),
    (("delegating",), Happening.WOKEN, Change("working")),
    (("ready", "gone"), Happening.STEPPED, Change("untold")),  # its prompts go unheard, as after an older `setup`
    (("done",), Happening.CONTINUED, Change("working")),
    (("working",), Happening.DELEGATED, Change("delegating")),
    (_IN_TURN, Happening.FINISHED, Change("done", "finished")),
    (_IN_TURN, Happening.INTERRUPTED, Change("done", "interrupted")),
    (_IN_TURN, Happening.FAILED, Change("done", "failed")),
    (("untold", "ready"), Happening.FINISHED, Change("done")),
    (("untold", "ready"), Happening.INTERRUPTED, Change("done")),
    (("untold", "ready"), Happening.FAILED, Change("done")),
    (("untold", "ready", "done"), Happening.ENDED, Change("gone")),
    (_IN_TURN, Happening.ENDED, Change("gone", "gone")),
]
_CHANGES = {(phase, happening): change for phases, happening, change in _RULES for phase in phases}


def change_for(phase: Phase, happening: Happening) -> Change | None:
    return _CHANGES.get((phase, happening))
