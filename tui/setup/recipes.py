"""What `setup` does for each client. The parts that close the gate come before those that turn a prompt off."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.client.agents import CLAUDE_CODE, CODEX, GEMINI, OPENCODE, events
from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.model import Settings
from . import clients, receipts, sandboxes, sharing
from .additions import GateHooks, Item, Lines, Part, Server, Together, Value
from .clients import HOOK_SECONDS, NAME
from .entries import Entry
from .files import SettingsFile
from .own_files import OwnFiles
from .sandboxes import setting

Told = tuple[Part, str]  # with what it does, for the person
_SHOWS = "its commands show live in the dashboard"
# Any failure but exit 2 with a reason lets the command through. This form also works in fish.
_OR_BLOCK = ' || ! echo "Not run." >&2 || exit 2'
_GEMINI_MODE = ("general", "defaultApprovalMode")


class Recipe:
    """A subclass for each client."""

    name: str
    program: str
    hook_events: tuple[str, ...] = ("PreToolUse", "PostToolUse")
    hook_timeout = HOOK_SECONDS
    blocks_on_failure = True  # it has a way to block when a hook is late
    prompts_off = ""  # which of its own prompts go off, for the person

    def __init__(self, places: Places, for_user: bool, settings: Settings, *, as_here: bool = False) -> None:
        """With `as_here`, the project's settings count also for the user's set-up, as they do when the client runs."""
        self._reads_project = as_here or not for_user
        self.places, self.for_user, self._ours = places, for_user, settings
        self.client, self.own = clients.CLIENTS[self.name], OwnFiles(places, self.name)

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.program)) or self.client.file(self.places, True).exists()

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
        return sandboxes.is_as_tight(self._ours.sandbox, self.name, self.settings)

    @property
    def switched_off(self) -> str | None:
        """The person's setting that keeps hooks from running."""
        return None

    def gate(self) -> GateHooks | Item:
        """What asks before each command and edit."""
        arguments = [*clients.hook_arguments(self.places, self.for_user), "--client", self.name]
        command = shlex.join([str(self.own.launcher), *arguments])
        tools = "|".join(events.tools_of(self.name))
        groups = {}
        for event in self.hook_events:
            hook = {"type": "command", "command": command, "timeout": self.hook_timeout}
            if event in events.BEFORE:
                hook["command"] = command + _OR_BLOCK
                if self.blocks_on_failure:
                    hook["onFailure"] = "block"
            groups[event] = {"matcher": f"^({tools})$", "hooks": [hook]}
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
                if self.own.sign in (text := _text(part.path)) or f"--client {self.name}" in text:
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


class ClaudeCode(Recipe):
    """Its hook's `allow` is what turns its prompt off, so a hook that does not run leaves the prompt on."""

    name, program = CLAUDE_CODE, "claude"
    hook_events = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
    prompts_off = (
        "Its own prompts for commands and edits go off. shellgate asks instead, and only about what is risky. "
        "Your ask and deny rules still hold, and so does the check of its auto mode."
    )

    @cached_property
    def entry_file(self) -> Path:
        return self.client.file(self.places, True)

    @property
    def entry_keys(self) -> tuple[str, ...]:
        """For a project, its local scope."""
        root = Places.find(start=str(self.places.workspace)).workspace
        return (self.client.key,) if self.for_user else ("projects", str(root), self.client.key)

    @property
    def hook_file(self) -> Path:
        path = clients.hook_file(self.places, self.for_user)
        return path if self.for_user else path.with_name("settings.local.json")

    def _other_files(self) -> list[Together]:
        if self.for_user:
            return []
        settings, servers = clients.hook_file(self.places, False), self.client.file(self.places, False)
        parts = [replace(part, path=settings) for part in (self.gate(), self.shell(), self.tool_prompt())]
        return [Together(settings, parts, False), Together(servers, [self._server_in(servers)], False)]

    @property
    def switched_off(self) -> str | None:
        return "disableAllHooks" if self.settings.get("disableAllHooks") else None

    def shell(self) -> Value:
        return self._value(self.hook_file, ("env", "CLAUDE_CODE_SHELL_PREFIX"), self.own.link)

    def tool_prompt(self) -> Item:
        return Item(self.hook_file, ("permissions", "allow"), f"mcp__{NAME}__*", is_wanted=self.may_skip_tool_prompt)

    def _settings_files(self) -> list[Path]:
        project = clients.hook_file(self.places, False)
        return [clients.hook_file(self.places, True), project, project.with_name("settings.local.json")]

    def _entry_extras(self) -> dict[str, Any]:
        return {"alwaysLoad": True}

    def has_own_shell(self) -> bool:
        return not (isinstance(denied := setting(self.settings, "permissions", "deny"), list) and "Bash" in denied)


