"""Who is there: the clients, the dashboards, and when anybody last did anything.

A client with a connection of its own is present for as long as that lasts. One that comes and goes with every call
(`cli`, a hook, HTTP) is known by its name, and stays present until too many others have been seen since.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..loop.changes import Changes
from ..processes.identity import Client

MAX_NAMED_CLIENTS = 1000


class Presence:
    def __init__(self, changes: Changes, on_leave: Callable[[str], object]) -> None:
        """`on_leave` gets the id of a client that has gone."""
        self.dashboards = 0  # those that have this workspace in view
        self.subscribers = 0  # those too that have another in view, since they show its cards all the same
        self.last_activity = time.monotonic()
        self.on_unwatched: Callable[[], object] = lambda: None  # called when the last of `dashboards` has gone
        self._changes = changes
        self._on_leave = on_leave
        self._connections: Counter[str] = Counter()
        self._named: dict[str, None] = {}  # the one that has been silent longest comes first

    def __contains__(self, client_id: str) -> bool:
        return client_id in self._connections or client_id in self._named

    @contextmanager
    def connected(self, client: Client) -> Iterator[None]:
        self._connections[client.id] += 1
        try:
            yield
        finally:
            self._connections -= Counter([client.id])
            self._check_left(client.id)

    def seen(self, client: Client) -> Client:
        self._named.pop(client.id, None)
        self._named[client.id] = None
        if len(self._named) > MAX_NAMED_CLIENTS:
            oldest = next(iter(self._named))
            del self._named[oldest]
            self._check_left(oldest)
        return client

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._count_dashboard(1)
        try:
            yield
        finally:
            self._count_dashboard(-1)

    def note_activity(self) -> None:
        self.last_activity = time.monotonic()

    def _count_dashboard(self, more: int) -> None:
        self.dashboards += more
        if not self.dashboards:
            self.on_unwatched()
        self.note_activity()
        self._changes.announce()

    def _check_left(self, client_id: str) -> None:
        if client_id not in self:
            self._on_leave(client_id)
            self._changes.announce()
