"""`run` and `end`."""

import json
import os
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ...core.control.replies import AgentList
from ...core.control.requests import GetAgents
from ...core.errors import Refusal
from ...core.keeper.protocol import Size
from ...core.places import Places
from ...core.wording.text import visible
from .. import hosting
from ..asking import ask, start_daemon
from ..hosting import HostedAgent, NotSetUp
from . import screens, setting_up

_AT_REST = ("done", "gone", "idle")


def run(arguments: Namespace) -> int | None:
    _check_usage(arguments)
    places = Places.find(arguments.workspace)
    hosting.check_is_person(places)
    attaches = not (arguments.detach or arguments.json)
    if attaches and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("This needs a terminal. With --detach, the agent starts without one.")
    size = Size(*os.get_terminal_size()) if attaches else None
    try:
        agent = _start(places, arguments, size)
    except NotSetUp as refusal:
        if arguments.json or not sys.stdin.isatty():
            raise
        setting_up.offer(places, refusal.client)
        agent = _start(places, arguments, size)
    if attaches:
        return screens.attach_hosted(agent.places, agent.keeper, agent.name)
    if arguments.json:
        where = {"workspace": str(agent.places.workspace), "folder": str(agent.folder)}
        print(json.dumps({"name": agent.name, "client": agent.client, **where}))
    else:
        print(visible(f"{agent.name} runs in {agent.folder}. `shellgate attach {agent.name}` goes there."))
    return None


def end(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)
    hosting.check_is_person(places)
    agent = hosting.get_hosted(places, arguments.name)
    if agent.is_running and not arguments.yes:
        _confirm_end(agent)
    was_running = hosting.end_agent(places, agent.name)
    if arguments.json:
        print(json.dumps({"name": agent.name, "wasRunning": was_running}))
    else:
        outcome = "has ended" if was_running else "was not running"
        print(f"{agent.name} {outcome}. `shellgate run --resume {agent.name}` continues its conversation.")


def _check_usage(arguments: Namespace) -> None:
    if arguments.resume is None and not arguments.client:
        arguments.usage_error("name a client, or give --resume NAME")
    if arguments.resume is not None and (arguments.client or arguments.name or arguments.worktree):
        arguments.usage_error("--resume keeps the agent's client, name and folder")


def _start(places: Places, arguments: Namespace, size: Size | None) -> HostedAgent:
    if arguments.resume is not None:
        return hosting.resume_agent(places, arguments.resume, arguments.passed_on, size=size)
    folder = places.workspace if arguments.workspace else Path.cwd()
    return hosting.start_agent(
        places, arguments.client, arguments.name, arguments.worktree, arguments.passed_on, folder=folder, size=size
    )


def _confirm_end(agent: HostedAgent) -> None:
    doing = _what_would_be_cut_short(agent)
    if not doing:
        return
    if not sys.stdin.isatty():
        raise Refusal(f"{agent.name} {doing}. Give --yes to end it all the same.")
    if not setting_up.agrees(f"{agent.name} {doing}. End it?"):
        raise Refusal(f"{agent.name} goes on.")


def _what_would_be_cut_short(agent: HostedAgent) -> str | None:
    with suppress(Refusal):
        start_daemon(agent.places)
        for view in ask(agent.places, GetAgents(), AgentList).agents:
            if view.name == agent.name:
                is_in_turn = view.turn_id and not view.ending
                return "is working" if is_in_turn or view.state not in (*_AT_REST, "paused") else None
    return "may be working"
