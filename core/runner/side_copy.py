"""The pump's line to the daemon. A daemon that is slow loses the oldest output, and is told how much."""

import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ..client import frames
from ..errors import Refusal

MAX_WAITING_BYTES = 2 << 20


class SideCopy:
    def __init__(self, daemon: socket.socket) -> None:
        self.is_over = threading.Event()  # the daemon has recorded the end, or is gone
        self._daemon = daemon
        self._changed = threading.Condition()
        self._output: deque[bytes] = deque()
        self._news: dict[bytes, bytes] = {}  # only the last of each kind counts
        self._waiting_bytes = self._dropped_bytes = 0

    def add_output(self, data: bytes) -> None:
        with self._changed:
            if self.is_over.is_set():
                return
            self._output.append(data)
            self._waiting_bytes += len(data)
            while self._waiting_bytes > MAX_WAITING_BYTES:
                dropped = len(self._output.popleft())
                self._waiting_bytes -= dropped
                self._dropped_bytes += dropped
            self._changed.notify()

    def tell(self, kind: bytes, number: int = 0) -> None:
        with self._changed:
            self._news[kind] = b"%d" % number
            self._changed.notify()

    def keep_sending(self) -> None:
        with suppress(OSError):
            while True:
                self._daemon.sendall(self._take())

    def received(self) -> Iterator[tuple[bytes, bytes]]:
        with suppress(OSError, Refusal):
            while True:
                yield frames.receive(self._daemon)
        self.is_over.set()

    def _take(self) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: self._output or self._news)
            output = b"".join(self._output)
            news = self._news
            dropped = self._dropped_bytes
            self._output.clear()
            self._news = {}
            self._waiting_bytes = self._dropped_bytes = 0
        parts = [frames.frame(frames.DROPPED, b"%d" % dropped)] if dropped else []
        for start in range(0, len(output), frames.MAX_BYTES):
            parts.append(frames.frame(frames.OUTPUT, output[start : start + frames.MAX_BYTES]))
        parts += [frames.frame(kind, body) for kind, body in news.items()]
        return b"".join(parts)
