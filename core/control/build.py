"""Which code is running."""

import hashlib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import __version__


class Build(NamedTuple):
    version: str
    hash: str
    built_at: str


@cache
def this_build() -> Build:
    """Taken from the installed files, so that a wheel, a git install and a checkout all have one."""
    root = Path(__file__).parents[1]
    files = sorted(path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    newest = datetime.fromtimestamp(max(path.stat().st_mtime for path in files), UTC)
    return Build(__version__, digest.hexdigest()[:12], newest.isoformat(timespec="seconds"))
