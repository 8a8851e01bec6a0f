"""What the daemon tells a subscriber unasked."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from ..output.rows import Row
from .items import AgentView, CardView, InterruptedView, Preferences, ServerView, ShellView
from .message import LAZY, Message
from .replies import Reply


class Shells(Message):
    type: Literal["shells"] = "shells"
    shells: list[ShellView] = []
    last_active: str | None = None


class Cards(Message):
    type: Literal["cards"] = "cards"
    cards: list[CardView] = []


class AgentsHere(Message):
    type: Literal["agents"] = "agents"
    agents: list[AgentView] = []


class InterruptedList(Message):
    type: Literal["interrupted"] = "interrupted"
    calls: list[InterruptedView] = []


class Notices(Message):
    type: Literal["notices"] = "notices"
    problems: list[str] = []
    client_problems: list[str] = []
    servers: list[ServerView] = []
    preferences: Preferences = Preferences()


class Frame(Message):
    """The rows of a window that changed since the last frame."""

    type: Literal["frame"] = "frame"
    shell_id: str
    top: int
    total: int
    height: int
    rows: dict[int, Row]
    cursor: tuple[int, int] | None
    full_screen: bool
    wants_mouse: bool = False


class LogLines(Message):
    type: Literal["log"] = "log"
    log: list[str] = []
    audit: list[str] = []


class Released(Message):
    """The shell that was taken over has ended."""

    type: Literal["released"] = "released"
    shell_id: str


Event = AgentsHere | Shells | Cards | InterruptedList | Notices | Frame | LogLines | Released

ANSWERS: TypeAdapter[Reply | Event] = TypeAdapter(Annotated[Reply | Event, Field(discriminator="type")], config=LAZY)
