import asyncio
import threading

import pytest

from harness import PATIENCE
from shellgate.core.errors import Refusal
from shellgate.core.files import disk, jobs, reading
from shellgate.core.files import workers as desks
from shellgate.core.files.patching import Diff, patch
from shellgate.core.files.workers import Desk


class Stop:
    """A place where a job's thread waits until the test lets it go on."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        assert self.opened.wait(PATIENCE)

    async def until_reached(self):
        assert await asyncio.to_thread(self.reached.wait, PATIENCE)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "undo")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path.resolve() / "file"


def appending(desk, file, word, meanwhile=lambda: None):
    def job():
        old = disk.read(str(file))
        meanwhile()
        desk.history.write(str(file), old, old.content + word.encode(), word, "tester")
        return word

    return desk.edit(job, str(file))


def test_only_edits_and_undos_of_the_same_file_wait_for_an_edit(desk, file):
    async def story():
        stop = Stop()
        await appending(desk, file, "-a")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(appending(desk, file, "-b", stop.wait))
            tasks.create_task(appending(desk, file, "-c"))
            undoing = asyncio.ensure_future(desk.undo("-a"))
            await stop.until_reached()
            await appending(desk, file.with_name("other"), "new")
            assert (file.read_text(), undoing.done()) == ("old-a", False)
            stop.opened.set()
        with pytest.raises(Refusal, match="Undo -c first"):
            await undoing
        await desk.undo(None)

    asyncio.run(story())
    assert file.read_text() == "old-a-b"


def test_an_edit_that_is_cancelled_never_writes(desk, file):
    async def story():
        stop = Stop()
        editing = asyncio.ensure_future(appending(desk, file, "-a", stop.wait))
        await stop.until_reached()
        editing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await editing
        stop.opened.set()

    asyncio.run(story())
    desk._editors.shutdown()
    assert (file.read_text(), desk.history.edits) == ("old", ())


def test_an_edit_that_has_begun_to_write_is_reported_as_written(desk, file, monkeypatch):
    stop, write_draft = Stop(), disk._write_draft
    monkeypatch.setattr(disk, "_write_draft", lambda *given: (stop.wait(), write_draft(*given)))

    async def story():
        editing = asyncio.ensure_future(appending(desk, file, "-a"))
        await stop.until_reached()
        for _ in range(2):
            editing.cancel()
            await desk.read(lambda: None)
        stop.opened.set()
        return await editing

    assert (asyncio.run(story()), file.read_text()) == ("-a", "old-a")


def test_reads_do_not_wait_for_searches(desk):
    async def story():
        stop = Stop()
        searches = asyncio.gather(*(desk.search(stop.wait) for _ in range(desks.READING_THREADS * 2)))
        await stop.until_reached()
        assert await desk.read(lambda: "read") == "read"
        stop.opened.set()
        await searches

    asyncio.run(story())


def test_an_edit_has_a_limit_on_its_work(desk, monkeypatch):
    monkeypatch.setattr(jobs, "EDIT_WORK_SECONDS", 0.01)
    with pytest.raises(Refusal, match=r"over 0\.01 s of work"):
        asyncio.run(desk.edit(lambda: patch(b"line\n" * 1_000_000, [Diff("absent", "")] * 200)))


def test_a_cancelled_read_stops(file):
    job = jobs.Job()
    with open(file, "r+b") as huge, pytest.raises(Refusal, match="cancelled"):
        huge.truncate(1 << 40)
        job.run(lambda: job.cancel() and reading.count_lines(huge, at_any_cost=True))
