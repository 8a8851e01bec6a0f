"""Which program is behind a connection. A client starts `mcp`, its hooks and `exec` itself, or through a shell."""

import os
import re
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

import psutil

from .. import adapters

PEER_PID: ContextVar[int | None] = ContextVar("peer_pid", default=None)  # of the connection that is being served
MAX_DEPTH = 12
_HELPERS = "".join(f"|{name}.*" for adapter in adapters.ALL for name in adapter.helper_programs)
_IN_BETWEEN = re.compile(rf"(?:ba|da|z|k|fi)?sh|env|timeout|nohup|setsid|bwrap|uvx?|pipx|shellgate{_HELPERS}")
_CLIENTS = re.compile(rf"\.?(?:{'|'.join(adapters.PROGRAMS)})(?:\.js|\.exe)?")


class Caller(NamedTuple):
    process: tuple[int, float]  # its pid, and when it started
    is_a_client: bool  # one of those that `setup` knows, and not just any program that starts several


def find() -> Caller | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid) if (pid := PEER_PID.get()) else None
        for _ in range(MAX_DEPTH):
            if not (process and (process := process.parent())) or process.pid == 1:
                return None
            if not _IN_BETWEEN.fullmatch(name := process.name()):
                names = (name, *map(os.path.basename, process.cmdline()[:4]))
                return Caller((process.pid, process.create_time()), any(map(_CLIENTS.fullmatch, names)))
    return None


def is_running(process: tuple[int, float]) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(process[0]).create_time() == process[1]
    return False
