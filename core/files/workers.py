"""The threads that file tools work in, apart from those that shells need.

Reads, searches and edits have threads of their own, so none waits for another kind. Edits of one file take turns.
Cancelling any of these coroutines stops its job. If the job has begun to write, it returns its outcome instead.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from . import jobs
from .history import Edit, History
from .seen_versions import Sightings

READING_THREADS = 16
SEARCHING_THREADS = 8
EDITING_THREADS = 32
Outcome = TypeVar("Outcome")


class Desk:
    def __init__(self, undo_folder: Path) -> None:
        self.history = History(undo_folder)
        self.sightings = Sightings()
        self._readers = ThreadPoolExecutor(READING_THREADS, "read")
        self._searchers = ThreadPoolExecutor(SEARCHING_THREADS, "search")
        self._editors = ThreadPoolExecutor(EDITING_THREADS, "edit")
        self._turns: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def read(self, job: Callable[[], Outcome]) -> Outcome:
        return await _run(self._readers, jobs.Job(), job)

    async def search(self, job: Callable[[], Outcome]) -> Outcome:
        return await _run(self._searchers, jobs.Job(), job)

    async def edit(self, job: Callable[[], Outcome], path: str | None = None) -> Outcome:
        """After the jobs that were given for the same `path`, so that each sees the one before."""
        async with self._turns.setdefault(path, asyncio.Lock()):
            return await _run(self._editors, jobs.Job(jobs.EDIT_WORK_SECONDS), job)

    async def undo(self, call_id: str | None) -> Edit:
        """That call's edit, else the one that is the newest now."""
        edit = self.history.find(call_id)
        return await self.edit(lambda: self.history.undo(edit.call_id), edit.path)


async def _run(threads: ThreadPoolExecutor, job: jobs.Job, work: Callable[[], Outcome]) -> Outcome:
    running = threads.submit(job.run, work)
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        if job.cancel():
            raise
    while not running.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wrap_future(running)
    return running.result()
