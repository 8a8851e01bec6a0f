"""A keeper: `python -m shellgate.core.keeper HOME ID`, with the order that `launch.start` writes on its input.

The arguments are there for `ps`, and for `peers`, which knows a keeper by them.
It closes its standard output once the client runs, after printing both pids. Else it says why on standard error.
Everything is imported by then, since an upgrade may replace the files.
"""

import ctypes
import gc
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ..errors import Refusal, cause_and_advice
from ..places import open_private
from .launch import Site
from .listener import Listener
from .program import Program
from .protocol import Size
from .serving import Server

_PR_SET_CHILD_SUBREAPER = 36


def main(home: str) -> int:
    order = json.load(sys.stdin)
    if os.fork():  # so that the keeper is no child of whoever started it, and can never get a terminal of its own
        os._exit(0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # were it ignored, the client's exit would go unnoticed
    site = Site(Path(home), order["home_id"], *map(Path, order["paths"]))
    size = Size(*order["size"])
    _adopt_orphans()
    listener = None
    try:
        listener = Listener(site)
        program = Program(order["command"], order["folder"], order["environment"], size)
    except (Refusal, OSError) as error:
        if listener:
            listener.remove()
        reason = f"Cannot start a keeper: {cause_and_advice(error)}" if isinstance(error, OSError) else error
        print(reason, file=sys.stderr)
        return 1
    server = Server(listener, program, size, awaits_person=order["awaits_person"])
    _release_memory()
    if order["trial_seconds"] and (failure := server.failure_within(order["trial_seconds"])):
        listener.remove()
        print(f"{os.path.basename(order['command'][0])} exited at once, {failure}", file=sys.stderr)
        return 1
    with suppress(BrokenPipeError):  # whoever started it has gone, which a keeper is there to outlive
        os.write(sys.stdout.fileno(), json.dumps([os.getpid(), program.pid]).encode())
    _close_streams()
    try:
        server.run()
    except Exception:
        os.dup2(open_private(site.logs / "keeper-crash.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        listener.remove()
        raise
    return 0


def _adopt_orphans() -> None:
    """So that whatever the client starts stays below the keeper, where `peers` knows it for an agent's."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _release_memory() -> None:
    """Parsing the emulator's C declarations leaves megabytes of garbage."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


def _close_streams() -> None:
    with open(os.devnull, "r+b") as nowhere:
        for stream in (0, 1, 2):
            os.dup2(nowhere.fileno(), stream)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
