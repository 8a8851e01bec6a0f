"""Takes in what clients' hooks tell of their sessions, in the order in which it was sent."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..adapters.adapter import Adapter, Event, Moment
from ..adapters.sessions import Happening, SessionEvent
from ..agents.hosted import HostedAgents
from ..agents.lookout import Lookout
from ..agents.presence import Presence
from ..agents.registry import Agents, session_key
from ..agents.sessions import MAX_ID_CHARS, Sessions
from ..calls.hiding import Hiding
from ..loop.tasks import StartTask
from ..policy.zones import MAX_PATH_CHARS
from ..processes import callers, windows
from ..processes.identity import Agent, Client
from .plans import as_text

MAX_WAITING = 1000  # events; one beyond that is dropped
GATHER_SECONDS = 0.25  # for the hooks that have waited for the daemon's start, and now come in any order
_FROM_THE_PERSON = (Happening.STARTED, Happening.CLEARED, Happening.PROMPTED)


@dataclass(slots=True)
class _News:
    adapter: Adapter
    event: SessionEvent
    environment: Mapping[str, str]
    sent_at: float
    caller: callers.Caller | None
    hosted: Agent | None  # if its own client has sent this
    taken_in: asyncio.Event = field(default_factory=asyncio.Event)


class SessionNews:
    def __init__(
        self,
        *,
        agents: Agents,
        sessions: Sessions,
        hosted: HostedAgents,
        lookout: Lookout,
        presence: Presence,
        hiding: Hiding,
        start_task: StartTask,
    ) -> None:
        self._agents = agents
        self._sessions = sessions
        self._hosted = hosted
        self._lookout = lookout
        self._presence = presence
        self._hiding = hiding
        self._start_task = start_task
        self._waiting: list[_News] = []
        self._is_taking_in = False
        self._started_at = time.time()

    async def hear(self, adapter: Adapter, event: SessionEvent, environment: Mapping[str, str], sent_at: float) -> None:
        """Returns once it is taken in, which it is even if the hook has stopped waiting."""
        if not 0 < len(event.session) <= MAX_ID_CHARS or len(self._waiting) >= MAX_WAITING:
            return
        event = event._replace(session=as_text(event.session))
        agent = self._agents.of_key(session_key(event.session))
        is_known = agent and agent.session.phase != "gone" and agent.session.id == event.session
        caller = None if is_known and event.happening not in _FROM_THE_PERSON else callers.find()
        news = _News(adapter, event, environment, sent_at, caller, self._hosted.sender_of(adapter, event))
        self._waiting.append(news)
        if not self._is_taking_in:
            self._is_taking_in = True
            self._start_task(self._take_all_in())
        await news.taken_in.wait()

    async def hear_of_tool(self, adapter: Adapter, event: Event, environment: Mapping[str, str], at: float) -> None:
        happening = Happening.STEPPED if event.moment is Moment.BEFORE else Happening.ANSWERED
        told = SessionEvent(happening, event.session, event.fields, command=event.step.command or "")
        await self.hear(adapter, told, environment, at)

    def messages_for(self, session: str) -> list[str]:
        """The person's messages that wait for the session's agent. Each is given once."""
        return self._agents.messages_for(Client("", "", agent=self._agents.of_key(session_key(session))))

    async def _take_all_in(self) -> None:
        try:
            if self._waiting[0].sent_at < self._started_at:
                await asyncio.sleep(GATHER_SECONDS)
            while self._waiting:
                self._waiting.sort(key=lambda news: news.sent_at)
                news = self._waiting.pop(0)
                try:
                    await self._take_in(news)
                finally:
                    news.taken_in.set()
        finally:
            self._is_taking_in = False

    async def _take_in(self, news: _News) -> None:
        event = news.event
        client = Client(session_key(event.session), news.adapter.name, environment=news.environment)
        if event.happening is Happening.ENDED and not self._agents.of_key(client.id):
            return
        self._presence.note_activity()
        if event.text:
            await self._hiding.prepare(client)  # so that the text is masked
        is_from_person = event.happening in _FROM_THE_PERSON and not event.subagent
        if is_from_person:
            self._sessions.notice_deaths()  # it may resume a session whose client was killed
        if is_from_person and news.hosted:
            self._agents.give_session(news.hosted, event.session)
        agent = self._agents.of_session(client, event, news.caller, is_from_person=is_from_person)
        if not event.subagent:
            await self._note_whereabouts(agent, news, is_from_person=is_from_person)
        if event.happening is Happening.FINISHED and not event.text:
            finding = await self._lookout.finding_for(agent)
            if finding and finding.happening in (Happening.FAILED, Happening.INTERRUPTED):
                event = event._replace(happening=finding.happening, text=finding.text)
        self._sessions.hear(agent, event, news.sent_at)
        is_latest = news.sent_at >= agent.session.told_at
        if is_latest:
            self._hosted.hear(agent, event, is_from_client=agent is news.hosted)

    async def _note_whereabouts(self, agent: Agent, news: _News, *, is_from_person: bool) -> None:
        session = agent.session
        adapter = news.adapter
        fields = news.event.fields
        session.adapter = adapter.name
        if fields.get("transcript_path"):
            session.transcript = as_text(str(fields["transcript_path"]))[:MAX_PATH_CHARS]
        if not (is_from_person and agent.process):
            return
        if not session.folder or news.event.happening is Happening.STARTED:
            session.folder = as_text(adapter.project_of(fields, news.environment))[:MAX_PATH_CHARS]
        session.status_file = as_text(adapter.sessions.status_file(agent.process[0], news.environment))
        if adapter.sessions.relaunches_itself:
            session.window = windows.launcher_of(adapter, agent.process)
        elif adapter.sessions.has_shared_server and not (session.window and callers.is_running(session.window)):
            taken = {other.session.window for other in self._agents.all.values() if other.session.window}
            given = adapter, agent.process, session.id, session.folder, taken
            session.window = await asyncio.to_thread(windows.find, *given)
