"""The policy: a command line and the rules go in, and a verdict comes out. It reads the disk, and changes nothing."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..settings.model import CommandRules
from . import coverage, reversible, verbs
from .before_push import REPEATS
from .coverage import MAX_OFFERED_WORDS, UNCOVERED, Permit
from .effects import NO_EFFECTS
from .findings import Finding, NotAtOnce, Search, quote
from .git import REDIRECTING_VARIABLES
from .reading.budget import Budget, TooComplex
from .reading.parts import UNKNOWN, Origin, Part, Run
from .verdict import ALLOWED, NOT_ON_THIS_DISK, GitLoss, Kill, Level, Offer, Reach, Risk, Verdict, WordGrant
from .work_branches import WorkBranches
from .zones import Zones, within

MAX_REASONS = 8
_TOO_COMPLEX = Verdict(
    Level.BLOCKED,
    ("The command is too long or too deeply nested to be checked. Split it up, or put it in a script and run that.",),
    advice="Nothing ran. This limit is on the size of one command, not on what it does.",
)
# It sets a line apart from the same one as a grant cleared it a moment ago, on another branch.
_TO_DEFAULT_BRANCH = Risk("pushes the default branch")


@dataclass(frozen=True, slots=True)
class Policy:
    rules: CommandRules
    zones: Zones
    grants: Sequence[Permit] = ()
    variables: Callable[[str], str | None] = lambda _: None  # the shell's, as far as they are known
    has_history: bool = False  # then what can be undone is settled later, just before the line runs
    git_environment: Mapping[str, str] | None = field(default_factory=lambda: os.environ)  # None: git is not asked

    def assess(self, line: str, cwd: str) -> Verdict:
        """A command line that would start in `cwd`."""
        return self._assess(line, cwd, at_once=False)

    def assess_at_once(self, line: str, cwd: str) -> Verdict | None:
        """None if a script would have to be gone through, or a folder, or git be asked."""
        try:
            return self._assess(line, cwd, at_once=True)
        except NotAtOnce:
            return None

    def _assess(self, line: str, cwd: str, *, at_once: bool) -> Verdict:
        search = Search(self.zones, self._variable, at_once=at_once)
        try:
            parts = search.parts(line, cwd)
            if denied := self._denied(line, parts, search.budget):
                return denied
            findings = [*search.own_findings(parts), *search.script_findings(parts)]
            if search.script_parts and (
                denied := self._denied(line, search.script_parts, Budget(), " runs a script that")
            ):
                return denied
            if self.rules.approval_mode == "always-ask":
                risky = {finding.part for finding in findings}
                uncovered = (part for part in parts if part not in risky and coverage.needs_cover(part))
                findings += (
                    Finding(one, one.origin, Risk(coverage.why_uncovered(one) + UNCOVERED)) for one in uncovered
                )
            effects = search.effects.found  # before rules are tried out, which is no part of the line
            verdict = self._decide(findings, line, cwd, [*parts, *search.script_parts], search, at_once=at_once)
        except (TooComplex, RecursionError):
            return self.denied(line) or _TOO_COMPLEX
        if effects is not NO_EFFECTS:
            verdict = replace(verdict, effects=effects)
        if verdict.level is Level.ASKS and self._is_git_redirected([*parts, *search.script_parts]):
            verdict = replace(verdict, beyond_undo="git is told to work on another folder", losses=())
        is_ours_to_pass = self.rules.approval_mode == "ask-when-irreversible" and not self.has_history
        if is_ours_to_pass and reversible.may_pass(verdict):
            if at_once:
                raise NotAtOnce
            if reversible.loses_nothing(verdict, self.zones.workspace):
                return reversible.passed(verdict)
        return verdict

    def _is_git_redirected(self, parts: Sequence[Part]) -> bool:
        """By the shell's variables, or by one that the line sets in any way."""
        if not any(isinstance(part, Run) and part.program == "git" for part in parts):
            return False
        text = " ".join(part.origin.text for part in parts)
        return any(name in text or self.variables(name) for name in REDIRECTING_VARIABLES)

    def assess_code(self, code: str, language: str, cwd: str) -> Verdict:
        """Lines that are typed into an interpreter."""
        search = Search(self.zones, self._variable)
        try:
            risks = list(search.inspector().code_risks(code, language, cwd))
        except (TooComplex, RecursionError):
            return self.denied(code) or _TOO_COMPLEX
        if self.rules.approval_mode == "always-ask" and code.strip():
            risks = risks or [Risk("is code for an interpreter, and the mode is always-ask")]
        return self.denied(code) or replace(self.judge(code, risks), effects=search.effects.found)

    def assess_tool(self, name: str, is_harmless: bool) -> Verdict:
        """A mounted server's tool. An allow rule or a grant covers it by its whole name."""
        if denied := self.denied(name):
            return denied
        if is_harmless and self.rules.approval_mode != "always-ask":
            return ALLOWED
        if permit := next((permit for permit in self._permits() if permit.is_for_tool(name)), None):
            return Verdict(rule=permit.label)
        why = "and the mode is always-ask" if is_harmless else "which does not say that it is harmless"
        verdict = self.judge(name, [Risk(f"is a tool of another server, {why}")])
        grant = WordGrant(words=(name,))
        return replace(verdict, risky_parts=(), offer=Offer(word_grants=(grant,)))

    def judge(self, subject: str, risks: Iterable[Risk]) -> Verdict:
        """Risks that no allow rule covers, held against the mode."""
        origin = Origin(subject, subject, nested=False)
        return self._decide([Finding(None, origin, risk) for risk in risks], subject, "")

    def denied(self, text: str) -> Verdict | None:
        """Holds text to the deny rules alone."""
        return self._denied(text, (), Budget())

    def _denied(self, text: str, parts: Sequence[Part], budget: Budget, how: str = "") -> Verdict | None:
        if rule := coverage.denying_rule(self.rules.deny_rules, text, parts, budget):
            reason = f"{quote(text)}{how} matches the deny rule `{rule}`."
            return Verdict(Level.BLOCKED, (reason,), f"deny rule `{rule}`")
        return None

    def _decide(
        self,
        findings: list[Finding],
        line: str,
        cwd: str,
        parts: Sequence[Part] = (),
        search: Search | None = None,
        *,
        at_once: bool = False,
    ) -> Verdict:
        if not findings:
            return ALLOWED
        if blocked := [finding for finding in findings if finding.risk.level is Level.BLOCKED]:
            return Verdict(Level.BLOCKED, _sentences(blocked), "built-in rule")
        risks = tuple(finding.risk for finding in findings)
        if self.rules.approval_mode == "never-ask":
            return Verdict(rule="mode never-ask", risks=risks)
        permits, words = self._permits(), _Words(search, self.zones.workspace)
        branches = WorkBranches(line, parts, self.zones, self.variables, self.git_environment, at_once=at_once)
        covers = [next((p for p in permits if _covers(p, one, words, branches)), None) for one in findings]
        asking = [finding for finding, permit in zip(findings, covers, strict=True) if not permit]
        if not asking:
            return Verdict(rule=", ".join(dict.fromkeys(permit.label for permit in covers if permit)), risks=risks)
        offer = _offer(asking, words)
        risky = [finding.part for finding in asking if _is_risky(finding)]
        for permit in permits if offer and offer.exact else ():
            if permit.is_for_line(line, cwd) and all(branches.stays_within(permit, part) for part in risky):
                return Verdict(rule=permit.label, risks=risks)
        defaults = branches.defaults_for(risky)
        offer = offer._replace(defaults=defaults) if offer and defaults else None
        if work_branches := branches.to_offer(asking):
            offer = (offer or Offer())._replace(branches=work_branches)
        if any(map(branches.pushes_default, risky)):
            risks += (_TO_DEFAULT_BRANCH,)
        origins = (finding.caller or finding.origin for finding in asking[:MAX_REASONS])
        return Verdict(
            Level.ASKS,
            _sentences(asking),
            risky_parts=tuple(dict.fromkeys(one.text if one.text in line else one.outermost for one in origins)),
            losses=tuple(dict.fromkeys(finding.risk.loss for finding in findings if finding.risk.loss)),
            offer=offer,
            touches=tuple(dict.fromkeys(path for finding in asking for path in _touched(finding))),
            beyond_undo=_beyond_undo(asking, line, parts),
            kills=tuple(dict.fromkeys(one.risk.loss for one in asking if isinstance(one.risk.loss, Kill))),
            is_prepared=_is_prepared(findings, parts),
            lifts=tuple(dict.fromkeys(one.risk.does for one in asking if _is_risky(one))),
            risks=risks,
        )

    def _permits(self) -> list[Permit]:
        return [*map(coverage.allow_rule, self.rules.allow_rules), *self.grants]

    def _variable(self, name: str) -> str:
        fallback = {"HOME": self.zones.home, "SHELLGATE_HOME": self.zones.gate_home, "TMPDIR": "/tmp"}
        return self.variables(name) or fallback.get(name, UNKNOWN)


