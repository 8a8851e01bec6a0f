"""The pump: the shell's parent. It has every signal blocked, and a thread for each thing that may block.

A signal for the caller's process group reaches the shell by itself, and the front too, which passes it on. The pump is
in that group, so the signal is then pending here, and is not sent again. With a terminal of its own the shell is in
another session, and what a terminal would send to a whole group goes to its group.
"""

import errno
import fcntl
import os
import select
import signal
import socket
import termios
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from ..client import frames
from . import program
from .masking import Masker, Secrets
from .side_copy import SideCopy
from .streams import Streams

READ_BYTES = 64 << 10
LAST_BYTES = 1 << 20  # a pipe holds no more; what follows after the exit comes from a job that lives on
RECORD_SECONDS = 0.25  # the caller waits this long at most for the daemon to record the end
LATE_RECORD_SECONDS = 600.0  # and the pump this long
LOOK_SECONDS = 0.1  # between looks at the terminal's modes
SUSPENDED = b"suspended"
_FOR_A_GROUP = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGCONT, signal.SIGWINCH}


class Pump:
    def __init__(self, streams: Streams, front: socket.socket, daemon: socket.socket, secrets: bytes) -> None:
        self._secrets = Secrets()
        self._secrets.add(secrets)
        self._streams = streams
        self._front = front
        self._copy = SideCopy(daemon)
        self._has_ended = self._was_stopped = False
        self._lost_output: str | None = None
        self._end_seen, self._end_said = os.pipe()
        self._drained = {source: threading.Event() for source in streams.routes}
        self._stderr = os.dup(2)  # for the last word, until the caller's streams are closed
        self._own = {front.fileno(), daemon.fileno(), self._end_seen, self._end_said, self._stderr}

    def run(self, argv: list[str], mark: int | None, mask: Iterable[int]) -> None:
        streams = self._streams
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._pid = self._start(argv, mark, mask)
        for number in signal.sigpending() - {signal.SIGCHLD}:  # these came too early for the shell
            signal.sigwait({number})
        self._close_all_but({*self._own, *streams.routes, *streams.routes.values(), streams.slave})
        routes = [_in_thread(self._pass_on, *route) for route in streams.routes.items()]
        for job in (self._copy.keep_sending, self._follow_daemon, self._follow_front):
            _in_thread(job)
        self._report(self._wait())
        for thread in routes:
            thread.join()
        self._copy.is_over.wait(LATE_RECORD_SECONDS)

    def _start(self, argv: list[str], mark: int | None, mask: Iterable[int]) -> int:
        if (terminal := self._streams.slave) is not None:
            os.setsid()
            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        if pid := os.fork():
            if terminal is not None:
                with suppress(OSError):  # whichever of the two is first
                    os.setpgid(pid, pid)
            return pid
        try:
            if terminal is not None:
                os.setpgid(0, 0)
                os.tcsetpgrp(terminal, os.getpid())
            for stream, given in self._streams.for_command.items():
                os.dup2(given, stream)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            program.become(argv, mark)
        finally:
            os._exit(program.NOT_RUNNABLE)

    def _close_all_but(self, kept: set[int | None]) -> None:
        """Whoever is at the other end of what the shell inherited must see it close when the shell closes it."""
        for descriptor in {*map(int, os.listdir("/dev/fd"))} - kept:
            with suppress(OSError):
                os.close(descriptor)

    def _wait(self) -> int:
        options = os.WUNTRACED if self._streams.stands_in else 0
        _, status = os.waitpid(self._pid, options)
        while os.WIFSTOPPED(status):
            self._tell_front(SUSPENDED)
            _, status = os.waitpid(self._pid, options)
        self._has_ended = True
        return os.waitstatus_to_exitcode(status)

    def _report(self, status: int) -> None:
        if (terminal := self._streams.slave) is not None:
            with suppress(OSError):  # else the pump's exit would hang up on the shell's background jobs
                os.tcsetpgrp(terminal, os.getpgrp())
        os.close(self._end_said)
        for drained in self._drained.values():
            drained.wait()
        if self._was_stopped:
            _write(self._stderr, b"shellgate: a person stopped this command.\n")
        if self._lost_output:
            _write(self._stderr, f"shellgate: write error: {self._lost_output}\n".encode())
            status = 1 if status in (0, -signal.SIGPIPE) else status
        os.close(self._stderr)
        if terminal is not None:
            os.close(terminal)
        self._copy.tell(frames.ENDED, status)
        self._copy.is_over.wait(RECORD_SECONDS)
        self._tell_front(b"%d" % status)

    def _tell_front(self, line: bytes) -> None:
        _write(self._front.fileno(), line + b"\n")  # a sandbox with no network refuses `send`

    def _pass_on(self, source: int, sink: int | None) -> None:
        """Until the source ends, or nobody reads the sink. The command then finds its own end broken, as it would."""
        drained = self._drained[source]
        is_terminal = source == self._streams.master
        bytes_left = LAST_BYTES
        was_secret = False
        masker = Masker(Secrets() if sink in self._streams.unmasked else self._secrets)
        poll = select.poll()
        for descriptor in (source, self._end_seen):
            poll.register(descriptor, select.POLLIN)
        while True:
            seconds = masker.hold_seconds or (LOOK_SECONDS if is_terminal and not drained.is_set() else None)
            is_quiet = not poll.poll(seconds and seconds * 1000)
            is_last = self._has_ended and not drained.is_set()
            data = _read(source)
            is_over = data == b""
            if data:
                shown = masker.feed(data)
            elif is_quiet or is_last or is_over:
                shown = masker.release()
            else:
                shown = b""
            if (shown and sink is not None and not self._deliver(sink, shown)) or is_over:
                break
            if data and not drained.is_set():
                self._copy.add_output(data)
            if is_last and data:
                bytes_left -= len(data)
            if is_last and (not data or bytes_left <= 0):
                poll.unregister(self._end_seen)
                drained.set()
            if is_terminal and was_secret != self._streams.reads_secret:
                was_secret = not was_secret
                self._copy.tell(frames.SECRET, was_secret)
        drained.set()
        os.close(source)
        if sink is not None:
            os.close(sink)

    def _deliver(self, sink: int, data: bytes) -> bool:
        if (error := _write(sink, data)) and error.errno not in (errno.EPIPE, errno.ECONNRESET, errno.EIO):
            self._lost_output = error.strerror  # as on a full disk, which the command itself cannot notice
        return not error

    def _follow_daemon(self) -> None:
        for kind, body in self._copy.received():
            if kind == frames.STOP:
                self._was_stopped = True
                self._signal(signal.SIGTERM)
            elif kind == frames.HIDE:
                self._secrets.add(body)
            elif kind == frames.INPUT and self._streams.master is not None and not self._has_ended:
                _write(self._streams.master, body)

    def _follow_front(self) -> None:
        with suppress(OSError):
            while numbers := self._front.recv(64):
                for number in numbers:
                    if number in signal.sigpending():
                        signal.sigwait({number})
                    else:
                        self._signal(number, whole_group=number in _FOR_A_GROUP)
        if not self._has_ended:
            self._copy.tell(frames.ORPHANED)
            self._signal(signal.SIGKILL, whole_group=True)

    def _signal(self, number: int, *, whole_group: bool = False) -> None:
        if not self._has_ended:
            with suppress(OSError):
                os.kill(-self._pid if whole_group and self._streams.slave is not None else self._pid, number)


def _in_thread(job: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, daemon=True)
    thread.start()
    return thread


def _read(source: int) -> bytes | None:
    """None if there is nothing yet."""
    try:
        return os.read(source, READ_BYTES)
    except BlockingIOError:
        return None
    except OSError:  # how a PTY ends
        return b""


def _write(sink: int, data: bytes) -> OSError | None:
    """Gives the error, if it takes no more."""
    while data:
        try:
            data = data[os.write(sink, data) :]
        except BlockingIOError:
            select.select([], [sink], [])
        except OSError as error:
            return error
    return None
