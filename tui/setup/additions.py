"""What `setup` puts into a client's files. None replaces a value that the person has set."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .entries import Entry, FoundHook, dotted, is_remote, missing, our_hooks, remove_empty
from .files import SettingsFile


class Part(Protocol):
    """`add` gives a name for each thing that it made, and `remove` gets those names back."""

    @property
    def path(self) -> Path: ...
    def is_in(self, file: SettingsFile) -> bool: ...
    def add(self, file: SettingsFile) -> list[str]: ...
    def remove(self, file: SettingsFile, made: list[str]) -> None: ...


@dataclass(frozen=True)
class Together:
    """All the parts for one file."""

    path: Path
    parts: Sequence[Part]
    is_wanted: bool = True  # False: git would share the file, so what an earlier `setup` put there is taken out

    def is_in(self, file: SettingsFile) -> bool:
        return any(part.is_in(file) for part in self.parts)

    def add(self, file: SettingsFile) -> list[str]:
        return [name for part in self.parts for name in part.add(file)]

    def withdraw(self, file: SettingsFile, made: list[str]) -> None:
        """What an earlier `setup` put in, and this one would not."""
        for part in self.parts:
            if not getattr(part, "is_wanted", True):
                part.remove(file, made)

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        for part in reversed(self.parts):
            part.remove(file, made)


@dataclass(frozen=True)
class Server:
    """The MCP entry. One that is there keeps its keys, and its arguments too unless `install` wrote them."""

    entry: Entry
    as_installed: dict[str, Any]
    keeps_installed: bool = False  # one that `install` wrote is not taken out

    @property
    def path(self) -> Path:
        return self.entry.path

    def is_in(self, file: SettingsFile) -> bool:
        return self.entry.is_in(file)

    def add(self, file: SettingsFile) -> list[str]:
        wanted = self.entry.entry
        if (old := self.entry.found(file)) is None:
            return self.entry.add(file)
        if is_remote(old):
            return []
        if _arguments(old) != _arguments(self.as_installed):
            wanted = _with_arguments(wanted, _arguments(old) or _arguments(wanted))
        ours = {name: value for name, value in wanted.items() if name not in old or name in _REPAIRED}
        return Entry(self.path, self.entry.keys, ours, self.entry.env_key).add(file)

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        found = self.entry.found(file)
        if found and self.keeps_installed and "terminal" not in (_arguments(found) or ()):
            return
        if found is not None and not is_remote(found):
            self.entry.remove(file, made)


_REPAIRED = ("command", "args", "env", "environment")


def _arguments(entry: dict[str, Any]) -> Any:
    return entry["command"][1:] if isinstance(entry.get("command"), list) else entry.get("args")


def _with_arguments(entry: dict[str, Any], arguments: list[str]) -> dict[str, Any]:
    return entry | ({"args": arguments} if "args" in entry else {"command": [entry["command"][0], *arguments]})


@dataclass(frozen=True)
class GateHooks:
    """They take the place of those of `install --hook`, since two would make two cards."""

    path: Path
    groups: dict[str, dict[str, Any]]  # by event

    def is_in(self, file: SettingsFile) -> bool:
        return any(hook.option("--client") for event in self.groups for hook in our_hooks(file, event))

    def add(self, file: SettingsFile) -> list[str]:
        made = [name for event in self.groups for name in missing(file, ("hooks", event))]
        for event, group in self.groups.items():
            _remove_hooks(file, event, keep_gate=True)
            if not (ours := our_hooks(file, event)):
                file.content.put(("hooks", event, len(file.get(("hooks", event), list) or ())), group)
            for hook in ours:
                _renew_hook(file, hook, group)
        _remove_hooks(file, "PermissionRequest", keep_gate=True)
        return made

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        for event in (*self.groups, "PermissionRequest"):
            _remove_hooks(file, event, keep_gate=False)
            remove_empty(file, ("hooks", event), made)


def _renew_hook(file: SettingsFile, hook: FoundHook, group: dict[str, Any]) -> None:
    """The person's own `--wait` and timeout stay."""
    wanted = group["hooks"][0]
    seconds = hook.option("--wait") or ""
    wait = f" --wait {seconds}" if seconds.isdecimal() else ""
    file.content.put((*hook.path, "command"), wanted["command"].replace(" --client", f"{wait} --client"))
    if "onFailure" in wanted:
        file.content.put((*hook.path, "onFailure"), wanted["onFailure"])
    if hook.is_alone and "matcher" in group:
        file.content.put((*hook.path[:-2], "matcher"), group["matcher"])


