"""Runs the person's `notify.command` once a card or a prompt has waited for a while."""

import asyncio
import logging
import math
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from ..calls.approvals import Approvals
from ..processes.host import CommandHost
from ..records.masking import mask
from ..wording.text import shorten, visible
from .states import AgentViews

RUN_SECONDS = 15.0  # after which it is killed
LOOK_SECONDS = 0.2
MAX_LINES, MAX_LINE_CHARS = 3, 200  # which a pipe takes without waiting

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, host: CommandHost, approvals: Approvals, agents: AgentViews) -> None:
        self._host, self._approvals, self._agents = host, approvals, agents
        self._since: dict[str, float] = {}  # by call id; infinity once it has been told
        self._ran_at = -math.inf

    async def run(self) -> None:
        """For ever."""
        changes, settings = self._host.changes, self._host.settings
        while True:
            await settings.changes.until(lambda: settings.now.notify.command)
            seen, wanted, now = changes.count, settings.now.notify, time.monotonic()
            waiting = self._waiting()
            told = {key: at for key, at in self._since.items() if at == math.inf and self._still_runs(key)}
            self._since = {key: self._since.get(key, now) for key in waiting} | told
            due_at = max(
                min(self._since.values(), default=math.inf) + wanted.after_seconds, self._ran_at + wanted.every_seconds
            )
            if due_at <= now and wanted.command:
                due = [key for key, at in self._since.items() if at + wanted.after_seconds <= now]
                self._since, self._ran_at = self._since | dict.fromkeys(due, math.inf), now
                await self._send(wanted.command, [waiting[key]() for key in due])
            else:
                await changes.after(seen, None if due_at == math.inf else due_at - now)
                await asyncio.sleep(LOOK_SECONDS)

    def _waiting(self) -> dict[str, Callable[[], str]]:
        def line(agent: str, what: str, text: str) -> Callable[[], str]:
            return lambda: f"{agent} in {self._host.places.workspace.name} {what}: {mask(text[:4000])}"

        found = {
            f"{call_id} card": line(card.call.client.agent_name, "asks to run", card.plan.command)
            for call_id, card in self._approvals.cards.items()
        }
        for shell, prompt in self._agents.prompts():
            if command := shell.last:
                what = "needs a password" if command.reads_secret else "waits at a prompt"
                found[f"{command.call_id} {what}"] = line(shell.started_by.agent_name, what, prompt)
        return found

    def _still_runs(self, key: str) -> bool:
        """A REPL comes back to its prompt again and again, and is told of once."""
        return key.endswith("prompt") and self._agents.is_open(key.partition(" ")[0])

    async def _send(self, argv: list[str], lines: list[str]) -> None:
        shown = [shorten(visible(line), MAX_LINE_CHARS) for line in lines[:MAX_LINES]]
        shown += [f"and {len(lines) - MAX_LINES} more"] * (len(lines) > MAX_LINES)
        ended = asyncio.Future[int]()
        try:
            process = subprocess.Popen(
                [os.path.expanduser(argv[0]), *argv[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=self._host.helper_environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            log.warning("notify.command cannot be run: %s", error)
            return
        self._host.children.watch(process.pid, ended.set_result)
        assert process.stdin
        with suppress(OSError), process.stdin as pipe:
            pipe.write("\n".join([*shown, ""]).encode(errors="replace"))
        if not (await asyncio.wait([ended], timeout=RUN_SECONDS))[0]:
            os.killpg(process.pid, signal.SIGKILL)  # it has not been collected, so the id is still its own
        process.returncode = code = await asyncio.shield(ended)
        if code:
            log.warning("notify.command ended with %d", code)
