"""Keeps one dashboard up to date.

Nothing is queued. Changes only set a flag, and whenever the dashboard has read what it was sent, it gets the state
as it is then. So a slow or suspended dashboard sees fewer frames, and holds up nothing.
"""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from ..agents.presence import Presence
from ..control.events import Event, Frame, LogLines
from ..control.items import Window
from ..loop.changes import Changes
from ..loop.sockets import write_if_open
from ..loop.tasks import StartTask, keep_doing
from ..output.rows import Row
from ..output.screen import Screen
from .views import Views

FRAME_SECONDS = 1 / 15
ECHO_SECONDS = 1 / 120  # between the frames that follow a request, such as a typed key
ECHO_FRAMES = 3


class _Watched:
    def __init__(self, shell_id: str, screen: Screen, window: Window) -> None:
        self.screen, self._shell_id, self._window = screen, shell_id, window
        self._seen = -1
        self._rows: list[Row] = []
        self._shape: object = None

    def frame(self) -> Frame | None:
        if self._seen == self.screen.changes.count:
            return None
        self._seen = self.screen.changes.count
        view = self.screen.view(self._window.height, self._window.top)
        changed = {y: row for y, row in enumerate(view.rows) if y >= len(self._rows) or self._rows[y] != row}
        shape = (len(view.rows), view.cursor, view.full_screen, view.total, view.wants_mouse)
        if not changed and shape == self._shape:
            return None
        self._rows, self._shape = view.rows, shape
        return Frame(
            shell_id=self._shell_id,
            top=view.top,
            total=view.total,
            height=len(view.rows),
            rows=changed,
            cursor=view.cursor,
            full_screen=view.full_screen,
            wants_mouse=view.wants_mouse,
        )


class Viewer:
    def __init__(
        self, *, views: Views, presence: Presence, changes: Changes, start_task: StartTask, writer: asyncio.StreamWriter
    ) -> None:
        self._views, self._presence, self._changes = views, presence, changes
        self._start_task, self._writer = start_task, writer
        self._watching = ExitStack()
        self._changed, self._requests = asyncio.Event(), Changes()
        self._task: asyncio.Task[None] | None = None
        self._in_view = False
        self._seen = -1
        self._quick_frames = 0
        self._sent: dict[str, Event] = {}
        self._lines_sent = (0, 0)
        self._windows: dict[str, Window] = {}
        self._watched: dict[str, _Watched] = {}

    def subscribe(self, in_view: bool) -> None:
        """A workspace that is not in view sends only its lists, and may stop for idleness."""
        self._changes.listeners.add(self._changed.set)
        if not self._task:
            self._presence.subscribers += 1
            self._task = self._start_task(keep_doing(self._send))
        self._set_in_view(in_view)
        self._lines_sent = (0, 0)
        self._changes.announce()

    def watch(self, windows: dict[str, Window]) -> None:
        self._windows = windows
        self._find_screens(keep={})
        self._changed.set()

    def hurry(self) -> None:
        self._quick_frames = ECHO_FRAMES
        self._requests.announce()

    def close(self) -> None:
        self._changes.listeners.discard(self._changed.set)
        self._set_in_view(False)
        if self._task:
            self._presence.subscribers -= 1
            self._task.cancel()

    def _set_in_view(self, in_view: bool) -> None:
        if in_view and not self._in_view:
            self._watching.enter_context(self._presence.watching())
        self._in_view = in_view
        if not in_view:
            self._watching.close()
            self.watch({})

    def _find_screens(self, keep: dict[str, _Watched]) -> None:
        """Between two frames, a shell can be closed and another one made under its id."""
        for watched in self._watched.values():
            watched.screen.changes.listeners.discard(self._changed.set)
        self._watched = {}
        for name, shown in self._views.watchable().items():
            if window := self._windows.get(name):
                is_known = name in keep and keep[name].screen is shown.screen
                self._watched[name] = keep[name] if is_known else _Watched(name, shown.screen, window)
                shown.screen.changes.listeners.add(self._changed.set)

    async def _send(self) -> None:
        self._seen, self._sent = -1, {}  # after a failure, what was thought sent may not have been
        self.watch(self._windows)
        with suppress(ConnectionError):
            while await self._changed.wait():
                self._changed.clear()
                write_if_open(self._writer, b"".join(event.encode() for event in self._news()))
                await self._writer.drain()
                self._quick_frames -= 1
                pause = ECHO_SECONDS if self._quick_frames > 0 else FRAME_SECONDS
                await self._requests.after(self._requests.count, pause)

    def _news(self) -> Iterator[Event]:
        if self._seen != self._changes.count:
            self._seen = self._changes.count
            self._find_screens(keep=self._watched)
            for event in self._views.lists():
                if event != self._sent.get(event.type):
                    self._sent[event.type] = event
                    yield event
        log, audit = self._views.log, self._views.audit
        if self._in_view and self._lines_sent != (log.total, audit.total):
            yield LogLines(log=log.since(self._lines_sent[0]), audit=audit.since(self._lines_sent[1]))
            self._lines_sent = log.total, audit.total
        yield from filter(None, (watched.frame() for watched in self._watched.values()))
