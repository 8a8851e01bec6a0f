"""A ticket says that a hook has let a command through, and which daemon has the decision.

The daemon writes them, in shellgate's home, which a client's sandbox can read and cannot write.
"""

import os
import time
from collections.abc import Mapping

from . import frames

VERSION = "2"
LIFE_SECONDS = 3600  # the client may still ask the person itself


class Ticket:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            packed = frames.unpack_fields(file.read())
            self.issued_at = os.fstat(file.fileno()).st_mtime
        self.locations = packed.pop("locations", None)  # of the secrets to hide; None if there is to be no masking
        fields = {name: os.fsdecode(value) for name, value in packed.items()}
        if fields["v"] != VERSION:
            raise ValueError(path)
        self.path = path
        self.workspace = fields["workspace"]
        self.socket = fields["socket"]
        self.cwd = fields["cwd"]
        self.variable = fields["variable"]  # that the client gives the command's shell, if it gives one
        self.value = fields["value"]
        self.shell = fields.get("shell")  # what to run, if `value` names one call and the hook is the whole gate
        self._digest = fields["digest"]

    def is_for(self, subject: str) -> bool:
        return self._digest == digest_of(subject)

    def remove(self) -> None:
        """In a sandbox it stays, and the daemon takes it back."""
        try:
            os.unlink(self.path)
        except OSError:
            return


def folder_of(home: str) -> str:
    return f"{home}/state/tickets"


def digest_of(subject: str) -> str:
    import hashlib  # which a shell that reaches the daemon does without

    return hashlib.sha256(subject.encode(errors="replace")).hexdigest()


def for_shell(home: str, client: str, environment: Mapping[str, str], cwd: str) -> list[Ticket]:
    """Those that may be for a shell that has started so: those for its directory first, and then the newest."""
    here = os.path.realpath(cwd)
    found = []
    for ticket in of_client(home, client):
        value = environment.get(ticket.variable)
        if value == ticket.value or (value is None and ticket.cwd == here):
            found.append(ticket)
    return sorted(found, key=lambda ticket: (ticket.cwd == here, ticket.issued_at), reverse=True)


def of_client(home: str, client: str) -> list[Ticket]:
    folder = folder_of(home)
    found = []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.startswith(f"{client}."):
            try:
                found.append(Ticket(f"{folder}/{name}"))
            except (OSError, ValueError, KeyError):
                continue  # it has just been taken, or is being written
    return [ticket for ticket in found if time.time() - ticket.issued_at < LIFE_SECONDS]
