"""The stages that every call goes through: validate, assess, keep, ask, record, run, record.

Each call is carried by a task of its own, which the daemon owns. A reply only waits on it, and may come before the
call is over. Planning may take its time: what a plan chooses stays reserved until it has started, or the call ends or
gets a card. An approved call is planned again, and runs only if the new plan does not differ from the one shown.
"""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import count, takewhile
from typing import Any, Protocol

from ..errors import Refusal, cause_and_advice
from ..loop.tasks import StartTask
from ..policy.verdict import Level
from ..processes.identity import Client
from ..settings.live import LiveSettings
from ..wording.advice import without_disabled
from ..wording.text import shorten
from . import refusals
from .approvals import Approvals, Decision
from .call import Call, Clearance, Event, Phase, Planner, Progress
from .expired import ExpiredCards
from .hiding import Hiding
from .recorder import Recorder
from .result import Result, Status
from .safeguard import Safeguard
from .steps import Steps
from .work import HIDDEN, Plan, Preview, Watch

MAX_OPEN_CALLS = 1000
MAX_KEPT_RESULTS = 200  # of calls that were answered before they ended, and as many again of the others
PROGRESS_SECONDS = 2.0
PREVIEW_THREADS = 32  # apart from those that shells need, since drawing a large edit's card is slow
_WAITING_TOOL = "wait_for_call"

log = logging.getLogger(__name__)


class AgentRegistry(Protocol):
    """What the pipeline needs to know of agents."""

    def identified(self, client: Client) -> Client: ...
    def note_step(self, client: Client, step: str) -> None: ...
    def messages_for(self, client: Client) -> list[str]: ...
    def take_back(self, client: Client, message: str) -> None: ...


