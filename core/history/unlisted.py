"""What a step put into a new folder that the history does not follow: a `.git`, a `node_modules`."""

import os
import stat

from .births import CLOCK_SECONDS, is_older
from .overlay import Overlay
from .store import Facts, Store

MAX_ENTRIES = 20_000  # in one folder. Each is kept before it goes, so that the undo can be undone.


def remove_from(folder: bytes, overlay: Overlay, store: Store, facts: Facts) -> None:
    """Empties a folder that the step made, if nothing else is left in it and all of that is as the step left it."""
    tops = overlay.inside(folder)
    if not tops or any(store.entry(path) or overlay.source_of(path) != path for path in tops):
        return
    try:
        found = _walk(overlay, tops)
    except OSError:
        return
    if not found or not all(_is_from(facts, overlay.on_disk(path), one) for path, one in found.items()):
        return
    if store.has_room_for(sum(one.st_size for one in found.values() if stat.S_ISREG(one.st_mode))):
        for path in found:
            overlay.put(path, None)


def _walk(overlay: Overlay, tops: list[bytes]) -> dict[bytes, os.stat_result]:
    """Empty if there is too much, or another file system."""
    found: dict[bytes, os.stat_result] = {}
    device = os.lstat(os.path.dirname(overlay.on_disk(tops[0]))).st_dev
    waiting = [*tops]
    while waiting:
        path = waiting.pop()
        if not overlay.then.get(path, True):
            continue
        found[path] = os.lstat(overlay.on_disk(path))
        if len(found) > MAX_ENTRIES or (stat.S_ISDIR(found[path].st_mode) and found[path].st_dev != device):
            return {}
        if stat.S_ISDIR(found[path].st_mode):
            waiting += (os.path.join(path, name) for name in os.listdir(overlay.on_disk(path)))
    return found


def _is_from(facts: Facts, path: bytes, found: os.stat_result) -> bool:
    if stat.S_ISDIR(found.st_mode) or path.endswith(b"/.git/index"):  # a mere `git status` changes these
        return True
    if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
        return False
    if found.st_nlink == 1 and is_older(path, found, facts.started_at):  # it was moved here
        return False
    return facts.started_at - CLOCK_SECONDS <= found.st_ctime <= (facts.ended_at or 0)
