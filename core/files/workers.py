"""The threads that file tools work in, apart from those that shells need.

Reads, searches and edits have threads of their own, so none waits for another kind. Edits of one file take turns.
Cancelling any of these coroutines stops its job. If the job has begun to write, it returns its outcome instead.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from . import jobs
from .seen_versions import SeenVersions

READING_THREADS = 16
SEARCHING_THREADS = 8
EDITING_THREADS = 32
Outcome = TypeVar("Outcome")


class FileWorkers:
    def __init__(self) -> None:
        self.seen = SeenVersions()
        self._readers = ThreadPoolExecutor(READING_THREADS, "read")
        self._searchers = ThreadPoolExecutor(SEARCHING_THREADS, "search")
        self._editors = ThreadPoolExecutor(EDITING_THREADS, "edit")
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def read(self, job: Callable[[], Outcome]) -> Outcome:
        return await _run(self._readers, jobs.Job(), job)

    async def search(self, job: Callable[[], Outcome]) -> Outcome:
        return await _run(self._searchers, jobs.Job(), job)

    async def edit(self, job: Callable[[], Outcome], path: str) -> Outcome:
        """Runs after the jobs that were given for the same `path`, so that each sees the one before."""
        turn = self._turns.setdefault(path, asyncio.Lock())
        async with turn:
            return await _run(self._editors, jobs.Job(jobs.EDIT_WORK_SECONDS), job)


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
