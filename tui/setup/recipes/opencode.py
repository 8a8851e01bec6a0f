"""What `setup` does for opencode."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..additions import Item, Lines, Together, Value
from ..clients import NAME
from ..own_files import Scripts
from .recipe import Recipe, Told, setting, text_of


class Opencode(Recipe):
    """It has no prompt that shellgate's replaces."""

    name = "opencode"

    @property
    def scripts(self) -> Scripts:
        """It tells the model its shell's name, and would have used the user's."""
        return Scripts(shell="zsh" if os.environ.get("SHELL", "").endswith("zsh") else "bash", plugin="opencode.js")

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
        is_wanted = is_needed or NAME in text_of(folder / ".npmrc")
        return [(Lines(folder / ".npmrc", "fetch-retries=0", is_wanted), "it starts at once when offline")]

    def has_own_shell(self) -> bool:
        return (
            setting(self.settings, "permission", "bash") != "deny"
            and setting(self.settings, "tools", "bash") is not False
        )