class _Words:
    """What leading words would do by themselves, which is all that they allow."""

    def __init__(self, search: Search | None, workspace: str) -> None:
        self._search, self._workspace = search, workspace
        self._risks: dict[tuple[tuple[str, ...], str], list[Risk]] = {}

    def cover(self, permit: Permit, finding: Finding) -> bool:
        """Words that hold in one directory take no further target, which could lead out of it."""
        if not (self._search and isinstance(run := finding.part, Run)):
            return False
        permit = permit.with_words_of(run)
        if not coverage.covering(run, [permit]):
            return False
        if not _is_risky(finding):
            return True
        if not permit.lifts_risks:
            return False
        is_inside = within(coverage.real_directory(run.cwd), self._workspace)
        key = permit.words, run.cwd if is_inside else self._workspace
        if key not in self._risks:
            parts = self._search.parts(shlex.join(permit.words), key[1])
            self._risks[key] = [one.risk for one in self._search.own_findings(parts)]
            self._risks[key] += filter(None, (verbs.risk_of_task(word) for word in permit.words[-1:]))
        return coverage.lifts(permit.words, self._risks[key], run, finding.risk, in_full=bool(permit.cwd))

    def to_offer(self, run: Run, findings: list[Finding]) -> WordGrant | None:
        """The fewest that have its risks, with what they are aimed at. A push may go to any remote.

        They hold only in the command's directory, since `rm -rf *` or `terraform destroy` has another target elsewhere.
        """
        risks = [one.risk for one in findings if _is_risky(one)]
        directory = None if all(map(_is_plain_push, risks)) else coverage.directory_of(run)
        if directory and UNKNOWN in directory:
            return None
        form, least = coverage.usual_form(run), coverage.leading_words(run)
        for length in range(len(least), min(len(form), MAX_OFFERED_WORDS) + 1) if least else ():
            permit = Permit("", form[:length], cwd=directory)
            if UNKNOWN in form[length - 1]:
                break
            if all(self.cover(permit, one) for one in findings):
                return WordGrant(permit.words, directory, lifts_risks=bool(risks))
        return None


