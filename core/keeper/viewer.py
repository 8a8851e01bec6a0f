"""One connection to a keeper. Nothing here waits for the other side."""

import socket
from collections import deque
from contextlib import suppress

from . import protocol

MAX_BEHIND_BYTES = 512 << 10  # of output; past it, the viewer gets a redraw once it has caught up
MAX_QUEUED_FRAMES = 2048
BATCH_BYTES = 2 << 10
READ_BYTES = 64 << 10


class Viewer:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.is_watching = False  # whether it gets the screen
        self.is_stale = False  # it has missed output, and gets no more until a redraw
        self.is_broken = False
        self._decoder = protocol.Decoder(protocol.MAX_REQUEST_BYTES)
        self._sending = memoryview(b"")
        # Each frame with the emulator's answers to the questions in it, which are owed if it is never sent.
        self._queue: deque[tuple[bytes, bytes]] = deque()
        self._queued_bytes = 0

    @property
    def has_unsent(self) -> bool:
        return bool(self._sending) and not self.is_broken

    @property
    def is_too_far_behind(self) -> bool:
        return self._queued_bytes > MAX_BEHIND_BYTES or len(self._queue) > MAX_QUEUED_FRAMES // 2

    def fileno(self) -> int:
        return self.connection.fileno()

    def receive(self) -> list[tuple[bytes, bytes]] | None:
        """None once it has left. Raises ValueError for what is no frame."""
        try:
            data = self.connection.recv(READ_BYTES)
        except BlockingIOError:
            return []
        except OSError:
            return None
        return self._decoder.feed(data) if data else None

    def send(self, frame: bytes, *, may_wait: bool = False) -> None:
        """With `may_wait`, a small frame is left for the next `flush`."""
        if len(self._queue) >= MAX_QUEUED_FRAMES:  # it asks and asks, and reads nothing
            self.hang_up()
        if not self.is_broken:
            self._queue.append((frame, b""))
            self._queued_bytes += len(frame)
            if not may_wait or self._queued_bytes > BATCH_BYTES:
                self.flush()

    def owe_for_last(self, answers: bytes) -> None:
        if self._queue:
            self._queue[-1] = self._queue[-1][0], answers

    def drop_output(self) -> bytes:
        """Forgets the queued frames that a redraw makes up for. Gives the answers that are now owed."""
        owed = b"".join(answers for _, answers in self._queue)
        made_up_for = (protocol.OUTPUT, protocol.REDRAW, protocol.RESIZED, protocol.TYPING)
        self._queue = deque(entry for entry in self._queue if not entry[0].startswith(made_up_for))
        self._queued_bytes = sum(len(frame) for frame, _ in self._queue)
        self.is_stale = True
        return owed

    def flush(self) -> None:
        while self._sending or self._queue:
            if not self._sending:
                self._sending = memoryview(self._queue.popleft()[0])
                self._queued_bytes -= len(self._sending)
            try:
                sent = self.connection.send(self._sending)
            except BlockingIOError:
                return
            except OSError:
                self.hang_up()
                return
            self._sending = self._sending[sent:] or memoryview(b"")

    def hang_up(self) -> None:
        """What it has sent can still be read, up to the end that tells the keeper to let go of it."""
        self.is_broken = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
