"""Finds every risk of a line: in its own parts, and in the scripts that it would run."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..wording.text import shorten
from . import scripts, secret_uses, services, verbs
from .effect_finder import EffectFinder
from .reading.budget import LISTED_ITEMS, Budget, TooComplex, spend_many
from .reading.parts import UNKNOWN, Origin, Part, Redirection, Run, Stream
from .reading.scope import Nesting
from .reading.shell_state import State
from .reading.syntax import UNKNOWN_IN_SCRIPT
from .reading.walk import Walker
from .risks import Inspector
from .rulebook import rulebook_of
from .scripts import Body
from .verdict import Level, Reach, Risk
from .zones import Zones

QUOTED_CHARS = 80
MAX_SCRIPTS = 30  # of one line
SCRIPT_SECONDS = 0.3  # as a budget, for all of them; what is past it is not read
_FUNCTION = re.compile(r"(?m)^(?:function +)?([\w.:-]+) *(?:\(\)|\{)")


class NotAtOnce(Exception):
    """It would take too long for an event loop."""


class Finding(NamedTuple):
    part: Part | None
    origin: Origin
    risk: Risk
    caller: Origin | None = None  # the part of the line whose script holds it
    script: str = ""

    @property
    def sentence(self) -> str:
        if self.caller:
            return (
                f"{quote(self.caller.text)} runs {quote(self.origin.text)} (in {self.script}), which {self.risk.does}."
            )
        return f"{quote(self.origin.text)} {self.risk.does}."


class Search:
    """For one line."""

    def __init__(self, zones: Zones, variable: Callable[[str], str], *, at_once: bool = False) -> None:
        self._zones, self._variable, self._at_once = zones, variable, at_once
        self.budget, self._script_budget = Budget(), Budget(SCRIPT_SECONDS)
        self._rulebook = rulebook_of(zones.gate_home)
        self._rulebook.catch_up()
        self._written: dict[str, Stream] = {}
        self._followed: set[tuple[str | None, str, tuple[str, ...]]] = set()
        self.script_parts: list[Part] = []
        self.effects = EffectFinder(zones.workspace)

    def parts(self, line: str, cwd: str) -> list[Part]:
        walker = self._walker(self._variable, self.budget)
        walker.script(line, State((cwd,)), Nesting())
        self._written |= walker.found.written
        return list(walker.found.parts)

    def inspector(self, budget: Budget | None = None) -> Inspector:
        spend = (budget or self.budget).spend
        return Inspector(self._zones, self.parts, spend, self._written, self.effects, self._refuse_if_at_once)

    def _refuse_if_at_once(self) -> None:
        if self._at_once:
            raise NotAtOnce

    def own_findings(self, parts: list[Part]) -> list[Finding]:
        inspector = self.inspector()
        findings = [Finding(part, part.origin, risk) for part in parts for risk in inspector.risks(part)]
        return [finding for finding in findings if not self._is_unseen_input(finding, parts)]

    def _is_unseen_input(self, finding: Finding, parts: list[Part]) -> bool:
        if finding.risk.level is Level.BLOCKED or not isinstance(finding.part, Redirection):
            return False
        spend_many(self.budget.spend, len(parts) // LISTED_ITEMS)
        return secret_uses.is_unseen_input(finding.part, parts, self._zones.workspace)

    def script_findings(self, parts: list[Part], caller: Origin | None = None) -> Iterator[Finding]:
        self.effects.is_in_script = True  # the line's own parts come first
        for run in parts:
            for body in scripts.bodies_of(run, self._written, self._zones.home) if isinstance(run, Run) else ():
                body = _with_calls(body, parts) if isinstance(run, Run) and run.program in ("source", ".") else body
                key = body.text, body.cwd, (*body.words,)
                if key not in self._followed and len(self._followed) < MAX_SCRIPTS:
                    self._followed.add(key)
                    yield from self._in_body(run, body, caller)

    def _in_body(self, run: Part, body: Body, caller: Origin | None) -> Iterator[Finding]:
        def as_a_whole(*risks: Risk | None) -> Iterator[Finding]:
            """No rule covers these, since what they do is not in their words."""
            return (Finding(None, run.origin, risk, caller, "a script") for risk in risks if risk)

        if body.is_download:
            yield from as_a_whole(Risk("runs a download as a script"))
        elif body.text is None and not body.language:
            yield from (one._replace(part=run) for one in as_a_whole(verbs.risk_of_task(body.name)))
        elif body.text is None:
            if any(entry.risky or entry.statements or entry.runs for entry in self._rulebook.entries(body.name)):
                yield from self.own_findings(self.parts(shlex.join(body.words), body.cwd))
        elif self._at_once:
            raise NotAtOnce
        elif body.text.strip() == UNKNOWN and body.is_new and not caller:
            yield from as_a_whole(Risk("runs a script that is not known until the line has written it"))
        else:
            with suppress(TooComplex, RecursionError):
                if body.language:
                    risks = self.inspector(self._script_budget).code_risks(body.text, body.language, body.cwd)
                    yield from as_a_whole(*(risk for risk in risks if risk.reach in (Reach.BEYOND, Reach.MACHINE)))
                else:
                    yield from self._in_script(body, caller or run.origin, is_remote=run.origin.is_remote)

    def _in_script(self, body: Body, caller: Origin, *, is_remote: bool) -> Iterator[Finding]:
        known: Mapping[str, str] = {
            "HOME": self._zones.home,
            "TMPDIR": "/tmp",
            **dict.fromkeys("123456789", "" if body.words and not body.is_new else UNKNOWN),
            **{str(number): word for number, word in enumerate(body.words)},
            "BASH_SOURCE": body.words[0] if body.words else UNKNOWN,
        }
        budget = self._script_budget
        walker = self._walker(lambda name: known.get(name, UNKNOWN), budget, is_in_file=True)
        with suppress(TooComplex, RecursionError):  # what it has found by then still counts
            walker.script(body.text or "", State((body.cwd,)), Nesting(is_remote=is_remote))
        self._written |= walker.found.written
        self.script_parts += (parts := list(walker.found.parts))
        inspector = self.inspector(Budget(SCRIPT_SECONDS) if budget.is_spent else budget)
        for part in parts:
            for risk in inspector.risks(part):
                if scripts.is_plain(risk, body, self._zones.workspace):
                    yield Finding(part, part.origin, risk, caller, body.name)
        if not budget.is_spent:
            yield from self.script_findings(parts, caller)

    def _walker(self, variable: Callable[[str], str], budget: Budget, *, is_in_file: bool = False) -> Walker:
        started_by = partial(services.started_by, rulebook=self._rulebook)
        return Walker(self._zones.workspace, variable, budget, started_by, is_in_file=is_in_file)


def _with_calls(body: Body, parts: list[Part]) -> Body:
    """A sourced file's functions count where the line calls them."""
    defined = {*_FUNCTION.findall(body.text or "")}
    calls = [shlex.join(run.words) for run in parts if isinstance(run, Run) and run.words[0] in defined]
    return body._replace(text="\n".join([body.text or "", *calls])) if calls else body


def quote(text: str) -> str:
    start = text[: QUOTED_CHARS * 4].replace(UNKNOWN_IN_SCRIPT, "…")
    return f"`{shorten(' '.join(start.split()), QUOTED_CHARS)}`"
