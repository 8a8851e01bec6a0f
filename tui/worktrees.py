"""The git worktree in which `run --worktree` starts an agent. One that a client has run in is never removed."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import Refusal

_BRANCHES = "refs/heads/"


class Worktree:
    """That of a branch, whether or not it exists yet. Making this changes nothing."""

    def __init__(self, workspace: Path, branch: str) -> None:
        self._workspace = workspace
        self._branch = branch
        listed = self._git("worktree", "list", "--porcelain", "-z")
        if listed.returncode:
            raise Refusal(f"A worktree needs a git repository. In {workspace}, git says: {_complaint(listed)}")
        if self._git("check-ref-format", "--branch", branch).stdout.removesuffix("\n") != branch or not branch:
            raise Refusal(f"{branch!r} cannot be the name of a branch.")
        entries = [_fields(entry) for entry in listed.stdout.split("\0\0") if entry]
        holder = next((entry for entry in entries if entry.get("branch") == _BRANCHES + branch), None)
        main = Path(entries[0]["worktree"])
        beside = main.with_name(f"{main.name}-{re.sub(r'[^A-Za-z0-9._-]+', '-', branch)}")
        self.exists = holder is not None
        self.folder = (Path(holder["worktree"]) if holder else beside).resolve()
        if self.exists and not self.folder.is_dir():
            raise Refusal(f"The worktree of {branch}, {self.folder}, is missing. `git worktree prune` forgets it.")
        if not self.exists and os.path.lexists(beside):
            raise Refusal(f"{beside} is in the way. Move it, or make the worktree elsewhere with `git worktree add`.")

    @contextmanager
    def made(self) -> Iterator[None]:
        """If the block fails, what was made for it is taken back."""
        if self.exists:
            yield
            return
        had_branch = self._has(_BRANCHES + self._branch)
        force = ["--force"]
        try:
            self._add(is_known=had_branch or self._has(f"refs/remotes/*/{self._branch}"))
            force = []  # a client may have run there, so git refuses if any work would be lost
            yield
        except BaseException:
            self._git("worktree", "remove", *force, str(self.folder))
            if not had_branch:
                self._git("branch", "--delete", *force, self._branch)
            raise

    def _add(self, *, is_known: bool) -> None:
        """git makes a branch that only a remote has track that one. A new one starts at HEAD."""
        folder = str(self.folder)
        words = [folder, self._branch] if is_known else ["-b", self._branch, folder, "HEAD"]
        added = self._git("worktree", "add", "--quiet", *words)
        if added.returncode:
            raise Refusal(f"The branch {self._branch} cannot be checked out. git says: {_complaint(added)}")

    def _has(self, pattern: str) -> bool:
        names = self._git("for-each-ref", "--format=%(refname)", pattern).stdout.splitlines()
        return any(name.endswith(f"/{self._branch}") for name in names)

    def _git(self, *words: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                ["git", "-C", self._workspace, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="surrogateescape",
            )
        except FileNotFoundError:
            raise Refusal("A worktree needs git, which is not installed.") from None


def _fields(entry: str) -> dict[str, str]:
    return {name: value for name, _, value in (line.partition(" ") for line in entry.split("\0"))}


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(done.stderr.split()).removeprefix("fatal: ") or f"exit code {done.returncode}"
