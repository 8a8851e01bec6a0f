"""Each client's hook events, in the words of the daemon's requests."""

import os
import re
import shlex
from typing import Any

from ...places import Places
from ..hook import outcome_of
from . import CLAUDE_CODE, CODEX, GEMINI, OPENCODE, folders, transcripts

BEFORE = ("PreToolUse", "BeforeTool")
AFTER = ("PostToolUse", "PostToolUseFailure", "AfterTool")
SHELL_TOOLS = {
    CLAUDE_CODE: ("Bash", "Monitor", "PowerShell", "ExitWorktree"),
    CODEX: ("Bash",),
    GEMINI: ("run_shell_command",),
    OPENCODE: ("bash",),
}
# These run JavaScript with the run of the machine. Those whose scripts can only call other tools are left out.
CODE_TOOLS = {CLAUDE_CODE: ("REPL",), CODEX: ("js_repl", "mcp__node_repl__js", "mcp__cua_repl__js")}
EDIT_TOOLS = {
    CLAUDE_CODE: ("Edit", "Write", "MultiEdit", "NotebookEdit"),
    CODEX: ("apply_patch", "multi_env_copy_file"),
    GEMINI: ("replace", "write_file"),
    OPENCODE: ("edit", "write", "multiedit", "apply_patch", "patch"),
}
MAX_SHOWN_CHARS = 200_000  # of an edit for its card, and of output for the dashboard
CODEX_RECORD_SECONDS = 0.2
# Where clients keep the model's own notes and plans, under their own rules.
_OWN_NOTES = {
    ".claude": re.compile(r"(?:plans|agent-memory|projects/[^/]+/memory)/.+\.md"),
    ".gemini": re.compile(r"tmp/[^/]+/(?:(?:[^/]+/)?plans|memory)/.+\.md"),
    ".local/share/opencode": re.compile(r"plans/.+\.md"),
}
_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$", re.MULTILINE)
_GEMINI_END = re.compile(r"(?:\nExit Code: (\d+))?(?:\n(?:Signal|Background PIDs): .*)*\nProcess Group PGID: \d+\s*\Z")


def tools_of(client: str) -> tuple[str, ...]:
    """All that its hook is asked about."""
    return (*SHELL_TOOLS[client], *CODE_TOOLS.get(client, ()), *EDIT_TOOLS[client])


def project_of(client: str, event: dict[str, Any]) -> str | None:
    """Where the client was started, which no command can change."""
    if client == CODEX:
        started = transcripts.codex_folder(str(event.get("transcript_path")))
    else:
        started = os.environ.get({CLAUDE_CODE: "CLAUDE_PROJECT_DIR", GEMINI: "GEMINI_PROJECT_DIR"}.get(client, ""))
    return started or event.get("cwd")


def step_of(client: str, event: dict[str, Any]) -> dict[str, Any] | None:
    """The command or the edit. None for any other tool, and for the model's own notes."""
    tool, given = event["tool_name"], event.get("tool_input") or {}
    cwd = event.get("cwd") or os.getcwd()
    step = {"client": client, "tool": tool, "session": str(event.get("session_id", "")), "cwd": cwd}
    step["useId"] = str(event["tool_use_id"]) if event.get("tool_use_id") else None
    step["transcript"] = event.get("transcript_path")
    if tool in CODE_TOOLS.get(client, ()):
        return {**step, "command": given["code"], "language": "node", "hasShell": False}
    if (client, tool) == (CLAUDE_CODE, "PowerShell"):
        return {**step, "command": given["command"], "language": "pwsh", "hasShell": False}
    if (client, tool) == (CLAUDE_CODE, "ExitWorktree"):
        is_removal = given.get("action") != "keep"
        return {**step, "command": _worktree_removal(event, cwd), "hasShell": False} if is_removal else None
    if tool in SHELL_TOOLS[client] and (tool != "Monitor" or "command" in given):
        folder = given.get("dir_path") or given.get("workdir") or "."
        return {**step, "command": given["command"], "cwd": os.path.normpath(os.path.join(cwd, folder))}
    if tool not in EDIT_TOOLS[client]:
        return None
    if patch := given.get("patchText") or given.get("command"):
        paths, change = [path.strip() for path in _PATCHED_FILE.findall(patch)], {"diff": patch[:MAX_SHOWN_CHARS]}
    else:
        paths = [given.get("filePath") or given.get("notebook_path") or given.get("target_path") or given["file_path"]]
        change = {"content": given["content"][:MAX_SHOWN_CHARS]} if "content" in given else {"diff": _diff(given)}
    paths = [os.path.join(cwd, os.path.expanduser(path)) for path in paths]
    if paths and all(map(_is_own_note, paths)):
        return None
    return {**step, "paths": paths, **change}


