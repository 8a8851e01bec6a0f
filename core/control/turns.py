"""The messages about turns. A turn is what an agent did for one prompt."""

import re
from typing import Literal

from pydantic import Field

from .items import AgentState, ChangeView, StepView, TurnEnding
from .message import Message

ID_PREFIX = "turn-"
MAX_TURNS = 10_000  # in one list
_ID = re.compile(rf"{ID_PREFIX}[0-9a-f]+")


def is_turn_id(word: str) -> bool:
    """As opposed to a step's id, or a file such as `turn-left.svg`."""
    return bool(_ID.fullmatch(word))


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
    has_lost_steps: bool = False  # its first ones have been pruned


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
    most: int = Field(default=200, ge=1, le=MAX_TURNS)  # the newest


class GetTurn(Message):
    type: Literal["turn"] = "turn"
    turn_id: str
    since: bool = False  # the diff is that of it and of everybody's steps after it
    masked: bool = False  # as the audit is


class TurnList(Message):
    type: Literal["turns"] = "turns"
    turns: list[TurnView]  # the oldest first


class TurnDetail(Message):
    type: Literal["turn"] = "turn"
    turn: TurnView
    steps: list[StepView]
    diff: str  # net
