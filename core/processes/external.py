"""A command that a client runs itself, of which the daemon only hears."""

import time
from collections.abc import Callable

from ..loop.changes import Changes
from ..output.store import Snapshot
from ..output.transcript import Transcript
from .children import shell_exit_code
from .execution import Execution

UNKNOWN_CODE = -1  # for lists, which take a command with no code for one that runs


class External(Execution):
    def __init__(self, text: str, call_id: str, cwd: str, transcript: Transcript) -> None:
        self.text, self.call_id, self.cwd, self.transcript = text, call_id, cwd, transcript
        self.changes = Changes()
        self.on_output: Callable[[bytes], object] = lambda _: None
        self.on_input: Callable[[bytes], object] | None = None  # set if it has a terminal that can be typed into
        self.status: int | None = None  # the exit code, or minus the signal's number, if it was reported
        self.stopped = self.is_secret = False
        self.bounds = None
        self.started_at = time.time()
        self._ended_at: float | None = None

    @property
    def seconds(self) -> float:
        return max((self._ended_at or time.time()) - self.started_at, 0)

    @property
    def reads_secret(self) -> bool:
        return self.is_secret and self.running

    @property
    def keyboard(self) -> Callable[[bytes], object] | None:
        return self.on_input if self.running else None

    def snapshots(self) -> list[Snapshot]:
        return [self.transcript.snapshot()]

    def stop(self) -> None:
        """Asks whoever follows it to end it."""
        self.stopped = self.stopped or self.running
        self.changes.announce()

    def feed(self, data: bytes) -> None:
        self.transcript.feed(data)
        self.on_output(data)
        self.changes.announce()

    def end(self, status: int | None) -> None:
        self.transcript.end_command()
        self.status, self._ended_at = status, time.time()
        self.exit_code = UNKNOWN_CODE if status is None else shell_exit_code(status)
        self.changes.announce()
