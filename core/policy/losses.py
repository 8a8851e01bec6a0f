"""What a call would destroy, for its card."""

import time
from collections.abc import Mapping, Sequence

from ..wording.text import shorten, visible
from . import git_losses, removals
from .verdict import NO_LOSS, GitLoss, Loss, Removal

MAX_SECONDS = 0.5
MAX_LINES = 12
MAX_LINE_CHARS = 240
PREPARED = "An earlier part of the line changes what is there, so more may be lost than is there now."


def describe(losses: Sequence[Loss], environment: Mapping[str, str], *, is_prepared: bool = False) -> list[str]:
    """Lines for a person to read. Reads the disk and runs git: call it in a thread."""
    deadline = time.monotonic() + MAX_SECONDS
    paths = [path for loss in losses if isinstance(loss, Removal) for path in loss.paths]
    lines = list(removals.describe(paths, environment, deadline)) if paths else []
    for loss in losses:
        if isinstance(loss, GitLoss):
            lines += git_losses.describe(loss, environment, deadline)
    if is_prepared:
        lines = [PREPARED, *(line for line in lines if line not in NO_LOSS)]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = [f"And {len(lines) - MAX_LINES + 1} more lines."]
    return [shorten(visible(line), MAX_LINE_CHARS) for line in lines]