def _covers(permit: Permit, finding: Finding, words: _Words, branches: WorkBranches) -> bool:
    if permit.branches:
        return branches.covers(permit.branches, finding)
    return words.cover(permit, finding) and (not _is_risky(finding) or branches.stays_within(permit, finding.part))


def _is_prepared(findings: list[Finding], parts: Sequence[Part]) -> bool:
    """Of many parts that lose something, the last ones are looked at as one."""
    places = {part: place for place, part in enumerate(parts)}
    losing = [(places[one.part], one.risk.touches) for one in findings if one.risk.loss and one.part in places]
    if rest := losing[MAX_REASONS:]:
        losing[MAX_REASONS:] = [(rest[-1][0], tuple(path for _, touches in rest for path in touches))]
    return any(reversible.is_prepared(touches, parts[:place]) for place, touches in losing)


def _offer(asking: list[Finding], words: _Words) -> Offer | None:
    """The grants that a card may offer. None if any part that asks cannot be granted."""
    runs: dict[Run, list[Finding]] = {}
    for finding in asking:
        if not (isinstance(finding.part, Run) and coverage.can_be_covered(finding.part)):
            return None
        runs.setdefault(finding.part, []).append(finding)
    rules = [words.to_offer(run, found) for run, found in runs.items()] if len(runs) <= MAX_REASONS else [None]
    is_open = any(UNKNOWN in "".join((*run.words, run.cwd)) or coverage.is_bare_interpreter(run) for run in runs)
    exact = not is_open and not any(finding.caller for finding in asking)  # an agent can rewrite a script
    offered = tuple(dict.fromkeys(rule for rule in rules if rule)) if all(rules) else ()
    if len({one.words for one in offered}) < len(offered):  # as after `cd a;`, which may fail
        offered = ()
    return Offer(exact, offered) if exact or offered else None


def _is_risky(finding: Finding) -> bool:
    """Or else it asks only because the mode is always-ask."""
    return not finding.risk.does.endswith(UNCOVERED)


def _is_plain_push(risk: Risk) -> bool:
    return isinstance(risk.loss, GitLoss) and risk.loss.action == "push"


def _touched(finding: Finding) -> Iterable[str]:
    """git leaves its own folder alone."""
    is_gits = isinstance(finding.part, Run) and finding.part.program == "git"
    return (path + reversible.BUT_FOR_GIT * is_gits for path in finding.risk.touches)


def _beyond_undo(asking: list[Finding], line: str, parts: Sequence[Part]) -> str:
    asking = [finding for finding in asking if _is_risky(finding) and not isinstance(finding.risk.loss, Kill)]
    if any(finding.origin.is_remote or finding.origin.is_elsewhere for finding in asking):
        return NOT_ON_THIS_DISK
    if any(not finding.risk.touches for finding in asking):
        is_local = all(one.risk.touches or one.risk.reach is Reach.HERE for one in asking)
        return "it is not known to be covered" if is_local else "it does more than change files in the workspace"
    if len(asking) > MAX_OFFERED_WORDS:
        return "it has too many parts to check"
    for finding in asking:
        is_in_order = finding.part in parts and not REPEATS.search(line) and not finding.caller
        others = parts[: parts.index(finding.part)] if is_in_order else parts
        in_scripts = [part for part in parts if part.origin.outermost not in line]
        if reversible.is_prepared(finding.risk.touches, [*others, *in_scripts]):
            return "an earlier part of the line changes what is there"
    return ""


def _sentences(findings: list[Finding]) -> tuple[str, ...]:
    sentences = list(dict.fromkeys(finding.sentence for finding in findings))
    if len(sentences) > MAX_REASONS:
        sentences[MAX_REASONS:] = [f"There are {len(sentences) - MAX_REASONS} more reasons."]
    return tuple(sentences)
