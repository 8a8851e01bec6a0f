"""What the daemon does by the clock. Each sleeps until it is due, and runs until it is cancelled."""

import asyncio
import ctypes
import gc
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from ..agents.presence import Presence
from ..calls.interruptions import Interruptions
from ..history.timeline import Timeline
from ..loop.changes import Changes
from ..loop.tasks import FIRST_RETRY_SECONDS, Chore
from ..places import Places
from ..records.audit import Audit
from ..records.journal import Journal
from ..records.lines import DAY_SECONDS, audit_files, gateway_files
from ..service.assembly import Service
from ..settings.live import LiveSettings
from ..shells import saved
from ..shells.pool import Pool
from ..tools import catalogue

ALIVE_SECONDS = 30.0
SURVIVOR_SECONDS = 3.0
TRIM_SECONDS = 1.0

log = logging.getLogger(__name__)


def all_chores(*, service: Service, is_live: Callable[[], Awaitable[bool]], stop: Callable[[str], None]) -> list[Chore]:
    settings, changes, pool = service.settings, service.changes, service.pool
    return [
        pool.clean_up_idle,
        settings.watch,
        service.notifier.run,
        service.lookout.run,
        partial(_stop_when_idle, settings, service.presence, is_live, stop),
        partial(_show_signs_of_life, changes, lambda: service.pipeline.open, service.journal),
        partial(_catch_up_on_audit, service.audit),
        partial(_remove_old_records, service.places, settings, service.timeline, pool),
        partial(_give_back_memory, pool.closings),
        partial(_warn_of_unknown_tools, settings),
        partial(_follow_survivors, changes, service.interruptions, service.presence),
    ]


async def _stop_when_idle(
    settings: LiveSettings, presence: Presence, is_live: Callable[[], Awaitable[bool]], stop: Callable[[str], None]
) -> None:
    while True:
        minutes = settings.now.idle_timeout_minutes
        left = presence.last_activity + minutes * 60 - time.monotonic()
        if not minutes or left > 0:
            await settings.changes.after(settings.changes.count, left if minutes else None)
        elif await is_live():
            presence.note_activity()
        elif presence.last_activity + minutes * 60 <= time.monotonic():
            stop(f"idle for {minutes:g} minutes (idleTimeoutMinutes), with no command, approval or dashboard")
            return


async def _show_signs_of_life(changes: Changes, has_open_calls: Callable[[], object], journal: Journal) -> None:
    while True:
        await changes.until(has_open_calls)
        await asyncio.sleep(ALIVE_SECONDS)
        journal.still_alive()


async def _catch_up_on_audit(audit: Audit) -> None:
    while True:
        await audit.backlog_changes.until(lambda: audit.backlog)
        await asyncio.sleep(FIRST_RETRY_SECONDS)
        with suppress(OSError):
            audit.catch_up()


async def _remove_old_records(places: Places, settings: LiveSettings, timeline: Timeline, pool: Pool) -> None:
    while True:
        seen, days = settings.changes.count, settings.now.logs.keep_days
        for files in (gateway_files(places.logs), audit_files(places.logs)):
            await asyncio.to_thread(files.remove_older_than, days)
        pool.save_all()  # a shell that is still open has not expired
        await asyncio.to_thread(saved.remove_older_than, places.saved_shells, days)
        await timeline.prune()
        await settings.changes.after(seen, DAY_SECONDS - time.time() % DAY_SECONDS + 1)


async def _give_back_memory(closings: Changes) -> None:
    """What a closed shell held stays with glibc's allocator until it is asked for."""
    if not (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        return
    while True:
        await closings.after(closings.count)
        while await closings.after(closings.count, TRIM_SECONDS):
            pass
        gc.collect()
        await asyncio.to_thread(trim, 0)


async def _warn_of_unknown_tools(settings: LiveSettings) -> None:
    names = ", ".join(catalogue.TOOLS)
    while True:
        for name in settings.now.tools.disabled:
            if name not in catalogue.TOOLS and name.partition("__")[0] not in settings.now.servers:
                log.warning("`tools.disabled` has `%s`, which is no tool. The tools are: %s.", name, names)
        await settings.changes.after(settings.changes.count)


async def _follow_survivors(changes: Changes, interruptions: Interruptions, presence: Presence) -> None:
    """They are not the daemon's children, so nothing tells it when they end."""
    while interruptions.survivors:
        await changes.until(lambda: presence.dashboards)
        await asyncio.to_thread(interruptions.find_survivors)
        changes.announce()
        await asyncio.sleep(SURVIVOR_SECONDS)