class Codex(Recipe):
    """Its own prompts are for leaving its sandbox, so they stay."""

    name, program = CODEX, "codex"

    @property
    def hook_file(self) -> Path:
        return self.entry_file.with_name("hooks.json")

    @property
    def switched_off(self) -> str | None:
        return "features.hooks = false" if setting(self.settings, "features", "hooks") is False else None

    def shell(self) -> Value:
        return self._value(self.entry_file, ("shell_environment_policy", "set", "BASH_ENV"), self.own.script)

    def tool_prompt(self) -> Value:
        keys = (self.client.key, NAME, "default_tools_approval_mode")
        return Value(self.entry_file, keys, "approve", is_wanted=self.may_skip_tool_prompt)

    def trusts(self, event: str, place: tuple[object, object]) -> bool:
        """Whether the person has trusted the hook at that place in its file."""
        name = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in event).lstrip("_")
        keys = (f"{path}:{name}:{place[0]}:{place[1]}" for path in (self.hook_file, self.hook_file.resolve()))
        states = [setting(self.settings, "hooks", "state", key) for key in keys]
        return any(setting(state, "trusted_hash") and setting(state, "enabled") is not False for state in states)

    def left_to_do(self) -> Iterator[str]:
        yield "Start `codex`, and trust shellgate's hooks when it asks (or in /hooks): until then it skips them."
        yield from super().left_to_do()

    def _entry_extras(self) -> dict[str, Any]:
        return {"required": True, "env_vars": ["SSH_AUTH_SOCK", "VIRTUAL_ENV"]}

    def has_own_shell(self) -> bool:
        return setting(self.settings, "features", "shell_tool") is not False


class Gemini(Recipe):
    """Its own prompts stay on: a rule that turned them off would also hold while its hooks are switched off."""

    name, program = GEMINI, "gemini"
    hook_events = ("BeforeTool", "AfterTool")
    hook_timeout = HOOK_SECONDS * 1000
    blocks_on_failure = False

    @property
    def switched_off(self) -> str | None:
        if NAME in str(setting(self.settings, "hooksConfig", "disabled")):
            return "hooksConfig.disabled"
        return "hooksConfig.enabled" if setting(self.settings, "hooksConfig", "enabled") is False else None

    def shell(self) -> Lines:
        """Gemini reads one `.env` only, so a new one must not hide the person's."""
        path = self.entry_file.with_name(".env")
        lines = [line for line in _text(path).splitlines() if self.own.sign not in line]
        is_taken = "BASH_ENV" in os.environ or any("BASH_ENV" in line for line in lines)
        is_wanted = self.for_user and not is_taken and (path.exists() or not (path.parents[1] / ".env").exists())
        return Lines(path, f"BASH_ENV={shlex.quote(str(self.own.script))}", is_wanted)

    def tool_prompt(self) -> Value:
        return Value(self.entry_file, (self.client.key, NAME, "trust"), True, is_wanted=self.may_skip_tool_prompt)

    def left_to_do(self) -> Iterator[str]:
        yield from super().left_to_do()
        if self.for_user:
            yield "It goes on asking too. Start it with --yolo to leave the asking to shellgate."
        else:
            yield "It goes on asking too, and has no live view. That needs `shellgate setup` without --project."

    @property
    def old_rules(self) -> Lines:
        """With which an earlier release turned its prompts off."""
        return Lines(self.entry_file.parent / "policies/shellgate-setup.toml", "", is_wanted=False)

    def _more(self) -> list[Told]:
        return [(self.old_rules, ""), (Value(self.entry_file, _GEMINI_MODE, "auto_edit", is_wanted=False), "")]

    def has_own_shell(self) -> bool:
        advised = _text(self.client.file(self.places, True).parent / "policies/shellgate.toml")
        return "run_shell_command" not in advised + str(setting(self.settings, "tools", "exclude"))


class Opencode(Recipe):
    """It has no prompt that shellgate's replaces."""

    name, program = OPENCODE, "opencode"

    @cached_property
    def entry_file(self) -> Path:
        """It merges several of a project's files, so one that git does not share will do."""
        usual = self.client.file(self.places, self.for_user)
        return next((path for path in (usual, *self._project_files()) if not self.is_shared(path)), usual)

    def _project_files(self) -> list[Path]:
        names = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
        return [] if self.for_user else [self.places.workspace / name for name in names]

    def _settings_files(self) -> list[Path]:
        return [*super()._settings_files(), *self._project_files()]

    def _other_files(self) -> list[Together]:
        files = []
        for path in self._project_files():
            if path != self.entry_file:
                parts = [replace(part, path=path) for part in (self.gate(), self.shell())]
                files.append(Together(path, [*parts, self._server_in(path)], False))
        return files

    def gate(self) -> Item:
        return Item(self.entry_file, ("plugin",), self.own.script.as_uri(), self.own.sign)

    def shell(self) -> Value:
        return self._value(self.entry_file, ("shell",), self.own.link)

    def _more(self) -> list[Told]:
        """With any plugin, opencode waits for a package of its own. Offline, npm's retries would take over a minute."""
        folder = self.client.file(self.places, True).parent
        is_needed = not ((folder / "node_modules").exists() or (folder / ".npmrc").exists())
        is_wanted = is_needed or NAME in _text(folder / ".npmrc")
        return [(Lines(folder / ".npmrc", "fetch-retries=0", is_wanted), "it starts at once when offline")]

    def has_own_shell(self) -> bool:
        return (
            setting(self.settings, "permission", "bash") != "deny"
            and setting(self.settings, "tools", "bash") is not False
        )


RECIPES: dict[str, type[Recipe]] = {recipe.name: recipe for recipe in (ClaudeCode, Codex, Gemini, Opencode)}


def _is_wanted(part: Part) -> bool:
    return getattr(part, "is_wanted", True)


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict))
    return below | above | {key: _merged(below[key], above[key]) for key in both}


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
