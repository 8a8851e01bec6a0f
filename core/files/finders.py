"""The two ways to list and search a folder: ripgrep, and without it git. They give the same results.

Both obey `.gitignore`, `.ignore` and `.rgignore`, inside a repository or not, take in hidden files, and leave out
`.git`, links and binary files. Names are relative to the folder.
"""

import os
import re
import select
import shutil
import stat
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

import regex

from ..errors import Refusal
from ..output.excerpts import compile_pattern, search
from ..wording.text import is_utf16, shorten
from .jobs import checkpoint
from .turns import turn

SEARCH_SECONDS = 30.0
POLL_MS = 50  # how soon a silent program is ended, once its search is cancelled
READ_BYTES = 256 << 10
MAX_SEARCHED_BYTES = 64 << 20  # of one file
SMALL_FILE_BYTES = 16 << 10
FILES_PER_TURN = 200
MAX_LISTING_BYTES = 64 << 20  # of all names together
SHOWN_LINE_CHARS = 300
SHOWN_ERROR_CHARS = 400
SNIFFED_BYTES = 64 << 10
_TOO_SLOW = f"The search took over {SEARCH_SECONDS:.0f} s. Give a narrower `path`."
_OWN_IGNORE_FILES = (".ignore", ".rgignore")
_GLOB_MARK, _ESCAPED = re.compile(r"[*?[\\]"), r"\\\g<0>"
_RIPGREP_LINE = re.compile(rb"(?:^|(?<=\n))\./((?:[^\0\n]|\n(?!\./))*)\0(\d+):(.*)\n")
_RIPGREP_COUNT = re.compile(rb"\./([^\0]*)\0(\d+)\r?\n")
_RIPGREP_SKIP = re.compile(rb"ignoring \./(.*): \d+ bytes$")


class Query(NamedTuple):
    text: str
    is_regex: bool
    case_sensitive: bool
    endings: tuple[str, ...] = ()  # in any case; no other file is wanted, so none need be read

    def compiled(self) -> regex.Pattern[str]:
        source = self.text if self.is_regex else regex.escape(self.text)
        return compile_pattern("query", source, ignore_case=not self.case_sensitive)


class Match(NamedTuple):
    name: str
    line: int
    text: str


def in_order(name: str) -> bytes:
    """As ripgrep sorts: folder by folder."""
    return name.encode(errors="surrogateescape").replace(b"/", b"\0")


