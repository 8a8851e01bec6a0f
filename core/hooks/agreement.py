"""Notices when a client's hook and its shell stop agreeing, for `doctor` and the dashboard."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from .. import adapters
from ..errors import Refusal
from ..loop.changes import Changes
from ..records import stored
from ..records.arrivals import Arrival, ClientRecord, Stored

STEADY_TIMES = 3  # fewer prove nothing: a person's own `!` command has no hook, and a refused one has no shell
SAVE_SECONDS = 10.0  # between writes, while nothing but the time changes
_UPGRADE = "Upgrade shellgate, then run `shellgate setup {client}`."
_PROBLEMS = {
    Arrival.DISAGREED: ("its shell got another command than its hook saw", _UPGRADE),
    Arrival.HOOK_ONLY: ("its commands no longer show live", f"Is its sandbox on? If not: {_UPGRADE}"),
    Arrival.SHELL_ONLY: ("no hook saw its last commands, so edits go unseen", "Run `shellgate doctor`."),
}
_ABOUT_THE_SHELL = (_PROBLEMS[Arrival.DISAGREED][0], _PROBLEMS[Arrival.HOOK_ONLY][0])

log = logging.getLogger(__name__)


class Agreement:
    def __init__(self, path: Path, changes: Changes) -> None:
        self._path, self._changes = path, changes
        self._stored = stored.load(path, Stored)
        self._saved_at = 0.0
        self._told_earlier = {name for name, record in self._stored.clients.items() if record.is_told}

    def note(self, client: str, arrival: Arrival) -> None:
        record = self._stored.clients.setdefault(client, ClientRecord())
        record.times = record.times + 1 if arrival is record.last else 1
        record.last = arrival
        record.last_at = time.time()
        is_steady = record.times >= STEADY_TIMES
        has_changed = is_steady and (record.was_steady or arrival is Arrival.SHELL_ONLY)
        if arrival is Arrival.AGREED:
            record.was_steady = record.was_steady or is_steady
            self._set_problem(client, "", "")
        elif arrival is Arrival.DISAGREED or (has_changed and not record.problem):
            self._set_problem(client, *_PROBLEMS[arrival])
        if record.times <= STEADY_TIMES or time.monotonic() > self._saved_at + SAVE_SECONDS:
            self.save()

    def note_hook(self, client: str) -> None:
        """Its hooks run, whatever it had looked like."""
        record = self._stored.clients.get(client)
        if record and record.problem and record.problem not in _ABOUT_THE_SHELL:
            record.times = 0
            self._set_problem(client, "", "")

    def take_back_disagreement(self, client: str) -> None:
        """The command that its shell was to get never ran."""
        record = self._stored.clients.get(client)
        if record and record.last is Arrival.DISAGREED:
            record.last = Arrival.SHELL_ONLY
            self._set_problem(client, "", "")

    def note_start(self, environment: Mapping[str, str]) -> None:
        """Of a client's MCP server or shell."""
        for adapter in adapters.ALL:
            if blind_spot := adapter.blind_spot(environment):
                self._set_problem(adapter.name, *blind_spot)

    def lines_for_dashboard(self) -> list[str]:
        """Each stays until the two agree again, or the daemon ends."""
        lines = []
        for client, record in self._stored.clients.items():
            if record.problem and client not in self._told_earlier:
                lines.append(f"{client}: {record.problem}. {record.fix}")
                if not record.is_told:
                    record.is_told = True
                    self.save()
        return lines

    def save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            if self._stored.clients:
                stored.save(self._path, self._stored)
        except Refusal as refusal:
            log.warning("what clients have sent is not saved for `doctor`: %s", refusal)

    def _set_problem(self, client: str, problem: str, fix: str) -> None:
        record = self._stored.clients.setdefault(client, ClientRecord())
        if problem == record.problem:
            return
        record.problem = problem
        record.fix = fix.format(client=client)
        record.is_told = False
        self._told_earlier.discard(client)
        if problem:
            log.warning("%s: %s. %s", client, record.problem, record.fix)
        self.save()
        self._changes.announce()
