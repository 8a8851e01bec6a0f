import asyncio
import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellgate.core.errors import Refusal
from shellgate.core.files import disk, reading
from shellgate.core.files.differences import unified
from shellgate.core.history.store import Facts, Store
from shellgate.core.history.timeline import Timeline
from shellgate.core.policy.rulebook import rulebook_of
from shellgate.core.settings.live import LiveSettings


@pytest.fixture
def file(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/file").write_bytes(b"old")
    return tmp_path.resolve() / "project/file"


def test_a_reader_never_sees_half_a_write(file):
    versions, seen = [b"a" * 500_000, b"b" * 400_000], set()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: [disk.replace(str(file), disk.read(str(file)), one) for one in versions * 20])
        while not writing.done():
            seen.add(file.read_bytes())
        writing.result()
    assert seen <= {b"old", *versions}


def test_a_change_between_reading_and_writing_is_kept(file):
    old = disk.read(str(file))
    file.write_bytes(b"theirs")
    with pytest.raises(Refusal, match="changed while"):
        disk.replace(str(file), old, b"ours")
    assert (file.read_bytes(), os.listdir(file.parent)) == (b"theirs", ["file"])


@pytest.mark.parametrize("name", ["file", "new/folder/file"])
def test_a_full_disk_leaves_all_as_it_was(file, monkeypatch, name):
    def half_written(draft, content, model):
        draft.write_bytes(content[:1])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(disk, "_write_draft", half_written)
    path = str(file.parent / name)
    with pytest.raises(Refusal, match="No space left"):
        disk.replace(path, disk.read(path), b"new")
    assert (file.read_bytes(), os.listdir(file.parent)) == (b"old", ["file"])


def test_no_edit_without_its_undo_copy(gate, monkeypatch):
    file = gate.workspace / "file"
    file.write_bytes(b"old")
    path = str(file)
    workspace = str(gate.workspace)

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async def story():
        timeline = Timeline(gate.places, LiveSettings(gate.places, rulebook_of(str(gate.places.home))))
        await timeline.start()
        try:
            facts = Facts("call-1", "tester", "write_file", "edit", workspace)
            step = await timeline.begin(facts, [path], stores_itself=True)
            await asyncio.to_thread(timeline.write, step, path, disk.read(path), b"new", workspace)
        finally:
            await timeline.close()

    monkeypatch.setattr(Store, "keep", no_room)
    with pytest.raises(Refusal, match="No space left"):
        asyncio.run(story())
    assert file.read_bytes() == b"old"


def test_a_tail_reads_only_the_end(file):
    with open(file, "r+b") as huge:
        huge.seek(1 << 40)
        huge.write(b"\none\ntwo\n")
        huge.flush()
        assert reading.last_lines(huge, 2, 100, reading.count_lines(huge)) == (["one\n", "two\n"], None, False)


def test_a_diff_has_context_and_says_when_it_is_cut():
    before = b"".join(b"%d\n" % n for n in range(1, 21))
    after = before.replace(b"\n2\n", b"\ntwo\n").removesuffix(b"\n")
    assert unified(before, after, 1000) == (
        "@@ -1,5 +1,5 @@\n 1\n-2\n+two\n 3\n 4\n 5\n"
        "@@ -17,4 +17,4 @@\n 17\n 18\n 19\n-20\n+20\n\\ No newline at end of file"
    )
    assert unified(before, after, 20).endswith(" 1\n… and 11 lines of this change, too much to show")
