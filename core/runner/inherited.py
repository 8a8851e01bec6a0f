"""What a process was started with, and the mark that it passes on."""

import os
import resource
import sys

MARK_VARIABLE = "SHELLGATE_MARK"
RLIMIT_LOCKS = 10


def environment() -> dict[bytes, bytes]:
    """As the caller gave it. In the C locale Python adds `LC_CTYPE` to its own."""
    if sys.platform != "linux" or not os.path.exists("/proc/self/environ"):
        return dict(os.environb)
    with open("/proc/self/environ", "rb") as file:
        entries = (entry.partition(b"=") for entry in file.read().split(b"\0"))
    return {name: value for name, equals, value in entries if name and equals}


def is_marked() -> bool:
    """Whether this process comes from a command that shellgate has let run."""
    is_in_limit = limit_can_hold_mark() and resource.getrlimit(RLIMIT_LOCKS)[0] != resource.RLIM_INFINITY
    return is_in_limit or MARK_VARIABLE in os.environ


def limit_can_hold_mark() -> bool:
    return sys.platform == "linux" and resource.getrlimit(RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY
