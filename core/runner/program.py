"""The shell that is to run."""

from __future__ import annotations

import os
import resource
import signal
from contextlib import suppress

from . import inherited

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

NOT_FOUND = 127
NOT_RUNNABLE = 126


def become(argv: list[str], mark: int | None = None) -> NoReturn:
    """Replaces this process, and leaves the new one nothing of Python's."""
    environment = inherited.environment()
    if mark is not None and inherited.limit_can_hold_mark():
        resource.setrlimit(inherited.RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))
    elif mark is not None:
        environment[inherited.MARK_VARIABLE.encode()] = b"%d" % mark
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        with suppress(FileNotFoundError):
            os.execvpe(argv[0], argv, environment)
        os.execve(f"/bin/{os.path.basename(argv[0])}", argv, environment)  # the caller's PATH has no shell
    except OSError as error:
        os.write(2, os.fsencode(f"shellgate: {argv[0]}: {error.strerror}\n"))
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_RUNNABLE)
