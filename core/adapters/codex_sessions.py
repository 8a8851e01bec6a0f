"""Codex's sessions. No hook tells of an error of the API, and only one that gates would tell of a question.

All of a person's terminals share one server, which runs the hooks and goes on when a terminal is closed.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress

from .session_records import MISSHAPEN, Fields, time_of
from .sessions import Finding, Happening, SessionReader, Watch, progress_at, questions_in

_NO_WINDOW = {"app-server", "exec", "e", "review", "mcp-server", "sandbox", "login"}


class CodexSessions(SessionReader):
    happenings = {
        "SessionStart": Happening.STARTED,
        "UserPromptSubmit": Happening.PROMPTED,
        "PermissionRequest": Happening.ASKED,
        "Stop": Happening.FINISHED,
        "Interrupt": Happening.INTERRUPTED,
        "SessionEnd": Happening.ENDED,
    }
    question_tools = ("request_user_input",)
    variable = "CODEX_THREAD_ID"
    meta_key = "sessionId"
    has_shared_server = True

    def finding_in(self, record: Fields, watch: Watch) -> Finding | None:
        payload = record["payload"]
        kind = payload["type"]
        if kind == "turn_aborted":
            return Finding(Happening.INTERRUPTED)
        if kind == "task_complete" and payload.get("error"):
            return Finding(Happening.FAILED, _message_of(payload["error"]))
        if kind == "task_complete":
            return Finding(Happening.FINISHED, str(payload.get("last_agent_message") or ""))
        if kind == "function_call" and payload["name"] in self.question_tools:
            return Finding(Happening.ASKED, questions_in(json.loads(payload["arguments"])))
        if kind.endswith("call_output"):
            return progress_at(time_of(record), watch)
        return None

    def is_shared_server(self, words: Sequence[str]) -> bool:
        return "app-server" in words and "--managed-daemon" in words

    def is_window(self, words: Sequence[str]) -> bool:
        return not _NO_WINDOW.intersection(words[1:])

    def created_at(self, session: str) -> float | None:
        """Its ids are UUIDs of version 7, which start with the time in milliseconds."""
        with suppress(ValueError):
            parsed = uuid.UUID(session)
            return (parsed.int >> 80) / 1000 if parsed.version == 7 else None
        return None


def _message_of(error: Fields) -> str:
    """It may quote the API's whole answer."""
    with suppress(*MISSHAPEN):
        return str(json.loads(error["message"])["error"]["message"])
    return str(error["message"])
