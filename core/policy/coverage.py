"""Allow rules, grants and deny rules, held against the parts of a line."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from .. import adapters
from .git import Git
from .inline import language_of
from .reading.budget import Budget
from .reading.parts import UNKNOWN, Assignment, Part, Redirection, Run, is_plain_name, word_set
from .reading.wrappers import RAISE_PRIVILEGES, SHELLS, WRAPPERS
from .verdict import NO_DEFAULTS, Branches, DefaultBranches, Risk
from .zones import writes_no_file

MAX_OFFERED_WORDS = 16
UNCOVERED = ", and the mode is always-ask"  # how the reason ends of a part with no risk of its own
# Variables that cannot change which code a command runs. Any other one keeps a rule from covering it.
_HARMLESS = re.compile(
    r"LC_\w+|LANG|LANGUAGE|TZ|TERM|CI|COLUMNS|LINES|DEBUG|NODE_ENV|RUST_(LOG|BACKTRACE)|\w*COLOR|PYTHONUNBUFFERED"
)
_RUN_ANYTHING = {
    *SHELLS,
    *RAISE_PRIVILEGES,
    *WRAPPERS,
    *word_set("eval source . xargs find parallel watch ssh tmux awk gawk mawk alias trap"),
}
_WIDENS = re.compile(
    r"--(?:all|force|recursive|cascade|purge|rmi|prod|remote|host|url|context|profile|project|workspaces)\b|-[Ah]\Z"
)
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:-]*")
_HAVE_SUBCOMMANDS = word_set(
    "git npm pnpm yarn bun cargo go docker podman kubectl helm gh glab terraform uv pip pip3 poetry make gem twine "
    "apt apt-get brew dotnet mvn gradle aws systemctl shellgate " + " ".join(adapters.PROGRAMS)
)
_HAVE_TWO_SUBCOMMANDS = {
    "git stash",
    "git reflog",
    "git worktree",
    "npm run",
    "pnpm run",
    "docker compose",
    "gh pr",
    "gh repo",
    "gh release",
}


class Permit(NamedTuple):
    """An allow rule or a grant."""

    label: str
    words: tuple[str, ...] = ()
    line: tuple[str, str] | None = None  # instead of words: one exact command line, and its directory
    cwd: str | None = None  # the only directory in which the words hold
    lifts_risks: bool = True
    digest: str = ""  # of the words or the line, if they hold a secret; what stands in their place is only for show
    is_grant: bool = True  # an allow rule means what it says, the default branch included
    defaults: DefaultBranches = NO_DEFAULTS
    branches: Branches | None = None  # instead of words or a line

    def is_for_line(self, line: str, cwd: str) -> bool:
        if self.line and self.digest:
            return self.line[1] == cwd and self.digest == digest_of([line])
        return self.line == (line, cwd)

    def is_for_tool(self, name: str) -> bool:
        if self.words and self.digest:
            return self.digest == digest_of([name])
        return self.words == (name,)

    def with_words_of(self, run: Run) -> "Permit":
        """If only the digest of its words is kept, with the words that the run starts with and that have it."""
        if not (self.digest and self.words):
            return self
        forms = (run.written, run.words, usual_form(run))
        starts = (form[:length] for form in forms for length in range(1, MAX_OFFERED_WORDS + 1))
        words = next((start for start in starts if digest_of(start) == self.digest), ())
        return self._replace(words=words, digest="")


def digest_of(words: Sequence[str]) -> str:
    return hashlib.sha256(ascii(tuple(words)).encode()).hexdigest()


def allow_rule(rule: str) -> Permit:
    return Permit(f"allow rule `{rule}`", tuple(shlex.split(rule)), is_grant=False)


def denying_rule(rules: Sequence[str], line: str, parts: Iterable[Part], budget: Budget) -> str | None:
    if not rules:
        return None
    commands = (" ".join(words) for part in parts if isinstance(part, Run) for words in _spellings(part))
    folded = {_fold(rule): rule for rule in rules}
    for text in map(_fold, chain([line], commands)):
        for wanted, rule in folded.items():
            if wanted in text:
                return rule
        budget.spend()
    return None


def is_harmless(variable: str) -> bool:
    return bool(_HARMLESS.fullmatch(variable))


def needs_cover(part: Part) -> bool:
    """Whether the part asks under `always-ask` unless a rule covers it."""
    if isinstance(part, Redirection):
        return part.writes and not writes_no_file(part.path)
    if isinstance(part, Assignment):
        is_own = part.name.islower() and not part.name.endswith(("path", "proxy"))
        return not (is_own or _HARMLESS.fullmatch(part.name))
    return True


def why_uncovered(part: Part) -> str:
    """Why a part with no risk of its own asks under `always-ask`."""
    if isinstance(part, Redirection):
        return "writes a file, which no allow rule covers"
    if isinstance(part, Assignment):
        return f"sets {part.name}, which can change what later commands run"
    if part.origin.nested:
        return "is nested in another command, where no allow rule covers it"
    if isinstance(part, Run) and (names := [name for name in part.variables if not _HARMLESS.fullmatch(name)]):
        return f"sets {names[0]}, which can change what runs, so no allow rule covers it"
    return "is covered by no allow rule"


def can_be_covered(part: Part) -> bool:
    return isinstance(part, Run) and not part.origin.nested


def covering(part: Part, permits: Iterable[Permit]) -> Permit | None:
    """The first whose words it starts with. Whether that lifts a risk is up to `lifts`."""
    if not (isinstance(part, Run) and can_be_covered(part) and all(map(_HARMLESS.fullmatch, part.variables))):
        return None
    forms = (part.written, part.words, usual_form(part))
    alike = (p for p in permits if p.words and any(form[: len(p.words)] == p.words for form in forms))
    return next((permit for permit in alike if not permit.cwd or permit.cwd == directory_of(part)), None)


def lifts(words: Sequence[str], own: Iterable[Risk], run: Run, risk: Risk, *, in_full: bool = False) -> bool:
    """Whether leading words, which have the risks `own`, have this one too.

    Words that name no target stand for any, except `in_full`.
    """
    if any(_WIDENS.match(word) and word not in words for word in run.words) and not (risk.loss or risk.touches):
        return False
    return any(
        one.does == risk.does and ({*risk.targets} <= {*one.targets} or not (one.targets or in_full)) for one in own
    )


def leading_words(run: Run) -> tuple[str, ...] | None:
    """The rule to offer for a part. None where any rule short enough to be useful would let anything run."""
    if not all(map(_HARMLESS.fullmatch, run.variables)):
        return None
    words, length = usual_form(run), 1
    if run.program in _RUN_ANYTHING or language_of(run.program):
        is_script = run.program in SHELLS or language_of(run.program)
        if not (is_script and len(words) > 1 and not words[1].startswith(("-", "/dev/"))):
            return None
        length = 2
    elif run.program in _HAVE_SUBCOMMANDS and len(words) > 1:
        length = 3 if " ".join(words[:2]) in _HAVE_TWO_SUBCOMMANDS else 2
        if not all(map(_SUBCOMMAND.fullmatch, words[1:length])):
            return None
        if words[length : length + 1] in (("--hard",), ("-D",)):
            length += 1
    elif run.program in ("rm", "chmod", "chown"):
        length = min(len(words), 3)  # never all of `rm`
    return None if UNKNOWN in "".join(words[:length]) else words[:length]


def is_bare_interpreter(run: Run) -> bool:
    """It would run whatever it is sent."""
    is_interpreter = run.program in SHELLS | RAISE_PRIVILEGES or language_of(run.program)
    return bool(is_interpreter) and all(word.startswith("-") for word in run.words[1:])


def usual_form(run: Run) -> tuple[str, ...]:
    """Without a system folder before the name, and without those of git's own options that are harmless."""
    words = (run.program if is_plain_name(run.words[0]) else run.words[0], *run.words[1:])
    if words[0] == "git" and (git := Git(words[1:], run.cwd)).has_plain_options:
        return ("git", *git.own.operands)
    return words


def directory_of(run: Run) -> str:
    """Where it really works, which `git -C` moves."""
    return real_directory(Git(run.words[1:], run.cwd).cwd if run.program == "git" else run.cwd)


def real_directory(cwd: str) -> str:
    return cwd if UNKNOWN in cwd else os.path.realpath(cwd)


def _spellings(run: Run) -> Iterable[Sequence[str]]:
    """As it is written, and without its folder, its wrappers and git's own options."""
    yield run.written
    arguments: Sequence[str] = run.words[1:]
    if run.program == "git" and arguments and arguments[0].startswith("-"):
        arguments = Git(arguments, run.cwd).own.operands
    if (plain := (run.program, *arguments)) != run.written:
        yield plain


def _fold(text: str) -> str:
    return " ".join(text.lower().split())
