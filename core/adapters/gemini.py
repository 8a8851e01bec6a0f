"""Gemini CLI. Its hook is the whole gate. Its bash reads our `BASH_ENV`, which only makes a command show live."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import edits, session_records
from .adapter import (
    MAX_SHOWN_CHARS,
    PROMPT,
    Adapter,
    Answer,
    Ending,
    Environment,
    Event,
    Fields,
    Folder,
    Moment,
    ShellStart,
    Step,
    script_in,
    usual_shell,
)
from .gemini_sessions import REFERENCED, GeminiSessions
from .launching import CURSOR, Launching, spellings
from .session_records import MISSHAPEN

_FOLDER = Folder(".gemini", "GEMINI_CLI_HOME", ".gemini", notes=r"tmp/[^/]+/(?:(?:[^/]+/)?plans|memory)/.+\.md")
_SCHEDULING = "wait_for_previous"
_MENTION = re.compile(r"(?m)^Content from @(.+):$")
_END = re.compile(r"(?:\nExit Code: (\d+))?(?:\n(?:Signal|Background PIDs): .*)*\nProcess Group PGID: \d+\s*\Z")
_WRAPPER = re.compile(
    r"(?s)shopt -u [a-z ]+; _bgpids_file=[^\n]+\n\(\n  trap [^\n]+ EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code"
)


class Gemini(Adapter):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    sign = "GEMINI_CLI"

    folders = (_FOLDER,)
    settings_files = r"\.gemini(/settings\.json|/\.env|/policies(/.*)?)?"
    key_files = (".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json", ".gemini/.env")
    secret_settings = (".gemini/settings.json",)

    moments = {"BeforeTool": Moment.BEFORE, "AfterTool": Moment.AFTER}
    sessions = GeminiSessions()
    launching = Launching(
        lasting=spellings("-m --model", "--approval-mode"),
        mention=r"(?<!\\)@(?=\S)",
        empty_input=rf"[>*] {CURSOR} +Type your message",
    )
    shell_tools = ("run_shell_command",)
    edit_tools = ("replace", "write_file")
    read_tools = ("read_file", "read_many_files", "grep_search", "search_file_content")
    output_tools = ("read_background_output",)
    prompt_event = "BeforeAgent"

    mcp_names = ("gemini-cli-mcp-client",)
    cancels_in_silence = True
    own_arguments = (_SCHEDULING,)

    def step_of(self, fields: Fields, cwd: str) -> Step:
        tool = fields["tool_name"]
        given = fields.get("tool_input") or {}
        if tool in self.shell_tools:
            folder = os.path.normpath(os.path.join(cwd, given.get("dir_path") or "."))
            return Step(tool, folder, given["command"], subject=given["command"].strip())
        if "content" in given:
            return edits.whole_file(tool, cwd, given["file_path"], given["content"])
        return edits.replacements(tool, cwd, given["file_path"], [(given.get("old_string"), given.get("new_string"))])

    def project_of(self, fields: Fields, environment: Environment) -> str:
        return environment.get("GEMINI_PROJECT_DIR") or super().project_of(fields, environment)

    def ending_of(self, event: Event) -> Ending:
        response = event.fields.get("tool_response") or {}
        output = str(response.get("llmContent", ""))
        output = output.removeprefix("<untrusted_context>\n").removesuffix("</untrusted_context>")
        stopped = output.startswith("Command was cancelled")
        end = _END.search(output[-1000:])
        if not end or "\nSignal: " in end[0]:
            return Ending(None, stopped, bool(response.get("error")), output[-MAX_SHOWN_CHARS:])
        output = output.removesuffix(end[0]).removeprefix("Output: ")
        return Ending(int(end[1] or 0), stopped, output=output[-MAX_SHOWN_CHARS:])

    def was_cancelled(self, event: Event, since: float) -> bool:
        return _has_cancelled(Path(event.transcript), event.step.tool, event.fields["tool_input"], since)

    def was_tool_call_cancelled(self, tool: str, arguments: object, since: float) -> bool:
        folder = Path(_FOLDER.find(os.environ))
        with suppress(*MISSHAPEN):
            project = json.loads((folder / "projects.json").read_bytes())["projects"][os.getcwd()]
            transcripts = (folder / "tmp" / project / "chats").rglob("*.jsonl")
            return any(_has_cancelled(transcript, tool, arguments, since) for transcript in transcripts)
        return False

    def deny(self, event: Event | None, reason: str, home: str) -> Answer:
        """It reads standard error only if nothing else was printed."""
        return Answer(2, out=f"{reason}\n", err=f"{reason}\n")

    def files_in_prompt(self, prompt: str) -> tuple[str, ...]:
        return tuple(_MENTION.findall(prompt.partition(REFERENCED)[2]))

    def shown(self, event: Event) -> str:
        if event.step.tool == PROMPT:
            return str(event.fields["prompt"]).partition(REFERENCED)[2]
        response = event.fields.get("tool_response") or {}
        content = response.get("llmContent") or ""
        parts = content if isinstance(content, list) else [content]
        text = "".join(part if isinstance(part, str) else part.get("text", "") for part in parts)
        error = str((response.get("error") or {}).get("message", ""))
        return text if error in text else f"{text}\n{error}"

    def sent_in(self, record: Fields) -> Any:
        if record.get("type") == "user":
            return record["content"]
        return [call.get("result") for call in record.get("toolCalls") or ()]

    def read_shell(self, name: str, arguments: list[str], environment: Environment) -> ShellStart:
        argv = [usual_shell(name, environment.get("SHELL")), *arguments]
        place = script_in(arguments)
        found = None if place is None else _WRAPPER.fullmatch(arguments[place])
        return ShellStart(argv, subjects=(found[1],) if found else ())


def _has_cancelled(transcript: Path, tool: str, arguments: object, since: float) -> bool:
    """Its calls have no id. `tool` may lack the prefix of its server."""
    with suppress(OSError):
        if transcript.stat().st_mtime < since - 1:
            return False
    for record in session_records.newest_first(transcript, '"status":"cancelled"'):
        for call in record.get("toolCalls") or ():
            with suppress(*MISSHAPEN):
                is_it = call["name"].endswith(tool) and _given(call["args"]) == _given(arguments)
                if is_it and call["status"] == "cancelled" and session_records.time_of(call) >= since:
                    return True
    return False


def _given(arguments: Any) -> Fields:
    return {name: value for name, value in (arguments or {}).items() if name != _SCHEDULING}
