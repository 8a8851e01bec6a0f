"""What has really arrived from each client that is set up: its hook, its shell, and whether the two agreed."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from ..places import Places
from . import stored


class Arrival(StrEnum):
    """Of one command."""

    AGREED = "agreed"
    HOOK_ONLY = "hook-only"
    SHELL_ONLY = "shell-only"
    DISAGREED = "disagreed"  # the shell got another command than the hook had let through


class ClientRecord(BaseModel):
    last_at: float = 0
    last: Arrival | None = None
    times: int = 0  # in a row
    was_steady: bool = False  # several commands in a row had agreed
    problem: str = ""
    fix: str = ""
    is_told: bool = False  # a dashboard has shown the problem


class Stored(BaseModel):
    v: Literal[1] = 1
    clients: dict[str, ClientRecord] = {}


def latest(places: Places, client: str) -> ClientRecord | None:
    """Of this workspace, or else of the one where the client was last used."""
    if here := stored.load(places.state_file("arrivals"), Stored).clients.get(client):
        return here
    records = [stored.load(path, Stored).clients.get(client) for path in places.state.glob("arrivals-*.json")]
    return max(filter(None, records), key=lambda record: record.last_at, default=None)
