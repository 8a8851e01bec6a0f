"""Claude Code. It starts its commands, hooks and MCP servers through a prefix, which `setup` makes our shell."""

import hashlib
import os
import re
import shlex
from contextlib import suppress
from typing import Any

from ..addresses import workspace_above
from . import edits, readings, session_records
from .adapter import (
    MAX_SHOWN_CHARS,
    PROMPT,
    Adapter,
    Answer,
    Ending,
    Environment,
    Event,
    Fields,
    Moment,
    ShellStart,
    Step,
    hook_output,
    usual_shell,
)
from .claude_code_sessions import FOLDER, ClaudeCodeSessions
from .launching import CURSOR, Launching, spellings
from .session_records import MISSHAPEN
from .sessions import SessionEvent, SessionReader

_APPROVED = "A person approved this in shellgate."
_PROMPTING_MODES = ("default", "acceptEdits")  # in the others, `allow` would lift more than a prompt
_READ_IN_PART = ("PowerShell", "REPL", "ExitWorktree")  # so its own prompt stays
_EXIT_CODE = re.compile(r"(?:Error: )?(?:Exit|Command exited with non-zero status) code (\d{1,3})\b")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"#]+)[^"]*"|([^\s#]*\w))')
# The fields of a tool's response that hold a file's text or a command's output.
_MAIN_TEXTS = ("content", "stdout", "output", "result")
_OTHER_TEXTS = ("stderr", "originalFile", "original_file", "updated_file", "patch", "structuredPatch", "cells")

# Its wrapper around a command. That form is the client's own, and changes from version to version.
_QUOTED = r"""'[^']*'(?:"'"'[^']*')*"""
_PATH = r"(?:[\w@%+=:,./-]+|'[^']*')"
_WORD = re.compile(r"""(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+""")
_WRAPPER = re.compile(
    rf"(?s)(?P<before>.*? && )?eval (?P<command>{_QUOTED}|{_PATH})(?: < /dev/null)? && pwd -P >\| {_PATH}"
)
_SWITCH = r"(?:\\builtin )?(?:shopt -u|setopt|unalias --|unset -f --)(?: '?\w+'?)+"
_GUARD = r"(?:[\w@%+=:,./-]+/rm-guard/\w+(?:/rm)?|'[^']*/rm-guard/\w+(?:/rm)?')"
_GUARD_STEP = (
    rf"""\\builtin test -x (?:{_GUARD}|/bin/sh)|PATH="/bin:\$\{{PATH-\}}" {_GUARD} -f >/dev/null"""
    rf"""|\\builtin export PATH={_GUARD}"\$\{{PATH:\+:\$PATH\}}"|\\builtin shopt -s checkhash"""
)
_KNOWN_STEP = re.compile(
    rf"(?:source (?P<snapshot>{_PATH}) 2>/dev/null \|\| true"
    rf"|\{{ {_SWITCH}(?:(?:;| \|\|) {_SWITCH})*; \}} >/dev/null 2>&1 \|\| true"
    rf"|export \w+={_PATH}(?: \w+={_PATH})*"
    rf"|\{{ \{{ (?:{_GUARD_STEP})(?: && (?:{_GUARD_STEP}))*; \}} 2>/dev/null \|\| :; \}}"
    rf"|\{{ 'eval' (?P<script>{_QUOTED}) 2>/dev/null \|\| :; \}}) && "
)
# By SHA-256: the script with which it drops relative folders from LD_LIBRARY_PATH.
_KNOWN_SCRIPTS = {"07c0acc57691241c0cb2a53d2ad818e40110eed2a600d1a5c331945d5c393995"}
_SNAPSHOT = re.compile(r"/shell-snapshots/snapshot-(bash|zsh)-[\w-]+\.sh\b")


