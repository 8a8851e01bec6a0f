"""The system's bubblewrap. Where a sandbox is asked for, a command starts through `wrap` or not at all."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

from ..errors import Refusal
from ..wording.text import shorten
from . import layout
from .bounds import Bounds

PROBE_SECONDS = 10.0
_TO_THE_FRONT = """
import os, signal, sys
os.setpgid(0, 0)
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
os.tcsetpgrp(1, os.getpid())
for number in (signal.SIGTTOU, signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""
_ADVICE = "Nothing ran. `shellgate doctor` tells the person how to put that right."


class Bubblewrap:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.proven: Bounds | None = None  # the last that were seen to work

    def wrap(
        self, bounds: Bounds, argv: Sequence[str], cwd: str, readable: Sequence[str] = (), writable: Sequence[str] = ()
    ) -> list[str]:
        return [self._program(bounds), *layout.options(bounds, cwd, readable, writable), "--", *argv]

    def prove(self, bounds: Bounds) -> None:
        """Its own failure would look like the command's, so it is tried alone first. Call it in a thread."""
        try:
            program, *words = self.wrap(bounds, ["/bin/sh", "-c", ":"], "/")
            tried = subprocess.run(
                [program, "--new-session", *words],  # its first process is orphaned, and so is collected at once
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PROBE_SECONDS,
                text=True,
                errors="replace",
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _cannot(f"bubblewrap does not start: {error}") from None
        if tried.returncode:
            raise _cannot(f"bubblewrap does not work here: {tried.stderr.strip() or f'exit {tried.returncode}'}")
        self.proven = bounds

    def _program(self, bounds: Bounds) -> str:
        if sys.platform != "linux":
            raise _cannot("it needs Linux")
        if program := shutil.which("bwrap", path=bounds.trusted(self._environment["PATH"])):
            return program
        raise _cannot("bubblewrap (`bwrap`) is not installed in a folder of PATH that commands cannot write to")


def in_own_group(argv: Sequence[str]) -> list[str]:
    """On `exit` and `exec`, dash hands the terminal back to the group that had it, and fails if that is outside."""
    return [os.path.realpath(sys.executable), "-ISc", _TO_THE_FRONT, *argv]


def _cannot(cause: str) -> Refusal:
    return Refusal(f"The settings ask for a sandbox, and {shorten(cause, 400).rstrip('.')}. {_ADVICE}")
