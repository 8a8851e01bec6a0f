"""Who may talk to a keeper: the person and the daemons, and nothing that an agent has started.

Without the sandbox this stops mistakes, not a hostile program.
"""

import os
import resource
import socket
import struct
import sys
from contextlib import suppress

import psutil

from ..places import Places
from ..runner.inherited import MARK_VARIABLE, RLIMIT_LOCKS
from .launch import MODULE, Site, lock_holder

_LOCAL_PEERPID = 2  # macOS
# A mark's layout, as `processes.marks` gives them out. That module is too heavy for a keeper.
_RANDOM_BITS = 40
_HOME_BITS = 22


def is_welcome(connection: socket.socket, places: Places | Site) -> bool:
    pid, uid = _peer(connection)
    if uid != os.getuid():
        return False
    # A hosted client's hook may have started the daemon, which then descends from the keeper.
    return pid in _daemons(places) or not is_started_by_agent(pid, places)


def is_started_by_agent(pid: int, places: Places | Site) -> bool:
    """Whether it has a mark of this home, or is below one of its daemons or keepers. True if it is gone."""
    try:
        process = psutil.Process(pid)
        parents = process.parents()
    except psutil.Error:
        return True
    daemons = _daemons(places)
    if any(parent.pid in daemons or _is_keeper(parent, places) for parent in parents):
        return True
    return _mark(process) >> _RANDOM_BITS == int(places.home_id, 16) % (1 << _HOME_BITS) | 1


def _daemons(places: Places | Site) -> set[int | None]:
    return {lock_holder(lock) for lock in places.state.glob("daemon-*.lock")}


def _is_keeper(process: psutil.Process, places: Places | Site) -> bool:
    with suppress(psutil.Error):
        return process.cmdline()[-3:-1] == [MODULE, str(places.home)]
    return False


def _mark(process: psutil.Process) -> int:
    with suppress(psutil.Error, OSError, KeyError, ValueError):
        if sys.platform == "linux":
            limit = resource.prlimit(process.pid, RLIMIT_LOCKS)[0]
            if limit >> _RANDOM_BITS > 0:
                return limit
        return int(process.environ()[MARK_VARIABLE])
    return 0


def _peer(connection: socket.socket) -> tuple[int, int]:
    """The pid and uid at the other end. On macOS the folder's mode alone vouches for the uid."""
    if sys.platform != "linux":
        return connection.getsockopt(0, _LOCAL_PEERPID), os.getuid()
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, uid
