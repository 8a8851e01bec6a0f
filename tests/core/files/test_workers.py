import asyncio
import threading

import pytest

from harness import PATIENCE
from shellgate.core.errors import Refusal
from shellgate.core.files import disk, jobs, reading
from shellgate.core.files.patching import Diff, patch
from shellgate.core.files.workers import READING_THREADS, FileWorkers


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
def workers():
    return FileWorkers()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path.resolve() / "file"


def appending(workers, file, word, meanwhile=lambda: None):
    def job():
        old = disk.read(str(file))
        meanwhile()
        jobs.commit()
        disk.replace(str(file), old, old.content + word.encode())
        return word

    return workers.edit(job, str(file))


def test_only_edits_of_the_same_file_wait_for_an_edit(workers, file):
    async def story():
        stop = Stop()
        await appending(workers, file, "-a")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(appending(workers, file, "-b", stop.wait))
            tasks.create_task(appending(workers, file, "-c"))
            await stop.until_reached()
            await appending(workers, file.with_name("other"), "new")
            assert file.read_text() == "old-a"
            stop.opened.set()

    asyncio.run(story())
    assert file.read_text() == "old-a-b-c"


def test_an_edit_that_is_cancelled_never_writes(workers, file):
    async def story():
        stop = Stop()
        editing = asyncio.ensure_future(appending(workers, file, "-a", stop.wait))
        await stop.until_reached()
        editing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await editing
        stop.opened.set()

    asyncio.run(story())
    workers._editors.shutdown()
    assert file.read_text() == "old"


def test_an_edit_that_has_begun_to_write_is_reported_as_written(workers, file, monkeypatch):
    stop, write_draft = Stop(), disk._write_draft
    monkeypatch.setattr(disk, "_write_draft", lambda *given: (stop.wait(), write_draft(*given)))

    async def story():
        editing = asyncio.ensure_future(appending(workers, file, "-a"))
        await stop.until_reached()
        for _ in range(2):
            editing.cancel()
            await workers.read(lambda: None)
        stop.opened.set()
        return await editing

    assert (asyncio.run(story()), file.read_text()) == ("-a", "old-a")


def test_reads_do_not_wait_for_searches(workers):
    async def story():
        stop = Stop()
        searches = asyncio.gather(*(workers.search(stop.wait) for _ in range(READING_THREADS * 2)))
        await stop.until_reached()
        assert await workers.read(lambda: "read") == "read"
        stop.opened.set()
        await searches

    asyncio.run(story())


def test_an_edit_has_a_limit_on_its_work(workers, monkeypatch):
    monkeypatch.setattr(jobs, "EDIT_WORK_SECONDS", 0.01)
    with pytest.raises(Refusal, match=r"over 0\.01 s of work"):
        asyncio.run(workers.edit(lambda: patch(b"line\n" * 1_000_000, [Diff("absent", "")] * 200), "file"))


def test_a_cancelled_read_stops(file):
    job = jobs.Job()
    with open(file, "r+b") as huge, pytest.raises(Refusal, match="cancelled"):
        huge.truncate(1 << 40)
        job.run(lambda: job.cancel() and reading.count_lines(huge, at_any_cost=True))
