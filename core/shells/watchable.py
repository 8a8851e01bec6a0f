"""What a person can look at: a shell, the console of a client's commands that have none, or a hosted client."""

from collections.abc import Sequence
from typing import Literal, Protocol

from ..output.screen import Screen
from ..processes.execution import Execution
from ..processes.identity import Client

Status = Literal["idle", "busy", "waiting-for-input", "crashed"]


class Watchable(Protocol):
    screen: Screen
    held: bool  # by a person

    @property
    def id(self) -> str: ...

    @property
    def client(self) -> str: ...

    @property
    def started_by(self) -> Client: ...

    @property
    def has_terminal(self) -> bool: ...

    @property
    def history(self) -> Sequence[Execution]: ...

    @property
    def last(self) -> Execution | None:
        """The command that runs, else the one that ran last."""

    @property
    def status(self) -> Status: ...

    @property
    def sandbox(self) -> str | None: ...

    def directory_now(self) -> str: ...
