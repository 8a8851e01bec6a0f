"""Keeps shellgate's own words from recommending a tool that is disabled.

So advice that names a tool is written as a sentence of its own, after the facts, and names only that tool.
"""

import re
from collections.abc import Collection
from contextvars import ContextVar

# The tools that the client whose call this is was not offered.
UNLISTED: ContextVar[frozenset[str]] = ContextVar("unlisted", default=frozenset())
_QUOTE_OR_LATER_SENTENCE = re.compile(r"`[^`]*`|(?<=\.) (?P<sentence>[^.`\n]+)(?:\.(?= |$)|$)", re.MULTILINE)
_TOOL_NAME = re.compile(r"(?<!\S)[a-z]+(?:_[a-z]+)+(?![^\s,;])")


def without_disabled(text: str, disabled: Collection[str]) -> str:
    """Never give it a command's output or a file's content."""
    disabled = [*disabled, *UNLISTED.get()]

    def keep(found: re.Match[str]) -> str:
        return "" if any(name in disabled for name in _TOOL_NAME.findall(found["sentence"] or "")) else found[0]

    return _QUOTE_OR_LATER_SENTENCE.sub(keep, text) if disabled else text
