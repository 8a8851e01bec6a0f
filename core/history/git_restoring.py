"""Makes an undo's change to git, by git's own commands. They take its locks, and refuse a branch that has moved."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from ..errors import Refusal
from ..policy.repository import NoAnswerError, Repository
from . import git_changes
from .git_changes import GitChange, Shift
from .git_planning import GitUndoing
from .head import BRANCHES, Head
from .store import Facts, Store

COMMAND_SECONDS = 60.0
_REASON = "shellgate: undo"  # for git's reflog
_SKIPS_WORKTREE = "S"

_Move = Callable[[Repository, Shift], None]


@contextmanager
def undone(store: Store, workspace: bytes, facts: Facts, undoing: GitUndoing) -> Iterator[None]:
    """Changes git on entering, as the step `facts`. If git refuses a part, or the block raises, git is as it was."""
    assert undoing.change
    head = Head(os.fsdecode(workspace))
    before = head.now()
    git_changes.put(store, facts.number, undoing.change)
    store.commit()
    try:
        with _applied(workspace, undoing.change):
            yield
    except Refusal:
        git_changes.remove(store, facts.number)
        raise
    if head.now() != before:
        facts.head_move = [before, head.now()]


@contextmanager
def _applied(workspace: bytes, change: GitChange) -> Iterator[None]:
    def run(action: Callable[[Repository], None]) -> None:
        try:
            action(git_changes.repository_at(workspace, COMMAND_SECONDS))
        except NoAnswerError as error:
            raise Refusal(f"git refused: {str(error).rstrip('.')}.") from None

    with ExitStack() as done:
        if change.staged:
            run(partial(_stage, staged=change.staged))
            done.callback(run, partial(_stage, staged={path: one.reversed() for path, one in change.staged.items()}))
        for move, shift in _moves(change):
            run(partial(_call, move, shift))
            done.callback(run, partial(_call, move, shift.reversed()))
        yield
        done.pop_all()
    if change.staged:
        with suppress(NoAnswerError):  # it only saves git from reading those files again
            git_changes.repository_at(workspace, COMMAND_SECONDS).run("update-index", "-q", "--refresh")


def _call(move: _Move, shift: Shift, repository: Repository) -> None:
    move(repository, shift)


def _moves(change: GitChange) -> Iterator[tuple[_Move, Shift]]:
    """A branch is made before HEAD goes there, and deleted after it has left."""
    moved = {name: shift for name, shift in change.branches.items() if shift.old != shift.new}
    yield from ((partial(_move_branch, name), shift) for name, shift in moved.items() if shift.new)
    if change.head.old != change.head.new:
        yield _move_head, change.head
    yield from ((partial(_move_branch, name), shift) for name, shift in moved.items() if not shift.new)


def _move_branch(name: str, repository: Repository, shift: Shift) -> None:
    if shift.new:
        repository.run("update-ref", "-m", _REASON, name, shift.new, shift.old)
    else:
        repository.run("update-ref", "-m", _REASON, "-d", name, shift.old)


def _move_head(repository: Repository, shift: Shift) -> None:
    if shift.new.startswith(BRANCHES):
        repository.run("symbolic-ref", "-m", _REASON, "HEAD", shift.new)
    else:
        repository.run("update-ref", "-m", _REASON, "--no-deref", "--", "HEAD", shift.new)


def _stage(repository: Repository, staged: dict[str, Shift]) -> None:
    """Removals come first, since a file may take the place of a folder."""
    removals = []
    additions = []
    skipped = []
    for path, (old, new) in staged.items():
        if old:
            zeros = "0" * len(old.split()[2])
            removals.append(f"0 {zeros} 0\t{path}\0")
        for line in new.splitlines():
            tag, _, entry = line.partition(" ")
            additions.append(f"{entry}\t{path}\0")
            if tag == _SKIPS_WORKTREE:
                skipped.append(f"{path}\0")
    repository.run("update-index", "-z", "--index-info", stdin="".join(removals + additions))
    if skipped:
        repository.run("update-index", "--skip-worktree", "-z", "--stdin", stdin="".join(skipped))
