"""One command in a shell. The daemon owns it; calls only wait on it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..loop.changes import Changes
from ..output.store import Snapshot
from ..output.transcript import REDRAW_BYTES, Bookmark, Transcript, new_since
from ..policy.typed_input import Line
from ..processes.execution import Execution
from ..sandbox.bounds import Bounds
from .waiting import Waiting

EXPIRING_SOON_SECONDS = 5.0
MAX_ECHOES = 16


class Place(NamedTuple):
    """How far a client has seen a command's output."""

    bookmark: Bookmark = Bookmark(0, b"")
    line: int = 1  # in which it ends
    screen: str = ""  # of a full-screen program

    @classmethod
    def at_end_of(cls, output: Snapshot) -> "Place":
        text = output.tail[-REDRAW_BYTES:]
        line = output.filed_lines + output.dropped_lines + output.tail.count(b"\n") + 1
        return cls(Bookmark(output.size - len(text), text), line)

    def start_in(self, output: Snapshot) -> int:
        """Of what is new. A redrawn line is new from its start."""
        return new_since(self.bookmark, output)

    def for_good(self, output: Snapshot) -> "Place":
        """In less memory, once nothing can be redrawn."""
        start = self.start_in(output)
        return Place(Bookmark(start, b""), self.line - self.bookmark.text.count(b"\n", start - self.bookmark.start))


@dataclass(eq=False, slots=True)
class Command(Execution):
    text: str
    call_id: str
    cwd: str  # where it starts, and once it has ended, where it left the shell
    transcript: Transcript
    timer_seconds: float | None  # how long a call waits for it; the timer never kills
    changes: Changes = field(default_factory=Changes)
    started_at: float = field(default_factory=time.time)
    exit_code: int | None = None
    waiting: Waiting = Waiting.NO
    stopped: bool = False
    personal: bool = False  # a person's own shell, of which agents see nothing
    bounds: Bounds | None = None  # of the sandbox that it runs in
    renewed_shell: bool = False  # the shell was restarted for it, to bring the sandbox up to date
    ended_shell: bool = False
    end_of_output: int | None = None  # what follows this offset was printed by background jobs
    typed: Line = field(default_factory=Line)  # by agents, since the last enter
    notes: list[str] = field(default_factory=list)  # what happened to its shell, which its caller must be told
    places: dict[str, Place] = field(default_factory=dict)  # by client id
    is_lasting: bool = False  # a server or a watcher, whose end nobody should wait for
    size_at_edit: int = 0  # of its output, when a file tool last changed a file
    echoes: list[tuple[int, bytes]] = field(default_factory=list)  # the latest inputs, and where each would show
    had_input: bool = False
    is_in_exit_trap: bool = False
    on_stop: Callable[["Command"], object] = lambda _: None
    _started: float = field(default_factory=time.monotonic)
    _ended: float | None = None
    _timer_started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._started

    @property
    def seconds_left(self) -> float | None:
        if self.timer_seconds is None or not self.running:
            return None
        return max(self._timer_started + self.timer_seconds - time.monotonic(), 0.0)

    @property
    def reads_secret(self) -> bool:
        return self.waiting is Waiting.SECRET

    def snapshots(self) -> list[Snapshot]:
        return [self.transcript.snapshot()]

    def expect_echo(self, typed: bytes) -> None:
        self.echoes = [*self.echoes[1 - MAX_ECHOES :], (self.transcript.size, typed[:REDRAW_BYTES])]

    def stop(self) -> None:
        self.on_stop(self)

    def restart_timer(self, seconds: float) -> None:
        """A command that was started without a timer never gets one."""
        if self.timer_seconds is not None:
            self.timer_seconds = seconds
            self._timer_started = time.monotonic()

    def end(self, exit_code: int) -> None:
        self.transcript.end_command()
        self.end_of_output = self.transcript.output.size
        self.exit_code, self.waiting, self._ended = exit_code, Waiting.NO, time.monotonic()
        self.changes.announce()
