"""The parts, put together. Each is handed what it uses. Making them reads files, and changes and starts nothing."""

from collections.abc import Callable, Iterator, Mapping

from ..agents.hosted import HostedAgents
from ..agents.leftovers import Leftovers
from ..agents.lookout import Lookout
from ..agents.notices import Notifier
from ..agents.presence import Presence
from ..agents.registry import Agents
from ..agents.sessions import Sessions
from ..agents.states import AgentViews
from ..agents.supervising import Supervising
from ..agents.turns import Turns
from ..calls.approvals import Approvals
from ..calls.call import Call
from ..calls.expired import ExpiredCards
from ..calls.hiding import Hiding
from ..calls.interruptions import Interruptions
from ..calls.pipeline import Pipeline
from ..calls.recorder import Recorder
from ..calls.safeguard import Safeguard
from ..calls.steps import Steps
from ..calls.work import Plan
from ..files.workers import FileWorkers
from ..history.timeline import Timeline
from ..hooks.agreement import Agreement
from ..hooks.exec_session import ExecServer
from ..hooks.exposures import Exposures
from ..hooks.gate import Gate
from ..hooks.outcomes import Outcomes
from ..hooks.output_masking import OutputMasking
from ..hooks.server import HookServer
from ..hooks.session_news import SessionNews
from ..hooks.session_watch import SessionWatch
from ..loop.changes import Changes
from ..loop.tasks import StartTask
from ..mcp_server.server import McpServer
from ..mcp_server.tool_list import ToolList
from ..mounts.table import Mounts
from ..output.store import OutputFolder
from ..places import Places
from ..policy.grants import Grants
from ..policy.rulebook import rulebook_of
from ..processes.children import Children
from ..processes.environment import Environments
from ..processes.host import CommandHost
from ..processes.identity import Client
from ..records.audit import Audit
from ..records.feed import Feed
from ..records.journal import Journal
from ..settings.live import LiveSettings
from ..shells.pool import Pool
from ..tools import catalogue
from ..tools.tool import Context
from .deciding import Decisions
from .history_requests import HistoryRequests
from .reviews import Reviews
from .turn_requests import TurnRequests
from .views import Views


