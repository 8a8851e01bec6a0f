"""Finds the model's command in what a client gives its shell. These forms are the clients' own, and may change."""

import hashlib
import re
import shlex
from typing import NamedTuple

_QUOTED = r"""'[^']*'(?:"'"'[^']*')*"""
_PATH = r"(?:[\w@%+=:,./-]+|'[^']*')"
_WORD = re.compile(r"""(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+""")
_CLAUDE = re.compile(
    rf"(?s)(?P<before>.*? && )?eval (?P<command>{_QUOTED}|{_PATH})(?: < /dev/null)? && pwd -P >\| {_PATH}"
)
_SWITCH = r"(?:\\builtin )?(?:shopt -u|setopt|unalias --|unset -f --)(?: '?\w+'?)+"
_GUARD = r"(?:[\w@%+=:,./-]+/rm-guard/\w+(?:/rm)?|'[^']*/rm-guard/\w+(?:/rm)?')"
_GUARD_STEP = (
    rf"""\\builtin test -x (?:{_GUARD}|/bin/sh)|PATH="/bin:\$\{{PATH-\}}" {_GUARD} -f >/dev/null"""
    rf"""|\\builtin export PATH={_GUARD}"\$\{{PATH:\+:\$PATH\}}"|\\builtin shopt -s checkhash"""
)
_CLAUDE_PREPARATION = re.compile(
    rf"(?:source (?P<snapshot>{_PATH}) 2>/dev/null \|\| true"
    rf"|\{{ {_SWITCH}(?:(?:;| \|\|) {_SWITCH})*; \}} >/dev/null 2>&1 \|\| true"
    rf"|export \w+={_PATH}(?: \w+={_PATH})*"
    rf"|\{{ \{{ (?:{_GUARD_STEP})(?: && (?:{_GUARD_STEP}))*; \}} 2>/dev/null \|\| :; \}}"
    rf"|\{{ 'eval' (?P<script>{_QUOTED}) 2>/dev/null \|\| :; \}}) && "
)
# By SHA-256: the script with which Claude Code drops relative folders from LD_LIBRARY_PATH.
_KNOWN_SCRIPTS = {"07c0acc57691241c0cb2a53d2ad818e40110eed2a600d1a5c331945d5c393995"}
_SNAPSHOT = re.compile(r"/shell-snapshots/snapshot-(bash|zsh)-[\w-]+\.sh\b")
_GEMINI = re.compile(
    r"(?s)shopt -u [a-z ]+; _bgpids_file=[^\n]+\n\(\n  trap [^\n]+ EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code"
)


class Unwrapped(NamedTuple):
    command: str  # the model's, or the whole wrapper if there is no telling
    candidates: list[str]  # what a hook may have been asked about, the likeliest first
    has_known_end: bool
    is_all: bool  # False: the wrapper has something beside the command that is not known to be harmless


def claude_code(wrapper: str) -> Unwrapped:
    if found := _CLAUDE.fullmatch(wrapper):
        command = found["command"]
        if command.startswith("'"):
            command = command[1:-1].replace("'\"'\"'", "'")
        return Unwrapped(command, [command], True, _is_known_preparation(found["before"] or ""))
    # In a form that we have never seen, the command is still one word: a quoted one, or what a shell is to run.
    arguments, quoted = [], []
    previous = ""
    for word in _WORD.findall(wrapper):
        unquoted = "".join(shlex.split(word))
        if previous in ("eval", "-c"):
            arguments.append(unquoted)
        elif word[0] in "'\"":
            quoted.append(unquoted)
        previous = unquoted
    command = arguments[-1] if arguments else wrapper
    return Unwrapped(command, [wrapper, *reversed(arguments), *reversed(quoted)], False, command == wrapper)


def shell_of(wrapper: str) -> str | None:
    """The shell that Claude Code's wrapper is written for, if it shows."""
    snapshot = _SNAPSHOT.search(wrapper)
    return snapshot[1] if snapshot else None


def _is_known_preparation(steps: str) -> bool:
    while step := _CLAUDE_PREPARATION.match(steps):
        if step["script"] and hashlib.sha256(step["script"].encode(errors="replace")).hexdigest() not in _KNOWN_SCRIPTS:
            return False
        if step["snapshot"] and not _SNAPSHOT.search(step["snapshot"]):
            return False
        steps = steps[step.end() :]
    return not steps


def gemini(wrapper: str) -> str | None:
    return found[1] if (found := _GEMINI.fullmatch(wrapper)) else None
