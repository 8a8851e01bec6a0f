"""The agents whose terminal a keeper holds: gives each its name, follows its keeper, and knows its client's hooks."""

import asyncio
import logging
import time
from typing import NamedTuple

from .. import adapters, origins
from ..adapters.adapter import Adapter
from ..adapters.sessions import Finding, Happening, SessionEvent
from ..control.hosting import Host, Launched
from ..errors import Refusal
from ..keeper import launch
from ..loop.changes import Changes
from ..loop.tasks import StartTask, Tasks, keep_doing
from ..places import Places
from ..processes import callers
from ..processes.identity import Agent
from ..processes.session import Hosting
from .hosted_terminal import HostedTerminal
from .registry import Agents
from .sessions import ABOUT_TOOLS, Sessions
from .typist import Typist

START_LOOK_SECONDS = 0.05  # between looks for a keeper that is starting
OBSTACLE_LOOK_SECONDS = 0.2
RETRY_SECONDS = 5.0  # after a keeper that runs could not be reached
_AWAITING = (Happening.STARTED, Happening.CLEARED, Happening.FINISHED, Happening.FAILED, Happening.INTERRUPTED)

log = logging.getLogger(__name__)


class _Followed(NamedTuple):
    terminal: HostedTerminal
    typist: Typist
    task: asyncio.Task[None]


