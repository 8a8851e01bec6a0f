"""Codex. Its hook is the whole gate. Its bash reads our `BASH_ENV`, to show live and to hide secrets."""

import json
import os
import re
from contextlib import suppress
from typing import Any

from . import edits, session_records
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
    usual_shell,
)
from .codex_sessions import CodexSessions
from .launching import CURSOR, Launching, spellings
from .session_records import MISSHAPEN, TAIL_BYTES

_EXIT = re.compile(r"(?:.*\n){0,3}Process exited with code (\d+)\n")
_CANCELLED = re.compile(r"(?:aborted|rejected) by user[^\n]*\Z")


class Codex(Adapter):
    name = "codex"
    title = "Codex"
    program = "codex"
    helper_programs = ("codex-linux-san",)
    sign = "CODEX_THREAD_ID"
    use_variable = "CODEX_TOOL_CALL_ID"

    folders = (Folder(".codex", "CODEX_HOME"),)
    settings_files = r"\.codex(/config\.toml|/hooks\.json|/rules(/.*)?)?"
    key_files = (".codex/auth.json", ".codex/.credentials.json", ".codex/.env")
    secret_settings = (".codex/config.toml",)

    sessions = CodexSessions()
    launching = Launching(
        resume="resume",
        always=("--no-daemon",),  # the shared server would run its hooks as another terminal's, and outlive `end`
        lasting=spellings("-m --model", "-s --sandbox", "-a --ask-for-approval", "-p --profile"),
        empty_input=rf"^› {CURSOR}\n[─\n]",
    )
    shell_tools = ("Bash",)
    code_tools = ("js_repl", "mcp__node_repl__js", "mcp__cua_repl__js")
    edit_tools = ("apply_patch", "multi_env_copy_file")
    hides_typed_input = True
    masks_in_sandbox = True
    mount_points = (".agents", ".aws", ".codex")

    mcp_names = ("codex-mcp-client", "codex")
    reads_text_only = True

    def step_of(self, fields: Fields, cwd: str) -> Step:
        tool = fields["tool_name"]
        given = fields.get("tool_input") or {}
        if tool in self.code_tools:
            return Step(tool, cwd, given["code"], language="node")
        if tool in self.shell_tools:
            folder = os.path.normpath(os.path.join(cwd, given.get("workdir") or "."))
            return Step(tool, folder, given["command"], subject=str(fields.get("tool_use_id")))
        if "target_path" in given:
            return Step(tool, cwd, paths=(given["target_path"],))
        return edits.patch(tool, cwd, given["command"])

    def project_of(self, fields: Fields, environment: Environment) -> str:
        """An event only has the folder that the model chose for its command."""
        with suppress(*MISSHAPEN), open(fields["transcript_path"], "rb") as file:
            return str(json.loads(file.readline(TAIL_BYTES))["payload"]["cwd"])
        return super().project_of(fields, environment)

    def ending_of(self, event: Event) -> Ending:
        return Ending(output=str(event.fields.get("tool_response") or "")[-MAX_SHOWN_CHARS:])

    def awaits_exit_code(self, event: Event) -> bool:
        """It writes its record beside the hook. After a sandbox's refusal, only later."""
        return event.step.tool in self.shell_tools and os.path.isfile(event.transcript)

    def recorded_exit_code(self, event: Event) -> int | None:
        for record in session_records.newest_first(event.transcript, json.dumps(event.use_id)):
            with suppress(*MISSHAPEN):
                payload = record["payload"]
                if payload.get("call_id") == event.use_id and (said := _EXIT.match(payload["output"])):
                    return int(said[1])
                if payload["item"]["id"] == event.use_id:
                    return int(payload["item"]["exit_code"])
        return None

    def was_cancelled(self, event: Event, since: float) -> bool:
        for record in session_records.of_call(event.transcript, event.use_id, since):
            with suppress(*MISSHAPEN):
                return bool(_CANCELLED.search(record["payload"]["output"]))
        return False

    def replace(self, event: Event, shown: Any, notes: str) -> Answer:
        """The exit code would go with the output that is replaced."""
        exit_code = self.recorded_exit_code(event)
        return super().replace(event, shown, notes if exit_code is None else f"Exit code: {exit_code}. {notes}")

    def sent_in(self, record: Fields) -> Any:
        payload = record["payload"] if record["type"] == "response_item" else {}
        return payload.get("content") if payload.get("role") == "user" else payload.get("output")

    def read_shell(self, name: str, arguments: list[str], environment: Environment) -> ShellStart:
        argv = [usual_shell(name, environment.get("SHELL")), *arguments]
        use_id = environment.get(self.use_variable)
        return ShellStart(argv, subjects=(use_id,) if use_id else ())
