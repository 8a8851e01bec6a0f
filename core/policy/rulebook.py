"""What is known of each tool: the shipped files in `rules/`, and a person's own.

A shipped entry is parsed only when its tool is first met, since parsing them all takes longer than many commands.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import Refusal
from ..settings.loading import Stamp, read_toml, stamp_of
from ..wording.problems import explain

SHIPPED = Path(__file__).parent / "rules"
OWN_FOLDER = "rules"  # in shellgate's home
REMEMBERED_NAMES = 200
_NAMES = re.compile(r"(?m)^names = \[([^\]]*)\]")
_HAS_SECRETS = re.compile(r"(?m)^(?:secret = |\[\[tool\.secret\]\])")
_STEM = re.compile(r"(?<![\w-])[\w-]*[a-z]")  # of a program's name: without a folder, a version or an ending
_ON_SECRETS = {"names", "valued", "long_options", "secret", "recorded"}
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
    fallback: bool = False


class Runs(_Table):
    when: Pattern = ""
    skip: int = Field(default=0, ge=0)
    script: str = ""
    elsewhere: bool = True
    image: bool = False
    is_program: bool = False


class Statements(_Table):
    options: str = ""
    files: str = ""
    operands: bool = False
    is_code: bool = False


class Secret(_Table):
    when: Pattern = ""
    needs: str = ""
    options: str = ""
    joined: str = ""
    operands: list[int] | Literal["all"] = Field(default=[])
    input: bool = False
    after: Pattern = ""
    up_to_operand: bool = False

    @model_validator(mode="after")
    def _names_an_argument(self) -> Self:
        if not (self.options or self.joined or self.operands or self.input):
            raise ValueError("it needs one of options, joined, operands and input")
        if self.operands != "all" and 0 in self.operands:
            raise ValueError("operands are counted from 1, or from -1 for the last")
        return self


class Entry(_Table):
    """The keys are explained in the manual's page on rule files."""

    names: list[str] = Field(min_length=1)
    valued: str = ""
    long_options: bool = False
    dry_run: str = ""
    dry_run_in: Pattern | None = None
    endpoint: str = ""
    safe: Pattern = ""
    general: bool = True
    asks: list[str] = Field(default=[])
    allows: list[str] = Field(default=[])
    risky: list[Risky] = Field(default=[])
    runs: list[Runs] = Field(default=[])
    statements: Statements | None = None
    secret: list[Secret] = Field(default=[])
    recorded: list[str] = Field(default=[])

    @property
    def judges(self) -> bool:
        """One that only says which arguments are secret has no say in whether a command asks."""
        return not (self.secret and self.model_fields_set <= _ON_SECRETS)


class _File(_Table):
    tool: list[Entry] = Field(default=[])


class Rulebook:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._stamps: dict[str, Stamp] | str = {}
        self._files: dict[str, list[Entry]] = {}
        self._own: dict[str, list[Entry]] = {}
        self._found: dict[str, list[Entry]] = {}
        self._own_with_secrets: frozenset[str] = frozenset()  # stems
        self.revision = 0  # goes up whenever the entries may have changed
        self.problems: dict[str, str] = {}  # by path, of the files or the folder that are broken now

    def entries(self, program: str) -> list[Entry]:
        if (known := self._found.get(program)) is None:
            known = [entry for entry in self._look_up(program) if entry.judges]
            self._found = {**self._found, program: known} if len(self._found) < REMEMBERED_NAMES else {}
        return known

    def may_name_secrets(self, text: str) -> bool:
        """Whether any word in it could be a program that has secret arguments. Quick, since every record asks."""
        stems = _STEM.findall(text.lower())
        return not (_shipped_with_secrets().isdisjoint(stems) and self._own_with_secrets.isdisjoint(stems))

    def entries_on_secrets(self, program: str) -> list[Entry]:
        """All of a program's entries, if any of them has secret arguments."""
        entries = self._look_up(program) if self.may_name_secrets(program) else []
        return entries if any(entry.secret for entry in entries) else []

    def _look_up(self, program: str) -> list[Entry]:
        name = program.partition("@")[0].removesuffix(".sh").removesuffix(".exe")
        name = name if name in _shipped() or name in self._own else name.rstrip("0123456789.-")  # as `pip3.12`
        name = name if name in _shipped() or name in self._own else name.removesuffix("-cli").removesuffix(".phar")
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
        self._own_with_secrets = _stems(name for name, entries in own.items() if any(one.secret for one in entries))
        self._found = {}
        self.revision += 1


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
def _shipped_with_secrets() -> frozenset[str]:
    return _stems(name for name, texts in _shipped().items() if any(map(_HAS_SECRETS.search, texts)))


def _stems(names: Iterable[str]) -> frozenset[str]:
    return frozenset(stem for name in names for stem in _STEM.findall(name)[:1])


@cache
def _parsed(text: str) -> Entry:
    return _File.model_validate(tomllib.loads(text)).tool[0]
