"""The forms of an edit that clients share, as steps."""

import re
from collections.abc import Iterable

from .adapter import Step

_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$", re.MULTILINE)


def whole_file(tool: str, cwd: str, path: str, content: str) -> Step:
    return Step(tool, cwd, paths=(path,), content=content)


def replacements(tool: str, cwd: str, path: str, pairs: Iterable[tuple[str | None, str | None]]) -> Step:
    """Each pair is an old text and a new one."""
    lines = []
    for old, new in pairs:
        lines.append("@@")
        lines += [f"-{line}" for line in (old or "").splitlines()]
        lines += [f"+{line}" for line in (new or "").splitlines()]
    return Step(tool, cwd, paths=(path,), diff="\n".join(lines))


def patch(tool: str, cwd: str, text: str) -> Step:
    """In the format that starts with `*** Begin Patch`."""
    paths = tuple(path.strip() for path in _PATCHED_FILE.findall(text))
    return Step(tool, cwd, paths=paths, diff=text)
