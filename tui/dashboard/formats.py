"""Small things as they are shown: times, folders, and other people's text."""

import os
from datetime import datetime
from functools import lru_cache

from textual.content import Content

from ...core.wording.text import duration, visible

MUTED = "$text-muted"
MAX_LINE_CHARS = 500  # more than a window is wide


def plain(text: str, style: str = "") -> Content:
    """Untrusted text on one line: no markup, escape or invisible character in it has any effect."""
    return Content.styled(visible(text), style) if style else Content(visible(text))


def one_line(text: str, style: str = "") -> Content:
    """The start of untrusted prose, such as a prompt, with its line breaks as blanks."""
    return plain(" ".join(text[:MAX_LINE_CHARS].split()), style)


def plain_lines(text: str, style: str = "") -> list[Content]:
    return [plain(line.expandtabs(), style) for line in text.removesuffix("\n").split("\n")]


def seconds_of(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def took(seconds: float) -> str:
    """As `duration`, but finer for a short time."""
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def clock(iso: str, pattern: str = "%H:%M:%S") -> str:
    try:
        return datetime.fromisoformat(iso).astimezone().strftime(pattern)
    except (ValueError, OverflowError):  # a damaged line of the log
        return "--:--:--"


def folder(path: str, workspace: str = "") -> str:
    """A short form of `path`: `project/src` inside the workspace, `~/notes` inside the home folder."""
    for root, short in ((workspace, os.path.basename(workspace)), (os.path.expanduser("~"), "~")):
        if root.strip("/") and f"{path}/".startswith(f"{root}/"):
            return short + path[len(root) :]
    return path


def in_folder(cwd: str | None, workspace: str) -> str:
    """To follow a client's name. Empty for a call that has no folder."""
    return f" in {folder(cwd, workspace)}" if cwd else ""


def ending(exit_code: int | None, *, stopped: bool = False) -> Content:
    if exit_code is None:
        return Content.styled("running", "$text-primary")
    if stopped:
        return Content.styled("■ stopped", "$text-warning")
    if exit_code:
        return Content.styled(f"× exit {exit_code}", "$text-error")
    return Content.styled("✓ exit 0", "$text-success")


def spread(left: Content, right: Content, width: int) -> Content:
    """A line with one text at each edge. The left one is cut if both do not fit."""
    return left.truncate(max(width - right.cell_length - 1, 0), ellipsis=True, pad=True) + " " + right


def empty_title(title: str, note: str) -> Content:
    """For a pane that has shrunk to its title."""
    return Content.assemble(title, (f" · {note}", f"not bold {MUTED}"))


@lru_cache
def hints(*pairs: tuple[str, str]) -> Content:
    return Content("  ").join(Content.assemble((key, "bold $text-accent"), " ", (label, MUTED)) for key, label in pairs)


def coming(label: str) -> Content:
    """What a key is about to do."""
    return plain(f" About to {label}… ", "bold reverse $text-accent")
