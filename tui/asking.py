"""The daemon as a command sees it: start it, make one request, or stop it. Each of these blocks."""

import asyncio
import json
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from ..core.client import launch
from ..core.control.client import ControlClient, Expected, NotRunning
from ..core.control.replies import DaemonStatus, Done
from ..core.control.requests import GetStatus, Request, Stop
from ..core.errors import Refusal
from ..core.keeper import launch as keepers
from ..core.places import Places

SOCKET_SECONDS = 10.0
STOP_SECONDS = 20.0


def start_daemon(places: Places) -> None:
    """Returns once one answers, whether or not it was running before."""
    launch.connect(places).close()


def start_daemons_of_live_agents(here: Places) -> None:
    """A client that waits for its next prompt sends nothing that would start its daemon again."""
    for path in here.agents.glob("*.json"):
        with suppress(OSError, ValueError, LookupError, TypeError, Refusal):
            agent = json.loads(path.read_bytes())
            is_hosted = agent.get("hosting") and keepers.pid_of(here, agent["hosting"]["keeper"])
            is_live = agent["session"]["phase"] not in ("untold", "gone")
            if is_hosted or (is_live and psutil.pid_exists(agent["process"][0])):
                start_daemon(Places(Path(agent["workspace"]), here.home))


def ask(places: Places, request: Request, expected: type[Expected]) -> Expected:
    """Never starts the daemon: raises `NotRunning` instead."""
    deadline = time.monotonic() + SOCKET_SECONDS
    while not places.control_socket.exists() and launch.is_running(places) and time.monotonic() < deadline:
        launch.ask_for_sockets(places)
        time.sleep(0.05)
    if places.sockets.exists():
        places.check_sockets()

    async def once() -> Expected:
        client = await ControlClient.connect(places.control_socket)
        try:
            if not isinstance(request, GetStatus | Stop):  # every version understands these two
                (await client.ask(GetStatus(), DaemonStatus)).check_protocol()
            return await client.ask(request, expected)
        finally:
            client.close()

    return asyncio.run(once())


def all_running(places: Places) -> list[Places]:
    """Every workspace of this home whose daemon answers."""

    async def workspace_of(socket: Path) -> str | None:
        with suppress(Refusal, OSError), closing(await ControlClient.connect(socket)) as client:
            return (await client.ask(GetStatus(), DaemonStatus)).workspace
        return None

    async def ask_all() -> list[str | None]:
        return await asyncio.gather(*map(workspace_of, places.control_sockets()))

    if places.sockets.exists():
        places.check_sockets()
    return [Places(Path(workspace), places.home) for workspace in sorted(filter(None, asyncio.run(ask_all())))]


def stop_daemon(places: Places) -> bool:
    """Returns once it is gone, and says whether there was one. A client may have started the next by then."""
    pid = launch.daemon_pid(places)
    try:
        ask(places, Stop(), Done)
    except NotRunning:
        return False
    pid = pid or launch.daemon_pid(places)  # a lock that was deleted is back by now
    deadline = time.monotonic() + STOP_SECONDS
    while pid and launch.daemon_pid(places) == pid:
        if time.monotonic() > deadline:
            raise Refusal("The daemon has not stopped yet. Check with `shellgate status`.")
        time.sleep(0.01)
    return True
