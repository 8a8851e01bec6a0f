"""Carries out an undo's actions on the disk.

- Nothing is touched until all that the undo will remove is kept.
- A path is touched only if it is still as the plan found it, and never through a link.
- A file is written beside its place and renamed, never written into. So it is old or new at every moment, and its
  other names, if it has hard links, keep what they have.
"""

import os
import shutil
import stat
from contextlib import suppress

from ..errors import Refusal
from ..files import disk
from . import states
from .actions import Action
from .listing import shown
from .states import UNKNOWN_MODE, State
from .store import Store
from .undoing import Undoing

_OPEN_MODE = 0o666  # less the umask, for a file whose mode is not known


def restore(store: Store, root: bytes, undoing: Undoing, draft_key: str, max_file_bytes: int) -> None:
    for path, digest in undoing.to_keep.items():
        if not (store.has(digest) or store.keep_file(os.path.join(root, path), digest)):
            raise Refusal(f"{shown(path)} could not be kept, and may be the only copy.")
    store.commit()
    _Restorer(store, root, draft_key, max_file_bytes).run(undoing.actions)


class _Restorer:
    def __init__(self, store: Store, root: bytes, draft_key: str, max_file_bytes: int) -> None:
        self._store = store
        self._root = root
        self._draft_key = draft_key
        self._max_file_bytes = max_file_bytes
        self._modes: dict[bytes, int] = {}  # that folders get at the end: until then they must be open to their owner
        self._moved_away: set[bytes] = set()
        self._written: dict[tuple[int, int, State], bytes] = {}  # by what it replaced, of a file with several names

    def run(self, actions: list[Action]) -> None:
        verbs = {"remove": self._remove, "make": self._make, "write": self._write, "move": self._move}
        try:
            for action in actions:
                on_disk = self._reach(action.path)
                if on_disk in self._moved_away:
                    action = action._replace(found=None)
                self._check(on_disk, action.found)
                verbs[action.verb](on_disk, action)
        except OSError as error:
            raise Refusal(
                f"Cannot put back {shown(action.path)}: {error.strerror}. Once that is mended, undo it again."
            ) from None
        finally:
            for folder in sorted(self._modes, reverse=True):
                with suppress(OSError):
                    os.chmod(folder, self._modes[folder])

    def _remove(self, on_disk: bytes, action: Action) -> None:
        if action.found and action.found.is_folder:
            os.rmdir(on_disk)
            self._modes.pop(on_disk, None)
        else:
            os.unlink(on_disk)

    def _make(self, on_disk: bytes, action: Action) -> None:
        assert action.wanted
        self._modes[on_disk] = stat.S_IMODE(action.wanted.mode)
        if not action.found:
            os.mkdir(on_disk, stat.S_IRWXU)
            os.chmod(on_disk, self._modes[on_disk] | stat.S_IRWXU)

    def _move(self, on_disk: bytes, action: Action) -> None:
        assert action.wanted
        source = self._reach(action.source)
        self._check(source, action.wanted)
        if not (action.is_refilled and self._link(source, on_disk)):
            os.rename(source, on_disk)
            self._moved_away.add(source)
        if action.wanted.is_folder:
            self._modes.pop(source, None)
            self._modes[on_disk] = stat.S_IMODE(action.wanted.mode)
        else:
            self._set_mode(on_disk, action.wanted)

    def _write(self, on_disk: bytes, action: Action) -> None:
        found, wanted = action.found, action.wanted
        assert wanted
        present = states.lstat(on_disk)
        if present and found and (found.kind, found.digest) == (wanted.kind, wanted.digest) and present.st_nlink == 1:
            self._set_mode(on_disk, wanted)
            return
        twins = (present.st_dev, present.st_ino, wanted) if present else None
        if twins and twins in self._written and self._link(self._written[twins], on_disk):
            return  # names that shared a file go on sharing one
        self._replace(on_disk, found, wanted)
        if twins and present and present.st_nlink > 1:
            self._written[twins] = on_disk

    def _set_mode(self, on_disk: bytes, wanted: State) -> None:
        present = os.lstat(on_disk)
        if not wanted.is_file or wanted.mode in (UNKNOWN_MODE, present.st_mode):
            return
        if present.st_nlink > 1:
            self._replace(on_disk, wanted, wanted)
        else:
            os.chmod(on_disk, stat.S_IMODE(wanted.mode))

    def _replace(self, on_disk: bytes, found: State | None, wanted: State) -> None:
        draft = self._draft_of(on_disk)
        try:
            if wanted.is_file:
                self._write_draft(draft, on_disk, found, wanted)
            else:
                os.symlink(self._store.content(wanted.digest) or b"", draft)
            if wanted.is_unread:  # that took a while
                self._check(on_disk, found)
            os.replace(draft, on_disk)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)

    def _write_draft(self, draft: bytes, on_disk: bytes, found: State | None, wanted: State) -> None:
        replaces_file = bool(found and found.is_file)
        knows_mode = wanted.mode != UNKNOWN_MODE
        if found and found.digest == wanted.digest and not self._store.has(wanted.digest):
            shutil.copy2(on_disk, draft)
        else:
            self._store.copy_to(wanted.digest, draft, 0o600 if knows_mode or replaces_file else _OPEN_MODE)
        if replaces_file:
            _take_attributes(on_disk, draft)
        if knows_mode:
            os.chmod(draft, stat.S_IMODE(wanted.mode))

    def _link(self, source: bytes, on_disk: bytes) -> bool:
        """False on a file system that has no hard links."""
        draft = self._draft_of(on_disk)
        try:
            os.link(source, draft, follow_symlinks=False)
        except OSError:
            return False
        try:
            os.replace(draft, on_disk)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        return True

    def _draft_of(self, on_disk: bytes) -> bytes:
        return bytes(disk.draft_of(os.fsdecode(on_disk), self._draft_key))

    def _reach(self, path: bytes) -> bytes:
        on_disk = os.path.join(self._root, path)
        folder = os.path.dirname(on_disk)
        if os.path.realpath(folder) != folder:
            raise Refusal(f"A link on the way to {shown(path)} changed meanwhile.")
        if not os.access(folder, os.W_OK | os.X_OK):
            mode = stat.S_IMODE(os.stat(folder).st_mode)
            self._modes.setdefault(folder, mode)
            os.chmod(folder, mode | stat.S_IRWXU)
        return on_disk

    def _check(self, on_disk: bytes, expected: State | None) -> None:
        found = states.lstat(on_disk)
        now = None
        if found:
            now = self._store.look(on_disk, found, self._max_file_bytes)[0] or State(found.st_mode)
        if (now and (now.kind, now.digest)) != (expected and (expected.kind, expected.digest)):
            raise Refusal(f"{shown(on_disk)} changed meanwhile.")


def _take_attributes(model: bytes, draft: bytes) -> None:
    """The owner, the mode, and extended attributes such as access lists. Not the times."""
    owner, written = os.lstat(model), os.lstat(draft)
    with suppress(PermissionError):
        os.chown(draft, owner.st_uid, owner.st_gid)
    shutil.copystat(model, draft)
    os.utime(draft, ns=(written.st_atime_ns, written.st_mtime_ns))
