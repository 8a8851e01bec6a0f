"""Between a verdict and the run: has the history keep what a plan would destroy, and judges by how that went.

The policy reads words. Every judgement that rests on what is on the disk and in the history just now is made here.
It is made anew whenever a call is planned: before its card, after its approval, and when a client's shell takes it up.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ..history.doomed import Doomed, Unkept
from ..history.timeline import Timeline
from ..policy import casualties, reversible
from ..policy.casualties import Casualties
from ..policy.verdict import Level, Verdict
from ..processes.host import CommandHost
from ..wording.text import count, shorten, size_in_words, visible
from .result import Result
from .work import Plan, Preview

MAX_LISTED = 5  # files on a card
MAX_NAME_CHARS = 80
_UNEXAMINED = "there was no time to find out which files there it takes"


class Safeguard:
    def __init__(self, timeline: Timeline, host: CommandHost) -> None:
        self._timeline = timeline
        self._host = host

    async def judge(self, plan: Plan) -> Plan:
        """The plan with its final verdict, and with the paths that its step needs to know."""
        if not self._is_guarded(plan):
            return plan
        found = await self._casualties(plan.verdict)
        sure = [Doomed(path, is_overwritten) for path, is_overwritten in found.sure.items()]
        possible = [
            Doomed(path, is_overwritten, spares_git=path in found.without_git)
            for path, is_overwritten in found.possible.items()
            if path not in found.sure
        ]
        plan = replace(plan, doomed=(*sure, *possible), named_paths=tuple(found.named))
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
        return plan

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
        survey = await asyncio.to_thread(reversible.survey, plan.verdict.touches, self._host.zones.workspace)
        return not survey.problem

    def _asking_about(self, plan: Plan, unkept: list[Unkept], verb: str) -> Plan:
        """No rule or grant lifts this: whoever gave it has not seen this loss."""

        def preview() -> Preview | Result:
            shown = plan.preview()
            if isinstance(shown, Result):
                return shown
            return replace(shown, would_lose=[*self._gone_for_good(unkept, verb), *shown.would_lose])

        reason = f"It {verb} destroy {self._some(unkept)}, which the history cannot keep."
        verdict = _beyond_undo(plan.verdict, self._lacking(unkept))
        reasons = tuple(dict.fromkeys((*verdict.reasons, reason)))
        verdict = replace(verdict, level=Level.ASKS, reasons=reasons, rule=None)
        paths = frozenset(one.path for one in unkept)
        return replace(plan, verdict=verdict, preview=preview, unkept=paths, loss_reason=reason)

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


def _beyond_undo(verdict: Verdict, why: str) -> Verdict:
    return replace(verdict, beyond_undo=verdict.beyond_undo or why)
