"""A client's own shell and edit tools, after `setup`. Its hook asks here, and the client does the work.

A step that is let through leaves a clearance. `exec` picks that up when the command starts, or else the hook when it
reports the outcome. Either way it goes on under the same id, so each step is asked about once and finishes once.
"""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from mcp_types import RequestParams
from pydantic import Field

from ..agents.presence import Presence
from ..calls.call import Call, Clearance
from ..calls.pipeline import Pipeline
from ..calls.result import Result, Status
from ..calls.work import MAX_CARD_CHARS, Plan, Preview, Start
from ..client import wire
from ..client.agents import CODEX, tickets, transcripts
from ..client.agents.tickets import LIFE_SECONDS
from ..errors import Refusal
from ..files import differences, disk
from ..policy.reading import rewriting
from ..policy.verdict import Level, Risk, Verdict
from ..processes import callers
from ..processes.identity import Client, label
from ..records.arrivals import Arrival
from ..shells.pool import Pool
from ..tools.paths import PathText, judge
from ..tools.tool import Context, Text
from .agreement import Agreement

MAX_STEPS = 1000  # that are remembered
MAX_PATHS = 1000
MAX_REWRITTEN_CHARS = 20_000  # a longer command is picked up only as the hook saw it
LOOK_SECONDS = 0.5  # between looks at whether a client has given up a step
TWIN_MS = 2000  # two hooks for one call start within this
_BARE_SHELL = re.compile(r"(?:^|[;&\n])\s*(?:exec )?(?:\S*/)?(?:ba|da|z|k|fi)?sh(?: +-[-a-z]+)*\s*(?:#.*\s*)?\Z")
_UNSEEN_INPUT = Risk("starts a shell, and Codex shows no hook what is then typed into it")
_Name = Annotated[str, Field(max_length=200)]


class Step(RequestParams):
    client: _Name
    tool: _Name
    session: _Name
    use_id: _Name | None = None
    cwd: Text = Field(pattern="^/")
    command: Text | None = None
    paths: list[PathText] = Field([], max_length=MAX_PATHS)

    @property
    def key(self) -> tuple[str, str, int]:
        """The same before and after, and for its twins."""
        return self.client, self.session, hash((self.command, *self.paths))


class Before(Step):
    seconds: float = Field(gt=0, le=wire.MAX_HOOK_WAIT_SECONDS)  # until the hook must have answered
    subject: str | None = None  # what the client's shell will know the command by
    environment: dict[str, str] = Field(default_factory=dict)
    diff: str = ""
    content: str | None = None  # of a whole file
    language: Literal["node", "pwsh"] | None = None  # of `command`, if that is not for a POSIX shell
    transcript: Text | None = None  # the client's record of the session
    given: dict[str, Any] | None = None  # the tool's arguments, where that record has no id for a call


class After(Step):
    exit_code: int | None = None
    stopped: bool = False
    failed: bool = False
    output: str = ""


@dataclass(eq=False, slots=True)
class _Asked:
    key: tuple[str, str, int]
    use_id: str | None
    subject: str | None
    call: Call
    clearance: Clearance | None = None  # set once it is let through
    is_picked_up: bool = False
    is_reported: bool = False
    missed_its_shell: bool = False

    def waits_for_shell(self, client: str, session: str | None) -> bool:
        is_open = self.clearance and not (self.is_picked_up or self.is_reported)
        is_fresh = self.call.age_ms < LIFE_SECONDS * 1000
        return bool(is_open and is_fresh and self.key[0] == client and session in (None, self.key[1]))


