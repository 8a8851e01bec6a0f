"""`shellgate mcp`: passes lines between standard input and output and the daemon, and outlives its restarts.

Clients do not reconnect a dead server. So when the daemon goes away, open calls are answered `interrupted`, and the
next request starts a new daemon and repeats the client's handshake. No call is ever sent twice.
"""

import json
import os
import re
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

from ..errors import Refusal
from ..places import Places
from . import cancelling, launch, wire

LAST_REPLIES_SECONDS = 1.0  # after the end of input, as with `echo ... | shellgate mcp`
_REPLAYED_ID = "shellgate-replayed"
_OWN_LINE = re.compile(rb'\{"jsonrpc": ?"2.0", ?"id": ?(?:null|"%s")' % _REPLAYED_ID.encode())  # may be for the relay


class Relay:
    def __init__(self, places: Places, max_chars: int | None, output: BinaryIO, **options: object) -> None:
        """`options` go to the daemon with the hello."""
        self._places, self._output = places, output
        self._hello = wire.hello(os.urandom(8).hex(), None, max_chars, **options)
        self._handshake = b""
        self._client_name = ""
        self._daemon: socket.socket | None = None
        self._open: dict[wire.RequestId, tuple[dict[str, Any], float]] = {}  # a request, and when it was sent
        self._lock, self._sending = threading.Condition(), threading.Lock()

    def run(self, source: BinaryIO) -> None:
        while line := source.readline(wire.MAX_MESSAGE_BYTES + 1):
            if len(line) > wire.MAX_MESSAGE_BYTES and not line.endswith(b"\n"):
                self._write(wire.too_long(line, _skip_line(source, line)))
            elif line.strip():
                self._forward(line if line.endswith(b"\n") else line + b"\n")
        with self._lock:
            self._lock.wait_for(lambda: not self._open, LAST_REPLIES_SECONDS)

    def _forward(self, line: bytes) -> None:
        message = _parse(line)
        method, request_id = message.get("method"), _id(message)
        is_request = isinstance(method, str) and request_id is not None
        with self._lock:
            cancelled = _id(message.get("params"), "requestId")
            if method == "notifications/cancelled" and cancelled is not None:
                self._open.pop(cancelled, None)
            if self._daemon is None and message and not is_request:
                return
            if self._daemon is None and self._handshake and method == "ping":  # no reason to wake an idle daemon
                self._write(wire.encode(id=request_id, result={}))
                return
            try:
                daemon = self._daemon or self._connect()
            except (Refusal, OSError) as refusal:
                print(refusal, file=sys.stderr)
                self._write(wire.error(request_id, wire.INTERNAL_ERROR, str(refusal)))
                return
            if request_id is not None and isinstance(method, str):
                self._open[request_id] = message, time.time()
        if method == "initialize":
            with suppress(LookupError, TypeError):
                self._client_name = str(message["params"]["clientInfo"]["name"])
        with suppress(OSError), self._sending:  # the reading thread answers for a daemon that is gone
            daemon.sendall(line)
        if method == "tools/call" and isinstance(message.get("params"), dict):
            cancelling.watch(self._client_name, message, lambda: request_id in self._open, self._forward)

    def _connect(self) -> socket.socket:
        daemon = launch.connect(self._places)
        with suppress(OSError):  # the reading thread finds out why
            daemon.sendall(self._hello + self._handshake)
        self._daemon = daemon
        threading.Thread(target=self._pass_back, args=(daemon,), daemon=True).start()
        return daemon

    def _pass_back(self, daemon: socket.socket) -> None:
        turned_away = ""
        with suppress(OSError), daemon, daemon.makefile("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                own = _parse(line) if _OWN_LINE.match(line) else {}
                if own.get("error", {}).get("code") == wire.TURNED_AWAY:
                    turned_away = own["error"]["message"]
                    break
                with self._lock:
                    if own.get("id") != _REPLAYED_ID:
                        self._write(line)  # first, so that the client reads it while it is parsed here
                    if "method" not in (message := _parse(line)) and (request_id := _id(message)) is not None:
                        self._answered(request_id, is_accepted="result" in message)
        self._answer_open_requests(turned_away)

    def _answered(self, request_id: wire.RequestId, is_accepted: bool) -> None:
        request, _ = self._open.pop(request_id, ({}, 0))
        if is_accepted and request.get("method") == "initialize":  # after a refusal a client goes on without one
            again = wire.encode(id=_REPLAYED_ID, method="initialize", params=request.get("params"))
            self._handshake = again + wire.encode(method="notifications/initialized")
        self._lock.notify()

    def _answer_open_requests(self, turned_away: str) -> None:
        """The connection has ended. `turned_away` is the daemon's reason, if it never took it."""
        with self._lock:
            self._daemon = None
            for request_id, (request, sent_at) in self._open.items():
                if turned_away:
                    self._write(wire.error(request_id, wire.INTERNAL_ERROR, turned_away))
                else:
                    self._write(_interrupted(self._places, request_id, request, sent_at))
            self._open.clear()
            self._lock.notify()

    def _write(self, line: bytes) -> None:
        with self._lock:
            try:
                self._output.write(line)
                self._output.flush()
            except OSError:
                os._exit(0)  # the client is gone, and the other thread may be blocked on its input


def _interrupted(places: Places, request_id: wire.RequestId, request: dict[str, Any], sent_at: float) -> bytes:
    from .lost_calls import reason_for

    if request["method"] != "tools/call":
        return wire.error(request_id, wire.INTERNAL_ERROR, "The shellgate daemon went away. Send the request again.")
    params = request.get("params")
    reason = reason_for(places, params.get("arguments") if isinstance(params, dict) else None, sent_at)
    result = {
        "content": [{"type": "text", "text": reason}],
        "structuredContent": {"callId": None, "status": "interrupted", "reasons": [reason]},
        "isError": True,
        "resultType": "complete",
    }
    return wire.encode(id=request_id, result=result)


def _parse(line: bytes) -> dict[str, Any]:
    """Empty for a line that is no JSON object. The daemon says what is wrong with it."""
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}


def _id(message: object, key: str = "id") -> wire.RequestId | None:
    found = message.get(key) if isinstance(message, dict) else None
    return found if isinstance(found, int | str) else None


def _skip_line(source: BinaryIO, end: bytes) -> bytes:
    """Reads past the rest of a line, and gives its last bytes."""
    while not end.endswith(b"\n") and (more := source.readline(1 << 20)):
        end = end[-wire.EDGE_BYTES :] + more
    return end[-wire.EDGE_BYTES :]
