"""Holds a command against the rulebook and the general rule."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from . import images, inline, requests, statements, verbs
from .files import NAMES_ONLY, USES
from .inline import language_of
from .invocation import MAX_SEARCHED_CHARS, Invocation
from .reading.budget import LISTED_ITEMS, SEARCHED_CHARS, spend_many
from .reading.options import Options
from .reading.parts import Run, Stream, as_script, is_plain_name, program_name, word_set
from .reading.shell_state import join
from .reading.wrappers import SHELLS, WRAPPERS
from .rulebook import Entry, Rulebook, Statements
from .scripts import RUNNERS, read_text
from .verdict import Reach, Risk

# Their operands are files, text or other commands, which other tables know.
_WITHOUT_SUBCOMMANDS = {
    *NAMES_ONLY,
    *USES,
    *SHELLS,
    *WRAPPERS,
    *RUNNERS,
    *requests.CLIENTS,
    *word_set("git find mv dd tar ssh tmux watch parallel fd shellgate vi vim nvim nano emacs"),
}
_HAVE_TEST_DATABASES = word_set("rails rake mix")
_FOR_TESTS = re.compile(r"\b(?:RAILS|RACK|MIX)_ENV=test\s")
_INCLUDED = re.compile(r"""(?m)^\s*(?:\\ir?|\.read|source|\\\.)\s+['"]?([^\s;'"]+)""")
_INSTALLED = ("node_modules/.bin", "venv/bin")


class Started(NamedTuple):
    """A command that a tool starts."""

    script: str
    is_elsewhere: bool


