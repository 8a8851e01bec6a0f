"""What `setup` does for Claude Code."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ....core.places import Places
from .. import clients
from ..additions import Item, Together, Value
from ..clients import NAME
from ..own_files import Scripts
from .recipe import Recipe, setting

# Only its hooks and MCP servers are told the project's folder. They need no Python of ours.
_PASS_ON = """\
if [ -n "${CLAUDE_PROJECT_DIR+set}" ] && [[ $1 != *' && pwd -P >| '* ]]; then
    exec /bin/sh -c "$1"
fi
"""


class ClaudeCode(Recipe):
    """Its hook's `allow` is what turns its prompt off, so a hook that does not run leaves the prompt on."""

    name = "claude-code"
    prompts_off = (
        "Its own prompts for commands and edits go off. shellgate asks instead, and only about what is risky. "
        "Your ask and deny rules still hold, and so does the check of its auto mode."
    )

    @property
    def scripts(self) -> Scripts:
        return Scripts(shell="shell", first_in_shell=_PASS_ON)

    def _sandbox(self) -> tuple[str, bool]:
        return ("workspace-write", False) if setting(self.settings, "sandbox", "enabled") else ("off", True)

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
