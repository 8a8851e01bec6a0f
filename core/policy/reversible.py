"""Whether what a line removes or overwrites can be had back, and so whether it may pass at run time."""

import glob
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from typing import NamedTuple

from ..settings.model import CommandRules
from .effects import Harm
from .files import Access, files_of
from .git import Git
from .inline import code_of, language_of
from .reading.parts import UNKNOWN, Part, Redirection, Run, word_set
from .reading.shell_state import join
from .scripts import read_text
from .verdict import REVERSIBLE, Level, Verdict
from .zones import Zones, within

MAX_ENTRIES = 50_000
BUT_FOR_GIT = "/\x01"  # after a path: the workspace's own `.git` is not touched
# Tools fill these again by themselves.
CACHES = word_set(
    "node_modules bower_components .venv venv .tox .nox __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis "
    ".cache .gradle .next .nuxt .turbo .parcel-cache .pnpm-store"
)
_BUILDS_IN_TARGET = ("Cargo.toml", "pom.xml")
_MOVERS = word_set("mv ln rename mount rsync")
_ONLY_MAKES_OR_REMOVES = word_set("mkdir touch rm rmdir unlink rimraf chmod find")
_MOVES_IN_CODE = re.compile(r"\b(?:move|rename|symlink)\w*\s*\(|\bos\.replace\(|\bmv\b")
_UNSETTLERS = word_set("mount rename shopt setopt")
_KNOWN_PART = re.compile(rf"/[^/]*[*?[{UNKNOWN}]")  # it is what comes before this


class Survey(NamedTuple):
    paths: list[str]  # in the workspace, and lost unless the history has them
    problem: str = ""  # why something else would be lost, as the end of a sentence


def survey(touched: Sequence[str], work_folders: Sequence[str]) -> Survey:
    """Reads the disk. A path may have wildcards, or be `root/<unknown>/name` for what `find` would name."""
    found: list[str] = []
    for pattern in touched:
        spares_git = pattern != (pattern := pattern.removesuffix(BUT_FOR_GIT))
        root, is_search, name = pattern.partition(f"/{UNKNOWN}/")
        if UNKNOWN in root or "/" in name:
            return Survey(found, "some paths are not known until it runs")
        if "**" in pattern or ("[" in pattern and (is_search or not os.path.lexists(root))):
            return Survey(found, "what its pattern matches is not known for sure")
        for top in [root] if os.path.lexists(root) else glob.iglob(root, include_hidden=True):
            top = os.path.join(os.path.realpath(os.path.dirname(top)), os.path.basename(top))
            workspace = next((folder for folder in work_folders if within(top, folder)), "")
            if not workspace:
                return Survey(found, "it reaches outside the workspace")
            wanted = name.replace(UNKNOWN, "*") if is_search else "*"
            if problem := _walk(top, wanted, workspace, found, spares_git):
                return Survey(found, problem)
    return Survey(found)


def _walk(top: str, wanted: str, workspace: str, found: list[str], spares_git: bool) -> str:
    above = top[len(workspace) :].split("/")[:-1]
    if ".git" in above:
        return "git's own data is not kept"
    folders = (os.path.join(workspace, *above[: n + 1]) for n, name in enumerate(above) if name in CACHES)
    waiting, seen = [] if any(_is_cache(folder, workspace) for folder in folders) else [(top, False)], 0
    while waiting:
        path, is_taken = waiting.pop()
        name, is_folder = os.path.basename(path), os.path.isdir(path) and not os.path.islink(path)
        is_taken = is_taken or fnmatch(name.lower(), wanted.lower())
        if (seen := seen + 1) > MAX_ENTRIES:
            return "there are too many files to check"
        if (is_folder and path != workspace and _is_cache(path, workspace)) or (
            spares_git and path == f"{workspace}/.git"
        ):
            continue
        if is_taken and ".git" in path[len(workspace) :].split("/"):
            return "git's own data is not kept"
        found += [path] * (is_taken and path != workspace)
        try:
            waiting += ((os.path.join(path, one), is_taken) for one in os.listdir(path)) if is_folder else ()
        except OSError:
            return "a folder cannot be read"
    return ""


