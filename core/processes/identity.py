"""Who calls."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..wording.text import shorten, visible
from .session import Hosting, Session

MAX_NAME_CHARS = 40
PERSON_ID = "person"  # as a client's id


@dataclass(eq=False, slots=True)
class Agent:
    """One session of a client, by whichever ways its calls come."""

    name: str  # short, and unique among all of the person's workspaces
    client: str
    since: float = field(default_factory=time.time)
    keys: list[str] = field(default_factory=list)  # the ids of its `Client`s
    process: tuple[int, float] | None = None  # the client's own: its pid, and when it started
    is_paused: bool = False
    messages: list[str] = field(default_factory=list)  # from the person, for its next result
    last_step: str = ""
    last_at: float = 0
    turn_id: str | None = None  # of the turn that is open
    session: Session = field(default_factory=Session)
    hosting: Hosting | None = None  # if `shellgate run` has ever started it

    @property
    def is_hosted(self) -> bool:
        return bool(self.hosting and self.hosting.is_running)


@dataclass(frozen=True, slots=True)
class Client:
    """The name is the client's own word, and only a label."""

    id: str
    name: str
    max_chars: int | None = None
    environment: Mapping[str, str] | None = field(default=None, compare=False, repr=False)  # None: it sent none
    text_only: bool | None = None  # whether results lack `structuredContent`; None: as its name suggests
    terminal_only: bool = False  # it is offered only the tools that a built-in shell lacks
    max_lines: int | None = None  # of a result
    agent: Agent | None = field(default=None, compare=False, repr=False)
    start_folder: str = ""  # where its relative paths and new shells start, from the workspace; empty: at the root
    session: str = ""  # the client's id for the session that makes this call, if it says

    @property
    def agent_name(self) -> str:
        return self.agent.name if self.agent else self.name

    def from_start_folder(self, path: str) -> str:
        """A path that is relative to the workspace, as this client would give it to a tool."""
        if os.path.isabs(path):  # outside the workspace
            return path
        relative = os.path.relpath(f"/{path}", f"/{self.start_folder}") if self.start_folder else path
        return f"./{relative}" if relative.partition("/")[0] == "~" else relative  # which is not the home folder


def label(name: str) -> str:
    return shorten(visible(name[: MAX_NAME_CHARS * 2]), MAX_NAME_CHARS)