class ClaudeCode(Adapter):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    agent_name = "claude"
    sign = "CLAUDECODE"
    session_variable = "CLAUDE_CODE_SESSION_ID"

    folders = (FOLDER,)
    settings_files = r"\.mcp\.json|\.claude\.json|\.claude(/settings[^/]*\.json|/hooks(/.*)?)?"
    key_files = (".claude/.credentials.json",)
    secret_settings = (
        ".mcp.json",
        ".claude.json",
        ".claude/.claude.json",  # where the variable has moved the folder
        ".claude/settings.json",
        ".claude/settings.local.json",
    )

    moments = {"PreToolUse": Moment.BEFORE, "PostToolUse": Moment.AFTER, "PostToolUseFailure": Moment.AFTER}
    sessions: SessionReader = ClaudeCodeSessions()
    launching = Launching(
        lasting=spellings("--model", "--permission-mode"),
        mention=r"(?<![A-Za-z0-9\\])@(?=\S)",
        empty_input=rf"^❯\s{CURSOR}\n*(?:\n─|\Z)",
    )
    shell_tools: tuple[str, ...] = ("Bash", "Monitor", "PowerShell", "ExitWorktree")
    code_tools: tuple[str, ...] = ("REPL",)
    edit_tools: tuple[str, ...] = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    read_tools: tuple[str, ...] = ("Read", "Grep", "LSP")
    output_tools: tuple[str, ...] = ("TaskOutput",)
    prompt_event = "UserPromptSubmit"
    masks_in_sandbox = True

    mcp_names = ("claude-code",)
    reads_text_only = True

    def step_of(self, fields: Fields, cwd: str) -> Step | None:
        tool = fields["tool_name"]
        given = fields.get("tool_input") or {}
        if tool == "REPL":
            return Step(tool, cwd, given["code"], language="node")
        if tool == "PowerShell":
            return Step(tool, cwd, given["command"], language="pwsh")
        if tool == "ExitWorktree":
            return None if given.get("action") == "keep" else Step(tool, cwd, _worktree_removal(fields, cwd))
        if tool == "Monitor" and "command" not in given:
            return None
        if tool in self.shell_tools:
            return Step(tool, cwd, given["command"], subject=given["command"])
        if tool == "NotebookEdit":
            return edits.replacements(tool, cwd, given["notebook_path"], [(None, given.get("new_source"))])
        if "content" in given:
            return edits.whole_file(tool, cwd, given["file_path"], given["content"])
        pairs = [(edit.get("old_string"), edit.get("new_string")) for edit in given.get("edits") or [given]]
        return edits.replacements(tool, cwd, given["file_path"], pairs)

    def project_of(self, fields: Fields, environment: Environment) -> str:
        return environment.get("CLAUDE_PROJECT_DIR") or super().project_of(fields, environment)

    def ending_of(self, event: Event) -> Ending | None:
        is_in_background = event.step.tool == "Monitor" or _goes_on(event)
        return None if is_in_background else _ending(event)

    def edit_ending(self, event: Event) -> Ending:
        return Ending(failed=_has_failed(event))

    def was_cancelled(self, event: Event, since: float) -> bool:
        for record in session_records.of_call(event.transcript, event.use_id, since):
            with suppress(*MISSHAPEN):
                results = record["message"]["content"]
                return any(one.get("tool_use_id") == event.use_id and one.get("is_error") for one in results)
        return False

    def allow(self, event: Event, *, is_approved: bool) -> Answer:
        """This is what turns its prompt off. But never the one for leaving its sandbox, or its plan mode."""
        mode = event.fields.get("permission_mode", "default")
        if mode == "plan" or event.fields["tool_input"].get("dangerouslyDisableSandbox"):
            return Answer()
        if is_approved:
            return _decision("allow", _APPROVED)
        if mode in _PROMPTING_MODES and event.step.tool not in _READ_IN_PART:
            return _decision("allow", "shellgate allows it.")
        return Answer()

    def files_in_prompt(self, prompt: str) -> tuple[str, ...]:
        return tuple(quoted or bare for quoted, bare in _MENTION.findall(prompt))

    def shown(self, event: Event) -> Any:
        if event.step.tool == PROMPT:
            return readings.text_of_files(event.step.paths)
        if _response(event).get("isImage") or _response(event).get("type") in ("image", "pdf", "parts"):
            return ""
        return event.fields.get("error") or super().shown(event)

    def can_replace(self, event: Event) -> bool:
        return bool(event.fields["hook_event_name"] != "PostToolUseFailure")

    def replace(self, event: Event, shown: Any, notes: str) -> Answer:
        """Only JSON can do that. It starts hooks by `/bin/sh -c`, which reads no start-up file."""
        return hook_output("PostToolUse", updatedToolOutput=shown, additionalContext=notes)

    def withhold(self, event: Event, reason: str) -> Answer:
        if event.step.tool == PROMPT:
            return super().withhold(event, reason)
        return self.replace(event, _emptied(_response(event), reason) or reason, reason)

    def sent_in(self, record: Fields) -> Any:
        return record["message"]["content"] if record["type"] == "user" else record.get("attachment")

    def read_shell(self, name: str, arguments: list[str], environment: Environment) -> ShellStart:
        wrapper = arguments[-1] if arguments else ""
        found = _WRAPPER.fullmatch(wrapper)
        if not found and "CLAUDE_PROJECT_DIR" in environment:  # only its hooks and MCP servers have that
            return ShellStart(["/bin/sh", "-c", wrapper])
        if found:
            command = _unquoted(found["command"])
            subjects = [command]
            is_all = _are_known_steps(found["before"] or "")
        else:
            command, subjects = _guess_command(wrapper)
            is_all = command == wrapper
        argv = [*_shell_for(wrapper, environment), "-c", wrapper]
        session = environment.get(self.session_variable)
        return ShellStart(argv, command, tuple(subjects), None if is_all else wrapper, session)