def _is_own_note(path: str) -> bool:
    for usual, notes in _OWN_NOTES.items():
        if notes.fullmatch(os.path.relpath(os.path.realpath(path), os.path.realpath(folders.find(usual)))):
            return True
    return False


def _worktree_removal(event: dict[str, Any], cwd: str) -> str:
    """The commands that Claude Code's `ExitWorktree` amounts to."""
    path, branch = transcripts.claude_worktree(str(event.get("transcript_path")))
    force = ["--force"] if event["tool_input"].get("discard_changes") else []
    line = shlex.join(["git", "worktree", "remove", *force, path or str(Places.find(start=cwd).workspace)])
    return f"{line} && {shlex.join(['git', 'branch', '-D', branch])}" if force and branch else line


def subject_of(step: dict[str, Any]) -> str:
    """What the client's shell will know the command by."""
    if step["client"] == CODEX:
        return str(step["useId"])
    return str(step["command"].strip() if step["client"] == GEMINI else step["command"])


def ending_of(step: dict[str, Any], event: dict[str, Any]) -> dict[str, Any] | None:
    """None if the command goes on in the background."""
    client, response = step["client"], event.get("tool_response")
    fields = response if isinstance(response, dict) else {}
    failed = event["hook_event_name"] == "PostToolUseFailure" or bool(fields.get("error"))
    if event.get("is_cancelled"):  # opencode's plugin says so
        return {"stopped": True}
    if "paths" in step or step.get("language") == "node":
        return {"failed": failed}
    if client == CLAUDE_CODE:
        if step["tool"] == "Monitor" or event["tool_input"].get("run_in_background") or fields.get("backgroundTaskId"):
            return None
        code, stopped = outcome_of(event)
        output = str(event.get("error") or fields.get("stdout") or "")
    elif client == CODEX:
        code, stopped = (
            transcripts.codex_exit_code(str(event.get("transcript_path")), step["useId"], CODEX_RECORD_SECONDS),
            False,
        )
        output = str(response or "")
    elif client == GEMINI:
        output = str(fields.get("llmContent", "")).removeprefix("<untrusted_context>\n")
        output = output.removesuffix("</untrusted_context>")
        code, stopped = None, output.startswith("Command was cancelled")
        if (end := _GEMINI_END.search(output[-1000:])) and "\nSignal: " not in end[0]:
            code, output = int(end[1] or 0), output.removesuffix(end[0]).removeprefix("Output: ")
    else:
        code, stopped, output = (fields.get("metadata") or {}).get("exit"), False, str(fields.get("output", ""))
    return {
        "exitCode": code,
        "stopped": stopped,
        "failed": failed and code is None,
        "output": output[-MAX_SHOWN_CHARS:],
    }


def _diff(given: dict[str, Any]) -> str:
    lines = []
    for edit in given.get("edits") or [given]:
        old = edit.get("old_string") or edit.get("oldString") or ""
        new = edit.get("new_string") or edit.get("newString") or edit.get("new_source") or ""
        lines += ["@@", *(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join(lines)[:MAX_SHOWN_CHARS]
