"""opencode. A plugin of ours sends its events, in the form that most clients use, and its `shell` is ours."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import edits
from .adapter import (
    MAX_SHOWN_CHARS,
    Adapter,
    Answer,
    Ending,
    Environment,
    Event,
    Fields,
    Folder,
    ShellStart,
    Step,
    hook_output,
    script_in,
    usual_shell,
)
from .launching import CURSOR, Launching, spellings
from .opencode_sessions import OpencodeSessions

_ROW_END = r"(?: {20}.*)?\n"  # a wide screen has a side bar
# A box of three empty rows, and one that names the mode. In shell mode, Enter would run the text.
_EMPTY_INPUT = rf"^(?! *┃).*\n *┃{_ROW_END} *┃  {CURSOR}{_ROW_END} *┃{_ROW_END} *┃  (?!Shell).*\n *╹"


class Opencode(Adapter):
    name = "opencode"
    title = "opencode"
    program = "opencode"
    sign = "OPENCODE"

    folders = (
        Folder(".config/opencode", "XDG_CONFIG_HOME", "opencode"),
        Folder(".local/share/opencode", "XDG_DATA_HOME", "opencode", notes=r"plans/.+\.md"),
        Folder(".config/opencode", "OPENCODE_CONFIG_DIR"),
        Folder(".config/opencode/opencode.json", "OPENCODE_CONFIG"),
    )
    settings_files = r"opencode\.jsonc?|\.(config/)?opencode/plugins?(/.*)?"
    key_files = (".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json")
    secret_settings = (
        "opencode.json",
        "opencode.jsonc",
        ".config/opencode/opencode.json",
        ".config/opencode/opencode.jsonc",
    )

    sessions = OpencodeSessions()
    launching = Launching(resume="--session", lasting=spellings("-m --model", "--agent"), empty_input=_EMPTY_INPUT)
    shell_tools = ("bash",)
    edit_tools = ("edit", "write", "multiedit", "apply_patch", "patch")
    read_tools = ("read", "grep", "lsp")

    mcp_names = ("opencode",)
    max_result_lines = 1900  # it keeps a result's first 2,000

    def step_of(self, fields: Fields, cwd: str) -> Step:
        tool = fields["tool_name"]
        given = fields.get("tool_input") or {}
        if tool in self.shell_tools:
            folder = os.path.normpath(os.path.join(cwd, given.get("workdir") or "."))
            return Step(tool, folder, given["command"], subject=given["command"])
        if "patchText" in given:
            return edits.patch(tool, cwd, given["patchText"])
        if "content" in given:
            return edits.whole_file(tool, cwd, given["filePath"], given["content"])
        pairs = [(edit.get("oldString"), edit.get("newString")) for edit in given.get("edits") or [given]]
        return edits.replacements(tool, cwd, given["filePath"], pairs)

    def ending_of(self, event: Event) -> Ending:
        if event.fields.get("is_cancelled"):
            return Ending(stopped=True)
        response = event.fields.get("tool_response") or {}
        exit_code = (response.get("metadata") or {}).get("exit")
        return Ending(exit_code, output=str(response.get("output", ""))[-MAX_SHOWN_CHARS:])

    def edit_ending(self, event: Event) -> Ending:
        return Ending(failed=bool(event.fields.get("is_cancelled")))

    def deny(self, event: Event | None, reason: str, home: str) -> Answer:
        """The plugin that an earlier `setup` stored finds the reason only in JSON."""
        with suppress(OSError):
            if b"permissionDecisionReason" in Path(home, "clients", self.name, "plugin.js").read_bytes():
                return hook_output("PreToolUse", permissionDecision="deny", permissionDecisionReason=reason)
        return super().deny(event, reason, home)

    def shown(self, event: Event) -> str:
        return str((event.fields.get("tool_response") or {}).get("output") or "")

    def can_replace(self, event: Event) -> bool:
        """The plugin that an earlier `setup` stored cannot."""
        return bool(event.fields.get("can_replace"))

    def replace(self, event: Event, shown: Any, notes: str) -> Answer:
        return hook_output("PostToolUse", updatedToolOutput=shown, additionalContext=notes)

    def withhold(self, event: Event, reason: str) -> Answer:
        return hook_output("PostToolUse", updatedToolOutput=reason)

    def read_shell(self, name: str, arguments: list[str], environment: Environment) -> ShellStart:
        argv = [usual_shell(name, environment.get("SHELL")), *arguments]
        place = script_in(arguments)
        if place is None:
            return ShellStart(argv)
        has_arguments = len(arguments) > place + 1  # the policy cannot know what stands in $1, so it is shown that too
        command = shlex.join(argv) if has_arguments else arguments[place]
        return ShellStart(argv, command, (command,))

    def blind_spot(self, environment: Environment) -> tuple[str, str] | None:
        if environment.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            return "with --pure its edits go unseen", "Start it without --pure."
        return None