class ClaudeCodeAdvised(ClaudeCode):
    """After `install --hook`: only Bash, and its own prompts stay on. Only an approved card gives `allow`."""

    asks_itself = True
    moments = {**ClaudeCode.moments, "PermissionRequest": Moment.DIALOG}
    sessions = SessionReader()
    shell_tools = ("Bash",)
    code_tools = ()
    edit_tools = ()
    read_tools = ()
    output_tools = ()
    prompt_event = ""

    def read(self, raw: bytes, environment: Environment, cwd: str) -> Event | SessionEvent | None:
        """If `setup` has put in a hook too, two would make two cards."""
        is_set_up = environment.get("CLAUDE_CODE_SHELL_PREFIX", "").endswith(f"/clients/{self.name}/shell")
        return None if is_set_up else super().read(raw, environment, cwd)

    def step_of(self, fields: Fields, cwd: str) -> Step:
        return Step("Bash", cwd, fields["tool_input"]["command"])

    def ending_of(self, event: Event) -> Ending:
        return _ending(event)._replace(duration_ms=round(event.fields.get("duration_ms") or 0) or None)

    def allow(self, event: Event, *, is_approved: bool) -> Answer:
        if not is_approved:
            return Answer()
        if event.moment is Moment.DIALOG:
            return hook_output("PermissionRequest", decision={"behavior": "allow"})
        return _decision("allow", _APPROVED)

    def deny(self, event: Event | None, reason: str, home: str) -> Answer:
        if event and event.moment is Moment.DIALOG:
            return hook_output("PermissionRequest", decision={"behavior": "deny", "message": reason})
        return _decision("deny", reason)

    def can_replace(self, event: Event) -> bool:
        """No hook sees its edits, so nothing would keep a placeholder out of a file."""
        return False

    def leave_to_client(self, event: Event, reason: str) -> Answer:
        return _decision("ask", reason) if event.moment is Moment.BEFORE else Answer()

    def failure(self, raw: bytes, cause: str, home: str) -> Answer:
        if self.moment_of(raw) is not Moment.BEFORE:
            return Answer()
        return _decision("ask", f"shellgate could not check this command. {cause}")


def _decision(decision: str, reason: str) -> Answer:
    return hook_output("PreToolUse", permissionDecision=decision, permissionDecisionReason=reason)


