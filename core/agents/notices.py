"""Runs the person's `notify.command` once a card, a prompt, a dialog or a long turn's result has waited for a while."""

import asyncio
import logging
import math
import os
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from ..calls.approvals import Approvals
from ..processes.host import CommandHost
from ..wording.text import shorten, visible
from .states import AgentViews

RUN_SECONDS = 15.0  # after which it is killed
LOOK_SECONDS = 0.2
MAX_LINES = 3
MAX_LINE_CHARS = 200  # so that a pipe takes all the lines without waiting
MAX_MASKED_CHARS = 4000
TOLD = math.inf  # as the start of a wait, so that it is never due again

log = logging.getLogger(__name__)


class Wait(NamedTuple):
    """Something that waits for the person."""

    agent: str
    what: str
    text: str


class Notifier:
    def __init__(self, host: CommandHost, approvals: Approvals, agents: AgentViews) -> None:
        self._host = host
        self._approvals = approvals
        self._agents = agents
        self._since: dict[str, float] = {}  # when each wait was first seen, or TOLD
        self._ran_at = -math.inf
        self._started_at = time.time()

    async def run(self) -> None:
        """Sends each notice when it is due. Never returns."""
        changes = self._host.changes
        settings = self._host.settings
        while True:
            await settings.changes.until(lambda: settings.now.notify.command)
            seen = changes.count
            notify = settings.now.notify
            now = time.monotonic()
            waits = self._waits()
            self._track(waits, now)
            earliest = min(self._since.values(), default=math.inf)
            due_at = max(earliest + notify.after_seconds, self._ran_at + notify.every_seconds)
            if due_at <= now and notify.command:
                due = [key for key, since in self._since.items() if since + notify.after_seconds <= now]
                for key in due:
                    self._since[key] = TOLD
                self._ran_at = now
                await self._send(notify.command, [self._line(waits[key]) for key in due])
            else:
                seconds = None if due_at == math.inf else due_at - now
                await changes.after(seen, seconds)
                await asyncio.sleep(LOOK_SECONDS)

    def _waits(self) -> dict[str, Wait]:
        """All that waits now. A key is an id, such as the call's, then a space and the kind of wait."""
        waits = {}
        for call_id, card in self._approvals.cards.items():
            waits[f"{call_id} card"] = Wait(card.call.client.agent_name, "asks to run", card.plan.command)
        for shell, prompt in self._agents.prompts():
            if command := shell.last:
                what = "needs a password" if command.reads_secret else "waits at a prompt"
                waits[f"{command.call_id} {what}"] = Wait(shell.started_by.agent_name, what, prompt)
        for agent in self._agents.with_sessions():
            session = agent.session
            turn = session.turn
            if session.dialog:
                waits[f"{session.dialog.asked_at} dialog"] = Wait(agent.name, "asks in its window", session.dialog.text)
            elif turn and (turn.ended_at or 0) > self._started_at and self._agents.was_long_turn(session):
                what = "has failed" if turn.ending == "failed" else "is done"
                waits[f"{turn.id} end"] = Wait(agent.name, what, " ".join((turn.reply or turn.prompt).split()))
        return waits

    def _track(self, waits: dict[str, Wait], now: float) -> None:
        """Notes when new waits began, and forgets those that are over."""
        tracked = {key: self._since.get(key, now) for key in waits}
        for key, since in self._since.items():
            if since == TOLD and self._may_prompt_again(key):
                tracked[key] = TOLD
        self._since = tracked

    def _may_prompt_again(self, key: str) -> bool:
        """Whether it is a prompt of a call that still runs. A REPL prompts again and again, and is told of once."""
        call_id = key.partition(" ")[0]
        return key.endswith("prompt") and self._agents.is_open(call_id)

    def _line(self, wait: Wait) -> str:
        workspace = self._host.places.workspace.name
        text = self._host.masking.text(wait.text[:MAX_MASKED_CHARS])
        return f"{wait.agent} in {workspace} {wait.what}: {text}"

    async def _send(self, argv: list[str], lines: list[str]) -> None:
        shown = [shorten(visible(line), MAX_LINE_CHARS) for line in lines[:MAX_LINES]]
        if len(lines) > MAX_LINES:
            shown.append(f"and {len(lines) - MAX_LINES} more")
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
        await asyncio.wait([ended], timeout=RUN_SECONDS)
        if not ended.done():
            os.killpg(process.pid, signal.SIGKILL)  # it has not been collected, so the id is still its own
        process.returncode = await asyncio.shield(ended)
        if process.returncode:
            log.warning("notify.command ended with %d", process.returncode)
