"""Reads the edits that 0.1.0 stored, so that `recovery` can move them into the history.

Each edit is one `.undo` file: a line of JSON, then the old bytes.
"""

import json
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..files import disk
from ..records.lines import DAY_SECONDS

MAX_EDITS = 500
MAX_BYTES = 256 << 20
MAX_DAYS = 7

log = logging.getLogger(__name__)


class StoredEdit(BaseModel):
    v: Literal[1] = 1
    call_id: str
    client: str
    path: str
    at: float
    size: int | None  # of the old bytes; None if the edit made the file
    digest: str  # of what it wrote

    def file_in(self, folder: Path) -> Path:
        return folder / f"{self.call_id}.undo"


def recover(folder: Path) -> list[StoredEdit]:
    """The edits that are still kept, the newest first. Removes the others, and the drafts that a kill has left."""
    oldest = time.time() - MAX_DAYS * DAY_SECONDS
    room = MAX_BYTES
    kept = []
    for number, edit in enumerate(_read_all(folder, oldest)):
        with suppress(OSError, ValueError):
            disk.draft_of(edit.path, edit.call_id).unlink()
        room -= edit.size or 0
        if number >= MAX_EDITS or room < 0 or edit.at < oldest:
            with suppress(OSError):
                edit.file_in(folder).unlink()
        else:
            kept.append(edit)
    return kept


def _read_all(folder: Path, oldest: float) -> list[StoredEdit]:
    """The edits, the newest first. A file that cannot be read is removed if it was written before `oldest`."""
    edits = []
    for path in list(folder.glob("*.undo")):
        try:
            with path.open("rb") as file:
                header = json.loads(file.readline())
            edits.append(StoredEdit.model_validate(header))
        except (OSError, ValueError):
            log.warning("%s is damaged or from a newer shellgate, so that edit cannot be undone", path)
            with suppress(OSError):
                if path.stat().st_mtime < oldest:
                    path.unlink()
    return sorted(edits, key=lambda edit: -edit.at)
