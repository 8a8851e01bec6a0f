"""A client's settings file, JSON or TOML, as people save it: with a BOM, CRLF, or as a link."""

import os
from pathlib import Path
from typing import Any

from ...core.errors import Refusal
from ...core.files import disk
from ...core.settings.saved import parse_saved
from . import jsonc
from .toml import TomlFile

BOM = "\ufeff"
_KINDS: dict[type, str] = {dict: "a table of keys", list: "a list"}
_PLAIN_FILES = (".env", ".npmrc", "exclude")


class _PlainFile(TomlFile):
    """Only its text is of use."""

    def __init__(self, text: str) -> None:
        self.text, self.data = text, {}


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.old = disk.read(os.path.realpath(path))
        content = self.old.content
        self._bom = BOM if content.startswith(BOM.encode()) else ""
        self._ending = "\r\n" if 0 < content.count(b"\r\n") == content.count(b"\n") else "\n"
        try:
            self.content = parse_saved(content, self._parse)
        except ValueError as error:
            raise Refusal(f"{path} cannot be parsed, and was left alone: {error}.") from None

    @property
    def text(self) -> str:
        return self._bom + self.content.text.replace("\n", self._ending)

    def get(self, path: jsonc.Path, kind: type = dict) -> Any:
        """None if it is not there. Refuses anything of another kind, there or on the way."""
        found: Any = self.content.data
        for depth, key in enumerate(path):
            self._expect(found, dict, path[:depth])
            if key not in found:
                return None
            found = found[key]
        self._expect(found, kind, path)
        return found

    def _parse(self, text: str) -> TomlFile | jsonc.JsonFile:
        text = text.replace(self._ending, "\n")
        if self.path.name in _PLAIN_FILES:
            return _PlainFile(text)
        return TomlFile(text) if self.path.suffix == ".toml" else jsonc.JsonFile(text)

    def _expect(self, found: object, kind: type, path: jsonc.Path) -> None:
        if not isinstance(found, kind):
            where = f"`{'.'.join(map(str, path))}`" if path else "the whole of it"
            raise Refusal(f"{self.path} was left alone, since {where} is not {_KINDS[kind]}.")

    def save(self, content: bytes | None) -> None:
        """None removes the file."""
        disk.replace(os.path.realpath(self.path), self.old, content)
