"""The scripts that a command would run, as far as they can be read: files, and a project's named tasks."""

import glob
import json
import os
import re
import shlex
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, islice, product
from typing import NamedTuple

from .inline import language_of
from .reading import recipes
from .reading.options import Options
from .reading.parts import UNKNOWN, Run, Stream, is_plain_name, program_name, word_set
from .reading.shell_state import join
from .reading.wrappers import SHELLS
from .verdict import Reach, Risk

MAX_BYTES = 256 << 10
MAX_INCLUDES = 8
_PACKAGE_RUNNERS = word_set("npm pnpm yarn bun run-s run-p npm-run-all")
RUNNERS = _PACKAGE_RUNNERS | {"make", "gmake", "just"}
_FOLDER_OPTIONS = "--prefix -C --cwd --dir -w --workspace"
MAX_MEMBERS = 100
_MEMBER_FOLDERS = ("*/", "packages/*/", "apps/*/", "services/*/", "libs/*/")
_INCLUDE = re.compile(r"(?m)^-?include +([\w./-]+) *$")
_SHEBANG = re.compile(r"#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(\S+)")
_SOURCES = word_set("src source app apps tests test docs data migrations packages")  # no build ever makes these


class Body(NamedTuple):
    name: str  # for the card
    text: str | None  # None for a task that cannot be found
    cwd: str
    words: Sequence[str] = ()  # $0, $1 and so on; or the task, as it was called
    language: str | None = None  # unless it is the shell's
    is_new: bool = False  # the line itself writes it
    is_download: bool = False


def bodies_of(run: Run, written: Mapping[str, Stream], home: str) -> Iterator[Body]:
    if run.origin.is_elsewhere or run.is_wrapper:
        return
    if UNKNOWN in run.cwd and not run.words[0].startswith("/") and run.program in RUNNERS:
        return
    if run.program in _PACKAGE_RUNNERS:
        yield from _of_package(run)
    elif run.program in RUNNERS:
        yield from _of_recipes(run, home)
    if words := _script_words(run):
        yield from _of_file(run, words, written)


def is_plain(risk: Risk, body: Body, workspace: str) -> bool:
    """A project's scripts are full of variables, and tidy up after themselves. Neither asks."""
    if risk.reach is Reach.UNKNOWN:
        return False
    if risk.reach is not Reach.HERE:
        return True
    known = [path for path in risk.touches if UNKNOWN not in path and path.startswith(workspace)]
    if body.is_new:
        return bool(known) or not risk.touches
    names = (os.path.relpath(path.removesuffix("/*"), workspace) for path in known)
    return any(name in (".", *_SOURCES) and os.path.exists(os.path.join(workspace, name)) for name in names)


def read_text(path: str) -> str | None:
    """None unless it is an ordinary file of text. Of a long one, its start."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(os.stat(path).st_mode) and not path.startswith(("/proc/", "/sys/", "/dev/")):
            with open(path, "rb") as file:
                if b"\0" not in file.peek(512)[:512]:
                    return file.read(MAX_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return None


def runs_a_file(run: Run) -> bool:
    """Whether it runs a script by its path. That may do anything, and need not be readable."""
    return bool(_script_words(run)) and run.words[1:2] != ("-m",)


def _script_words(run: Run) -> Sequence[str]:
    """The script's path and its arguments."""
    is_shell = run.program in SHELLS or run.program in ("source", ".")
    if not (is_shell or language_of(run.program)):
        return run.words if "/" in run.words[0] and not is_plain_name(run.words[0]) else ()
    options = Options(run.words[1:], "-o -O --rcfile -W -X -r" if is_shell else "-c -e -m -W -X -r", up_to_operand=True)
    if is_shell and options.has("-c -n"):
        return ()
    return options.operands or [*filter(None, [run.stdin.file])]


def _of_file(run: Run, words: Sequence[str], written: Mapping[str, Stream]) -> Iterator[Body]:
    path, language = join(run.cwd, words[0]), language_of(run.program)
    if (new := written.get(path)) and new.file:  # a copy
        path = new.file
    elif new:
        shebang = _SHEBANG.match(new.text)
        language = language or (shebang and language_of(program_name(shebang[1])))
        yield Body(words[0], new.text, run.cwd, (path, *words[1:]), language, True, new.downloaded)
    if not language and (text := read_text(path)):
        shebang = _SHEBANG.match(text) if words is run.words else None
        if not shebang or program_name(shebang[1]) in SHELLS:
            yield Body(words[0], text, run.cwd, (path, *words[1:]))


