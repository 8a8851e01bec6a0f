"""A step that is under way, and which such steps a change is laid to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from . import listing
from .births import CLOCK_SECONDS
from .doomed import Doomed
from .head import Position
from .listing import Summary
from .states import Change, Observed
from .store import Facts, Store


@dataclass(eq=False, slots=True)
class Step:
    facts: Facts
    paths: frozenset[bytes] = frozenset()  # of an edit or an undo, which changes these alone
    stores_itself: bool = False  # it knows its changes beforehand
    git: Position | None = None  # as a command found it
    summary: Summary = Summary()  # noqa: RUF009 - a tuple
    is_stale: bool = False  # its summary is
    is_stored: bool = False
    is_summarised: bool = False  # for good
    doomed: Sequence[Doomed] = ()
    is_secured: bool = False  # the store has what was at some of its paths before it
    named_inodes: dict[bytes, int] = field(default_factory=dict)  # before it, if it names a cache

    def summarise(self, store: Store) -> None:
        """In the keeper's thread."""
        self.summary = listing.summary(store, self.facts)
        self.is_stale = False

    def claims(self, change: Change) -> bool:
        """Also the folders that were made for its files."""
        if change.path in self.paths:
            return True
        return bool(not change.old and change.new and change.new.is_folder) and any(
            path.startswith(change.path + b"/") for path in self.paths
        )


def lay(store: Store, observed: Observed, steps: list[Step]) -> None:
    """In the keeper's thread. What an edit is known to change is no command's doing."""
    change = observed.change
    owners = [step for step in steps if not step.facts.is_command and _is_its_doing(store, observed, step)]
    if not any(step.stores_itself for step in owners):  # a client's own edit may never have been made
        began = min((step.facts.number for step in owners), default=0)
        owners += (step for step in steps if step.facts.is_command and step.facts.number > began)
    for step in owners:
        is_known = step.stores_itself and change.path in step.paths
        is_born = observed.born_at >= step.facts.started_at - CLOCK_SECONDS
        was_there = observed.has_come_into_view and not is_born
        if not (is_known or was_there or step.facts.not_covered):
            if not step.is_stored:
                store.put_step(step.facts)
            numbers = [owner.facts.number for owner in owners]
            is_new_folder = is_born and bool(change.new and change.new.is_folder)
            store.add_change(step.facts.number, change, numbers, observed.inodes, is_born=is_new_folder)
            step.is_stale = step.is_stored = True


def _is_its_doing(store: Store, observed: Observed, edit: Step) -> bool:
    """An edit that writes into a file reaches that file's other names too."""
    if edit.claims(observed.change):
        return True
    before, after = observed.inodes
    is_written_into = bool(before) and before == after
    return is_written_into and not edit.paths.isdisjoint(store.names_of(after))
