"""What `setup` does for any client. The parts that close the gate come before those that turn a prompt off."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ....core import adapters
from ....core.adapters.adapter import Moment
from ....core.errors import Refusal
from ....core.places import Places
from ....core.settings.model import Settings
from .. import clients, receipts, sharing
from ..additions import GateHooks, Item, Lines, Part, Server, Together, Value
from ..clients import HOOK_SECONDS
from ..entries import Entry
from ..files import SettingsFile
from ..own_files import OwnFiles, Scripts

Told = tuple[Part, str]  # with what it does, for the person
_SHOWS = "its commands show live in the dashboard"
# Any failure but exit 2 with a reason lets the command through. This form also works in fish.
_OR_BLOCK = ' || ! echo "Not run." >&2 || exit 2'
_NEVER_FAILS = " || true"  # exit 2 would keep a turn from ending
NEWS_HOOK_SECONDS = 3  # the most that every client allows at its exit
_TIGHTNESS = {"off": 0, "workspace-write": 1, "read-only": 2}


class Recipe:
    """A subclass for each client."""

    name: str
    hook_timeout = HOOK_SECONDS
    news_timeout = NEWS_HOOK_SECONDS  # of a hook that only tells of the session
    blocks_on_failure = True  # it has a way to block when a hook is late
    prompts_off = ""  # which of its own prompts go off, for the person

    def __init__(self, places: Places, for_user: bool, settings: Settings, *, as_here: bool = False) -> None:
        """With `as_here`, the project's settings count also for the user's set-up, as they do when the client runs."""
        self._reads_project = as_here or not for_user
        self._ours = settings
        self.places = places
        self.for_user = for_user
        self.client = clients.CLIENTS[self.name]
        self.adapter = adapters.BY_NAME[self.name]
        self.own = OwnFiles(places, self.name, self.scripts)

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.adapter.program)) or self.client.file(self.places, True).exists()

    @cached_property
    def entry_file(self) -> Path:
        return self.client.file(self.places, self.for_user)

    @property
    def entry_keys(self) -> tuple[str, ...]:
        return (self.client.key,)

    @property
    def hook_file(self) -> Path:
        return self.entry_file

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The client's own, as far as they can be read: the user's, then the project's over them."""
        merged: dict[str, Any] = {}
        for path in self._settings_files()[: None if self._reads_project else 1]:
            with suppress(Refusal):
                merged = _merged(merged, SettingsFile(path).get(()))
        return merged

    @property
    def may_skip_tool_prompt(self) -> bool:
        """Our tools run outside the client's sandbox. So its prompt for them stays on, unless ours is as tight."""
        ours = self._ours.sandbox
        mode, has_network = self._sandbox()
        return _TIGHTNESS[ours.mode] >= _TIGHTNESS.get(mode, 2) and (has_network or not ours.network)

    @property
    def scripts(self) -> Scripts:
        raise NotImplementedError

    @property
    def switched_off(self) -> str | None:
        """The person's setting that keeps hooks from running."""
        return None

    def gate(self) -> GateHooks | Item:
        """What asks before each command and edit, hides secrets in what its tools give, and tells of turns."""
        arguments = [*clients.hook_arguments(self.places, self.for_user), "--client", self.name]
        command = shlex.join([str(self.own.launcher), *arguments])
        groups: dict[str, dict[str, Any]] = {}
        for event, moment in self.adapter.moments.items():
            hook = {"type": "command", "command": command, "timeout": self.hook_timeout}
            if moment is Moment.BEFORE:
                hook["command"] = command + _OR_BLOCK
                if self.blocks_on_failure:
                    hook["onFailure"] = "block"
            tools = "|".join(self.adapter.reported_tools if moment is Moment.AFTER else self.adapter.tools)
            groups[event] = {"matcher": f"^({tools})$", "hooks": [hook]}
        for event in self.adapter.sessions.happenings:
            hook = {"type": "command", "command": command + _NEVER_FAILS, "timeout": self.news_timeout}
            if event == self.adapter.prompt_event:  # which may refuse a prompt, and must have the time for that
                hook |= {"command": command, "timeout": self.hook_timeout}
            groups[event] = {"hooks": [hook]}
        return GateHooks(self.hook_file, groups)

    def shell(self) -> Value | Lines:
        """What makes the client start its shell through shellgate."""
        raise NotImplementedError

    def tool_prompt(self) -> Value | Item | None:
        """What turns off the client's prompt for shellgate's tools."""
        return None

    def parts(self) -> list[Told]:
        told = [
            (self.gate(), "its own commands and edits ask shellgate first"),
            (self.shell(), _SHOWS),
            (self._server(), "it gets shellgate's terminal tools"),
            *self._more(),
        ]
        return [*told, (part, "it no longer asks about shellgate's tools")] if (part := self.tool_prompt()) else told

    def files(self) -> list[Together]:
        parts = [part for part, _ in self.parts()]
        paths = dict.fromkeys(part.path for part in parts)
        files = [Together(path, [one for one in parts if one.path == path], not self.is_shared(path)) for path in paths]
        return [*self._excluded(files), *files, *self._other_files()]

    def is_shared(self, path: Path) -> bool:
        """Whether git would carry it to a colleague, whose machine has none of our paths."""
        workspace = self.places.workspace
        if self.for_user or not path.is_relative_to(workspace) or not sharing.exclude_file(workspace):
            return False
        if sharing.is_tracked(path, workspace):
            return True
        is_ours = not path.exists() or receipts.find(self.places, path).made_file or ".local." in path.name
        return not (is_ours or sharing.is_ignored(path, workspace))

    def check_place(self) -> None:
        if self.is_shared(path := self.gate().path):
            raise Refusal(
                f"git shares {path}, where this machine's paths would break the client for others. "
                f"Run `shellgate setup {self.name}` without --project."
            )

    def has_gate(self) -> bool:
        gate = self.gate()
        return gate.is_in(SettingsFile(gate.path))

    def is_set_up(self) -> bool:
        """Also if only a trace is left, as when git has put a colleague's file in the place of ours."""
        files = (*self._excluded([]), *self._other_files())
        others = (part for file in files for part in file.parts if not isinstance(part, Server))
        more = (part for part, _ in self._more() if self.for_user)
        for part in (self.gate(), self.shell(), *more, *others):
            try:
                if part.is_in(SettingsFile(part.path)):
                    return True
            except Refusal:  # which whoever goes on meets again, and reports
                if self.own.sign in (text := text_of(part.path)) or f"--client {self.name}" in text:
                    return True
        return False

    def left_to_do(self) -> Iterator[str]:
        """What only the person can do, or should know. Each is one line."""
        if key := self.switched_off:
            yield f"Your setting {key} keeps its hooks from running. Remove it, and run `shellgate setup` again."
        if self.is_shared(self.entry_file):
            yield f"git shares {self.entry_file}, so it is left alone. You get no live view and no terminal tools."
        elif not self.may_skip_tool_prompt:
            yield "It goes on asking about shellgate's terminal tools, which run outside its sandbox."

    def is_trusted(self, event: str, place: tuple[object, object]) -> bool:
        """Whether the client runs the hook at that place in its file."""
        return True

    def hole(self) -> str | None:
        """Something that an earlier `setup` wrote, and that leaves the client looser than it was."""
        return None

    def shows_live(self) -> bool:
        shell = self.shell()
        return shell.is_wanted and not self.is_shared(shell.path)

    def _sandbox(self) -> tuple[str, bool]:
        """The client's own, in the words of ours, and whether it has the network. An unknown one counts as tightest."""
        return "off", True

    def _settings_files(self) -> list[Path]:
        return [self.client.file(self.places, True), self.client.file(self.places, False)]

    def _more(self) -> list[Told]:
        return []

    def _other_files(self) -> list[Together]:
        """Those that an earlier `setup` may have used, and this one does not."""
        return []

    def _excluded(self, files: list[Together]) -> list[Together]:
        """Keeps git from offering to commit the project's files that are written here."""
        workspace = self.places.workspace
        exclude_file = None if self.for_user else sharing.exclude_file(workspace)
        if not exclude_file:
            return []
        written = (file for file in files if file.is_wanted and any(map(_is_wanted, file.parts)))
        patterns = [sharing.pattern_of(file.path, workspace) for file in written if file.path.is_relative_to(workspace)]
        return [Together(exclude_file, [Lines(exclude_file, "\n".join(patterns), bool(patterns), self.name)])]

    def _entry_extras(self) -> dict[str, Any]:
        return {}

    def has_own_shell(self) -> bool:
        """False if the person has made shellgate its only one."""
        raise NotImplementedError

    def _server(self) -> Server:
        client, reply_ms = self.client, self._ours.timeouts.reply_within_ms
        flags = ["--tools", "terminal"] if self.has_own_shell() else []
        entry = client.entry(self.places, self.for_user, reply_ms, flags) | self._entry_extras()
        launcher = str(self.own.launcher)
        entry["command"] = [launcher, *entry["command"][1:]] if client.one_list else launcher
        installed = client.entry(self.places, self.for_user, reply_ms)
        return Server(Entry(self.entry_file, self.entry_keys, entry, client.env_key), installed)

    def _server_in(self, path: Path) -> Server:
        """For taking it out."""
        return Server(Entry(path, (self.client.key,), {}), {}, keeps_installed=True)

    def _value(self, path: Path, keys: tuple[str, ...], value: Path) -> Value:
        """Not where the person has a value of their own, in another file or in their environment."""
        theirs = setting(self.settings, *keys) or (keys[-1].isupper() and os.environ.get(keys[-1]))
        return Value(path, keys, str(value), self.own.sign, is_wanted=not theirs or self.own.sign in str(theirs))


def _is_wanted(part: Part) -> bool:
    return getattr(part, "is_wanted", True)


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict))
    return below | above | {key: _merged(below[key], above[key]) for key in both}


def text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def setting(settings: Any, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
