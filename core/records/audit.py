"""The audit: one JSON line for each event of each call."""

import json
import time
from collections import deque
from typing import Any

from ..loop.changes import Changes
from ..places import Places
from ..wording.text import iso_time
from .feed import Feed
from .lines import append_line, audit_files
from .masking import MARGIN_CHARS, Masking

VERSION = 1
MAX_DAY_BYTES = 2 << 30
MAX_COMMAND_CHARS = 4096
MAX_BACKLOG_LINES = 2000  # more than can be open, and no new call starts until they are written
NO_OUTCOME = {"exitCode": None, "durationMs": None}


def command_fields(command: str, masking: Masking) -> dict[str, Any]:
    """A command as an audit line holds it: masked, and marked if it was cut."""
    masked = masking.text(command[: MAX_COMMAND_CHARS + MARGIN_CHARS])
    fields: dict[str, Any] = {"command": masked[:MAX_COMMAND_CHARS] or None}
    if max(len(command), len(masked)) > MAX_COMMAND_CHARS:
        fields["commandTruncated"] = True
    return fields


class Audit:
    def __init__(self, places: Places, changes: Changes) -> None:
        self.feed = Feed(changes)
        self.backlog: deque[str] = deque()
        self.backlog_changes = Changes()
        self._files, self._workspace_id = audit_files(places.logs), places.workspace_id

    def write(self, event: str, fields: dict[str, Any], *, or_later: bool = False) -> None:
        """Raises OSError if the line is not on disk. With `or_later` it is then written once that is possible."""
        now = time.time()
        line = json.dumps(
            {"v": VERSION, "ts": iso_time(now), "event": event, "workspaceId": self._workspace_id, **fields}
        )
        try:
            self.catch_up()
            self._append(line, now)
        except OSError:
            if or_later and len(self.backlog) < MAX_BACKLOG_LINES:
                self.backlog.append(line)
                self.backlog_changes.announce()
            raise

    def catch_up(self) -> None:
        while self.backlog:
            self._append(self.backlog[0], time.time())
            self.backlog.popleft()

    def _append(self, line: str, now: float) -> None:
        append_line(self._files.of_day(now), line, MAX_DAY_BYTES)
        self.feed.add(line)
