"""Opens, reads and replaces regular files, by paths whose links are already resolved.

A file is replaced by renaming a finished copy over it, so a failure at any point leaves it as it was. Where the
file system allows, the copy has no name until it is finished, so that a kill leaves nothing half written. Only a file
with several names is written in place, since a rename would leave the others with the old content.
"""

import hashlib
import os
import secrets
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..errors import Refusal
from ..wording.text import shorten

MAX_EDITED_BYTES = 16 << 20
SHOWN_PATH_CHARS = 300
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket", stat.S_IFLNK: "a looping link"}
_replacing = threading.Lock()  # so that no other thread replaces a file between the last look at it and the rename


class Version(NamedTuple):
    """A file as it was when it was read."""

    content: bytes
    stamp: tuple[int, int, int] | None  # None: there was no file

    @property
    def digest(self) -> str:
        return digest(self.content) if self.stamp else "none"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def naming_causes(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"Cannot {verb} {shorten(path, SHOWN_PATH_CHARS)}: {error.strerror}. Nothing was changed."
        ) from None


def open_regular(path: str) -> BinaryIO:
    """Looks before it opens, since opening a FIFO or a device may wait, or set something off."""
    if (kind := stat.S_IFMT(os.lstat(path).st_mode)) != stat.S_IFREG:
        advice = " search_files lists what is in it." if kind == stat.S_IFDIR else ""
        raise Refusal(f"{path} is {_KINDS.get(kind, 'a device')}, not a regular file.{advice}")
    _check_resolved(path)
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def check_size(subject: str, size: int) -> None:
    if size > MAX_EDITED_BYTES:
        limit = f"the limit of {MAX_EDITED_BYTES >> 20} MB for an edit"
        raise Refusal(f"{subject} {size:,} bytes, which is over {limit}. Use a command.")


def read(path: str) -> Version:
    with naming_causes("read", path), suppress(FileNotFoundError), open_regular(path) as file:
        found = os.fstat(file.fileno())
        check_size(f"{path} has", found.st_size)
        return Version(file.read(), _stamp(found))
    return Version(b"", None)


def check_workspace(path: str, workspace: str | None) -> None:
    if workspace and Path(path).is_relative_to(workspace) and not os.path.isdir(workspace):
        raise Refusal(f"The workspace {workspace} is gone, so nothing was written. Tell the person.")


def draft_of(path: str, key: str) -> Path:
    """What the finished copy is called for the moment before it is renamed."""
    return Path(path).with_name(f".shellgate-{digest(key.encode())[:12]}.tmp")


def replace(
    path: str, old: Version, content: bytes | None, *, workspace: str | None = None, draft_key: str | None = None
) -> None:
    """Puts `content` in place of `old`, or with None removes the file. Makes the folders above it, but no workspace."""
    target, draft = Path(path), draft_of(path, draft_key or secrets.token_hex())
    with naming_causes("write", path):
        missing = [folder for folder in target.parents if not folder.exists()]
        check_workspace(path, workspace)  # after that list is made: if it goes later, it is not among them
        _check_resolved(path)
        if old.stamp and not os.access(path, os.W_OK):
            raise Refusal(f"Cannot write {path}: Permission denied, since it is read-only. Nothing was changed.")
        if content is not None and old.stamp and names_of(path) > 1:
            _write_in_place(target, old, content)
            return
        try:
            if content is not None:
                for folder in reversed(missing):
                    folder.mkdir(exist_ok=True)
                _write_draft(draft, content, target if old.stamp else None)
            _put_in_place(None if content is None else draft, target, old)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            for folder in missing:
                with suppress(OSError):
                    folder.rmdir()
            raise


def names_of(path: str) -> int:
    """How many hard links the file has."""
    with suppress(OSError):
        return os.lstat(path).st_nlink
    return 0


def stamp_of(path: str | Path) -> tuple[int, int, int] | None:
    return _stamp(os.lstat(path)) if os.path.lexists(path) else None


def _check_unchanged(target: Path, old: Version) -> None:
    if stamp_of(target) != old.stamp:
        raise Refusal(f"{target} changed while it was being edited, so nothing was written. Send the call again.")


def _write_in_place(target: Path, old: Version, content: bytes) -> None:
    """What needs new room is written first, so that a full disk leaves the old content."""
    with _replacing:
        _check_unchanged(target, old)
        size, descriptor = len(old.content), os.open(target, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            try:
                _write_at(descriptor, size, content[size:])
            except OSError:
                os.ftruncate(descriptor, size)
                raise
            _write_at(descriptor, 0, content[:size])
            os.ftruncate(descriptor, len(content))
        finally:
            os.close(descriptor)


def _write_at(descriptor: int, offset: int, data: bytes) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], offset + written)


def _put_in_place(draft: Path | None, target: Path, old: Version) -> None:
    with _replacing:
        _check_unchanged(target, old)
        if draft:
            draft.replace(target)
        else:
            target.unlink()


def _write_draft(draft: Path, content: bytes, model: Path | None) -> None:
    """`model` is the file whose owner and mode the draft takes."""
    mode = 0o600 if model else 0o666
    if not _write_unnamed(draft, content, mode):
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
    if model:
        found = model.stat()
        with suppress(PermissionError):
            os.chown(draft, found.st_uid, found.st_gid, follow_symlinks=False)
        shutil.copystat(model, draft)  # the mode, and extended attributes such as access lists
        os.utime(draft)


def _write_unnamed(draft: Path, content: bytes, mode: int) -> bool:
    """Names the draft only once it is written. False if that fails, as it does on some file systems."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    try:
        with open(os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, mode), "wb") as file:
            file.write(content)
            file.flush()
            # Only with a `dir_fd`, which an absolute path ignores, does Python have the link followed.
            os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
    except OSError:
        return False
    return True


def _check_resolved(path: str) -> None:
    if os.path.realpath(path) != path:
        raise Refusal(f"A link on the way to {path} changed after the path was judged. Send the call again.")


def _stamp(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_size, found.st_ctime_ns
