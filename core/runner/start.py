"""`shellgate exec`: asks the daemon, then runs the command itself."""

import json
import os
import shlex
import signal
import socket
from contextlib import suppress
from typing import Any, NoReturn

from ..client import launch, wire
from ..client.agents import CLAUDE_CODE, CODEX, GEMINI, OPENCODE
from ..errors import Refusal
from ..places import Places
from . import front, program, streams

REFUSED = 126
RECEIPT_SECONDS = 15.0
_SIGNS = {CLAUDE_CODE: "CLAUDECODE", CODEX: "CODEX_THREAD_ID", GEMINI: "GEMINI_CLI", OPENCODE: "OPENCODE"}  # variables


class Unreachable(Refusal):
    """The daemon gave no answer."""


def run_command(command: str, *names: str, workspace: str | None = None, client: str | None = None) -> NoReturn:
    """`names` are $0, $1 and so on."""
    client = client or next((name for name, sign in _SIGNS.items() if sign in os.environ), "cli")
    try:
        places = Places.find(workspace)
    except Refusal as refusal:
        refuse(str(refusal))
    # The policy cannot know what stands in $1, so it is shown that too.
    assessed = shlex.join(["bash", "-c", command, *names]) if names else command
    run(places, ["bash", "-c", command, *names], {"client": client, "command": assessed})


def run(places: Places, argv: list[str], request: dict[str, Any], *, may_go_alone: bool = False) -> NoReturn:
    """With `may_go_alone` a hook has let the command through, so it also runs where the daemon is out of reach."""
    closed = streams.hold_closed()
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    terminal = "caller's" if streams.is_in_foreground() else "none" if streams.has_no_terminal() else "partly"
    try:
        daemon, answer = _ask(places, {**request, "terminal": terminal})
    except Unreachable as trouble:
        if not may_go_alone:
            refuse(f"The daemon cannot be reached, so nothing ran. {trouble}")
        program.become(argv)
    if "refusal" in answer:
        refuse(answer["refusal"])
    if "mark" not in answer:
        program.become(argv)
    for note in answer.get("notes", ()):
        _say(note)
    front.run(argv, answer["mark"], streams.Streams(closed, answer["terminal"]), daemon, answer.get("secrets"))


def refuse(reason: str) -> NoReturn:
    _say(reason)
    os._exit(REFUSED)


def _say(reason: str) -> None:
    from ..wording.text import visible

    with suppress(OSError):
        os.write(2, f"shellgate: {visible(reason, keep=chr(10))}\n".encode(errors="replace"))


def current_folder() -> str:
    """By the name that the caller knows it by, also when it has been removed."""
    named = os.environ.get("PWD", "")
    with suppress(OSError):
        return named if os.path.isabs(named) and os.path.samefile(named, ".") else os.getcwd()
    with suppress(OSError):
        return os.getcwd()
    return named if os.path.isabs(named) else "/"


def _ask(places: Places, request: dict[str, Any]) -> tuple[socket.socket, dict[str, Any]]:
    try:
        daemon = launch.connect(places)
        params = {**wire.as_text({**request, "cwd": current_folder()}), "environment": wire.environment()}
        daemon.sendall(wire.encode(id=1, method=wire.EXEC, params={**params, "_meta": wire.envelope("exec")}))
        daemon.settimeout(RECEIPT_SECONDS)
        if (reply := json.loads(_line_from(daemon))).get("method") == wire.RECEIVED:
            daemon.settimeout(wire.MAX_HOOK_WAIT_SECONDS + RECEIPT_SECONDS)  # no card lasts longer
            reply = json.loads(_line_from(daemon))
        daemon.settimeout(None)
        return daemon, wire.result_of(reply)
    except TimeoutError:
        raise Unreachable("It does not answer. See `shellgate status`.") from None
    except ValueError:
        raise Unreachable("It went away before it answered. Try again.") from None
    except (Refusal, OSError) as error:
        raise Unreachable(str(error)) from None


def _line_from(daemon: socket.socket) -> bytes:
    """And not a byte more, since frames may follow."""
    line = b""
    while not line.endswith(b"\n") and (waiting := daemon.recv(1 << 16, socket.MSG_PEEK)):
        line += daemon.recv(waiting.find(b"\n") + 1 or len(waiting))
    return line