def risks_of(run: Run, rulebook: Rulebook, spend: Callable[[], None], written: Mapping[str, Stream]) -> Iterator[Risk]:
    """`written` has what the line puts into files."""
    if run.program in requests.CLIENTS:
        yield from requests.risks_of(run)
    if run.program in requests.PIPES:
        yield from requests.piped_away(run)
    words = _tool_words(run, rulebook)
    if run.program in _HAVE_TEST_DATABASES and _FOR_TESTS.search(text := run.origin.text):
        words = [word for word in words if "DATABASE_URL" in text or not word.startswith(("db:", "ecto."))]
    entries = rulebook.entries(program_name(words[0]))
    is_general = run.program not in _WITHOUT_SUBCOMMANDS and not language_of(program_name(words[0]))
    is_general = is_general and all(entry.general for entry in entries)
    if not (is_general or any(entry.risky or entry.statements for entry in entries)):
        return
    spend_many(spend, (1 + sum(len(entry.risky) for entry in entries)) * (1 + len(words) // LISTED_ITEMS))
    invocation, started = _own_part(words[1:], entries, rulebook)
    endpoint = _endpoint(run, invocation, entries)
    if requests.is_emulator(endpoint):
        return

    risks = [*_by_entries(invocation, entries), *_of_statements(run, invocation, entries, spend, written)]
    if not (risks or started) and is_general:
        folder = os.path.dirname(words[0])
        is_projects_own = not (entries or is_plain_name(words[0]) or folder.endswith(_INSTALLED))
        is_unknown = not (entries or is_projects_own)
        risks += filter(None, [verbs.risk_of(invocation, only_grave=is_projects_own, is_unknown=is_unknown)])
    if not (risks or started) and (not endpoint or requests.is_elsewhere(endpoint)):
        risks += islice(_by_entries(invocation, entries, fallback=True), 1)
    if risks and invocation.is_dry_run:
        risks = [*_by_entries(invocation, entries, in_dry_run=True)]
    if risks and not (invocation.prints_help or invocation.is_safe):
        yield from risks


def started_by(run: Run, rulebook: Rulebook) -> Started | None:
    entries = rulebook.entries(run.program)
    return _own_part(run.words[1:], entries, rulebook)[1] if any(entry.runs for entry in entries) else None


def _endpoint(run: Run, invocation: Invocation, entries: Sequence[Entry]) -> str:
    """The address that the command gives in place of the tool's usual service, by an option or a variable."""
    names = " ".join(entry.endpoint for entry in entries).split()
    if given := [value for name, value in invocation.given if name in names and value]:
        return given[-1]
    for name in names:
        if name in run.variables and (found := re.search(rf"\b{re.escape(name)}=['\"]?([^\s'\"]+)", run.origin.text)):
            return found[1]
    return ""


def _tool_words(run: Run, rulebook: Rulebook) -> Sequence[str]:
    """Without the interpreter of a script that has an entry, as in `python manage.py flush`."""
    if run.words[0].startswith("/etc/init.d/"):
        return ("service", run.program, *run.words[1:])
    if language_of(run.program) or run.program in SHELLS:
        operands = Options(run.words[1:], "-c -e -W -X -d -r", up_to_operand=True).operands
        if operands and program_name(operands[0]) not in RUNNERS and rulebook.entries(program_name(operands[0])):
            return operands if run.program not in ("bun", "deno") or "." in operands[0] else run.words
    return run.words


def _own_part(
    arguments: Sequence[str], entries: Sequence[Entry], rulebook: Rulebook
) -> tuple[Invocation, Started | None]:
    """What follows the start of another command is not the tool's to read."""
    whole = Invocation(arguments, entries)
    for runs in (runs for entry in entries for runs in entry.runs):
        if (rest := whole.after(runs.when)) is None:
            continue
        if runs.image and rest:
            own, command = Invocation(arguments[: rest[0].place + 1], entries), arguments[rest[0].place + 1 :]
            script = _in_image(own, command[1:] if [*command[:1]] == ["--"] else command, rulebook)
            return own, Started(script, runs.elsewhere) if script else None
        if runs.is_program and whole.operands:
            start = whole.operands[0].place
            return Invocation(arguments[:start], entries), Started(shlex.join(arguments[start:]), runs.elsewhere)
        start = rest[runs.skip].place if len(rest) > runs.skip else len(arguments)
        # A `--` that comes after the command's name is the command's own.
        if whole.separator is not None and (whole.separator < start or rest[runs.skip].may_be_value):
            start = whole.separator + 1
        own, command = Invocation(arguments[:start], entries), arguments[start:]
        if scripts := own.values(runs.script) or (whole.values(runs.script) if len(command) == 1 else []):
            return whole, Started(scripts[0], runs.elsewhere)
        if command:
            return own, Started(as_script(command), runs.elsewhere)
    return whole, None


def _in_image(own: Invocation, arguments: Sequence[str], rulebook: Rulebook) -> str:
    """`own` ends with the image."""

    def is_tool(name: str) -> bool:
        return bool(rulebook.entries(name)) or name in requests.CLIENTS or name == "git"

    def is_known(name: str) -> bool:
        return is_tool(name) or name in _WITHOUT_SUBCOMMANDS or bool(language_of(name))

    if entrypoints := [value for name, value in own.given if name == "--entrypoint"]:
        return f"{images.entrypoint_script(entrypoints[-1] or '')} {shlex.join(arguments)}"
    return images.script_of(own.arguments[-1], arguments, is_tool, is_known) if arguments else ""


def _by_entries(
    invocation: Invocation, entries: Sequence[Entry], *, in_dry_run: bool = False, fallback: bool = False
) -> Iterator[Risk]:
    for rule in (rule for entry in entries for rule in entry.risky if rule.fallback == fallback):
        if (in_dry_run and not rule.ignores_dry_run) or (rest := invocation.after(rule.when)) is None:
            continue
        if (rule.needs and not invocation.has(rule.needs)) or invocation.has(rule.unless):
            continue
        if not rule.has or re.search(rule.has, " ".join(invocation.arguments)[:MAX_SEARCHED_CHARS]):
            reach = Reach.MACHINE if rule.machine else Reach.BEYOND
            yield Risk(
                rule.does,
                reach=reach,
                targets=(*(one.word for one in rest), *(value for _, value in invocation.given if value)),
            )


def _of_statements(
    run: Run, invocation: Invocation, entries: Sequence[Entry], spend: Callable[[], None], written: Mapping[str, Stream]
) -> Iterator[Risk]:
    if any(one.word == ":memory:" for one in invocation.operands):
        return
    for where in filter(None, (entry.statements for entry in entries)):
        for code in _code_of(run, invocation, where, written):
            spend_many(spend, len(code) // SEARCHED_CHARS // 4)
            losses = inline.data_losses(code) if where.is_code else statements.losses_in(code)
            yield from (Risk(does, targets=(code, *invocation.arguments)) for does in dict.fromkeys(losses))
    if run.stdin.connected and run.program.endswith("-cli"):  # as redis-cli, which also takes its commands as lines
        for line in run.stdin.text.split("\n", LISTED_ITEMS)[:LISTED_ITEMS]:
            yield from _by_entries(Invocation(line.split(), entries), entries)


def _code_of(run: Run, invocation: Invocation, where: Statements, written: Mapping[str, Stream]) -> Iterator[str]:
    given = [
        *invocation.values(where.options),
        *(one.word for one in invocation.operands if where.operands),
        run.stdin.text,
    ]
    yield from given
    included = [name for code in given for name in _INCLUDED.findall(code[:MAX_SEARCHED_CHARS])]
    for name in filter(None, (*invocation.values(where.files), *included[:LISTED_ITEMS], run.stdin.file)):
        yield read_text(path := join(run.cwd, name)) or ""
        yield written[path].text if path in written else ""
