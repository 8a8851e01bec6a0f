"""Hides the arguments that the rule files call secret, in a command line or in a text that quotes one.

A program counts wherever it stands among a command's words, so any wrapper is looked through, known or not. A word
with spaces in it is read as a script. A substitution is never hidden, since the record must show what ran.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import dropwhile

from ..records.masking import MASK, PLACEHOLDER
from .invocation import Invocation
from .reading.located_words import CUT, Command, Place, Word, commands_in, whole
from .reading.parts import UNKNOWN, program_name, word_set
from .rulebook import Entry, Rulebook, Secret

MAX_SCRIPT_DEPTH = 8  # as in `ssh host "bash -c '...'"`
MAX_PROGRAMS = 8  # among the words of one command
MAX_ARGUMENTS = 300  # of one program
REMEMBERED_TEXTS = 16  # a call's command goes into several records
# What follows one of these is a name, as in `docker run --name mongo -p 27017:27017`.
_NAMING_WORDS = word_set("-h --host --hostname --name --network --link --service --container --bin ssh logs")
_SPACE = re.compile(r"\s")
_ASSIGNED = re.compile(r"(?:[\w.-]+=)?")  # as in `--command='...'`
_VARIABLE = re.compile(r"\$\w+|\$\{\w+(?::?\?[^}]*)?\}")
_VARIABLE_NAME = re.compile(r"\$\{?(\w+)")
_BEFORE_PROGRAM = word_set("{ ! if then elif else while until do time command builtin")
_QUOTATION = re.compile(r"`(.+?)…?`(?=[ .,]|$)")
_EVENED = re.compile(r"\S|\s+")
_RUNS = re.compile(r"\$\(|`")


def hidden(rulebook: Rulebook, text: str, command: str = "") -> str:
    """`command` is the line that the text is about. A quoted part of it may not show by itself what is secret."""
    places = _secret_places(rulebook, text)
    if in_command := _secret_places(rulebook, command):
        places += tuple(_in_quotations(text, command, in_command))
    pieces: list[str] = []
    done = 0
    for start, end in sorted(places):  # quotes are not among them, so the rest of the line reads as before
        if text.startswith(CUT, start):
            continue
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _secret_places(rulebook: Rulebook, text: str) -> tuple[Place, ...]:
    return _search(rulebook, rulebook.revision, text) if rulebook.may_name_secrets(text) else ()


@lru_cache(REMEMBERED_TEXTS)
def _search(rulebook: Rulebook, _revision: int, text: str) -> tuple[Place, ...]:
    return tuple(place for secret in _in_script(rulebook, whole(text), 0) for place in secret.places)


def _in_quotations(text: str, command: str, in_command: Sequence[Place]) -> Iterator[Place]:
    """A quotation has its spaces evened out, and may be shortened."""
    secret = {at for start, end in in_command for at in range(start, end)}
    evened = [found.start() for found in _EVENED.finditer(command)]
    line = _SPACE.sub(" ", "".join(command[at] for at in evened))
    for quotation in _QUOTATION.finditer(text):
        start = line.find(quotation[1])
        if start < 0:
            continue
        for at, source in enumerate(evened[start : start + len(quotation[1])], start=quotation.start(1)):
            if source in secret:
                yield at, at + 1


def _in_script(rulebook: Rulebook, script: Word, depth: int) -> Iterator[Word]:
    commands = commands_in(script)
    for command in commands:
        for secret in _in_command(rulebook, command):
            yield from filter(_is_written_out, (secret, *_assigned_values(secret, commands)))
        if depth == MAX_SCRIPT_DEPTH:
            continue
        for word in (*command.words, *command.inputs, *command.comments):
            if _SPACE.search(word.value) and rulebook.may_name_secrets(word.value):
                yield from _in_script(rulebook, _script_in(word), depth + 1)


def _script_in(word: Word) -> Word:
    """In `bash -c 'P=sesame; zip -P $P'` the start is the script's own, unlike in `--command='...'`."""
    name = word.value.partition("=")[0]
    return word if name in _VARIABLE_NAME.findall(word.value) else _after(_ASSIGNED, word)


def _assigned_values(secret: Word, commands: Sequence[Command]) -> Iterator[Word]:
    """What the same script gives the variable that stands for the secret, as in `P=sesame; zip -P $P`."""
    variable = _VARIABLE_NAME.match(secret.value)
    if not variable:
        return
    start = f"{variable[1]}="
    for command in commands:
        yield from (word.starting_at(len(start)) for word in command.words if word.value.startswith(start))


def _in_command(rulebook: Rulebook, command: Command) -> Iterator[Word]:
    programs = 0
    before = ""
    for place, word in enumerate(command.words):
        could_be_program = before not in _NAMING_WORDS and "=" not in word.value
        before = word.value
        entries = rulebook.entries_on_secrets(program_name(word.value)) if could_be_program else []
        if not entries:
            continue
        arguments = command.words[place + 1 : place + 1 + MAX_ARGUMENTS]
        for entry in entries:
            for rule in entry.secret:
                yield from _by_rule(rule, entries, arguments, command)
        programs += 1
        if programs == MAX_PROGRAMS:
            return


def _by_rule(rule: Secret, entries: Sequence[Entry], arguments: Sequence[Word], command: Command) -> Iterator[Word]:
    # `Invocation` passes over a word such as `+x`, but a password may start so.
    values = [f"_{word.value[1:]}" if word.value.startswith("+") else word.value for word in arguments]
    valued = f"{rule.options} {rule.joined}"
    invocation = Invocation(values, entries, valued)
    if rule.up_to_operand and invocation.operands:
        invocation = Invocation(values[: invocation.operands[0].place], entries, valued)
    operands = invocation.after(rule.when)
    if operands is None or (rule.needs and not invocation.has(rule.needs)):
        return

    found = []
    for option in invocation.option_values:
        start = len(values[option.place]) - len(option.value)
        if option.name in rule.options.split() or (start > 0 and option.name in rule.joined.split()):
            found.append(arguments[option.place].starting_at(start))
    for number, operand in enumerate(operands, start=1):
        if rule.operands == "all" or number in rule.operands or number - len(operands) - 1 in rule.operands:
            found.append(arguments[operand.place])
    if rule.input:
        found += _input_of(command)

    shown = re.compile(rule.after)
    yield from (_after(shown, word) for word in found)


def _input_of(command: Command) -> list[Word]:
    """As far as it is written in the line."""
    inputs = [word for word in command.inputs if word.has_single_quotes or not _RUNS.search(word.value)]
    piped_words = command.piped_from.words if command.piped_from else []
    source = list(dropwhile(lambda word: word.value in _BEFORE_PROGRAM, piped_words))
    if not source or program_name(source[0].value) not in ("echo", "printf"):
        return inputs
    printed = [word for word in source[1:] if word.value not in ("-n", "-e", "--")]
    has_format = program_name(source[0].value) == "printf" and len(printed) > 1
    return inputs + (printed[1:] if has_format else printed)


def _after(start: re.Pattern[str], word: Word) -> Word:
    """Empty if the word does not start so."""
    found = start.match(word.value)
    return word.starting_at(found.end()) if found else Word()


def _is_written_out(word: Word) -> bool:
    """Or else it only says where the secret comes from."""
    value = word.value
    if value in ("", "-") or UNKNOWN in value or PLACEHOLDER.fullmatch(value):
        return False
    # In `bash -c "zip -P '$PASSWORD'"` the single quotes are not those of the shell that reads the variable.
    is_variable = _VARIABLE.fullmatch(value) and (value.isupper() or not word.has_single_quotes)
    return not is_variable
