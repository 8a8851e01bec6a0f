"""git: which commands discard work or push, and which files they touch."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .files import Access, FileUse
from .reading.options import Options
from .reading.parts import UNKNOWN, word_set
from .reading.shell_state import join
from .verdict import GitLoss, Reach, Risk

_OWN_OPTIONS = "-C -c --git-dir --work-tree --namespace --exec-path --config-env"
_VALUED = "-m -F -b -B -c -C -e -s -o --message --source --exclude --branch --depth --output --conflict --unified"


class Rule(NamedTuple):
    command: str
    does: str
    needs: str = ""  # any one of these options
    unless: str = ""
    loss: str = ""  # how a card finds out what would be lost


RULES = (
    Rule("push", "pushes commits to another repository", unless="-n --dry-run", loss="push"),
    Rule("push", "overwrites commits there", needs="-f --force --force-with-lease --mirror", unless="-n --dry-run"),
    Rule("push", "deletes branches or tags there", needs="-d --delete --prune --mirror", unless="-n --dry-run"),
    Rule("reset", "discards uncommitted changes", needs="--hard --merge", loss="reset"),
    Rule("clean", "deletes untracked files", unless="-n --dry-run", loss="clean"),
    Rule("clean", "deletes ignored files too", needs="-x -X", unless="-n --dry-run", loss="clean"),
    Rule("checkout", "discards uncommitted changes", needs="-f --force", loss="checkout"),
    Rule("switch", "discards uncommitted changes", needs="-f --force --discard-changes", loss="checkout"),
    Rule("restore", "discards uncommitted changes", unless="-S --staged", loss="restore"),
    Rule("restore", "discards uncommitted changes", needs="-W --worktree", loss="restore"),
    Rule("rm", "removes files that git may not be able to bring back", needs="-r -f --force", unless="--cached -n"),
    Rule("branch", "deletes or overwrites a branch that may not be merged", needs="-D -f --force"),
    Rule("stash drop", "discards stashed work"),
    Rule("stash clear", "discards all stashed work"),
    Rule("worktree remove", "removes a work tree with its changes", needs="-f --force"),
    Rule("submodule deinit", "removes a submodule with its changes", needs="-f --force"),
    Rule("reflog expire", "drops the record that lost commits are found by"),
    Rule("reflog delete", "drops the record that lost commits are found by"),
    Rule("gc", "deletes unreachable commits for good", needs="--prune"),
    Rule("prune", "deletes unreachable commits for good", unless="-n --dry-run"),
    Rule("update-ref", "deletes a reference", needs="-d"),
    Rule("read-tree", "discards uncommitted changes", needs="--reset", loss="checkout"),
    Rule("checkout-index", "discards uncommitted changes", needs="-f --force"),
    Rule("filter-branch", "rewrites history"),
    Rule("filter-repo", "rewrites history"),
    Rule("submodule update", "discards uncommitted changes in submodules", needs="-f --force"),
    Rule("checkout", "discards uncommitted changes", needs="-p --patch"),
    Rule("lfs push", "uploads files to another repository", unless="-d --dry-run"),
    Rule("lfs migrate", "rewrites history", needs="--everything --include --include-ref --above --fixup"),
    Rule("subtree push", "pushes a folder's commits to another repository"),
    Rule("svn dcommit", "sends commits to another repository", unless="-n --dry-run"),
    Rule("p4 submit", "sends commits to another repository", unless="-n --dry-run"),
    Rule("send-pack", "sends commits to another repository", unless="-n --dry-run"),
    Rule("checkout", "discards uncommitted changes", needs="--pathspec-from-file"),
    Rule("send-email", "sends mail"),
    Rule("credential fill", "reads stored passwords"),
)
_ONLY_READ = word_set(
    "status log diff show blame grep ls-files ls-tree ls-remote rev-parse rev-list describe shortlog cat-file branch "
    "remote tag config reflog check-ignore merge-base for-each-ref show-ref version help count-objects fsck name-rev "
    "range-diff whatchanged cherry diff-tree diff-files diff-index verify-commit verify-tag var show-branch check-attr "
    "check-ref-format annotate merge-tree"
)
_RUNS_LATER = word_set("core.hookspath core.fsmonitor core.sshcommand diff.external")
REDIRECTING_VARIABLES = ("GIT_WORK_TREE", "GIT_DIR", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_ADD_NO_FILES = _ONLY_READ | word_set("add commit fetch push clean")
_CHANGE_FILES = {"rm", "mv", "checkout", "restore", "clean"}
_SHOW_FILES = {"show", "diff", "blame", "cat-file", "add"}


class Git:
    def __init__(self, arguments: Sequence[str], cwd: str) -> None:
        self.own = Options(arguments, _OWN_OPTIONS, up_to_operand=True)
        for folder in self.own.values("-C --work-tree"):
            cwd = join(cwd, folder)
        self.cwd = cwd
        self.command, *self.arguments = self.own.operands or [""]
        self.options = Options(self.arguments, _VALUED)

    @property
    def has_plain_options(self) -> bool:
        """Its own options cannot make it run anything else."""
        return all(name in ("-C", "-P", "--no-pager", "--no-optional-locks") for name, _ in self.own.given)

    @property
    def may_bring_files(self) -> bool:
        """Whether it may put work into the work tree, or change which files count as tracked."""
        if self.command == "stash" and self.options.operands[:1] in (["list"], ["show"]):
            return False
        return self.command not in _ADD_NO_FILES and not self._touched("restore")

    def is_redirected(self, variables: Sequence[str]) -> bool:
        """Whether it may work on other files than those around `cwd`. `variables` are the names that are set for it."""
        return self.own.has("--git-dir --work-tree") or any(name in REDIRECTING_VARIABLES for name in variables)

    def risks(self) -> Iterator[Risk]:
        options = self.options
        names = (self.command, " ".join([self.command, *options.operands[:1]]))  # `stash`, and `stash drop`
        if UNKNOWN in self.command or any(value.startswith("alias.") for value in self.own.values("-c")):
            yield Risk("runs a git command that is not known until it runs", reach=Reach.UNKNOWN)
        ends_in_help = self.arguments[-1:] == ["--help"] and not options.has_separator and options.has("--help")
        if ends_in_help or self.arguments[:1] in (["--help"], ["-h"]):
            return
        if "--no-dry-run" in self.arguments:
            options = Options([word for word in self.arguments if word not in ("-n", "--dry-run")], _VALUED)
        if self.command == "gc" and any("expire" in value.lower() for value in self.own.values("-c")):
            yield Risk("deletes unreachable commits for good")
        if self.command == "fetch" and self._fetches_into_branch() and self._is_forced_fetch():
            yield Risk("overwrites a branch that may not be merged", targets=(*options.operands,))
        for rule in RULES:
            if rule.command in names and (not rule.needs or options.has(rule.needs)) and not options.has(rule.unless):
                yield self._risk(rule.does, rule.loss)
        if self.command == "checkout" and self._checks_out_files():
            yield self._risk("discards uncommitted changes", "restore")
        if self.command == "push" and not options.has("-n --dry-run"):
            signs = {"+": "overwrites commits there", ":": "deletes branches or tags there"}
            yield from (self._risk(signs[word[0]], "") for word in options.operands if word[:1] in signs)
        if self.command == "config":
            yield from self._config_risks()

    def files(self) -> Iterator[FileUse]:
        """Paths are relative to `cwd`."""
        operands = self.options.operands
        if self.command in ("clone", "init"):
            folders = operands[1:] if self.command == "clone" else operands
            yield Access.WRITE, folders[-1] if folders else "."
        elif self.command and not self._only_reads():
            yield Access.WRITE, "."
        if (
            self.command in _CHANGE_FILES
            and not self.options.has("-b -B")
            and not self.options.has("--cached --staged")
        ):
            yield from ((Access.REPLACE, path) for path in operands if UNKNOWN not in path)
        if self.command in _SHOW_FILES:
            yield from ((Access.READ, path.rpartition(":")[2]) for path in operands)
        yield from ((Access.WRITE, path) for path in self.options.values("--output"))

    def _only_reads(self) -> bool:
        """A fetch changes no file and no branch of one's own."""
        options = self.options
        if self.command == "fetch":
            return not self._fetches_into_branch()
        if self.command == "symbolic-ref":
            return len(options.operands) == 1 and not options.has("-d --delete")
        if self.command in ("add", "clean", "rm", "mv", "apply"):
            return options.has("--check" if self.command == "apply" else "-n --dry-run")
        if self.command in ("submodule", "lfs") and options.first_operand("status") in ("status", "ls-files"):
            return True
        return self.command in _ONLY_READ or options.first_operand("") in ("list", "show")

    def _fetches_into_branch(self) -> bool:
        targets = (word.partition(":")[2] for word in self.options.operands[1:])
        return any(
            target and not target.startswith(("refs/remotes/", "refs/tags/", "refs/notes/")) for target in targets
        )

    def _is_forced_fetch(self) -> bool:
        return self.options.has("-f --force") or any(word.startswith("+") for word in self.options.operands)

    def _config_risks(self) -> Iterator[Risk]:
        options = self.options
        if (len(options.operands) < 2 and not options.has("--unset --unset-all --remove-section")) or options.has(
            "--get --get-all --get-regexp"
        ):
            return
        if options.has("--global --system"):
            yield Risk("changes git's settings outside the workspace")
        elif len(options.operands) > 1 and options.operands[0].lower() in _RUNS_LATER:
            yield Risk("makes git run a program whose effect will not show when git is used")
        elif len(options.operands) > 1 and any(word.startswith("alias.") for word in options.operands):
            yield Risk("defines a git command whose effect will not show when it is used")

    def _checks_out_files(self) -> bool:
        operands = self.options.operands
        if self.options.has("-b -B --orphan") or not operands:
            return False
        named = (UNKNOWN not in self.cwd + word and os.path.lexists(join(self.cwd, word)) for word in operands)
        looks_like_files = any("*" in word or word.startswith((":", "./")) for word in operands)
        return (
            self.options.has_separator
            or self.options.has("--ours --theirs")
            or len(operands) > 1
            or looks_like_files
            or any(named)
        )

    def _risk(self, does: str, action: str) -> Risk:
        """Where a push goes is its target, and not which branch it takes there, unless it forces or deletes."""
        operands = self.options.operands
        named = (
            operands[:1]
            if action == "push"
            else operands[1:]
            if self.command in ("stash", "reflog", "worktree")
            else operands
        )
        return Risk(does, loss=self._loss(action) if action else None, targets=(*named,), touches=self._touched(action))

    def _touched(self, action: str) -> tuple[str, ...]:
        """Only where it changes nothing but files. The index is git's own data."""
        options = self.options
        is_from_index = not options.has("-s --source -S --staged") and (
            self.command == "restore" or (self.command == "checkout" and self.arguments[:1] in (["--"], ["."]))
        )
        if not self.has_plain_options or any(word.startswith(":") for word in options.operands):
            return ()
        if action == "clean" or (action == "restore" and is_from_index):
            plain = (word if not re.search(r"[*?[]", word) else "." for word in options.operands or ["."])
            return tuple(join(self.cwd, word) for word in plain)
        return ()

    def _loss(self, action: str) -> GitLoss | None:
        if UNKNOWN in "".join([self.cwd, *self.arguments]):
            return None
        return GitLoss(self.cwd, action, tuple(self.arguments))
