"""Has the keeper secure doomed paths, for a verdict or for a step that starts. This part runs on the event loop."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from ..errors import Refusal
from ..loop.timers import Timer
from . import caches, securing
from .attribution import Step
from .doomed import Doomed, Unkept
from .keeper import Keeper
from .securing import SECURE_SECONDS, Securing
from .store import RESERVED_SECONDS, Store

VERDICT_WAIT_SECONDS = 6.0  # for the keeper, which may have other work first
STEP_WAIT_SECONDS = 30.0


class Safekeeping:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._releasing: Timer | None = None

    async def for_verdict(self, doomed: Sequence[Doomed]) -> list[Unkept]:
        def secure(store: Store) -> list[Unkept]:
            return Securing(self._keeper, store, []).secure(doomed)

        self._release_later()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._keeper.submit(secure)), VERDICT_WAIT_SECONDS)
        except TimeoutError:
            return await self.all_unkept(doomed, "the history is busy")
        except Refusal:
            return await self.all_unkept(doomed, "the history is out of order")

    async def all_unkept(self, doomed: Sequence[Doomed], why: str) -> list[Unkept]:
        return await asyncio.to_thread(securing.without_store, self._keeper.workspace, doomed, why)

    async def for_step(self, step: Step, others: list[Step]) -> None:
        """Where the tree does not cover the step, the paths that it only names are watched too."""
        facts = step.facts
        named = [os.path.join(self._keeper.workspace, os.fsencode(path)) for path in facts.named_paths or ()]
        watched = named if facts.not_covered else []
        names_a_cache = len(named) > 1 and any(map(caches.may_be_in_cache, named))
        if not (step.doomed or watched or names_a_cache):
            return

        def secure(store: Store) -> None:
            store.put_step(facts)
            work = Securing(self._keeper, store, others)
            work.secure(step.doomed, step)
            work.watch(watched, step)
            if names_a_cache:
                step.named_inodes = caches.inodes_at(named)

        step.is_secured = step.is_stored = True
        with suppress(TimeoutError, Refusal):
            await asyncio.wait_for(asyncio.wrap_future(self._keeper.submit(secure)), STEP_WAIT_SECONDS)
        facts.started_at = time.time()

    def record(self, store: Store, step: Step, *, may_run_on: bool) -> None:
        """In the keeper's thread, at a step's end. If it may run on, the next daemon looks at its paths again."""
        securing.record(self._keeper, store, step.facts)
        for inode in caches.moved_in(step.named_inodes):
            store.note_departure(inode, None)
        if not may_run_on:
            store.release(step.facts.number)
        step.is_stale = True

    def _release_later(self) -> None:
        """What was kept for a step that never started."""
        if self._releasing:
            self._releasing.cancel()
        seconds = RESERVED_SECONDS + VERDICT_WAIT_SECONDS + SECURE_SECONDS
        self._releasing = Timer(seconds, lambda: self._keeper.submit(Store.release_reserved))
