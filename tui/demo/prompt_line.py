"""The line at which the demo's hosted agent reads a task. Like a real client, it takes a paste as text."""

import codecs
import os
import re
import sys
import tty
from collections.abc import Iterator

SIGN = "\x1b[1;36m\u276f\x1b[m "  # as Claude Code's, by which the daemon knows an empty line
MAX_TASK_CHARS = 20_000
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(\[[0-?]*)?\Z")


def tasks() -> Iterator[str]:
    """Each line that is entered, until ctrl+d."""
    tty.setcbreak(sys.stdin)
    _show(f"\x1b[?2004h{SIGN}")
    draft = ""
    is_pasting = False
    for key in _keys():
        is_enter = key in ("\r", "\n")
        if key in (_PASTE_START, _PASTE_END):
            is_pasting = key == _PASTE_START
        elif key == "\x04":
            return
        elif is_enter and not is_pasting:
            if draft.strip():
                _show("\n")
                yield draft.strip()
                draft = ""
                _show(f"\n{SIGN}")
        elif key in ("\x7f", "\b"):
            if draft and not draft.endswith("\n"):
                draft = draft[:-1]
                _show("\b \b")
        elif (is_enter or key.isprintable()) and len(draft) < MAX_TASK_CHARS:
            draft += "\n" if is_enter else key
            _show("\n  " if is_enter else key)


def _keys() -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = ""
    while data := os.read(sys.stdin.fileno(), 4096):
        text += decoder.decode(data)
        unfinished = _UNFINISHED.search(text)
        end = unfinished.start() if unfinished else len(text)
        yield from _KEY.findall(text[:end])
        text = text[end:]


def _show(text: str) -> None:
    print(text, end="", flush=True)
