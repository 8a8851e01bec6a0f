"""Starts, resumes and ends hosted agents, for the command line and the dashboard. Each blocks, and none prints or asks.

The daemon gives the name and keeps the record. The keeper is started from here, so that it is not the daemon's child.
"""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ..core import adapters, addresses
from ..core.adapters.adapter import Adapter
from ..core.control.build import this_build
from ..core.control.hosting import KEEPER_VARIABLE, Host, Hosted, Launched, check_name, is_name
from ..core.control.replies import RESTART_ADVICE, DaemonStatus, Done
from ..core.control.requests import GetStatus
from ..core.errors import Refusal
from ..core.keeper import launch, peers
from ..core.keeper.protocol import Size
from ..core.places import Places
from ..core.settings.loading import load
from .asking import ask, start_daemon, stop_daemon
from .setup.recipes import RECIPES
from .worktrees import Worktree

TRIAL_SECONDS = 1.0  # in which a client that nobody attaches to may still fail its start


class HostedAgent(NamedTuple):
    """Its client may have exited."""

    name: str
    client: str
    places: Places  # of its workspace
    keeper: str
    folder: Path
    conversation: str = ""
    options: Sequence[str] = ()
    is_resumable: bool = True

    @property
    def is_running(self) -> bool:
        return launch.pid_of(self.places, self.keeper) is not None


class NotSetUp(Refusal):
    def __init__(self, adapter: Adapter) -> None:
        super().__init__(f"{adapter.title} would run outside the gate. Run `shellgate setup {adapter.name}` first.")
        self.client = adapter.name


def installed_clients() -> list[str]:
    return [adapter.name for adapter in adapters.ALL if shutil.which(adapter.program)]


def find_hosted(places: Places, name: str) -> HostedAgent | None:
    """In any workspace, and with no daemon. None if there is no such agent, or it was never hosted."""
    if not is_name(name):
        return None
    with suppress(OSError, ValueError, LookupError, TypeError):
        agent = json.loads((places.agents / f"{name}.json").read_bytes())
        hosting = agent["hosting"]
        return HostedAgent(
            name=name,
            client=agent["client"],
            places=Places(Path(agent["workspace"]), places.home),
            keeper=hosting["keeper"],
            folder=Path(hosting["folder"]),
            conversation=hosting["conversation"],
            options=hosting["options"],
            is_resumable=hosting["is_resumable"],
        )
    return None


def get_hosted(places: Places, name: str) -> HostedAgent:
    if agent := find_hosted(places, name):
        return agent
    if is_name(name) and (places.agents / f"{name}.json").exists():
        raise Refusal(f"{name} was not started by `shellgate run`. Use its own terminal.")
    raise Refusal(f"There is no agent {name!r}. `shellgate agents` lists them.")


def start_agent(
    places: Places,
    client: str,
    name: str | None = None,
    branch: str | None = None,
    arguments: Sequence[str] = (),
    *,
    folder: Path | None = None,
    size: Size | None = None,
) -> HostedAgent:
    """Raises `NotSetUp` only if all else is in order. Give the terminal's `size` if the person attaches right after."""
    check_is_person(places)
    adapter = adapters.BY_NAME[client]
    command = [_program_of(adapter), *adapter.launching.arguments(arguments)]
    if name is not None:
        _check_is_free(places, name)
    folder = folder or places.workspace
    worktree = None if branch is None else Worktree(places.workspace, branch)
    if worktree:
        folder = worktree.folder
        places = Places(folder, places.home)
    places = _gating(places, adapter, folder)
    options = adapter.launching.options_in(arguments)
    request = Host(keeper=launch.new_id(), client=client, folder=str(folder), name=name, options=options)
    with ExitStack() as undoing:
        if worktree and not worktree.exists:
            undoing.enter_context(worktree.made())
            undoing.push(lambda failure, *_: _stop_if(places, has_failed=bool(failure)))
        return _start(places, request, command, os.environ, size)


def start_stand_in(
    places: Places, client: str, name: str, command: Sequence[str], environment: Mapping[str, str]
) -> HostedAgent:
    """Hosts a scripted program that sends that client's events. Resuming it would start the real one, and fails."""
    request = Host(keeper=launch.new_id(), client=client, folder=str(places.workspace), name=name, is_resumable=False)
    return _start(places, request, command, environment, None)


