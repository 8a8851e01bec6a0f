"""The demo's agent with a screen of its own, which a real keeper hosts. It has no model: it notes each task down."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from ...core.wording.text import shorten, visible
from .agent import ScriptedAgent
from .prompt_line import tasks

NOTES = Path("TODO.md")
MAX_NOTE_CHARS = 100
GREETING = """\
\x1b[1mA scripted agent\x1b[m, in place of a real client.
It writes each task into TODO.md, and runs the tests.

  \x1b[36mtype a task\x1b[m  with "push" in it, a card asks you
  \x1b[36mctrl+\\\x1b[m       leaves it running. Then, under e:
  \x1b[36mm\x1b[m            gives it its next task from there
  \x1b[36mv\x1b[m            reviews its work; comments start a turn
"""


def work_on(agent: ScriptedAgent, task: str) -> str:
    """Gives the reply."""
    notes = NOTES.read_text(encoding="utf-8") if NOTES.exists() else "# To do\n\n"
    note = shorten(" ".join(task.split()), MAX_NOTE_CHARS)
    _announce(f"Write {NOTES}")
    agent.step("write_file", path=str(NOTES), content=f"{notes}- {note}\n")
    has_passed = _run(agent, "sh check.sh")
    reply = f"I noted it in {NOTES}. {'The tests pass' if has_passed else 'A test fails'}."
    if "push" in task.lower():
        reply += " It is pushed." if _run(agent, "git push origin HEAD") else " It is not pushed."
    return reply


def _run(agent: ScriptedAgent, command: str) -> bool:
    _announce(f"Run {command}")
    return agent.shell(command).get("exitCode") == 0


def _announce(step: str) -> None:
    print(f"\x1b[2m● {step}\x1b[m", flush=True)


def _end_with(demo_pid: int) -> None:
    """Its keeper would outlive a demo that is killed."""
    with suppress(psutil.Error):
        psutil.Process(demo_pid).wait()
    os.kill(os.getpid(), signal.SIGTERM)


def main(demo_pid: int) -> None:
    threading.Thread(target=_end_with, args=[demo_pid], daemon=True).start()
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    print(GREETING, flush=True)
    agent = ScriptedAgent("scripted")
    for task in tasks():
        agent.begin_turn(task)
        reply = work_on(agent, task)
        print(visible(reply), flush=True)
        agent.end_turn(reply)


if __name__ == "__main__":
    main(int(sys.argv[-1]))
