"""Who has lately changed some paths."""

import os
import time
from contextlib import suppress

from .listing import shown
from .recovery import path_in
from .store import Store

RECENT_SECONDS = 3600


def recent_authors(store: Store, workspace: str, paths: list[str], agent: str) -> dict[str, list[str]]:
    """The paths by the name of another agent, or by an empty one for what no step changed."""
    since = time.time() - RECENT_SECONDS
    steps = {facts.number: facts for facts in store.steps("started_at > ?", since - RECENT_SECONDS)}
    rows = store.rows("step >= ? ORDER BY id", min(steps)) if steps else ()
    latest = {row.change.path: row for row in rows if row.step in steps}
    authors: dict[str, list[str]] = {}
    for on_disk in sorted(paths):
        path = path_in(workspace, on_disk)
        if (entry := store.entry(path)) and entry.state.is_file and _time_of(on_disk) > since:
            row = latest.get(path)
            facts = steps[row.step] if row and row.change.new and row.change.new.digest == entry.state.digest else None
            if not facts:
                authors.setdefault("", []).append(shown(path))
            elif facts.agent != agent and facts.tool_name != "undo":
                authors.setdefault(facts.agent or facts.client, []).append(shown(path))
    return authors


def _time_of(path: str) -> float:
    with suppress(OSError):
        return os.lstat(path).st_mtime
    return 0
