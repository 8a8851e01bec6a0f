"""What `doctor` looks at on the disk and in the running daemon. It changes nothing."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ...core.client import frames
from ...core.client.hook import GRACE_SECONDS
from ...core.client.session import Session
from ...core.control.build import this_build
from ...core.control.replies import PROTOCOL, RESTART_ADVICE, DaemonStatus
from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.model import Settings
from . import clients, entries
from .files import SettingsFile


class Check(NamedTuple):
    name: str
    state: Literal["ok", "note", "failed"]
    detail: str
    fix: str = ""


def permissions(places: Places) -> Check:
    for folder in filter(Path.exists, (places.home, places.state, places.logs, places.sockets)):
        name, found = shlex.quote(str(folder)), folder.stat()
        if found.st_uid != os.getuid() or not folder.is_dir():
            return Check("permissions", "failed", f"{folder} is not a folder of yours", f"Remove or move {name}.")
        if found.st_mode & 0o777 != 0o700:
            detail = f"{folder} has the mode {found.st_mode & 0o777:o}"
            return Check("permissions", "failed", detail, f"Run `chmod 700 {name}`.")
    return Check("permissions", "ok", f"only you can open {places.home} and the sockets")


def daemon(places: Places, status: DaemonStatus | None) -> Check:
    if not status:
        return Check("daemon", "ok", "not running; a client's first call starts it")
    build = this_build()
    if (status.protocol, status.version, status.build_hash) != (PROTOCOL, build.version, build.hash):
        detail = f"it runs {status.version} ({status.build_hash}), but {build.version} ({build.hash}) is installed"
        return Check("daemon", "failed", detail, RESTART_ADVICE)
    with Session(places, "cli") as session:
        session.request("tools/list", {})
    return Check("daemon", "ok", f"pid {status.pid} answers, and is the installed build")


def installed_clients(places: Places, settings: Settings) -> Iterator[Check]:
    found = False
    for name, client in clients.CLIENTS.items():
        for for_user in (False, True) if client.project_file else (True,):
            if check := _entry(name, for_user, places, settings):
                found = True
                yield check
    for for_user in (False, True):
        if check := _hooks(for_user, places):
            found = True
            yield check
    if not found:
        yield Check(
            "clients", "note", "none has a shellgate entry", "Run `shellgate setup`, or `shellgate install CLIENT`."
        )


def _entry(name: str, for_user: bool, places: Places, settings: Settings) -> Check | None:
    client = clients.CLIENTS[name]
    path, again = client.file(places, for_user), _install_again(name, for_user)
    try:
        entry = SettingsFile(path).get((client.key, clients.NAME))
    except Refusal as refusal:
        return _unreadable(name, path, refusal)
    if entry is None:
        return None
    if entries.is_remote(entry):
        return Check(name, "note", f"{path} reaches shellgate by another way, which is not checked")
    if not isinstance(entry.get(client.env_key, {}), dict):
        return Check(name, "failed", f"{path}: its env is not a table of keys", f"Remove that env. {again}")
    if problem := _entry_problem(entry, client, settings) or home_problem(entry.get(client.env_key, {}), places):
        return Check(name, "failed", f"{path}: {problem}", again)
    return Check(name, "ok", str(path))


def _entry_problem(entry: dict[str, Any], client: clients.AgentClient, settings: Settings) -> str | None:
    command, *words = entries.words_of(entry) or [""]
    if not shutil.which(command):
        return f"its program {command} cannot be run"
    if not os.path.isabs(command):
        return f"its program {command} is not an absolute path"
    if "mcp" not in words:
        return "its arguments lack `mcp`"
    workspace = dict(pairwise(words)).get("--workspace")
    # One that starts with $ is a variable, which the client fills in.
    if workspace is not None and not workspace.startswith("$") and not os.path.isdir(workspace):
        return f"its workspace {workspace} is gone"
    timeout = entry.get(client.timeout_key) if client.timeout_key else None
    unit_ms = 1000 if client.timeout_key == "tool_timeout_sec" else 1
    if isinstance(timeout, int | float) and timeout * unit_ms <= settings.timeouts.reply_within_ms:
        return "its timeout is shorter than timeouts.replyWithinMs"
    return None


def _hooks(for_user: bool, places: Places) -> Check | None:
    path = clients.hook_file(places, for_user)
    again = _install_again("claude-code --hook", for_user)
    try:
        file = SettingsFile(path)
        found = {event: entries.our_hooks(file, event) for event in clients.HOOK_EVENTS}
    except Refusal as refusal:
        return _unreadable("hook", path, refusal)
    if all(hook.option("--client") for hooks in found.values() for hook in hooks):  # none, or those of `setup`
        return None
    if not found["PreToolUse"]:
        return Check("hook", "note", f"{path}: there is none for PreToolUse, so the rules see few commands", again)
    hook = found["PreToolUse"][0]
    if not shutil.which(hook.program):
        return Check("hook", "failed", f"{path}: {hook.program} cannot be run, so every command gets through", again)
    if file.content.data.get("disableAllHooks"):
        return Check("hook", "failed", f"{path}: disableAllHooks is set, so every command gets through", "Remove it.")
    if problem := home_problem(hook.variables, places):
        return Check("hook", "failed", f"{path}: {problem}", again)
    wait = hook.option("--wait") or ""
    needed = (int(wait) if wait.isdecimal() else frames.WAIT_SECONDS) + GRACE_SECONDS
    if (hook.timeout if isinstance(hook.timeout, int | float) else clients.HOOK_SECONDS) <= needed:
        detail = f"{path}: its timeout can end before it answers, and the command then gets through"
        return Check("hook", "failed", detail, f"Raise the timeout above {needed}, or give the hook a lower --wait.")
    return Check("hook", "ok", str(path))


def _install_again(what: str, for_user: bool) -> str:
    return f"Run `shellgate install {what}{' --user' if for_user else ''}`."


def home_problem(variables: dict[str, str], places: Places) -> str | None:
    home = Path(os.path.expanduser(str(variables.get(clients.HOME_VARIABLE) or "~/.shellgate"))).resolve()
    return None if home == places.home else f"it uses the home {home}, so this dashboard would not see it"


def _unreadable(name: str, path: Path, refusal: Refusal) -> Check:
    """A client that does not use shellgate is no failure of shellgate's."""
    is_ours = False
    with suppress(OSError):
        is_ours = path.is_file() and clients.NAME.encode() in path.read_bytes()
    return Check(name, "failed" if is_ours else "note", str(refusal), "Put that file right, then run doctor again.")
