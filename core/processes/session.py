"""What is known of an agent's session in its client. It is stored with the agent, so its texts are masked."""

from dataclasses import dataclass, field
from typing import Literal

from ..control.items import TurnEnding

Process = tuple[int, float]  # its pid, and when it started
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
    ending: TurnEnding | None = None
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


@dataclass(slots=True)
class Hosting:
    """What is known of the terminal that a keeper holds for an agent.

    Of all the events about a session, only those that the client's own hook has sent count here.
    """

    keeper: str  # its id
    folder: str
    options: list[str] = field(default_factory=list)  # of the client, for when it is resumed
    is_resumable: bool = True
    started_at: float = 0
    has_started: bool = False
    is_running: bool = True  # or about to
    client_process: Process | None = None  # the one that runs the hooks
    conversation: str = ""  # the id of the session to resume; empty if nothing has been said in it
    awaits_prompt: bool = False  # a hook has said so, and nothing has happened since
    sent_keys: int | None = 0  # the keeper's count of the person's keys when the client's input was last surely empty
    sent_edits: int | None = None  # its count of those that write, when the last prompt was sent
    typed: list[str] = field(default_factory=list)  # the messages that were pasted, until a prompt confirms them
