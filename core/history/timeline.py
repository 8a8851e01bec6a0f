"""The steps that are under way, from their start until they are stored. This part runs on the event loop.

Whenever a step starts or ends, the follower hands what has been touched until then to the keeper. A step starts only
once the keeper has caught up.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TypeVar

from ..errors import Refusal
from ..files import disk
from ..loop.timers import Timer
from ..places import Places
from ..settings.live import LiveSettings
from . import edit_records, git_changes, recovery, room
from .attribution import Step
from .coverage import CoverageState
from .doomed import Doomed, Unkept
from .follower import CATCH_UP_SECONDS, Follower
from .head import Head, label_of
from .safekeeping import Safekeeping
from .store import Facts, Store

NOTE_SECONDS = 0.2  # after its start, until a step that is still open is stored
ASKING_SECONDS = 5.0
CLOSE_SECONDS = 10.0
STORE_SECONDS, MAX_UNSTORED = 0.05, 32  # steps that succeeded and changed nothing are stored together
UNREPORTED = "unreported"  # the status of a step that a client was to run itself, and has not reported on
INTERRUPTED = "interrupted"  # of a step during which the daemon stopped

Outcome = TypeVar("Outcome")


class Timeline:
    def __init__(self, places: Places, settings: LiveSettings) -> None:
        self.open: dict[str, Step] = {}
        self.on_change: Callable[[str], object] = lambda _: None  # gets each path, in the keeper's thread
        self._follower = Follower(places, settings, self.open, lambda path: self.on_change(path))
        self._coverage = self._follower.coverage
        self.keeper = self._coverage.keeper
        self.workspace = bytes(places.workspace)
        self._places, self._settings, self._head = places, settings, Head(str(places.workspace))
        self._numbers: count[int] | None = None
        self._last_number = 0
        self._git_recorded_at = 0.0
        self._ended: list[tuple[Facts, str]] = []  # with their output, until they are handed to the keeper
        self._storing: Timer | None = None
        self._noting: Timer | None = None
        self._safekeeping = Safekeeping(self.keeper)

    @property
    def state(self) -> CoverageState:
        return self._coverage.state

    @property
    def reason(self) -> str:
        return self._coverage.reason

    @property
    def is_enabled(self) -> bool:
        return self._settings.now.history.enabled

    @property
    def has_store(self) -> bool:
        return self._numbers is not None

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._settings.changes.listeners.add(self._follow_settings)
        await self._open_store()
        self.rescan()

    async def close(self) -> None:
        self._settings.changes.listeners.discard(self._follow_settings)
        for step in [*self.open.values()]:
            self.cut_short(step, INTERRUPTED)
        self._coverage.stop_watching()
        if self._ended:
            self._store_ended()
        await asyncio.to_thread(self.keeper.end, CLOSE_SECONDS)

    def rescan(self) -> None:
        """What it finds is laid to no step."""
        self._coverage.rescan(has_store=self.has_store)

    def start_anew(self) -> None:
        """The store was removed under the daemon."""
        if self._numbers:
            self.keeper.submit(lambda _: self.keeper.reopen())
            self.rescan()

    async def ask(self, job: Callable[[Store], Outcome]) -> Outcome:
        """With all that has happened so far in the store."""
        self._follower.hand_over()
        self._store_open_steps()
        if self._ended:
            self._store_ended()
        return await asyncio.wrap_future(self.keeper.submit(job))

    def record(self, job: Callable[[Store], None]) -> None:
        """Queues a write that belongs to no step. It makes no store while the history is off."""

        def write(store: Store) -> None:
            job(store)
            self._keep_to_limit(store)

        if self.is_enabled or self._places.history.exists():
            self.keeper.submit(write)

    def ask_from_thread(self, job: Callable[[Store], Outcome]) -> Outcome | None:
        """None unless the workspace is covered, and the keeper has time."""
        with suppress(TimeoutError, Refusal):
            if self.state == "ready":
                return asyncio.run_coroutine_threadsafe(self.ask(job), self._loop).result(ASKING_SECONDS)
        return None

    async def secure(self, doomed: Sequence[Doomed]) -> list[Unkept]:
        """Keeps what is at these paths now, and gives what it could not keep. `begin` must get the same paths."""
        if not doomed:
            return []
        if not self.is_enabled:
            return await self._safekeeping.all_unkept(doomed, "the history is off")
        await self._retry_if_due()
        return await self._safekeeping.for_verdict(doomed)

    async def begin(
        self, facts: Facts, paths: Sequence[str] = (), *, stores_itself: bool = False, doomed: Sequence[Doomed] = ()
    ) -> Step | None:
        """None if the history is switched off. Of a step that was open under the same id, nothing is left."""
        if not self._settings.now.history.enabled:
            return None
        earlier = self.open.pop(facts.call_id, None)
        if earlier:
            doomed = doomed or earlier.doomed
            if facts.named_paths is None:
                facts.named_paths = earlier.facts.named_paths
            facts.beyond_undo = facts.beyond_undo or earlier.facts.beyond_undo
            facts.turn_id = earlier.facts.turn_id or facts.turn_id
            self.discard(earlier)
        await self._retry_if_due()
        if self._coverage.have_mounts_changed:
            self.rescan()
        await self._coverage.wait_for_short_scan()
        self._follower.follow_index()
        if not await self._follower.catch_up():
            facts.not_covered = "earlier changes were still being stored"
        if not self._numbers:
            return None
        facts.not_covered = "" if stores_itself else facts.not_covered or self.reason
        facts.number, facts.started_at, facts.is_command = (
            next(self._numbers),
            time.time(),
            not (paths or stores_itself),
        )
        own = frozenset(recovery.path_in(self._places.workspace, path) for path in paths)
        git = self._head.position() if facts.is_command else None
        self.open[facts.call_id] = step = Step(facts, own, stores_itself, git)
        self._last_number = facts.number
        self.keeper.spared = {one.facts.number for one in self.open.values()}
        if not stores_itself:
            step.doomed = doomed
            await self._safekeeping.for_step(step, [one for one in self.open.values() if one is not step])
        self._noting = self._noting or Timer(NOTE_SECONDS, self._note_open_steps)
        return step

    async def bring_up_to_date(self, step: Step) -> None:
        if step.facts.call_id in self.open:
            await self._follower.catch_up()
        if step.is_stale:
            with suppress(Refusal):
                await asyncio.wrap_future(self.keeper.submit(step.summarise))

    async def end(self, step: Step, status: str, exit_code: int | None, output: str) -> None:
        """Afterwards it has its summary."""
        if step.facts.status == UNREPORTED:
            step.facts.status, step.facts.exit_code = status, exit_code
            self.keeper.submit(partial(Store.put_step, facts=step.facts, output=output))
        stored = self._end(step, status, exit_code, output)
        if stored:
            with suppress(TimeoutError, Refusal):
                await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(stored)), CATCH_UP_SECONDS)
                return
            step.facts = replace(step.facts, not_covered=self.reason or "its changes are still being stored")

    def cut_short(self, step: Step, status: str, not_covered: str = "", output: str = "") -> None:
        def note(store: Store) -> None:
            step.facts.not_covered = step.facts.not_covered or not_covered
            store.put_step(step.facts, output)

        if status == INTERRUPTED and not step.stores_itself:
            not_covered = not_covered or recovery.RESTARTED
        was_open = self.open.get(step.facts.call_id) is step
        self._end(step, status, None, output)
        if was_open and not_covered:  # only after what it has changed so far is laid to it
            self.keeper.submit(note)

    def end_unless_idle(self, step: Step) -> None:
        """A step during which nothing has changed is dropped."""

        def drop(store: Store) -> None:
            if not next(store.rows("step = ?", step.facts.number), None):
                store.remove_step(step.facts.number)

        self._end(step, "completed", None, "")
        self._store_ended()
        self.keeper.submit(drop)

    def discard(self, step: Step) -> None:
        """It has not run."""
        self.open.pop(step.facts.call_id, None)
        self.keeper.submit(lambda store: store.remove_step(step.facts.number))

    def write(self, step: Step, path: str, old: disk.Version, content: bytes, workspace: str) -> None:
        """For an edit's thread. The file changes only once its old bytes are safe."""
        edit_records.write(self.keeper, step, path, old, content, workspace)

    async def prune(self) -> None:
        if self._numbers:
            keeper = self.keeper
            spared = [step.facts.number for step in self.open.values()]
            with suppress(Refusal):
                await self.ask(lambda store: room.prune(store, keeper.limits.keep_days, keeper.max_bytes, spared))

    async def _retry_if_due(self) -> None:
        if self._coverage.is_retry_due:
            await self._open_store()
            self.rescan()

    async def _open_store(self) -> None:
        def recover(store: Store) -> int:
            recovery.close_open_steps(store, self._places.workspace, self.keeper.max_file_bytes)
            recovery.record_secured(store, self.keeper)
            recovery.take_in_edits(store, self._places.undo, self._places.workspace)
            return store.last_number()

        if not self._numbers and (self._settings.now.history.enabled or self._places.history.exists()):
            for _ in range(2):  # a damaged store is moved aside by the first try
                with suppress(Refusal):
                    self._last_number = await asyncio.wrap_future(self.keeper.submit(recover))
                    self._numbers = self._numbers or count(self._last_number + 1)
                    return

    def _end(self, step: Step, status: str, exit_code: int | None, output: str) -> Future[None] | None:
        """Gives what to wait for, if its summary is yet to come."""
        if self.open.get((facts := step.facts).call_id) is not step:
            return None
        if self._coverage.have_mounts_changed:
            self.rescan()
        self._follower.hand_over()
        del self.open[facts.call_id]
        facts.status, facts.exit_code, facts.ended_at = status, exit_code, time.time()
        if facts.is_command:
            self._record_git(step)

        self._ended.append((facts, output))
        # In this order, since the keeper may be about to finish.
        if step.is_secured or (not step.is_summarised and (self._follower.is_behind or step.is_stale)):
            return self._store_ended(step)
        if exit_code or step.is_stored or len(self._ended) >= MAX_UNSTORED:
            self._store_ended()
        else:
            self._storing = self._storing or Timer(STORE_SECONDS, self._store_ended)
        return None

    def _record_git(self, step: Step) -> None:
        facts, before, after = step.facts, step.git, self._head.position()
        step.git = None  # which closes the index
        is_after_another = self._git_recorded_at > facts.started_at
        if before is after:
            return
        if label_of(before) != label_of(after):
            facts.head_move = [label_of(before), label_of(after)]
        if before and after and git_changes.may_differ(before, after):
            others = [one.facts for one in self.open.values() if one.facts.is_command and not one.facts.is_server]
            has_overlapped = is_after_another or bool(others)
            self._git_recorded_at = time.time()
            self.keeper.submit(
                lambda store: git_changes.record(
                    store, self.workspace, facts, before, after, has_overlapped=has_overlapped
                )
            )

    def _store_ended(self, to_summarise: Step | None = None) -> Future[None]:
        def store_them(store: Store) -> None:
            for facts, output in ended:
                store.put_step(facts, output)
            if to_summarise and to_summarise.is_secured:
                self._safekeeping.record(store, to_summarise, may_run_on=to_summarise.facts.status == INTERRUPTED)
            if to_summarise and to_summarise.is_stale:
                to_summarise.summarise(store)
            self._keep_to_limit(store)

        if self._storing:
            self._storing.cancel()
        ended, self._ended, self._storing = self._ended, [], None
        return self.keeper.submit(store_them)

    def _keep_to_limit(self, store: Store) -> None:
        if store.used_bytes > self.keeper.max_bytes:
            self.keeper.make_room(store, self.keeper.max_bytes)

    def _store_open_steps(self) -> None:
        for step in self.open.values():
            if not step.is_stored:
                step.is_stored = True
                self.keeper.submit(partial(Store.put_step, facts=step.facts))

    def _note_open_steps(self) -> None:
        """So that a step that the daemon does not outlive is known to the next one."""
        self._noting = None
        self._store_open_steps()

    def _follow_settings(self) -> None:
        before, now = self.keeper.limits, self._settings.now.history
        if before == now:
            return
        self._follower.hand_over()
        self.keeper.limits = now
        if (before.enabled, before.exclude, before.max_file_mb) != (now.enabled, now.exclude, now.max_file_mb):
            self.rescan()
            self._coverage.retry_soon()  # a store that was never opened is tried at once
