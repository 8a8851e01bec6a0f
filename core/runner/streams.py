"""Which of the caller's streams pass through the pump, and whether the command gets a terminal of the pump's."""

import fcntl
import os
import stat
import termios
from contextlib import suppress

COLUMNS, ROWS = 120, 40
_LOCAL_MODES = 3


def hold_closed() -> set[int]:
    """Keeps new descriptors out of the place of a closed standard stream. It is closed again for the command."""
    closed = set()
    while (placeholder := os.open(os.devnull, os.O_RDWR)) <= 2:
        closed.add(placeholder)
    os.close(placeholder)
    return closed


def is_in_foreground() -> bool:
    """Whether input and output are the controlling terminal, and this process may read it."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp() and os.isatty(1) and os.path.sameopenfile(0, 1)
    return False


def kind_of_terminal() -> str:
    if is_in_foreground():
        return "caller's"
    return "partly" if any(map(os.isatty, (0, 1, 2))) else "none"


class Streams:
    def __init__(self, closed: set[int], with_terminal: bool) -> None:
        """The terminal stands in for the caller's. If the caller has none, it only serves for password prompts."""
        self.for_command: dict[int, int] = {}  # what the command has in place of a standard stream
        self.routes: dict[int, int | None] = {}  # what the pump reads, and where it writes that
        self.unmasked: set[int] = set()  # the caller's streams that go to no model
        self.master: int | None = None
        self.slave: int | None = None
        self.stands_in = False
        if with_terminal:
            with suppress(OSError):  # with no PTY to be had, the command keeps the caller's
                self._open_terminal()
        for stream in (1, 2):
            if stream in closed or os.isatty(stream):
                continue
            if stream not in self.for_command:
                source, sink = os.pipe()
                self.routes[source] = stream
                self.for_command |= dict.fromkeys(_with_twins(stream), sink)  # one pipe keeps their order
        for source in self.routes:
            os.set_blocking(source, False)

    @property
    def reads_secret(self) -> bool:
        """Line mode with echo off."""
        with suppress(termios.error):
            if self.master is not None:
                modes: int = termios.tcgetattr(self.master)[_LOCAL_MODES]
                return modes & (termios.ICANON | termios.ECHO) == termios.ICANON
        return False

    def spare_files(self) -> None:
        sinks = (sink for sink in self.routes.values() if sink is not None)
        self.unmasked = {sink for sink in sinks if stat.S_ISREG(os.fstat(sink).st_mode)}

    def follow_size(self) -> None:
        with suppress(termios.error):
            if self.master is not None:
                termios.tcsetwinsize(self.master, termios.tcgetwinsize(0) if self.stands_in else (ROWS, COLUMNS))

    def _open_terminal(self) -> None:
        self.master, self.slave = os.openpty()
        self.stands_in = is_in_foreground()
        self.routes[self.master] = 1 if self.stands_in else None
        self.follow_size()
        if self.stands_in:
            termios.tcsetattr(self.slave, termios.TCSANOW, termios.tcgetattr(0))
            same = (stream for stream in (0, 1, 2) if os.path.sameopenfile(0, stream))
            self.for_command = dict.fromkeys(same, self.slave)


def _with_twins(stream: int) -> list[int]:
    """And the other descriptors that the command would inherit for writing to the same file, as after `2>&1`."""
    twins = [stream]
    for other in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            is_for_writing = (
                other > 0 and os.get_inheritable(other) and fcntl.fcntl(other, fcntl.F_GETFL) & os.O_ACCMODE
            )
            if is_for_writing and os.path.sameopenfile(stream, other):
                twins.append(other)
    return twins
