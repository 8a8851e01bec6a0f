"""Scripts and commands that stand in another command's arguments, as after `bash -c`, `xargs` and `find -exec`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from .budget import TooComplex
from .options import Options
from .parts import UNKNOWN, Stream, program_name
from .wrappers import SHELLS

MAX_FILLED_CHARS = 2 << 20  # that `xargs` or `find` would put into one command
_TMUX_RUNS = ("new", "new-session", "new-window", "split-window", "run-shell")
_GIT_RUNS = re.compile(r"(?i)(?:core\.(?:pager|editor|sshcommand|fsmonitor)|diff\.external|sequence\.editor)=(.+)")
_XARGS = "-a -d -E -I -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs"
_SSH = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def scripts_in(words: Sequence[str], stdin: Stream) -> list[str]:
    """The shell scripts that a command would run, as far as they stand in the line."""
    program = program_name(words[0])
    arguments = words[1:]
    if program in SHELLS or program in ("source", "."):
        return _shell_scripts(arguments, stdin)
    if program == "shellgate" and "exec" in arguments:
        return Options(arguments, "-c --client --workspace").values("-c")
    if program == "eval":
        return [" ".join(arguments)]
    if program == "trap":
        operands = Options(arguments).operands
        return [operands[0]] if len(operands) > 1 else []
    if program == "alias":
        bodies = [word.partition("=")[2] for word in arguments if "=" in word]
        return [f'{body} "$@"' for body in bodies]
    if program == "watch":
        command = Options(arguments, "-n --interval", up_to_operand=True).operands
        return [" ".join(command)]
    if program == "ssh":
        return _ssh_scripts(arguments, stdin)
    if program == "parallel" and (command := Options(arguments, _XARGS, up_to_operand=True).operands):
        return [command[0].replace("{}", '"$1"')] if " " in command[0] else []
    if program in ("concurrently", "conc"):
        return Options(arguments, "-n -c -p -s -m --names --prefix --prefix-colors --success").operands
    if program == "tmux":
        return _tmux_scripts(arguments)
    if program == "git":
        return _git_scripts(arguments)
    return []


def _shell_scripts(arguments: Sequence[str], stdin: Stream) -> list[str]:
    words = [f"-{word[1:]}" if word.startswith("+") else word for word in arguments]
    options = Options(words, "-o -O --rcfile --init-file", up_to_operand=True)
    if options.has("-c"):
        return options.operands[:1]
    if options.has("-n"):
        return []
    file = options.first_operand("-")
    if file in ("-", "/dev/stdin") or options.has("-s"):
        return [stdin.text] if stdin.connected else []
    return [UNKNOWN] if file.startswith("/dev/fd/") else []


def _ssh_scripts(arguments: Sequence[str], stdin: Stream) -> list[str]:
    operands = Options(arguments, _SSH, up_to_operand=True).operands
    remote_command = " ".join(operands[1:])
    if remote_command:
        return [remote_command]
    return [stdin.text] if stdin.connected else []


def _tmux_scripts(arguments: Sequence[str]) -> list[str]:
    operands = Options(arguments, "-L -S -f", up_to_operand=True).operands
    if not operands or operands[0] not in _TMUX_RUNS:
        return []
    command = Options(operands[1:], "-c -e -n -s -t -x -y", up_to_operand=True).operands
    if len(command) > 1:
        return [shlex.join(command)]
    return command or [""]


def _git_scripts(arguments: Sequence[str]) -> list[str]:
    if "foreach" in arguments[:3]:
        start = arguments.index("foreach") + 1
        command = Options(arguments[start:], up_to_operand=True).operands
        return [" ".join(command)]
    if "rebase" in arguments[:3]:
        return Options(arguments, "-x --exec").values("-x --exec")
    scripts = []
    for setting in values_after(arguments, "-c"):
        if found := _GIT_RUNS.match(setting):
            scripts.append(found[1])
    return scripts


def commands_run_by(words: Sequence[str], stdin: Stream) -> Iterator[Sequence[str]]:
    """The commands that `xargs`, `find` and their like would run, with a stand-in for the names they fill in."""
    program = program_name(words[0])
    arguments = words[1:]
    if program in ("xargs", "parallel"):
        options = Options(arguments, _XARGS, up_to_operand=True)
        slot = options.first_value("-I --replace", "{}")
        item = UNKNOWN if options.has("-a --arg-file") else stdin.item
        if options.operands:
            yield _fill_or_append(options.operands, slot, item)
    elif program in ("fd", "fdfind"):
        for command in _clauses(arguments, ("-x", "-X", "--exec", "--exec-batch")):
            yield _fill_or_append(command, "{}", f"./{UNKNOWN}")
    elif program == "find":
        for command in _clauses(arguments, _FIND_RUNS):
            for item in found_by(arguments):
                yield _fill(command, "{}", item)
    elif program == "git" and tuple(arguments[:2]) == ("bisect", "run") and arguments[2:]:
        yield arguments[2:]


def _clauses(arguments: Sequence[str], openers: Sequence[str]) -> Iterator[list[str]]:
    """The words from each opener to the next `;` or `+`."""
    rest = iter(arguments)
    for word in rest:
        if word not in openers:
            continue
        clause = list(takewhile(lambda word: word not in (";", "+"), rest))
        if clause:
            yield clause


def _fill_or_append(command: Sequence[str], slot: str, item: str) -> list[str]:
    if any(slot in word for word in command):
        return _fill(command, slot, item)
    return [*command, item]


def _fill(command: Sequence[str], slot: str, item: str) -> list[str]:
    slots = sum(word.count(slot) for word in command)
    if slots * len(item) > MAX_FILLED_CHARS:
        raise TooComplex
    return [word.replace(slot, item) for word in command]


def values_after(arguments: Sequence[str], *options: str) -> list[str]:
    return [value for option, value in pairwise(arguments) if option in options]


def find_roots(arguments: Sequence[str]) -> list[str]:
    roots = []
    for word in arguments:
        if word in ("-H", "-L", "-P"):
            continue
        if word.startswith(("-", "(", "!")):
            break
        roots.append(word)
    return roots or ["."]


def find_deletes(arguments: Sequence[str]) -> bool:
    """Whether `-delete` is one of its actions, and not a name to look for or a word of another command."""
    rest = iter(arguments)
    for word in rest:
        if word == "-delete":
            return True
        if word in ("-name", "-iname", "-path", "-ipath", "-regex"):
            next(rest, None)
        elif word in _FIND_RUNS:
            list(takewhile(lambda word: word not in (";", "+"), rest))
    return False


def found_by(arguments: Sequence[str]) -> list[str]:
    """What `find` would name."""
    names = values_after(arguments, "-name", "-iname")
    is_negated = any(word in arguments for word in ("!", "-not", "-prune"))
    name = names[0] if len(names) == 1 and not is_negated else UNKNOWN
    return [f"{root}/{UNKNOWN}/{name}" for root in find_roots(arguments)]
