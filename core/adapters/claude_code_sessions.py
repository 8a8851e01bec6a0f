"""Claude Code's sessions. No hook tells of Escape, or of the answer to a dialog.

Its transcript shows most of that. Escape before the model's first word leaves no record there, and shows only in the
file in which each interactive process keeps its status.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from .adapter import Folder
from .session_records import MISSHAPEN, Fields, time_of
from .sessions import Finding, Happening, SessionReader, Watch, progress_at, records_since

FOLDER = Folder(".claude", "CLAUDE_CONFIG_DIR", notes=r"(?:plans|agent-memory|projects/[^/]+/memory)/.+\.md")
STATUS_LAG_SECONDS = 0.5  # by which its status and a hook may differ about when something happened
MAX_STATUS_BYTES = 64 << 10
_WAKING = "<task-notification>"
_SUMMARY = re.compile(r"<summary>([^<]*)</summary>")


class ClaudeCodeSessions(SessionReader):
    happenings = {
        "SessionStart": Happening.STARTED,
        "UserPromptSubmit": Happening.PROMPTED,
        "PermissionRequest": Happening.ASKED,
        "Elicitation": Happening.ASKED,
        "ElicitationResult": Happening.ANSWERED,
        "Stop": Happening.FINISHED,
        "StopFailure": Happening.FAILED,
        "SessionEnd": Happening.ENDED,
    }
    question_tools = ("AskUserQuestion",)
    variable = "CLAUDE_CODE_SESSION_ID"

    def happening_of(self, fields: Fields) -> Happening | None:
        happening = super().happening_of(fields)
        if happening is Happening.PROMPTED and str(fields.get("prompt")).startswith(_WAKING):
            return Happening.WOKEN
        if happening is Happening.FINISHED and _has_subagents(fields):
            return Happening.DELEGATED
        return happening

    def prompt_of(self, fields: Fields) -> str:
        prompt = super().prompt_of(fields)
        summary = _SUMMARY.search(prompt) if prompt.startswith(_WAKING) else None
        return f"({summary[1]})" if summary else prompt

    def status_file(self, pid: int, environment: Mapping[str, str]) -> str:
        return os.path.join(FOLDER.find(environment), "sessions", f"{pid}.json")

    def look(self, watch: Watch) -> Finding | None:
        recorded = super().look(watch)
        if recorded and recorded.happening in (Happening.INTERRUPTED, Happening.FAILED):
            return recorded
        with suppress(*MISSHAPEN):
            return _by_status(_status(watch), watch)
        return recorded

    def finding_in(self, record: Fields, watch: Watch) -> Finding | None:
        if record.get("isSidechain"):
            return None
        if record.get("isApiErrorMessage"):
            return Finding(Happening.FAILED, _text_of(record))
        if record.get("subtype") == "turn_duration" and not watch.is_delegated:
            return _ending(watch)
        if record["type"] == "user" and _text_of(record).startswith("[Request interrupted by user"):
            return Finding(Happening.INTERRUPTED)
        if record["type"] in ("user", "call-started"):
            return progress_at(time_of(record), watch)
        return Finding(Happening.STEPPED) if record["type"] == "assistant" else None


def _status(watch: Watch) -> Fields:
    """Raises one of `MISSHAPEN` if there is none for this session."""
    if not os.path.isfile(watch.status_file):
        raise FileNotFoundError(watch.status_file)
    with open(watch.status_file, "rb") as file:
        status: Fields = json.loads(file.read(MAX_STATUS_BYTES))
    if status["sessionId"] != watch.session or status["kind"] != "interactive":
        raise LookupError(watch.session)
    return status


def _by_status(status: Fields, watch: Watch) -> Finding | None:
    changed_at = status["statusUpdatedAt"] / 1000
    if status["status"] == "waiting":
        if watch.asked_at or time.time() < changed_at + STATUS_LAG_SECONDS:  # a hook says more, if one comes
            return None
        return Finding(Happening.ASKED, str(status.get("waitingFor") or "").capitalize())
    if status["status"] != "busy":
        is_settled = time.time() > watch.started_at + STATUS_LAG_SECONDS
        return _ending(watch) if changed_at > watch.started_at or is_settled else None
    if watch.asked_at and (changed_at > watch.asked_at or time.time() > watch.asked_at + STATUS_LAG_SECONDS):
        return Finding(Happening.ANSWERED)
    return None


def _ending(watch: Watch) -> Finding:
    """Of a turn that is over. It has finished only if the model had the last word."""
    for record in records_since(watch.transcript, watch.started_at):
        with suppress(*MISSHAPEN):
            if record["type"] == "assistant" and record["message"]["stop_reason"] == "end_turn":
                return Finding(Happening.FINISHED, _text_of(record))
            if record["type"] in ("user", "assistant"):
                break
    return Finding(Happening.INTERRUPTED)


def _text_of(record: Fields) -> str:
    content = record["message"]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _has_subagents(fields: Fields) -> bool:
    """A command in the background does not count, since it may be a server."""
    tasks = fields.get("background_tasks") or ()
    return any(task.get("type") == "subagent" and task.get("status") == "running" for task in tasks)
