"""git commands that put one branch in the place of another, whose own commits would then be on no branch."""

import os
import time
from collections.abc import Sequence, Set
from typing import NamedTuple

from .reading.options import Options
from .reading.parts import UNKNOWN, word_set
from .repository import NoAnswerError, Repository

GIT_SECONDS = 2
_COMMIT = word_set("commit merge cherry-pick revert am")
_SWITCH = word_set("checkout switch")
_LONG_LIVED = word_set("main master trunk develop")


class Replacement(NamedTuple):
    branch: str
    by: str | None  # None for HEAD


def replacement_in(command: str, arguments: Sequence[str]) -> Replacement | None:
    if command in ("checkout", "switch", "worktree"):
        naming = "-C --force-create" if command == "switch" else "-B"
        options = Options(arguments, f"{naming} --conflict --reason")
        starts = options.operands[2:] if command == "worktree" else options.operands
        if branches := options.values(naming):
            return Replacement(branches[-1], starts[0] if starts else None)
    elif command == "branch":
        options = Options(arguments)
        if options.has("-M -C") and options.operands:
            *sources, branch = options.operands
            return Replacement(branch, sources[0] if sources else None)
    elif command == "update-ref":
        options = Options(arguments, "-m")
        if len(options.operands) == 2 and options.operands[0].startswith("refs/heads/") and not options.has("-d"):
            return Replacement(options.operands[0].removeprefix("refs/heads/"), options.operands[1])
    return None


def may_lose_commits(replacement: Replacement, folder: str, earlier: Set[str]) -> bool:
    """It runs git. `earlier` are the git commands before it in the line, whose work the repository does not show yet.

    Where the repository cannot tell, as before a clone, only a branch that is made from HEAD passes.
    """
    branch, by = replacement
    if UNKNOWN in folder + branch:
        return True
    try:
        git = Repository(folder, os.environ, time.monotonic() + GIT_SECONDS)
        start = "" if by and UNKNOWN in by else git.commit(by or "HEAD")
        if tip := git.commit(f"refs/heads/{branch}"):
            if by and earlier & _COMMIT:
                return True
            if by in (None, "HEAD") and earlier & _SWITCH:
                start = ""
            others = [f"--exclude={branch}", "--branches", "--remotes", "--tags", *filter(None, [start])]
            return bool(git.run("rev-list", "-1", tip, "--not", *others, "--"))
        if by is None or start:
            return False
        return branch in _LONG_LIVED or not git.commit("HEAD")
    except NoAnswerError:
        return by is not None or os.path.exists(os.path.join(folder, ".git"))
