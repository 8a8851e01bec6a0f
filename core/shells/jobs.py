"""What runs in shells' backgrounds."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from ..processes import sweep
from ..processes.profiles import is_managed_shell
from ..wording.text import shorten
from .shell import Shell

MAX_LISTED = 20  # for one shell
COMMAND_CHARS = 200


class Job(NamedTuple):
    pid: int
    command: str


class Finder:
    """Make it on the event loop, and call it in a thread: it reads every process on the machine."""

    def __init__(self, shells: Iterable[Shell]) -> None:
        self._shells = {shell.mark: (shell.id, *_not_jobs(shell)) for shell in shells if not shell.held}

    def __call__(self) -> dict[str, list[Job]]:
        """By shell id. A job stands for its descendants too."""
        found: dict[str, list[Job]] = {}
        for mark, processes in sweep.by_mark(self._shells).items():
            shell_id, own, foreground = self._shells[mark]
            others = {process.pid for process in processes} - own
            for process in processes:
                with suppress(psutil.Error, OSError):
                    if process.pid in others and process.ppid() not in others and os.getpgid(process.pid) != foreground:
                        words = process.cmdline()
                        text = (
                            "(a subshell)"
                            if is_managed_shell(words)
                            else os.fsencode(" ".join(words)).decode(errors="replace")
                        )
                        found.setdefault(shell_id, []).append(Job(process.pid, shorten(text, COMMAND_CHARS)))
        return {shell_id: jobs[:MAX_LISTED] for shell_id, jobs in found.items()}


def _not_jobs(shell: Shell) -> tuple[set[int], int | None]:
    """The shell's own pids, and the process group of its command."""
    if not (process := shell.process):
        return set(), None
    with suppress(OSError):
        return process.own_pids, process.terminal.foreground_group if shell.running else None
    return process.own_pids, None