class OwnTools:
    def __init__(
        self,
        pipeline: Pipeline,
        presence: Presence,
        pool: Pool,
        context: Callable[[Call], Context],
        news_for: Callable[[Client], list[str]],
        agreement: Agreement,
    ) -> None:
        self._pipeline, self._presence, self._pool, self._context = pipeline, presence, pool, context
        self._news_for, self._agreement = news_for, agreement
        self._asked: deque[_Asked] = deque(maxlen=MAX_STEPS)

    async def before(self, step: Before) -> dict[str, Any]:
        """A client that has both the user's hook and the project's asks twice, and gets one answer."""
        self._agreement.note_hook(step.client)
        if not (asked := next((one for one in self._twins(step) if _is_same_use(one, step)), None)):
            client = replace(self._client(step), environment=wire.decoded(step.environment))
            call = self._pipeline.begin(client, step.tool, _arguments(step), lambda _: self._plan(step, new))
            call.deadline = min(call.deadline, time.monotonic() + step.seconds)
            self._asked.append(asked := (new := _Asked(step.key, step.use_id, step.subject, call)))
        result = await self._pipeline.outcome(asked.call)
        asked.call.client = replace(asked.call.client, environment=None)
        if asked.clearance:
            return {"approved": bool(asked.call.decided_by)}
        return {"refusal": " ".join([result.text, *self._news_for(asked.call.client)])}

    def pick_up(self, client: str, session: str | None, subject: str) -> Clearance | None:
        """Once. Another hook may have put a program in front of the command since."""
        waiting = [one for one in reversed(self._asked) if one.waits_for_shell(client, session)]
        asked = next((one for one in waiting if one.subject == subject), None)
        if not asked and len(subject) <= MAX_REWRITTEN_CHARS:
            short = (one for one in waiting if one.subject and len(one.subject) <= len(subject))
            asked = next((one for one in short if rewriting.is_wrapped(str(one.subject), subject)), None)
        if asked:
            asked.is_picked_up = True
            self._agreement.note(client, Arrival.AGREED)
            return asked.clearance
        expected = next((one for one in waiting if one.subject), None)
        if expected:
            expected.missed_its_shell = True
        self._agreement.note(client, Arrival.DISAGREED if expected else Arrival.SHELL_ONLY)
        return None

    async def after(self, step: After) -> dict[str, Any]:
        """Twins cannot be told apart when they start, so one that `exec` has recorded counts first."""
        twins = [one for one in self._twins(step) if one.clearance] or self._rewritten(step)
        waiting = [one for one in twins if not one.is_reported]
        if not waiting and any(one.use_id == step.use_id for one in twins):
            return {}
        if asked := max(waiting, key=lambda one: one.is_picked_up, default=None):
            asked.is_reported = True
        if asked and asked.subject and not (asked.is_picked_up or step.stopped or asked.missed_its_shell):
            self._agreement.note(step.client, Arrival.HOOK_ONLY)
        if not (asked and asked.is_picked_up):
            await self._record(step, asked.clearance if asked else None)
        return {"notes": self._news_for(self._client(step))}

    def _twins(self, step: Step) -> Iterator[_Asked]:
        key = step.key
        return (one for one in reversed(self._asked) if one.key == key)

    def _rewritten(self, step: After) -> list[_Asked]:
        """Another hook has changed the command, so only the client's id for the call is the same."""
        same_session = (one for one in reversed(self._asked) if one.key[:2] == step.key[:2] and one.clearance)
        return [one for one in same_session if step.use_id and one.use_id == step.use_id and not one.is_reported][:1]

    def _client(self, step: Step) -> Client:
        return self._presence.seen(Client(f"hook-{step.session}", label(step.client)))

    async def _plan(self, step: Before, asked: _Asked) -> Plan:
        async def let_through() -> Result:
            asked.clearance = Clearance(asked.call, plan.command, step.cwd, plan.verdict)
            context.host.start_task(self._close_if_given_up(step, asked))
            return Result(Status.COMPLETED, "")

        context = self._context(asked.call)
        if step.command is None:
            plan = _edit_plan(context, step, let_through)
        elif step.language:
            plan = await _code_plan(context, step, let_through)
        else:
            plan = await context.line_plan(let_through, step.command, step.cwd)
            if step.client == CODEX and plan.verdict.level is Level.ALLOWED and _BARE_SHELL.search(step.command):
                plan = replace(plan, verdict=context.policy().judge(step.command, [_UNSEEN_INPUT]))
        return replace(plan, in_flight=False, runs_elsewhere=True)

    async def _close_if_given_up(self, step: Before, asked: _Asked) -> None:
        """No hook tells that a call was cancelled or refused in the client, or that the client has died."""
        agent = asked.call.client.agent
        record = step.client, step.transcript or "", step.use_id, step.tool, step.given, asked.call.received_at

        def is_given_up() -> bool:
            if agent and agent.process and not callers.is_running(agent.process):
                return True
            return transcripts.was_cancelled(*record)

        while asked.waits_for_shell(step.client, step.session):
            await asyncio.sleep(LOOK_SECONDS)
            is_over = asked.waits_for_shell(step.client, step.session) and await asyncio.to_thread(is_given_up)
            if is_over and asked.waits_for_shell(step.client, step.session):
                asked.is_reported = True
                if asked.missed_its_shell:
                    self._agreement.take_back_disagreement(step.client)
                left = tickets.of_session(self._pool.host.places.home, step.client, step.session, step.cwd)
                tickets.take(left, step.client, step.subject or "")
                ending = After(**step.model_dump(include=set(Step.model_fields)), stopped=True)
                await self._record(ending, asked.clearance)

    async def _record(self, step: After, cleared: Clearance | None) -> None:
        """With no clearance, as after a restart, all that is known is what the client says."""
        text = cleared.command if cleared else step.command or " ".join([step.tool, *step.paths])
        verdict = cleared.verdict if cleared else Verdict(rule=label(step.client))

        async def report() -> Result:
            if step.command is not None:
                command = self._pool.show_external(call.client.name, text, call.id, step.cwd, call.client)
                command.started_at, command.stopped = call.received_at, step.stopped
                command.feed(step.output.encode())
                command.end(step.exit_code)
                self._pool.host.outputs.finish(command.transcript.output)
            status = Status.STOPPED if step.stopped else Status.FAILED if step.failed else Status.COMPLETED
            return Result(status, "", {"exitCode": step.exit_code}, step_output=step.output)

        async def plan(_: Call) -> Plan:
            return Plan(
                report,
                verdict,
                text,
                cleared.cwd if cleared else step.cwd,
                in_flight=False,
                needs_record=False,
                may_change=(*step.paths,),
                has_run=True,
            )

        call = self._pipeline.begin(
            self._client(step), step.tool, _arguments(step), plan, picks_up=cleared, has_run=True
        )
        await self._pipeline.outcome(call)