class Finder:
    """`only` names the one file of the folder to look at."""

    def __init__(self, folder: str, only: str | None, environment: Mapping[str, str]) -> None:
        self._folder, self._only = Path(folder), only
        self._environment = {name: value for name, value in environment.items() if not name.startswith("GIT_")}
        self._ripgrep = shutil.which("rg", path=environment["PATH"])
        self._repository = next((up for up in (self._folder, *self._folder.parents) if (up / ".git").exists()), None)
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self.too_large: set[str] = set()  # the wanted files that `matches` has skipped so far
        if not (self._ripgrep or shutil.which("git", path=environment["PATH"])):
            raise Refusal("Searching needs ripgrep or git, and neither is on PATH. Install one.")

    def names(self, endings: tuple[str, ...] = ()) -> list[str]:
        """With `endings`, files that have none of those extensions may be left out."""
        if self._only:
            return [self._only]
        if self._ripgrep:
            return self._listed(self._ripgrep_with("--files", *_only_endings(endings)), self._folder)
        return [name for name in self._names_by_git if self._is_regular(name)]

    def matches(self, query: Query, wanted: Callable[[str], bool], *, ordered: bool) -> Iterator[Match]:
        """In any order unless `ordered`, which is slower."""
        if self._only and (self._folder / self._only).stat().st_size > MAX_SEARCHED_BYTES:
            limit = f"the limit of {MAX_SEARCHED_BYTES >> 20} MB for a search"
            raise Refusal(f"{self._only} is over {limit}. Use a command, such as grep.")
        if self._ripgrep:
            return self._matches_by_ripgrep(query, wanted, ordered)
        pattern = query.compiled()
        names = [self._only] if self._only else self._names_by_git
        if endings := tuple(f".{ending}".casefold() for ending in query.endings):
            names = [name for name in names if name.casefold().endswith(endings)]
        likely = filter(wanted, self._sifted(names, pattern))
        return (match for name in likely for match in self._matches_in(name, pattern))

    def counts(self, query: Query, wanted: Callable[[str], bool]) -> dict[str, int]:
        """How many lines match, for each file that has one."""
        if not self._ripgrep or self._only:
            return Counter(match.name for match in self.matches(query, wanted, ordered=False))
        listing = b"".join(self._by_ripgrep(query, wanted, "--count", "--with-filename"))
        found = ((os.fsdecode(name), int(lines)) for name, lines in _RIPGREP_COUNT.findall(listing))
        return {name: lines for name, lines in found if wanted(name)}

    def text_of(self, name: str) -> str:
        """As it is searched."""
        with suppress(OSError):
            size = os.lstat(path := f"{self._folder}/{name}").st_size
            return _searchable_text(_read(path, min(size, MAX_SEARCHED_BYTES) or READ_BYTES))
        return ""

    def _ripgrep_with(self, *options: str) -> list[str]:
        usual = ("--no-config", "--no-messages", "--no-ignore-messages", "--hidden", "--null", "--glob=!.git")
        outside = [] if self._repository else ["--no-require-git"]
        return [str(self._ripgrep), *usual, *outside, *options, "--", f"./{self._only or ''}"]

    def _by_ripgrep(self, query: Query, wanted: Callable[[str], bool], *options: str) -> Iterator[bytes]:
        def note_skipped(messages: IO[bytes]) -> None:
            skipped = (os.fsdecode(found[1]) for found in map(_RIPGREP_SKIP.search, messages) if found)
            self.too_large.update(filter(wanted, skipped))

        # Only its debug messages name what it skips. They also name each file with another ending, which makes such a
        # search seven times slower, so that one skips nothing.
        limit = [] if query.endings or self._only else [f"--max-filesize={MAX_SEARCHED_BYTES}", "--debug"]
        command = self._ripgrep_with(
            *("--crlf", *limit, *options),
            "--engine=auto" if query.is_regex else "--fixed-strings",
            "--case-sensitive" if query.case_sensitive else "--ignore-case",
            *_only_endings(query.endings),
            f"--regexp={query.text}",
        )
        return self._output(command, self._folder, note_skipped)

    def _matches_by_ripgrep(self, query: Query, wanted: Callable[[str], bool], ordered: bool) -> Iterator[Match]:
        options = (
            *("--line-number", "--with-filename", "--no-heading", "--sort=path" if ordered else "--sort=none"),
            *(f"--max-columns={SHOWN_LINE_CHARS * 4}", "--max-columns-preview"),
        )
        rest = b""
        for block in self._by_ripgrep(query, wanted, *options):
            rest, done = rest + block, 0
            for found in _RIPGREP_LINE.finditer(rest):
                if wanted(name := os.fsdecode(found[1])):
                    yield _match(name, int(found[2]), found[3].decode(errors="replace"))
                done = found.end()
            rest = rest[done:]

    @cached_property
    def _names_by_git(self) -> list[str]:
        """In order, links included. Git gets an empty repository, so that the searched one's settings do not count."""
        ignore_files = (".gitignore", *_OWN_IGNORE_FILES)
        above = [up for up in self._folder.parents if any((up / name).exists() for name in ignore_files)]
        top = self._repository or (above[-1] if above else self._folder)
        with tempfile.TemporaryDirectory() as empty:
            list(self._output(["git", "init", "--quiet", "--bare", "--template=", empty], Path("/")))
            return sorted(self._unignored(empty, top, self._folder), key=in_order)

    def _unignored(self, empty: str, top: Path, folder: Path) -> list[str]:
        git = ["git", f"--git-dir={empty}", f"--work-tree={top}", "ls-files", "--others", "-z"]
        way = folder.relative_to(top)  # a folder that is asked for by name is searched even if it is ignored
        git += [f"--exclude=!/{_GLOB_MARK.sub(_ESCAPED, str(step))}/" for step in (way, *way.parents) if step.name]
        private = [f"--exclude-from={path}" for path in [top / ".git/info/exclude"] if path.is_file()]
        names = self._listed([*git, "--exclude-standard", *private], folder)
        for own in _OWN_IGNORE_FILES:
            if any((up / own).exists() for up in folder.parents) or any(name.endswith(own) for name in names):
                kept = set(self._listed([*git, f"--exclude-per-directory={own}"], folder))
                names = [name for name in names if name in kept]
        for nested in [name for name in names if name.endswith("/")]:  # git does not look into another repository
            names += (nested + inner for inner in self._unignored(empty, folder / nested, folder / nested))
        return names

    def _check(self) -> None:
        checkpoint()
        if time.monotonic() > self._deadline:
            raise Refusal(_TOO_SLOW)

    def _is_regular(self, name: str) -> bool:
        self._check()
        with suppress(OSError):
            return stat.S_ISREG(os.lstat(f"{self._folder}/{name}").st_mode)
        return False

    def _sifted(self, names: list[str], pattern: regex.Pattern[str]) -> Iterator[str]:
        """Without the small files that have no match. That is quicker to see than whether a file is wanted."""
        for first in range(0, len(names), FILES_PER_TURN):
            with turn() as waited:
                self._deadline += waited  # or searches that each fit the limit all miss it together
                kept = [name for name in names[first : first + FILES_PER_TURN] if self._may_match(name, pattern)]
            yield from kept

    def _may_match(self, name: str, pattern: regex.Pattern[str]) -> bool:
        self._check()
        start = _read(f"{self._folder}/{name}", SMALL_FILE_BYTES)
        with suppress(Refusal):  # a pattern that is too slow matters only in a file that is wanted
            return len(start) == SMALL_FILE_BYTES or bool(search(pattern, _searchable_text(start)))
        return True

    def _matches_in(self, name: str, pattern: regex.Pattern[str]) -> Iterator[Match]:
        self._check()
        text = ""
        with suppress(OSError):
            if (size := os.lstat(path := f"{self._folder}/{name}").st_size) > MAX_SEARCHED_BYTES:
                self.too_large.add(name)
            else:
                text = _searchable_text(_read(path, size or READ_BYTES))  # those in /proc claim to be empty
        number, start = 1, 0
        while start < len(text) and (found := search(pattern, text, start)):
            self._check()
            number += text.count("\n", start, found.start())
            start = text.rfind("\n", 0, found.start()) + 1
            end = text.find("\n", start) + 1 or len(text)
            if start < end and search(pattern, line := text[start:end].removesuffix("\n")):  # no match spans lines
                yield _match(name, number, line)
            number, start = number + 1, end

    def _listed(self, command: list[str], folder: Path) -> list[str]:
        listing = bytearray(b"\0")
        for block in self._output(command, folder):
            listing += block
            if len(listing) > MAX_LISTING_BYTES:
                raise Refusal("There are too many files to list. Give a narrower `path`.")
        return list(filter(None, os.fsdecode(bytes(listing)).replace("\0./", "\0").split("\0")))

    def _output(
        self, command: list[str], folder: Path, read_messages: Callable[[IO[bytes]], None] = lambda _: None
    ) -> Iterator[bytes]:
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=folder,
                env=self._environment,
            ) as process,
        ):
            assert process.stdout
            readable = select.poll()
            readable.register(process.stdout, select.POLLIN)
            try:
                while block := self._next_block(readable, process.stdout.fileno()):
                    yield block
                code = process.wait()
            finally:
                process.kill()
                process.wait()
                errors.seek(0)
                read_messages(errors)
            if code < 0:
                raise Refusal(f"The search was ended by signal {-code}. Send it again.")
            if code > 1 and "--debug" in command:  # its complaint is lost among the messages, so it is asked again
                yield from self._output(["--max-depth=0" if word == "--debug" else word for word in command], folder)
                return
            errors.seek(0)
            complaint = " ".join(errors.read(READ_BYTES).decode(errors="replace").replace("~~", "").split())
            if code > 1 and complaint and "No files were searched" not in complaint:
                cause = "`query` is not a valid regular expression" if "regex" in complaint else "The search failed"
                raise Refusal(f"{cause}: {shorten(complaint, SHOWN_ERROR_CHARS)}")

    def _next_block(self, readable: "select.poll", pipe: int) -> bytes:
        self._check()
        while not readable.poll(POLL_MS):
            self._check()
        return os.read(pipe, READ_BYTES)


def _read(path: str, max_bytes: int) -> bytes:
    """Empty for a link, or a file that cannot be read."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.read(file, max_bytes)
        finally:
            os.close(file)
    except OSError:
        return b""


def _searchable_text(data: bytes) -> str:
    """Empty for a binary file."""
    text = data.decode("utf-16" if is_utf16(data) else "utf-8-sig", "replace").replace("\r\n", "\n")  # as ripgrep does
    return "" if "\0" in text[:SNIFFED_BYTES] else text


def _match(name: str, number: int, line: str) -> Match:
    return Match(name, number, shorten(line.removesuffix("\r"), SHOWN_LINE_CHARS))


def _only_endings(endings: tuple[str, ...]) -> list[str]:
    """As a file type, since ripgrep's `--glob` would bring ignored files back."""
    if not endings:
        return []
    any_case = ("".join(f"[{letter.lower()}{letter.upper()}]" for letter in ending) for ending in endings)
    return [f"--type-add=wanted:*.{ending}" for ending in any_case] + ["--type=wanted"]
