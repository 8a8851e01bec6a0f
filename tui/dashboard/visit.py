"""The program to which the dashboard lends its terminal, to attach to a hosted agent.

It is a process of its own, so that no key waits for the dashboard, and it does not import Textual.
"""

import os
import signal
import sys
import termios
from contextlib import suppress
from pathlib import Path

from ...core.errors import Refusal
from ...core.places import Places
from ..attaching import Outcome, attach, leave_key

READY, GO = b"\0ready\0", signal.SIGUSR1  # on stderr, and the dashboard's answer
TURN_SECONDS = 30
EXIT_CODES = {Outcome.LEFT: 0, Outcome.CARD_WAITS: 10, Outcome.EXITED: 11, Outcome.REPLACED: 12, Outcome.FAILED: 13}


def command(places: Places, keeper_id: str, name: str) -> list[str]:
    return [sys.executable, "-Pm", __name__, str(places.workspace), str(places.home), keeper_id, name]


def outcome_of(exit_code: int) -> Outcome | None:
    """None if it has failed."""
    return next((outcome for outcome, code in EXIT_CODES.items() if code == exit_code), None)


def wait_for_turn() -> None:
    """Else the terminal would meanwhile show the screen of the last visit, at which the person would start to type."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {GO})
    signal.alarm(TURN_SECONDS)  # ends this process, if the dashboard has died
    os.write(sys.stderr.fileno(), READY)
    signal.sigwait({GO})
    signal.alarm(0)


def main(workspace: str, home: str, keeper_id: str, name: str) -> int | str:
    places = Places(Path(workspace), Path(home))
    leave_key(places)  # reading the settings is slow only the first time
    wait_for_turn()
    # A second enter, pressed before the client's screen shows, could answer its dialog.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        outcome = attach(places, keeper_id, name)
    except Refusal as refusal:
        return str(refusal)
    if outcome is Outcome.FAILED:  # the dashboard would cover its last words
        print(f"\n{name} has exited with an error. Press enter to go back.", flush=True)
        with suppress(KeyboardInterrupt):
            sys.stdin.readline()
    return EXIT_CODES[outcome]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
