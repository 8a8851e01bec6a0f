"""What a line or an edit does to this machine's files, as far as its words tell. `casualties` holds that to the disk.

A pattern is an absolute path. It may have wildcards, or be `root/<unknown>/name` for what `find` would name.
"""

from typing import NamedTuple

from .reading.parts import UNKNOWN

SEARCH = f"/{UNKNOWN}/"


class Harm(NamedTuple):
    """What is at `pattern` is removed or overwritten."""

    pattern: str
    is_overwritten: bool = False  # written into, and not only unlinked
    takes_folders: bool = False
    is_sure: bool = True  # or else the bytes may well survive: worth keeping, but no reason to ask


class Copy(NamedTuple):
    """A copy, a move or a link, which replaces what is already at the other end."""

    sources: tuple[str, ...]
    target: str
    is_overwritten: bool = False
    goes_into_folder: bool = True  # if the target is one
    is_sync: bool = False  # as rsync does it: `a/` means what is in it, and equal files are passed over
    deletes: bool = False  # what the source does not have
    excluded: tuple[str, ...] = ()


class GitChange(NamedTuple):
    """Only git knows which files that takes."""

    cwd: str
    command: str
    arguments: tuple[str, ...]
    follows_changes: bool = False  # so what git says now may no longer hold then


Effect = Harm | Copy | GitChange


class Effects(NamedTuple):
    destructive: tuple[Effect, ...] = ()
    named: tuple[str, ...] = ()  # what it writes, removes, or gives to a program that may do either

    def plus(self, other: "Effects") -> "Effects":
        return Effects(self.destructive + other.destructive, self.named + other.named)


NO_EFFECTS = Effects()


def of_edit(*paths: str) -> Effects:
    return Effects(tuple(Harm(path, is_overwritten=True) for path in paths), paths)
