"""Who sees a client's screen: at most one person, and any watchers.

- The client never waits for a viewer. One that falls behind misses output, and later gets a redraw.
- A question to the terminal is answered once: by the person's if it was sent there, else by the emulator.
- A key's echo comes first. Watchers get their news in batches, and the emulator catches up when it is needed.
"""

from . import protocol
from .keyboard import Keyboard
from .protocol import Size, frame
from .screen import Screen
from .timers import Timers
from .viewer import Viewer

BATCH_SECONDS = 0.01

_FOCUS_IN, _FOCUS_OUT = b"\x1b[I", b"\x1b[O"


class Audience:
    def __init__(self, screen: Screen, keyboard: Keyboard, timers: Timers) -> None:
        self._screen, self._keyboard, self._timers = screen, keyboard, timers
        self.viewers: list[Viewer] = []
        self.person: Viewer | None = None
        self._told_typing = keyboard.typing

    def watch(self, viewer: Viewer) -> None:
        viewer.is_watching = True
        self._redraw(viewer, with_history=True)

    def attach(self, viewer: Viewer) -> None:
        """Two terminals would both answer the client, and disagree on the size. So the newer takes over."""
        if old := self.person:
            self._detach(old)
            old.send(frame(protocol.REPLACED))
        self.person = viewer
        self._keyboard.note_attached(True)
        self.watch(viewer)
        self._report_focus(_FOCUS_IN)

    def remove(self, viewer: Viewer) -> None:
        if viewer is self.person:
            self._detach(viewer)
        self._keyboard.cancel(viewer)
        self.viewers.remove(viewer)
        viewer.connection.close()

    def show(self, output: bytes) -> None:
        output_frame = frame(protocol.OUTPUT, output)
        person = self.person
        if not (person and self._offer(person, output_frame)):
            self._keyboard.answer(self._screen.feed(output))
        elif person.has_unsent:
            person.owe_for_last(self._screen.feed(output))
        else:
            self._screen.feed_later(output)
        self._tell_watchers(output_frame)

    def resize(self, size: Size) -> None:
        self._screen.resize(size)
        self._tell_watchers(frame(protocol.RESIZED, size.pack()))

    def catch_up(self) -> None:
        """After each round of the loop."""
        if self._told_typing is not self._keyboard.typing:
            self._start_batch()
        for viewer in self.viewers:
            if viewer.is_watching and viewer.is_stale and not (viewer.has_unsent or viewer.is_broken):
                self._redraw(viewer, with_history=False)  # which is quick, so that a flood is not held up

    def say_goodbye(self, code: int) -> None:
        for viewer in self.viewers:
            if viewer.is_watching and viewer.is_stale:
                self._redraw(viewer, with_history=False)
            viewer.send(protocol.frame_of_fields(protocol.EXITED, code=code))

    def _detach(self, person: Viewer) -> None:
        self.person = None
        person.is_watching = False
        self._keyboard.note_attached(False)
        self._keyboard.answer(person.drop_output())
        self._report_focus(_FOCUS_OUT)

    def _tell_watchers(self, news: bytes) -> None:
        for viewer in self.viewers:
            if viewer.is_watching and viewer is not self.person:
                self._offer(viewer, news, may_wait=True)
                self._start_batch()

    def _start_batch(self) -> None:
        if "batch" not in self._timers:
            self._timers.set("batch", BATCH_SECONDS, self._send_batch)

    def _send_batch(self) -> None:
        if self._told_typing is not self._keyboard.typing:
            self._told_typing = self._keyboard.typing
            self._tell_watchers(self._typing_frame())
        self._timers.cancel("batch")
        for viewer in self.viewers:
            viewer.flush()

    def _offer(self, viewer: Viewer, news: bytes, *, may_wait: bool = False) -> bool:
        """Whether the viewer will get it."""
        if viewer.is_too_far_behind:
            self._keyboard.answer(viewer.drop_output())
        if not viewer.is_stale:
            viewer.send(news, may_wait=may_wait)
        return not (viewer.is_stale or viewer.is_broken)

    def _redraw(self, viewer: Viewer, *, with_history: bool) -> None:
        viewer.is_stale = False
        viewer.send(frame(protocol.REDRAW, self._screen.size.pack() + self._screen.redraw(with_history=with_history)))
        if viewer is not self.person:
            viewer.send(self._typing_frame())

    def _typing_frame(self) -> bytes:
        return protocol.frame_of_fields(protocol.TYPING, **self._keyboard.typing._asdict())

    def _report_focus(self, report: bytes) -> None:
        if self._screen.reports_focus:
            self._keyboard.answer(report)
