"""What a line or an edit does to this machine's files, as far as its words tell. `casualties` holds that to the disk.

A pattern is an absolute path. It may have wildcards, or be `root/<unknown>/name` for what `find` would name.
"""

from typing import Literal, NamedTuple

from .reading.parts import UNKNOWN

SEARCH = f"/{UNKNOWN}/"


class Harm(NamedTuple):
    """What is at `pattern` is removed or overwritten."""

    pattern: str
    is_overwritten: bool = False  # written into, and not only unlinked
    takes_folders: bool = False
    is_sure: bool = True  # or else the bytes may well survive: worth keeping, but no reason to ask
    is_guess: bool = False  # it does destroy something, and `pattern` is all that this may be


Leaves = Literal["copy", "original", "hard link", "symbolic link"]


class Copy(NamedTuple):
    """A copy, a move or a link, which replaces what is already at the other end."""

    sources: tuple[str, ...]
    target: str
    is_overwritten: bool = False
    goes_into_folder: bool = True  # if the target is one
    is_sync: bool = False  # as rsync does it: `a/` means what is in it, and equal files are passed over
    deletes: bool = False  # what the source does not have
    excluded: tuple[str, ...] = ()
    leaves: Leaves = "copy"  # at the other end
    replaces: bool = True
    is_folder_made: bool = False  # the target, by an earlier part of the line


class Unpack(NamedTuple):
    """Only the archive knows which files that replaces."""

    archive: str
    folder: str
    members: tuple[str, ...] = ()  # or else all
    stripped: int = 0  # leading folders of each name
    is_flat: bool = False
    is_overwritten: bool = False


class GitChange(NamedTuple):
    """Only git knows which files that takes."""

    cwd: str
    command: str
    arguments: tuple[str, ...]
    follows_changes: bool = False  # so what git says now may no longer hold then


Effect = Harm | Copy | Unpack | GitChange


def place_of(effect: Effect) -> str:
    if isinstance(effect, Harm):
        return effect.pattern.partition(SEARCH)[0]
    if isinstance(effect, Unpack):
        return effect.folder
    return effect.target if isinstance(effect, Copy) else effect.cwd


class Effects(NamedTuple):
    destructive: tuple[Effect, ...] = ()
    named: tuple[str, ...] = ()  # what it writes, removes, or gives to a program that may do either

    def plus(self, other: "Effects") -> "Effects":
        return Effects(self.destructive + other.destructive, self.named + other.named)


NO_EFFECTS = Effects()


def of_edit(*paths: str) -> Effects:
    return Effects(tuple(Harm(path, is_overwritten=True) for path in paths), paths)
