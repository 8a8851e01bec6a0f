"""Calls that carry an id of their caller's. One runs at most once, and goes on when its request has gone."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ..calls.call import Call
from ..calls.interruptions import Interruptions
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..errors import Refusal
from ..loop.tasks import StartTask
from ..places import Places
from ..processes.identity import Client
from ..records.lines import DAY_SECONDS
from ..settings.live import LiveSettings
from .ledger import Entry, Ledger

Reply = dict[str, Any]
_CUT_SHORT = Result.refusal(
    Status.INTERRUPTED,
    "The daemon went away, or HTTP was turned off, during this call. It was not run again.",
    advice="Check what was done, then send it as a new call.",
)
_FORGOTTEN = Result.refusal(Status.FAILED, "This call was answered long ago. It was not run again; its result is gone.")

log = logging.getLogger(__name__)


class Open(NamedTuple):
    call: Call
    reply: asyncio.Task[Reply]  # done when the call has a result to store


class Answers:
    def __init__(
        self,
        *,
        places: Places,
        settings: LiveSettings,
        pipeline: Pipeline,
        interruptions: Interruptions,
        restore_files: Callable[[], None],
        start_task: StartTask,
    ) -> None:
        self._settings, self._pipeline, self._interruptions = settings, pipeline, interruptions
        self._restore_files, self._start_task = restore_files, start_task
        self._ledger = Ledger(places.state_file("answers", ".sqlite"))
        self._open: dict[str, Open] = {}

    def take_up(self, key: str, client: Client, tool_name: str, arguments: dict[str, Any]) -> Reply | Open:
        """The stored reply, or the call, which is begun if the key is new."""
        if key in self._open:
            return self._open[key]
        self._restore_files()
        try:
            if entry := self._ledger.find(key):
                return self._stored(entry)
            call = self._pipeline.begin(client, tool_name, arguments)
        except Refusal as refusal:
            return self._pipeline.refuse(refusal)
        try:
            number = self._ledger.enter(key, call.id)  # the call takes its first step only when this one yields
        except Refusal as refusal:
            self._pipeline.abandon(call)
            return self._pipeline.refuse(refusal)
        self._open[key] = Open(call, self._start_task(self._carry(key, number, call)))
        return self._open[key]

    async def reply(self, key: str, client: Client, tool_name: str, arguments: dict[str, Any]) -> Reply:
        found = self.take_up(key, client, tool_name, arguments)
        if not isinstance(found, Open):
            return found
        await asyncio.wait([found.reply], timeout=self._settings.now.timeouts.reply_within_ms / 1000)
        return found.reply.result() if found.reply.done() else self._pipeline.reply(found.call)

    def withdraw_all(self) -> None:
        for call, _ in self._open.values():
            if not call.answered:
                self._pipeline.abandon(call)

    async def close(self) -> None:
        for _, reply in self._open.values():
            reply.cancel()
        await asyncio.gather(*(reply for _, reply in self._open.values()), return_exceptions=True)
        self._ledger.close()

    def _stored(self, entry: Entry) -> Reply:
        if not entry.ended or entry.call_id in self._interruptions.calls:
            return _CUT_SHORT.to_mcp(entry.call_id)
        return entry.result or _FORGOTTEN.to_mcp(entry.call_id)

    async def _carry(self, key: str, number: int, call: Call) -> Reply:
        await self._pipeline.wait(call)
        reply = self._pipeline.reply(call)
        try:
            self._ledger.end(number, reply)
        except Refusal as refusal:
            log.error("the result of %s could not be stored: %s", call.id, refusal)
        del self._open[key]
        if self._ledger.claim_tidying():
            oldest = time.time() - self._settings.now.logs.keep_days * DAY_SECONDS
            self._start_task(asyncio.to_thread(self._ledger.tidy, oldest))
        return reply
