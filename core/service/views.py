"""The daemon's state, as control messages."""

import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import psutil

from ..agents.hosted import HostedAgents
from ..agents.hosted_terminal import HostedTerminal
from ..calls.approvals import Approvals
from ..calls.interruptions import Interruption, Interruptions
from ..control.build import this_build
from ..control.events import AgentsHere, Cards, Event, InterruptedList, Notices, Shells
from ..control.items import (
    AgentView,
    CallSummary,
    CardView,
    CommandView,
    GrantView,
    InterruptedView,
    LastInterrupted,
    Preferences,
    ServerView,
    ShellView,
    Survivor,
)
from ..control.replies import DaemonStatus, SettingsInForce
from ..control.settings_report import in_force
from ..mounts.table import Mounts
from ..places import Places
from ..policy.grants import Grant
from ..processes.execution import Execution
from ..records.feed import Feed
from ..settings.live import LiveSettings
from ..shells.pool import Pool
from ..shells.watchable import Watchable
from ..wording.text import decodable, iso_time, shorten
from .card_views import CardViews
from .running import command_line

LISTED_COMMAND_CHARS = 300
LISTED_INTERRUPTIONS = 50  # the newest; older ones show as these are dismissed
LISTED_SURVIVORS = 20


class Views:
    def __init__(
        self,
        places: Places,
        settings: LiveSettings,
        pool: Pool,
        hosted: HostedAgents,
        mounts: Mounts,
        approvals: Approvals,
        interruptions: Interruptions,
        log: Feed,
        audit: Feed,
        agents: Callable[[], list[AgentView]],
        has_worktrees: bool,
        client_problems: Callable[[], list[str]],
    ) -> None:
        self.instance_id, self.started_at = secrets.token_hex(8), time.time()
        self.log, self.audit = log, audit
        self._places, self._settings, self._pool, self._mounts = places, settings, pool, mounts
        self._approvals, self._interruptions = approvals, interruptions
        self._agents = agents
        self._hosted = hosted
        self._masking = pool.host.masking
        self._cards = CardViews(pool.host.secrets, has_worktrees)
        self._client_problems = client_problems

    def status(self, http_port: int | None = None) -> DaemonStatus:
        return DaemonStatus(
            pid=os.getpid(),
            version=this_build().version,
            build_hash=this_build().hash,
            gateway_instance_id=self.instance_id,
            workspace=decodable(self._places.workspace),
            built_at=this_build().built_at,
            http_port=http_port,
            last_interrupted=self._last_interrupted(),
        )

    def settings(self) -> SettingsInForce:
        return in_force(self._settings.loaded, self._settings.problems.values())

    def watchable(self) -> dict[str, Watchable]:
        return {**self._pool.watchable(), **self._hosted.terminals()}

    def lists(self) -> list[Event]:
        """All that a dashboard lists."""
        preferences = Preferences(**self._settings.now.dashboard.model_dump())
        problems = list(map(decodable, self._settings.problems.values()))
        servers = [
            ServerView(id=name, state=mount.state, tools=len(mount.tools), error=decodable(mount.error))
            for name, mount in sorted(self._mounts.all.items())
        ]
        newest = islice(reversed(self._interruptions.calls.values()), LISTED_INTERRUPTIONS)
        return [
            Notices(
                problems=problems, client_problems=self._client_problems(), servers=servers, preferences=preferences
            ),
            Shells(shells=list(map(_shell, self.watchable().values())), last_active=self._pool.last_active),
            Cards(cards=self.cards()),
            AgentsHere(agents=self._agents()),
            InterruptedList(calls=list(map(self._interrupted, newest))),
        ]

    def cards(self) -> list[CardView]:
        return self._cards.of(self._approvals.cards.values())

    def _last_interrupted(self) -> LastInterrupted | None:
        calls = [
            CallSummary(**call.model_dump(include=set(CallSummary.model_fields)), survivors=self._survivors(call))
            for call in self._interruptions.latest
        ]
        saved_at = iso_time(self._interruptions.last_alive)
        return LastInterrupted(count=len(calls), saved_at=saved_at, calls=calls) if calls else None

    def _interrupted(self, call: Interruption) -> InterruptedView:
        return InterruptedView(
            call_id=call.call_id,
            tool_name=call.tool_name,
            started_at=call.started_at,
            args_preview=call.args_preview,
            client=call.client,
            command=call.command or "",
            cwd=call.cwd and decodable(call.cwd),
            output=self._masking.hide_known(call.output),
            started=call.started,
            can_run_again=call.can_run_again,
            is_server=call.is_server,
            agent=call.agent or "",
            survivors=self._survivors(call),
        )

    def _survivors(self, call: Interruption) -> list[Survivor]:
        found = []
        for process in self._interruptions.survivors.get(call.call_id, [])[:LISTED_SURVIVORS]:
            with suppress(psutil.Error):
                command = shorten(self._masking.text(command_line(process.cmdline())), LISTED_COMMAND_CHARS)
                found.append(Survivor(pid=process.pid, command=command))
        return found


def command(run: Execution) -> CommandView:
    return CommandView(
        call_id=run.call_id,
        text=shorten(run.text, LISTED_COMMAND_CHARS),
        started_at=run.started_at,
        seconds=0 if run.running else run.seconds,
        exit_code=run.exit_code,
        stopped=run.stopped,
    )


def grant(given: Grant) -> GrantView:
    return GrantView(
        id=given.id,
        rule=decodable(given.rule),
        client=given.client,
        created_at=given.created_at,
        is_shared=given.is_shared,
        note=decodable(given.note),
    )


def _timer_end(last: Execution | None) -> float | None:
    """0 once the timer has run out. It is rounded so that the view stays the same, and is not sent again."""
    if not last or (left := last.seconds_left) is None:
        return None
    return round(time.time() + left, 1) if left else 0


def _shell(shell: Watchable) -> ShellView:
    last = shell.last
    return ShellView(
        id=shell.id,
        status=shell.status,
        client=shell.client,
        agent=shell.started_by.agent_name,
        cwd=decodable(shell.directory_now()),
        last=command(last) if last else None,
        timer_ends_at=_timer_end(last),
        secret_input=bool(last and last.reads_secret),
        taken_over=shell.held,
        sandbox=shell.sandbox,
        has_terminal=shell.has_terminal,
        is_hosted=isinstance(shell, HostedTerminal),
    )
