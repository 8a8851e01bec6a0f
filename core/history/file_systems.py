"""What is mounted where, and whether inotify hears of every change there."""

import os
import select
import sys
from contextlib import suppress

import psutil

# Any other kind, such as FUSE, NFS, 9p or CIFS, can be changed from where this kernel does not see it.
LOCAL_KINDS = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "reiserfs", "nilfs2", "ecryptfs"}
    | {"tmpfs", "ramfs", "rootfs", "devtmpfs", "overlay", "vfat", "exfat", "ntfs3", "squashfs", "erofs", "iso9660"}
)


def mounts() -> dict[bytes, str]:
    """The kind of file system at each mount point."""
    with suppress(OSError):
        return {os.fsencode(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    return {}


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(os.path.join(folder, b""))


class WorkspaceMounts:
    """The file systems of a workspace, as they were when this was made."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._table: int | None = None
        self._poll = select.poll()
        if sys.platform == "linux":
            with suppress(OSError):
                self._table = os.open("/proc/self/mounts", os.O_RDONLY)
                self._poll.register(self._table, select.POLLPRI)
        self._kinds = self._read()
        # The folders below which only a walk is right. The workspace itself is an empty path.
        self.unwatchable = [folder for folder, kind in self._kinds.items() if kind not in LOCAL_KINDS]

    def have_changed(self) -> bool:
        return bool(self._poll.poll(0)) and self._read() != self._kinds

    def close(self) -> None:
        if self._table is not None:
            self._poll.unregister(self._table)
            os.close(self._table)
        self._table = None

    def _read(self) -> dict[bytes, str]:
        kinds = {}
        for point, kind in sorted(mounts().items()):  # of those above the workspace, the nearest comes last
            if is_within(self._root, point):
                kinds[b""] = kind
            elif is_within(point, self._root):
                kinds[os.path.relpath(point, self._root)] = kind
        return kinds
