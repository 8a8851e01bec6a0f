"""What each agent client needs, as data."""

import math
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import adapters
from ...core.places import Places

NAME = "shellgate"
HOME_VARIABLE = "SHELLGATE_HOME"
REPLY_MARGIN_MS = 20_000  # a daemon may have to start before the reply's time does
HOOK_SECONDS = 600
HOOK_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
_APPLICATIONS = "~/Library/Application Support" if sys.platform == "darwin" else "$XDG_CONFIG_HOME"


@dataclass(frozen=True)
class AgentClient:
    title: str
    project_file: str | None
    user_file: str
    then: str
    ask_once: str
    only_shell: str
    key: str = "mcpServers"
    typed: bool = False  # its entries say `"type": "stdio"`
    timeout_key: str | None = None
    max_chars: int | None = None  # where it cuts results before shellgate would
    starts_elsewhere: bool = False  # its servers do not start in the project
    folder_variable: str | None = None  # how a user's file names the open project
    env_key: str = "env"
    one_list: bool = False  # its entries have the program and its arguments in `command`

    def file(self, places: Places, for_user: bool) -> Path:
        path = (
            self.in_home(self.user_file) if for_user or not self.project_file else places.workspace / self.project_file
        )
        with_comments = path.with_suffix(".jsonc")  # opencode reads that one last
        return with_comments if self.one_list and with_comments.exists() else path

    def in_home(self, name: str) -> Path:
        if name == "~/.claude.json" and os.environ.get("CLAUDE_CONFIG_DIR"):
            name = "~/.claude/.claude.json"
        if name.startswith("~/"):
            return Path(adapters.find_at_home(name.removeprefix("~/"), os.environ))
        return Path(name.replace("$XDG_CONFIG_HOME", os.environ.get("XDG_CONFIG_HOME") or "~/.config")).expanduser()

    def entry(self, places: Places, for_user: bool, reply_within_ms: int, flags: Sequence[str] = ()) -> dict[str, Any]:
        arguments = ["mcp", *flags]
        if self.max_chars:
            arguments += ["--max-chars", str(self.max_chars)]
        if for_user and self.folder_variable:
            arguments += ["--workspace", self.folder_variable]
        elif self.starts_elsewhere or _must_be_named(places, for_user):
            arguments += ["--workspace", str(places.workspace)]
        entry: dict[str, Any] = {"type": "stdio"} if self.typed else {}
        entry |= {"command": program(), "args": arguments}
        if self.one_list:
            entry = {"type": "local", "command": [program(), *arguments]}
        if os.environ.get(HOME_VARIABLE):
            entry[self.env_key] = {HOME_VARIABLE: str(places.home)}
        timeout_ms = reply_within_ms + REPLY_MARGIN_MS
        if self.timeout_key == "tool_timeout_sec":
            entry |= {"startup_timeout_sec": 30, self.timeout_key: math.ceil(timeout_ms / 1000)}
        elif self.timeout_key:
            entry[self.timeout_key] = timeout_ms
        return entry


CLIENTS = {
    "claude-code": AgentClient(
        "Claude Code",
        ".mcp.json",
        "~/.claude.json",
        then="Start `claude` in the project, and accept the new server if it asks; `/mcp` shows it.",
        ask_once='Add "mcp__shellgate__*" to permissions.allow in .claude/settings.json.',
        only_shell='Add "Bash" to permissions.deny there. Or keep its Bash, under these rules, with --hook.',
        typed=True,
        timeout_key="timeout",
    ),
    "codex": AgentClient(
        "Codex",
        ".codex/config.toml",
        "~/.codex/config.toml",
        then="Start `codex` in the project and trust it, or it ignores the project's file; `codex mcp list` shows it.",
        ask_once='Add default_tools_approval_mode = "approve" under [mcp_servers.shellgate].',
        only_shell="Set shell_tool = false and unified_exec = false under [features].",
        key="mcp_servers",
        timeout_key="tool_timeout_sec",
        max_chars=8000,
    ),
    "cursor": AgentClient(
        "Cursor",
        ".cursor/mcp.json",
        "~/.cursor/mcp.json",
        then="Switch the server on in Cursor's MCP settings, or run `agent mcp enable shellgate`.",
        ask_once="Put shellgate's tools on Cursor's MCP allowlist.",
        only_shell="Keep its terminal tool off the allowlist, and say in a rule that commands go through shellgate.",
        typed=True,
        starts_elsewhere=True,
        folder_variable="${workspaceFolder}",
    ),
    "vscode": AgentClient(
        "VS Code",
        ".vscode/mcp.json",
        f"{_APPLICATIONS}/Code/User/mcp.json",
        then="Run `MCP: List Servers` in VS Code, start shellgate, and trust it.",
        ask_once="When it asks about a shellgate tool, choose to always allow this server's tools.",
        only_shell="Untick its own terminal tools in the chat's tool picker.",
        key="servers",
        typed=True,
        max_chars=7000,
        starts_elsewhere=True,
        folder_variable="${workspaceFolder}",
    ),
    "gemini": AgentClient(
        "Gemini CLI",
        ".gemini/settings.json",
        "~/.gemini/settings.json",
        then="Start `gemini` in the project and trust the folder; `gemini mcp list` shows it.",
        ask_once='Add "trust": true to the shellgate entry.',
        only_shell='In ~/.gemini/policies/shellgate.toml, write a [[rule]] with toolName = "run_shell_command", '
        'decision = "deny" and priority = 100.',
        timeout_key="timeout",
    ),
    "claude-desktop": AgentClient(
        "Claude Desktop",
        None,
        f"{_APPLICATIONS}/Claude/claude_desktop_config.json",
        then="Quit Claude Desktop and start it again. It works in this workspace; install again to change that.",
        ask_once="When it asks about a shellgate tool, choose to always allow it.",
        only_shell="It has no other shell on this machine.",
        starts_elsewhere=True,
    ),
    "opencode": AgentClient(
        "opencode",
        "opencode.json",
        "$XDG_CONFIG_HOME/opencode/opencode.json",
        then="Start `opencode` in the project; `opencode mcp list` shows it.",
        ask_once="It does not ask about MCP tools.",
        only_shell='Set "bash": "deny" under "permission".',
        key="mcp",
        timeout_key="timeout",
        env_key="environment",
        one_list=True,
    ),
}


def program() -> str:
    """This program's path. A link is not resolved, since an upgrade may move what that points to."""
    return os.path.abspath(sys.argv[0])


def hook_file(places: Places, for_user: bool) -> Path:
    name = ".claude/settings.json"
    return CLIENTS["claude-code"].in_home(f"~/{name}") if for_user else places.workspace / name


def hook_command(places: Places, for_user: bool) -> str:
    home = f"{HOME_VARIABLE}={shlex.quote(str(places.home))} " if os.environ.get(HOME_VARIABLE) else ""
    return home + shlex.join([program(), *hook_arguments(places, for_user)])


def hook_arguments(places: Places, for_user: bool) -> list[str]:
    return ["hook", "--workspace", str(places.workspace)] if _must_be_named(places, for_user) else ["hook"]


def _must_be_named(places: Places, for_user: bool) -> bool:
    """A project below a git root: started there with no `--workspace`, shellgate would serve that root."""
    return not for_user and Places.find(start=str(places.workspace)).workspace != places.workspace
