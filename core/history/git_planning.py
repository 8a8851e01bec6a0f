"""Works out whether git's HEAD, branches and index can go back to before some steps. It changes nothing.

They go back together or not at all. Each must be as a step left it, or already as it was before: so an undo that was
cut short can be run again.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Refusal
from ..policy.repository import NoAnswerError, Repository
from ..wording.text import count, shorten
from . import doubts, git_changes, listing
from .git_changes import GitChange, Shift
from .head import BRANCHES, Head, Position
from .store import Facts, Store

PLAN_SECONDS = 30.0
NAMED_COMMITS = 5
NAMED_PATHS = 5
_NAMES_GIT = re.compile(r"\b(?:git|gh)\b")
_REFLOG_ENTRY = re.compile(r"(?m)^(\w+) \S*@\{(\d+)\} (.*)$")


@dataclass
class GitUndoing:
    steps: list[Facts] = field(default_factory=list)  # whose changes to git it takes back
    change: GitChange | None = None  # from the present state to the one that it will have
    lines: list[str] = field(default_factory=list)  # that say what the change is
    doubt: str = ""  # why that may be the person's work
    left: list[str] = field(default_factory=list)  # sentences on what stays


class _Made(NamedTuple):
    facts: Facts
    change: GitChange


def plan(store: Store, workspace: bytes, steps: list[Facts], *, takes_doubtful: bool) -> GitUndoing:
    """`steps` are the newest first. A server that ran beside the others has their changes too, and is passed over."""
    in_force = {None, *(facts.call_id for facts in steps)}
    made = []
    unrecorded = []
    for facts in steps:
        recorded = git_changes.of_step(store, facts.number)
        if recorded and recorded.undone_by in in_force:
            made.append(_Made(facts, recorded.change))
        elif facts.head_move and not recorded:
            unrecorded.append(facts)
    if not made:
        return GitUndoing(left=[*map(_unrecorded_move, unrecorded[:1])])
    if not takes_doubtful:
        made = [one for one in made if not _doubt(one)] or made
    try:
        repository = git_changes.repository_at(workspace, PLAN_SECONDS)
        change = _reverse(repository, Head(os.fsdecode(workspace)).position(), made)
        lines = [*_describe(repository, change)]
    except Refusal as refusal:
        return GitUndoing(left=[f"git's HEAD and index stay as they are, since {refusal}."])
    except NoAnswerError as error:
        return GitUndoing(left=[f"git's HEAD and index stay as they are, since git failed: {error}"])
    doubt = next(filter(None, map(_doubt, made)), "")
    return GitUndoing([facts for facts, _ in made], None if change.is_empty else change, lines, doubt)


def _unrecorded_move(facts: Facts) -> str:
    old, new = (label or "nowhere" for label in facts.head_move or ("", ""))
    return f"HEAD moved from {old} to {new}. That stays, since git's state before {facts.call_id} is not known."


def _doubt(made: _Made) -> str:
    facts, change = made
    if not facts.is_command:
        return ""
    if doubts.is_server(facts):
        return f"changed during {facts.call_id}, and may be somebody else's work"
    is_long = (facts.ended_at or 0) - facts.started_at > doubts.LONG_SECONDS
    if (is_long or change.has_overlapped) and not _NAMES_GIT.search(facts.command):
        return f"changed during {facts.call_id}, which does not name git"
    return ""


def _reverse(repository: Repository, now: Position | None, made: list[_Made]) -> GitChange:
    """Raises a refusal that ends a sentence, if git has to stay."""
    if not now or now.branches is None:
        raise Refusal("the repository cannot be read")
    if now.operation:
        raise Refusal(f"a {now.operation} is under way; finish it or abort it in git")
    entries = git_changes.by_path(git_changes.entries_of(repository, now.index_file))
    head = now.head
    branches: dict[str, str] = {}
    staged: dict[str, str] = {}
    for facts, change in made:
        if head not in change.head:
            raise Refusal(f"HEAD is now at {now.label}, and no longer where {facts.call_id} left it")
        head = change.head.old
        for name, shift in change.branches.items():
            if branches.get(name, now.branches.get(name, "")) not in shift:
                raise Refusal(f"{_short(name)} has moved on after {facts.call_id}")
            branches[name] = shift.old
        for path, shift in change.staged.items():
            if staged.get(path, entries[path]) not in shift:
                raise Refusal(f"{_shown(path)} was staged anew after {facts.call_id}")
            staged[path] = shift.old
        if change.obstacle:
            raise Refusal(change.obstacle)
    _check_objects(repository, staged)
    back = GitChange(
        Shift(now.head, head),
        {name: Shift(now.branches.get(name, ""), commit) for name, commit in sorted(branches.items())},
        {path: Shift(entries[path], lines) for path, lines in sorted(staged.items()) if lines != entries[path]},
    )
    _check_not_pushed(repository, back, made[-1].facts, made[0].facts)
    _check_worktrees(repository, back)
    return back


def _check_objects(repository: Repository, staged: dict[str, str]) -> None:
    """What nothing refers to may have been collected as garbage."""
    entries = (line.split() for lines in staged.values() for line in lines.splitlines())
    objects = "".join(f"{name}\n" for _, mode, name, _ in entries if mode != "160000")  # a submodule's are elsewhere
    if objects and " missing" in repository.run("cat-file", "--batch-check", stdin=objects):
        raise Refusal("git no longer has what was staged before")


def _dropped(change: GitChange) -> list[str]:
    """Arguments for `git rev-list`: the commits that leave their branch. Empty if none can."""
    moved = [shift for shift in change.branches.values() if shift.old != shift.new]
    if not change.branches:  # HEAD is detached, and stays so
        moved = [change.head]
    tips = [shift.old for shift in moved if shift.old]
    kept = [shift.new for shift in change.branches.values() if shift.new]
    if not change.head.new.startswith(BRANCHES):
        kept.append(change.head.new)
    return [*tips, *(f"^{commit}" for commit in kept)] if tips else []


def _check_not_pushed(repository: Repository, back: GitChange, first: Facts, last: Facts) -> None:
    """Commits that a step only pulled are on a remote too. The logs of the remote branches tell them apart."""
    dropped = _dropped(back)
    if not dropped or not repository.run("for-each-ref", "--count=1", "refs/remotes"):
        return
    log = repository.run(
        "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs", "--remotes"
    )
    fetched = []
    sent = []
    for commit, seconds, subject in _REFLOG_ENTRY.findall(log):
        is_push = subject == "update by push" and int(seconds) >= int(first.started_at)
        if is_push or int(seconds) > (last.ended_at or 0):
            sent.append(f"^{commit}")
        else:
            fetched.append(f"^{commit}")
    if repository.config.get("core.logallrefupdates") == "false":
        sent = [f"^{commit}" for commit in repository.run("rev-parse", "--remotes").split()]
    own = _commits(repository, [*dropped, *fetched])
    unsent = set(_commits(repository, [*dropped, *fetched, *sent]))
    for commit in own:
        if commit not in unsent:
            raise Refusal(f"the commit {commit[:7]} has been pushed; `git revert` takes that back")


def _commits(repository: Repository, revisions: list[str]) -> list[str]:
    return repository.run("rev-list", "--stdin", stdin="".join(f"{one}\n" for one in revisions)).split()


def _check_worktrees(repository: Repository, back: GitChange) -> None:
    touched = {back.head.new, *(name for name, shift in back.branches.items() if shift.old != shift.new)}
    touched.discard(back.head.old)
    if touched:
        for line in repository.run("worktree", "list", "--porcelain").splitlines():
            if line.removeprefix("branch ") in touched:
                raise Refusal(f"{_short(line.removeprefix('branch '))} is checked out in another worktree")


def _describe(repository: Repository, change: GitChange) -> Iterator[str]:
    if change.head.old != change.head.new:
        yield f"switch from {_short(change.head.old)} to {_short(change.head.new)}"
    for name, (old, new) in change.branches.items():
        branch = _short(name)
        if not new and old:
            yield (f"leave {branch} with no commit" if name == change.head.new else f"delete the branch {branch}")
        elif new != old:
            yield (f"move {branch} from {old[:7]} to {new[:7]}" if old else f"make {branch} again, at {new[:7]}")
    if dropped := _dropped(change):
        commits = repository.run("rev-list", "--oneline", *dropped, "--").splitlines()
        for commit in commits[:NAMED_COMMITS]:
            yield f"take back the commit {shorten(_shown(commit), 100)}"
        if len(commits) > NAMED_COMMITS:
            yield f"take back {count(len(commits) - NAMED_COMMITS, 'more commit')}"
    if change.staged:
        paths = [_shown(path) for path in change.staged]
        more = f", and {len(paths) - NAMED_PATHS:,} more" if len(paths) > NAMED_PATHS else ""
        yield f"put the index back for {', '.join(paths[:NAMED_PATHS])}{more}"


def _short(head: str) -> str:
    return head.removeprefix(BRANCHES) if head.startswith(BRANCHES) else head[:7]


def _shown(text: str) -> str:
    return listing.shown(os.fsencode(text))
