"""What a person does with agents, and with what happened while they were away."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..calls.expired import Expired, ExpiredCards
from ..calls.hiding import Hiding
from ..calls.interruptions import Interruptions
from ..calls.pipeline import Pipeline
from ..calls.result import Status
from ..control import replies, requests
from ..control.items import AgentView, ExpiredView
from ..control.turns import AgentAway
from ..errors import Refusal
from ..history import activity
from ..history.activity import Activity
from ..history.timeline import Timeline
from ..records import stored
from ..records.audit import Audit
from ..records.masking import MARGIN_CHARS
from ..secrets import recorded
from ..wording.text import decodable, iso_time, shorten
from .registry import FROM_THE_PERSON, PERSON, Agents

START_SECONDS = 2.0  # that `run_again` waits to hear of a failure
PROMPT_CHARS = 200  # in an agent's line
_WAITING = ("needs-approval", "needs-input")  # such an agent has a line even if it did nothing, and comes first


class Seen(BaseModel):
    v: Literal[1] = 1
    at: float = 0  # when a dashboard last had this workspace in view


class Supervising:
    def __init__(
        self,
        *,
        agents: Agents,
        expired: ExpiredCards,
        timeline: Timeline,
        interruptions: Interruptions,
        pipeline: Pipeline,
        audit: Audit,
        hiding: Hiding,
        seen_file: Path,
        agent_views: Callable[[], list[AgentView]],
    ) -> None:
        self._agents = agents
        self._agent_views = agent_views
        self._expired = expired
        self._timeline = timeline
        self._interruptions = interruptions
        self._pipeline = pipeline
        self._audit = audit
        self._hiding = hiding
        self._seen_file = seen_file

    def tell(self, request: requests.Tell) -> None:
        agent = self._agents.get(request.name)
        self._agents.tell(agent, FROM_THE_PERSON + request.text)

    async def rename(self, request: requests.Rename) -> None:
        self._agents.rename(request.name, request.new_name)
        for step in self._timeline.open.values():
            if step.facts.agent == request.name:
                step.facts.agent = request.new_name
        if self._timeline.has_store:
            await self._timeline.ask(lambda store: store.rename_agent(request.name, request.new_name))

    def expired(self) -> list[ExpiredView]:
        """The expired cards that nobody has decided."""
        return [self._expired_view(card) for card in self._expired.all if not card.allowed_by]

    def _agent_of(self, card: Expired) -> str:
        """Its present name."""
        agent = self._agents.of_key(card.key)
        return agent.name if agent else card.agent

    def _expired_view(self, card: Expired) -> ExpiredView:
        return ExpiredView(
            call_id=card.call_id,
            agent=self._agent_of(card),
            tool_name=card.tool_name,
            command=decodable(card.command),
            cwd=card.cwd and decodable(card.cwd),
            reasons=[decodable(reason) for reason in card.reasons],
            expired_at=iso_time(card.at),
            can_allow=bool(card.digest),
        )

    def decide_late(self, request: requests.DecideLate) -> None:
        card = self._expired.get(request.call_id)
        if not request.approve:
            self._expired.dismiss(card)
            return
        self._expired.allow(card, request.by)
        agent = self._agents.of_key(card.key) or self._agents.all.get(card.agent)
        about = {
            "callId": card.call_id,
            "client": agent.client if agent else "",
            "agent": card.agent,
            "toolName": card.tool_name,
            "command": card.command,
            "decidedBy": request.by,
            "reasons": card.reasons,
        }
        with suppress(OSError):
            self._audit.write("allowed-late", about, or_later=True)
        if agent:
            self._agents.tell(agent, card.news)

    def note_seen(self) -> None:
        with suppress(Refusal):
            stored.save(self._seen_file, Seen(at=time.time()))

    async def away(self) -> replies.Away:
        """What each agent has done since a dashboard last had this workspace in view."""
        since = stored.load(self._seen_file, Seen).at
        self.note_seen()
        done: dict[str, Activity] = {}
        if self._timeline.has_store:
            chars = PROMPT_CHARS + MARGIN_CHARS
            done = await self._timeline.ask(lambda store: activity.by_agent(store, since, chars))
        cards = [card for card in self._expired.all if card.at > since and not card.allowed_by]
        expired = Counter(self._agent_of(card) for card in cards)
        views = {view.name: view for view in self._agent_views()}
        waiting = {name for name, view in views.items() if view.state in _WAITING}
        agents = [
            self._away_of(name, views.get(name), done.get(name, Activity()), expired[name])
            for name in {*done, *expired, *waiting}
        ]
        agents.sort(key=lambda one: (one.state not in _WAITING, one.agent))
        return replies.Away(since=since, agents=agents)

    def _away_of(self, name: str, view: AgentView | None, done: Activity, expired: int) -> AgentAway:
        """An agent with no view has left."""
        turn = done.latest_turn
        prompt = view.prompt if view else None
        ending = view.ending if view else None
        if turn:
            prompt = shorten(self._hiding.for_records(turn.prompt), PROMPT_CHARS)
            ending = turn.ending
        return AgentAway(
            agent=name,
            state=view.state if view else "gone",
            prompt=prompt,
            ending=ending,
            turns=done.turns,
            steps=done.steps,
            files=done.files,
            failures=done.failures,
            expired=expired,
            waiting_for=view.waiting_for if view else None,
        )

    async def run_again(self, call_id: str) -> None:
        """Runs an interrupted command again, in its own shell. Like any command it is assessed, and may ask."""
        call = self._interruptions.get(call_id)
        if not call.can_run_again:
            raise Refusal("This call cannot be started again from here. Copy its command, or tell the agent.")
        await self._hiding.prepare(PERSON)
        table = self._hiding.known.table_for_records()
        command = recorded.restored(table, call.command or "", call.value_digests, call.call_id)
        await asyncio.to_thread(self._interruptions.end_survivors, call)  # they may hold its port
        arguments = {"command": command, "cwd": call.cwd, "shellId": call.shell_id, "background": True}
        again = self._pipeline.begin(PERSON, "execute_shell_command_code", arguments)
        await again.changes.until(lambda: again.work or again.result, START_SECONDS)
        if again.result and again.result.status in (Status.FAILED, Status.BLOCKED):
            raise Refusal(self._hiding.for_records(again.result.text))
        self._interruptions.dismiss(call_id)
