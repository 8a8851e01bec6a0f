"""Turns HTTP on and off, as the settings and `shellgate pair` say."""

import asyncio
import errno
import logging
import socket
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from .. import __version__
from ..agents.presence import Presence
from ..chat import BRIDGE_PROTOCOL
from ..control.replies import Pairing
from ..errors import Refusal
from ..places import Places
from ..records import stored
from ..service.assembly import Service
from ..settings.live import LiveSettings
from .keys import Keys

if TYPE_CHECKING:
    from .server import HttpServer

ADDRESS = "127.0.0.1"
PORTS_TRIED = 10

NewServer = Callable[[Keys, socket.socket], Awaitable["HttpServer"]]
log = logging.getLogger(__name__)


class _State(BaseModel):
    v: Literal[1] = 1
    paired: bool = False
    port: int = 0  # the last one served
    asked: int = -1  # `http.port` at that time


class Gateway:
    def __init__(self, *, places: Places, settings: LiveSettings, presence: Presence, new_server: NewServer) -> None:
        self._settings, self._presence, self._new_server = settings, presence, new_server
        self._path = places.state_file("pairing")
        self._state = stored.load(self._path, _State)
        self.keys = Keys(places.state_file("token"))
        self._server: HttpServer | None = None
        self._switching = asyncio.Lock()

    @property
    def port(self) -> int | None:
        return self._server.port if self._server else None

    async def start(self) -> None:
        """A port that cannot be had is no reason to leave the shells unserved."""
        try:
            await self._switch(pair=False)
        except Refusal as refusal:
            log.error("%s", refusal)

    async def follow_settings(self) -> None:
        """Runs for ever."""
        async for _ in self._settings.changes.each():
            await self.start()

    async def pair(self, site_url: str | None) -> Pairing:
        self._presence.note_activity()
        await self._switch(pair=True)
        seconds = self._settings.now.timeouts.bridge_code_ttl_seconds
        code = self.keys.issue(seconds, site_url)
        return Pairing(
            url=f"http://{ADDRESS}:{self.port}/bridge?bridgeCode={code}",
            port=self._state.port,
            bridge_code=code,
            expires_in_ms=seconds * 1000,
            version=__version__,
            bridge_protocol_version=BRIDGE_PROTOCOL,
        )

    async def unpair(self) -> None:
        self.keys.codes.clear()
        async with self._switching:
            self._store(paired=False)
        await self.start()

    def rotate_token(self) -> None:
        self.keys.token.rotate()
        self.keys.codes.clear()
        if self._server:
            self._server.cut_off()
        log.info("the HTTP token was replaced")

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.close()
            log.info("HTTP is off")

    async def _switch(self, *, pair: bool) -> None:
        async with self._switching:
            http = self._settings.now.http
            paired = pair or self._state.paired  # read under the lock, since a `pair` may be on its way
            is_wanted = paired or http.enabled
            if not is_wanted or http.port != self._state.asked:
                await self.close()
            if is_wanted and not self._server:
                self._store(port=await self._open(http.port), asked=http.port)
            self._store(paired=paired)

    def _store(self, **changed: int) -> None:
        if (state := self._state.model_copy(update=changed)) != self._state:
            self._state = state
            stored.save(self._path, state)

    async def _open(self, asked: int) -> int:
        self.keys.token.load()  # now, so that no request fails for a token that cannot be stored
        ports = list(range(asked, min(asked + PORTS_TRIED, 1 << 16))) if asked else [0]
        if asked == self._state.asked:  # a paired browser looks for it where it was
            ports.insert(0, self._state.port)
        listening = _listen(ports)
        try:
            server = await self._new_server(self.keys, listening)
            await server.start()
        except BaseException:
            listening.close()
            raise
        self._server = server
        log.info("HTTP is on %s:%d", ADDRESS, server.port)
        return server.port


def http_server_of(service: Service) -> NewServer:
    async def new_server(keys: Keys, listening: socket.socket) -> "HttpServer":
        server_class = await asyncio.to_thread(_import_server)
        return server_class(service=service, keys=keys, listening=listening)

    return new_server


def _import_server() -> type["HttpServer"]:
    from .server import HttpServer

    return HttpServer


def _listen(ports: list[int]) -> socket.socket:
    for port in ports:
        # asyncio turns Nagle's delay off only for a socket that names its protocol.
        listening = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listening.bind((ADDRESS, port))
            listening.listen()
        except OSError as error:
            listening.close()
            if error.errno != errno.EADDRINUSE:
                raise Refusal(f"HTTP cannot use the port {port}: {error.strerror}. Change http.port.") from None
        else:
            return listening
    raise Refusal(f"HTTP cannot start: the ports {min(ports)} to {max(ports)} are all in use. Change http.port.")