def _is_cache(path: str, workspace: str) -> bool:
    """Never a folder that has a file of git's, whatever its name."""
    folder, name = os.path.split(path)
    signs = {"target": [f"{folder}/{sign}" for sign in _BUILDS_IN_TARGET], "venv": [f"{path}/pyvenv.cfg"]}
    if not (any(map(os.path.exists, signs[name])) if name in signs else name in CACHES):
        return False
    link = (read_text(f"{workspace}/.git") or "gitdir: .git").removeprefix("gitdir: ").strip()  # as a worktree has
    with suppress(OSError, ValueError), open(os.path.join(workspace, link, "index"), "rb") as file:
        index = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return index.find(os.fsencode(os.path.relpath(path, workspace)) + b"/") < 0
    return True


def may_pass(verdict: Verdict) -> bool:
    """Whether it asks only about files, and so need not if those can be had back."""
    return verdict.level is Level.ASKS and bool(verdict.touches) and not (verdict.beyond_undo or verdict.kills)


def run_time_note(verdict: Verdict, rules: CommandRules, zones: Zones) -> str:
    """For whoever has no history: on what condition a line that asks would run with no card. Empty on none."""
    if verdict.level is not Level.ASKS or verdict.beyond_undo or rules.approval_mode == "always-ask":
        return ""
    conditions = []
    if verdict.touches:
        if survey(verdict.touches, zones.work_folders).problem:
            return ""
        if rules.approval_mode == "ask-when-irreversible":
            conditions.append("the history can keep its files")
        elif rules.ask_about_all_removals:
            return ""
        else:
            conditions.append("its files are an agent's, committed, ignored build output, or not there")
    if any(None in kill.selectors for kill in verdict.kills):
        return ""
    if verdict.kills:
        conditions.append("the agent started every process that it would hit")
    return f"It may pass at run time, if {', and if '.join(conditions)}." if conditions else ""


def passed(verdict: Verdict, rule: str = REVERSIBLE) -> Verdict:
    return Verdict(rule=rule, risks=verdict.risks, effects=verdict.effects)


def loses_nothing(verdict: Verdict, workspace: str) -> bool:
    """Where there is no history to ask. It counts what the line takes in ways that do not ask by themselves, too."""
    harms = (effect for effect in verdict.effects.destructive if isinstance(effect, Harm) and effect.is_sure)
    patterns = (harm.pattern for harm in harms if UNKNOWN not in harm.pattern)
    quiet = [path for path in map(os.path.normpath, patterns) if within(path, workspace) and os.path.isfile(path)]
    found = survey([*verdict.touches, *quiet], [workspace])
    return not (found.problem or found.paths)


def is_prepared(touched: Sequence[str], earlier: Sequence[Part]) -> bool:
    """Whether an earlier part of the line changes what is there, so that the disk does not tell."""
    writes = [write for part in earlier for write in _writes(part)]
    for pattern in (one.removesuffix(BUT_FOR_GIT) for one in touched):
        root = _KNOWN_PART.split(pattern)[0]
        for path, is_moved in writes:
            known = _KNOWN_PART.split(path)[0]
            if is_moved and (path.startswith(UNKNOWN) or within(root, known) or within(known, root)):
                return True
            is_inside = within(known, root) and (root == pattern or fnmatch(path, f"{pattern.replace(UNKNOWN, '*')}*"))
            if is_inside and os.path.lexists(root.replace(UNKNOWN, "?")):  # a folder that it makes holds only copies
                return True
    return False


def _writes(part: Part) -> Iterator[tuple[str, bool]]:
    """Where it puts something, and whether that is then its only copy, or a link."""
    if isinstance(part, Redirection) and part.writes:
        yield join(part.cwd, part.path), False
    if not isinstance(part, Run) or part.program in _ONLY_MAKES_OR_REMOVES:
        return
    brings_files = part.program == "git" and Git(part.words[1:], part.cwd).may_bring_files
    is_program = language_of(part.program) or "/" in part.words[0]
    sources = (read_text(join(part.cwd, word)) or "" for word in part.words[:3] if is_program)
    if brings_files or part.program in _UNSETTLERS or any(map(_MOVES_IN_CODE.search, (code_of(part) or "", *sources))):
        yield UNKNOWN, True
    is_mover = part.program in _MOVERS or "--remove-files" in part.words
    for access, path in files_of(part.program, part.words[1:]):
        if access is Access.WRITE or (access is Access.REPLACE and part.program == "ln"):
            yield join(part.cwd, path), is_mover