def _is_same_use(asked: _Asked, step: Step) -> bool:
    """Some models number their calls anew in each turn, so only one that is still under way counts."""
    is_recent = asked.call.age_ms < TWIN_MS and not (asked.is_picked_up or asked.is_reported)
    return bool(step.use_id and asked.use_id == step.use_id and (not asked.call.result or is_recent))


def _arguments(step: Step) -> dict[str, Any]:
    return {"paths": step.paths} if step.command is None else {"command": step.command}


async def _code_plan(context: Context, step: Before, start: Start) -> Plan:
    """PowerShell also runs programs as a shell does, so a line of it is read both ways."""
    code = step.command or ""
    verdict = await asyncio.to_thread(context.policy().assess_code, code, str(step.language), step.cwd)
    if step.language == "pwsh" and verdict.level is Level.ALLOWED:
        return await context.line_plan(start, code, step.cwd)
    return context.plan_for(start, verdict, code, step.cwd, is_step=True)


def _edit_plan(context: Context, step: Before, start: Start) -> Plan:
    if not step.paths:
        raise Refusal("shellgate finds no file named in this edit, so nothing was changed.")
    context.refuse_placeholders(
        "\n".join([step.content or "", *re.findall(r"(?m)^\+.*", step.diff)]), "nothing was changed"
    )
    targets = [judge(context, path, writes=True) for path in step.paths]
    verdict = max((target.verdict for target in targets), key=lambda one: list(Level).index(one.level))
    reasons = (reason for one in targets if one.verdict.level is verdict.level for reason in one.verdict.reasons)

    def preview() -> Preview:
        old = b""
        with suppress(Refusal):
            old = disk.read(targets[0].path).content
        is_whole = step.content is not None
        return Preview(
            diff=differences.unified(old, str(step.content).encode(), MAX_CARD_CHARS) if is_whole else step.diff
        )

    subject = " ".join([step.tool, *(target.shown for target in targets)])
    return Plan(
        start,
        replace(verdict, reasons=tuple(dict.fromkeys(reasons))),
        subject,
        step.cwd,
        preview=preview,
        may_change=(*(target.path for target in targets),),
    )
