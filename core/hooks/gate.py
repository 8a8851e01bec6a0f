"""Answers a client's hooks. shellgate decides, and the client does the work.

A step that is let through leaves a clearance. The client's shell picks that up when the command starts, or else the
hook when it reports the outcome. Either way the step goes on under the same id.
"""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from ..adapters.adapter import Adapter, Answer, Ending, Event, Moment, ShellStart
from ..agents.presence import Presence
from ..agents.registry import session_key
from ..agents.sessions import Sessions
from ..calls.approvals import Approvals, Decision
from ..calls.call import Call, Clearance, Phase
from ..calls.call import Event as CallEvent
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import Plan, Preview
from ..loop.tasks import Tasks
from ..policy.verdict import Level, Verdict
from ..processes import callers
from ..processes.host import CommandHost
from ..processes.identity import Client
from ..records.arrivals import Arrival
from ..tools.tool import Context
from . import issuing, plans, requests
from .agreement import Agreement
from .locating import Locating
from .outcomes import Outcomes, arguments_of
from .output_masking import OutputMasking
from .requests import Request, Requests

LOOK_SECONDS = 0.2  # between looks at whether a client has given up a step
_NOBODY_THERE = Result.refusal(Status.EXPIRED, "No dashboard is open, so the client asks.")


class Gate:
    def __init__(
        self,
        *,
        host: CommandHost,
        pipeline: Pipeline,
        approvals: Approvals,
        presence: Presence,
        agreement: Agreement,
        outcomes: Outcomes,
        masking: OutputMasking,
        sessions: Sessions,
        context: Callable[[Call], Context],
    ) -> None:
        self._host = host
        self._pipeline = pipeline
        self._approvals = approvals
        self._presence = presence
        self._agreement = agreement
        self._outcomes = outcomes
        self._masking = masking
        self._sessions = sessions
        self._context = context
        self._locating = Locating(host)
        self._requests = Requests()

    async def answer(self, adapter: Adapter, event: Event, environment: Mapping[str, str], seconds: float) -> Answer:
        """Within `seconds`. Cancel it when the hook goes away."""
        client = Client(session_key(event.session), adapter.name)
        if event.moment is Moment.READ:
            return await self._masking.answer(adapter, event, replace(client, environment=environment))
        self._presence.seen(client)
        if event.moment is Moment.AFTER:
            notes = await self._after(adapter, event, client)
            return await self._masking.answer(adapter, event, replace(client, environment=environment), notes)
        self._agreement.note_hook(adapter.name)
        request = self._requests.repeated_by(adapter.name, event)
        if not request:
            request = self._begin(adapter, event, replace(client, environment=environment), seconds)
        return await self._decide(adapter, event, request)

    def has_command_under_way(self, client: str) -> bool:
        """One that no shell of ours has picked up, so that its hook will get the output."""
        return bool(self._requests.waiting_for_shell(client, None))

    def pick_up(self, adapter: Adapter, started: ShellStart) -> Clearance | None:
        """Once, for the client's shell."""
        waiting = self._requests.waiting_for_shell(adapter.name, started.session)
        if request := requests.match(_callers_first(waiting), started.subjects, started.command):
            request.is_picked_up = True
            self._sessions.note_start(request.call.client.agent, request.command)
            self._take_ticket_back(adapter, request)
            self._agreement.note(adapter.name, Arrival.AGREED)
            return request.clearance
        # An earlier daemon may have left a ticket.
        issuing.take_back_any(self._host.places, adapter, started.subjects, started.session)
        if started.command is not None:
            if waiting:
                waiting[0].missed_its_shell = True
            self._agreement.note(adapter.name, Arrival.DISAGREED if waiting else Arrival.SHELL_ONLY)
        return None

    def _begin(self, adapter: Adapter, event: Event, client: Client, seconds: float) -> Request:
        async def plan(_: Call) -> Plan:
            return await self._plan(adapter, event, request)

        call = self._pipeline.begin(client, event.step.tool, arguments_of(event.step), plan)
        call.deadline = min(call.deadline, time.monotonic() + seconds)
        request = Request.of(adapter.name, event, call)
        self._requests.add(request)
        if not adapter.asks_itself:
            self._host.start_task(self._close_if_given_up(adapter, event, request))
        return request

    async def _plan(self, adapter: Adapter, event: Event, request: Request) -> Plan:
        async def let_through() -> Result:
            environment = request.call.client.environment or {}
            may_be_sandboxed = adapter.masks_in_sandbox and event.step.subject
            locations = await self._locating.packed(environment) if may_be_sandboxed else None
            final = request.call.plan or plan  # as it was judged just before it ran
            request.clearance = Clearance(request.call, plan.command, event.step.cwd, final.verdict, final.unkept)
            issuing.issue(self._host.places, adapter, event, environment, locations)
            return Result(Status.COMPLETED, "")

        plan = await plans.plan_for(self._context(request.call), adapter, event.step, let_through)
        plan = replace(plan, in_flight=False, runs_elsewhere=True)
        if adapter.asks_itself:
            plan = self._as_advice(plan, adapter, request)
        request.verdict = plan.verdict
        return plan

    def _as_advice(self, plan: Plan, adapter: Adapter, request: Request) -> Plan:
        """A card only while somebody sees it, and also for what the client would ask about itself."""

        def preview() -> Preview | Result:
            return plan.preview() if self._presence.dashboards else _NOBODY_THERE

        verdict = plan.verdict
        is_approved = bool(request.call.decided_by)  # its grant may be what allows it now
        if request.moment is Moment.DIALOG and verdict.level is Level.ALLOWED and not is_approved:
            verdict = Verdict(Level.ASKS, (f"{adapter.title}'s own rules ask about this command.",))
        return replace(plan, verdict=verdict, preview=preview, may_expire=False)

    async def _decide(self, adapter: Adapter, event: Event, request: Request) -> Answer:
        call = request.call
        async with Tasks() as tasks:
            if adapter.asks_itself:
                tasks.start(self._expire_when_unwatched(call))
            result = await self._pipeline.outcome(call)
        call.client = replace(call.client, environment=None)  # it is large, and the request is kept
        if request.clearance:
            return adapter.allow(event, is_approved=bool(call.decided_by))
        if adapter.asks_itself and result.status not in (Status.BLOCKED, Status.REJECTED):
            trouble = () if result.status is Status.EXPIRED else (result.text,)
            return adapter.leave_to_client(event, " ".join((*request.verdict.reasons, *trouble)))
        self._requests.drop(request)
        reason = " ".join([result.text, *self._pipeline.news_for(call.client)])
        return adapter.deny(event, reason, str(self._host.places.home))

    async def _expire_when_unwatched(self, call: Call) -> None:
        await self._host.changes.until(lambda: call.phase is Phase.ASKING and not self._presence.dashboards)
        self._approvals.decide(call.id, Decision(CallEvent.EXPIRED))

    async def _after(self, adapter: Adapter, event: Event, client: Client) -> str:
        """Gives the notes for the model."""
        is_command = event.step.command is not None
        ending = adapter.ending_of(event) if is_command else adapter.edit_ending(event)
        request = self._requests.ended_by(adapter.name, event)
        if ending is None:
            if request and request.is_picked_up:
                self._note_outlasting(request)
            return ""
        if request and request.is_reported:
            return ""
        if request:
            request.is_reported = True
        if not (request and request.is_picked_up):
            if request and request.subject and not (ending.stopped or request.missed_its_shell):
                self._agreement.note(adapter.name, Arrival.HOOK_ONLY)
            await self._close(adapter, event, client, request, ending)
        return "" if adapter.asks_itself else " ".join(self._pipeline.news_for(client))

    def _note_outlasting(self, request: Request) -> None:
        """Its command goes on in the background, and the model no longer waits for it."""
        for call in self._pipeline.open:
            if call.id == request.call.id and call.step:
                call.step.facts.outlasted_call = True

    async def _close(
        self, adapter: Adapter, event: Event, client: Client, request: Request | None, ending: Ending
    ) -> None:
        """The client may show its own dialog beside a card. If that was answered, the card has nothing left to ask."""
        if request:
            self._take_ticket_back(adapter, request)
            self._approvals.decide(request.call.id, Decision(CallEvent.WITHDRAWN))
        else:
            issuing.take_back(self._host.places, adapter, event.session, event.use_id, event.step.subject)
        await self._outcomes.record(adapter, event, client, request, ending)

    async def _close_if_given_up(self, adapter: Adapter, event: Event, request: Request) -> None:
        """No hook tells that a call was cancelled or refused in the client, or that the client has died."""
        call = request.call
        read_size = None

        def is_given_up() -> bool:
            nonlocal read_size
            agent = call.client.agent
            if agent and agent.process and not callers.is_running(agent.process):
                return True
            size = os.path.getsize(event.transcript) if os.path.exists(event.transcript) else None
            has_grown = size != read_size
            read_size = size
            return has_grown and adapter.was_cancelled(event, call.received_at - LOOK_SECONDS)

        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if not request.is_open or (call.result and not request.clearance):
                return
            if await asyncio.to_thread(is_given_up) and request.is_open:
                break
        if not request.clearance:
            self._pipeline.abandon(call)
            return
        request.is_reported = True
        if request.missed_its_shell:
            self._agreement.take_back_disagreement(adapter.name)
        await self._close(adapter, event, call.client, request, Ending(stopped=True))

    def _take_ticket_back(self, adapter: Adapter, request: Request) -> None:
        issuing.take_back(self._host.places, adapter, request.session, request.use_id, request.subject)


def _callers_first(waiting: list[Request]) -> list[Request]:
    """Two sessions may wait with one command, and a shell is not always told which it belongs to."""
    if len({request.session for request in waiting}) < 2 or not (caller := callers.find()):
        return waiting

    def is_of_another(request: Request) -> bool:
        agent = request.call.client.agent
        return not agent or agent.process != caller.process

    return sorted(waiting, key=is_of_another)
