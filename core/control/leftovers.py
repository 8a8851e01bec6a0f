"""The messages about the processes that agents' commands have left running."""

from typing import Literal

from .message import Message


class LeftoverView(Message):
    agent: str
    command: str
    pid: int
    ports: list[int]  # on which it, or a descendant, listens
    started_at: str
    age_seconds: int
    workspace: str
    birth: float  # as the system has it. With the pid, it names exactly one process.


class GetLeftovers(Message):
    type: Literal["leftovers"] = "leftovers"


class StopLeftover(Message):
    """Ends it and its descendants. The reply comes when they are gone."""

    type: Literal["stop-leftover"] = "stop-leftover"
    pid: int
    birth: float


class LeftoverList(Message):
    type: Literal["leftovers"] = "leftovers"
    leftovers: list[LeftoverView]  # the oldest first
