"""Parses a settings file as an editor saved it, and names what the editor did if that is why it fails."""

import codecs
import re
from collections.abc import Callable
from typing import TypeVar

from ..wording.text import is_utf16

Parsed = TypeVar("Parsed")
_LINE = re.compile(r"\bline (\d+)")
_LOOKALIKES = {
    "\u201c\u201d\u201e\u2018\u2019": 'a curly quote, where only a straight one (") will do',
    "\u00a0\u202f\u200b\ufeff": "a no-break or invisible space, where only a plain one will do",
}


def parse_saved(content: bytes, parse: Callable[[str], Parsed]) -> Parsed:
    """`parse` gets the text without its BOM. Raises ValueError with the cause."""
    text = _decoded(content.removeprefix(codecs.BOM_UTF8))
    try:
        return parse(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        found = _LINE.search(str(error))
        line = "".join(text.split("\n")[int(found[1]) - 1 :][:1]) if found else text.rstrip().rpartition("\n")[2]
        hints = (f". That line has {name}" for signs, name in _LOOKALIKES.items() if set(signs) & set(line))
        raise ValueError(f"{error}{''.join(hints)}") from None


def _decoded(content: bytes) -> str:
    if is_utf16(content) or content[:4].count(0) == 2:
        raise ValueError("it is saved as UTF-16, and must be UTF-8")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"it must be saved as UTF-8, and line {line} is in another encoding") from None