class Pipeline:
    def __init__(
        self,
        *,
        plan: Planner,
        settings: LiveSettings,
        approvals: Approvals,
        recorder: Recorder,
        on_end: Callable[[], None],
        start_task: StartTask,
        is_watched: Callable[[], object],
        safeguard: Safeguard,
        steps: Steps,
        hiding: Hiding,
        agents: AgentRegistry,
        expired: ExpiredCards,
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._approvals = approvals
        self._recorder = recorder
        self._on_end = on_end
        self._start_task = start_task
        self._is_watched = is_watched
        self._prefix = f"call-{secrets.token_hex(3)}"
        self._numbers = count(1)
        self.open: dict[Call, asyncio.Task[None]] = {}
        self._known: dict[str, Call] = {}
        self._over_after_reply: deque[str] = deque()  # ids, oldest first; somebody may still come for these
        self._over_before_reply: deque[str] = deque()
        self._stopping = False
        self._safeguard = safeguard
        self._steps = steps
        self._hiding = hiding
        self._agents = agents
        self._expired = expired
        self._catching_up = asyncio.Lock()
        self._previewers = ThreadPoolExecutor(PREVIEW_THREADS, "preview")

    async def call(
        self, client: Client, tool_name: str, arguments: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]:
        """One call, answered as an MCP result. Cancel it when the caller goes away."""
        try:
            call = self.begin(client, tool_name, arguments, progress=progress)
        except Refusal as refusal:
            return self.refuse(refusal)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.now.timeouts.reply_within_ms / 1000):
                    await self.wait(call, progress)
        except asyncio.CancelledError:
            self.abandon(call)
            raise
        return self.reply(call)

    def refuse(self, refusal: Refusal) -> dict[str, Any]:
        """The reply to a call that was never begun."""
        return Result.refusal(Status.FAILED, str(refusal)).to_mcp(self.new_id())

    def reply(self, call: Call) -> dict[str, Any]:
        call.answered = True
        result = self.answer(call)
        if result.deliver:
            result = result.deliver(result, call.client)
        result = result.with_notes(*self.news_for(call.client))
        reply = self._hiding.reply(result, result.to_mcp(call.id))
        if call.work:
            call.work.replied()
        if call.plan and call.plan.has_output_schema:
            return {**reply, "isError": True}
        return reply

    def news_for(self, client: Client) -> list[str]:
        """What the person has said or undone since its last result."""
        undone = self._steps.news_for(client)
        messages = self._agents.messages_for(self._agents.identified(client))
        return [*undone, *messages]

    def begin(
        self,
        client: Client,
        tool_name: str,
        arguments: dict[str, Any],
        planner: Planner | None = None,
        progress: Progress | None = None,
        picks_up: Clearance | None = None,
        *,
        has_run: bool = False,
    ) -> Call:
        if self._stopping:
            raise Refusal(refusals.STOPPING)
        if len(self.open) >= MAX_OPEN_CALLS:
            raise Refusal(f"{MAX_OPEN_CALLS} calls are open. Wait for some.")
        client = self._agents.identified(client)
        call = Call(self.new_id(), client, tool_name, arguments, planner or self._plan, progress)
        is_paused = bool(client.agent and client.agent.is_paused)
        passes_pause = picks_up or has_run or tool_name == _WAITING_TOOL
        call.is_held = is_paused and not passes_pause
        if picks_up:
            call.pick_up(picks_up)
        limit_ms = self._settings.now.timeouts.tool_call_ms
        if limit_ms:
            call.deadline = time.monotonic() + limit_ms / 1000
        self._known[call.id] = call
        self.open[call] = self._start_task(self._carry(call))
        return call

    async def outcome(self, call: Call) -> Result:
        """The result, however long it takes. Cancel it when the caller goes away."""
        try:
            await call.changes.until(lambda: call.result)
        except asyncio.CancelledError:
            self.abandon(call)
            raise
        result = self.answer(call)
        return replace(result, text=self._hiding.text(result.text))

    def new_id(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}"

    def find(self, call_id: str) -> Call:
        if call := self._known.get(call_id):
            return call
        waiting = ", ".join(call.id for call in self.open if call.answered) or "none"
        raise Refusal(f"The call {shorten(call_id, 80)!r} is unknown, or ended long ago. Calls not over: {waiting}.")

    async def wait(self, call: Call, progress: Progress | None = None) -> None:
        """Returns when the call is over, or has reason to be answered early."""
        seconds = PROGRESS_SECONDS if progress else None
        while not await call.changes.until(lambda: call.work or call.result, seconds):
            if progress and call.phase is Phase.ASKING:
                await progress("Waiting for a person to approve this call in the shellgate dashboard.")
            elif progress and call.is_held:
                await progress(refusals.PAUSED)
        if not (call.work and await call.work.pause()):
            await call.changes.until(lambda: call.result)
        elif call.step:
            await self._steps.note_outlasting(call.step)

    def answer(self, call: Call) -> Result:
        """What there is to say now."""
        if call.result:
            return call.result
        if call.work:
            so_far = call.work.so_far()
            if call.step:
                return self._steps.with_changes(so_far, call.step, call.client)
            return so_far
        advice = f'Do not send it again. Call wait_for_call with callId "{call.id}".'
        if call.is_held:
            return Result(
                Status.AWAITING_APPROVAL, self._usable(f"{refusals.PAUSED} {advice}"), {"reasons": [refusals.PAUSED]}
            )
        if call.phase is Phase.ASKING and call.plan:
            text = f"Nothing has run yet: a person must approve this in the `shellgate` dashboard. {advice}"
            fields = {"reasons": list(call.plan.verdict.reasons)}
            return self._noting_absence(Result(Status.AWAITING_APPROVAL, self._usable(text), fields))
        return Result(Status.RUNNING, self._usable(f"Not finished yet. {advice}"))

    def abandon(self, call: Call) -> None:
        """Gives up a call whose caller has gone before any reply."""
        call.abandoned = True
        self._approvals.decide(call.id, Decision(Event.WITHDRAWN))
        if call.work:
            call.work.abandon()

    async def interrupt_all(self) -> None:
        """Ends all calls as the daemon stops. No more are taken, since what they started would be left behind."""
        self._stopping = True
        tasks = list(self.open.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _carry(self, call: Call) -> None:
        try:
            event, result = await self._go_through(call)
            self._end(call, event, result)
        except Refusal as refusal:
            self._end(call, Event.FINISHED, Result.refusal(Status.FAILED, self._usable(str(refusal))))
        except asyncio.CancelledError:
            if call.phase is Phase.STARTED:
                reason = "The daemon was stopped during this call."
                advice = "Check, then retry."
            else:
                reason = "The daemon was stopped before this ran."
                advice = "Send it again."
            self._end(call, Event.INTERRUPTED, Result.refusal(Status.INTERRUPTED, reason, advice=advice))
        except OSError as error:
            reason = f"shellgate could not do this: {cause_and_advice(error)}"
            self._end(call, Event.FINISHED, Result.refusal(Status.FAILED, reason))
        except Exception as error:  # the boundary: a fault in one call must not reach the others
            log.exception("%s failed inside shellgate", call.id)
            self._end(call, Event.FINISHED, Result.refusal(Status.FAILED, f"shellgate could not do this: {error!r}."))

    async def _go_through(self, call: Call) -> tuple[Event, Result]:
        """Takes a call through its stages. Gives the event that ends it, and its result."""
        if call.is_held and not call.abandoned:
            ended = await self._hold(call)
            if ended and ended.event is Event.EXPIRED:
                return Event.FINISHED, refusals.HELD_TOO_LONG
            if ended:
                return ended.event, refusals.not_approved(ended)
        if call.abandoned:
            return Event.WITHDRAWN, refusals.UNAPPROVED[Event.WITHDRAWN]

        plan = await self._make_plan(call)
        if plan.command:
            self._agents.note_step(call.client, HIDDEN if plan.private else plan.command)
        if call.picks_up and call.picks_up.covers(plan) and call.picks_up.covers_losses(plan):
            call.decided_by = call.picks_up.call.decided_by
            self._advance(call, Event.PICKED_UP)
            return await self._run(call, plan)

        self._advance(call, Event.PREFLIGHT)
        if plan.verdict.level is Level.ALLOWED:
            self._advance(call, Event.ALLOWED)
        elif plan.verdict.level is Level.ASKS:
            if not self._use_late_approval(call, plan):
                return await self._ask_and_run(call, plan)
            self._advance(call, Event.ALLOWED)
        return await self._run_unless_blocked(call, plan)

    def _use_late_approval(self, call: Call, plan: Plan) -> bool:
        """Uses up the approval that a person gave to an expired card for the same thing, if there is one."""
        card = self._expired.take(call, plan)
        if not card:
            return False
        call.decided_by = f"{card.allowed_by}, late, for {card.call_id}"
        self._agents.take_back(call.client, card.news)
        return True

    async def _ask_and_run(self, call: Call, plan: Plan) -> tuple[Event, Result]:
        call.reserved.close()  # a card may wait for minutes, and must hold up no other call
        preview = await asyncio.wrap_future(self._previewers.submit(plan.preview))
        if isinstance(preview, Result):
            return Event.FINISHED, preview
        decision = await self._ask(call, plan, preview)
        if decision.event is not Event.APPROVED:
            result = refusals.not_approved(decision)
            if decision.event is Event.EXPIRED:
                result = self._noting_absence(result)
            return decision.event, result
        plan = await self._plan_again(call, plan)
        return await self._run_unless_blocked(call, plan)

    async def _run_unless_blocked(self, call: Call, plan: Plan) -> tuple[Event, Result]:
        if plan.verdict.level is Level.BLOCKED:
            advice = plan.verdict.advice or refusals.BLOCKED_ADVICE
            return Event.BLOCKED, Result.refusal(Status.BLOCKED, *plan.verdict.reasons, advice=advice)
        return await self._run(call, plan)

    async def _hold(self, call: Call) -> Decision | None:
        """Holds a paused agent's call. Gives what ended it, or None once the agent is resumed and its turn has come."""
        agent = call.client.agent
        assert agent
        before = takewhile(lambda one: one is not call, self.open)
        # One that was answered before this was sent would have been over by now. The others were sent side by side.
        earlier = [one for one in before if one.is_held and one.answered and one.client.agent is agent]
        try:
            await self._catch_up(call)  # the records must not get a secret that is not known yet
            self._recorder.hold(call)
            decision = await self._approvals.hold(call, agent)
            if not decision:
                for one in earlier:
                    await self._wait_for_earlier(one)
        finally:
            call.is_held = False
            call.changes.announce()
        self._recorder.let_go(call)
        call.decided_by = decision.by if decision else None
        return decision

    async def _wait_for_earlier(self, call: Call) -> None:
        """Waits for an earlier held call, for as long as its caller would have waited."""

        def is_out_of_the_way() -> bool:
            if call.result:
                return True
            runs_on = call.plan and (call.plan.is_server or call.plan.in_background)
            return bool(call.work and runs_on)

        await call.changes.until(lambda: not call.is_held)
        await call.changes.until(is_out_of_the_way, self._settings.now.timeouts.shell_ms / 1000)

    async def _run(self, call: Call, plan: Plan) -> tuple[Event, Result]:
        if call.abandoned:
            return Event.WITHDRAWN, refusals.UNAPPROVED[Event.WITHDRAWN]
        self._advance(call, Event.STARTED)
        self._safeguard.note_start(plan, call.client.agent)
        call.step = await self._steps.begin(call, plan)
        if call.step:
            self._hiding.known.catch_up()  # the history may just have found a new `.env`
        result = await self._work(call, plan)
        self._safeguard.catch_up()
        return Event.FINISHED, await self._steps.finish(call, result)

    async def _work(self, call: Call, plan: Plan) -> Result:
        with call.reserved:
            started = await plan.start()
        if isinstance(started, Result):
            return started
        call.work = started
        call.changes.announce()
        if call.abandoned:
            started.abandon()
        elif isinstance(started, Watch):
            started.limit_to(call.within_deadline())
        return await started.finish()

    async def _ask(self, call: Call, plan: Plan, preview: Preview) -> Decision:
        call.shown = preview
        if call.abandoned:
            return Decision(Event.WITHDRAWN)
        self._approvals.check_room()
        self._advance(call, Event.CHALLENGE)
        seconds = call.within_deadline(self._settings.now.timeouts.approval_ttl_seconds)
        decision = await self._approvals.ask(call, plan, seconds, preview)
        call.decided_by = decision.by
        call.typed = decision.typed
        if decision.event is Event.EXPIRED and plan.may_expire:
            self._expired.add(call, plan, preview)
        elif decision.by:
            self._expired.settle(call, plan)
        if decision.event is Event.APPROVED:
            self._advance(call, Event.APPROVED)
        return decision

    async def _catch_up(self, call: Call) -> None:
        async with self._catching_up:  # which lets calls go on in the order in which they came
            await self._settings.catch_up()
            await self._hiding.prepare(call.client)

    async def _make_plan(self, call: Call) -> Plan:
        await self._catch_up(call)
        self._safeguard.catch_up()
        call.plan = await self._safeguard.judge(await call.planner(call), call.client.agent)
        return call.plan

    async def _plan_again(self, call: Call, shown: Plan) -> Plan:
        """A fresh plan for an approved call. Refuses if it differs from the one that the person was shown."""
        plan = await self._make_plan(call)
        if change := plan.differs_from(shown):
            raise Refusal(change)
        return plan

    def _noting_absence(self, result: Result) -> Result:
        return result if self._is_watched() else result.with_notes(refusals.NO_DASHBOARD)

    def _usable(self, text: str) -> str:
        """The text without advice that names a disabled tool."""
        return without_disabled(text, self._settings.now.tools.disabled)

    def _advance(self, call: Call, event: Event) -> None:
        self._recorder.record(call, event)
        call.advance(event)

    def _end(self, call: Call, event: Event, result: Result) -> None:
        call.reserved.close()
        if call.step:
            self._steps.cut_short(call, result)
        call.result = result
        call.work = None
        call.is_held = False
        self._advance(call, event)
        call.plan = None
        call.arguments = {}
        call.progress = None
        call.shown = None
        call.picks_up = None
        call.planner = self._plan
        call.typed = ""
        del self.open[call]
        self._on_end()
        self._keep_for_later(call, result)
        call.changes.announce()

    def _keep_for_later(self, call: Call, result: Result) -> None:
        """Keeps an ended call for `find`, and so for `wait_for_call`."""
        if not call.answered and (result.attachments or result.unchanged):  # large, and about to be delivered
            del self._known[call.id]
            return
        over = self._over_after_reply if call.answered else self._over_before_reply
        over.append(call.id)
        if len(over) > MAX_KEPT_RESULTS:
            self._known.pop(over.popleft(), None)  # a call that was picked up has its id here twice
