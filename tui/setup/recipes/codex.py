"""What `setup` does for Codex."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..additions import Value
from ..clients import NAME
from ..own_files import Scripts
from .recipe import Recipe, setting


class Codex(Recipe):
    """Its own prompts are for leaving its sandbox, so they stay."""

    name = "codex"

    @property
    def scripts(self) -> Scripts:
        """Also in a sandbox that hides the daemon: no hook gets the output of a command that goes on."""
        return Scripts(is_a_command='[ -n "${CODEX_TOOL_CALL_ID-}" ]')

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

    def _sandbox(self) -> tuple[str, bool]:
        if "default_permissions" in self.settings or "profile" in self.settings:
            return "unknown", False
        mode = str(self.settings.get("sandbox_mode", "workspace-write"))
        if mode == "danger-full-access":
            return "off", True
        allows_network = setting(self.settings, "sandbox_workspace_write", "network_access") is True
        return mode, mode == "workspace-write" and allows_network

    def is_trusted(self, event: str, place: tuple[object, object]) -> bool:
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
