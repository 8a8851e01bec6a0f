"""shellgate as a client's shell. It is started as `HOME/clients/CLIENT/NAME`, and that path says for whom.

A hook's ticket leads it to the daemon, which reads the client's wrapper. Only with no ticket or no daemon does it load
the adapter itself.
"""

from __future__ import annotations

import os
import socket

from ..client import frames, locations, tickets
from ..errors import Refusal
from . import program, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..adapters.adapter import ShellStart


def main(path: str, *arguments: str) -> NoReturn:
    _ClientShell(os.path.abspath(path), [*arguments]).run()


class _ClientShell:
    def __init__(self, path: str, arguments: list[str]) -> None:
        self._closed = start.prepare()
        folder, self._name = os.path.split(path)
        self._client = os.path.basename(folder)
        self._home = os.path.realpath(os.path.dirname(os.path.dirname(folder)))
        self._arguments = arguments
        self._tickets = tickets.for_shell(self._home, self._client, os.environ, start.current_folder())

    def run(self) -> NoReturn:
        request: dict[str, str | bytes] = {
            "client": self._client,
            "shell": self._name,
            "arguments": frames.pack(self._arguments),
        }
        if len({ticket.socket for ticket in self._tickets}) > 1:
            self._tickets = self._matching_tickets() or self._tickets
        try:
            daemon = frames.connect(self._tickets[0].socket) if self._tickets else None
            if not daemon:
                self._run_if_ticket_suffices()
            start.ask_and_run(daemon or self._find_daemon(), request, self._closed)
        except start.Unreachable as trouble:
            self._run_if_let_through()
            start.refuse(f"The daemon cannot be reached, so nothing ran. {trouble}")
        except Refusal as refusal:
            start.refuse(str(refusal))

    def _find_daemon(self) -> socket.socket:
        from pathlib import Path

        from ..places import Places

        started = self._read_start()
        if started.command is None:
            program.become(started.argv)
        if self._tickets:
            workspace = Path(self._tickets[0].workspace)
        else:
            workspace = Places.find(start=start.current_folder()).workspace
        return start.connect(Places(workspace, Path(self._home)))

    def _run_if_let_through(self) -> None:
        """The client's sandbox may hide the daemon. The hook then reports the outcome."""
        started = self._read_start()
        if started.command is None:
            program.become(started.argv)
        for ticket in self._matching_tickets():
            ticket.remove()
            self._run_alone(started.argv, ticket)

    def _run_if_ticket_suffices(self) -> None:
        """This is the usual way in one client's sandbox, so it does without the adapter."""
        for ticket in self._tickets:
            if ticket.shell and ticket.variable in os.environ:
                self._run_alone([ticket.shell, *self._arguments], ticket)

    def _run_alone(self, argv: list[str], ticket: tickets.Ticket) -> NoReturn:
        if ticket.locations is None:
            program.become(argv)
        names = locations.read(ticket.locations, os.environb)
        start.run_without_daemon(argv, frames.pack_fields(names), self._closed)

    def _matching_tickets(self) -> list[tickets.Ticket]:
        subjects = self._read_start().subjects
        return [ticket for ticket in self._tickets if any(map(ticket.is_for, subjects))]

    def _read_start(self) -> ShellStart:
        from .. import adapters

        return adapters.BY_NAME[self._client].read_shell(self._name, self._arguments, os.environ)
