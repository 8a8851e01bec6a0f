"""Claude Code's own Bash tool, under the same rules, inbox and audit. shellgate decides; the client runs.

The answer is `deny`, `allow`, `ask` or none. Only a person's approval of a card gives `allow`.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from mcp_types import RequestParams
from pydantic import Field

from ..agents.presence import Presence
from ..calls.approvals import Approvals, Decision
from ..calls.call import Call, Event, Phase
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import Plan, Preview
from ..client.wire import MAX_HOOK_WAIT_SECONDS
from ..loop.changes import Changes
from ..loop.tasks import Tasks
from ..policy.verdict import ALLOWED, Level, Verdict
from ..processes.identity import Client
from ..records.audit import Audit, command_fields
from ..tools.tool import Context, Text

CLIENT_NAME, TOOL_NAME = "claude-code", "Bash"
MAX_AWAITED_OUTCOMES = 1000
_WOULD_ASK = Verdict(Level.ASKS, ("Claude Code's own rules ask about this command.",))
_HANDED_BACK = Result(Status.COMPLETED, "")
_NOBODY_THERE = Result.refusal(Status.EXPIRED, "No dashboard is open, so the client asks.")


class HookEvent(RequestParams):
    event: Literal["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"]
    session: str = Field(max_length=200)
    command: Text
    cwd: Text = Field(pattern="^/")
    seconds: float = Field(gt=0, le=MAX_HOOK_WAIT_SECONDS)  # until the hook must have answered
    exit_code: int | None = None
    duration_ms: int | None = None
    stopped: bool = False
    use_id: str | None = Field(default=None, max_length=200)  # the client's own; PermissionRequest lacks it

    @property
    def subject(self) -> tuple[str, int]:
        """The same for all events of one command, and of its twins."""
        return self.session, hash(self.command)

    @property
    def status(self) -> Status:
        """A non-zero exit code is still `completed`, as for shellgate's own commands."""
        if self.stopped:
            return Status.STOPPED
        return Status.FAILED if self.event == "PostToolUseFailure" and self.exit_code is None else Status.COMPLETED


@dataclass(eq=False, slots=True)
class _Awaited:
    """A command whose outcome is to come."""

    subject: tuple[str, int]
    step: str  # the last of its events
    use_id: str | None
    call: Call
    verdict: Verdict = ALLOWED


class Hooks:
    def __init__(
        self,
        *,
        pipeline: Pipeline,
        approvals: Approvals,
        audit: Audit,
        presence: Presence,
        changes: Changes,
        context: Callable[[Call], Context],
    ) -> None:
        self._pipeline, self._approvals, self._audit = pipeline, approvals, audit
        self._presence, self._changes, self._context = presence, changes, context
        self._awaited: deque[_Awaited] = deque(maxlen=MAX_AWAITED_OUTCOMES)  # the oldest first

    async def answer(self, event: HookEvent) -> dict[str, Any]:
        if event.event.startswith("Post"):
            self._record_outcome(event)
            return {"decision": None}
        client = self._presence.seen(Client(f"hook-{event.session}", CLIENT_NAME))
        arguments = {"command": event.command}
        call = self._pipeline.begin(client, TOOL_NAME, arguments, lambda _: self._plan(event, awaited))
        call.deadline = min(call.deadline, time.monotonic() + event.seconds)
        awaited = self._await_outcome(event, call)
        async with Tasks() as tasks:
            tasks.start(self._expire_when_unwatched(call))
            result = await self._pipeline.outcome(call)
        if result.status in (Status.BLOCKED, Status.REJECTED):
            with suppress(ValueError):
                self._awaited.remove(awaited)
            return {"decision": "deny", "reason": result.text}
        if result.status is Status.COMPLETED:
            return {"decision": "allow" if call.decided_by else None, "reason": "A person approved this in shellgate."}
        trouble = () if result.status is Status.EXPIRED else (result.text,)
        return {"decision": "ask", "reason": " ".join((*awaited.verdict.reasons, *trouble))}

    def _await_outcome(self, event: HookEvent, call: Call) -> _Awaited:
        """A PermissionRequest follows the PreToolUse of its command, and takes its place."""
        twins = (one for one in self._twins(event) if one.step == "PreToolUse")
        earlier = min(twins, key=lambda one: bool(one.call.decided_by), default=None)
        awaited = _Awaited(event.subject, event.event, event.use_id, call)
        if earlier and event.event == "PermissionRequest":
            awaited.use_id, self._awaited[self._awaited.index(earlier)] = earlier.use_id, awaited
        else:
            self._awaited.append(awaited)
        return awaited

    def _twins(self, event: HookEvent) -> list[_Awaited]:
        return [one for one in self._awaited if one.subject == event.subject]

    async def _plan(self, event: HookEvent, awaited: _Awaited) -> Plan:
        async def hand_back() -> Result:
            return _HANDED_BACK

        def preview() -> Preview | Result:
            return plan.preview() if self._presence.dashboards else _NOBODY_THERE

        call = awaited.call
        plan = await self._context(call).line_plan(hand_back, event.command, event.cwd, is_step=False)
        awaited.verdict = plan.verdict
        if event.event == "PermissionRequest" and plan.verdict.level is Level.ALLOWED and not call.decided_by:
            awaited.verdict = _WOULD_ASK  # not after an approval, whose grant may be what allows it now
        return replace(
            plan, verdict=awaited.verdict, preview=preview, in_flight=False, runs_elsewhere=True, may_expire=False
        )

    async def _expire_when_unwatched(self, call: Call) -> None:
        await self._changes.until(lambda: call.phase is Phase.ASKING and not self._presence.dashboards)
        self._approvals.decide(call.id, Decision(Event.EXPIRED))

    def _take_awaited(self, event: HookEvent) -> _Awaited | None:
        """By the client's id. Without one, a command that was let through has run, not one that waits."""
        twins = [one for one in self._twins(event) if not (event.use_id and one.use_id not in (None, event.use_id))]
        awaited = min(twins, key=lambda one: (one.use_id != event.use_id, not one.call.result), default=None)
        if awaited:
            self._awaited.remove(awaited)
        return awaited

    def _record_outcome(self, event: HookEvent) -> None:
        """The client shows its own dialog beside a card. If that was answered, the card has nothing left to ask."""
        awaited = self._take_awaited(event)
        call, verdict = (awaited.call, awaited.verdict) if awaited else (None, None)
        if call:
            self._approvals.decide(call.id, Decision(Event.WITHDRAWN))
        decided_by = CLIENT_NAME
        if call and call.decided_by:
            decided_by = call.decided_by
        elif verdict and verdict.level is Level.ALLOWED:
            decided_by = verdict.rule or "policy"
        line: dict[str, Any] = {
            "callId": call.id if call else self._pipeline.new_id(),
            "client": CLIENT_NAME,
            "toolName": TOOL_NAME,
            "cwd": event.cwd,
            "profile": None,
            **command_fields(event.command),
            "level": verdict.level if verdict else None,
            "reasons": [],
            "decidedBy": decided_by,
            "status": event.status,
            "exitCode": event.exit_code,
            "durationMs": event.duration_ms or (call.age_ms if call else None),
        }
        with suppress(OSError):
            self._audit.write(Event.FINISHED, line, or_later=True)