def _of_package(run: Run) -> Iterator[Body]:
    options = Options(
        run.words[1:], f"{_FOLDER_OPTIONS} --filter -F" if run.program != "pnpm" else "-C --dir --filter -F"
    )
    first, *rest = options.operands or [""]
    members = options.values("--filter -F -w --workspace") + ["*"] * options.has("-r --recursive --workspaces")
    if first == "workspace" and len(rest) > 1:
        members, first, rest = rest[:1], rest[1], rest[2:]
    is_named = first in ("run", "run-script", "rum", "urn")
    if run.program not in ("npm", "pnpm", "yarn", "bun"):
        names, rest = options.operands, []
    elif is_named:
        names, rest = rest[:1], rest[1:]
    elif run.program != "npm" or first in ("test", "t", "start", "stop", "restart"):
        names = ["test" if first == "t" else first]
    else:
        return
    top = _package_above(join(run.cwd, next(iter(options.values(_FOLDER_OPTIONS)), ".")))
    packages = [*_members(top[0], members)] if members else []
    for (folder, scripts), name in product(packages or [top], filter(None, names)):
        if name not in scripts:
            if is_named:
                yield Body(name, None, run.cwd, (name,))
            elif run.program in ("pnpm", "yarn", "bun"):  # they also run an installed program by its name
                yield Body(name, None, run.cwd, run.words[run.words.index(first) :], language="program")
            continue
        for one in (f"pre{name}", name, f"post{name}"):
            if isinstance(text := scripts.get(one), str):
                yield Body(f"package.json's {one}", f"{text} {shlex.join(rest)}" if one == name else text, folder)


def _members(top: str, wanted: Sequence[str]) -> Iterator[tuple[str, dict[str, object]]]:
    """The packages of a monorepo that have one of these names."""
    for path in islice(
        chain(*(glob.iglob(f"{depth}package.json", root_dir=top) for depth in _MEMBER_FOLDERS)), MAX_MEMBERS
    ):
        name = re.search(r'"name"\s*:\s*"([^"]*)"', read_text(path := os.path.join(top, path)) or "")
        if name and any(
            fnmatchcase(one, pattern) for pattern in wanted for one in (name[1], name[1].rpartition("/")[2])
        ):
            yield _package_above(os.path.dirname(path))


def _package_above(folder: str) -> tuple[str, dict[str, object]]:
    while not os.access(path := os.path.join(folder, "package.json").replace(UNKNOWN, "?"), os.F_OK):
        if folder == (folder := os.path.dirname(folder)):
            return folder, {}
    with suppress(ValueError, AttributeError, RecursionError):
        if isinstance(scripts := json.loads(read_text(path) or "").get("scripts"), dict):
            return folder, scripts
    return folder, {}


def _of_recipes(run: Run, home: str) -> Iterator[Body]:
    is_just = run.program == "just"
    options = Options(run.words[1:], "-C --directory -f --file --makefile --justfile -d --working-directory -I -o -W")
    if options.has(
        "-n --dry-run --just-print -q --question --help --version"
        if not is_just
        else "-n --dry-run -l --list -s --show --help"
    ):
        return
    folder = join(run.cwd, os.path.join(".", *options.values("-C --directory -d --working-directory")))
    usual = ("justfile", "Justfile", ".justfile") if is_just else ("GNUmakefile", "makefile", "Makefile")
    goals = [word for word in options.operands if "=" not in word and (is_just or not word.isdigit())]
    given = {"HOME": home, "CURDIR": folder, "PWD": folder}
    given |= dict(word.split("=", 1) for word in options.operands if "=" in word)
    for name in options.values("-f --file --makefile --justfile") or usual:
        if text := read_text(os.path.join(folder, name)):
            text = _INCLUDE.sub(lambda found: read_text(os.path.join(folder, found[1])) or "", text, MAX_INCLUDES)
            if (script := (recipes.of_just if is_just else recipes.of_make)(text, goals, given)) is not None:
                yield Body(name, script, folder)
                return
            break
    yield from (Body(goal, None, folder, (goal,)) for goal in goals[: 1 if is_just else None])
