"""Holds a line's pushes and pull requests against grants.

A grant of work branches holds the remote's address and its default branch as they were when it was given. What git says
later can only narrow it. Any other grant lets the default branch be pushed only if it was given for that.
Whatever cannot be told for sure is not covered.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import coverage, pull_requests, pushes
from .before_push import Before, before
from .checkouts import ALWAYS_DEFAULT, USUAL_DEFAULTS, Checkout, Variables, is_in_repository
from .coverage import Permit
from .findings import Finding, NotAtOnce
from .git import REDIRECTING_VARIABLES, Git
from .pull_requests import Request
from .pushes import Push, UnsureError
from .reading.parts import UNKNOWN, Part, Run, is_plain_name, word_set
from .repository import NoAnswerError
from .verdict import Branches, DefaultBranches
from .zones import Zones

MAX_COMMANDS = 16  # pushes and pull requests of one line; any more ask
_LIFTED = (
    "pushes commits to another repository",
    "publishes beyond this machine",
    "changes something on the code host",
)
_PLAIN_WRAPPERS = word_set("timeout gtimeout time command nice nohup rtk")
_HARMLESS_VARIABLES = word_set("GIT_TERMINAL_PROMPT GH_PROMPT_DISABLED GH_NO_UPDATE_NOTIFIER")
_MOVING_VARIABLES = (*REDIRECTING_VARIABLES, "GIT_NAMESPACE")
_TRANSPORT_VARIABLES = ("GIT_SSH", "GIT_SSH_COMMAND", "GIT_PROXY_COMMAND", "GH_HOST", "GITLAB_HOST", "GL_HOST")
_TRANSPORT_SETTINGS = re.compile(r"core\.(sshcommand|gitproxy)|remote\..+\.(receivepack|vcs)")
_PROJECT_VARIABLES = {"gh": "GH_REPO", "glab": "GITLAB_REPO"}
_FOREIGN_HOSTS = {"gh": "gitlab.com/", "glab": "github.com/"}
_PREFERRED_REMOTES = ("upstream", "github", "gitlab")  # to `origin`, by gh and glab


class Reached(NamedTuple):
    """What one command would change."""

    branches: tuple[str, ...] = ()
    defaults: tuple[str, ...] = ()  # the names that count as a default branch there
    bound: Branches | None = None  # the repository as it is now, if a grant of work branches could cover the command

    def among(self, names: Sequence[str]) -> list[str]:
        folded = {name.casefold() for name in names}  # a remote's disk may ignore case
        return [branch for branch in self.branches if branch.casefold() in folded]


class WorkBranches:
    """For one line. Without an `environment` git is not asked, and no grant covers a push."""

    def __init__(
        self,
        line: str,
        parts: Sequence[Part],
        zones: Zones,
        variables: Variables,
        environment: Mapping[str, str] | None,
        *,
        at_once: bool,
    ) -> None:
        self._line = line
        self._parts = parts
        self._zones = zones
        self._variables = variables
        self._environment = environment
        self._at_once = at_once
        self._reached: dict[Run, Reached | None] = {}
        self._checkouts: dict[str, Checkout] = {}

    def covers(self, granted: Branches, finding: Finding) -> bool:
        reached = self._coverable(finding)
        if not (reached and reached.bound):
            return False
        is_same_place = replace(reached.bound, defaults=granted.defaults) == granted
        return is_same_place and not reached.among(granted.defaults)

    def to_offer(self, asking: Sequence[Finding]) -> Branches | None:
        """If one grant would cover all that asks about the line's pushes and pull requests."""
        found = [self._coverable(one) for one in asking if is_push(one.part) or _is_for_code_host(one)]
        bounds = {reached.bound if reached else None for reached in found}
        return bounds.pop() if len(bounds) == 1 else None

    def stays_within(self, permit: Permit, part: Part | None) -> bool:
        """Whether a grant of words or of a line, which fits this part, was given for the branches that it pushes."""
        if not (isinstance(part, Run) and is_push(part)) or not permit.is_grant:
            return True
        if not (reached := self.reached(part)):
            return False
        given = part.origin.text if permit.line else " ".join(permit.with_words_of(part).words[3:])
        defaults = reached.among([*reached.defaults, *permit.defaults.names, *USUAL_DEFAULTS])
        return all(name in permit.defaults.allowed or _is_named(name, given) for name in defaults)

    def defaults_for(self, pushing: Sequence[Part | None]) -> DefaultBranches | None:
        """For a grant of words or of a line. None if a person could not tell that it is one for the default branch."""
        names: list[str] = []
        allowed: list[str] = []
        for run in pushing:
            if not (isinstance(run, Run) and is_push(run)):
                continue
            if not (reached := self.reached(run)):
                return None
            defaults = reached.among([*reached.defaults, *USUAL_DEFAULTS])
            if defaults and {*defaults} != {*reached.branches}:
                return None
            names += reached.defaults
            allowed += defaults
        return DefaultBranches(tuple(dict.fromkeys(names)), tuple(dict.fromkeys(allowed)))

    def pushes_default(self, part: Part | None) -> bool:
        reached = self.reached(part) if isinstance(part, Run) and is_push(part) else None
        return bool(reached and reached.among(reached.defaults))

    def reached(self, run: Run) -> Reached | None:
        """None if that cannot be told."""
        if run not in self._reached and len(self._reached) < MAX_COMMANDS:
            try:
                self._reached[run] = self._look_at(run)
            except (UnsureError, NoAnswerError):
                self._reached[run] = None
        return self._reached.get(run)

    def _coverable(self, finding: Finding) -> Reached | None:
        """Only the risk of publishing is lifted, and that a worktree may lie outside the workspace."""
        run = finding.part
        if not (isinstance(run, Run) and (is_push(run) or run.program in pull_requests.PROGRAMS)):
            return None
        does = finding.risk.does
        if not (does.startswith(_LIFTED) or does.endswith(coverage.UNCOVERED)):
            outside = self._zones.writing(coverage.directory_of(run)) if is_push(run) else None
            if not (outside and outside.does == does):
                return None
        return self.reached(run)

    def _look_at(self, run: Run) -> Reached:
        folder = coverage.directory_of(run)
        if self._environment is None or not self._is_plainly_started(run) or UNKNOWN in folder:
            raise UnsureError
        if not os.path.isdir(folder):
            raise UnsureError
        earlier = before(run, self._line, self._parts, self._zones.workspace)
        if not earlier.is_known:
            raise UnsureError
        if not is_push(run):
            if not ((request := pull_requests.request_of(run)) and is_in_repository(folder)):
                raise UnsureError
            return self._pull_request(run, request, self._checkout(folder, self._environment), earlier)
        push = Push(run)
        if not is_in_repository(folder):
            return Reached(tuple(push.named_branches()), ALWAYS_DEFAULT)
        return self._push(push, self._checkout(folder, self._environment), earlier)

    def _is_plainly_started(self, run: Run) -> bool:
        if not (coverage.can_be_covered(run) and is_plain_name(run.words[0])):
            return False
        wrappers = run.written[: len(run.written) - len(run.words)]
        is_plain_env = wrappers[:1] == ("env",) and all("=" in word and word[0] != "-" for word in wrappers[1:])
        if wrappers and wrappers[0] not in _PLAIN_WRAPPERS and not is_plain_env:
            return False
        if not all(coverage.is_harmless(name) or name in _HARMLESS_VARIABLES for name in run.variables):
            return False
        return not any(map(self._variables, _MOVING_VARIABLES))

    def _checkout(self, folder: str, environment: Mapping[str, str]) -> Checkout:
        if self._at_once:
            raise NotAtOnce
        if folder not in self._checkouts:
            self._checkouts[folder] = Checkout(folder, environment, self._variables)
        return self._checkouts[folder]

    def _push(self, push: Push, checkout: Checkout, earlier: Before) -> Reached:
        destinations = push.destinations(checkout, earlier)
        remotes = dict.fromkeys([checkout.own_remote, *(one.remote for one in destinations)])
        defaults = dict.fromkeys(name for remote in remotes for name in checkout.defaults(remote))
        reached = Reached(tuple(one.branch for one in destinations), tuple(defaults))
        bound = self._bound(checkout)
        if not (bound and destinations) or reached.among(bound.defaults):
            return reached
        is_covered = all(one.is_plain and checkout.address(one.remote) == bound.address for one in destinations)
        return reached._replace(bound=bound) if is_covered else reached

    def _pull_request(self, run: Run, request: Request, checkout: Checkout, earlier: Before) -> Reached:
        bound = self._bound(checkout)
        if not bound or checkout.includes_files or bound.project.startswith(_FOREIGN_HOSTS[run.program]):
            raise UnsureError
        paths = [path for name in request.files if name != "-" for path in self._zones.resolve(name, run.cwd)]
        if any(UNKNOWN in path or self._zones.reading(path) for path in paths):
            raise UnsureError
        named = request.projects or tuple(filter(None, [self._variables(_PROJECT_VARIABLES[run.program])]))
        if not all(pull_requests.is_same_project(name, request.host, bound.project) for name in named):
            raise UnsureError
        if not named and (request.host or not _is_chosen_by_code_host(checkout)):
            raise UnsureError
        if request.pushes is None:
            return Reached(bound=bound)
        if len(checkout.remotes) > 1 or not re.fullmatch(r"(?!refs/|heads/|HEAD)[\w./-]*", request.pushes):
            raise UnsureError
        pushed = Push(Run(run.origin._replace(text=""), ("git", "push", checkout.own_remote), (), run.cwd))
        if request.pushes and [request.pushes] != pushes.heads(checkout, earlier):
            raise UnsureError
        return self._push(pushed, checkout, earlier)

    def _bound(self, checkout: Checkout) -> Branches | None:
        remote = checkout.own_remote
        if not (remote and checkout.address(remote) and checkout.knows_default(remote)):
            return None
        transport = [f"{name}={self._variables(name) or ''}" for name in _TRANSPORT_VARIABLES]
        transport += sorted(
            f"{key}={checkout.config[key]}" for key in filter(_TRANSPORT_SETTINGS.fullmatch, checkout.config)
        )
        transport.append(checkout.address(remote, to_push=False))
        return Branches(
            repository=checkout.git_folder,
            address=checkout.address(remote),
            project=checkout.project(remote),
            defaults=checkout.defaults(remote),
            transport=coverage.digest_of(transport),
        )


