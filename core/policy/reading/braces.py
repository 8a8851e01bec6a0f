"""Brace expansion: `a{b,c}` and `{1..3}`.

Braces and commas are special only where they were not quoted. There, the caller has put stand-ins in their place.
"""

import re

from .parts import UNKNOWN

MAX_BRACE_WORDS = 256
MAX_RANGE_WORDS = 32  # enough to tell a few files from many
MAX_RANGES = 8  # in one word
MAX_BRACED_CHARS = 4096

OPEN = "\ud801"
COMMA = "\ud802"
CLOSE = "\ud803"
_BRACES = re.compile(f"{OPEN}([^{OPEN}{COMMA}{CLOSE}]*{COMMA}[^{OPEN}{CLOSE}]*){CLOSE}")
_RANGE = re.compile(rf"{OPEN}(\w+)\.\.(\w+)(?:\.\.\d+)?{CLOSE}")


def expand_braces(word: str) -> list[str]:
    """Past the limits, what is left of a word is unknown."""
    if OPEN not in word:
        return [word]
    done: list[str] = []
    waiting = [_RANGE.sub(_range_as_list, word, count=MAX_RANGES)]
    while waiting:
        word = waiting.pop()
        braces = _BRACES.search(word)
        if not braces:
            done.append(word)
        elif len(done) + len(waiting) > MAX_BRACE_WORDS or len(word) > MAX_BRACED_CHARS:
            known = word[: word.index(OPEN)]
            done.append(known + UNKNOWN)
        else:
            before = word[: braces.start()]
            after = word[braces.end() :]
            choices = braces[1].split(COMMA, MAX_BRACE_WORDS)
            waiting += [before + choice + after for choice in reversed(choices)]
    return done


def _range_as_list(found: re.Match[str]) -> str:
    """A range of letters stands for its two ends."""
    choices = list(found.groups())
    if all(end.isdecimal() and len(end) < 10 for end in choices):
        low, high = sorted(map(int, choices))
        numbers = range(low, high + 1)[:MAX_RANGE_WORDS]
        choices = [str(number) for number in numbers]
    if len(choices) == 1:
        choices.append("")  # braces without a comma are not expanded
    return OPEN + COMMA.join(choices) + CLOSE
