"""Puts each part of a line before the tables, and collects what they find."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from . import inline, programs, replaced_branches, reversible, secret_uses, services
from .effect_finder import EffectFinder
from .files import Access, FileUse, files_of
from .git import Git
from .kills import KillFinder
from .reading.budget import LISTED_ITEMS, spend_many
from .reading.options import Options
from .reading.parts import UNKNOWN, Doubt, Part, Redirection, Run, Stream
from .rulebook import rulebook_of
from .verdict import Level, Reach, Risk
from .zones import Zones, within

_STEPS_TO_ASK_GIT = 1000
_GATE_NAMES = re.compile(r"\.shellgate\b(?![./]*state/output)|SHELLGATE_HOME")
_CHANGES_FILES = re.compile(r"""write|unlink|remove|rmtree|rename|\brm|['"][wa]b?['"]|token""")
_REMOVES_EVERYTHING = re.compile(r"""rmtree\(\s*(['"]/['"]|[\w.]*(home\(\)|expanduser\(['"]~/?['"]\)))\s*[,)]""")


class Inspector:
    """For one line, whose parts it sees in order."""

    def __init__(
        self,
        zones: Zones,
        parts_of: Callable[[str, str], list[Part]],
        spend: Callable[[], None],
        written: Mapping[str, Stream],
        effects: EffectFinder,
        before_git: Callable[[], None],
    ) -> None:
        self._before_git = before_git  # which takes too long for some callers
        self._git_commands: set[str] = set()  # that the line has had so far
        self._loaded = ""  # the secret file that the line has put into its variables
        self._written = written
        self._effects = effects
        self._is_on_this_disk = True  # the part that it is looking at
        self._zones, self._parts_of, self._spend = zones, parts_of, spend
        self._links: dict[str, str] = {}  # links that the line makes, which the disk does not show yet
        self._new_worktrees: list[str] = []  # likewise
        self._kills = KillFinder()

    def risks(self, part: Part) -> Iterator[Risk]:
        origin, was_on_this_disk = part.origin, self._is_on_this_disk
        self._is_on_this_disk = was_on_this_disk and not (origin.is_elsewhere or origin.is_remote)
        try:
            if self._is_on_this_disk:
                self._effects.add_part(part)
            risks = list(self._risks(part))
        finally:
            self._is_on_this_disk = was_on_this_disk
        if not origin.is_elsewhere:
            return map(_off_this_disk, risks) if origin.is_remote else iter(risks)
        # This machine's files and packages are not at stake there, and nothing there is this machine's root.
        counted = (risk for risk in risks if risk.reach is Reach.BEYOND or _removes_data(risk))
        return (risk._replace(level=Level.ASKS, loss=None, reach=Reach.BEYOND, touches=()) for risk in counted)

    def _risks(self, part: Part) -> Iterator[Risk]:
        self._spend()
        if isinstance(part, Doubt):
            yield Risk(part.does, reach=Reach.BEYOND if "download" in part.does else Reach.UNKNOWN)
        elif isinstance(part, Redirection):
            yield from self._file_risks([(Access.WRITE if part.writes else Access.READ, part.path)], part.cwd)
        elif isinstance(part, Run):
            if risk := self._risk_to_secrets(part):
                yield risk
            of_files = [] if part.is_wrapper else list(self._run_risks(part))  # first, as it keeps to the budget
            yield from programs.risks_of(part, self._zones)
            yield from self._kills.risks(part)
            yield from (
                ()
                if part.is_wrapper
                else services.risks_of(part, rulebook_of(self._zones.gate_home), self._spend, self._written)
            )
            yield from of_files

    def code_risks(self, code: str, language: str, cwd: str) -> Iterator[Risk]:
        found = inline.search(code, language, self._zones.home, self._spend)
        yield from (Risk(does, reach=Reach.HERE, touches=(UNKNOWN,)) for does in found.does)
        yield from (Risk(does, targets=(code,)) for does in found.to_data)
        if self._is_on_this_disk:
            self._effects.add_code(found.harms, cwd)
        yield from self._file_risks(found.files, cwd)
        if _GATE_NAMES.search(code) and _CHANGES_FILES.search(code) and "\n" not in code.strip():
            yield Risk("holds code that changes shellgate's own files or reads its token", Level.BLOCKED)
        if found.does and _REMOVES_EVERYTHING.search(code):
            yield Risk("holds code that removes the root or the home folder", Level.BLOCKED)
        for script in found.scripts:
            for part in self._parts_of(script, cwd):
                yield from (
                    risk._replace(does=f"holds code that {risk.does}", touches=(UNKNOWN,) * bool(risk.touches))
                    for risk in self.risks(part)
                )

    def _run_risks(self, run: Run) -> Iterator[Risk]:
        if run.program == "git":
            git = Git(run.words[1:], run.cwd)
            is_redirected = git.is_redirected(run.variables)
            if git.command == "worktree" and self._is_on_this_disk and not is_redirected:
                self._new_worktrees += filter(None, [self._zones.worktrees.made_by(git.arguments, git.cwd)])
            yield from (risk._replace(loss=None, touches=()) if is_redirected else risk for risk in git.risks())
            yield from self._replaced_branch(git, is_here=self._is_on_this_disk and not is_redirected)
            self._git_commands.add(git.command)
            yield from self._file_risks(git.files(), git.cwd)
            return
        code = inline.code_of(run)
        uses = files_of(run.program, run.words[1:])
        yield from self._file_risks(uses if code is None else (use for use in uses if use[1] != code), run.cwd, run)
        if code == UNKNOWN and run.stdin.downloaded:
            yield Risk("runs a download as code")
        elif code == UNKNOWN:
            yield Risk("runs code that is not known until it runs", reach=Reach.UNKNOWN)
        elif code:
            yield from self.code_risks(code, inline.language_of(run.program) or "", run.cwd)
        if run.program == "ln" and len(names := Options(run.words[1:]).operands) == 2:
            link = os.path.normpath(os.path.join(run.cwd, names[1]))
            self._links[link] = os.path.join(os.path.dirname(link), names[0])

    def _replaced_branch(self, git: Git, *, is_here: bool) -> Iterator[Risk]:
        if not (replacement := replaced_branches.replacement_in(git.command, git.arguments)):
            return
        self._before_git()
        spend_many(self._spend, _STEPS_TO_ASK_GIT)
        if not is_here or replaced_branches.may_lose_commits(replacement, git.cwd, self._git_commands):
            does = "overwrites a branch that may have commits of its own"
            reach = Reach.UNKNOWN if UNKNOWN in git.cwd + replacement.branch else Reach.BEYOND
            yield Risk(does, reach=reach, targets=(replacement.branch,))

    def _risk_to_secrets(self, run: Run) -> Risk | None:
        if self._loaded:
            return secret_uses.risk_after_loading(run, self._loaded)
        return secret_uses.risk_of_sending(run, self._zones.workspace)

    def _is_only_used(self, run: Run, word: str, path: str) -> bool:
        """Whether a secret file that `run` reads stays out of sight."""
        if self._zones.is_gate(path):
            return False
        if secret_uses.is_loaded(run, path):
            self._loaded = self._zones.show(path)
            return True
        return secret_uses.stays_unseen(run, word, path, self._zones.workspace)

    def _file_risks(self, uses: Iterable[FileUse], cwd: str, run: Run | None = None) -> Iterator[Risk]:
        for access, word in uses:
            spend_many(self._spend, 1 + len(self._links) // LISTED_ITEMS)
            target, follow = self._through_links(word, cwd), access is not Access.REPLACE
            for path in self._zones.resolve(target, cwd, follow=follow, spend=self._spend):
                self._spend()
                if self._is_on_this_disk and _may_change(access, word):
                    self._effects.name(path)
                if not (risk := self._judge(access, word, path)):
                    continue
                if risk.level is Level.BLOCKED:
                    yield risk
                elif access in (Access.WRITE, Access.REPLACE) or not (run and self._is_only_used(run, word, path)):
                    yield risk._replace(reach=self._reach(access, path))

    def _reach(self, access: Access, path: str) -> Reach:
        if UNKNOWN in path:
            return Reach.UNKNOWN
        is_own_secret = access not in (Access.WRITE, Access.REPLACE) and within(path, self._zones.workspace)
        return Reach.HERE if is_own_secret or within(path, f"{self._zones.home}/.cache") else Reach.MACHINE

    def _judge(self, access: Access, word: str, path: str) -> Risk | None:
        zones = self._zones
        if access in (Access.WRITE, Access.REPLACE):
            risk = zones.writing(path, new_worktrees=self._new_worktrees)
            # `rm /tmp/*` is aimed at no file of the gate, although it would take the sockets with it.
            is_bystander = word.endswith("/*") and zones.is_gate(path) and not zones.is_gate(os.path.dirname(path))
            return Risk(risk.does) if risk and is_bystander else risk
        if access is Access.UNKNOWN and zones.is_gate(path) and not zones.is_output(path):
            return Risk(f"may change {zones.show(path)}, which is part of shellgate's gate", Level.BLOCKED)
        return zones.reading(path, recursive=access is Access.READ_TREE)

    def _through_links(self, word: str, cwd: str) -> str:
        path = os.path.normpath(os.path.join(cwd, word)) if self._links else ""
        for link, source in self._links.items():
            if path == link or path.startswith(f"{link}/"):
                return source + path[len(link) :]
        return word


def _may_change(access: Access, word: str) -> bool:
    """The tables write `.` for "somewhere in this folder", which names no file."""
    return access is not Access.READ and access is not Access.READ_TREE and word not in (".", "")


def _off_this_disk(risk: Risk) -> Risk:
    """What is at the same path here says nothing about it."""
    reach = Reach.BEYOND if _removes_data(risk) else risk.reach
    return risk._replace(loss=None, touches=(), reach=reach)


def _removes_data(risk: Risk) -> bool:
    is_scratch = (one.startswith("/tmp/") or reversible.CACHES.intersection(one.split("/")) for one in risk.targets)
    return bool(risk.touches) and not (risk.targets and all(is_scratch))
