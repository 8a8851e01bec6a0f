"""The two things that shellgate puts into a client's files: its server entry, and Claude Code's hooks."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import Refusal
from . import jsonc
from .clients import HOME_VARIABLE, HOOK_EVENTS, HOOK_SECONDS, NAME, program
from .files import SettingsFile

_ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True)
class Entry:
    path: Path
    keys: tuple[str, ...]  # of the table of servers
    entry: dict[str, Any]
    env_key: str = "env"

    @property
    def alone(self) -> dict[str, Any]:
        """The content of a file that holds nothing else."""
        content: dict[str, Any] = {NAME: self.entry}
        for key in reversed(self.keys):
            content = {key: content}
        return content

    def found(self, file: SettingsFile) -> Any:
        return file.get((*self.keys, NAME))

    def is_in(self, file: SettingsFile) -> bool:
        return self.found(file) is not None

    def add(self, file: SettingsFile) -> list[str]:
        """Gives the sections that it made. Keys that the person added stay, and so does a longer timeout."""
        ours = (*self.keys, NAME)
        made = missing(file, self.keys)
        if (old := file.get(ours)) is None:
            file.content.put(ours, self.entry)
            return made
        if is_remote(old):
            raise Refusal(f"{file.path} was left alone, since its shellgate entry is for a URL or another machine.")
        env = self.env_key
        old_env = file.get((*ours, env))
        for name, value in self.entry.items():
            if name == env and old_env is not None:
                file.content.put((*ours, name, HOME_VARIABLE), value[HOME_VARIABLE])
            elif not (isinstance(value, int) and isinstance(old.get(name), int | float) and old[name] > value):
                file.content.put((*ours, name), value)
        if env not in self.entry and HOME_VARIABLE in (old_env or ()):
            file.content.remove((*ours, env, HOME_VARIABLE) if len(old_env) > 1 else (*ours, env))
        return made

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        file.content.remove((*self.keys, NAME))
        remove_empty(file, self.keys, made)


class FoundHook(NamedTuple):
    path: jsonc.Path
    variables: dict[str, str]
    program: str
    options: list[str]
    timeout: object
    is_alone: bool  # in its group

    def option(self, name: str) -> str | None:
        """Its value, given as `--name value` or `--name=value`."""
        words: list[str] = []
        for word in self.options:
            words += word.split("=", 1) if word.startswith("--") else [word]
        return next((value for word, value in pairwise(words) if word == name), None)


@dataclass(frozen=True)
class Hooks:
    path: Path
    command: str

    @property
    def alone(self) -> dict[str, Any]:
        return {"hooks": {event: [self._group] for event in HOOK_EVENTS}}

    def is_in(self, file: SettingsFile) -> bool:
        return any(not hook.option("--client") for event in HOOK_EVENTS for hook in our_hooks(file, event))

    def add(self, file: SettingsFile) -> list[str]:
        """Gives the sections that it made. The person's own `--wait` stays, and so do the hooks of `setup`."""
        if any(hook.option("--client") for hook in our_hooks(file, "PreToolUse")):
            return []
        made = ["hooks"] if file.get(("hooks",)) is None else []
        for event in HOOK_EVENTS:
            groups = file.get(("hooks", event), list)
            if groups is None:
                made.append(f"hooks.{event}")
            ours = our_hooks(file, event)
            for hook in ours:
                wait = f" --wait {shlex.quote(seconds)}" if (seconds := hook.option("--wait")) else ""
                file.content.put((*hook.path, "command"), self.command + wait)
            if not ours:
                file.content.put(("hooks", event, len(groups or ())), self._group)
        return made

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        for event in HOOK_EVENTS:
            while ours := our_hooks(file, event):
                hook_path = ours[-1].path
                group_path = hook_path[:-2]
                file.content.remove(group_path if ours[-1].is_alone else hook_path)
            remove_empty(file, ("hooks", event), made)

    @property
    def _group(self) -> dict[str, Any]:
        return {"matcher": "Bash", "hooks": [{"type": "command", "command": self.command, "timeout": HOOK_SECONDS}]}


Addition = Entry | Hooks


def is_remote(entry: dict[str, Any]) -> bool:
    return "url" in entry or "httpUrl" in entry or os.path.basename([*words_of(entry), ""][0]) == "ssh"


def words_of(entry: dict[str, Any]) -> list[str]:
    """Its program and arguments."""
    command, arguments = entry.get("command", ""), entry.get("args")
    return [
        *map(
            str,
            command if isinstance(command, list) else [command, *(arguments if isinstance(arguments, list) else ())],
        )
    ]


def our_hooks(file: SettingsFile, event: str) -> list[FoundHook]:
    """Those whose program is shellgate. One that only mentions it, or has an unknown shape, is somebody else's."""
    found, names = [], (NAME, os.path.basename(program()))
    for index, group in enumerate(file.get(("hooks", event), list) or ()):
        hooks = group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []
        for at, hook in enumerate(hooks):
            with suppress(KeyError, TypeError, ValueError):
                words = shlex.split(str(hook["command"]))
                variables = [word.partition("=")[::2] for word in takewhile(_ASSIGNMENT.match, words)]
                name, command, *options = words[len(variables) :]
                if os.path.basename(name) in names and command == "hook":
                    path = ("hooks", event, index, "hooks", at)
                    found.append(FoundHook(path, dict(variables), name, options, hook.get("timeout"), len(hooks) == 1))
    return found


def dotted(keys: jsonc.Path) -> str:
    return ".".join(map(str, keys))


def missing(file: SettingsFile, keys: jsonc.Path) -> list[str]:
    return [dotted(keys[:n]) for n in range(1, len(keys) + 1) if file.get(keys[:n], object) is None]


def remove_empty(file: SettingsFile, keys: jsonc.Path, made: list[str]) -> None:
    """It and those above it, as far as shellgate made them."""
    for length in range(len(keys), 0, -1):
        if dotted(keys[:length]) in made and file.get(keys[:length], object) in ({}, []):
            file.content.remove(keys[:length])
