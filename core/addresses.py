"""Which workspace a folder is in, and where that one's daemon listens.

A hook and a client's shell start for every command, so this imports next to nothing. `places` builds on it.
"""

import os
import stat

# Fixed and short: clients strip TMPDIR and XDG_*, and a socket's path holds about 100 bytes.
SOCKETS = "/tmp/shellgate-{uid}"


def workspace_above(folder: str) -> str:
    """The git root above a folder, else that folder."""
    start = current = os.path.realpath(folder)
    while not os.path.exists(os.path.join(current, ".git")):
        if current == "/":
            return start
        current = os.path.dirname(current)
    return current


def sockets_folder() -> str:
    return SOCKETS.format(uid=os.getuid())


def is_private(folder: str) -> bool:
    """Anyone can create a name in /tmp, so a folder there is trusted only if it is ours and closed to others."""
    found = os.lstat(folder)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def home_id(home: str) -> str:
    return _digest(home)[:8]


def workspace_id(workspace: str) -> str:
    return _digest(workspace)[:12]


def tool_socket(home: str, workspace: str) -> str:
    return f"{sockets_folder()}/{home_id(home)}-{workspace_id(workspace)}.mcp"


def _digest(path: str) -> str:
    import hashlib  # which a shell that has a ticket does without

    return hashlib.sha256(os.fsencode(path)).hexdigest()
