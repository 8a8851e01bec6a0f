"""What every running or finished command has in common, be it on a PTY, on pipes or in a client's own shell."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ..loop.changes import Changes
from ..output.store import Snapshot
from ..sandbox.bounds import Bounds


class Execution(ABC):
    __slots__ = ()

    text: str
    call_id: str
    cwd: str
    started_at: float
    stopped: bool
    bounds: Bounds | None  # of the sandbox that it runs in
    changes: Changes
    exit_code: int | None = None  # None while it runs

    @property
    def running(self) -> bool:
        return self.exit_code is None

    @property
    @abstractmethod
    def seconds(self) -> float:
        """How long it has run."""

    @property
    def seconds_left(self) -> float | None:
        """On the timer of the call that waits for it, if there is one."""
        return None

    @property
    def reads_secret(self) -> bool:
        return False

    @property
    def keyboard(self) -> Callable[[bytes], object] | None:
        """Types into its terminal, if it has one that is no shell's."""
        return None

    had_input = False  # somebody has typed into it

    @abstractmethod
    def snapshots(self) -> list[Snapshot]:
        """What it has printed, for each of its streams."""

    @abstractmethod
    def stop(self) -> None:
        """Has it ended, by force if need be. Returns at once."""
