"""Programs that start other programs, and where in their arguments those are."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from .budget import TooComplex
from .options import Options
from .parts import UNKNOWN, Stream, program_name

MAX_FILLED_CHARS = 2 << 20  # that `xargs` or `find` would put into one command
SHELLS = {"bash", "sh", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"}
RAISE_PRIVILEGES = {"sudo", "doas", "pkexec", "su", "run0", "runuser", "sudoedit", "chroot", "nsenter"}
PYTHON = re.compile(r"(?:python|pypy)[\d.]*")


class Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    operands: int = 0  # how many operands of its own come before the command
    chdir: str = ""  # its options that name the directory to run in
    script: str = ""  # its options whose value is a shell script
    after: str = ""  # its words of which one must come just before the command


_UV = Wrapper(
    "-p -w --python --with --from --project --directory --package --extra --group --env-file", chdir="--directory"
)
WRAPPERS = {
    **dict.fromkeys(
        ("nohup", "setsid", "builtin", "command", "busybox", "chronic", "unbuffer", "noglob", "cross-env"), Wrapper()
    ),
    **dict.fromkeys(("coproc", "{", "!", "then", "do", "else", "nocorrect"), Wrapper()),
    **dict.fromkeys(
        ("poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "yarn exec", "yarn dlx", "bun x"), Wrapper()
    ),
    **dict.fromkeys(
        ("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx"), Wrapper("-p -c --package --call", script="-c --call")
    ),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "rtk summary"), Wrapper()),
    "pipx run": Wrapper("--spec --python"),
    **dict.fromkeys(
        ("conda run", "mamba run", "micromamba run"), Wrapper("-n -p --name --prefix --cwd", chdir="--cwd")
    ),
    **dict.fromkeys(("asdf exec", "rbenv exec", "pyenv exec", "rye run", "torsocks"), Wrapper()),
    **dict.fromkeys(("mise exec", "mise x"), Wrapper(after="--")),
    **dict.fromkeys(("nix develop", "nix shell"), Wrapper(after="-c --command")),
    **dict.fromkeys(("direnv exec", "nvm exec"), Wrapper("", 1)),
    **dict.fromkeys(("proxychains", "proxychains4"), Wrapper("-f")),
    "nix-shell": Wrapper(after="--run --command"),
    "pixi run": Wrapper("-e --environment --manifest-path"),
    "devbox run": Wrapper("-c -e --config --env --env-file"),
    "volta run": Wrapper("--node --npm --yarn --pnpm --env"),
    "fnm exec": Wrapper("--using"),
    "sshpass": Wrapper("-p -f -d -P"),
    "systemd-run": Wrapper("-u -p -E --unit --property --setenv --uid --slice"),
    "env": Wrapper("-u -C -S --unset --chdir --split-string", chdir="-C --chdir", script="-S --split-string"),
    "exec": Wrapper("-a"),
    "time": Wrapper("-o -f --output --format"),
    **dict.fromkeys(("timeout", "gtimeout"), Wrapper("-s -k --signal --kill-after", 1)),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "stdbuf": Wrapper("-i -o -e"),
    "taskset": Wrapper("", 1),
    "chrt": Wrapper("", 1),
    "flock": Wrapper("-w -E -c --timeout --command", 1, script="-c --command"),
    "caffeinate": Wrapper("-t -w"),
    "strace": Wrapper("-e -o -p -s -u -E -P"),
    "xvfb-run": Wrapper("-n -s -e -f --server-args"),
    "unshare": Wrapper(),
    "script": Wrapper("-c --command", 1, script="-c --command"),
    "sudo": Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", chdir="-D --chdir"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "run0": Wrapper("-u -g -D --user"),
    "chroot": Wrapper("", 1),
    **dict.fromkeys(("su", "runuser"), Wrapper("-c -s -g -u --command --shell", 1, script="-c --command")),
}
_WRAPPER_PROGRAMS = {name.split()[0] for name in WRAPPERS}
_TMUX_RUNS = ("new", "new-session", "new-window", "split-window", "run-shell")
_GIT_RUNS = re.compile(r"(?i)(?:core\.(?:pager|editor|sshcommand|fsmonitor)|diff\.external|sequence\.editor)=(.+)")
_XARGS = "-a -d -E -I -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs"
_SSH = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")


class Unwrapped(NamedTuple):
    words: Sequence[str]
    variables: Sequence[str] = ()
    chdir: Sequence[str] = ()


def unwrap(words: Sequence[str]) -> Unwrapped | None:
    """The command inside one wrapper, if `words` start with a wrapper that has one."""
    program = program_name(words[0])
    if PYTHON.fullmatch(program) and (module := _python_module(words)):
        return Unwrapped(module)
    if program not in _WRAPPER_PROGRAMS:
        return None
    names = (" ".join([program, *words[1:length]]) for length in (3, 2, 1))
    if not (name := next((name for name in names if name in WRAPPERS), None)):
        return None
    wrapper = WRAPPERS[name]
    if wrapper.after:
        inner = [*dropwhile(lambda word: word not in wrapper.after.split(), words)][1:]
        return Unwrapped(["sh", "-c", inner[0]] if name == "nix-shell" else inner) if inner else None
    options = Options(words[name.count(" ") + 1 :], wrapper.valued, up_to_operand=True)
    operands = options.operands[1:] if options.operands[:1] == ["-"] else options.operands  # `env -` and `su -`
    rest = operands[wrapper.operands :]
    later = Options(rest, wrapper.valued, up_to_operand=True) if wrapper.operands else options  # su root -c ...
    if scripts := options.values(wrapper.script) or later.values(wrapper.script):
        appended = rest if name == "env" else []  # `env -S` passes its other arguments on
        return Unwrapped(["sh", "-c", " ".join([scripts[0], *map(shlex.quote, appended)])])
    variables = []
    while rest and (assignment := _ASSIGNMENT.match(rest[0])):
        variables.append(assignment[1])
        rest = rest[1:]
    if not rest or (name == "command" and options.has("-v -V")):
        return None
    if (name, rest[0]) == ("rtk", "read"):  # its own subcommand, and not the shell's builtin
        rest = ["cat", *rest[1:]]
    return Unwrapped(rest, variables, options.values(wrapper.chdir))


def scripts_in(words: Sequence[str], stdin: Stream) -> list[str]:
    """The shell scripts that a command would run, as far as they stand in the line."""
    program, arguments = program_name(words[0]), words[1:]
    if program in SHELLS or program in ("source", "."):
        return _shell_script(arguments, stdin)
    if program == "shellgate" and "exec" in arguments:
        return Options(arguments, "-c --client --workspace").values("-c")
    if program == "eval":
        return [" ".join(arguments)]
    if program == "trap":
        return Options(arguments).operands[:-1][:1]
    if program == "alias":
        return [f'{word.partition("=")[2]} "$@"' for word in arguments if "=" in word]
    if program == "watch":
        return [" ".join(Options(arguments, "-n --interval", up_to_operand=True).operands)]
    if program == "ssh":
        remote = " ".join(Options(arguments, _SSH, up_to_operand=True).operands[1:])
        return [remote or stdin.text] if remote or stdin.connected else []
    if program == "tmux":
        command, *rest = Options(arguments, "-L -S -f", up_to_operand=True).operands or [""]
        inner = Options(rest, "-c -e -n -s -t -x -y", up_to_operand=True).operands
        return [shlex.join(inner) if len(inner) > 1 else "".join(inner)] if command in _TMUX_RUNS else []
    return _git_scripts(arguments) if program == "git" else []


def _git_scripts(arguments: Sequence[str]) -> list[str]:
    if "foreach" in arguments[:3]:
        return [" ".join(Options(arguments[arguments.index("foreach") + 1 :], up_to_operand=True).operands)]
    if "rebase" in arguments[:3]:
        return Options(arguments, "-x --exec").values("-x --exec")
    return [found[1] for setting in values_after(arguments, "-c") if (found := _GIT_RUNS.match(setting))]


def commands_run_by(words: Sequence[str], stdin: Stream) -> Iterator[Sequence[str]]:
    """The commands that `xargs`, `find` and their like would run, with a stand-in for the names they fill in."""
    program, arguments = program_name(words[0]), words[1:]
    if program in ("xargs", "parallel"):
        options = Options(arguments, _XARGS, up_to_operand=True)
        slot = next(iter(options.values("-I --replace")), "{}")
        if options.operands:
            yield _fill(options.operands, slot, UNKNOWN if options.has("-a --arg-file") else stdin.item)
    elif program in ("fd", "fdfind"):
        for command in _clauses(arguments, ("-x", "-X", "--exec", "--exec-batch")):
            yield _fill(command, "{}", f"./{UNKNOWN}")
    elif program == "find":
        for command in _clauses(arguments, _FIND_RUNS):
            yield from (_replace(command, "{}", item) for item in found_by(arguments))
    elif program == "git" and tuple(arguments[:2]) == ("bisect", "run") and arguments[2:]:
        yield arguments[2:]


def _clauses(arguments: Sequence[str], openers: Sequence[str]) -> Iterator[list[str]]:
    """The words from each opener to the next `;` or `+`."""
    rest = iter(arguments)
    for word in rest:
        if word in openers and (clause := list(takewhile(lambda word: word not in (";", "+"), rest))):
            yield clause


def values_after(arguments: Sequence[str], *options: str) -> list[str]:
    return [value for option, value in pairwise(arguments) if option in options]


def find_roots(arguments: Sequence[str]) -> list[str]:
    words = (word for word in arguments if word not in ("-H", "-L", "-P"))
    return list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]


def found_by(arguments: Sequence[str]) -> list[str]:
    """What `find` would name."""
    names = values_after(arguments, "-name", "-iname")
    wanted = names[0] if len(names) == 1 and not {"!", "-not", "-prune"} & {*arguments} else UNKNOWN
    return [f"{root}/{UNKNOWN}/{wanted}" for root in find_roots(arguments)]


def _fill(command: Sequence[str], slot: str, item: str) -> list[str]:
    if any(slot in word for word in command):
        return _replace(command, slot, item)
    return [*command, item]


def _replace(command: Sequence[str], slot: str, item: str) -> list[str]:
    if sum(word.count(slot) for word in command) * len(item) > MAX_FILLED_CHARS:
        raise TooComplex
    return [word.replace(slot, item) for word in command]


def _shell_script(arguments: Sequence[str], stdin: Stream) -> list[str]:
    words = [f"-{word[1:]}" if word.startswith("+") else word for word in arguments]
    options = Options(words, "-o -O --rcfile --init-file", up_to_operand=True)
    first = next(iter(options.operands), "-")
    if options.has("-c"):
        return options.operands[:1]
    if options.has("-n"):
        return []
    if first in ("-", "/dev/stdin") or options.has("-s"):
        return [stdin.text] if stdin.connected else []
    return [UNKNOWN] if first.startswith("/dev/fd/") else []


def _python_module(words: Sequence[str]) -> Sequence[str] | None:
    for index, word in enumerate(words[1:], start=1):
        if word == "-m":
            return words[index + 1 :]
        if word == "-c" or not word.startswith("-"):
            break
    return None
