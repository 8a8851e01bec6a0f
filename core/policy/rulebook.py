"""What is known of each tool: the shipped files in `rules/`, and a person's own.

A shipped entry is parsed only when its tool is first met, since parsing them all takes longer than many commands.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ..errors import Refusal
from ..settings.loading import Stamp, read_toml, stamp_of
from ..wording.problems import explain

SHIPPED = Path(__file__).parent / "rules"
OWN_FOLDER = "rules"  # in shellgate's home
REMEMBERED_NAMES = 200
_NAMES = re.compile(r"(?m)^names = \[([^\]]*)\]")
_SIDE_FILES = (".#", "._")  # how the names start of Emacs's locks, and of what macOS keeps beside a file


def _compiles(pattern: str) -> str:
    try:
        re.compile(f"(?:{pattern})")
        re.compile(pattern)  # `a)(b` is valid only inside a group
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"it is no regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Risky(_Table):
    does: str = Field(min_length=1)
    when: Pattern = ""
    needs: str = ""
    unless: str = ""
    has: Pattern = ""
    machine: bool = False
    ignores_dry_run: bool = False


class Runs(_Table):
    when: Pattern = ""
    skip: int = Field(default=0, ge=0)
    script: str = ""
    elsewhere: bool = True
    image: bool = False


class Statements(_Table):
    options: str = ""
    files: str = ""
    operands: bool = False


class Entry(_Table):
    """The keys are explained in the manual's page on rule files."""

    names: list[str] = Field(min_length=1)
    valued: str = ""
    long_options: bool = False
    dry_run: str = ""
    safe: Pattern = ""
    general: bool = True
    asks: list[str] = Field(default=[])
    allows: list[str] = Field(default=[])
    risky: list[Risky] = Field(default=[])
    runs: list[Runs] = Field(default=[])
    statements: Statements | None = None


class _File(_Table):
    tool: list[Entry] = Field(default=[])


class Rulebook:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._stamps: dict[str, Stamp] | str = {}
        self._files: dict[str, list[Entry]] = {}
        self._own: dict[str, list[Entry]] = {}
        self._found: dict[str, list[Entry]] = {}
        self.problems: dict[str, str] = {}  # by path, of the files or the folder that are broken now

    def entries(self, program: str) -> list[Entry]:
        if (known := self._found.get(program)) is None:
            known = self._look_up(program)
            self._found = {**self._found, program: known} if len(self._found) < REMEMBERED_NAMES else {}
        return known

    def _look_up(self, program: str) -> list[Entry]:
        name = program.partition("@")[0].removesuffix(".sh").removesuffix(".exe")
        name = name if name in _shipped() or name in self._own else name.rstrip("0123456789.-")  # as `pip3.12`
        return [*map(_parsed, _shipped().get(name, ())), *self._own.get(name, ())]

    def own(self) -> Iterator[Entry]:
        return (entry for entries in self._files.values() for entry in entries)

    def stamps(self) -> dict[str, Stamp] | str:
        """That of each of the person's files, by path. Or a sentence, if their folder cannot be read."""
        try:
            names = os.listdir(self.folder)
        except OSError as error:
            if isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.lexists(self.folder):
                return {}
            return f"{self.folder} cannot be read as a folder of rule files: {error.strerror}. Correct or remove it."
        wanted = [name for name in names if name.endswith(".toml") and not name.startswith(_SIDE_FILES)]
        paths = [os.path.join(self.folder, name) for name in wanted]
        return {path: stamp_of(path) for path in paths}

    def check(self) -> None:
        """Catches up, and refuses if anything is broken."""
        self.catch_up()
        if self.problems:
            raise Refusal(" ".join(self.problems.values()))

    def catch_up(self) -> None:
        """A broken file keeps its last good content, and so do all files of a folder that cannot be read."""
        stamps = self.stamps()
        if stamps == self._stamps:
            return
        if isinstance(stamps, str):
            self.problems = {self.folder: stamps}
            self._stamps = stamps
            return
        files, problems = {}, {}
        for path in sorted(stamps):
            try:
                files[path] = _read(Path(path))
            except Refusal as refusal:
                files[path], problems[path] = self._files.get(path, []), str(refusal)
        own: dict[str, list[Entry]] = {}
        for entry in (entry for entries in files.values() for entry in entries):
            for name in entry.names:
                own.setdefault(name.lower().removesuffix(".sh"), []).append(entry)
        self._files, self._own, self.problems, self._stamps = files, own, problems, stamps
        self._found = {}


@cache
def rulebook_of(gate_home: str) -> Rulebook:
    return Rulebook(os.path.join(gate_home, OWN_FOLDER))


def shipped() -> list[Entry]:
    return [entry for path in sorted(SHIPPED.glob("*.toml")) for entry in _read(path)]


def _read(path: Path) -> list[Entry]:
    try:
        return _File.model_validate(read_toml(path)).tool
    except ValidationError as error:
        raise Refusal(f"{path}: {explain(error, 'key', ())}") from None


@cache
def _shipped() -> dict[str, list[str]]:
    """The text of each name's entries."""
    found: dict[str, list[str]] = {}
    for path in sorted(SHIPPED.glob("*.toml")):
        for text in re.split(r"(?m)^(?=\[\[tool\]\])", path.read_text(encoding="utf-8")):
            for name in re.findall(r'"([^"]+)"', "".join(_NAMES.findall(text))):
                found.setdefault(name.removesuffix(".sh"), []).append(text)
    return found


@cache
def _parsed(text: str) -> Entry:
    return _File.model_validate(tomllib.loads(text)).tool[0]
