"""What a step did to git's HEAD, branches and index, and how the store keeps that. For the keeper's thread."""

import json
import os
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from ..policy.repository import NoAnswerError, Repository
from .head import BRANCHES, IndexFile, Position
from .store import Facts, Store

MAX_INDEX_BYTES = 64 << 20
MAX_NAMED_PATHS = 10_000  # that git wrote, and that so count as named by the command
READ_SECONDS = 10.0
_WRITES_FILES = re.compile(
    r"\bgit\b[^;&|\n]*\s(?:checkout|switch|pull|merge|rebase|cherry-pick|revert|am|reset\s+--(?:hard|keep))(?:\s|$)"
)


class Shift(NamedTuple):
    """A value before and after. Empty where there is none."""

    old: str
    new: str

    def reversed(self) -> "Shift":
        return Shift(self.new, self.old)


@dataclass
class GitChange:
    head: Shift  # a branch's full name, or the commit of a detached HEAD
    branches: dict[str, Shift]  # the commits of the branches that HEAD was on, whether or not they moved
    staged: dict[str, Shift] = field(default_factory=dict)  # by path: its entries, a line each
    obstacle: str = ""  # why it cannot be taken back
    has_overlapped: bool = False  # with another command

    @property
    def is_empty(self) -> bool:
        return not self.staged and all(shift.old == shift.new for shift in (self.head, *self.branches.values()))


class Recorded(NamedTuple):
    change: GitChange
    undone_by: str | None


def repository_at(workspace: bytes, seconds: float) -> Repository:
    return Repository(os.fsdecode(workspace), os.environ, time.monotonic() + seconds)


def may_differ(before: Position, after: Position) -> bool:
    return (before.head, before.commit, before.index_file) != (after.head, after.commit, after.index_file)


def record(
    store: Store, workspace: bytes, facts: Facts, before: Position, after: Position, *, has_overlapped: bool
) -> None:
    """`git status` writes the index anew and stages nothing, so the entries are compared."""
    if before.branches is None or after.branches is None:
        return
    names = {head for head in (before.head, after.head) if head.startswith(BRANCHES)}
    branches = {name: Shift(before.branches.get(name, ""), after.branches.get(name, "")) for name in names}
    change = GitChange(Shift(before.head, after.head), branches, has_overlapped=has_overlapped)
    if before.operation:
        change.obstacle = f"{facts.call_id} was part of a {before.operation}"
    if before.index_file is not after.index_file:
        try:
            change.staged = _staged_between(repository_at(workspace, READ_SECONDS), before.index_file, after.index_file)
        except NoAnswerError:
            change.obstacle = f"what {facts.call_id} staged could not be read"
    if change.is_empty:
        return
    if _WRITES_FILES.search(facts.command) and len(change.staged) <= MAX_NAMED_PATHS:
        facts.named_paths = [*(facts.named_paths or ()), *change.staged]
    store.put_step(facts)
    put(store, facts.number, change)


def put(store: Store, step: int, change: GitChange) -> None:
    packed = zlib.compress(json.dumps(asdict(change)).encode(), 1)
    store.db.execute("REPLACE INTO git_changes VALUES (?, ?, NULL)", (step, packed))


def remove(store: Store, step: int) -> None:
    store.db.execute("DELETE FROM git_changes WHERE step = ?", (step,))


def of_step(store: Store, step: int) -> Recorded | None:
    found = store.db.execute("SELECT change, undone_by FROM git_changes WHERE step = ?", (step,)).fetchone()
    if not found:
        return None
    fields = json.loads(zlib.decompress(found[0]))
    fields["head"] = Shift(*fields["head"])
    for name in ("branches", "staged"):
        fields[name] = {key: Shift(*pair) for key, pair in fields[name].items()}
    return Recorded(GitChange(**fields), found[1])


def marks_of(store: Store, step: int) -> list[str | None]:
    """Empty if the step left git alone. Else the undo that took it back, or None."""
    return [mark for (mark,) in store.db.execute("SELECT undone_by FROM git_changes WHERE step = ?", (step,))]


def mark_undone(store: Store, steps: Collection[Facts], by: str) -> None:
    """What an undo among the steps had taken back is in force again."""
    store.db.executemany(
        "UPDATE git_changes SET undone_by = NULL WHERE undone_by = ?", [(facts.call_id,) for facts in steps]
    )
    store.db.executemany("UPDATE git_changes SET undone_by = ? WHERE step = ?", [(by, facts.number) for facts in steps])


def entries_of(repository: Repository, index: IndexFile | None) -> set[str]:
    """Each is a tag, a mode, an object and a stage, then a tab and the path."""
    if not index:
        return set()
    if index.size > MAX_INDEX_BYTES:
        raise NoAnswerError("the index is too large")
    with suppress(OSError):
        os.lseek(index.descriptor, 0, os.SEEK_SET)
    listed = repository.run("ls-files", "--stage", "-t", "-z", stdin=index.descriptor, index_file="/dev/stdin")
    return set(listed.split("\0")[:-1])


def by_path(entries: Collection[str]) -> defaultdict[str, str]:
    """A path in conflict has several entries."""
    lines: defaultdict[str, str] = defaultdict(str)
    for entry in sorted(entries):
        about, _, path = entry.partition("\t")
        lines[path] += f"{about}\n"
    return lines


def _staged_between(repository: Repository, before: IndexFile | None, after: IndexFile | None) -> dict[str, Shift]:
    old, new = entries_of(repository, before), entries_of(repository, after)
    paths = {entry.partition("\t")[2] for entry in old ^ new}
    if not paths:
        return {}
    old_lines, new_lines = by_path(old), by_path(new)
    return {path: Shift(old_lines[path], new_lines[path]) for path in sorted(paths)}
