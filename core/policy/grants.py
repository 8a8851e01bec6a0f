"""What a person has allowed from now on.

Grants of work branches have files of their own. An older daemon in another worktree shares the other file, and would
misread them there, or drop them.
"""

import os
import secrets
import shlex
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from ..errors import Refusal
from ..places import Places
from ..records import stored
from ..wording.text import iso_time, shorten
from .coverage import Permit, digest_of
from .verdict import NO_DEFAULTS, Branches, DefaultBranches
from .zones import within

MAX_GRANTS = 1000
SHOWN_COMMAND_CHARS = 200


class Grant(BaseModel):
    id: str = Field(default_factory=lambda: f"grant-{secrets.token_hex(3)}")
    created_at: str = Field(default_factory=lambda: iso_time(time.time()))
    words: tuple[str, ...] = ()  # leading words; or else:
    line: tuple[str, str] | None = None  # one exact command line, and its directory
    cwd: str | None = None  # the only directory in which the words hold
    lifts_risks: bool = True
    digest: str = ""  # if the line or the words held a secret; they are then one masked text
    defaults: DefaultBranches = NO_DEFAULTS  # if the line or the words push
    branches: Branches | None = None  # instead of words or a line
    client_id: str | None = Field(default=None, exclude=True)  # None: always, in this workspace
    client: str | None = Field(default=None, exclude=True)
    is_shared: bool = Field(default=False, exclude=True)  # by all worktrees of the repository

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.words or self.line or self.branches):
            raise ValueError("no words are the start of every command")
        return self

    @property
    def rule(self) -> str:
        if self.branches:
            return f"work branches and pull requests of {self.branches.address}"
        if self.line:
            command, cwd = self.line
            return f"exactly `{shorten(command, SHOWN_COMMAND_CHARS)}` in {cwd}"
        words = self.words[0] if self.digest else shlex.join(self.words)
        return f"`{words} …`" + (f" in {self.cwd}" if self.cwd else "")

    @property
    def note(self) -> str:
        """What it means for the default branch, if it is about pushes."""
        if self.branches:
            return f"Never {', '.join(self.branches.defaults)}, tags, force, deletion or merging."
        if self.defaults.allowed:
            return f"That includes pushing {' and '.join(self.defaults.allowed)}."
        return "Never to the default branch." if self.defaults.names else ""

    @property
    def permit(self) -> Permit:
        return Permit(
            f"{self.id} ({self.rule})",
            self.words,
            self.line,
            self.cwd,
            self.lifts_risks,
            self.digest,
            defaults=self.defaults,
            branches=self.branches,
        )

    def without_secrets(self, mask: Callable[[str], str]) -> Self:
        """It allows just the same."""
        text = self.line[0] if self.line else shlex.join(self.words)
        masked = mask(text)
        if self.digest or masked == text:
            return self
        if self.line:
            return self.model_copy(update={"line": (masked, self.line[1]), "digest": digest_of([text])})
        return self.model_copy(update={"words": (masked,), "digest": digest_of(self.words)})


class Stored(BaseModel):
    v: Literal[1] = 1
    grants: list[Grant] = []


class Grants:
    def __init__(self, path: Path, places: Places | None = None) -> None:
        """With `places`, also those of the repository, which the daemons of its other worktrees change too."""
        self._path, self._workspace = path, str(places.workspace) if places else ""
        self._shared_path = _shared_file(places) if places else None
        self._shared_stamp: object = None
        self.all = _load(path)
        self.catch_up()

    @property
    def can_share(self) -> bool:
        return self._shared_path is not None

    def catch_up(self) -> None:
        path = self._shared_path
        stamp = (_stamp(path), _stamp(_branches_file(path))) if path else None
        if path and stamp != self._shared_stamp:
            shared = [
                _moved(grant, lambda cwd: os.path.normpath(os.path.join(self._workspace, cwd))) for grant in _load(path)
            ]
            self.all, self._shared_stamp = [*(grant for grant in self.all if not grant.is_shared), *shared], stamp

    def permits(self, client_id: str | None) -> list[Permit]:
        self.catch_up()
        return [grant.permit for grant in self.all if grant.client_id in (None, client_id)]

    def add(self, grants: list[Grant]) -> list[Grant]:
        """A grant that exists already is returned instead of added, or revoking one would leave its twin in force."""
        self.catch_up()
        held = {_meaning(grant): grant for grant in self.all}
        wanted = [held.setdefault(_meaning(grant), grant) for grant in grants]
        if len(held) > MAX_GRANTS:
            raise Refusal(f"There are {MAX_GRANTS} grants already. Revoke some with `shellgate grants revoke`.")
        self._keep(list(held.values()))
        return wanted

    def revoke(self, grant_id: str) -> None:
        self.catch_up()
        if not any(grant.id == grant_id for grant in self.all):
            raise Refusal(f"There is no grant {grant_id!r}. `shellgate grants` lists them.")
        self._keep([grant for grant in self.all if grant.id != grant_id])

    def forget_client(self, client_id: str) -> None:
        self.all = [grant for grant in self.all if grant.client_id != client_id]

    def _keep(self, grants: list[Grant]) -> None:
        _save(self._path, _lasting(grants), _lasting(self.all))
        if self._shared_path:
            _save(self._shared_path, self._shared(grants), self._shared(self.all))
        self.all = grants

    def _shared(self, grants: list[Grant]) -> list[Grant]:
        return [_moved(grant, self._relative) for grant in grants if grant.is_shared]

    def _relative(self, cwd: str) -> str:
        """A directory outside this worktree is the same one for all of them."""
        return os.path.relpath(cwd, self._workspace) if within(cwd, self._workspace) else cwd


def _branches_file(path: Path) -> Path:
    return path.with_name(f"branch-{path.name}")


def _stamp(path: Path) -> object:
    return (path.stat().st_ino, path.stat().st_ctime_ns) if os.access(path, os.F_OK) else None


def _load(path: Path) -> list[Grant]:
    return [*stored.load(path, Stored).grants, *stored.load(_branches_file(path), Stored).grants]


def _save(path: Path, grants: list[Grant], before: list[Grant]) -> None:
    for file, is_for_branches in ((path, False), (_branches_file(path), True)):
        wanted = [grant for grant in grants if bool(grant.branches) == is_for_branches]
        if wanted != [grant for grant in before if bool(grant.branches) == is_for_branches]:
            stored.save(file, Stored(grants=wanted))


def _moved(grant: Grant, move: Callable[[str], str]) -> Grant:
    """A shared grant is stored with its directory relative to the worktree."""
    line, cwd = grant.line and (grant.line[0], move(grant.line[1])), grant.cwd and move(grant.cwd)
    return grant.model_copy(update={"is_shared": True, "line": line, "cwd": cwd})


def _shared_file(places: Places) -> Path | None:
    """A worktree counts only if its repository names it too, so that a `.git` file cannot borrow another's grants."""
    git = places.workspace / ".git"
    try:
        if not git.is_dir():
            own = (places.workspace / git.read_text().removeprefix("gitdir: ").strip()).resolve()
            if (own / (own / "gitdir").read_text().strip()).resolve() != git or own.parent.name != "worktrees":
                return None
            git = own.parent.parent
    except (OSError, ValueError):
        return None
    return None if git.is_symlink() else Places(git, places.home).state_file("shared-grants")


def _meaning(grant: Grant) -> object:
    return grant.permit._replace(label=""), grant.client_id, grant.is_shared


def _lasting(grants: Iterable[Grant]) -> list[Grant]:
    return [grant for grant in grants if grant.client_id is None and not grant.is_shared]
