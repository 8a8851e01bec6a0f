"""What `tar` and `unzip` would unpack, and where."""

import io
import lzma
import os
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from .effects import Unpack
from .reading.options import Options
from .reading.parts import UNKNOWN, Run

MAX_SECONDS = 2.0
MAX_MEMBERS = 200_000
_TAR_VALUED = "-f -C -T -X --file --directory --exclude --strip-components --transform --xform"


def unpacked_by(run: Run) -> Iterator[Unpack]:
    """From its words alone."""
    return _of_unzip(run) if run.program == "unzip" else _of_tar(run)


def _of_tar(run: Run) -> Iterator[Unpack]:
    words = list(run.words[1:])
    if words and not words[0].startswith("-"):  # in `tar xfC a b` the values follow all the letters
        letters, rest = words[0], words[1:]
        words = []
        for letter in letters:
            words.append(f"-{letter}")
            if letter in "fCTX" and rest:
                words.append(rest.pop(0))
        words += rest
    options = Options(words, _TAR_VALUED)
    if not options.has("-x --extract --get") or options.has("-O -k --to-stdout --keep-old-files --skip-old-files"):
        return
    archive = options.first_value("-f --file", "-")
    stripped = options.first_value("--strip-components", "0")
    is_count = stripped.isdecimal() and len(stripped) < 5
    is_known = archive != "-" and is_count and not options.has("--transform --xform --one-top-level")
    folder = run.cwd
    for step in options.values("-C --directory") or [""]:
        folder = os.path.join(folder, step)
        yield Unpack(
            os.path.join(run.cwd, archive) if is_known else UNKNOWN,
            folder,
            members=tuple(options.operands),
            stripped=int(stripped) if is_count else 0,
            is_overwritten=options.has("--overwrite"),
        )


def _of_unzip(run: Run) -> Iterator[Unpack]:
    options = Options(run.words[1:], "-d -P")
    if not options.operands or options.has("-n -l -t -p -c -v -z -Z"):
        return
    yield Unpack(
        os.path.join(run.cwd, options.operands[0]),
        os.path.join(run.cwd, options.first_value("-d", "")),
        members=() if options.has("-x -C") else tuple(options.operands[1:]),
        is_flat=options.has("-j"),
    )


def places(unpack: Unpack, archive: str, deadline: float) -> list[str] | None:
    """Where the files of `archive` would land. None if that cannot be found out in time."""
    names = _names(archive, min(deadline, time.monotonic() + MAX_SECONDS))
    if names is None:
        return None
    found = []
    for name in names:
        steps = [step for step in name.split("/") if step]
        steps = steps[-1:] if unpack.is_flat else steps[unpack.stripped :]
        if steps and _is_wanted(name, unpack.members):
            found.append(os.path.join(unpack.folder, *steps))
    return found


def _is_wanted(name: str, members: tuple[str, ...]) -> bool:
    patterns = (member.replace(UNKNOWN, "*").rstrip("/") for member in members)
    return not members or any(
        name == one or fnmatchcase(name, one) or fnmatchcase(name, f"{one}/*") for one in patterns
    )


class _TimedFile(io.FileIO):
    """Passing over one compressed member can take long, so each read looks at the clock."""

    deadline = 0.0

    def read(self, size: int | None = -1, /) -> bytes:
        if time.monotonic() >= self.deadline:
            raise TimeoutError
        return super().read(size)


def _names(archive: str, deadline: float) -> list[str] | None:
    if not os.path.isfile(archive):
        return None
    try:
        with _TimedFile(archive) as file:
            file.deadline = deadline
            try:
                with tarfile.open(fileobj=file) as tar:
                    names = [member.name for member in islice(tar, MAX_MEMBERS)]
            except tarfile.ReadError:
                with zipfile.ZipFile(file) as zipped:
                    names = zipped.namelist()
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ):
        return None
    return names if len(names) < MAX_MEMBERS else None
