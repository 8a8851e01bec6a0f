"""What `setup` does for Gemini CLI."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ..additions import Lines, Value
from ..clients import HOOK_SECONDS, NAME
from ..files import SettingsFile
from ..own_files import Scripts
from .recipe import NEWS_HOOK_SECONDS, Recipe, Told, setting, text_of

_GEMINI_MODE = ("general", "defaultApprovalMode")


class Gemini(Recipe):
    """Its own prompts stay on: a rule that turned them off would also hold while its hooks are switched off."""

    name = "gemini"
    hook_timeout = HOOK_SECONDS * 1000
    news_timeout = NEWS_HOOK_SECONDS * 1000
    blocks_on_failure = False

    @property
    def scripts(self) -> Scripts:
        return Scripts(is_a_command='[ -n "${GEMINI_CLI-}" ]')

    def hole(self) -> str | None:
        if self.old_rules.is_in(SettingsFile(self.old_rules.path)):
            return f"{self.old_rules.path} lets every command run unasked whenever its hooks are off"
        return None

    def shows_live(self) -> bool:
        """It reads only the first `.env` that it finds."""
        workspace = self.places.workspace
        ours = self.shell().path
        tried = (folder / name for folder in (workspace, *workspace.parents) for name in (".gemini/.env", ".env"))
        return super().shows_live() and next(filter(Path.exists, tried), ours) == ours

    def _sandbox(self) -> tuple[str, bool]:
        is_on = setting(self.settings, "tools", "sandbox") or setting(self.settings, "security", "toolSandboxing")
        return ("workspace-write", False) if is_on else ("off", True)

    @property
    def switched_off(self) -> str | None:
        if NAME in str(setting(self.settings, "hooksConfig", "disabled")):
            return "hooksConfig.disabled"
        return "hooksConfig.enabled" if setting(self.settings, "hooksConfig", "enabled") is False else None

    def shell(self) -> Lines:
        """Gemini reads one `.env` only, so a new one must not hide the person's."""
        path = self.entry_file.with_name(".env")
        lines = [line for line in text_of(path).splitlines() if self.own.sign not in line]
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
        advised = text_of(self.client.file(self.places, True).parent / "policies/shellgate.toml")
        return "run_shell_command" not in advised + str(setting(self.settings, "tools", "exclude"))
