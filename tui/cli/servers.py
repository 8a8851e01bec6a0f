"""`servers`: what agents' commands have left running, in every workspace."""

import json
import os
from argparse import Namespace
from contextlib import suppress

from ...core.control.client import NotRunning
from ...core.control.leftovers import GetLeftovers, LeftoverList, LeftoverView, StopLeftover
from ...core.control.replies import Done
from ...core.errors import Refusal
from ...core.places import Places
from ...core.wording.text import duration, shorten, visible
from ..asking import all_running, ask, start_daemon

SHOWN_CHARS = 80


def servers(arguments: Namespace) -> None:
    if (arguments.action == "stop") != bool(arguments.pid):
        arguments.usage_error("give a PID with `stop`, and none with `list`")
    found = _all(Places.find(arguments.workspace))
    if arguments.action == "stop":
        _stop(found, arguments.pid, as_json=arguments.json)
    elif arguments.json:
        print(json.dumps([leftover.model_dump() for _, leftover in found]))
    elif found:
        print(f"{'PID':8} {'AGENT':14} {'PORTS':12} {'AGE':8} {'WORKSPACE':16} COMMAND")
        for _, leftover in found:
            print(_line(leftover))
    else:
        print("No agent has left anything running.")


def _all(here: Places) -> list[tuple[Places, LeftoverView]]:
    if here.state_file("owners").exists():  # a client's own commands outlive the daemon
        start_daemon(here)
    found = []
    for places in all_running(here):
        with suppress(NotRunning):
            found += [(places, leftover) for leftover in ask(places, GetLeftovers(), LeftoverList).leftovers]
    return found


def _stop(found: list[tuple[Places, LeftoverView]], pid: int, *, as_json: bool) -> None:
    for places, leftover in found:
        if leftover.pid == pid:
            ask(places, StopLeftover(pid=pid, birth=leftover.birth), Done)
            print(json.dumps(leftover.model_dump()) if as_json else visible(f"Stopped {pid}: {leftover.command}"))
            return
    raise Refusal(f"No agent has left a process {pid} running. `shellgate servers` lists those that they have.")


def _line(leftover: LeftoverView) -> str:
    ports = ",".join(map(str, leftover.ports)) or "-"
    age = duration(leftover.age_seconds)
    place = os.path.basename(leftover.workspace)
    command = shorten(leftover.command, SHOWN_CHARS)
    return visible(f"{leftover.pid:<8} {leftover.agent:14} {ports:12} {age:8} {place:16} {command}")
