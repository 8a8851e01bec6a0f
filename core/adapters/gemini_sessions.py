"""Gemini CLI's sessions. No hook tells of Escape, of an error of the API, or of what a question asks."""

from .session_records import Fields, time_of
from .sessions import Finding, Happening, SessionEvent, SessionReader, Watch, progress_at, questions_in

REFERENCED = "\n--- Content from referenced files ---"
_NO_REPLY = "[no response text]"
_OVER = ("success", "error", "cancelled")  # as a call's status


class GeminiSessions(SessionReader):
    happenings = {
        "SessionStart": Happening.STARTED,
        "BeforeAgent": Happening.PROMPTED,
        "Notification": Happening.ASKED,
        "AfterAgent": Happening.FINISHED,
        "SessionEnd": Happening.ENDED,
    }
    question_tools = ("ask_user",)
    reply_field = "prompt_response"
    variable = "GEMINI_SESSION_ID"
    relaunches_itself = True

    def read(self, fields: Fields) -> SessionEvent | None:
        if fields.get("notification_type") not in (None, "ToolPermission"):
            return None
        event = super().read(fields)
        return event._replace(text="") if event and event.text == _NO_REPLY else event

    def prompt_of(self, fields: Fields) -> str:
        return super().prompt_of(fields).partition(REFERENCED)[0]

    def dialog_of(self, fields: Fields) -> str:
        details = fields.get("details") or {}
        title = details.get("title") or super().dialog_of(fields)
        subject = details.get("command") or details.get("toolName")
        return f"{title}: {subject}" if subject else str(title)

    def command_of(self, fields: Fields) -> str | None:
        command = (fields.get("details") or {}).get("command")
        return command if isinstance(command, str) else None

    def finding_in(self, record: Fields, watch: Watch) -> Finding | None:
        if record["type"] == "info" and record["content"] == "Request cancelled.":
            return Finding(Happening.INTERRUPTED)
        if record["type"] == "error" and record["content"].startswith("[API Error"):
            return Finding(Happening.FAILED, record["content"].strip("[]"))
        if record["type"] not in ("user", "gemini"):
            return None
        calls = record.get("toolCalls") or []
        waiting = [call for call in calls if call["status"] not in _OVER]
        if not waiting:
            return progress_at(max(map(time_of, [record, *calls])), watch)
        if watch.asked_at and waiting[0]["name"] in self.question_tools:
            return Finding(Happening.ASKED, questions_in(waiting[0]["args"]))
        return Finding(Happening.STEPPED)
