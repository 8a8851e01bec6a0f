"""When a file was made. That tells a new folder from a moved one, since an inode's number is used again at once."""

import ctypes
import fcntl
import os
import struct
import sys
from contextlib import suppress

CLOCK_SECONDS = 0.02  # by which a file's times may lag

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # the mask of what was filled in, and the birth's seconds and nanoseconds
_FS_IOC_GETVERSION = 0x80087601
_statx = getattr(ctypes.CDLL(None), "statx", None)


def born_at(path: bytes, found: os.stat_result) -> float:
    """In seconds since 1970, or 0 where the file system does not say."""
    if not _statx:
        return float(getattr(found, "st_birthtime", 0))
    answer = ctypes.create_string_buffer(_STATX.size)
    if _statx(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return 0
    mask, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return float(seconds + nanoseconds / 1e9) if mask & _STATX_BTIME else 0


def is_older(path: bytes, found: os.stat_result, moment: float) -> bool:
    """Whether it is known to have been made before then."""
    return 0 < born_at(path, found) < moment - CLOCK_SECONDS


def generation_of(folder: bytes) -> bytes:
    """What differs at each use of its inode, even within one tick of the clock. Empty where there is no such thing."""
    if sys.platform == "linux":
        with suppress(OSError):
            opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                return fcntl.ioctl(opened, _FS_IOC_GETVERSION, bytes(8))
            finally:
                os.close(opened)
    return b""
