"""A call and its life. Nothing runs but through STARTED, and a call that asks gets there only by APPROVED.

A call that a client's hook made goes on later as a second one with the same id, which has PICKED_UP its clearance.
"""

import math
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .. import adapters
from ..history.attribution import Step
from ..loop.changes import Changes
from ..policy.verdict import PASSED_AT_RUN_TIME, Level, Verdict
from ..processes.identity import Client
from .result import Result
from .work import Plan, Preview, Work

Progress = Callable[[str], Awaitable[None]]
Planner = Callable[["Call"], Awaitable[Plan]]
COMMAND_TOOLS = {"execute_shell_command_code", "execute_command", "run_in_terminal", "exec"}.union(
    *(adapter.shell_tools for adapter in adapters.ALL)
)


class Phase(StrEnum):
    RECEIVED = "received"
    ASSESSED = "assessed"
    CLEARED = "cleared"
    ASKING = "asking"
    APPROVED = "approved"
    STARTED = "started"
    OVER = "over"


class Event(StrEnum):
    PREFLIGHT = "preflight"
    PICKED_UP = "picked-up"
    ALLOWED = "allowed"
    CHALLENGE = "challenge"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    BLOCKED = "blocked"
    STARTED = "started"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"


_CUT_SHORT = {Event.FINISHED: Phase.OVER, Event.INTERRUPTED: Phase.OVER}
TRANSITIONS: dict[Phase, dict[Event, Phase]] = {
    Phase.RECEIVED: {
        Event.PREFLIGHT: Phase.ASSESSED,
        Event.PICKED_UP: Phase.CLEARED,
        Event.REJECTED: Phase.OVER,  # while it was held
        Event.WITHDRAWN: Phase.OVER,
        **_CUT_SHORT,
    },
    Phase.ASSESSED: {
        Event.ALLOWED: Phase.CLEARED,
        Event.CHALLENGE: Phase.ASKING,
        Event.BLOCKED: Phase.OVER,
        Event.WITHDRAWN: Phase.OVER,
        **_CUT_SHORT,
    },
    Phase.CLEARED: {Event.STARTED: Phase.STARTED, Event.WITHDRAWN: Phase.OVER, **_CUT_SHORT},
    Phase.ASKING: {
        Event.APPROVED: Phase.APPROVED,
        Event.REJECTED: Phase.OVER,
        Event.EXPIRED: Phase.OVER,
        Event.WITHDRAWN: Phase.OVER,
        **_CUT_SHORT,
    },
    Phase.APPROVED: {
        Event.STARTED: Phase.STARTED,
        Event.BLOCKED: Phase.OVER,
        Event.WITHDRAWN: Phase.OVER,
        **_CUT_SHORT,
    },
    Phase.STARTED: _CUT_SHORT,
    Phase.OVER: {},
}


@dataclass(eq=False, slots=True)
class Call:
    id: str
    client: Client
    tool_name: str
    arguments: dict[str, Any]
    planner: Planner
    progress: Progress | None = None
    received_at: float = field(default_factory=time.time)
    deadline: float = math.inf  # by time.monotonic
    phase: Phase = Phase.RECEIVED
    plan: Plan | None = None
    shown: Preview | None = None  # on its card
    work: Work | None = None
    result: Result | None = None  # set when it is over
    decided_by: str | None = None
    answered: bool = False  # a reply has given its id, so it lives on whatever the connection does
    abandoned: bool = False  # cancelled before any reply
    changes: Changes = field(default_factory=Changes)
    reserved: ExitStack = field(default_factory=ExitStack)  # what its plan has chosen, and no other call may take
    _received: float = field(default_factory=time.monotonic)
    picks_up: "Clearance | None" = None
    step: Step | None = None
    reported_ms: int | None = None  # how long its client says that it took
    is_held: bool = False  # it came while its agent was paused, and has not gone on yet
    typed: str = field(default="", repr=False)  # the secret that the person gave with their approval

    @property
    def age_ms(self) -> int:
        return round((time.monotonic() - self._received) * 1000)

    @property
    def asked_command(self) -> str:
        """Before there is a plan. Empty for other tools, whose arguments may hold a password or a file's body."""
        asked = self.arguments.get("command")
        return asked if isinstance(asked, str) and self.tool_name in COMMAND_TOOLS else ""

    def within_deadline(self, seconds: float = math.inf) -> float:
        return max(min(seconds, self.deadline - time.monotonic()), 0)

    def pick_up(self, clearance: "Clearance") -> None:
        self.picks_up, earlier = clearance, clearance.call
        self.id, self.received_at, self._received = earlier.id, earlier.received_at, earlier._received

    def advance(self, event: Event) -> None:
        self.phase = TRANSITIONS[self.phase][event]


@dataclass(frozen=True, slots=True)
class Clearance:
    """What a hook's call was let through as."""

    call: Call
    command: str
    cwd: str
    verdict: Verdict
    unkept: frozenset[str] = frozenset()  # the paths whose loss the person approved

    def covers(self, plan: Plan) -> bool:
        """Whoever hands it over has matched the command. Another hook may have put a program in front of that."""
        is_here = plan.cwd == self.cwd or os.path.realpath(plan.cwd or "/") == os.path.realpath(self.cwd)
        if not is_here or plan.verdict.level is Level.BLOCKED:
            return False
        has_same_reasons = {*plan.verdict.reasons} <= {*self.verdict.reasons}
        return has_same_reasons or Counter(plan.verdict.risks) <= Counter(self.verdict.risks)

    def covers_losses(self, plan: Plan) -> bool:
        """The disk may have changed since the hook asked."""
        if self.verdict.rule in PASSED_AT_RUN_TIME:
            return plan.verdict.level is Level.ALLOWED
        return plan.unkept <= self.unkept
