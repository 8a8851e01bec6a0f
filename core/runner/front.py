"""The front: the process that the caller started, and whose end it takes for the shell's."""

from __future__ import annotations

import os
import resource
import select
import signal
import socket
import termios
import tty
from contextlib import suppress

from .pump import LOOK_SECONDS, READ_BYTES, SUSPENDED, Pump
from .streams import Streams, is_in_foreground

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Not SIGPIPE, which passing one on would itself raise once the pump has gone.
_NAMES = "HUP INT QUIT TERM USR1 USR2 ALRM ABRT CONT WINCH VTALRM PROF"
_PASSED_ON = [signal.Signals[f"SIG{name}"] for name in _NAMES.split()]


def run(argv: list[str], mark: int | None, streams: Streams, daemon: socket.socket, secrets: bytes) -> NoReturn:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    to_pump, to_front = socket.socketpair()
    modes = termios.tcgetattr(0) if streams.stands_in else None
    if modes:
        _make_raw()  # before any output, which the command's terminal has already prepared
    if not os.fork():
        try:
            Pump(streams, to_front, daemon, secrets).run(argv, mark, mask)
        finally:
            os._exit(0)
    daemon.close()
    to_front.close()
    kept = {streams.master, 0, 1, 2} if streams.stands_in else set()
    for descriptor in {0, 1, 2, *streams.routes, *streams.for_command.values(), streams.slave} - kept:
        if descriptor is not None:
            os.close(descriptor)
    _pass_signals_to(to_pump, streams)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    while (said := _next_word(to_pump, streams)) == SUSPENDED:
        _restore(modes)
        os.killpg(0, signal.SIGTSTP)
        signal.raise_signal(signal.SIGCONT)  # also where nothing could suspend this process
    _restore(modes)
    _end_with(int(said) if said else -signal.SIGKILL)


def _pass_signals_to(pump: socket.socket, streams: Streams) -> None:
    """Python writes each signal's number to the wake-up descriptor. What the caller had ignored stays so."""
    pump.setblocking(False)
    signal.set_wakeup_fd(pump.fileno(), warn_on_full_buffer=False)
    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    if streams.stands_in:
        signal.signal(signal.SIGWINCH, lambda *_: streams.follow_size())
        signal.signal(signal.SIGCONT, lambda *_: _make_raw())


def _next_word(pump: socket.socket, streams: Streams) -> bytes:
    """Meanwhile what is typed at the caller's terminal goes to the command's. Empty if the pump was killed."""
    word = b""
    typed = b""
    terminal = [streams.master] if streams.stands_in and streams.master is not None else []
    keyboard = [0] if terminal else []
    while not word.endswith(b"\n"):
        is_behind = bool(keyboard) and not is_in_foreground()  # after `bg`, until `fg`
        sources = [pump.fileno(), *([] if typed or is_behind else keyboard)]
        readable, writable, _ = select.select(
            sources, terminal if typed else [], [], LOOK_SECONDS if is_behind else None
        )
        if is_behind:
            _make_raw()
        try:
            if pump.fileno() in readable:
                if not (letter := pump.recv(1)):
                    return b""
                word += letter
            elif writable:
                typed = typed[os.write(terminal[0], typed) :]
            elif readable and not (typed := os.read(0, READ_BYTES)):
                keyboard = []
        except BlockingIOError:
            pass
        except OSError:
            if pump.fileno() in readable:
                return b""
            keyboard, typed = [], b""
    return word.strip()


def _make_raw() -> None:
    if is_in_foreground():
        with suppress(termios.error):
            tty.setraw(0, termios.TCSANOW)


def _restore(modes: list[Any] | None) -> None:
    if modes and is_in_foreground():
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, modes)


def _end_with(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
