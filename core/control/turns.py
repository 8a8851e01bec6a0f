"""The messages about turns. A turn is what an agent did for one prompt."""

from typing import Literal

from pydantic import Field

from .items import AgentState, ChangeView, StepView, TurnEnding
from .message import Message


class TurnView(Message):
    turn_id: str
    agent: str
    prompt: str
    reply: str | None
    started_at: str
    ended_at: str | None
    ending: TurnEnding | None = None
    steps: list[str] = []  # call ids, the oldest first
    changes: list[ChangeView] = []  # net
    change_count: int = 0
    failures: int = 0  # of its steps
    undone_by: str | None = None


class AgentAway(Message):
    """What one agent did while no dashboard was open."""

    agent: str
    state: AgentState
    prompt: str | None = None  # of its latest turn
    ending: TurnEnding | None = None
    turns: int = 0
    steps: int = 0
    files: int = 0
    failures: int = 0
    expired: int = 0  # cards
    waiting_for: str | None = None


class GetTurns(Message):
    type: Literal["turns"] = "turns"
    agent: str | None = None
    most: int = Field(default=200, ge=1, le=10_000)  # the newest


class GetTurn(Message):
    type: Literal["turn"] = "turn"
    turn_id: str
    masked: bool = False  # as the audit is


class TurnList(Message):
    type: Literal["turns"] = "turns"
    turns: list[TurnView]  # the oldest first


class TurnDetail(Message):
    type: Literal["turn"] = "turn"
    turn: TurnView
    steps: list[StepView]
    diff: str  # net
