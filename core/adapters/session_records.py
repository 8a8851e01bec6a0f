"""Reads the end of a client's own record of a session, which is JSON lines."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

Fields = dict[str, Any]
TAIL_BYTES = 4 << 20
MISSHAPEN = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def newest_first(path: str | Path, holding: str) -> Iterator[Fields]:
    """The records whose line holds that text."""
    lines = []
    with suppress(OSError), open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    wanted = holding.encode()
    for line in reversed(lines):
        if wanted in line:
            with suppress(ValueError):
                if isinstance(record := json.loads(line), dict):
                    yield record


def of_call(path: str, use_id: str | None, since: float) -> Iterator[Fields]:
    """Those that name the call, newest first. Some models number their calls anew in each turn, hence `since`."""
    for record in newest_first(path, json.dumps(use_id)) if use_id else ():
        with suppress(*MISSHAPEN):
            if time_of(record) < since:
                return
            yield record


def time_of(record: Fields) -> float:
    return datetime.fromisoformat(record["timestamp"]).timestamp()
