"""What the policy says of a call."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .effects import NO_EFFECTS, Effects

# The findings about a command's losses that are good news.
NO_FILES, ALL_IN_GIT = "No files are there now.", "git could bring back all of them."
NO_CHANGES, NO_UNTRACKED = "There are no uncommitted changes to discard.", "There are no untracked files to delete."
CAN_BE_UNDONE = "It can be undone from the timeline."
ONLY_CACHES = "Nothing is lost but caches, if anything."
NO_LOSS = frozenset({CAN_BE_UNDONE, ONLY_CACHES, NO_FILES, ALL_IN_GIT, NO_CHANGES, NO_UNTRACKED})


class Level(StrEnum):
    ALLOWED = "allowed"
    ASKS = "requires_confirmation"
    BLOCKED = "blocked"


class Removal(NamedTuple):
    paths: tuple[str, ...]  # absolute; may hold wildcards


class GitLoss(NamedTuple):
    cwd: str
    action: str  # reset, checkout, clean, restore or push
    arguments: tuple[str, ...]


class ByName(NamedTuple):
    pattern: str  # an extended regular expression
    in_command_line: bool = False  # and not only in the program's name
    ignores_case: bool = False


class ByPort(NamedTuple):
    ports: tuple[range, ...]
    at_either_end: bool = False  # also a process that is connected to one


Selector = ByName | ByPort


class Kill(NamedTuple):
    selectors: tuple[Selector | None, ...]  # None for processes that are not known until it runs


Loss = Removal | GitLoss | Kill


class Reach(StrEnum):
    BEYOND = "beyond the workspace"
    MACHINE = "the machine that it runs on"
    HERE = "the workspace, or the temp folder"
    UNKNOWN = "not known until it runs"


class Risk(NamedTuple):
    """What one part of a call does, as the end of a sentence that starts with that part."""

    does: str
    level: Level = Level.ASKS
    loss: Loss | None = None
    reach: Reach = Reach.BEYOND
    targets: tuple[str, ...] = ()  # what it is aimed at; a rule that names some covers no others
    touches: tuple[str, ...] = ()  # if it does no more than remove or overwrite what is at these paths


class WordGrant(NamedTuple):
    words: tuple[str, ...]
    cwd: str | None = None  # the only directory in which they would hold
    lifts_risks: bool = True  # not if they were asked about only because the mode is always-ask


@dataclass(frozen=True, slots=True)
class Branches:
    """The work branches and pull requests of one repository, on its own remote as that was at one time."""

    repository: str  # git's folder, which its worktrees share
    address: str  # where a push goes
    project: str  # as the code host knows it
    defaults: tuple[str, ...]  # the names that count as the default branch
    transport: str  # a digest of the settings that could lead elsewhere from the same address


@dataclass(frozen=True, slots=True)
class DefaultBranches:
    """As they were when a push's words or line were granted."""

    names: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()  # those that the push went to


NO_DEFAULTS = DefaultBranches()


class Offer(NamedTuple):
    """The grants that would let this call through from now on."""

    exact: bool = False
    word_grants: tuple[WordGrant, ...] = ()  # one for each part that asks
    defaults: DefaultBranches = NO_DEFAULTS  # for both of those
    branches: Branches | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    level: Level = Level.ALLOWED
    reasons: tuple[str, ...] = ()
    rule: str | None = None  # the rule, grant or mode that decided, where one did
    risky_parts: tuple[str, ...] = ()  # as they stand in the command
    losses: tuple[Loss, ...] = ()
    offer: Offer | None = None
    advice: str = ""  # follows the reasons of a block, in place of the usual warning against a way round it
    touches: tuple[str, ...] = ()  # the paths that its risks remove or overwrite
    beyond_undo: str = ""  # why no undo could take it back, whatever is kept of those
    kills: tuple[Kill, ...] = ()  # those that ask. `beyond_undo` is about its other risks.
    is_prepared: bool = False  # an earlier part of the line changes what its losses are
    lifts: tuple[str, ...] = ()  # the risks that the offered words would let through
    risks: tuple[Risk, ...] = field(default=(), compare=False)  # all of them, also those that a rule has lifted
    effects: Effects = field(default=NO_EFFECTS, compare=False)  # on this machine's files, whatever the level


ALLOWED = Verdict()
NOT_ON_THIS_DISK = "it does not run on this disk"  # as `beyond_undo`
# As the rule that decided, where a line that asks has passed by what was there just before it ran.
REVERSIBLE = "mode ask-when-irreversible"
EXPENDABLE = "rule that nobody would miss it"
OWN_PROCESSES = "rule that the agent started those processes"
PASSED_AT_RUN_TIME = frozenset({REVERSIBLE, EXPENDABLE, OWN_PROCESSES})
