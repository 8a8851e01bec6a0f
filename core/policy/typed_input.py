"""Keys that are typed into a running command: which lines they enter, and what the policy says of those.

A line is judged when it is entered, however many calls typed it. A program may have taken the first pieces for itself,
as a pager takes `q`, so the line is also judged from the start of each later piece.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from .assess import Policy
from .effects import NO_EFFECTS
from .verdict import ALLOWED, NOT_ON_THIS_DISK, Level, Risk, Verdict

MAX_KEPT_CHARS = 4096
MAX_PIECES = 64
MAX_EDITING_KEYS = 2000  # in one call; past it the line counts as unknown

_KEY = re.compile(r"(\x1b(?:\[[0-9;]*[@-~]|O[A-Z]|[^\n\x03])?|[\x00-\x09\x0b-\x1f\x7f])")
_CTRL_C, _CTRL_D, _CTRL_U, _BACKSPACE = "\x03", "\x04", "\x15", "\x7f"
# Tab, up and down in both cursor modes, ctrl+p, ctrl+n and ctrl+w.
_KEEPS_CURSOR_AT_END = {"\t", "\x1b[A", "\x1b[B", "\x1bOA", "\x1bOB", "\x10", "\x0e", "\x17"}
_CHANGES_NOTHING = {"\x0c", "\x1a", "\x1c"}  # ctrl+l, ctrl+z and ctrl+backslash
_MAY_RUN_THE_LINE = re.compile(r"[\x04\x0f\x18]|\x1b[^\[O]")  # ctrl+d, ctrl+o, ctrl+x and the alt keys
_HISTORY = re.compile(r"""\\.|'[^']*'|"[^"!]*"|[$\[{]!|(![^\s=("]|^\^)""", re.MULTILINE)
_LEAVES_REPL = re.compile(r"exit|quit|kill|abort", re.IGNORECASE)
_EDITED = Risk("is a line that editing keys or history have changed, so what would run is not known")


class Line(NamedTuple):
    """What has been typed and not yet entered."""

    text: str = ""
    starts: tuple[int, ...] = ()  # where later calls took it up
    unknown: bool = False
    cursor_moved: bool = False
    hidden: bool = False  # some of it may be a password


class Typing(NamedTuple):
    """What one call's keys do."""

    keys: str
    entered: tuple[Line, ...]  # each may hold several lines
    left: Line

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.entered)


class Readers(NamedTuple):
    """Who would get the keys."""

    cwd: str
    shell: int | None = None  # the pid of a shell, or of what carries keys to one; 0 for one that is yet to start
    shell_is_first: bool = False  # else it gets what the program in front leaves
    language: str | None = None  # of the REPL in front
    hidden: bool = False  # the keys may be a password
    is_elsewhere: bool = False  # they go to another machine, or into a container


def follow(line: Line, keys: str) -> Typing:
    """Plays `keys` on a line editor that holds `line`."""
    if line.text:
        line = line._replace(starts=(*line.starts, len(line.text)))
    entered: list[Line] = []
    *pieces, rest = _KEY.split(keys.replace("\r", "\n"), MAX_EDITING_KEYS)
    for text, key in zip(pieces[::2], pieces[1::2], strict=True):
        line = _type(line, text, entered)
        if _MAY_RUN_THE_LINE.fullmatch(key) and (line.text or line.unknown):
            entered.append(line)
        line = _bounded(_press(line, key))
    lost = bool(_KEY.search(rest))
    line = _type(line._replace(unknown=line.unknown or lost), rest, entered)
    return Typing(keys, tuple(entered), _bounded(line._replace(unknown=line.unknown or lost)))


def _bounded(line: Line) -> Line:
    if len(line.text) <= MAX_KEPT_CHARS and len(line.starts) < MAX_PIECES:
        return line
    return line._replace(text=line.text[-MAX_KEPT_CHARS:], starts=(), unknown=True)


def _type(line: Line, text: str, entered: list[Line]) -> Line:
    before, enter, after = text.rpartition("\n")
    if not enter:
        return line._replace(text=line.text + text)
    entered.append(done := line._replace(text=line.text + before))
    if done.text.endswith("\\"):  # a shell joins it to the next line
        return done._replace(text=f"{done.text}\n{after}", starts=(*done.starts, len(done.text) + 1))
    return Line(after)


def _press(line: Line, key: str) -> Line:
    if key == _CTRL_C:
        return Line()
    if key == _CTRL_U and not line.cursor_moved and "\n" not in line.text:  # bash keeps what is right of the cursor
        return Line()
    if key == _BACKSPACE and not line.text.endswith("\n"):
        return line._replace(text=line.text[:-1], starts=tuple(at for at in line.starts if at < len(line.text)))
    if key in _CHANGES_NOTHING or (key == _CTRL_D and not line.cursor_moved):
        return line
    moved = line.cursor_moved or key not in _KEEPS_CURSOR_AT_END
    text = line.text + key if key == "\t" else line.text
    return line._replace(text=text, unknown=True, cursor_moved=moved)


def assess(policy: Policy, typing: Typing, readers: Readers) -> Verdict:
    """The worst that any reader could make of it. No grant is offered: the next reader may be another."""
    policy = replace(policy, git_environment=None)  # this runs on the event loop, and the reader's folder is a guess
    verdicts = list(_verdicts(policy, typing, readers))
    worst = max(verdicts, key=lambda verdict: (list(Level).index(verdict.level), bool(verdict.rule)), default=ALLOWED)
    if readers.is_elsewhere:
        return replace(worst, offer=None, effects=NO_EFFECTS, losses=(), touches=(), beyond_undo=NOT_ON_THIS_DISK)
    effects = NO_EFFECTS
    for verdict in verdicts:
        effects = effects.plus(verdict.effects)
    return replace(worst, offer=None, effects=effects)


def _verdicts(policy: Policy, typing: Typing, readers: Readers) -> Iterator[Verdict]:
    if denied := next(filter(None, map(policy.denied, (typing.text, typing.left.text, typing.keys))), None):
        yield denied
        return
    if not typing.entered:
        return
    if readers.language:
        yield policy.assess_code(typing.text, readers.language, readers.cwd)
    if readers.shell is None:
        return
    if readers.shell_is_first or _CTRL_D in typing.keys:
        script, first = typing.text, typing.entered[0]
        texts = [script, *(first.text[start:][:MAX_KEPT_CHARS].partition("\n")[0] for start in first.starts)]
        edited = typing.entered
    elif not readers.language or _LEAVES_REPL.search(typing.text):
        script = typing.text.partition("\n")[2]
        texts, edited = [script], typing.entered[1:]
    else:
        return
    yield from (policy.assess(text, readers.cwd) for text in dict.fromkeys(texts) if text.strip())
    if any(line.unknown for line in edited) or any(found[1] for found in _HISTORY.finditer(script)):
        yield policy.judge(script.strip() or "…", [_EDITED])
