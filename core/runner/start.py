"""Asks the daemon about a command, and then runs it. This starts for every command, so it imports little."""

from __future__ import annotations

import os
import signal
import socket
from collections.abc import Mapping
from contextlib import suppress

from ..client import frames
from ..errors import Refusal
from . import front, inherited, program, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..places import Places

REFUSED = 126
RECEIPT_SECONDS = 15.0


class Unreachable(Refusal):
    """The daemon gave no answer."""


def run_command(command: str, *names: str, workspace: str | None = None, client: str | None = None) -> NoReturn:
    """`shellgate exec`. `names` are $0, $1 and so on."""
    from ..places import Places

    closed = prepare()
    try:
        places = Places.find(workspace)
        request: dict[str, str | bytes] = {"client": client or "", "arguments": frames.pack(["-c", command, *names])}
        request["is_nested"] = "1" if inherited.is_marked() else ""
        ask_and_run(connect(places), request, closed)
    except Unreachable as trouble:
        refuse(f"The daemon cannot be reached, so nothing ran. {trouble}")
    except Refusal as refusal:
        refuse(str(refusal))


def prepare() -> set[int]:
    """Before anything is opened. Gives the standard streams that the caller had closed."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return streams.hold_closed()


def connect(places: Places) -> socket.socket:
    """Starts the daemon if need be."""
    from ..client import launch

    try:
        return launch.connect(places)
    except (Refusal, OSError) as error:
        raise Unreachable(str(error)) from None


def ask_and_run(daemon: socket.socket, request: Mapping[str, str | bytes], closed: set[int]) -> NoReturn:
    answer = _ask(daemon, {**request, "cwd": current_folder(), "terminal": streams.kind_of_terminal()})
    if "refusal" in answer:
        refuse(answer["refusal"].decode())
    argv = [os.fsdecode(word) for word in frames.unpack(answer["argv"])]
    if "mark" not in answer:  # it is none of our business
        program.become(argv)
    for note in frames.unpack(answer["notes"]):
        _say(note.decode())
    own = streams.Streams(closed, with_terminal=bool(answer["terminal"]))
    if answer.get("spares_files"):
        own.spare_files()
    front.run(argv, int(answer["mark"]), own, daemon, answer["secrets"])


def run_without_daemon(argv: list[str], secrets: bytes, closed: set[int]) -> NoReturn:
    """Only to hide the secrets, which are packed as the daemon would send them. To the pump, the daemon has gone."""
    line, other_end = socket.socketpair()
    other_end.close()
    own = streams.Streams(closed, with_terminal=streams.is_in_foreground())
    front.run(argv, None, own, line, secrets)


def refuse(reason: str) -> NoReturn:
    _say(reason)
    os._exit(REFUSED)


def current_folder() -> str:
    """By the name that the caller knows it by, also when it has been removed."""
    named = os.environ.get("PWD", "")
    with suppress(OSError):
        return named if os.path.isabs(named) and os.path.samefile(named, ".") else os.getcwd()
    with suppress(OSError):
        return os.getcwd()
    return named if os.path.isabs(named) else "/"


def _ask(daemon: socket.socket, request: Mapping[str, str | bytes]) -> dict[str, bytes]:
    try:
        daemon.settimeout(RECEIPT_SECONDS)
        frames.request(daemon, frames.EXEC, request)
    except TimeoutError:
        raise Unreachable("It does not answer. See `shellgate status`.") from None
    except (Refusal, OSError) as error:
        raise Unreachable(str(error)) from None
    try:
        daemon.settimeout(frames.MAX_WAIT_SECONDS + RECEIPT_SECONDS)  # no card lasts longer
        _, answer = frames.receive(daemon)
        daemon.settimeout(None)
    except (Refusal, OSError):  # it may have been asking, so no ticket counts any more
        raise Refusal("The daemon went away before it answered, so nothing ran. Try again.") from None
    return frames.unpack_fields(answer)


def _say(reason: str) -> None:
    from ..wording.text import visible

    shown = visible(reason, keep="\n")
    with suppress(OSError):
        os.write(2, f"shellgate: {shown}\n".encode(errors="replace"))
