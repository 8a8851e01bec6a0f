"""A ticket says that a hook has let a command through, and which workspace's daemon has the decision.

Tickets are in shellgate's home, which a client's sandbox can read and cannot write.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...places import Places, make_private, open_private

VERSION = 1
LIFE_SECONDS = 3600  # the client may still ask the person itself


class Ticket(NamedTuple):
    path: Path
    workspace: Path
    cwd: str
    issued_at: float

    def is_for(self, client: str, subject: str) -> bool:
        return self.path.name.startswith(_key(client, subject))


def issue(places: Places, client: str, session: str, subject: str, cwd: str) -> None:
    """`subject` is the command, or the client's id for the call where its shell is told that."""
    folder = _folder(places.home)
    make_private(folder)
    for old in folder.iterdir():
        with suppress(OSError):
            if not _is_fresh(old):
                old.unlink()
    content = {
        "v": VERSION,
        "client": client,
        "session": session,
        "workspace": str(places.workspace),
        "cwd": os.path.realpath(cwd),
    }
    with open(folder / f"{_key(client, subject)}-{os.urandom(4).hex()}", "w", opener=open_private) as file:
        json.dump(content, file)


def of_session(home: Path, client: str, session: str | None, cwd: str) -> list[Ticket]:
    """Those for this directory first, and then the newest. A shell that is told no session gets those of all."""
    found = []
    with suppress(OSError):
        for path in _folder(home).iterdir():
            with suppress(OSError, ValueError, KeyError):
                stored = json.loads(path.read_bytes())
                if stored["client"] == client and session in (None, stored["session"]) and _is_fresh(path):
                    found.append(Ticket(path, Path(stored["workspace"]), stored["cwd"], path.stat().st_mtime))
    here = os.path.realpath(cwd)
    return sorted(found, key=lambda ticket: (ticket.cwd == here, ticket.issued_at), reverse=True)


def take(tickets: list[Ticket], client: str, subject: str) -> Ticket | None:
    for ticket in tickets:
        if ticket.is_for(client, subject):
            with suppress(OSError):  # in a sandbox it stays, and the hook takes it back
                ticket.path.unlink()
            return ticket
    return None


def _folder(home: Path) -> Path:
    return home / "state" / "tickets"


def _key(client: str, subject: str) -> str:
    return hashlib.sha256(f"{client}\0{subject}".encode(errors="replace")).hexdigest()[:32]


def _is_fresh(path: Path) -> bool:
    return time.time() - path.stat().st_mtime < LIFE_SECONDS
