"""Between a verdict and the run: has the history keep what a plan would destroy, and judges by how that went.

The policy reads words. Every judgement that rests on the disk, the history or the processes just now is made here.
It is made anew whenever a call is planned: before its card, after its approval, and when a client's shell takes it up.
"""

import asyncio
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import psutil

from ..errors import Refusal
from ..history import expendable
from ..history.doomed import Doomed, Unkept
from ..history.timeline import Timeline
from ..policy import casualties, reversible
from ..policy.casualties import Casualties
from ..policy.effects import GitChange
from ..policy.verdict import EXPENDABLE, OWN_PROCESSES, Level, Verdict
from ..processes import targets
from ..processes.host import CommandHost
from ..processes.identity import Agent
from ..wording.text import count, shorten, size_in_words, visible
from .result import Result
from .work import Plan, Preview

MAX_LISTED = 5  # files on a card
MAX_LISTED_PROCESSES = 10
MAX_NAME_CHARS = 80
MAX_COMMAND_CHARS = 160  # of a process on a card
MAX_NAMED_IN_WORKTREES = 500
ANSWER_SECONDS = 6.0  # for the history, which may have other work first
_UNEXAMINED = "there was no time to find out which files there it takes"


class Safeguard:
    def __init__(self, timeline: Timeline, host: CommandHost) -> None:
        self._timeline = timeline
        self._host = host
        self._worktrees = host.zones.worktrees  # the zones are made anew with the settings, and this must last

    async def judge(self, plan: Plan, agent: Agent | None) -> Plan:
        """The plan with its final verdict, and with the paths that its step needs to know."""
        if plan.verdict.kills and plan.verdict.level is Level.ASKS and not plan.has_run:
            plan = await self._judge_kills(plan, agent)
        return await self._judge_files(plan)

    def note_start(self, plan: Plan, agent: Agent | None) -> None:
        """Remembers whose processes and worktrees it starts, for later judgements."""
        if plan.mark is not None and plan.is_piped:
            self._host.owners.note_piped(plan.mark, agent)
        elif plan.mark is not None:
            self._host.owners.note_shell(plan.mark, agent)
        for effect in plan.verdict.effects.destructive if agent else ():
            if isinstance(effect, GitChange) and effect.command == "worktree":
                path = self._worktrees.made_by(effect.arguments, effect.cwd)
                if path:
                    self._worktrees.expect(path)

    def catch_up(self) -> None:
        """With the worktrees that steps have made."""
        self._worktrees.catch_up()

    async def _judge_kills(self, plan: Plan, agent: Agent | None) -> Plan:
        if plan.may_change is None and not plan.runs_elsewhere:  # typed input, which may go to another machine
            return plan
        verdict = plan.verdict
        selectors = [selector for kill in verdict.kills for selector in kill.selectors]
        hit = await asyncio.to_thread(targets.find, selectors)
        is_own = hit is not None and all(agent and self._host.owners.sure_owner(process) is agent for process in hit)
        if not is_own or self._host.settings.now.command.approval_mode == "always-ask":
            return _with_lines(plan, self._would_hit(hit))
        if verdict.touches or verdict.beyond_undo:  # it asks for more than that
            return _with_lines(replace(plan, verdict=replace(verdict, kills=())), self._would_hit(hit))
        return replace(plan, verdict=reversible.passed(verdict, OWN_PROCESSES))

    def _would_hit(self, hit: list[psutil.Process] | None) -> list[str]:
        if hit is None:
            return ["Which processes it would hit is not known until it runs."]
        if not hit:
            return ["No such process runs now."]
        owners = {process: self._host.owners.sure_owner(process) for process in hit}
        lines = ["Would hit 1 process:" if len(hit) == 1 else f"Would hit {len(hit)} processes:"]
        for process in sorted(hit, key=lambda one: bool(owners[one]))[:MAX_LISTED_PROCESSES]:
            owner = owners[process]
            whose = f"{owner.name}'s" if owner else "may be yours"
            command = targets.command_line(process)
            lines.append(f"  {process.pid} ({whose}) {shorten(visible(command), MAX_COMMAND_CHARS)}")
        if len(hit) > MAX_LISTED_PROCESSES:
            lines.append(f"  and {len(hit) - MAX_LISTED_PROCESSES} more")
        return lines

    async def _judge_files(self, plan: Plan) -> Plan:
        if not self._timeline.is_enabled and self._may_be_expendable(plan):
            return await self._passed_if_expendable(plan, await self._casualties(plan.verdict))
        if not self._is_guarded(plan):
            return plan
        found = await self._casualties(plan.verdict)
        sure = [Doomed(path, is_overwritten) for path, is_overwritten in found.sure.items()]
        possible = [
            Doomed(path, is_overwritten, spares_git=path in found.without_git)
            for path, is_overwritten in found.possible.items()
            if path not in found.sure
        ]
        plan = replace(
            plan, doomed=(*sure, *possible, *self._named_in_worktrees(found)), named_paths=tuple(found.named)
        )
        mode = self._host.settings.now.command.approval_mode

        unkept = await self._secure(sure)
        unkept += [Unkept(path, 0, _UNEXAMINED) for path in found.unexamined]
        verb = "would" if unkept else "may"
        unkept += await self._secure([one for one in possible if one.path in found.guessed])
        if unkept and mode != "never-ask":
            return self._asking_about(plan, unkept, verb)
        if plan.verdict.level is Level.ALLOWED and plan.may_change is not None:
            return plan  # its step keeps the rest as it begins

        perhaps_lost = await self._secure(possible)
        if doubt := self._lacking(perhaps_lost) or found.doubt:
            return replace(plan, verdict=_beyond_undo(plan.verdict, doubt))
        if await self._passes_as_kept(plan, mode):
            return replace(plan, verdict=reversible.passed(plan.verdict))
        if self._may_be_expendable(plan):
            return await self._passed_if_expendable(plan, found)
        return plan

    def _named_in_worktrees(self, found: Casualties) -> list[Doomed]:
        """The history has no copy of a worktree, so it keeps the files that a step names there."""
        doomed: list[Doomed] = []
        for path in found.named:
            if len(doomed) >= MAX_NAMED_IN_WORKTREES:
                break
            if not path.startswith(f"{self._host.zones.workspace}/") and self._worktrees.holds(path):
                if not os.path.lexists(path):
                    doomed.append(Doomed(path, may_be_made=True))
                elif _is_file_up_to(path, self._timeline.keeper.max_file_bytes):
                    doomed.append(Doomed(path, is_overwritten=True))
        return doomed

    def _may_be_expendable(self, plan: Plan) -> bool:
        rules = self._host.settings.now.command
        if rules.approval_mode == "always-ask" or rules.ask_about_all_removals:
            return False
        return plan.may_change is not None and not plan.has_run and reversible.may_pass(plan.verdict)

    async def _passed_if_expendable(self, plan: Plan, found: Casualties) -> Plan:
        folders = self._host.zones.work_folders
        survey = await asyncio.to_thread(reversible.survey, plan.verdict.touches, folders)
        if survey.problem or found.doubt:
            return plan
        question = expendable.Question(found.removed, found.restored, folders, self._host.helper_environment)
        if await self._is_expendable(question):
            return replace(plan, verdict=reversible.passed(plan.verdict, EXPENDABLE))
        return plan

    async def _is_expendable(self, question: expendable.Question) -> bool:
        keeper = self._timeline.keeper
        if not (question.removed or question.restored):
            return True
        if not self._timeline.is_enabled:
            return await asyncio.to_thread(expendable.is_expendable, question, keeper, None)
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._timeline.ask(lambda store: expendable.is_expendable(question, keeper, store))
        return False

    def _is_guarded(self, plan: Plan) -> bool:
        if plan.verdict.level is Level.BLOCKED or plan.has_run or not self._timeline.is_enabled:
            return False
        if plan.runs_elsewhere and plan.may_change is None:  # only advice to a client, which makes no step
            return False
        if plan.stores_changes:  # it writes only once its old bytes are stored
            return False
        return plan.may_change is not None or bool(plan.verdict.effects.destructive)

    async def _casualties(self, verdict: Verdict) -> Casualties:
        effects, host = verdict.effects, self._host
        if casualties.is_quick(effects):
            return casualties.find(effects, host.zones, environment={})  # which only git would need
        return await asyncio.to_thread(casualties.find, effects, host.zones, host.helper_environment)

    async def _secure(self, doomed: Sequence[Doomed]) -> list[Unkept]:
        return await self._timeline.secure(doomed) if doomed else []

    async def _passes_as_kept(self, plan: Plan, mode: str) -> bool:
        """Whether a line that asks may run unasked, now that every byte that it takes is kept."""
        if mode != "ask-when-irreversible" or plan.may_change is None or not reversible.may_pass(plan.verdict):
            return False
        survey = await asyncio.to_thread(reversible.survey, plan.verdict.touches, self._host.zones.work_folders)
        return not survey.problem

    def _asking_about(self, plan: Plan, unkept: list[Unkept], verb: str) -> Plan:
        """No rule or grant lifts this: whoever gave it has not seen this loss."""
        plan = _with_lines(plan, self._gone_for_good(unkept, verb))
        reason = f"It {verb} destroy {self._some(unkept)}, which the history cannot keep."
        verdict = _beyond_undo(plan.verdict, self._lacking(unkept))
        reasons = tuple(dict.fromkeys((*verdict.reasons, reason)))
        verdict = replace(verdict, level=Level.ASKS, reasons=reasons, rule=None)
        paths = frozenset(one.path for one in unkept)
        return replace(plan, verdict=verdict, unkept=paths, loss_reason=reason)

    def _gone_for_good(self, unkept: Sequence[Unkept], verb: str) -> list[str]:
        lines = []
        for one in sorted(unkept, key=lambda one: -one.size)[:MAX_LISTED]:
            size = f" ({size_in_words(one.size)})" if one.size else ""
            lines.append(f"{self._shown(one.path)}{size} {verb} be gone for good: {visible(one.why)}.")
        if len(unkept) > MAX_LISTED:
            lines.append(f"So {verb} at least {count(len(unkept) - MAX_LISTED, 'more file')}.")
        return lines

    def _lacking(self, unkept: Sequence[Unkept]) -> str:
        return f"the history has no copy of {self._some(unkept)}" if unkept else ""

    def _some(self, unkept: Sequence[Unkept]) -> str:
        first = self._shown(min(one.path for one in unkept))
        return f"{first} and {count(len(unkept) - 1, 'more file')}" if unkept[1:] else first

    def _shown(self, path: str) -> str:
        return shorten(visible(self._host.zones.show(path)), MAX_NAME_CHARS)


def _with_lines(plan: Plan, lines: list[str]) -> Plan:
    """They come first on its card."""

    def preview() -> Preview | Result:
        shown = plan.preview()
        if isinstance(shown, Result):
            return shown
        return replace(shown, would_lose=[*lines, *shown.would_lose])

    return replace(plan, preview=preview)


def _is_file_up_to(path: str, max_bytes: int) -> bool:
    with suppress(OSError):
        found = os.stat(path)
        return stat.S_ISREG(found.st_mode) and found.st_size <= max_bytes
    return False


def _beyond_undo(verdict: Verdict, why: str) -> Verdict:
    return replace(verdict, beyond_undo=verdict.beyond_undo or why)
