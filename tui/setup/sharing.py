"""Which of a project's files git would carry to a colleague. `setup` writes this machine's paths into no such file."""

import subprocess
from pathlib import Path


def is_tracked(path: Path, workspace: Path) -> bool:
    return _git(workspace, "ls-files", "--error-unmatch", "--", str(path)) is not None


def is_ignored(path: Path, workspace: Path) -> bool:
    return _git(workspace, "check-ignore", "--quiet", "--", str(path)) is not None


def exclude_file(workspace: Path) -> Path | None:
    """The list of what git ignores on this machine alone. None outside a repository."""
    path = _git(workspace, "rev-parse", "--git-path", "info/exclude")
    return None if path is None else workspace / path


def pattern_of(path: Path, workspace: Path) -> str:
    below_root = (_git(workspace, "rev-parse", "--show-prefix") or "") + str(path.relative_to(workspace))
    return "/" + "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in below_root)


def _git(workspace: Path, *words: str) -> str | None:
    """Its output, or None if it says no."""
    try:
        done = subprocess.run(["git", *words], cwd=workspace, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout.rstrip("\n")
