"""Who would read keys that are sent to a running command, going by the processes on its terminal.

The managed shell takes its commands from a pipe, and what a command leaves unread is thrown away. So only a shell that
the command starts can take keys for commands.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from ..policy.inline import language_of
from ..policy.reading.budget import Budget, TooComplex
from ..policy.reading.options import Options
from ..policy.reading.parts import UNKNOWN, Run, program_name
from ..policy.reading.walk import parts_of
from ..policy.reading.wrappers import SHELLS, unwrap
from ..policy.typed_input import Readers
from .command import Command
from .process import ShellProcess
from .waiting import Waiting

MAX_WRAPPERS = 8

_SHELL, _CARRIER = "shell", "carrier"  # a carrier passes keys on to a shell that is out of sight, as ssh does
_REMOTE_CARRIERS = {"ssh", "mosh", "mosh-client", "telnet", "session-manager-plugin"}
_CARRIERS = {
    *("su", "runuser", "login", "newgrp", "nsenter", "script", "tmux", "screen", "zellij", "dtach", "abduco"),
    *("mosh", "mosh-client", "telnet", "session-manager-plugin"),
}
_CONTAINER_TOOLS = {"docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus", "adb", "vagrant"}
_ENTERS_CONTAINER = {"exec", "run", "attach", "start", "debug", "rsh", "shell", "ssh"}
_SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"


class _Member(NamedTuple):
    process: psutil.Process
    role: str
    in_front: bool


def find(process: ShellProcess | None, command: Command) -> Readers:
    if not process or not process.ready or process.terminal.closed:
        return Readers(command.cwd, _shell_to_come(command), shell_is_first=True)
    terminal = process.terminal
    members = list(_members(process))
    shells = [member for member in members if member.role == _SHELL or (member.role == _CARRIER and member.in_front)]
    shell = max(shells, key=lambda member: (member.in_front, member.process.create_time()), default=None)
    repl = next((member for member in members if member.in_front and member.role not in (_SHELL, _CARRIER)), None)
    shell_in_front = bool(shell and shell.in_front)
    local_reader = repl or (shell and shell.in_front and shell.role == _SHELL)
    return Readers(
        cwd=_cwd(shell if shell_in_front else repl or shell) or command.cwd,
        shell=shell.process.pid if shell else _shell_to_come(command),
        shell_is_first=shell_in_front or (not repl and command.waiting is Waiting.NO),
        language=repl.role if repl else None,
        hidden=not terminal.echoes and (terminal.line_mode or not local_reader),
        is_elsewhere=any(member.in_front and _leaves_this_disk(member) for member in shells),
    )


def _leaves_this_disk(member: _Member) -> bool:
    with suppress(psutil.Error):
        names = {program_name(word) for word in member.process.cmdline()}
        return member.role == _CARRIER and bool(names & (_CONTAINER_TOOLS | _REMOTE_CARRIERS))
    return False


def _members(managed: ShellProcess) -> Iterator[_Member]:
    front = managed.terminal.foreground_group
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) in managed.own_pids and (pid == managed.pid or pid not in managed.own_pids):
                process = psutil.Process(pid)
                words = process.cmdline()
                if not (words == managed.argv and _is_copy_of(process, managed.pid)) and (role := role_of(words)):
                    yield _Member(process, role, os.getpgid(pid) == front)


def _is_copy_of(process: psutil.Process, pid: int) -> bool:
    """A subshell has the very environment that its parent was started with."""
    return process.pid == pid or process.environ() == psutil.Process(pid).environ()


def _cwd(member: _Member | None) -> str | None:
    with suppress(psutil.Error):
        return member.process.cwd() if member else None
    return None


def _shell_to_come(command: Command) -> int | None:
    """0 stands for the pid of a shell that has not started yet."""
    return 0 if _starts_a_shell(command) else None


def _starts_a_shell(command: Command) -> bool:
    """Keys that are typed ahead of `sleep 1; bash` wait for that shell."""
    try:
        parts = parts_of(command.text, command.cwd, command.cwd, lambda _: UNKNOWN, Budget())
    except (TooComplex, RecursionError):
        return True
    runs = (part for part in parts if isinstance(part, Run) and not part.stdin.connected)
    return any(role_of(run.words) in (_SHELL, _CARRIER) for run in runs)


def role_of(words: Sequence[str], depth: int = 0) -> str | None:
    """What a program makes of its input: "shell", "carrier", a REPL's language, or None for anything else."""
    if not words or depth > MAX_WRAPPERS:
        return None
    name, arguments = program_name(words[0]).lstrip("-").partition(":")[0], words[1:]  # `-bash`, `tmux: client`
    if name in SHELLS:
        plain = [f"-{word[1:]}" if word.startswith("+") else word for word in arguments if word != "-"]
        options = Options(plain, "-o -O --rcfile --init-file", up_to_operand=True)
        return _SHELL if not options.has("-c") and (options.has("-s") or not options.operands) else None
    if name == "ssh":
        remote = Options(arguments, _SSH_VALUED, up_to_operand=True).operands[1:]
        remote = Options(remote, _SSH_VALUED, up_to_operand=True).operands
        runs_a_shell = not remote or any(role_of([word]) for word in " ".join(remote).split())
        return _CARRIER if runs_a_shell else None
    if name in _CARRIERS or (name in _CONTAINER_TOOLS and _ENTERS_CONTAINER.intersection(arguments)):
        return _CARRIER
    inner = unwrap(words)
    if name in ("sudo", "doas", "run0", "pkexec", "chroot") and not inner:
        return None if Options(arguments).has("-v -l --validate --list") else _CARRIER
    if inner and (role := role_of(inner.words, depth + 1)):
        return _CARRIER if role == _SHELL else role
    if language := language_of(name):
        options = Options(arguments, "-W -X -I -r", up_to_operand=True)
        script = [os.path.basename(word) for word in options.operands[:1] if word != "-"]
        is_repl = options.has("-i --interactive") or not (script or options.has("-c -e -m"))
        if is_repl or script in (["code"], ["pdb"], ["asyncio"], ["IPython"]) or any(map(language_of, script)):
            return language
    return None
