"""Records a step of which only the client can say how it ended, since no shell of ours has followed it."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from ..adapters.adapter import Adapter, Ending, Event, Step
from ..calls.call import Call, Clearance
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import Plan
from ..policy.verdict import Verdict
from ..processes.identity import Client
from ..shells.pool import Pool
from .plans import as_text
from .requests import Request

RECORD_SECONDS = 0.2  # that a hook waits for its client to write down the exit code
LATE_RECORD_SECONDS = 5.0  # and the daemon after that
LOOK_SECONDS = 0.02


class Outcomes:
    def __init__(self, pipeline: Pipeline, pool: Pool) -> None:
        self._pipeline = pipeline
        self._pool = pool

    async def record(
        self, adapter: Adapter, event: Event, client: Client, request: Request | None, ending: Ending
    ) -> None:
        """With no request, as after a restart, all that is known is what the client says."""

        async def record_late() -> None:
            exit_code = await _exit_code(adapter, event, LATE_RECORD_SECONDS)
            await self._record(adapter, event.step, client, request, ending._replace(exit_code=exit_code))

        if ending.exit_code is None and not ending.stopped and adapter.awaits_exit_code(event):
            ending = ending._replace(exit_code=await _exit_code(adapter, event, RECORD_SECONDS))
            if ending.exit_code is None:
                self._pool.host.start_task(record_late())
                return
        await self._record(adapter, event.step, client, request, ending)

    async def _record(
        self, adapter: Adapter, step: Step, client: Client, request: Request | None, ending: Ending
    ) -> None:
        text = step.command or " ".join([step.tool, *step.paths])
        cleared = None
        if request:
            await request.call.changes.until(lambda: request.call.result)
            by_client = replace(request.verdict, rule=adapter.name)
            cleared = request.clearance or Clearance(request.call, text, step.cwd, by_client)
            text = cleared.command
        output = as_text(ending.output)
        exit_code = ending.exit_code if isinstance(ending.exit_code, int) else None

        async def report() -> Result:
            if step.command is not None and not adapter.asks_itself:
                command = self._pool.show_external(text, call.id, step.cwd, call.client)
                command.started_at = call.received_at
                command.stopped = ending.stopped
                command.feed(output.encode())
                command.end(exit_code)
                self._pool.host.outputs.finish(command.transcript.output)
            return Result(_status_of(ending), "", {"exitCode": exit_code}, step_output=output)

        async def plan(_: Call) -> Plan:
            return Plan(
                report,
                cleared.verdict if cleared else Verdict(rule=adapter.name),
                text,
                cleared.cwd if cleared else step.cwd,
                in_flight=False,
                needs_record=False,
                may_change=None if adapter.asks_itself else step.paths,
                has_run=True,
            )

        call = self._pipeline.begin(client, step.tool, arguments_of(step), plan, picks_up=cleared, has_run=True)
        call.reported_ms = ending.duration_ms
        await call.changes.until(lambda: call.result)


def arguments_of(step: Step) -> dict[str, Any]:
    return {"paths": [*step.paths]} if step.command is None else {"command": step.command}


def _status_of(ending: Ending) -> Status:
    """A non-zero exit code is still `completed`, as for shellgate's own commands."""
    if ending.stopped:
        return Status.STOPPED
    return Status.FAILED if ending.failed else Status.COMPLETED


async def _exit_code(adapter: Adapter, event: Event, seconds: float) -> int | None:
    deadline = time.monotonic() + seconds
    while True:
        exit_code = await asyncio.to_thread(adapter.recorded_exit_code, event)
        if exit_code is not None or time.monotonic() > deadline:
            return exit_code
        await asyncio.sleep(LOOK_SECONDS)
