"""Hosts scripted agents in place of real clients."""

import os
import sys
from contextlib import nullcontext
from itertools import count

from ...core.control.hosting import check_name
from ...core.keeper.protocol import Size
from ...core.places import Places
from .. import hosting
from ..dashboard.launcher import Launcher, Order
from ..worktrees import Worktree
from .client import PROGRAM_NAME, environment_for

CLIENT, FIRST_NAME = "scripted", "helper"


class ScriptedLauncher(Launcher):
    def clients(self) -> list[str]:
        return [CLIENT]

    def start(self, places: Places, order: Order, size: Size) -> hosting.HostedAgent:
        name = order.name or _free_name(places)
        check_name(name)
        if order.branch is None:
            return host(places, name)
        worktree = Worktree(places.workspace, order.branch)
        with nullcontext() if worktree.exists else worktree.made():
            return host(Places(worktree.folder, places.home), name)


def host(places: Places, name: str) -> hosting.HostedAgent:
    command = [sys.executable, "-Pm", f"{__package__}.hosted_agent", PROGRAM_NAME, str(os.getpid())]
    return hosting.start_stand_in(places, "claude-code", name, command, environment_for(places))


def end_all(places: Places) -> None:
    for record in places.agents.glob("*.json"):
        if hosting.find_hosted(places, record.stem):
            hosting.end_agent(places, record.stem)


def _free_name(places: Places) -> str:
    names = (f"{FIRST_NAME}-{number}" for number in count(2))
    return next(name for name in names if not hosting.find_hosted(places, name))