def _remove_hooks(file: SettingsFile, event: str, *, keep_gate: bool) -> None:
    while ours := [hook for hook in our_hooks(file, event) if not (keep_gate and hook.option("--client"))]:
        file.content.remove(ours[-1].path[:-2] if ours[-1].is_alone else ours[-1].path)


@dataclass(frozen=True)
class Value:
    """A key. It is shellgate's if its value holds `sign`, or if `setup` has noted that it made it."""

    path: Path
    keys: tuple[str, ...]
    value: object
    sign: str | None = None
    is_wanted: bool = True  # False: it is taken out, if `setup` ever put it in

    def found(self, file: SettingsFile) -> Any:
        return file.get(self.keys, object)

    def is_in(self, file: SettingsFile) -> bool:
        return bool(self.sign and self.sign in str(self.found(file)))

    def add(self, file: SettingsFile) -> list[str]:
        if not self.is_wanted or (self.found(file) is not None and not self.is_in(file)):
            return []
        made = missing(file, self.keys)
        if len(self.keys) > 1 and file.get(self.keys[:-1]) is None:
            file.content.put(self.keys[:-1], {self.keys[-1]: self.value})
        else:
            file.content.put(self.keys, self.value)
        return made

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        if self.is_in(file) or (dotted(self.keys) in made and self.found(file) == self.value):
            is_alone = dotted(self.keys[:-1]) in made and len(file.get(self.keys[:-1])) == 1
            file.content.remove(self.keys[:-1] if is_alone else self.keys)
            remove_empty(file, self.keys[:-1], made)


@dataclass(frozen=True)
class Item:
    """An item of a list. It is shellgate's as a `Value` is."""

    path: Path
    keys: tuple[str, ...]
    value: str
    sign: str | None = None
    is_wanted: bool = True

    def is_in(self, file: SettingsFile) -> bool:
        return bool(self.sign) and self._index(file) is not None

    def add(self, file: SettingsFile) -> list[str]:
        if not self.is_wanted:
            return []
        index, made = self._index(file), missing(file, self.keys)
        file.content.put((*self.keys, len(file.get(self.keys, list) or ()) if index is None else index), self.value)
        return [*made, self._name] if index is None else []

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        if (index := self._index(file)) is not None and (self.sign or self._name in made):
            file.content.remove((*self.keys, index))
            remove_empty(file, self.keys, made)

    @property
    def _name(self) -> str:
        return f"{dotted(self.keys)}[{self.value}]"

    def _index(self, file: SettingsFile) -> int | None:
        items = enumerate(file.get(self.keys, list) or ())
        return next((at for at, item in items if item == self.value or (self.sign and self.sign in str(item))), None)


@dataclass(frozen=True)
class Lines:
    """Lines at the end of a text file, between two comments."""

    path: Path
    text: str
    is_wanted: bool = True
    client: str = ""  # where several have lines in one file

    def is_in(self, file: SettingsFile) -> bool:
        return self._start in file.content.text

    def add(self, file: SettingsFile) -> list[str]:
        block = f"{self._start}{self.text}\n{_END}"
        if self.is_wanted and block not in file.content.text:
            self.remove(file, [])
            file.content.text += "\n" * (file.content.text[-1:] not in ("", "\n")) + block
        return []

    def remove(self, file: SettingsFile, made: list[str]) -> None:
        before, _, rest = file.content.text.partition(self._start)
        with suppress(ValueError):
            file.content.text = before + rest[rest.index(_END) + len(_END) :]

    @property
    def _start(self) -> str:
        command = f"shellgate setup {self.client}".strip()
        return f"# From `{command}`; `shellgate uninstall` removes it.\n"


_END = "# End of shellgate's lines.\n"
