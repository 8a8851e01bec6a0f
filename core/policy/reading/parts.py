"""What a command line is made of, once its syntax has been looked through.

A word is a string with its quotes off. Where a piece of it is not known until the line runs, `UNKNOWN` stands in
its place: a NUL, which no real command can hold.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

UNKNOWN = "\0"
UNKNOWN_NAME = "runs a command whose name is not known until it runs"
_SYSTEM_FOLDERS = {"", "/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}


class Stream(NamedTuple):
    """What is known of the text that a command reads or prints."""

    text: str = UNKNOWN
    item: str = UNKNOWN  # what one line of it looks like, such as `src/<unknown>` for `find src`
    connected: bool = False  # it comes from a pipe or a here-document, not from a terminal or a file
    downloaded: bool = False
    file: str = ""  # whose content it is
    is_document: bool = False  # it stands in the line, after `<<` or `<<<`


class Origin(NamedTuple):
    text: str  # the part as it is written
    outermost: str  # the part of the line itself that holds it
    nested: bool  # inside a substitution, a function, `bash -c`, `xargs` or the like
    is_elsewhere: bool = False  # in a container, or on another machine
    is_remote: bool = False  # behind `ssh`: judged as strictly as if it ran here, but its files are not on this disk


@dataclass(frozen=True, slots=True)
class Run:
    """One program that would be started."""

    origin: Origin
    words: tuple[str, ...]  # without wrappers such as `env` and `timeout`
    written: tuple[str, ...]  # with them
    cwd: str
    variables: tuple[str, ...] = ()  # the names that are set for it
    stdin: Stream = Stream()  # noqa: RUF009 - immutable
    is_wrapper: bool = False  # it only starts the next part, but matters itself, as `sudo` does
    output: tuple[str, ...] = ()  # what gets it, as written: its redirections, or the next commands of its pipeline
    program: str = field(init=False, repr=False, compare=False)  # kept, since every table asks for it

    def __post_init__(self) -> None:
        object.__setattr__(self, "program", program_name(self.words[0]))


@dataclass(frozen=True, slots=True)
class Redirection:
    origin: Origin
    path: str
    cwd: str
    writes: bool
    appends: bool = False


@dataclass(frozen=True, slots=True)
class Assignment:
    origin: Origin
    name: str


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something that cannot be looked through."""

    origin: Origin
    does: str


Part = Run | Redirection | Assignment | Doubt


def word_set(text: str) -> frozenset[str]:
    """For tables, which read best as plain words."""
    return frozenset(text.split())


def as_script(command: Sequence[str]) -> str:
    """A command that a tool is given, as words or as one text."""
    if " " in command[0]:
        return command[0]
    return shlex.join(command)


def program_name(word: str) -> str:
    """In lower case, since macOS finds `RM` too."""
    return word.rpartition("/")[2].lower()


def is_plain_name(word: str) -> bool:
    """A program that is found on PATH or in a system folder, and so is not the project's own file of that name."""
    return word.rpartition("/")[0] in _SYSTEM_FOLDERS
