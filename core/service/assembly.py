"""The parts, put together. Each is handed what it uses. Making them reads files, and changes and starts nothing."""

from collections.abc import Callable, Iterator, Mapping

from ..agents.notices import Notifier
from ..agents.presence import Presence
from ..agents.registry import Agents
from ..agents.states import AgentViews
from ..agents.supervising import Supervising
from ..calls.approvals import Approvals
from ..calls.call import Call
from ..calls.expired import ExpiredCards
from ..calls.hiding import Hiding
from ..calls.interruptions import Interruptions
from ..calls.pipeline import Pipeline
from ..calls.recorder import Recorder
from ..calls.steps import Steps
from ..calls.work import Plan
from ..files.workers import Desk
from ..history.timeline import Timeline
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
from ..processes.host import CommandHost
from ..processes.identity import Client
from ..records.audit import Audit
from ..records.feed import Feed
from ..records.journal import Journal
from ..settings.live import LiveSettings
from ..shells.pool import Pool
from ..tools import catalogue
from ..tools.tool import Context
from .agreement import Agreement
from .deciding import Decisions
from .history_requests import LookingBack
from .hooks import Hooks
from .own_tools import OwnTools
from .views import Views


class Service:
    """Only code that wires other parts up receives this."""

    def __init__(
        self,
        places: Places,
        environment: dict[str, str],
        changes: Changes,
        log_feed: Feed,
        children: Children,
        start_task: StartTask,
        restore_files: Callable[[], None],
        check_files: Callable[[], None],
    ) -> None:
        """`restore_files` puts back what was deleted of the home. `check_files` also refuses if that cannot be done."""
        self.places, self.changes, self.start_task = places, changes, start_task
        self.restore_files, self._check_files = restore_files, check_files
        self.settings = settings = LiveSettings(places, rulebook_of(str(places.home)))
        settings.changes.listeners.add(changes.announce)

        outputs = OutputFolder(places.outputs)
        self.host = CommandHost(places, settings, environment, children, outputs, changes, start_task=start_task)
        self.pool, self.desk, self.mounts = Pool(self.host), Desk(places.undo), Mounts(self.host)

        self.grants, self.approvals = Grants(places.state_file("grants"), places), Approvals(changes)
        self.presence = Presence(changes, on_leave=self.grants.forget_client)
        self.audit, self.journal = Audit(places, changes), Journal(places.state_file("shutdown"))
        self.interruptions = Interruptions(places, settings.now.logs.keep_days)
        self.timeline = Timeline(places, settings)
        steps = Steps(self.timeline)
        self.hiding, self.timeline.on_change = Hiding(self.host.secrets, self._variables_of), self.host.secrets.notice
        self.agents = Agents(places, changes)
        expired = ExpiredCards(places.state_file("expired"), settings.now.logs.keep_days)
        recorder = Recorder(self.audit, self.journal, restore_files)
        self.pipeline = Pipeline(
            self._plan,
            settings,
            self.approvals,
            recorder,
            self.presence.note_activity,
            start_task,
            lambda: self.presence.subscribers,
            steps,
            self.hiding,
            self.agents,
            expired,
        )

        self.mcp = McpServer(self.pipeline, ToolList(settings, self.mounts))
        self.hooks = Hooks(
            pipeline=self.pipeline,
            approvals=self.approvals,
            audit=self.audit,
            presence=self.presence,
            changes=changes,
            context=self.context,
        )
        self.agreement = Agreement(places.state_file("arrivals"), changes)
        self.own_tools = OwnTools(
            self.pipeline, self.presence, self.pool, self.context, self.pipeline.news_for, self.agreement
        )
        self.looking_back = LookingBack(self.timeline, steps, self.audit, self.pipeline.new_id)
        self.decisions = Decisions(self.approvals, self.grants, self.presence, self.interruptions, changes)
        self.agent_views = AgentViews(self.agents, self.pipeline, self.approvals, self.pool, self.presence, expired)
        self.notifier = Notifier(self.host, self.approvals, self.agent_views)
        self.supervising = Supervising(
            agents=self.agents,
            expired=expired,
            timeline=self.timeline,
            interruptions=self.interruptions,
            pipeline=self.pipeline,
            audit=self.audit,
            seen_file=places.state_file("seen"),
        )
        self.presence.on_unwatched = self.supervising.note_seen
        self.views = Views(
            places,
            settings,
            self.pool,
            self.mounts,
            self.approvals,
            self.interruptions,
            log_feed,
            self.audit.feed,
            self.agent_views.all,
            self.grants.can_share,
            self.agreement.lines_for_dashboard,
        )

    def context(self, call: Call) -> Context:
        self.host.notice_folders_of(call.client)
        self.agreement.note_start(call.client.environment or {})
        permits = self.grants.permits(call.client.id)
        return Context(
            call, self.pool, self.pipeline, permits, self.interruptions, self.desk, self.mounts, self.timeline
        )

    def _variables_of(self, client: Client) -> Iterator[tuple[Mapping[str, str], str]]:
        yield client.environment or {}, "a client's environment"
        yield self.host.environment_of(client), "the environment"
        for name, server in self.settings.now.servers.items():
            headers = {
                key.replace("-", "_") + "_TOKEN" * (key.lower() == "authorization"): value.rpartition(" ")[2]
                for key, value in server.headers.items()
            }
            yield {**server.env, **headers}, f"servers.{name}"

    async def _plan(self, call: Call) -> Plan:
        self._check_files()
        return await catalogue.plan(self.context(call))