def is_push(part: Part | None) -> bool:
    return isinstance(part, Run) and part.program == "git" and Git(part.words[1:], part.cwd).command == "push"


def _is_named(branch: str, words: str) -> bool:
    """As where a push goes."""
    return bool(re.search(rf"""(^|[\s:+'"]|heads/){re.escape(branch)}($|[\s'"])""", words))


def _is_for_code_host(finding: Finding) -> bool:
    """In `always-ask`, `gh pr view` asks too. That is no reason to offer nothing."""
    run = finding.part
    if not (isinstance(run, Run) and run.program in pull_requests.PROGRAMS):
        return False
    return not finding.risk.does.endswith(coverage.UNCOVERED) or bool(pull_requests.request_of(run))


def _is_chosen_by_code_host(checkout: Checkout) -> bool:
    """Whether gh and glab take the repository's own remote. In a fork they prefer `upstream`."""
    own = checkout.own_remote
    chosen = {key: value for key, value in checkout.config.items() if key.endswith((".gh-resolved", ".glab-resolved"))}
    if chosen:
        return all(key.rpartition(".")[0] == f"remote.{own}" and value == "base" for key, value in chosen.items())
    others = (remote for remote in checkout.remotes if remote.lower() in _PREFERRED_REMOTES)
    return all(checkout.project(remote) == checkout.project(own) for remote in others)
