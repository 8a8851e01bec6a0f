"""Runs the calls of one chat reply, in order.

The extension sends the same turn again and again, and is answered whenever there is something new to show. Nothing
is kept here: each call has a key in `Answers`, so a refresh or a restart finds what has run. A request that has
waited starts no further call, since the person may have written "stop" meanwhile.
"""

import asyncio
from typing import Any

from pydantic import BaseModel, Field

from ..agents.presence import Presence
from ..calls.call import Phase
from ..chat import blocks, results
from ..loop.changes import Changes
from ..settings.live import LiveSettings
from . import callers
from .answers import Answers, Open

HOLD_SECONDS = 20.0  # a browser ends an extension's worker whose request has had no answer for 30 s
MAX_BLOCKS = 1000


class Turn(BaseModel):
    id: str = Field(min_length=1, max_length=200)
    tab: str = Field(min_length=1, max_length=64)
    site: str
    text: str
    blocks: list[str] = Field(max_length=MAX_BLOCKS)
    shown: list[str] = []  # the states in the last answer


class Turns:
    def __init__(self, *, settings: LiveSettings, changes: Changes, presence: Presence, answers: Answers) -> None:
        self._settings, self._changes, self._presence, self._answers = settings, changes, presence, answers

    async def advance(self, turn: Turn) -> dict[str, Any]:
        found = await asyncio.to_thread(blocks.find, turn.blocks)
        if blocks.is_native_call(turn.text, found):
            return {"done": True, "calls": [], "notice": results.NATIVE_NOTICE, "draft": results.NATIVE_REPLY}
        settings = self._settings.now
        client = self._presence.seen(callers.tab(turn.tab, turn.site, settings.output.max_chars))
        patience = settings.timeouts.bridge_request_ms / 1000  # the extension's; 0 is no limit
        hold = min(HOLD_SECONDS, patience / 2) if patience else HOLD_SECONDS
        outcomes: list[results.Outcome] = []
        has_waited = False
        for block in found:
            if block.problem:
                outcomes.append(results.of_bad_block(block))
                continue
            if has_waited:
                return {"done": False, "calls": results.progress(found, outcomes, "queued")}
            reply = self._answers.take_up(f"turn {turn.id} {block.index}", client, block.name, block.arguments)
            if isinstance(reply, Open):
                await self._wait(reply, [outcome.state for outcome in outcomes], turn.shown, hold)
                if not reply.reply.done():
                    return {"done": False, "calls": results.progress(found, outcomes, _state(reply))}
                reply, has_waited = reply.reply.result(), True
            outcomes.append(results.of_reply(block, reply))
        return {"done": True, "calls": results.progress(found, outcomes), "message": results.message(found, outcomes)}

    async def _wait(self, open_call: Open, before: list[str], shown: list[str], seconds: float) -> None:
        def has_news() -> bool:
            return open_call.reply.done() or [*before, _state(open_call)] != shown[: len(before) + 1]

        changes = self._changes  # announced when a card comes or goes

        def announce(_: object) -> None:
            changes.announce()

        open_call.reply.add_done_callback(announce)
        try:
            await changes.until(has_news, seconds)
        finally:
            open_call.reply.remove_done_callback(announce)


def _state(open_call: Open) -> str:
    return "awaiting-approval" if open_call.call.phase is Phase.ASKING else "running"
