"""The agents as a person sees them: which are there, and what each is doing or waiting for."""

import time
from collections.abc import Iterable, Iterator

from ..calls.approvals import Approvals
from ..calls.call import Call
from ..calls.expired import ExpiredCards
from ..calls.pipeline import Pipeline
from ..control.items import AgentState, AgentView, HeldCall
from ..history.head import Head
from ..processes import callers
from ..processes.identity import Agent
from ..processes.session import Session
from ..records.audit import MAX_COMMAND_CHARS
from ..shells.command import Command
from ..shells.pool import Pool
from ..shells.watchable import Watchable
from ..wording.text import decodable, iso_time, shorten
from .hosted import HostedAgents
from .presence import Presence
from .registry import Agents, is_connection
from .sessions import Sessions

QUIET_SECONDS = 3600  # after which an agent that cannot be seen to leave is taken to have left
LOOK_SECONDS = 2.0  # between looks at the processes and the branch
SHOWN_CHARS = 200
MAX_GONE = 10  # that are listed, so that their work can be reviewed
GONE_SECONDS = 24 * 3600  # for which they are
UNUSED_GONE_SECONDS = 60  # the same, for one that was never asked anything


class AgentViews:
    def __init__(
        self,
        agents: Agents,
        sessions: Sessions,
        hosted: HostedAgents,
        pipeline: Pipeline,
        approvals: Approvals,
        pool: Pool,
        presence: Presence,
        expired: ExpiredCards,
    ) -> None:
        self._agents = agents
        self._sessions = sessions
        self._hosted = hosted
        self._pipeline = pipeline
        self._approvals = approvals
        self._pool = pool
        self._presence = presence
        self._expired = expired
        self._masking = pool.host.masking
        self._workspace = decodable(pool.host.places.workspace)
        self._head = Head(str(pool.host.places.workspace))
        self._looked_at = -LOOK_SECONDS
        self._branch = ""
        self._alive: dict[tuple[int, float], bool] = {}
        self._masked: dict[str, str] = {}

    def all(self, *, afresh: bool = False) -> list[AgentView]:
        """The agents that are there. With `afresh`, the processes and the branch are looked at anew."""
        if afresh or time.monotonic() > self._looked_at + LOOK_SECONDS:
            self._looked_at = time.monotonic()
            self._branch = self._head.now().partition(" ")[0]
            self._alive = {}
            self._masked = {}
        if afresh:
            self._hosted.notice_exits()
            self._sessions.notice_deaths()
        shells: dict[Agent | None, list[Watchable]] = {}
        for shell in self._pool.watchable().values():
            shells.setdefault(shell.started_by.agent, []).append(shell)
        calling = {call.client.agent for call in self._pipeline.open}
        wanted = calling.union(self._lately_gone())
        listed = [agent for agent in self._agents.all.values() if agent in wanted or self._is_here(agent)]
        return [self._view(agent, shells.get(agent, [])) for agent in listed]

    def prompts(self) -> Iterator[tuple[Watchable, str]]:
        """The shells that wait for an answer, each with its question."""
        return _prompts_in(self._pool.watchable().values())

    def with_sessions(self) -> Iterator[Agent]:
        """Those whose client tells of their turns."""
        return (agent for agent in self._agents.all.values() if agent.session.is_live or agent.session.dialog)

    def is_open(self, call_id: str) -> bool:
        return any(call.id == call_id for call in self._pipeline.open)

    def was_long_turn(self, session: Session) -> bool:
        """Whether its latest turn has ended so long after the prompt that the person may have turned away."""
        turn = session.turn
        if not (turn and turn.ended_at) or turn.ending == "interrupted" or session.phase == "ready":
            return False
        return turn.ended_at - turn.started_at >= self._pool.host.settings.now.notify.long_turn_seconds

    def _lately_gone(self) -> list[Agent]:
        def is_recent(agent: Agent) -> bool:
            was_used = agent.session.turn or agent.last_step
            return time.time() < agent.session.gone_at + (GONE_SECONDS if was_used else UNUSED_GONE_SECONDS)

        gone = [agent for agent in self._agents.all.values() if agent.session.phase == "gone" and is_recent(agent)]
        return sorted(gone, key=lambda agent: agent.session.gone_at)[-MAX_GONE:]

    def _is_here(self, agent: Agent) -> bool:
        if agent.is_hosted:
            return True
        if agent.session.phase == "gone":
            return False
        if agent.session.is_live and agent.process:
            return True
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
        held = [self._held(call) for call in calls if call.id in self._approvals.held]
        expired = [card for card in self._expired.all if card.key in agent.keys and not card.allowed_by]
        asking, prompt = next(_prompts_in(shells), (None, ""))
        shell = asking or max(shells, key=_last_start, default=None)
        terminal = self._hosted.terminal_of(agent)
        session = agent.session
        turn = session.turn
        state = _state_of(agent, calls, has_card=bool(cards), has_prompt=bool(asking))
        if cards:
            awaited = cards[0].plan.command
        elif state == "needs-input":
            awaited = session.dialog.text if session.dialog else prompt
        else:
            awaited = held[0].command if held else ""
        return AgentView(
            name=agent.name,
            client=agent.client,
            workspace=self._workspace,
            branch=self._branch or None,
            state=state,
            last_step=self._shown(agent.last_step),
            last_at=iso_time(agent.last_at),
            since=iso_time(agent.since),
            waiting_for=self._shown(awaited),
            shell_id=shell.id if shell else None,
            paused=agent.is_paused,
            held_calls=len(held),
            held=held,
            expired_cards=len(expired),
            unread_messages=len(agent.messages),
            turn_id=turn.id if turn else None,
            prompt=shorten(turn.prompt, SHOWN_CHARS) if turn else None,
            reply=shorten(turn.reply, SHOWN_CHARS) if turn and turn.reply else None,
            ending=turn.ending if turn else None,
            turn_started_at=iso_time(turn.started_at) if turn else None,
            turn_ended_at=iso_time(turn.ended_at) if turn and turn.ended_at else None,
            was_long_turn=self.was_long_turn(session),
            asks_in_client=state == "needs-input" and bool(session.dialog),
            is_hosted=bool(terminal),
            keeper=terminal.hosting.keeper if terminal else None,
            screen_id=terminal.id if terminal else None,
            can_resume=state == "gone" and bool(agent.hosting and agent.hosting.is_resumable),
            message_waits=self._hosted.obstacle(agent),
        )

    def _held(self, call: Call) -> HeldCall:
        named = (call.arguments.get(name) for name in ("cwd", "path", "filePath"))
        place = next((value for value in named if isinstance(value, str)), "")
        command = call.asked_command or f"{call.tool_name} {place}".strip()
        cwd = self._shown(place) if call.asked_command else None
        shown = self._shown(command, MAX_COMMAND_CHARS) or ""
        return HeldCall(call_id=call.id, command=shown, cwd=cwd)

    def _shown(self, text: str, chars: int = SHOWN_CHARS) -> str | None:
        """The start of the text with its secrets masked, or None if it is empty."""
        start = text[: chars * 5]
        if start not in self._masked:
            self._masked[start] = self._masking.text(decodable(start))
        return shorten(self._masked[start], chars) or None


