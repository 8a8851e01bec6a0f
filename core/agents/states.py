"""The agents as a person sees them: which are there, and what each is doing or waiting for."""

import time
from collections.abc import Iterator

from ..calls.approvals import Approvals
from ..calls.call import Call
from ..calls.expired import ExpiredCards
from ..calls.pipeline import Pipeline
from ..control.items import AgentState, AgentView, HeldCall
from ..history.head import Head
from ..processes import callers
from ..processes.identity import Agent
from ..records.audit import MAX_COMMAND_CHARS
from ..records.masking import mask
from ..shells.pool import Pool
from ..shells.watchable import Watchable
from ..wording.text import decodable, iso_time, shorten
from .presence import Presence
from .registry import Agents, is_connection

QUIET_SECONDS = 3600  # after which an agent that cannot be seen to leave is taken to have left
LOOK_SECONDS = 2.0  # between looks at the processes and the branch
SHOWN_CHARS = 200


class AgentViews:
    def __init__(
        self,
        agents: Agents,
        pipeline: Pipeline,
        approvals: Approvals,
        pool: Pool,
        presence: Presence,
        expired: ExpiredCards,
    ) -> None:
        self._agents, self._pipeline, self._approvals = agents, pipeline, approvals
        self._pool, self._presence, self._expired = pool, presence, expired
        self._workspace = decodable(pool.host.places.workspace)
        self._head = Head(str(pool.host.places.workspace))
        self._looked_at, self._branch = -LOOK_SECONDS, ""
        self._alive: dict[tuple[int, float], bool] = {}
        self._masked: dict[str, str] = {}

    def all(self, *, afresh: bool = False) -> list[AgentView]:
        if afresh or time.monotonic() > self._looked_at + LOOK_SECONDS:
            self._looked_at, self._branch = time.monotonic(), self._head.now().partition(" ")[0]
            self._alive, self._masked = {}, {}
        shells: dict[Agent | None, list[Watchable]] = {}
        for shell in self._pool.watchable().values():
            shells.setdefault(shell.started_by.agent, []).append(shell)
        calling = {call.client.agent for call in self._pipeline.open}
        listed = (one for one in self._agents.all.values() if one in calling or self._is_here(one))
        return [self._view(agent, shells.get(agent, [])) for agent in listed]

    def prompts(self) -> Iterator[tuple[Watchable, str]]:
        """The shells that wait for an answer, each with its question."""
        return ((shell, prompt) for shell in self._pool.watchable().values() if (prompt := _prompt_of(shell)))

    def is_open(self, call_id: str) -> bool:
        return any(call.id == call_id for call in self._pipeline.open)

    def _is_here(self, agent: Agent) -> bool:
        if any(key in self._presence for key in agent.keys if is_connection(key)):
            return True
        if not agent.process:
            return agent.is_paused or time.time() < agent.last_at + QUIET_SECONDS
        # One that has called only an earlier daemon may have yet to find this one.
        if all(map(is_connection, agent.keys)) and self._agents.has_called(agent):
            return False
        if agent.process not in self._alive:
            self._alive[agent.process] = callers.is_running(agent.process)
        return self._alive[agent.process]

    def _view(self, agent: Agent, shells: list[Watchable]) -> AgentView:
        cards = [card for card in self._approvals.cards.values() if card.call.client.agent is agent]
        calls = [call for call in self._pipeline.open if call.client.agent is agent]
        asking, prompt = next(((shell, prompt) for shell in shells if (prompt := _prompt_of(shell))), (None, ""))
        shell = asking or max(shells, key=lambda one: one.last.started_at if one.last else 0, default=None)
        is_working = any(not (call.plan and call.plan.is_server) for call in calls)
        state: AgentState = "paused" if agent.is_paused else "working" if is_working else "idle"
        held = [self._held(call) for call in calls if call.id in self._approvals.held]
        awaited = cards[0].plan.command if cards else prompt or (held[0].command if held else "")
        return AgentView(
            name=agent.name,
            client=agent.client,
            workspace=self._workspace,
            branch=self._branch or None,
            state="needs-approval" if cards else "needs-input" if asking else state,
            last_step=self._shown(agent.last_step),
            last_at=iso_time(agent.last_at),
            since=iso_time(agent.since),
            waiting_for=self._shown(awaited),
            shell_id=shell.id if shell else None,
            paused=agent.is_paused,
            held_calls=len(held),
            held=held,
            expired_cards=sum(card.key in agent.keys and not card.allowed_by for card in self._expired.all),
            unread_messages=len(agent.messages),
        )

    def _held(self, call: Call) -> HeldCall:
        named = (call.arguments.get(name) for name in ("cwd", "path", "filePath"))
        place = next((one for one in named if isinstance(one, str)), "")
        command = call.asked_command or f"{call.tool_name} {place}".strip()
        cwd = self._shown(place) if call.asked_command else None
        return HeldCall(call_id=call.id, command=self._shown(command, MAX_COMMAND_CHARS) or "", cwd=cwd)

    def _shown(self, text: str, chars: int = SHOWN_CHARS) -> str | None:
        if (start := text[: chars * 5]) not in self._masked:
            self._masked[start] = mask(decodable(start))
        return shorten(self._masked[start], chars) or None


def _prompt_of(shell: Watchable) -> str:
    """A server that only watches the keyboard has ended its last line, and asks nothing."""
    if shell.status != "waiting-for-input" or shell.held or not (command := shell.last):
        return ""
    before, _, line = command.snapshots()[0].tail[-SHOWN_CHARS * 4 :].decode(errors="ignore").rpartition("\n")
    if getattr(command, "is_lasting", False) and not (line.strip() or command.reads_secret):
        return ""
    return line.strip() or before.rpartition("\n")[2].strip() or "(input)"
