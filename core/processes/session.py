"""What is known of an agent's session in its client. It is stored with the agent, so its texts are masked."""

from dataclasses import dataclass
from typing import Literal

Process = tuple[int, float]  # its pid, and when it started
Ending = Literal["finished", "interrupted", "failed", "gone"]
Phase = Literal[
    "untold",  # the client sends no events about its turns
    "ready",  # it waits for its first prompt
    "working",
    "delegating",  # the model has replied, and will be woken when its subagents have ended
    "done",
    "gone",
]


@dataclass(slots=True)
class Dialog:
    """One that the client shows in its own window."""

    text: str
    asked_at: float
    command: str = ""  # a digest of the one that it asks about
    subagent: str = ""


@dataclass(slots=True)
class Turn:
    id: str
    prompt: str  # only the start, as of the reply
    started_at: float
    client_id: str = ""  # the client's own id for it
    reply: str = ""
    ending: Ending | None = None
    ended_at: float | None = None
    was_end_told: bool = False  # by a hook, and not only read from the client's records


@dataclass(slots=True)
class Session:
    id: str = ""  # by which the client resumes it: the main conversation's, and the newest after `/clear`
    adapter: str = ""
    folder: str = ""  # where the client was started
    transcript: str = ""
    status_file: str = ""
    window: Process | None = None  # the one that the person started, if another runs the hooks
    phase: Phase = "untold"
    dialog: Dialog | None = None
    turn: Turn | None = None  # the latest
    told_at: float = 0  # when the client sent the last event that was not about a tool
    active_at: float = 0  # and the last of any kind
    gone_at: float = 0

    @property
    def is_in_turn(self) -> bool:
        return self.phase in ("working", "delegating")

    @property
    def is_live(self) -> bool:
        """Whether it tells of its turns, and has not gone."""
        return self.phase not in ("untold", "gone")
