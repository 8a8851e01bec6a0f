"""A keeper's socket and lock, and the check of who connects."""

import fcntl
import os
import socket
import time
from contextlib import suppress

from .. import addresses
from ..errors import Refusal
from ..places import lock_holder, make_private, open_private
from . import peers, protocol
from .launch import Site

_RETRY_SECONDS = 0.01
_FOR_AGENTS = b"Only the person can reach a hosted agent, and an agent started this process. Use your own terminal."


class Listener:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._path, self._lock_path = site.socket, site.lock
        self._lock = open_private(self._lock_path, os.O_RDWR | os.O_CREAT)
        while not _try_lock(self._lock):  # whoever looks at it holds it for a moment
            if lock_holder(self._lock_path):
                raise Refusal("That agent runs already. `shellgate attach NAME` reaches it.")
            time.sleep(_RETRY_SECONDS)
        os.ftruncate(self._lock, 0)
        try:
            os.write(self._lock, b"%d" % os.getpid())
            self.socket = self._listen()
        except OSError:
            self.remove()
            raise

    def accept(self) -> socket.socket | None:
        """None if the peer was refused, or has gone."""
        try:
            connection, _ = self.socket.accept()
        except OSError:
            return None
        with suppress(OSError):
            if peers.is_welcome(connection, self._site):
                return connection
        refuse(connection, _FOR_AGENTS)
        return None

    def restore(self) -> None:
        """Makes the socket again, if it was removed."""
        with suppress(OSError):
            make_private(self._path.parent)
            if addresses.is_private(str(self._path.parent)) and not self._path.exists():
                old, self.socket = self.socket, self._listen()
                old.close()

    def remove(self) -> None:
        for path in (self._path, self._lock_path):
            with suppress(OSError):
                path.unlink()

    def _listen(self) -> socket.socket:
        self._path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self._path))
        self._path.chmod(0o600)
        listener.listen()
        listener.setblocking(False)
        return listener


def refuse(connection: socket.socket, reason: bytes) -> None:
    with connection, suppress(OSError):
        connection.send(protocol.frame(protocol.REFUSED, reason))


def _try_lock(file: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
