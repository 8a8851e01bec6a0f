"""Commands that take over the terminal. Each imports Textual itself, which is slow, so the demo can speak first."""

import os
import signal
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from ...core.errors import Refusal
from ...core.places import Places

if TYPE_CHECKING:
    from ..dashboard.launcher import Launcher
    from ..dashboard.shell_app import ShellApp


def dashboard(arguments: Namespace) -> int | None:
    _need_terminal()
    from ..asking import start_daemon

    places = Places.find(arguments.workspace)
    start_daemon(places)
    return _run_dashboard(places)


def demo(_: Namespace) -> int | None:
    _need_terminal()
    print("Starting the demo: a scratch project with scripted agents. This takes a few seconds.", flush=True)
    from ..demo.launcher import ScriptedLauncher
    from ..demo.scene import scratch_scene

    with scratch_scene() as places:
        return _run_dashboard(places, tells_of_absence=False, launcher=ScriptedLauncher())


def attach(arguments: Namespace) -> int | None:
    """To a hosted agent, which needs no daemon, or else to a shell."""
    _need_terminal()
    from ..hosting import get_hosted

    places = Places.find(arguments.workspace)
    name = arguments.shell.removeprefix("agent:")  # as the dashboard lists its screen
    if not os.path.isfile(places.agents / f"{name}.json"):
        return _attach_shell(places, arguments.shell)
    agent = get_hosted(places, name)
    if not agent.is_running:
        raise Refusal(f"{agent.name} is not running. `shellgate run --resume {agent.name}` continues it.")
    return attach_hosted(agent.places, agent.keeper, agent.name)


def _attach_shell(places: Places, shell_id: str) -> int | None:
    from ...core.control.replies import Pending
    from ...core.control.requests import GetPending
    from ..asking import ask
    from ..dashboard.attach import Attach
    from ..dashboard.hub import Hub

    ask(places, GetPending(), Pending)  # says at once if there is no daemon, or it does not talk to this process
    app = Attach(Hub(places), shell_id)
    code = _run(app)
    if app.problem:
        raise Refusal(app.problem)
    return code


def attach_hosted(places: Places, keeper_id: str, name: str) -> int | None:
    """Shows a hosted agent's own screen. Leaving it while a card waits leads to the card."""
    _need_terminal()
    from .. import attaching

    signal.signal(signal.SIGQUIT, lambda *_: None)  # which the key that leaves sends, if it is pressed twice
    outcome = attaching.attach(places, keeper_id, name)
    if outcome is attaching.Outcome.FAILED:
        raise Refusal(f"{name} has exited with an error. `shellgate run --resume {name}` starts it again.")
    if outcome is attaching.Outcome.EXITED:
        print(f"{name} has exited. `shellgate run --resume {name}` continues it.")
        return 0
    if outcome is attaching.Outcome.REPLACED:
        print(f"{name} was attached from another terminal.")
        return 0
    print(f"{name} runs on. `shellgate attach {name}` returns to it.", flush=True)
    if outcome is attaching.Outcome.LEFT:
        return 0
    from ..asking import start_daemon

    start_daemon(places)
    return _run_dashboard(places)


def _run_dashboard(places: Places, *, tells_of_absence: bool = True, launcher: "Launcher | None" = None) -> int | None:
    from ..dashboard.app import Dashboard
    from ..dashboard.hub import Hub

    return _run(Dashboard(Hub(places), tells_of_absence=tells_of_absence, launcher=launcher))


def _run(app: "ShellApp") -> int | None:
    app.run()
    return app.return_code


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("This needs a terminal. For an MCP client, the command is `shellgate mcp`.")