class HostedAgents:
    def __init__(
        self, places: Places, agents: Agents, sessions: Sessions, changes: Changes, start_task: StartTask
    ) -> None:
        self._places = places
        self._agents = agents
        self._sessions = sessions
        self._changes = changes
        self._start_task = start_task
        self._followed: dict[Agent, _Followed] = {}

    def recover(self) -> None:
        """Finds the keepers again that an earlier daemon followed."""
        for agent in self._agents.all.values():
            if agent.hosting and agent.hosting.is_running:
                self._follow(agent, agent.hosting)

    def terminals(self) -> dict[str, HostedTerminal]:
        return {followed.terminal.id: followed.terminal for followed in self._followed.values()}

    def terminal_of(self, agent: Agent) -> HostedTerminal | None:
        return self._followed[agent].terminal if agent in self._followed else None

    def obstacle(self, agent: Agent) -> str | None:
        """Why a message would not start a hosted agent's next turn now."""
        return self._followed[agent].typist.obstacle() if agent in self._followed else None

    def host(self, request: Host) -> Agent:
        if request.client not in adapters.BY_NAME:
            raise Refusal(f"Only {', '.join(adapters.NAMES)} can be hosted.")
        hosting = Hosting(request.keeper, request.folder, request.options, request.is_resumable, time.time())
        if request.resumes:
            agent = self._exited(request.name or "")
            hosting.conversation = agent.hosting.conversation if agent.hosting else ""
        else:
            agent = self._agents.add(request.client, request.name)
        agent.hosting = hosting
        agent.process = None
        agent.last_at = time.time()
        agent.session.adapter = request.client
        agent.session.phase = "untold"
        agent.session.window = None
        self._follow(agent, hosting)
        self._agents.save(agent)
        log.info("%s is hosted in %s", agent.name, request.folder)
        return agent

    def note_launch(self, request: Launched) -> None:
        for agent in list(self._agents.all.values()):  # one whose client failed at once is no longer followed
            hosting = agent.hosting
            if not hosting or hosting.keeper != request.keeper:
                continue
            hosting.has_started = True
            if not request.has_failed:
                self._agents.save(agent)
                return
            self._let_go(agent)
            if hosting.started_at <= agent.since:  # it was made for this start
                self._agents.forget(agent)

    def notice_exits(self) -> None:
        """So that an answer which is asked for right after `end` is true."""
        for agent, followed in list(self._followed.items()):
            hosting = followed.terminal.hosting
            if hosting.has_started and not launch.pid_of(self._places, hosting.keeper):
                self._let_go(agent)

    def sender_of(self, adapter: Adapter, event: SessionEvent) -> Agent | None:
        """The hosted agent whose own client has started the hook that is being served, and not one of its commands."""
        if not self._followed or event.happening in ABOUT_TOOLS:
            return None
        peer = callers.PEER_PID.get()
        caller = callers.find()
        if not (peer and caller) or origins.is_marked(peer, self._places.home_id):
            return None
        agent = self._agents.hosted_in(caller)
        return agent if agent and agent.client == adapter.name else None

    def hear(self, agent: Agent, event: SessionEvent, *, is_from_client: bool) -> None:
        """Takes in a hook's event. An agent's command could forge one, so those only ever keep us from typing."""
        followed = self._followed.get(agent)
        if not followed or event.subagent:
            return
        hosting = followed.terminal.hosting
        happening = event.happening
        if happening in ABOUT_TOOLS and not hosting.awaits_prompt:
            return  # as nearly all do, so that no step costs a write
        is_shown = is_from_client and event.session == agent.session.id
        hosting.awaits_prompt = is_shown and happening in _AWAITING and not agent.session.is_in_turn
        if is_shown:
            _note_conversation(hosting, event)
            followed.typist.hear(event)
        self._agents.save(agent)

    def _exited(self, name: str) -> Agent:
        self.notice_exits()
        self._sessions.notice_deaths()
        agent = self._agents.get(name)
        if agent.is_hosted:
            raise Refusal(f"{name} is running. `shellgate attach {name}` goes there.")
        if agent.session.is_live:
            raise Refusal(f"{name}'s conversation is open in another terminal. Exit it there first.")
        return agent

    def _follow(self, agent: Agent, hosting: Hosting) -> None:
        terminal = HostedTerminal(agent, hosting)
        typist = Typist(terminal, self._agents)
        task = self._start_task(keep_doing(lambda: self._stay_with(terminal, typist)))
        self._followed[agent] = _Followed(terminal, typist, task)

    async def _stay_with(self, terminal: HostedTerminal, typist: Typist) -> None:
        """Until the keeper is gone."""
        await self._until_started(terminal)
        async with Tasks() as tasks:
            tasks.start(keep_doing(lambda: self._deliver(terminal, typist)))
            tasks.start(self._announce_obstacles(terminal, typist))
            while launch.pid_of(self._places, terminal.hosting.keeper):
                try:
                    await terminal.watch(self._places)
                    await asyncio.sleep(START_LOOK_SECONDS)
                except launch.Gone:
                    break
                except Refusal as refusal:
                    log.warning("the screen of %s cannot be shown: %s", terminal.agent.name, refusal)
                    await asyncio.sleep(RETRY_SECONDS)
        self._let_go(terminal.agent)

    async def _until_started(self, terminal: HostedTerminal) -> None:
        """The command that starts the keeper may be killed before it does."""
        hosting = terminal.hosting
        while not launch.pid_of(self._places, hosting.keeper):
            if hosting.has_started or time.time() > hosting.started_at + launch.START_SECONDS:
                return
            await asyncio.sleep(START_LOOK_SECONDS)
        hosting.has_started = True
        self._agents.save(terminal.agent)

    async def _deliver(self, terminal: HostedTerminal, typist: Typist) -> None:
        agent = terminal.agent
        while True:
            await self._changes.until(lambda: agent.messages and not typist.obstacle())
            await typist.deliver()

    async def _announce_obstacles(self, terminal: HostedTerminal, typist: Typist) -> None:
        """An obstacle also comes and goes with the screen and the person's keys, which nobody else follows."""
        changed = asyncio.Event()
        terminal.changes.listeners.add(changed.set)
        terminal.screen.changes.listeners.add(changed.set)
        told = None
        while await changed.wait():
            changed.clear()
            obstacle = typist.obstacle()
            if obstacle != told:
                told = obstacle
                self._changes.announce()
            await asyncio.sleep(OBSTACLE_LOOK_SECONDS)

    def _let_go(self, agent: Agent) -> None:
        followed = self._followed.pop(agent, None)
        if not followed:
            return
        hosting = followed.terminal.hosting
        hosting.is_running = False
        hosting.awaits_prompt = False
        followed.task.cancel()
        if agent.process in (None, hosting.client_process):  # or else it has been resumed in another terminal
            self._sessions.find(agent, Finding(Happening.ENDED))
        self._agents.save(agent)


def _note_conversation(hosting: Hosting, event: SessionEvent) -> None:
    """A client cannot resume a session in which nothing was said."""
    if event.happening is Happening.PROMPTED or event.fields.get("source") == "resume":
        hosting.conversation = event.session
    elif event.happening is Happening.CLEARED:
        hosting.conversation = ""
