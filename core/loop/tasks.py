"""Background tasks. Each has an owner, and ends with it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self

from ..errors import Refusal

FIRST_RETRY_SECONDS = 1.0
LAST_RETRY_SECONDS = 60.0

Job = Coroutine[Any, Any, Any]
StartTask = Callable[[Job], asyncio.Task[Any]]  # all that a part needs of its owner
Chore = Callable[[], Awaitable[None]]
log = logging.getLogger(__name__)


class Tasks:
    """A `TaskGroup` whose tasks fail alone, into the log, and are cancelled at the end of the block."""

    def __init__(self) -> None:
        self._group = asyncio.TaskGroup()
        self._running: dict[asyncio.Task[Any], Job] = {}
        self._ending = False

    async def __aenter__(self) -> Self:
        await self._group.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        """Cancels the tasks. The block's own exception goes on as it is, and not wrapped in a group."""
        self._ending = True
        for task in self._running:
            task.cancel()
        await self._group.__aexit__(None, None, None)

    def start(self, job: Job) -> asyncio.Task[Any]:
        task = self._group.create_task(_logging_failure(job))
        self._running[task] = job
        task.add_done_callback(self._forget)
        if self._ending:
            task.cancel()
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        job = self._running.pop(task)
        job.close()  # it may have been cancelled before its first step


async def _logging_failure(job: Job) -> Any:
    try:
        return await job
    except Refusal as refusal:
        log.error("%s", refusal)
    except Exception:  # the boundary
        log.exception("uncaught exception in a task")


async def keep_doing(chore: Chore) -> None:
    """Runs a chore to its end. If it fails, that is logged and it begins again, since the cause may pass."""
    pause = FIRST_RETRY_SECONDS
    while True:
        try:
            return await chore()
        except Exception:  # the boundary
            log.exception("uncaught exception in a chore; it begins again in %g s", pause)
        await asyncio.sleep(pause)
        pause = min(pause * 2, LAST_RETRY_SECONDS)
