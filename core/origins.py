"""Where another process comes from: its mark, and who is at the other end of a socket. For daemons and keepers alike.

`processes.marks` says what a mark is, and gives them out.
"""

import os
import resource
import socket
import struct
import sys
from contextlib import suppress

import psutil

from .runner.inherited import MARK_VARIABLE, RLIMIT_LOCKS

RANDOM_BITS = 40  # of a mark; those above them name the shellgate home
_HOME_BITS = 22
_LOCAL_PEERPID = 2  # macOS


def home_bits(home_id: str) -> int:
    return int(home_id, 16) % (1 << _HOME_BITS) | 1


def mark_of(process: psutil.Process) -> int | None:
    with suppress(psutil.Error, OSError, KeyError, ValueError):
        if sys.platform == "linux":
            limit = resource.prlimit(process.pid, RLIMIT_LOCKS)[0]
            if limit >> RANDOM_BITS > 0:
                return limit
        return int(process.environ()[MARK_VARIABLE])
    return None


def is_marked(pid: int, home_id: str) -> bool:
    """Whether a command that a daemon of this home has let run started the process. True if it is gone."""
    try:
        process = psutil.Process(pid)
    except psutil.Error:
        return True
    return (mark_of(process) or 0) >> RANDOM_BITS == home_bits(home_id)


def peer_of(connection: socket.socket) -> tuple[int, int]:
    """The pid and uid at the other end. On macOS the folder's mode alone vouches for the uid."""
    if sys.platform != "linux":
        return connection.getsockopt(0, _LOCAL_PEERPID), os.getuid()
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, uid
