"""What a tool hands to the pipeline: first a plan, which does nothing, and then the work."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..history.doomed import Doomed
from ..loop.changes import Changes
from ..policy.verdict import ALLOWED, Level, Verdict
from ..processes.execution import Execution
from .result import Result, Status

SAVE_SECONDS = 0.2
MAX_CARD_CHARS = 200_000  # of a diff or of arguments
HIDDEN = "(hidden input)"


class Work(ABC):
    """Something that has started, and may outlast a reply."""

    execution: Execution | None = None  # if it is a command

    @abstractmethod
    async def finish(self) -> Result:
        """Returns when it is over."""

    @abstractmethod
    def so_far(self) -> Result:
        """The answer for a call that cannot wait any longer."""

    async def pause(self) -> bool:
        """Waits for a reason to answer before it is over, such as a prompt. False if there will be none."""
        return False

    async def jobs(self) -> Callable[[], bool] | None:
        """If it has left jobs in the background, what tells whether any of them still runs."""
        return None

    def abandon(self) -> None:  # noqa: B027 - by default the work goes on
        """The caller has gone before any reply."""

    def replied(self) -> None:  # noqa: B027
        """The call was answered before its end."""


async def until_over(changes: Changes, is_over: Callable[[], object], save: Callable[[], object]) -> None:
    """Waits, and meanwhile saves the output soon after it changes, so that a crash leaves how far it had come."""
    try:
        while not await changes.until(is_over, SAVE_SECONDS):
            save()
            await changes.after(changes.count)
    except asyncio.CancelledError:
        save()
        raise


class Awaited(Work):
    """Work that is one coroutine. It runs in the call's own task, and can be cut short."""

    def __init__(self, job: Coroutine[Any, Any, Result]) -> None:
        self._job = job
        self._until = math.inf  # by the loop's clock
        self._limit: asyncio.Timeout | None = None

    async def _outcome(self) -> Result | None:
        """None if it was cut short."""
        try:
            async with asyncio.timeout_at(self._until) as self._limit:
                return await self._job
        except TimeoutError:
            if self._limit and self._limit.expired():
                return None
            raise
        finally:
            self._limit = None

    def limit_to(self, seconds: float) -> None:
        self._until = min(self._until, asyncio.get_running_loop().time() + seconds)
        if self._limit and not self._limit.expired():
            self._limit.reschedule(self._until)

    def abandon(self) -> None:
        self.limit_to(0)


class Watch(Awaited):
    """Work that only waits for something, and reports what it sees by then."""

    def __init__(
        self, wait: Coroutine[Any, Any, Result], so_far: Callable[[], Result], *, ends_with_reply: bool = False
    ) -> None:
        super().__init__(wait)
        self._so_far, self._ends_with_reply = so_far, ends_with_reply

    async def finish(self) -> Result:
        return await self._outcome() or self._so_far()

    def so_far(self) -> Result:
        return self._so_far()

    def replied(self) -> None:
        if self._ends_with_reply:
            self.abandon()


class Errand(Awaited):
    """Work that someone else does, and that has nothing to show before its end."""

    def __init__(self, job: Coroutine[Any, Any, Result], meanwhile: str) -> None:
        super().__init__(job)
        self._meanwhile = meanwhile

    async def finish(self) -> Result:
        return await self._outcome() or Result(Status.STOPPED, "The call was cancelled.")

    def so_far(self) -> Result:
        return Result(Status.RUNNING, self._meanwhile)


@dataclass(frozen=True, slots=True)
class Preview:
    """What a card shows beside the command. None of it is recorded."""

    would_lose: Sequence[str] = ()
    diff: str = ""
    digest: str = ""  # of the file that the diff starts from
    arguments: str = ""
    secret_name: str = ""  # of the variable whose value the person is asked to type


Start = Callable[[], Awaitable[Work | Result]]


@dataclass(frozen=True, slots=True)
class Plan:
    start: Start
    verdict: Verdict = ALLOWED
    command: str = ""  # these three are what a card shows, and so what an approval is for
    cwd: str | None = None
    profile: str | None = None
    mark: int | None = None  # of the processes that it would start
    is_piped: bool = False  # the mark is the command's own, and not a shell's
    in_flight: bool = True  # False if it only waits for another call, which a crash reports by itself
    preview: Callable[[], Preview | Result] = Preview  # run in a thread; a result means there is nothing to ask
    private: bool = False  # the arguments may hold a password, so `HIDDEN` is recorded in their place
    runs_elsewhere: bool = False  # a client's hook asks; the client runs it, and reports the outcome later
    has_output_schema: bool = False  # clients refuse an early reply for such a tool, unless it is marked as an error
    # What else an approval rests on. Each key is what to say if its value is no longer the same.
    rests_on: Mapping[str, object] = field(default_factory=dict)
    needs_record: bool = True  # False if it only looks, waits or ends something, which a full disk must not prevent
    may_change: tuple[str, ...] | None = None  # it is a step, and changes these paths, or with none named any
    stores_changes: bool = False  # it writes through the timeline, which so knows them beforehand
    doomed: tuple[Doomed, ...] = ()  # what it removes or overwrites, which the history keeps first
    named_paths: tuple[str, ...] | None = None  # by its command, absolute; None if they are not known
    is_server: bool = False
    in_background: bool = False  # its caller does not wait for it, so it may well be one
    may_expire: bool = True  # False if the client asks by itself once the card has gone
    has_run: bool = False  # a client has run it, and this only records that
    unkept: frozenset[str] = frozenset()  # the paths that it would destroy for good
    loss_reason: str = ""  # the one among its verdict's reasons that says so

    def differs_from(self, shown: "Plan") -> str:
        """Why an approval of `shown` does not hold for this plan. Empty if it does."""
        for change, fact in shown.rests_on.items():
            if self.rests_on.get(change) != fact:
                return change
        if not self.shows_the_same_as(shown):
            change = f"would now run in {self.cwd}, not in {shown.cwd}" if self.cwd != shown.cwd else "has changed"
            return f"The call {change} since it was shown for approval, so nothing ran. Send it again."
        if not self.unkept <= shown.unkept:
            return "The call would now destroy something that its card did not show, so nothing ran. Send it again."
        if self.verdict.level is Level.ASKS and not {*self.verdict.reasons} <= {
            *shown.verdict.reasons,
            self.loss_reason,
        }:
            return "The call has a risk that its card did not show, so nothing ran. Send it again."
        return ""

    def shows_the_same_as(self, other: "Plan") -> bool:
        return (self.command, self.cwd, self.profile) == (other.command, other.cwd, other.profile)
