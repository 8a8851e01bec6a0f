"""File tools take paths from the client's start folder, while a model may think from where its shell is."""

import os
import unicodedata
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..wording.text import visible
from .paths import Target
from .tool import Context

MAX_LISTED_NAMES = 20_000  # of one folder


class Whereabouts:
    """Make it on the event loop. Its methods read the disk."""

    def __init__(self, context: Context, given: str, target: Target) -> None:
        self._given, self._target, self._show = given, target, context.show
        self._start_folder = context.start_folder
        self._start_name = context.start_folder if context.call.client.start_folder else "the workspace"
        shell = context.pool.working_shell(context.call.client) if given[:1] not in "/~" else None
        self._shell_id, self._cwd = (shell.id, shell.directory_now()) if shell else ("", context.start_folder)

    def of_miss(self) -> list[str]:
        """What may have been meant, if the path leads nowhere."""
        if os.path.lexists(self._target.path):
            return []
        notes = []
        if self._is_elsewhere and os.path.lexists(self._beside_shell):
            beside = self._show(self._beside_shell)
            notes.append(f"Paths start at {self._start_name}. Beside {self._shell_id} is {beside}.")
        if twin := _lookalike(Path(self._target.path)):
            shown = self._show(str(twin))
            spelled = "" if visible(shown) == shown else f" (with its odd characters spelled out: {visible(shown)})"
            notes.append(f"There is a name that looks the same: {shown}{spelled}.")
        return notes

    def of_new_file(self) -> list[str]:
        """Ask before it is written."""
        twin = _lookalike(Path(self._target.path))
        return [f"There already is a name that looks the same: {visible(self._show(str(twin)))}."] if twin else []

    def of_write(self) -> list[str]:
        if not self._is_elsewhere:
            return []
        why = f"paths start at {self._start_name}, and {self._shell_id} is in {self._cwd}"
        return [f"This went to {self._target.path}: {why}."]

    @property
    def _is_elsewhere(self) -> bool:
        return os.path.realpath(self._cwd) != os.path.realpath(self._start_folder)

    @property
    def _beside_shell(self) -> str:
        return os.path.normpath(os.path.join(self._cwd, self._given))


def _lookalike(path: Path) -> Path | None:
    """The path that is there if blanks, accents' forms and case do not count."""
    found = Path(path.anchor)
    for name in path.parts[1:]:
        if not os.path.lexists(found / name):
            wanted, twin = _plain(name), None
            with suppress(OSError), os.scandir(found) as entries:
                twin = next((one.name for one in islice(entries, MAX_LISTED_NAMES) if _plain(one.name) == wanted), None)
            if twin is None:
                return None
            name = twin
        found /= name
    return found


def _plain(name: str) -> str:
    letters = (letter for letter in unicodedata.normalize("NFKC", name) if unicodedata.category(letter) != "Cf")
    return " ".join("".join(letters).split()).casefold()