def _response(event: Event) -> Fields:
    response = event.fields.get("tool_response")
    return response if isinstance(response, dict) else {}


def _emptied(response: Fields, reason: str) -> Fields:
    """In the same shape, or the client would use the original."""
    emptied = dict(response)
    for name, value in response.items():
        if isinstance(value, dict):
            emptied[name] = _emptied(value, reason)
        elif name in _MAIN_TEXTS and isinstance(value, str):
            emptied[name] = reason
        elif name in _OTHER_TEXTS and value:
            emptied[name] = type(value)()
    return emptied


def _has_failed(event: Event) -> bool:
    return event.fields["hook_event_name"] == "PostToolUseFailure" or bool(_response(event).get("error"))


def _goes_on(event: Event) -> bool:
    return bool(event.fields["tool_input"].get("run_in_background") or _response(event).get("backgroundTaskId"))


def _ending(event: Event) -> Ending:
    """A success may also be a command that still runs, or an exit code that the client excuses, such as grep's 1."""
    response = _response(event)
    error = str(event.fields.get("error") or "")
    stopped = bool(event.fields.get("is_interrupt") or response.get("interrupted"))
    is_unsure = _goes_on(event) or response.get("returnCodeInterpretation")
    exit_code = None if _has_failed(event) or stopped or is_unsure else 0
    if said := _EXIT_CODE.match(error):
        exit_code = int(said[1])
    output = error or str(response.get("stdout") or "")
    return Ending(exit_code, stopped, _has_failed(event) and exit_code is None, output[-MAX_SHOWN_CHARS:])


def _worktree_removal(fields: Fields, cwd: str) -> str:
    """The commands that `ExitWorktree` amounts to."""
    path = workspace_above(cwd)
    branch = None
    for record in session_records.newest_first(str(fields.get("transcript_path")), '"worktree-state"'):
        with suppress(*MISSHAPEN):
            path = record["worktreeSession"]["worktreePath"]
            branch = record["worktreeSession"].get("worktreeBranch")
            break
    if not fields["tool_input"].get("discard_changes"):
        return shlex.join(["git", "worktree", "remove", path])
    removal = shlex.join(["git", "worktree", "remove", "--force", path])
    return f"{removal} && git branch -D {shlex.quote(branch)}" if branch else removal


def _unquoted(word: str) -> str:
    return word[1:-1].replace("'\"'\"'", "'") if word.startswith("'") else word


def _are_known_steps(steps: str) -> bool:
    while step := _KNOWN_STEP.match(steps):
        if step["script"] and hashlib.sha256(step["script"].encode(errors="replace")).hexdigest() not in _KNOWN_SCRIPTS:
            return False
        if step["snapshot"] and not _SNAPSHOT.search(step["snapshot"]):
            return False
        steps = steps[step.end() :]
    return not steps


def _guess_command(wrapper: str) -> tuple[str, list[str]]:
    """In a form that we have never seen, the command is still one word: what a shell is to run, or a quoted one.

    Gives the likeliest, and all that it may be.
    """
    arguments = []
    quoted = []
    previous = ""
    for word in _WORD.findall(wrapper):
        unquoted = "".join(shlex.split(word))
        if previous in ("eval", "-c"):
            arguments.append(unquoted)
        elif word[0] in "'\"":
            quoted.append(unquoted)
        previous = unquoted
    likeliest = arguments[-1] if arguments else wrapper
    return likeliest, [wrapper, *reversed(arguments), *reversed(quoted)]


def _shell_for(wrapper: str, environment: Environment) -> list[str]:
    """With --norc, since the bash that started the prefix has read ~/.bashrc already."""
    snapshot = _SNAPSHOT.search(wrapper)
    name = snapshot[1] if snapshot else os.path.basename(environment.get("SHELL", ""))
    chosen = environment.get("CLAUDE_CODE_SHELL"), environment.get("SHELL")
    return [usual_shell("zsh", *chosen)] if name == "zsh" else [usual_shell("bash", *chosen), "--norc"]
