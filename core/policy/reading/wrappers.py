"""Programs that stand in front of one other command, such as `env` and `sudo`, and where that command starts."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from . import packages
from .options import Options
from .parts import program_name

SHELLS = {"bash", "sh", "zsh", "dash", "ksh", "mksh", "oksh", "yash", "rbash", "ash", "fish", "csh", "tcsh"}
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
_NPX = Wrapper("-p -c -w --package --call --workspace --prefix --registry --cache", script="-c --call")
# These take options before their subcommand, as in `pnpm --filter api exec`.
_LEADING_OPTIONS = {
    "npm": Wrapper("-w -C --workspace --prefix", chdir="-C --prefix"),
    "pnpm": Wrapper("-F -C --filter --dir", chdir="-C --dir"),
    "yarn": Wrapper("--cwd", chdir="--cwd"),
    "bun": Wrapper("--cwd", chdir="--cwd"),
    "uv": Wrapper("--directory --project --config-file --cache-dir", chdir="--directory"),
    "poetry": Wrapper("-C -P --directory --project", chdir="-C --directory"),
}
WRAPPERS = {
    **dict.fromkeys(
        ("nohup", "setsid", "builtin", "command", "busybox", "chronic", "unbuffer", "noglob", "cross-env"), Wrapper()
    ),
    **dict.fromkeys(("coproc", "{", "!", "then", "do", "else", "nocorrect"), Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "composer exec"), Wrapper()),
    **dict.fromkeys(("npx", "pnpx", "bunx", "npm exec", "npm x", "pnpm exec", "pnpm dlx"), _NPX),
    **dict.fromkeys(("yarn exec", "yarn dlx", "bun x"), _NPX),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV),
    **dict.fromkeys(("corepack", "pkgx", "spring", "dotnet tool run", "opam exec", "stack exec"), Wrapper()),
    **dict.fromkeys(("devenv shell", "symfony run"), Wrapper()),
    **dict.fromkeys(("flox activate", "guix shell", "lerna exec", "nx exec", "saml2aws exec"), Wrapper(after="--")),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk err", "rtk test", "rtk summary"), Wrapper()),
    "pipx run": Wrapper("--spec --python"),
    **dict.fromkeys(
        ("conda run", "mamba run", "micromamba run"), Wrapper("-n -p --name --prefix --cwd", chdir="--cwd")
    ),
    **dict.fromkeys(("asdf exec", "rbenv exec", "pyenv exec", "rye run", "torsocks"), Wrapper()),
    **dict.fromkeys(("mise exec", "mise x"), Wrapper(after="--")),
    **dict.fromkeys(("nix develop", "nix shell"), Wrapper(after="-c --command")),
    **dict.fromkeys(("direnv exec", "nvm exec", "rustup run"), Wrapper("", 1)),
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
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")


class Unwrapped(NamedTuple):
    words: Sequence[str]
    variables: Sequence[str] = ()
    chdir: Sequence[str] = ()


def unwrap(words: Sequence[str]) -> Unwrapped | None:
    """The command inside one wrapper, if `words` start with a wrapper that has one."""
    program = program_name(words[0])
    if PYTHON.fullmatch(program):
        module = _python_module(words)
        return Unwrapped([packages.program_of_module(module[0]), *module[1:]]) if module else None
    if program in packages.RUN_BY_ADDRESS and (command := packages.run_by_address(program, words[1:])):
        return Unwrapped(command)
    if program not in _WRAPPER_PROGRAMS:
        return None
    if program in _LEADING_OPTIONS and words[1:] and words[1].startswith("-"):
        return _after_leading_options(program, words[1:])
    name = _wrapper_name(program, words)
    if not name:
        return None
    if WRAPPERS[name].after:
        return _after_marker(name, words)
    name_length = len(name.split())
    return _after_options(name, words[name_length:])


def _after_leading_options(program: str, arguments: Sequence[str]) -> Unwrapped | None:
    leading = _LEADING_OPTIONS[program]
    options = Options(arguments, leading.valued, up_to_operand=True)
    name = _wrapper_name(program, [program, *options.operands])
    inner = _after_options(name, options.operands[len(name.split()) - 1 :]) if name else None
    return inner._replace(chdir=[*options.values(leading.chdir), *inner.chdir]) if inner else None


def _wrapper_name(program: str, words: Sequence[str]) -> str | None:
    """The longest key of `WRAPPERS` that the words start with."""
    for length in (3, 2, 1):
        name = " ".join([program, *words[1:length]])
        if name in WRAPPERS:
            return name
    return None


def _after_marker(name: str, words: Sequence[str]) -> Unwrapped | None:
    """As in `mise exec node -- npm test`."""
    markers = WRAPPERS[name].after.split()
    for index, word in enumerate(words[:-1]):
        if word in markers:
            command = words[index + 1 :]
            if name == "nix-shell":
                return Unwrapped(["sh", "-c", command[0]])
            return Unwrapped(list(command))
    return None


def _after_options(name: str, arguments: Sequence[str]) -> Unwrapped | None:
    wrapper = WRAPPERS[name]
    options = Options(arguments, wrapper.valued, up_to_operand=True)
    operands = options.operands
    if operands[:1] == ["-"]:  # `env -` and `su -`
        operands = operands[1:]
    command = operands[wrapper.operands :]

    scripts = options.values(wrapper.script)
    if not scripts and wrapper.operands:  # as in `su root -c ...`
        later_options = Options(command, wrapper.valued, up_to_operand=True)
        scripts = later_options.values(wrapper.script)
    if scripts:
        script = scripts[0]
        if name == "env" and command:  # `env -S` passes its other arguments on
            script += " " + shlex.join(command)
        return Unwrapped(["sh", "-c", script])

    variables = []
    while command and (assignment := _ASSIGNMENT.match(command[0])):
        variables.append(assignment[1])
        command = command[1:]
    if not command or (name == "command" and options.has("-v -V")):
        return None
    if name == "rtk" and command[0] == "read":  # its own subcommand, and not the shell's builtin
        command = ["cat", *command[1:]]
    if name == "corepack" and command[0].partition("@")[0] not in ("npm", "npx", "pnpm", "yarn"):
        return None
    if wrapper in (_NPX, _UV) or name in ("pipx run", "pkgx", "corepack"):
        command = [packages.program_of(command[0]), *command[1:]]
    return Unwrapped(command, variables, options.values(wrapper.chdir))


def _python_module(words: Sequence[str]) -> Sequence[str] | None:
    for index, word in enumerate(words[1:], start=1):
        if word == "-m":
            return words[index + 1 :]
        if word == "-c" or not word.startswith("-"):
            break
    return None
