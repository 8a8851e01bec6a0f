"""Stores a file tool's edit, and only then makes it. So a crash leaves a step that can be undone."""

import os
from contextlib import suppress

from ..errors import Refusal
from ..files import disk, jobs
from . import states
from .attribution import Step
from .keeper import Keeper
from .states import UNKNOWN_MODE, Change, State
from .store import Store

_NO_ROOM = "The history has no room for the file as it is now (history.maxMb), so nothing was changed."


def write(keeper: Keeper, step: Step, path: str, old: disk.Version, content: bytes, workspace: str) -> None:
    """For an edit's thread."""
    before, after = (State(UNKNOWN_MODE, states.digest_of(data)) for data in (old.content, content))
    change = Change(min(step.paths), before if old.stamp else None, after)

    def store_it(store: Store) -> None:
        nonlocal change
        if len(old.content) > keeper.max_file_bytes and (kept := _as_kept(store, os.fsencode(path))):
            change = Change(change.path, kept, after)
        elif not store.has(before.digest):
            if old.content and not keeper.find_room(store, len(old.content)):
                raise Refusal(_NO_ROOM)
            store.keep(before.digest, old.content)
        store.put_step(step.facts)
        store.add_change(step.facts.number, change, [step.facts.number])
        if old.stamp and disk.names_of(path) == 1:  # no folder is made and no other name changes
            step.summarise(store)
            step.is_summarised = True

    jobs.commit()
    step.is_stored = True
    keeper.submit(store_it).result()
    step.is_stale = not step.is_summarised
    try:
        disk.replace(path, old, content, workspace=workspace, draft_key=step.facts.call_id)
    except Refusal:
        step.is_stale, step.is_summarised = True, False
        back = Change(change.path, change.new, change.old)
        keeper.submit(lambda store: store.add_change(step.facts.number, back, [step.facts.number]))
        raise
    keeper.submit(lambda _: keeper.keep(after.digest, content, change.path))  # for diff and merge


def _as_kept(store: Store, path: bytes) -> State | None:
    """A big file by the digest that other steps know it by, if it has been secured under that."""
    with suppress(OSError):
        state = store.look(path, os.lstat(path), 0)[0]
        if state and store.has(state.digest):
            return State(UNKNOWN_MODE, state.digest)
    return None
