"""Reaches a workspace's daemon, and starts it if there is none: connect, lock, connect again, start."""

import fcntl
import os
import signal
import socket
import sys
import time
from contextlib import suppress

from ..errors import Refusal
from ..places import Places, lock_holder, open_private

START_SECONDS = 60.0
TURN_SECONDS = 2.0  # the client whose turn it is to start the daemon may be suspended
ALREADY_RUNNING = 3  # the exit code of a daemon that found another one
_RETRY_SECONDS = 0.05


def daemon_command(places: Places) -> list[str]:
    # -P keeps the current directory, and so a project's own `shellgate/`, off the import path. -E does so for these.
    flags = "-EP" if "PYTHONPATH" in os.environ or "PYTHONHOME" in os.environ else "-P"
    return [sys.executable, flags, "-m", "shellgate.core.daemon", str(places.workspace), str(places.home)]


def connect(places: Places, seconds: float = START_SECONDS) -> socket.socket:
    """A connection to the tool socket."""
    seconds = min(seconds, START_SECONDS)
    if connection := try_connect(places):
        return connection
    places.make()
    with open(places.state_file("start", ".lock"), "a", opener=open_private) as lock:
        began = time.monotonic()
        while not (connection := try_connect(places)):
            if (waited := time.monotonic() - began) > seconds:
                raise Refusal(f"The daemon did not come up. Run `shellgate serve` in {places.workspace} to see why.")
            if is_running(places):  # it is starting or stopping, or somebody removed its sockets
                ask_for_sockets(places)
            elif try_lock(lock.fileno()) or waited > TURN_SECONDS:
                _start(places, seconds - waited)
                continue
            time.sleep(_RETRY_SECONDS)
        return connection


def try_connect(places: Places) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        places.check_sockets()
        connection.connect(str(places.tool_socket))
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def is_running(places: Places) -> bool:
    """A daemon holds a lock for as long as it lives, and the kernel lets go of it however it dies."""
    try:
        with open(places.state_file("daemon", ".lock")) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def daemon_pid(places: Places) -> int | None:
    return lock_holder(places.state_file("daemon", ".lock"))


def ask_for_sockets(places: Places) -> None:
    """A running daemon makes its sockets again on SIGURG. Any other process would ignore that signal."""
    if pid := daemon_pid(places):
        with suppress(OSError):
            os.kill(pid, signal.SIGURG)


def try_lock(file: int) -> bool:
    """False if another process holds it."""
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _start(places: Places, seconds: float) -> None:
    """The daemon closes its standard error once it listens, or first says there why it cannot."""
    import subprocess  # slow to import, and needed only here

    try:
        started = subprocess.run(
            [*daemon_command(places), "--detach"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd="/",
            start_new_session=True,
            timeout=seconds,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        return
    if started.returncode not in (0, ALREADY_RUNNING):
        cause = started.stderr.strip().rpartition("\n")[2] or f"It exited with code {started.returncode}."
        raise Refusal(f"The daemon could not start. {cause}")
