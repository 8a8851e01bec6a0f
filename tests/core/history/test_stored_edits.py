import json
import os
import time

import pytest

from shellgate.core.files import disk
from shellgate.core.history import stored_edits


def store(folder, file, call_id, at):
    """Writes an edit of `file` from "old" to "new" as 0.1.0 did."""
    header = {"call_id": call_id, "client": "tester", "path": str(file), "at": at, "size": 3}
    header["digest"] = disk.digest(b"new")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (folder / f"{call_id}.undo").write_text(f"{json.dumps(header)}\nold")


@pytest.mark.parametrize(("limit", "value", "kept"), [("MAX_EDITS", 2, 2), ("MAX_BYTES", 9, 3), ("MAX_DAYS", -1, 0)])
def test_the_oldest_copies_go(tmp_path, monkeypatch, limit, value, kept):
    monkeypatch.setattr(stored_edits, limit, value)
    folder = tmp_path / "undo"
    for number in range(5):
        store(folder, tmp_path / "file", f"call-{number}", time.time() + number)
    assert [edit.call_id for edit in stored_edits.recover(folder)] == ["call-4", "call-3", "call-2"][:kept]
    assert len(os.listdir(folder)) == kept


def test_damaged_copies_are_never_taken_in_and_expire(gate):
    folder = gate.places.undo
    store(folder, gate.workspace / "file", "call-1", time.time())
    os.truncate(folder / "call-1.undo", (folder / "call-1.undo").stat().st_size - 1)
    (folder / "newer.undo").write_text('{"v": 2}\n')
    (folder / "stale.undo").write_text("{")
    os.utime(folder / "stale.undo", (0, time.time() - 8 * 86400))
    assert gate.json("undo", "--list") == []
    assert sorted(os.listdir(folder)) == ["call-1.undo", "newer.undo"]


def test_the_draft_that_a_kill_left_is_removed(tmp_path):
    file = tmp_path / "file"
    store(tmp_path / "undo", file, "call-1", time.time())
    draft = disk.draft_of(str(file), "call-1")
    draft.touch()
    stored_edits.recover(tmp_path / "undo")
    assert not draft.exists()
