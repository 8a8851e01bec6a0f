"""Issues the tickets by which a client's shell finds this daemon, and takes them back."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from ..adapters.adapter import Adapter, Environment, Event
from ..client import frames, tickets
from ..places import Places, make_private, open_private


def issue(places: Places, adapter: Adapter, event: Event, environment: Environment, locations: bytes | None) -> None:
    """If that fails, the client's shell looks for the daemon by its directory, or the hook reports the outcome."""
    if not event.step.subject:
        return
    fields: dict[str, str | bytes] = {
        "v": tickets.VERSION,
        "workspace": str(places.workspace),
        "socket": str(places.tool_socket),
        "cwd": os.path.realpath(event.step.cwd),
        "variable": adapter.use_variable or adapter.session_variable,
        "value": _value(adapter, event.session, event.use_id),
        "digest": tickets.digest_of(event.step.subject),
    }
    if locations is not None:
        fields["locations"] = locations
    if adapter.use_variable:
        fields["shell"] = adapter.read_shell("bash", [], environment).argv[0]
    folder = tickets.folder_of(str(places.home))
    with suppress(OSError):
        make_private(folder)
        _remove_old(folder)
        with open(f"{folder}/{adapter.name}.{os.urandom(8).hex()}", "wb", opener=open_private) as file:
            file.write(frames.pack_fields(fields))


def take_back(places: Places, adapter: Adapter, session: str, use_id: str | None, subject: str | None) -> None:
    for ticket in tickets.of_client(str(places.home), adapter.name) if subject else ():
        is_ours = ticket.workspace == str(places.workspace) and ticket.value == _value(adapter, session, use_id)
        if is_ours and ticket.is_for(subject or ""):
            ticket.remove()
            return


def take_back_any(places: Places, adapter: Adapter, subjects: Sequence[str], session: str | None) -> None:
    for ticket in tickets.of_client(str(places.home), adapter.name):
        is_ours = ticket.workspace == str(places.workspace) and session in (None, ticket.value)
        if is_ours and any(map(ticket.is_for, subjects)):
            ticket.remove()


def _value(adapter: Adapter, session: str, use_id: str | None) -> str:
    return str(use_id) if adapter.use_variable else session


def _remove_old(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > tickets.LIFE_SECONDS:
                os.unlink(entry.path)
