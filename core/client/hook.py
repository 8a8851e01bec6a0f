"""The hook: a stub that passes a client's raw event to the daemon, prints the answer, and exits with its code.

The daemon reads the event, since it is warm. Only if none answers does this load the adapters and the launcher.
An event that only tells of a session never holds the client up: if the daemon is slow or away, a child delivers it.
"""

import os
import select
import signal
import socket
import sys
import time

from .. import addresses
from ..errors import Refusal
from . import frames

RECEIPT_SECONDS = 20
GRACE_SECONDS = 5  # for the daemon's answer, after a card's time is up
LOOK_SECONDS = 0.1  # between looks at whether the client still waits
MAX_ANCESTORS = 8
_TOO_LATE = "The daemon did not answer in time."


def main(home: str, *arguments: str) -> None:
    """For the script that `setup` writes, which gives it pairs of an option and its value."""
    words: list[str] = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    try:
        options = dict(zip(words[::2], words[1::2], strict=True))
        seconds = int(options.get("--wait", frames.WAIT_SECONDS))
        code = run(home, options["--client"], options.get("--workspace", ""), seconds)
    except (ValueError, KeyError):
        print("shellgate's hook has wrong options, so nothing ran. Run `shellgate setup` again.", file=sys.stderr)
        code = 2
    os._exit(code)


def run(home: str, client: str, workspace: str, seconds: int) -> int:
    """Gives the exit code. `seconds` is the most time for a card."""
    event = sys.stdin.buffer.read()
    try:
        answer = _Hook(home, client, workspace, min(seconds, frames.MAX_WAIT_SECONDS), event).answer()
    except Exception as error:  # the boundary: a hook that fails would let the command through
        from .. import adapters
        from ..adapters.adapter import cause_of
        from . import fallback

        cause = _TOO_LATE if isinstance(error, TimeoutError) else cause_of(error)
        code, out, err = fallback.answer(adapters.for_hook(client), event, os.environ, _folder(), home, cause)
        answer = {"code": b"%d" % code, "out": out.encode(errors="replace"), "err": err.encode(errors="replace")}
    for stream, name in ((sys.stderr, "err"), (sys.stdout, "out")):
        try:
            stream.buffer.write(answer.get(name, b""))
            stream.flush()
        except OSError:
            continue  # the client has stopped reading, and the exit code still counts
    return int(answer.get("code", 0))


class _Hook:
    def __init__(self, home: str, client: str, workspace: str, seconds: int, event: bytes) -> None:
        self._home = home
        self._client = client
        self._workspace = workspace
        self._seconds = seconds
        self._event = event
        self._deadline = time.monotonic() + seconds + GRACE_SECONDS
        self._cwd = _folder()
        self._sent_at = time.time()
        self._ancestors: list[int] = []  # only once this process has left them

    def answer(self) -> dict[str, bytes]:
        """The daemon of this directory is nearly always the right one. If not, it says so."""
        guess = os.path.realpath(self._workspace) if self._workspace else addresses.workspace_above(self._cwd)
        if daemon := frames.connect(addresses.tool_socket(self._home, guess)):
            signal.signal(signal.SIGALRM, self._leave_if_only_news)
            signal.setitimer(signal.ITIMER_REAL, frames.NEWS_SECONDS)
            try:
                answer = self._ask(daemon, is_sure=bool(self._workspace))
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            if "elsewhere" not in answer:
                return answer
        daemon = self._find_daemon()
        return self._ask(daemon, is_sure=True) if daemon else {}

    def _find_daemon(self) -> socket.socket | None:
        """Starts it if need be. None for an event that is nothing to us."""
        from pathlib import Path

        from .. import adapters
        from ..adapters.sessions import Happening, SessionEvent
        from ..places import Places
        from . import launch

        adapter = adapters.for_hook(self._client)
        event = adapter.read(self._event, os.environ, self._cwd)
        if not event:
            return None
        if isinstance(event, SessionEvent) and not self._ancestors:
            self._leave_to_a_child()
        found = Places.find(self._workspace or None, start=adapter.project_of(event.fields, os.environ))
        places = Places(found.workspace, Path(self._home))
        if isinstance(event, SessionEvent) and event.happening is Happening.ENDED:
            return launch.try_connect(places)  # the next daemon sees for itself that the client has gone
        return launch.connect(places, self._seconds_left())

    def _leave_if_only_news(self, *_: object) -> None:
        from .. import adapters
        from ..adapters.sessions import SessionEvent

        if isinstance(adapters.for_hook(self._client).read(self._event, os.environ, self._cwd), SessionEvent):
            self._leave_to_a_child()

    def _leave_to_a_child(self) -> None:
        """Returns only in the child, which the client does not wait for."""
        self._ancestors = _ancestors()
        if os.fork():
            os._exit(0)
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)

    def _ask(self, daemon: socket.socket, *, is_sure: bool) -> dict[str, bytes]:
        fields: dict[str, str | bytes] = {
            "client": self._client,
            "cwd": self._cwd,
            "seconds": str(self._seconds_left() - GRACE_SECONDS),
            "is_sure": "1" if is_sure else "",
            "event": self._event,
            "sent_at": str(self._sent_at),
            "ancestors": " ".join(map(str, self._ancestors)),
        }
        with daemon:
            daemon.settimeout(min(RECEIPT_SECONDS, self._seconds_left()))
            frames.request(daemon, frames.HOOK, fields)
            self._wait_for(daemon)
            return frames.unpack_fields(frames.receive(daemon)[1])

    def _wait_for(self, daemon: socket.socket) -> None:
        """Not every client ends the hook of a call that it has given up."""
        parent = os.getppid()
        output = select.poll()
        output.register(sys.stdout, 0)
        while not select.select([daemon], [], [], min(LOOK_SECONDS, self._seconds_left()))[0]:
            if not self._ancestors and (os.getppid() != parent or output.poll(0)):
                raise Refusal("The call was cancelled.")

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


def _folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been removed
        return "/"


def _ancestors() -> list[int]:
    """The nearest first. Without /proc, only the parent."""
    pids = [os.getppid()]
    while len(pids) < MAX_ANCESTORS:
        try:
            with open(f"/proc/{pids[-1]}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except OSError:
            break
        if parent <= 1:
            break
        pids.append(parent)
    return pids
