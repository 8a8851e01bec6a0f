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
    """The text without the sentences that name a disabled tool. Never give it output or a file's content."""
    disabled = [*disabled, *UNLISTED.get()]
    if not disabled:
        return text

    def keep(found: re.Match[str]) -> str:
        tools = _TOOL_NAME.findall(found["sentence"] or "")
        if any(tool in disabled for tool in tools):
            return ""
        return found[0]

    return _QUOTE_OR_LATER_SENTENCE.sub(keep, text)
