"""The client's process, and the PTY that it runs on."""

import fcntl
import os
import signal
import struct
import termios
from contextlib import suppress
from typing import NoReturn

import psutil

from ..errors import Refusal, cause_and_advice
from .protocol import Size

MAX_UNREAD_BYTES = 256 << 10  # of input; past it, the person's keys wait in their socket
READ_BYTES = 64 << 10
_IUTF8 = 0x4000  # the same on Linux and macOS


class Program:
    def __init__(self, command: list[str], folder: str, environment: dict[str, str], size: Size) -> None:
        """Returns once it runs."""
        self.code: int | None = None  # minus the signal's number if one killed it
        self.unread = bytearray()
        # The client's side stays open here too, so that reading never fails while the client reopens it.
        self.terminal, self._its_side = os.openpty()
        os.set_blocking(self.terminal, False)
        settings = termios.tcgetattr(self._its_side)
        settings[0] |= _IUTF8
        termios.tcsetattr(self._its_side, termios.TCSANOW, settings)
        self.resize(size)
        failure_out, failure_in = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            _become(command, folder, environment, self._its_side, failure_in)
        os.close(failure_in)
        with open(failure_out, "rb") as failure:
            cause = failure.read().decode()
        if cause:
            os.waitpid(self.pid, 0)
            raise Refusal(f"Cannot start {command[0]}: {cause}")

    @property
    def is_behind(self) -> bool:
        return len(self.unread) > MAX_UNREAD_BYTES

    def read(self) -> bytes:
        with suppress(OSError):
            return os.read(self.terminal, READ_BYTES)
        return b""

    def write(self, data: bytes = b"") -> None:
        """Never blocks: what does not fit waits in `unread` for the next call."""
        self.unread += data
        with suppress(OSError):
            if self.unread:
                del self.unread[: os.write(self.terminal, self.unread)]

    def resize(self, size: Size) -> None:
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("HHHH", size.rows, size.columns, 0, 0))

    def reap(self) -> None:
        """Collects the client, and the orphans that the keeper has adopted."""
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
                if not pid:
                    return
                if pid != self.pid:
                    continue
                if os.WIFSTOPPED(status):
                    self.resume()
                else:
                    self.code = os.waitstatus_to_exitcode(status)

    def resume(self) -> None:
        """A client that suspends itself has no shell in which to type `fg`."""
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGCONT)

    def signal_all(self, number: int) -> None:
        for pid in self.processes():
            with suppress(OSError):
                os.kill(pid, number)
                os.kill(pid, signal.SIGCONT)

    def processes(self) -> list[int]:
        """Those of the terminal's session. A daemon that the client's hook has started is in another."""
        found = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid and os.getsid(pid) == self.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    found.append(pid)
        return found


def _become(command: list[str], folder: str, environment: dict[str, str], terminal: int, failure: int) -> NoReturn:
    """In the child. A successful exec closes `failure`."""
    try:
        os.login_tty(terminal)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)  # Python ignores some, and so may `nohup` have
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.chdir(folder)
        os.execvpe(command[0], command, _for_terminal(environment) | {"PWD": folder})
    except OSError as error:
        os.write(failure, cause_and_advice(error).encode(errors="replace"))
    except ValueError as error:
        os.write(failure, f"{error}.".encode(errors="replace"))
    finally:
        os._exit(127)


def _for_terminal(environment: dict[str, str]) -> dict[str, str]:
    """Whoever starts a client may have no terminal, or one whose size is beside the point."""
    kept = {name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")}
    if kept.get("TERM", "") in ("", "dumb"):
        kept["TERM"] = "xterm-256color"
    return kept
