"""Makes a step of each call that may change files, and tells agents what changed and what was taken back."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..history.attribution import Step
from ..history.doomed import Doomed
from ..history.listing import Listed
from ..history.store import Facts
from ..history.timeline import UNREPORTED, Timeline
from ..loop.timers import Timer
from ..output.excerpts import head_and_tail
from ..policy.verdict import Level, Reach
from ..processes.identity import Client
from ..records.audit import MAX_COMMAND_CHARS
from ..records.masking import Masking
from .call import Call
from .result import Result
from .work import Plan

MAX_OUTPUT_CHARS = 100_000  # of a step, as head and tail
MAX_RECENT = 200  # ended steps, and clients that may be told of an undo
MAX_NAMED_PATHS = 2000  # of a step
MAX_SEARCHED_CHARS = 32_000  # of a command, for secrets among the paths that it names
MAX_LASTING_RISKS = 5  # of a step: what it does that no undo takes back
MAX_NEWS = 10  # for one client
UNREPORTED_SECONDS = 600.0  # until a step that a client was to run itself is given up
JOB_SECONDS = 1.0  # between looks at background jobs
OVERTAKEN_MS = 2000  # or this long, if the same client then asks about another

Note = Callable[[Client], str]  # worded for its reader, since each has its own start folder
_Value = TypeVar("_Value")


class Steps:
    def __init__(self, timeline: Timeline, masking: Masking, find_secrets: Callable[[], None]) -> None:
        self._timeline = timeline
        self._masking = masking
        self._find_secrets = find_secrets
        self._recent: dict[str, Step] = {}  # by call id, the oldest first
        self._unreported: dict[Step, tuple[Call, Timer]] = {}
        self._news: dict[str, list[Note]] = {}  # by client id

    async def begin(self, call: Call, plan: Plan) -> Step | None:
        if plan.may_change is None:
            return None
        earlier = self._timeline.open.get(call.id)
        if earlier and earlier in self._unreported:
            self._unreported.pop(earlier)[1].cancel()
        if plan.has_run and earlier:
            return earlier
        for other, (asked, _) in [*self._unreported.items()]:
            if plan.runs_elsewhere and asked.client.id == call.client.id and asked.age_ms > OVERTAKEN_MS:
                self._give_up(other)
        if plan.has_run and call.id in self._recent:  # it was given up, and only its outcome is news
            return self._recent[call.id]
        command = self._masking.start(plan.command, MAX_COMMAND_CHARS)
        by = call.decided_by or plan.verdict.rule or ("policy" if plan.verdict.level is Level.ALLOWED else None)
        facts = Facts(
            call.id,
            self._masking.content(call.client.name),
            call.tool_name,
            command,
            plan.cwd,
            call.client.id,
            by and self._masking.text(by),
            is_server=plan.is_server,
            agent=call.client.agent_name,
            turn_id=call.client.agent.turn_id if call.client.agent else None,
            beyond_undo=self._beyond_undo(plan),
        )
        if plan.has_run:
            facts.not_covered = "the daemon heard of it only afterwards"
        doomed: tuple[Doomed, ...] = ()
        if not plan.has_run:
            doomed = (*plan.doomed, *(Doomed(path, is_overwritten=True) for path in plan.may_change))
            facts.named_paths = self._named_paths(plan)
        step = await self._timeline.begin(facts, plan.may_change, stores_itself=plan.stores_changes, doomed=doomed)
        if step:
            _add(self._recent, call.id, step)
            _add(self._news, call.client.id, self._news.get(call.client.id, []))
            if plan.runs_elsewhere:
                self._unreported[step] = call, Timer(UNREPORTED_SECONDS, lambda: self._give_up(step))
        return step

    async def finish(self, call: Call, result: Result) -> Result:
        """Also for a call that only reports on another's command."""
        if (step := call.step) and step not in self._unreported:
            facts, execution = step.facts, call.work and call.work.execution
            facts.is_server = facts.outlasted_call and (facts.is_server or bool(execution and execution.had_input))
            await self._timeline.end(
                step,
                result.status,
                result.fields.get("exitCode"),
                self._hidden(_output(call) or result.step_output),
            )
            if call.work and (is_running := await call.work.jobs()):
                await self._follow_jobs(facts, is_running)
        elif step := self._recent.get(result.about_call):
            await self._timeline.bring_up_to_date(step)
        if not step:
            return result
        # A look at a command that still runs would repeat the line each time.
        return self.with_changes(result, step, call.client, in_text=bool(call.step) or step.facts.ended_at is not None)

    def with_changes(self, result: Result, step: Step, client: Client, *, in_text: bool = True) -> Result:
        changes = tuple(one._replace(path=client.from_start_folder(one.path)) for one in step.summary.changes)
        facts, summary = step.facts, step.summary._replace(changes=changes)
        fields = {**result.fields, "changes": [*map(_as_field, summary.changes)]}
        lines = [summary.line] if summary.total and facts.is_command else []  # an edit's own text names its file
        if summary.total > len(summary.changes):
            fields["changeCount"] = summary.total
        if facts.not_covered:
            fields["notCovered"] = facts.not_covered
            lines += ["changes: not covered"] * (self._timeline.state != "off" or "store" in facts.not_covered)
        if facts.head_move:
            fields["head"] = dict(zip(("from", "to"), facts.head_move, strict=True))
        text = f"{result.text}\n[{'; '.join(lines)}]" if lines and in_text else result.text
        return replace(result, fields=fields, text=text)

    async def note_outlasting(self, step: Step) -> None:
        """Its call is about to be answered, and it runs on."""
        await self._timeline.bring_up_to_date(step)
        step.facts.outlasted_call = True

    def cut_short(self, call: Call, result: Result) -> None:
        """Does nothing for one that has ended, or that a client runs itself."""
        if (step := call.step) and step.facts.ended_at is None and step not in self._unreported:
            self._timeline.cut_short(step, result.status, output=self._hidden(_output(call)))

    def tell(self, note: Note, client_ids: list[str]) -> None:
        """To these, and to every client that has lately made a step."""
        for client_id in {*client_ids, *self._news}:
            _add(self._news, client_id, [*self._news.get(client_id, ()), note][-MAX_NEWS:])

    def news_for(self, client: Client) -> list[str]:
        """Each once."""
        if news := self._news.get(client.id, []):
            self._news[client.id] = []
        return [note(client) for note in news]

    def _hidden(self, output: str) -> str:
        if not output:
            return output
        self._find_secrets()  # the command may have made one, and printed it too
        return self._masking.hide_known(output)

    def _beyond_undo(self, plan: Plan) -> list[str] | None:
        lasting = (risk.does for risk in plan.verdict.risks if risk.reach in (Reach.BEYOND, Reach.MACHINE))
        return self._masking.reasons([*dict.fromkeys(lasting)][:MAX_LASTING_RISKS], plan.command) or None

    def _named_paths(self, plan: Plan) -> list[str] | None:
        """As the store has them."""
        if plan.named_paths is None:
            return None
        workspace = os.fsdecode(self._timeline.workspace)
        named = self._without_secrets([*dict.fromkeys(plan.named_paths)][:MAX_NAMED_PATHS], plan)
        return ["" if path == workspace else path.removeprefix(f"{workspace}/") for path in named]

    def _without_secrets(self, paths: list[str], plan: Plan) -> list[str]:
        """Any word of a command may be a path, and so may a password or a variable's value."""
        hide_known = self._masking.hide_known
        together = "\0".join(paths)
        if hide_known(together) != together:
            paths = [path for path in paths if hide_known(path) == path]
        command = plan.command[:MAX_SEARCHED_CHARS]
        masked = self._masking.text(command) if paths else command
        if masked == command:
            return paths
        shown = f"{masked} {plan.cwd}"
        return [path for path in paths if all(name in shown for name in path.split("/"))]

    async def _follow_jobs(self, of: Facts, is_running: Callable[[], bool]) -> None:
        """They are a step of their own, like a server, which is kept only if something changed during it."""

        def look() -> None:
            if is_running():
                Timer(JOB_SECONDS, look)
            elif step:
                self._timeline.end_unless_idle(step)

        facts = Facts(
            f"{of.call_id}-job",
            of.client,
            "job",
            of.command,
            of.cwd,
            of.client_id,
            of.decided_by,
            is_server=True,
            agent=of.agent,
            turn_id=of.turn_id,
        )
        if len(self._timeline.open) < MAX_RECENT and (step := await self._timeline.begin(facts)):
            look()

    def _give_up(self, step: Step) -> None:
        self._unreported.pop(step)[1].cancel()
        step.facts.outlasted_call = True
        self._timeline.cut_short(step, UNREPORTED, "its client did not report its end in time")


def _output(call: Call) -> str:
    streams = call.work.execution.snapshots() if call.work and call.work.execution else []
    return "".join(head_and_tail(stream, MAX_OUTPUT_CHARS // len(streams)).text for stream in streams)


def _as_field(change: Listed) -> dict[str, object]:
    fields: dict[str, object] = {"path": change.path, "kind": change.kind, "undoable": change.undoable}
    return {**fields, "during": True} if change.during else fields


def _add(recent: dict[str, _Value], key: str, value: _Value) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > MAX_RECENT:
        del recent[next(iter(recent))]
