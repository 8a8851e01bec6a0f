"""What a person has allowed from now on."""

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
    client_id: str | None = Field(default=None, exclude=True)  # None: always, in this workspace
    client: str | None = Field(default=None, exclude=True)
    is_shared: bool = Field(default=False, exclude=True)  # by all worktrees of the repository

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.words or self.line):
            raise ValueError("no words are the start of every command")
        return self

    @property
    def rule(self) -> str:
        if self.line:
            command, cwd = self.line
            return f"exactly `{shorten(command, SHOWN_COMMAND_CHARS)}` in {cwd}"
        words = self.words[0] if self.digest else shlex.join(self.words)
        return f"`{words} …`" + (f" in {self.cwd}" if self.cwd else "")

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
        self.all = stored.load(path, Stored).grants
        self.catch_up()

    @property
    def can_share(self) -> bool:
        return self._shared_path is not None

    def catch_up(self) -> None:
        path = self._shared_path
        stamp = (path.stat().st_ino, path.stat().st_ctime_ns) if path and os.access(path, os.F_OK) else None
        if path and stamp != self._shared_stamp:
            shared = [
                _moved(grant, lambda cwd: os.path.normpath(os.path.join(self._workspace, cwd)))
                for grant in stored.load(path, Stored).grants
            ]
            self.all, self._shared_stamp = [*(grant for grant in self.all if not grant.is_shared), *shared], stamp

    def permits(self, client_id: str | None) -> list[Permit]:
        self.catch_up()
        held = (grant for grant in self.all if grant.client_id in (None, client_id))
        return [
            Permit(f"{grant.id} ({grant.rule})", grant.words, grant.line, grant.cwd, grant.lifts_risks, grant.digest)
            for grant in held
        ]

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
        if _lasting(grants) != _lasting(self.all):
            stored.save(self._path, Stored(grants=_lasting(grants)))
        shared, before = ([grant for grant in some if grant.is_shared] for some in (grants, self.all))
        if self._shared_path and shared != before:
            relative = [_moved(grant, self._relative) for grant in shared]
            stored.save(self._shared_path, Stored(grants=relative))
        self.all = grants

    def _relative(self, cwd: str) -> str:
        """A directory outside this worktree is the same one for all of them."""
        return os.path.relpath(cwd, self._workspace) if within(cwd, self._workspace) else cwd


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
    return grant.words, grant.line, grant.digest, grant.cwd, grant.lifts_risks, grant.client_id, grant.is_shared


def _lasting(grants: Iterable[Grant]) -> list[Grant]:
    return [grant for grant in grants if grant.client_id is None and not grant.is_shared]
