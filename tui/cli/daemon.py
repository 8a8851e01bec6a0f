"""`serve`, `stop`, `restart` and `status`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator

from ...core import __version__
from ...core.client import launch
from ...core.control.build import this_build
from ...core.control.client import NotRunning
from ...core.control.replies import RESTART_ADVICE, DaemonStatus
from ...core.control.requests import GetStatus
from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.loading import load
from ...core.wording.text import visible
from ..asking import all_running, ask, start_daemon, stop_daemon


def serve(arguments: Namespace) -> None:
    command = launch.daemon_command(Places.find(arguments.workspace))
    os.chdir("/")
    os.execv(command[0], command)


def stop(arguments: Namespace) -> int:
    reports = [_end_all(places, arguments.json, then_start=False) for places in _workspaces(arguments)]
    _print(arguments, reports)
    return 1 if any("notEnded" in report for report in reports) else 0


def restart(arguments: Namespace) -> int:
    report = _end_all(Places.find(arguments.workspace), arguments.json, then_start=True)
    if arguments.json:
        print(json.dumps(report))
    return 1 if "notEnded" in report else 0


def status(arguments: Namespace) -> None:
    _print(arguments, [_status(places, arguments.json) for places in _workspaces(arguments)])


def _workspaces(arguments: Namespace) -> Iterator[Places]:
    here = Places.find(arguments.workspace)
    if not arguments.all:
        yield here
        return
    for places in all_running(here):
        if arguments.handler == "daemon:stop" and not arguments.json:
            print(visible(f"{places.workspace}:"))
        yield places


def _print(arguments: Namespace, reports: list[dict[str, object]]) -> None:
    if arguments.json:
        print(json.dumps(reports if arguments.all else reports[0]))
    elif not reports:
        print("No daemon is running.")


def _end_all(places: Places, is_quiet: bool, *, then_start: bool) -> dict[str, object]:
    from ...core.policy.rulebook import rulebook_of  # `status` need not load these
    from ...core.service.running import Started

    if then_start:
        load(places)  # with broken settings the new daemon would not start, so the old one is left running
        rulebook_of(str(places.home)).check()
        if not places.workspace.is_dir():
            raise Refusal(f"The workspace {places.workspace} is gone. `shellgate stop` ends its daemon.")
    started = Started(places)
    ended = started.running()
    stopped = stop_daemon(places)
    left = started.end()
    if not is_quiet:
        print("Stopped the daemon." if stopped else "The daemon was not running.")
        for one in ended:
            print(visible(f"Ended {one.call_id or f'pid {one.pids[0]}'}: {one.command}"))
        if left:
            print(f"These processes could not be ended: {', '.join(map(str, left))}.")
    report: dict[str, object] = {"stopped": stopped}
    if ended:
        report["ended"] = [{"callId": one.call_id, "command": one.command, "pids": one.pids} for one in ended]
    if left:
        report["notEnded"] = left
    if then_start:
        start_daemon(places)
        report["pid"] = pid = launch.daemon_pid(places)
        if not is_quiet:
            print(f"Started a new one, pid {pid}. Each shell comes back with its directory and exported variables.")
    return report


def _status(places: Places, is_quiet: bool) -> dict[str, object]:
    try:
        daemon = ask(places, GetStatus(), DaemonStatus)
    except NotRunning:
        daemon = None
    is_outdated = bool(daemon and daemon.is_older_than(this_build().hash, this_build().built_at))
    if not is_quiet:
        print(visible("\n".join(_status_lines(places, daemon, is_outdated)), keep="\n"))
    facts = daemon.model_dump() if daemon else {"version": __version__}
    return {
        "running": daemon is not None,
        **{key: facts.get(key) for key in ("pid", "version", "buildHash", "gatewayInstanceId")},
        "workspace": str(places.workspace),
        "workspaceId": places.workspace_id,
        "socket": str(places.tool_socket),
        **{key: facts.get(key) for key in ("httpPort", "lastInterrupted")},
        "history": facts.get("history") or {"state": "off", "reason": "no daemon keeps it"},
        "outdated": is_outdated,
    }


def _status_lines(places: Places, daemon: DaemonStatus | None, is_outdated: bool) -> Iterator[str]:
    if not daemon:
        yield f"Not running for {visible(str(places.workspace))}. `shellgate`, or a client's first call, starts it."
        return
    yield f"Running for {visible(daemon.workspace)}: pid {daemon.pid}, version {daemon.version}."
    if is_outdated:
        yield f"The daemon is older than the installed program. {RESTART_ADVICE}"
    if daemon.history and daemon.history.reason:
        yield visible(f"The history is {daemon.history.state}: {daemon.history.reason}.")
    if daemon.http_port:
        yield f"MCP over HTTP is at http://127.0.0.1:{daemon.http_port}/mcp."
    for call in daemon.last_interrupted.calls if daemon.last_interrupted else ():
        yield visible(f"Interrupted: {call.call_id} {call.tool_name} {call.args_preview}")
