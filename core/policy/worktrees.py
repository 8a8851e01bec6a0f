"""The worktrees that agents have made for the workspace's repository, which count as the workspace.

git's own list proves nothing, since an agent can write it. So a folder counts only if the daemon saw that it was not
there before an agent's `git worktree add`, and that it was a worktree afterwards. That is written down in shellgate's
home, with an identity that no other folder at the same path can have.
"""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel

from ..errors import Refusal
from ..places import Places
from ..records import stored
from .reading.options import Options
from .reading.parts import UNKNOWN

MAX_WORKTREES = 100  # the oldest is forgotten
EXPECTED_SECONDS = 600.0  # from the start of a step until its worktree must be there
MAX_LINK_BYTES = 4096
_READ_BY_PROGRAMS = ("bin", "Library")  # in the home folder, like the hidden ones

log = logging.getLogger(__name__)


class Stored(BaseModel):
    v: Literal[1] = 1
    worktrees: dict[str, str] = {}  # the identity of each, by its path


class Worktrees:
    def __init__(self, places: Places, home: str, temps: Sequence[str]) -> None:
        self._file = places.state_file("worktrees")
        self._workspace = str(places.workspace)
        self._surroundings = (os.path.dirname(self._workspace), home, *temps)
        self._expected: dict[str, float] = {}  # until when, by path
        self._known: dict[str, str] = {}
        self._file_identity = ""

    def all(self) -> list[str]:
        return [path for path, identity in self._load().items() if _identity(path) == identity]

    def holds(self, path: str) -> bool:
        """Whether this resolved path is in one of them. The folder itself is not."""
        known = self._load().items()
        return any(path.startswith(f"{top}/") and _identity(top) == identity for top, identity in known)

    def made_by(self, arguments: Sequence[str], cwd: str) -> str | None:
        """The new folder of `git worktree ARGUMENTS`, if that would count."""
        operands = Options(arguments, "-b -B --reason").operands
        if operands[:1] != ["add"] or len(operands) < 2 or {UNKNOWN, "*"} & {*cwd, *operands[1]}:
            return None
        path = os.path.realpath(os.path.join(cwd, operands[1]))
        if os.path.lexists(path) or path.startswith(f"{self._workspace}/") or not self._is_ordinary_place(path):
            return None
        repository = _repository_of(self._workspace)
        return path if repository and _repository_of(os.path.realpath(cwd)) == repository else None

    def expect(self, path: str) -> None:
        """A step that makes it is about to start."""
        if len(self._expected) < MAX_WORKTREES:
            self._expected[path] = time.monotonic() + EXPECTED_SECONDS

    def catch_up(self) -> None:
        """Writes down the expected ones that are there by now."""
        for path, deadline in [*self._expected.items()]:
            if time.monotonic() > deadline:
                del self._expected[path]
            elif self._is_linked(path):
                del self._expected[path]
                self._add(path)

    def _add(self, path: str) -> None:
        kept = {top: self._known[top] for top in self.all()[1 - MAX_WORKTREES :]}
        try:
            stored.save(self._file, Stored(worktrees={**kept, path: _identity(path)}))
        except Refusal as refusal:
            log.warning("the worktree %s does not count as the workspace: %s", path, refusal)

    def _is_linked(self, path: str) -> bool:
        is_plain = os.path.isfile(f"{path}/.git") and bool(_identity(path))
        return is_plain and _repository_of(path) == _repository_of(self._workspace)

    def _is_ordinary_place(self, path: str) -> bool:
        """Not where other programs look for settings or commands, as in `~/.config/fish`."""
        for folder in self._surroundings:
            if folder != "/" and path.startswith(f"{folder}/"):
                names = path.removeprefix(f"{folder}/").split("/")
                is_special = names[0] in _READ_BY_PROGRAMS or any(name.startswith(".") for name in names)
                return not is_special or any("worktrees" in name for name in names[:-1])
        return False

    def _load(self) -> dict[str, str]:
        try:
            found = os.stat(self._file)
            identity = f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"
            if identity != self._file_identity:
                self._known = stored.load(self._file, Stored).worktrees
                self._file_identity = identity
        except OSError:
            return {}
        return self._known


def _identity(path: str) -> str:
    """No program can set a file's ctime. Empty if there is no worktree, or a link leads to it."""
    with suppress(OSError):
        if os.path.realpath(path) == path:
            link = os.lstat(f"{path}/.git")
            return f"{os.lstat(path).st_ino} {link.st_ino} {link.st_ctime_ns}"
    return ""


def _repository_of(folder: str) -> str:
    """The folder that all worktrees of its repository share. Empty outside any."""
    while not os.path.lexists(f"{folder}/.git"):
        folder, name = os.path.split(folder)
        if not name:
            return ""
    own = os.path.join(folder, _first_line(f"{folder}/.git").removeprefix("gitdir: ") or ".git")
    return os.path.realpath(os.path.join(own, _first_line(f"{own}/commondir")))


def _first_line(path: str) -> str:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.readline(MAX_LINK_BYTES).strip().replace(b"\0", b""))
    return ""
