"""What a call gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from ..processes.identity import Client


class Status(StrEnum):
    COMPLETED = "completed"
    RUNNING = "running"
    WAITING_FOR_INPUT = "waiting-for-input"
    AWAITING_APPROVAL = "awaiting-approval"
    REJECTED = "rejected"
    EXPIRED = "expired"
    BLOCKED = "blocked"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


_ERRORS = {Status.REJECTED, Status.EXPIRED, Status.BLOCKED, Status.INTERRUPTED, Status.FAILED}


class OwnReply(dict[str, Any]):
    """An MCP result that shellgate made, and that is therefore valid in every version of the protocol."""


@dataclass(frozen=True, slots=True)
class Result:
    status: Status
    text: str  # short, for a model to read
    fields: dict[str, Any] = field(default_factory=dict)  # complete without the text
    unsuccessful: bool = False  # sets `isError` whatever the status, as for a non-zero exit code
    attachments: tuple[dict[str, Any], ...] = ()  # MCP content that follows the text
    unchanged: dict[str, Any] | None = None  # another server's result, which is passed on in place of all this
    # Gives it as one client gets it, with the output that is new to that client. That then counts as seen.
    deliver: Callable[["Result", Client], "Result"] | None = None
    about_call: str = ""  # the call whose command it reports on
    step_output: str = ""  # for the history, where no work has it

    @classmethod
    def refusal(cls, status: Status, *reasons: str, advice: str = "") -> "Result":
        return cls(status, " ".join([*reasons, advice]).strip(), {"reasons": list(reasons)})

    def with_notes(self, *notes: str) -> "Result":
        """Sentences on what a caller would not expect. They go into the text, and into `notes`."""
        if not notes:
            return self
        if self.unchanged:
            content = [*self.unchanged.get("content", ()), {"type": "text", "text": f"[{' '.join(notes)}]"}]
            return replace(self, unchanged={**self.unchanged, "content": content})
        fields = {**self.fields, "notes": [*self.fields.get("notes", ()), *notes]}
        return replace(self, text=f"{self.text}\n[{' '.join(notes)}]", fields=fields)

    def to_mcp(self, call_id: str) -> dict[str, Any]:
        return self.unchanged or OwnReply(
            content=[{"type": "text", "text": self.text}, *self.attachments],
            structuredContent={"callId": call_id, "status": str(self.status), **self.fields},
            isError=self.unsuccessful or self.status in _ERRORS,
        )
