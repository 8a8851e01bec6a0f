"""Starts, reaches and ends keepers. Each of these blocks.

A keeper holds a lock for as long as it lives, as a daemon does, so a socket without that lock is stale.
"""

import json
import os
import signal
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import Refusal, cause_and_advice
from ..places import Places, lock_holder
from . import protocol
from .protocol import Size

MODULE = "shellgate.core.keeper"
DEFAULT_SIZE = Size(120, 40)
START_SECONDS = 60.0
ANSWER_SECONDS = 10.0
END_SECONDS = 20.0
_RETRY_SECONDS = 0.02


class Gone(Refusal):
    """No such keeper runs: its client has exited, or the machine has restarted."""

    def __init__(self) -> None:
        super().__init__("That agent's client is not running. `shellgate run --resume NAME` continues it.")


class Keeper(NamedTuple):
    id: str
    pid: int
    client_pid: int


class Site(NamedTuple):
    """What a keeper needs of `Places`, whose hashes would load OpenSSL and cost it 3 MB."""

    home: Path
    home_id: str
    state: Path
    logs: Path
    socket: Path
    lock: Path


def new_id() -> str:
    return os.urandom(6).hex()


def start(
    places: Places,
    keeper_id: str,
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    size: Size = DEFAULT_SIZE,
    *,
    awaits_person: bool = False,
    trial_seconds: float = 0,
) -> Keeper:
    """Returns once the client runs. A refusal leaves nothing behind. Never call it in the daemon, which adopts orphans.

    With `awaits_person`, the client's first output waits a moment for the person, so that their own terminal answers
    its questions, and they see its last words if it exits at once. A client that fails within `trial_seconds`
    is a refusal, which has those words.
    """
    import subprocess  # which a keeper itself does without

    places.make()
    paths = places.state, places.logs, places.keeper_socket(keeper_id), places.keeper_lock(keeper_id)
    order = {
        "home_id": places.home_id,
        "paths": [str(path) for path in paths],
        "command": list(command),
        "folder": str(folder),
        "environment": dict(environment),
        "size": size.usable(),
        "awaits_person": awaits_person,
        "trial_seconds": trial_seconds,
    }
    try:
        started = subprocess.run(
            [sys.executable, "-EP", "-m", MODULE, str(places.home), keeper_id],
            input=json.dumps(order).encode(),  # not as arguments, which anybody can read
            capture_output=True,
            cwd="/",
            start_new_session=True,
            timeout=START_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refusal(f"{command[0]} did not start within {START_SECONDS:.0f} seconds. Try again.") from None
    except OSError as error:
        raise Refusal(f"Cannot start {command[0]}: {cause_and_advice(error)}") from None
    if not started.stdout:
        cause = started.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Refusal(cause or f"The keeper of {command[0]} was killed while it started. Try again.")
    return Keeper(keeper_id, *json.loads(started.stdout))


def pid_of(places: Places, keeper_id: str) -> int | None:
    """None if it does not run."""
    return lock_holder(places.keeper_lock(keeper_id))


def connect(places: Places, keeper_id: str) -> socket.socket:
    """A blocking connection that the keeper has welcomed. Raises `Gone`, or another refusal."""
    connection = _reach(places, keeper_id)
    try:
        _read_welcome(connection)
    except BaseException:
        connection.close()
        raise
    connection.settimeout(None)
    return connection


def end(places: Places, keeper_id: str) -> bool:
    """Returns once the client and its keeper are gone, and says whether they ran."""
    try:
        connection = connect(places, keeper_id)
    except Gone:
        for stale in (places.keeper_socket(keeper_id), places.keeper_lock(keeper_id)):
            stale.unlink(missing_ok=True)
        return False
    with connection, suppress(ConnectionError):
        connection.sendall(protocol.frame(protocol.END))
    deadline = time.monotonic() + END_SECONDS
    while pid := pid_of(places, keeper_id):
        if time.monotonic() > deadline:
            raise Refusal(f"The client has not ended yet. Its keeper is process {pid}.")
        time.sleep(_RETRY_SECONDS)
    return True


def _reach(places: Places, keeper_id: str) -> socket.socket:
    deadline = time.monotonic() + ANSWER_SECONDS
    while pid := pid_of(places, keeper_id):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(ANSWER_SECONDS)
        try:
            places.check_sockets()
            connection.connect(str(places.keeper_socket(keeper_id)))
        except (FileNotFoundError, ConnectionRefusedError, BlockingIOError):
            connection.close()
        except OSError as error:
            connection.close()
            raise Refusal(f"Cannot reach that agent's keeper: {cause_and_advice(error)}") from None
        else:
            return connection
        if time.monotonic() > deadline:
            raise Refusal(f"That agent's keeper, process {pid}, does not answer. It may be suspended.")
        with suppress(OSError):
            os.kill(pid, signal.SIGURG)  # it makes its socket again, which a cleaner of /tmp may have taken
        time.sleep(_RETRY_SECONDS)
    raise Gone


def _read_welcome(connection: socket.socket) -> None:
    """Byte by byte, so that whatever follows is left for the caller."""
    decoder = protocol.Decoder()
    frames: list[tuple[bytes, bytes]] = []
    while not frames:
        try:
            byte = connection.recv(1)
        except TimeoutError:
            raise Refusal("That agent's keeper does not answer. It may be suspended or overloaded.") from None
        except ConnectionError:
            raise Gone from None
        if not byte:
            raise Gone
        frames = decoder.feed(byte)
    kind, body = frames[0]
    if kind == protocol.REFUSED:
        raise Refusal(body.decode(errors="replace"))
    welcome = protocol.fields(body)
    if welcome["version"] != protocol.VERSION:
        advice = f"`kill {welcome['pid']}` ends it, and `shellgate run --resume NAME` continues it."
        raise Refusal(f"Another version of shellgate started that agent. {advice}")