def resume_agent(places: Places, name: str, arguments: Sequence[str] = (), *, size: Size | None = None) -> HostedAgent:
    """If nothing was said in its conversation, the client starts a new one."""
    check_is_person(places)
    agent = get_hosted(places, name)
    if agent.is_running:
        raise Refusal(f"{name} is running. `shellgate attach {name}` goes there.")
    if not agent.is_resumable:
        raise Refusal(f"{name} was a scripted agent, which cannot be resumed.")
    if not agent.folder.is_dir():
        raise Refusal(f"{name} worked in {agent.folder}, which is gone. Bring that folder back, or start a new agent.")
    adapter = adapters.BY_NAME[agent.client]
    words = adapter.launching.arguments(arguments, agent.options, agent.conversation)
    command = [_program_of(adapter), *words]
    _gating(agent.places, adapter, agent.folder)
    launch.end(places, agent.keeper)  # which clears away what a reboot has left
    options = adapter.launching.options_in(words)
    request = Host(
        keeper=launch.new_id(), client=agent.client, folder=str(agent.folder), name=name, resumes=True, options=options
    )
    return _start(agent.places, request, command, os.environ, size)


def end_agent(places: Places, name: str) -> bool:
    """Says whether it was running. It needs no daemon."""
    check_is_person(places)
    return launch.end(places, get_hosted(places, name).keeper)


def check_is_person(places: Places) -> None:
    if peers.is_started_by_agent(os.getpid(), places):
        raise Refusal("What an agent has started cannot start or end agents. Use a terminal of your own.")


def _program_of(adapter: Adapter) -> str:
    if program := shutil.which(adapter.program):
        return os.path.abspath(program)
    raise Refusal(f"{adapter.title} is not installed: there is no `{adapter.program}` on your PATH.")


def _check_is_free(places: Places, name: str) -> None:
    """Before anything is made. The daemon has the last word."""
    check_name(name)
    if not (places.agents / f"{name}.json").exists():
        return
    advice = "Choose another."
    if agent := find_hosted(places, name):
        way_there = f"attach {name}" if agent.is_running else f"run --resume {name}"
        advice = f"Choose another, or go on with that agent: `shellgate {way_there}`."
    raise Refusal(f"The name {name} is taken. {advice}")


def _gating(places: Places, adapter: Adapter, folder: Path) -> Places:
    """The workspace whose daemon the client's hooks will call."""
    is_made = folder.is_dir()  # a new worktree will have none of a project's own set-up, which git does not share
    if is_made and _has_gate(places, adapter, for_user=False):
        return places
    if not _has_gate(places if is_made else Places(folder.parent, places.home), adapter, for_user=True):
        raise NotSetUp(adapter)
    return Places(Path(addresses.workspace_above(str(folder))), places.home) if is_made else places


def _has_gate(places: Places, adapter: Adapter, *, for_user: bool) -> bool:
    return RECIPES[adapter.name](places, for_user, load(places).settings).has_gate()


def _start(
    places: Places, request: Host, command: Sequence[str], environment: Mapping[str, str], size: Size | None
) -> HostedAgent:
    start_daemon(places)
    name = _name_from_daemon(places, request)
    folder = Path(request.folder)
    environment = {**environment, KEEPER_VARIABLE: request.keeper, "PWD": request.folder}
    try:
        launch.start(
            places,
            request.keeper,
            command,
            folder,
            environment,
            size or launch.DEFAULT_SIZE,
            awaits_person=bool(size),
            trial_seconds=0 if size else TRIAL_SECONDS,
        )
    except BaseException:
        with suppress(Refusal):
            launch.end(places, request.keeper)  # after ctrl+c, it may have started all the same
            ask(places, Launched(keeper=request.keeper, has_failed=True), Done)
        raise
    with suppress(Refusal):  # the next daemon sees for itself
        ask(places, Launched(keeper=request.keeper), Done)
    return HostedAgent(name, request.client, places, request.keeper, folder)


def _name_from_daemon(places: Places, request: Host) -> str:
    try:
        return ask(places, request, Hosted).name
    except Refusal as refusal:
        build = this_build()
        if ask(places, GetStatus(), DaemonStatus).is_older_than(build.hash, build.built_at):
            raise Refusal(f"{refusal} The daemon is older than this command. {RESTART_ADVICE}") from None
        raise


def _stop_if(places: Places, *, has_failed: bool) -> None:
    """For the daemon of a worktree that is about to be taken back."""
    if has_failed:
        with suppress(Refusal):
            stop_daemon(places)