class Service:
    """All the parts of a daemon. Only code that wires other parts up receives this."""

    def __init__(
        self,
        places: Places,
        environment: dict[str, str],
        for_clients: Environments,
        changes: Changes,
        log_feed: Feed,
        children: Children,
        start_task: StartTask,
        restore_files: Callable[[], None],
        check_files: Callable[[], None],
    ) -> None:
        """`restore_files` puts back what was deleted of the home. `check_files` also refuses if that cannot be done."""
        self.places = places
        self.changes = changes
        self.start_task = start_task
        self.restore_files = restore_files
        self._check_files = check_files
        settings = LiveSettings(places, rulebook_of(str(places.home)))
        self.settings = settings
        settings.changes.listeners.add(changes.announce)

        outputs = OutputFolder(places.outputs)
        self.host = CommandHost(
            places, settings, environment, children, outputs, changes, start_task, for_clients=for_clients
        )
        self.pool = Pool(self.host)
        self.workers = FileWorkers()
        self.mounts = Mounts(self.host)
        masking = self.host.masking

        self.grants = Grants(places.state_file("grants"), places)
        self.approvals = Approvals(changes)
        self.presence = Presence(changes, on_leave=self.grants.forget_client)
        self.audit = Audit(places, changes)
        self.journal = Journal(places.state_file("shutdown"))
        self.interruptions = Interruptions(places, settings.now.logs.keep_days, masking)
        self.timeline = Timeline(places, settings)
        steps = Steps(self.timeline, masking, self.host.secrets.catch_up)
        self.hiding = Hiding(self.host.secrets, self._variables_of)
        self.timeline.on_change = self.host.secrets.notice
        self.agents = Agents(places, changes, masking)
        self.turns = Turns(self.timeline, masking, self.host.secrets.catch_up)
        self.sessions = Sessions(self.agents, self.turns, masking)
        self.hosted = HostedAgents(places, self.agents, self.sessions, changes, start_task)
        self.lookout = Lookout(self.agents, self.sessions, self.presence, changes)
        expired = ExpiredCards(places.state_file("expired"), settings.now.logs.keep_days, masking)
        recorder = Recorder(self.audit, self.journal, masking, self.host.secrets, restore_files)
        self.pipeline = Pipeline(
            plan=self._plan,
            settings=settings,
            approvals=self.approvals,
            recorder=recorder,
            on_end=self.presence.note_activity,
            start_task=start_task,
            is_watched=lambda: self.presence.subscribers,
            safeguard=Safeguard(self.timeline, self.host),
            steps=steps,
            hiding=self.hiding,
            agents=self.agents,
            expired=expired,
        )

        self.mcp = McpServer(self.pipeline, ToolList(settings, self.mounts))
        self.agreement = Agreement(places.state_file("arrivals"), changes)
        self.exposures = Exposures(places.state_file("exposures"), self.host.secrets, changes)
        self.session_watch = SessionWatch(self.host.secrets, self.exposures, start_task)
        gate = Gate(
            host=self.host,
            pipeline=self.pipeline,
            approvals=self.approvals,
            presence=self.presence,
            agreement=self.agreement,
            outcomes=Outcomes(self.pipeline, self.pool),
            masking=OutputMasking(self.hiding, self.exposures),
            sessions=self.sessions,
            context=self.context,
        )
        execs = ExecServer(places, self.pipeline, gate, self.presence, self.context)
        news = SessionNews(
            agents=self.agents,
            sessions=self.sessions,
            hosted=self.hosted,
            lookout=self.lookout,
            presence=self.presence,
            hiding=self.hiding,
            start_task=start_task,
        )
        self.hooks = HookServer(places, gate, execs, self.session_watch, news)
        self.history_requests = HistoryRequests(self.timeline, steps, self.audit, self.pipeline.new_id, masking)
        self.turn_requests = TurnRequests(self.timeline, masking)
        self.reviews = Reviews(self.timeline, self.agents, masking, places.state_file("reviews"))
        self.leftovers = Leftovers(self.agents, self.pipeline, self.pool)
        self.decisions = Decisions(self.approvals, self.grants, self.presence, self.interruptions, changes, masking)
        self.agent_views = AgentViews(
            self.agents, self.sessions, self.hosted, self.pipeline, self.approvals, self.pool, self.presence, expired
        )
        self.notifier = Notifier(self.host, self.approvals, self.agent_views)
        self.supervising = Supervising(
            agents=self.agents,
            expired=expired,
            timeline=self.timeline,
            interruptions=self.interruptions,
            pipeline=self.pipeline,
            audit=self.audit,
            hiding=self.hiding,
            seen_file=places.state_file("seen"),
            agent_views=self.agent_views.all,
        )
        self.presence.on_unwatched = self.supervising.note_seen
        self.views = Views(
            places,
            settings,
            self.pool,
            self.hosted,
            self.mounts,
            self.approvals,
            self.interruptions,
            log_feed,
            self.audit.feed,
            self.agent_views.all,
            self.grants.can_share,
            lambda: [*self.exposures.lines_for_dashboard(), *self.agreement.lines_for_dashboard()],
        )

    def context(self, call: Call) -> Context:
        self.host.notice_folders_of(call.client)
        self.agreement.note_start(call.client.environment or {})
        permits = self.grants.permits(call.client.id)
        return Context(
            call, self.pool, self.pipeline, permits, self.interruptions, self.workers, self.mounts, self.timeline
        )

    def _variables_of(self, client: Client) -> Iterator[tuple[Mapping[str, str], str]]:
        """The sets of variables that may hold a secret, each with the name of its source."""
        yield client.environment or {}, "a client's environment"
        yield self.host.environment_of(client), "the environment"
        for name, server in self.settings.now.servers.items():
            headers = _headers_as_variables(server.headers)
            yield {**server.env, **headers}, f"servers.{name}"

    async def _plan(self, call: Call) -> Plan:
        self._check_files()
        self.sessions.note_start(call.client.agent, None)
        return await catalogue.plan(self.context(call))


def _headers_as_variables(headers: Mapping[str, str]) -> dict[str, str]:
    """HTTP headers under names by which a secret is recognised, and without a scheme such as `Bearer`."""
    variables = {}
    for header, value in headers.items():
        name = header.replace("-", "_")
        if header.lower() == "authorization":
            name += "_TOKEN"
        variables[name] = value.rpartition(" ")[2]
    return variables
