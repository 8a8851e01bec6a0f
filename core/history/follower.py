"""Hands what has been touched in the workspace to the keeper, with the steps that were under way.

That is done whenever a step starts or ends, and in between shortly after an event. This part runs on the event loop.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from ..loop.timers import Timer
from ..places import Places
from ..settings.live import LiveSettings
from . import listing, tracked
from .attribution import Step, lay
from .coverage import Coverage
from .store import Store
from .watcher import Touched

CATCH_UP_SECONDS = 30.0
LOOK_SECONDS = 0.2  # after an event, until it is followed even though no step has started or ended
LOOKING_SHARE = 0.05  # of the time that such looks may take, so that a busy log is not read at each write
MAX_LOOK_SECONDS = 5.0


class Follower:
    def __init__(
        self,
        places: Places,
        settings: LiveSettings,
        open_steps: Mapping[str, Step],
        on_change: Callable[[str], object],
    ) -> None:
        """`on_change` gets each changed path, in the keeper's thread."""
        self.coverage = Coverage(places, settings, self._look_soon, self._note_uncovered)
        self._keeper = self.coverage.keeper
        self._open_steps = open_steps
        self._on_change = on_change
        self._looking: Future[None] | None = None  # the last batch that was handed over
        self._look_seconds = 0.0  # that the last batch took
        self._timer: Timer | None = None
        self._index_stamp: tracked.IndexStamp | None = None

    @property
    def is_behind(self) -> bool:
        return bool(self._looking and not self._looking.done())

    def hand_over(self, *, walks: bool = True) -> None:
        watcher = self.coverage.watcher
        if watcher and (touched := watcher.take(walks=walks and self.coverage.state == "ready")):
            steps = [*self._open_steps.values()]
            self._looking = self._keeper.submit(lambda store: self._lay(store, touched, steps))

    async def catch_up(self) -> bool:
        """Whether the keeper did so in time. Where nothing was touched, there is nothing to wait for."""
        self.hand_over()
        looking = self._looking
        if looking and not looking.done():
            await asyncio.wait([asyncio.wrap_future(looking)], timeout=CATCH_UP_SECONDS)
            return looking.done()
        return True

    def follow_index(self) -> None:
        """git may have begun to track files in left-out folders."""
        if self.coverage.state == "ready" and self._keeper.has_left_out_folders:
            stamp = tracked.index_stamp(self._keeper.workspace)
            if stamp != self._index_stamp:
                self._index_stamp = stamp
                self.hand_over()
                self._looking = self._keeper.submit(lambda _: self._keeper.take_in_tracked())

    def _lay(self, store: Store, touched: Touched, steps: list[Step]) -> None:
        """In the keeper's thread."""
        began = time.monotonic()
        for observed in self._keeper.changes(touched):
            self._on_change(listing.shown(observed.path))
            lay(store, observed, steps)
        self._look_seconds = time.monotonic() - began

    def _look_soon(self) -> None:
        if not self._timer:
            seconds = min(self._look_seconds / LOOKING_SHARE, MAX_LOOK_SECONDS)
            self._timer = Timer(max(seconds, LOOK_SECONDS), self._look)

    def _look(self) -> None:
        self._timer = None
        if self.is_behind:
            self._look_soon()
            return
        self.hand_over(walks=False)

    def _note_uncovered(self) -> None:
        for step in self._open_steps.values():
            if not step.stores_itself:
                step.facts.not_covered = step.facts.not_covered or self.coverage.reason
