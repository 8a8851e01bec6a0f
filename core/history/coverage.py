"""Whether the workspace is scanned and watched, and if not, why. This part runs on the event loop."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..loop.changes import Changes
from ..places import Places
from ..settings.live import LiveSettings
from .file_systems import WorkspaceMounts
from .keeper import Keeper
from .watcher import Watcher

FIRST_SCAN_SECONDS = 0.5  # after its start; a small workspace's first step waits that long to be covered
RETRY_SECONDS = 5.0  # after the store has failed
SWITCHED_OFF = "history.enabled is false"

CoverageState = Literal["scanning", "ready", "off"]


class Coverage:
    def __init__(
        self, places: Places, settings: LiveSettings, on_events: Callable[[], None], on_state: Callable[[], None]
    ) -> None:
        self.state: CoverageState = "off"
        self.reason = "it has not started"
        self.keeper = Keeper(places, settings.now.history, self._on_scanned)
        self.watcher: Watcher | None = None
        self._mounts: WorkspaceMounts | None = None
        self._places, self._settings, self._on_events, self._on_state = places, settings, on_events, on_state
        self._scan_began, self._scans = 0.0, Changes()
        self._may_retry = False

    @property
    def is_retry_due(self) -> bool:
        return self._may_retry and time.monotonic() > self._scan_began + RETRY_SECONDS

    @property
    def have_mounts_changed(self) -> bool:
        """No event tells of that."""
        return bool(self._mounts and self._mounts.have_changed())

    def retry_soon(self) -> None:
        self._scan_began -= RETRY_SECONDS * self._may_retry

    def rescan(self, *, has_store: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self.stop_watching()
        self._may_retry, self.keeper.limits = False, self._settings.now.history
        if not self.keeper.limits.enabled:
            self._set("off", SWITCHED_OFF)
        elif Path.home().resolve().is_relative_to(self._places.workspace):
            self._set("off", "the workspace is the home folder, or holds it")
        else:
            self._mounts = WorkspaceMounts(bytes(self._places.workspace))
            self.watcher = Watcher(self._mounts.unwatchable)
            self._scan_began = time.monotonic()
            if (descriptor := self.watcher.descriptor) is not None:
                self._loop.add_reader(descriptor, self._read_events)
            self._set("scanning", "the workspace is being scanned")
        if has_store:
            watcher = self.watcher
            self.keeper.submit(lambda store: self.keeper.start_scan(store, watcher))
        elif self.watcher:
            self._scanned(self.watcher, f"its store {self._places.history} cannot be opened")

    async def wait_for_short_scan(self) -> None:
        if self.state == "scanning" and (left := self._scan_began + FIRST_SCAN_SECONDS - time.monotonic()) > 0:
            await self._scans.until(lambda: self.state != "scanning", left)

    def stop_watching(self) -> None:
        if self._mounts:
            self._mounts.close()
        self._mounts = None
        watcher, self.watcher = self.watcher, None
        if watcher:
            if (descriptor := watcher.descriptor) is not None:
                self._loop.remove_reader(descriptor)
            watcher.close()

    def _read_events(self) -> None:
        assert self.watcher
        self.watcher.read()
        self._on_events()

    def _on_scanned(self, problem: str) -> None:
        """In the keeper's thread."""
        with suppress(RuntimeError, AttributeError):  # the loop has ended, or no scan has been started
            self._loop.call_soon_threadsafe(self._scanned, self.keeper.watcher, problem)

    def _scanned(self, watcher: Watcher | None, problem: str) -> None:
        if watcher and watcher is self.watcher:
            if problem:
                self.stop_watching()
                self._may_retry, self._scan_began = "history.exclude" not in problem, time.monotonic()
            self._set("off" if problem else "ready", problem)

    def _set(self, state: CoverageState, reason: str) -> None:
        self.state, self.reason = state, reason
        self._on_state()
        self._scans.announce()
