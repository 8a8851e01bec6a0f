"""The work of a file tool, which ends when its call is cancelled or reaches its deadline."""

from collections.abc import Callable, Coroutine
from typing import Any

from ..calls.result import Result, Status
from ..calls.work import Awaited, Start, Work
from ..errors import Refusal
from ..files.jobs import CANCELLED, OVERDUE
from .tool import Context
from .whereabouts import Whereabouts


def file_work(
    context: Context, run: Callable[[], Coroutine[Any, Any, Result]], where: Whereabouts | None = None
) -> Start:
    """`run` awaits the file workers."""

    async def run_with_hints() -> Result:
        try:
            return await run()
        except Refusal as refusal:
            if not (where and (notes := await context.workers.read(where.of_miss))):
                raise
            return Result.refusal(Status.FAILED, context.host.usable(str(refusal))).with_notes(*notes)

    async def start() -> Work:
        return _FileWork(context, run_with_hints())

    return start


class _FileWork(Awaited):
    def __init__(self, context: Context, job: Coroutine[Any, Any, Result]) -> None:
        super().__init__(job)
        self._call, self._host = context.call, context.host
        self.limit_to(self._call.within_deadline())

    async def finish(self) -> Result:
        if result := await self._outcome():
            return result
        if self._call.abandoned:
            return Result.refusal(Status.STOPPED, CANCELLED)
        return Result.refusal(Status.FAILED, OVERDUE)

    def so_far(self) -> Result:
        advice = f'Do not send it again. Call wait_for_call with callId "{self._call.id}".'
        return Result(Status.RUNNING, self._host.usable(f"Not finished yet. {advice}"))
