"""Who may talk to a keeper: the person and the daemons, and nothing that an agent has started.

Without the sandbox this stops mistakes, not a hostile program.
"""

import os
import socket
from contextlib import suppress

import psutil

from .. import origins
from ..places import Places, lock_holder
from .launch import MODULE, Site


def is_welcome(connection: socket.socket, places: Places | Site) -> bool:
    pid, uid = origins.peer_of(connection)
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
    return origins.is_marked(pid, places.home_id)


def _daemons(places: Places | Site) -> set[int | None]:
    return {lock_holder(lock) for lock in places.state.glob("daemon-*.lock")}


def _is_keeper(process: psutil.Process, places: Places | Site) -> bool:
    with suppress(psutil.Error):
        return process.cmdline()[-3:-1] == [MODULE, str(places.home)]
    return False
