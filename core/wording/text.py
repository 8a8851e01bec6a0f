"""Shows untrusted text to a person without letting it act on their terminal or hide part of itself."""

import codecs
import os
import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

_UNUSUAL = re.compile(r"[^ -~]")
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"}
_BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"


def visible(text: str, keep: str = "", *, private_use: bool = False) -> str:
    """Spells out control characters, bidirectional marks and odd blanks as escapes, except those in `keep`."""
    if text.isascii() and text.isprintable():
        return text

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        category = unicodedata.category(character)
        if character in keep or (private_use and category == "Co"):
            return character
        is_unseen = category in _UNSEEN_CATEGORIES or character in _BLANK_LETTERS
        return character.encode("unicode_escape").decode() if is_unseen else character

    return _UNUSUAL.sub(spell, text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def size_in_words(size: float) -> str:
    if size < 1000:
        return count(int(size), "byte")
    for unit in ("kB", "MB", "GB"):
        if (size := size / 1000) < 1000:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:,.1f} TB"


def count(number: int, noun: str, plural: str = "") -> str:
    """The number with its noun, as in "1 step" and "1,200 steps"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def iso_time(seconds: float) -> str:
    whole, microseconds = divmod(round(seconds * 1e6), 1_000_000)
    return f"{_iso_second(whole)}.{microseconds // 1000:03}Z"


@lru_cache(4)
def _iso_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().removesuffix("+00:00")


def is_utf16(content: bytes) -> bool:
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def decodable(name: str | os.PathLike[str]) -> str:
    """The name with its bytes that are not UTF-8 replaced, since JSON cannot carry them."""
    return os.fsencode(name).decode(errors="replace")


def duration(seconds: float) -> str:
    minutes, whole = divmod(int(max(seconds, 0)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{whole:02}s" if minutes else f"{whole}s"
