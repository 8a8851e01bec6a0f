"""What a step is about to destroy, and what of that the history could not keep."""

from typing import NamedTuple


class Doomed(NamedTuple):
    path: str  # absolute: a file, a link, or a folder with all that is below it
    is_overwritten: bool = False  # it is written into, and not only unlinked or renamed over
    spares_git: bool = False  # the `.git` right in this folder is not touched
    may_be_made: bool = False  # outside the workspace, where nothing else would record that


class Unkept(NamedTuple):
    path: str  # absolute
    size: int  # 0 if it is not known
    why: str  # such as "the history is full"
