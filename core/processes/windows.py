"""Finds the process that the person started, where another one runs the session's hooks and can outlive it.

For a server that runs all sessions, nothing says which terminal shows which. But this is asked when the person has just
typed a prompt, so the signs are strong.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise

import psutil

from ..adapters.adapter import Adapter
from .session import Process

TYPED_SECONDS = 12.0  # the kernel notes a terminal's last input only every 8 seconds


def launcher_of(adapter: Adapter, client: Process) -> Process | None:
    """The parent, if that is the same program."""
    with suppress(psutil.Error):
        parent = psutil.Process(client[0]).parent()
        if parent and adapter.program in map(os.path.basename, parent.cmdline()[:2]):
            return parent.pid, parent.create_time()
    return None


def find(adapter: Adapter, server: Process, session: str, folder: str, taken: Collection[Process]) -> Process | None:
    """`taken` are those that show other sessions. It reads every process on the machine, so call it in a thread."""
    created_at = adapter.sessions.created_at(session) or time.time()
    ranked = []
    with suppress(psutil.Error):
        if not adapter.sessions.is_shared_server(psutil.Process(server[0]).cmdline()):
            return None
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() != adapter.program or process.uids().real != os.getuid():
                continue
            words = process.cmdline()
            if not (adapter.sessions.is_window(words) and os.path.samefile(_folder_of(process), folder)):
                continue
            window = (process.pid, process.create_time())
            was_typed_into = time.time() < max(_last_input(process), window[1]) + TYPED_SECONDS
            rank = (was_typed_into, session in words, window not in taken, window[1] <= created_at, window[1])
            ranked.append((rank, window))
    return max(ranked)[1] if ranked else None


def _folder_of(process: psutil.Process) -> str:
    words = process.cmdline()
    named = [value for option, value in pairwise(words) if option in ("-C", "--cd")]
    return os.path.join(process.cwd(), *named)


def _last_input(process: psutil.Process) -> float:
    """Raises OSError if it has no terminal. psutil's `terminal` knows only those that were there at its first call."""
    link = f"/proc/{process.pid}/fd/0"
    path = os.readlink(link) if os.path.islink(link) else process.terminal() or ""
    if not path.startswith(("/dev/pts/", "/dev/tty")):
        raise OSError(f"{path} is no terminal")
    return os.stat(path).st_atime
