"""Which files a git command would remove or overwrite, where git has no copy of them."""

import codecs
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .effects import GitChange
from .reading.options import Options
from .repository import Repository

_VALUED = "-b -B -c -C -e -m -s --exclude --message --source --orphan --pathspec-from-file"
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")


class Taken(NamedTuple):
    path: str  # absolute
    is_overwritten: bool = False
    is_sure: bool = True
    spares_git: bool = False


def find(change: GitChange, open_repository: Callable[[str], Repository]) -> list[Taken]:
    """Raises `NoAnswerError`."""
    options = Options(change.arguments, _VALUED)
    if not _may_take_files(change.command, options):
        return []
    git = open_repository(change.cwd)
    if change.command == "worktree":
        return list(_in_work_tree(git, change.cwd, options, open_repository))
    if change.command == "clean":
        return list(_cleaned(git, change, options))
    top = git.run("rev-parse", "--show-toplevel")
    return [one._replace(path=os.path.join(top, one.path)) for one in _replaced(git, change.command, options)]


COMMANDS = frozenset({"checkout", "switch", "restore", "reset", "clean", "stash", "rm", "worktree"})


def _may_take_files(command: str, options: Options) -> bool:
    """Spares the everyday forms the time that git takes to answer."""
    match command:
        case "checkout" | "switch":
            return bool(options.operands) or options.has("-f --force --pathspec-from-file")
        case "restore":
            return options.has("-W --worktree") or not options.has("-S --staged")
        case "reset":
            return options.has("--hard --merge --keep")
        case "stash":
            return options.has_separator or options.first_operand("push") in ("push", "save")
        case "worktree":
            return options.operands[:1] == ["remove"] and len(options.operands) > 1
    return not options.has("-n --dry-run --cached")


def _replaced(git: Repository, command: str, options: Options) -> Iterator[Taken]:
    """Relative to the top of the work tree."""
    if command == "stash":  # git keeps these, but the step's undo does not look there
        untracked = "all" if options.has("-u -a --include-untracked --all") else "no"
        names = (entry[3:] for entry in git.entries(*_STATUS, f"--untracked-files={untracked}"))
        yield from (Taken(name, is_overwritten=True, is_sure=False) for name in names)
        return
    paths = options.operands
    source = options.first_value("-s --source", "")
    commit = git.commit(source) if source else ""
    if command in ("checkout", "switch", "reset") and paths:
        commit = git.commit("@{-1}" if paths[0] == "-" else paths[0])
        if commit or command != "checkout":
            paths = paths[1:]
    is_forced = options.has("-f --force --discard-changes --hard --merge --pathspec-from-file")
    if is_forced or (paths and command != "rm"):
        yield from (Taken(name, is_overwritten=True) for name in _changed(git, paths))
    if commit:  # git writes over an ignored file without a word, and if forced over any untracked one
        tracked_there = ("diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D", commit)
        yield from (Taken(name, is_overwritten=True) for name in git.entries(*tracked_there, "--", *paths))


def _changed(git: Repository, paths: list[str]) -> set[str]:
    changed = {entry[3:] for entry in git.entries(*_STATUS, "--untracked-files=no", "--", *paths)}
    listed = git.entries("ls-files", "-z", "-v", "--full-name", "--", *(paths or [":/"]))
    # H is a plain file of the index. With any other tag, git may have been told not to look at it.
    return changed | {entry[2:] for entry in listed if entry[0] != "H"}


def _cleaned(git: Repository, change: GitChange, options: Options) -> Iterator[Taken]:
    flags = [name for name, _ in options.given if name in ("-d", "-x", "-X", "-f", "--force")]
    flags += [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
    for name in would_clean(git, flags, options.operands):
        yield Taken(os.path.join(change.cwd, name))
    if change.follows_changes:  # such as one to `.gitignore`
        for name in would_clean(git, ["-d", "-x"], options.operands):
            yield Taken(os.path.join(change.cwd, name), is_sure=False)


def would_clean(git: Repository, flags: list[str], paths: list[str]) -> list[str]:
    lines = git.run("clean", "--dry-run", *flags, "--", *paths).split("\n")
    return [_unquoted(line.removeprefix("Would remove ")) for line in lines if line.startswith("Would remove ")]


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))


def _in_work_tree(
    git: Repository, cwd: str, options: Options, open_repository: Callable[[str], Repository]
) -> Iterator[Taken]:
    """git takes a work tree's path, or the end of it. Ignored files do not keep it from removing one."""
    given = options.operands[1]
    lines = git.run("worktree", "list", "--porcelain").split("\n")
    folders = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    for folder in folders[1:]:
        is_meant = folder.endswith(f"/{given}") or folder == os.path.realpath(os.path.join(cwd, given))
        if is_meant and os.path.isdir(folder):
            entries = open_repository(folder).entries(*_STATUS, "--ignored", "--untracked-files=normal")
            yield Taken(folder, is_sure=False, spares_git=True)  # so that an undo has a folder to put them in
            for entry in entries:
                yield Taken(os.path.join(folder, entry[3:]), is_sure=entry[0] == "!" or options.has("-f --force"))
