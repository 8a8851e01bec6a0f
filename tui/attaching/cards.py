"""Which cards wait, in every daemon of this home. Nothing here blocks, so a daemon in trouble delays no key."""

import socket
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ...core.control.events import Cards
from ...core.control.message import MAX_MESSAGE_BYTES
from ...core.control.requests import Subscribe
from ...core.errors import Refusal
from ...core.places import Places

LOOK_SECONDS = 1.0  # between looks for daemons that have started
READ_BYTES = 64 << 10

_CARDS = b'{"type":"cards"'  # other events are not worth parsing between two keys


class _Link:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.unfinished = bytearray()
        self.call_ids: set[str] = set()


class WaitingCards:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._links: dict[Path, _Link] = {}
        self._subscription = Subscribe(in_view=False).encode()

    @property
    def call_ids(self) -> set[str]:
        return {call_id for link in self._links.values() for call_id in link.call_ids}

    @property
    def connections(self) -> list[socket.socket]:
        return [link.connection for link in self._links.values()]

    def look_for_daemons(self) -> None:
        with suppress(OSError, Refusal):
            self._places.check_sockets()
            for path in set(self._places.control_sockets()) - self._links.keys():
                self._connect(path)

    def read(self, connection: socket.socket) -> None:
        path, link = next(pair for pair in self._links.items() if pair[1].connection is connection)
        try:
            data = connection.recv(READ_BYTES)
        except OSError:
            data = b""
        if not data or len(link.unfinished) > MAX_MESSAGE_BYTES:
            self._links.pop(path).connection.close()
            return
        link.unfinished += data
        if b"\n" not in data:
            return
        *lines, link.unfinished = link.unfinished.split(b"\n")
        for line in lines:
            if line.startswith(_CARDS):
                with suppress(ValidationError):  # the daemon is another version
                    link.call_ids = {card.call_id for card in Cards.model_validate_json(line).cards}

    def close(self) -> None:
        for connection in self.connections:
            connection.close()

    def _connect(self, path: Path) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.setblocking(False)
        try:
            connection.connect(str(path))
            connection.send(self._subscription)
        except OSError:
            connection.close()
        else:
            self._links[path] = _Link(connection)
