"""Secrets that are known by their form alone: issued tokens, and private keys. Standard library only.

Each form has a fixed start. The sieve looks for those along with the known values, so no pattern here runs on a text
that has none of them.
"""

import re
from collections.abc import Collection, Iterator

MAX_TOKEN_BYTES = 600
MAX_GAP_BYTES = 200  # between the lines of a key: a file's name, a line's number, quotes or headers
FULL_LINE_BYTES = 60  # of a key

Span = tuple[int, int, str]  # from where, to where, and the name

_MIXED = rb"(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z])"  # so that it is no name made of words
_END = rb"(?![A-Za-z0-9])"
# A name, the starts, and what follows one.
_FORMS = (
    ("GITHUB_TOKEN", b"ghp_ gho_ ghu_ ghs_ ghr_", rb"[A-Za-z0-9]{30,500}"),
    ("GITHUB_TOKEN", b"github_pat_", _MIXED + rb"\w{50,500}"),
    ("GITLAB_TOKEN", b"glpat-", _MIXED + rb"[\w-]{20,400}(?:\.\w{2}\.\w{9})?"),
    ("ANTHROPIC_KEY", b"sk-ant-", rb"[a-z]{2,8}\d\d-[\w-]{30,500}"),
    ("OPENAI_KEY", b"sk-proj- sk-svcacct- sk-admin-", _MIXED + rb"[\w-]{32,500}"),
    ("OPENROUTER_KEY", b"sk-or-v1-", rb"[0-9a-f]{64}"),
    ("STRIPE_LIVE_KEY", b"sk_live_ rk_live_", rb"[A-Za-z0-9]{20,500}"),
    ("SLACK_TOKEN", b"xoxb- xoxp-", rb"\d{8,20}-[A-Za-z0-9-]{16,500}"),
    ("NPM_TOKEN", b"npm_", rb"[A-Za-z0-9]{36}" + _END),
    ("PYPI_TOKEN", b"pypi-AgE", rb"[\w-]{50,500}"),
    ("HUGGING_FACE_TOKEN", b"hf_", rb"[A-Za-z0-9]{34}" + _END),
    ("AWS_KEY_ID", b"AKIA", rb"(?=[A-Z]{0,15}\d)[A-Z0-9]{16}" + _END),
    ("GOOGLE_KEY", b"AIzaSy", rb"[\w-]{33}" + _END),
    ("AGE_KEY", b"AGE-SECRET-KEY-1", rb"[A-Z0-9]{58}"),
)
_TOKENS = {start: (name, rest) for name, starts, rest in _FORMS for start in starts.split()}
_SAMPLE = rb"[xX0]{16}|EXAMPLE"  # as manuals show one

KEY_NAME = "PRIVATE_KEY"
_KEY_START = b"-----BEGIN "
_KEY_END = b"-----END "
_KEY_HEAD = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_OPEN_KEY_HEAD = rb"-----BEGIN [A-Z0-9 ]{0,40}-{0,4}\Z"
_KEY_LINE = rb"(?<!\\)(?:[A-Za-z0-9+/]|\\/){20,}+={0,2}"
_LAST_KEY_LINE = rb"""(?<!\\)([A-Za-z0-9+/]{2,}+={0,2})(?:\\[rn]|["',+ \r])*+(?:\n|\Z)"""
_TURN = rb"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])"

NAMES = frozenset({KEY_NAME, *(name for name, _, _ in _FORMS)})
STARTS = (*_TOKENS, _KEY_START)
_PARTS_BY_LAST_BYTE: dict[bytes, list[bytes]] = {}  # the first bytes of each start, the longest first
for _part in sorted({start[:size] for start in STARTS for size in range(1, len(start))}, key=len, reverse=True):
    _PARTS_BY_LAST_BYTE.setdefault(_part[-1:], []).append(_part)


def find(text: bytes, starts: Collection[bytes] = STARTS) -> tuple[list[Span], int]:
    """The secrets with one of these starts, and from where on the text's end may be one that is not complete."""
    spans: list[Span] = []
    open_at = len(text)
    for start in starts:
        if start == _KEY_START:
            found, begun_at = _keys_in(text)
        else:
            found = list(_tokens_in(text, start))
            begun_at = _open_at(re.escape(start) + rb"[\w.-]*+\Z", text)
        spans += found
        open_at = min(open_at, begun_at)
    return spans, open_at


def begun_start(text: bytes) -> int:
    """How many of the last bytes could be the first ones of a start."""
    for part in _PARTS_BY_LAST_BYTE.get(text[-1:], ()):
        if text.endswith(part):
            return len(part)
    return 0


def count_turns(text: bytes) -> int:
    """From one kind of character to another. Random text has many."""
    return len(re.findall(_TURN, text))


def _tokens_in(text: bytes, start: bytes) -> Iterator[Span]:
    name, rest = _TOKENS[start]
    for token in re.finditer(re.escape(start) + rest, text):
        if not re.search(_SAMPLE, token[0]):
            yield token.start(), token.end(), name


def _open_at(pattern: bytes, text: bytes) -> int:
    begun = re.compile(pattern).search(text, max(len(text) - MAX_TOKEN_BYTES, 0))
    return begun.start() if begun else len(text)


def _keys_in(text: bytes) -> tuple[list[Span], int]:
    """Each line of a key is hidden by itself, so that what stands around the lines stays."""
    spans: list[Span] = []
    done = 0
    while head := re.compile(_KEY_HEAD).search(text, done):
        lines = list(_key_lines(text, head.end()))
        done = lines[-1][1] if lines else head.end()
        end = text.find(_KEY_END, done, done + MAX_GAP_BYTES)
        last = re.compile(_LAST_KEY_LINE).search(text, done, end) if lines and end >= 0 else None
        if last:
            lines.append((last.start(1), last.end(1), KEY_NAME))
        spans += lines
        if end < 0 and len(text) - done < MAX_GAP_BYTES + FULL_LINE_BYTES:
            return spans, head.start()
    return spans, _open_at(_OPEN_KEY_HEAD, text)


def _key_lines(text: bytes, done: int) -> Iterator[Span]:
    """Code that only names a key's head is followed by no such lines."""
    pattern = re.compile(_KEY_LINE)
    at = done
    while near := pattern.search(text, at, done + MAX_GAP_BYTES + FULL_LINE_BYTES):
        line = pattern.match(text, near.start()) or near  # to its real end
        if line.start() > done + MAX_GAP_BYTES or text.find(_KEY_END, done, line.start()) >= 0:
            return
        at = line.end()
        if len(line[0]) >= FULL_LINE_BYTES or count_turns(line[0]) * 4 >= len(line[0]):
            done = at
            yield line.start(), line.end(), KEY_NAME
