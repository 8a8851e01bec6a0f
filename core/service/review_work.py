"""What an agent has done beyond a mark: its files, its failures, and what cannot be undone. For the keeper's thread."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence

from ..control.review import FailedStep, LastingStep, Review, ReviewedFile, SeenMark
from ..history import listing, own_work
from ..history.moves import folders_above
from ..history.own_work import FileWork
from ..history.store import Facts, Store
from ..history.undo_scope import UNDO
from ..records.masking import Masking
from ..wording.text import count, iso_time, shorten

MAX_FILES = 5000
MAX_FILE_DIFF_CHARS = 200_000
MAX_DIFF_CHARS = 2_000_000  # of all files together
MAX_LISTED_STEPS = 200  # that failed, and that cannot be undone
MAX_COMMAND_CHARS = 2000
NAMED_FILES = 3  # of a step, among those that cannot be put back
_AGENT = "coalesce(nullif(json_extract(facts, '$.agent'), ''), json_extract(facts, '$.client'))"
_NOT_AN_UNDO = f"json_extract(facts, '$.tool_name') != '{UNDO}'"


def agents_in(store: Store) -> list[str]:
    """The names that have steps, also those of agents that are forgotten."""
    return [name for (name,) in store.db.execute(f"SELECT DISTINCT {_AGENT} FROM steps WHERE {_NOT_AN_UNDO}")]


class UnseenWork:
    """A step that was running when it was seen counts as unseen again, whole, once it has changed more or failed."""

    def __init__(self, store: Store, agent: str, seen: SeenMark) -> None:
        self._store = store
        beyond = "number > ? OR started_at > ? OR call_id IN (SELECT value FROM json_each(?))"
        condition = f"({beyond}) AND {_AGENT} = ? AND {_NOT_AN_UNDO}"
        newest_first = list(store.steps(condition, seen.number, seen.at, json.dumps(list(seen.running)), agent))
        self._running = [facts for facts in newest_first if facts.ended_at is None]
        self.steps = [facts for facts in reversed(newest_first) if not self._is_as_seen(facts, seen)]

    def mark(self) -> SeenMark:
        """The one that covers all of this, and nothing that comes later."""
        return SeenMark(
            number=self._store.last_number(),
            at=max([time.time(), *(facts.started_at for facts in self.steps)]),
            running={facts.call_id: self._digest(facts) for facts in self._running},
        )

    def review(self, empty: Review, masking: Masking, hide_in_diff: Callable[[str], str] | None) -> Review:
        """`empty`, filled in. With no `hide_in_diff` its files have no diffs."""
        work = _without_holding_folders(own_work.files(self._store, self.steps, without_undone=True))
        files = self._files(work[:MAX_FILES], hide_in_diff)
        failed = [facts for facts in self.steps if facts.has_failed_by_itself]
        passed = {(facts.command, facts.cwd): facts.number for facts in self.steps if _has_passed(facts)}
        lasting = self._lasting(files, masking)
        return empty.model_copy(
            update={
                "step_count": len(self.steps),
                "changes": files,
                "change_count": len(work),
                "failed": [_failed(facts, passed, masking) for facts in failed[-MAX_LISTED_STEPS:]],
                "failed_count": len(failed),
                "cannot_undo": [_lasting(facts, why, masking) for facts, why in lasting[-MAX_LISTED_STEPS:]],
                "cannot_undo_count": len(lasting),
                "mark": self.mark(),
            }
        )

    def _is_as_seen(self, facts: Facts, seen: SeenMark) -> bool:
        return facts.call_id in seen.running and seen.running[facts.call_id] == self._digest(facts)

    def _digest(self, facts: Facts) -> str:
        changes = listing.net(self._store.rows("step = ? ORDER BY id", facts.number))
        return hashlib.sha256(repr((facts.has_failed, facts.not_covered, changes)).encode()).hexdigest()

    def _files(self, work: Sequence[FileWork], hide: Callable[[str], str] | None) -> list[ReviewedFile]:
        files = []
        room = MAX_DIFF_CHARS
        for file, listed in zip(work, own_work.listed(self._store, work), strict=True):
            hunks = ""
            if hide and room > 0:
                hunks = hide(own_work.hunks(self._store, file, min(room, MAX_FILE_DIFF_CHARS)))
                room -= len(hunks)
            elif hide:
                hunks = f"… too much to show here. `shellgate show {file.steps[-1].call_id}` has its last change."
            view = ReviewedFile(
                **listed._asdict(),
                added=hunks.count("\n+"),
                removed=hunks.count("\n-"),
                heading=listing.heading(file.change),
                steps=[facts.call_id for facts in file.steps],
                diff=hunks,
            )
            files.append(view)
        return files

    def _lasting(self, files: Sequence[ReviewedFile], masking: Masking) -> list[tuple[Facts, list[str]]]:
        """The steps that cannot be undone in full, each with its reasons."""
        with_losses = {call_id for file in files if not file.undoable for call_id in file.steps}
        found = []
        for facts in self.steps:
            reasons = [f"It {masking.hide_known(does)}." for does in facts.beyond_undo or ()]
            if facts.not_covered:
                reasons.append(f"Its changes are not all known, since {facts.not_covered}.")
            if facts.call_id in with_losses and (paths := listing.not_undoable(self._store, facts)):
                reasons.append(f"The history cannot put back {_some(paths)}.")
            if reasons:
                found.append((facts, reasons))
        return found


def _without_holding_folders(work: list[FileWork]) -> list[FileWork]:
    """A folder that came or went with the files in it says nothing more than they do."""
    holding = {folder for file in work for folder in folders_above(file.change.path)}

    def is_implied(file: FileWork) -> bool:
        path, old, new = file.change
        return path in holding and not (old and new) and any(state and state.is_folder for state in (old, new))

    return [file for file in work if not is_implied(file)]


def _has_passed(facts: Facts) -> bool:
    return facts.status == "completed" and not facts.has_failed


def _failed(facts: Facts, passed: dict[tuple[str, str | None], int], masking: Masking) -> FailedStep:
    return FailedStep(
        call_id=facts.call_id,
        command=_command(facts, masking),
        status=facts.status,
        exit_code=facts.exit_code,
        started_at=iso_time(facts.started_at),
        passed_later=facts.is_command and passed.get((facts.command, facts.cwd), 0) > facts.number,
    )


def _lasting(facts: Facts, reasons: list[str], masking: Masking) -> LastingStep:
    return LastingStep(
        call_id=facts.call_id,
        command=_command(facts, masking),
        started_at=iso_time(facts.started_at),
        reasons=[listing.shown(os.fsencode(reason)) for reason in reasons],
    )


def _command(facts: Facts, masking: Masking) -> str:
    """Masked again, since a value may have become known after the step was stored."""
    command = listing.shown(os.fsencode(facts.command))
    return shorten(masking.start(command, MAX_COMMAND_CHARS + 1), MAX_COMMAND_CHARS)


def _some(paths: set[bytes]) -> str:
    named = ", ".join(map(listing.shown, sorted(paths)[:NAMED_FILES]))
    more = len(paths) - NAMED_FILES
    return f"{named} and {count(more, 'more file')}" if more > 0 else named
