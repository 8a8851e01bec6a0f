"""Which program is behind a connection. A client starts `mcp`, its hooks and `exec` itself, or through a shell."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

import psutil

from .. import adapters
from ..control.hosting import KEEPER_VARIABLE

PEER_PID: ContextVar[int | None] = ContextVar("peer_pid", default=None)  # of the connection that is being served
# For a hook that has left its client's process tree: the pids that were above it, the nearest first.
PEER_ANCESTORS: ContextVar[Sequence[int]] = ContextVar("peer_ancestors", default=())
MAX_DEPTH = 12
_HELPERS = "".join(f"|{name}.*" for adapter in adapters.ALL for name in adapter.helper_programs)
_IN_BETWEEN = re.compile(rf"(?:ba|da|z|k|fi)?sh|env|timeout|nohup|setsid|bwrap|uvx?|pipx|shellgate{_HELPERS}")
_CLIENTS = re.compile(rf"\.?(?:{'|'.join(adapters.PROGRAMS)})(?:\.js|\.exe)?")


class Caller(NamedTuple):
    process: tuple[int, float]  # its pid, and when it started
    is_a_client: bool  # one of those that `setup` knows, and not just any program that starts several
    keeper: str = ""  # the id of the one that it runs below, if any


def find() -> Caller | None:
    with suppress(psutil.Error):
        for process in _ancestors():
            if not _IN_BETWEEN.fullmatch(name := process.name()):
                names = (name, *map(os.path.basename, process.cmdline()[:4]))
                is_a_client = any(map(_CLIENTS.fullmatch, names))
                return Caller((process.pid, process.create_time()), is_a_client, _keeper_of(process))
    return None


def is_running(process: tuple[int, float]) -> bool:
    with suppress(psutil.Error):
        found = psutil.Process(process[0])
        return found.create_time() == process[1] and found.status() != psutil.STATUS_ZOMBIE
    return False


def _keeper_of(process: psutil.Process) -> str:
    with suppress(psutil.Error, OSError):
        return str(process.environ().get(KEEPER_VARIABLE, ""))
    return ""


def _ancestors() -> Iterator[psutil.Process]:
    """Of the peer, the nearest first."""
    if told := PEER_ANCESTORS.get():
        yield from (psutil.Process(pid) for pid in told[:MAX_DEPTH] if psutil.pid_exists(pid))
        return
    pid = PEER_PID.get()
    process = psutil.Process(pid).parent() if pid else None
    for _ in range(MAX_DEPTH):
        if not process or process.pid == 1:
            return
        yield process
        process = process.parent()
