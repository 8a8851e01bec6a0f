"""Looks for what no hook tells: Escape, an answered dialog, an error of the API, and a client's death.

It looks only while a turn or a dialog is open or a dashboard watches, so an idle daemon sleeps.
"""

import asyncio
import os
import time
from contextlib import suppress

from .. import adapters
from ..adapters.sessions import Finding, Watch
from ..loop.changes import Changes
from ..processes.identity import Agent
from .presence import Presence
from .registry import Agents
from .sessions import Sessions

LOOK_SECONDS = 0.25
SETTLE_SECONDS = 2.0  # after an event or a write, in which records are read even if they have not changed


class Lookout:
    def __init__(self, agents: Agents, sessions: Sessions, presence: Presence, changes: Changes) -> None:
        self._agents = agents
        self._sessions = sessions
        self._presence = presence
        self._changes = changes
        self._seen: dict[Agent, object] = {}  # what each one's last look went by

    async def run(self) -> None:
        """Never returns."""
        while True:
            busy = [agent for agent in self._agents.all.values() if _is_busy(agent)]
            self._seen = {agent: self._seen.get(agent) for agent in busy}
            for agent in busy:
                await self._look_at(agent)
            self._sessions.notice_deaths()
            seen = self._changes.count
            if not self._has_reason_to_look():
                await self._changes.after(seen)
            await asyncio.sleep(LOOK_SECONDS)

    async def finding_for(self, agent: Agent) -> Finding | None:
        """What the client's records say of the open turn."""
        adapter = adapters.BY_NAME.get(agent.session.adapter)
        watch = _watch_of(agent)
        if not (adapter and (watch.transcript or watch.status_file)):
            return None
        finding = await asyncio.to_thread(adapter.sessions.look, watch)
        return finding if _watch_of(agent) == watch else None  # a hook may have told more meanwhile

    def _has_reason_to_look(self) -> bool:
        agents = self._agents.all.values()
        is_watched = self._presence.subscribers and any(agent.session.is_live for agent in agents)
        return bool(is_watched) or any(map(_is_busy, agents))

    async def _look_at(self, agent: Agent) -> None:
        watch = _watch_of(agent)
        stamps = (_stamp(watch.transcript), _stamp(watch.status_file))
        last_change = max(agent.session.active_at, *(changed_at for _, changed_at in stamps))
        if time.time() > last_change + SETTLE_SECONDS and (watch, stamps) == self._seen[agent]:
            return
        self._seen[agent] = watch, stamps
        if finding := await self.finding_for(agent):
            self._sessions.find(agent, finding)


def _is_busy(agent: Agent) -> bool:
    return agent.session.is_in_turn or bool(agent.session.dialog)


def _watch_of(agent: Agent) -> Watch:
    session = agent.session
    asked_at = session.dialog.asked_at if session.dialog else None
    started_at = session.turn.started_at if session.turn and session.is_in_turn else asked_at or 0
    return Watch(
        session.id, session.transcript, session.status_file, started_at, asked_at, session.phase == "delegating"
    )


def _stamp(path: str) -> tuple[int, float]:
    """Its size, and when it last changed."""
    with suppress(OSError, ValueError):
        stat = os.stat(path)
        return stat.st_size, stat.st_mtime
    return 0, 0