def _state_of(agent: Agent, calls: list[Call], *, has_card: bool, has_prompt: bool) -> AgentState:
    session = agent.session
    if has_card:
        return "needs-approval"
    if session.phase == "gone" and not agent.is_hosted:
        return "gone"
    if has_prompt or session.dialog:
        return "needs-input"
    if agent.is_paused:
        return "paused"
    if session.is_in_turn:
        return "working"
    # What a turn has left running does not keep its agent at work.
    ended_at = session.turn.ended_at if session.turn and session.is_live else None
    if any(call.received_at > (ended_at or 0) and not (call.plan and call.plan.is_server) for call in calls):
        return "working"
    return "done" if session.is_live else "idle"


def _last_start(shell: Watchable) -> float:
    return shell.last.started_at if shell.last else 0


def _prompts_in(shells: Iterable[Watchable]) -> Iterator[tuple[Watchable, str]]:
    for shell in shells:
        if prompt := _prompt_of(shell):
            yield shell, prompt


def _prompt_of(shell: Watchable) -> str:
    """The question that the shell's command waits at, or "" if there is none."""
    command = shell.last
    if shell.status != "waiting-for-input" or shell.held or not command:
        return ""
    tail = command.snapshots()[0].tail[-SHOWN_CHARS * 4 :]
    before, _, last_line = tail.decode(errors="ignore").rpartition("\n")
    if last_line.strip():
        return last_line.strip()
    is_server = isinstance(command, Command) and command.is_lasting
    if is_server and not command.reads_secret:
        return ""  # it has ended its last line, so it only watches the keyboard
    line_before = before.rpartition("\n")[2]
    return line_before.strip() or "(input)"
