"""The program to which the dashboard lends its terminal, to attach to a hosted agent.

It is a process of its own, so that no key waits for the dashboard, and it does not import Textual.
"""

import sys
import termios
from pathlib import Path

from ...core.errors import Refusal
from ...core.places import Places
from ..attaching import Outcome, attach

EXIT_CODES = {Outcome.LEFT: 0, Outcome.CARD_WAITS: 10, Outcome.EXITED: 11, Outcome.REPLACED: 12}


def command(places: Places, keeper_id: str, name: str) -> list[str]:
    return [sys.executable, "-Pm", __name__, str(places.workspace), str(places.home), keeper_id, name]


def outcome_of(exit_code: int) -> Outcome | None:
    """None if it has failed."""
    return next((outcome for outcome, code in EXIT_CODES.items() if code == exit_code), None)


def main(workspace: str, home: str, keeper_id: str, name: str) -> int | str:
    # A second enter, pressed before the client's screen shows, could answer its dialog.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        return EXIT_CODES[attach(Places(Path(workspace), Path(home)), keeper_id, name)]
    except Refusal as refusal:
        return str(refusal)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
