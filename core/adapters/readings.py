"""What clients have in common when they read files for the model."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from .adapter import Event

MAX_FILES = 500  # that one search or one prompt is taken to name
MAX_PROMPT_FILE_BYTES = 1 << 20
# How searches and readers of several files say where the next lines are from.
_HEADING = re.compile(r"(?m)^(?:File: (.{1,999})$|--- (.{1,999}) ---$|([^\s:][^\n:]{0,999}):)")


def texts_in(value: object) -> Iterator[str]:
    """All that a JSON value holds."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def files_behind(event: Event, shown: object) -> list[str]:
    """Those that a read names, or else those that a search has found."""
    paths = event.step.paths
    if paths and all(map(os.path.isfile, paths)):
        return [*paths]
    headings = (found for text in texts_in(shown) for found in _HEADING.finditer(text))
    names = dict.fromkeys(found[1] or found[2] or found[3] for found in headings)
    folders = (event.step.cwd, *filter(os.path.isdir, paths))
    found = (os.path.join(folder, name) for name in names if "\0" not in name for folder in folders)
    return [*filter(os.path.isfile, (*paths, *islice(found, MAX_FILES)))]


def text_of_files(paths: Iterable[str]) -> str:
    texts = []
    for path in filter(os.path.isfile, islice(paths, MAX_FILES)):
        with suppress(OSError), open(path, "rb") as file:
            texts.append(file.read(MAX_PROMPT_FILE_BYTES).decode(errors="replace"))
    return "\n".join(texts)
