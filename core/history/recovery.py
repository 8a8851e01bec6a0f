"""At a daemon's start: closes the steps that the last one left open, and takes in the edits that 0.1.0 stored."""

import os
from contextlib import suppress
from pathlib import Path

from ..files import disk
from . import securing, states, stored_edits, undo_records
from .keeper import Keeper
from .states import UNKNOWN_MODE, Change, State
from .store import Facts, Store

RESTARTED = "the daemon stopped while it ran"


def path_in(workspace: str | Path, path: str) -> bytes:
    return os.fsencode(path.removeprefix(os.path.join(workspace, "")))


def close_open_steps(store: Store, workspace: Path, max_file_bytes: int) -> None:
    """An edit or an undo is stored before it writes, so the drafts that a kill can have left are known."""
    for facts in [*store.steps("json_extract(facts, '$.ended_at') IS NULL")]:
        facts.status, facts.ended_at = "interrupted", facts.started_at
        facts.outlasted_call = facts.is_command
        if facts.is_command:
            facts.not_covered = "the daemon died while it ran"
        else:
            for row in store.rows("step = ?", facts.number):
                with suppress(OSError):
                    disk.draft_of(os.path.join(workspace, os.fsdecode(row.change.path)), facts.call_id).unlink()
        if facts.tool_name == "undo":
            undo_records.cut_down(store, bytes(workspace), facts, max_file_bytes)
        store.put_step(facts)


def record_secured(store: Store, keeper: Keeper) -> None:
    """What became of the paths that were secured for steps whose end the last daemon did not see."""
    for facts in [*store.steps("number IN (SELECT step FROM secured)")]:
        facts.not_covered = facts.not_covered or RESTARTED
        facts.outlasted_call = True  # the person may have saved them since
        store.put_step(facts, store.output(facts.number))
        securing.record(keeper, store, facts)
        store.release(facts.number)


def take_in_edits(store: Store, folder: Path, workspace: Path) -> None:
    """Each file goes once its edit is safely in the store. One that is damaged stays until it expires."""
    for edit in reversed(stored_edits.recover(folder)):
        file = edit.file_in(folder)
        old = file.read_bytes().partition(b"\n")[2]
        if len(old) != (edit.size or 0):
            continue
        if not store.step(edit.call_id):
            path, number = path_in(workspace, edit.path), store.last_number() + 1
            facts = Facts(edit.call_id, edit.client, "edit", f"edit {path.decode(errors='replace')}", str(workspace))
            facts.number, facts.started_at, facts.ended_at = number, edit.at, edit.at
            facts.status, facts.is_command = "completed", False
            store.put_step(facts)
            store.keep(digest := states.digest_of(old), old)
            before = None if edit.size is None else State(UNKNOWN_MODE, digest)
            store.add_change(number, Change(path, before, State(UNKNOWN_MODE, bytes.fromhex(edit.digest))), [number])
            store.commit()
        file.unlink()
