"""A scripted agent, as a program. Its calls and its session's events are real.

It says `ready` once it is set up, starts on a line of input, and ends with its input.
"""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from .client import StandIn

PAUSE_SECONDS = 1.0
LARGEST = "\n\ndef largest(baskets):\n    return max(baskets, key=baskets.get)\n"


class ScriptedAgent(StandIn):
    def shell(self, command: str) -> dict[str, Any]:
        result = self.step("execute_shell_command_code", command=command)
        while result["status"] == "awaiting-approval" or result.get("secretInput"):
            result = self.step("wait_for_call", callId=result["callId"])
        return result

    def step(self, tool: str, **arguments: object) -> dict[str, Any]:
        """A call, at a pace that a person can follow."""
        time.sleep(PAUSE_SECONDS)
        return self.call(tool, **arguments)


def build(agent: ScriptedAgent) -> None:
    agent.begin_turn("Add a function that finds the largest basket, then push it")
    agent.step("run_in_terminal", command="sh serve.sh")
    agent.shell("sh check.sh")
    with open("orchard.py") as file:
        source = file.read().replace("sum(baskets.values())", "sum(baskets.values(), start=0)")
    agent.step("write_file", path="orchard.py", content=source + LARGEST)
    agent.shell("git diff")
    agent.shell("sh check.sh")
    agent.shell("rm -rf build && mkdir build")
    agent.shell("git commit -am 'Find the largest basket'")
    is_pushed = agent.shell("git push origin main").get("exitCode") == 0
    agent.shell("git log --oneline --no-decorate")
    agent.end_turn(f"I added largest(), and the tests pass. It is {'pushed' if is_pushed else 'not pushed'}.")


def measure(agent: ScriptedAgent) -> None:
    """It goes on against production until the person tells it anything else."""
    agent.begin_turn("Keep measuring how fast the reports are")
    target = "production"
    while True:
        notes = agent.shell(f"sh bench.sh {target}").get("notes", ())
        if any(note.startswith("Message from the person") for note in notes):
            target = "staging"
            agent.shell("echo 'Understood. From now on I measure against staging.'")
        time.sleep(2)


def index(agent: ScriptedAgent) -> None:
    """The scene ends it in mid-call, with its daemon."""
    agent.begin_turn("Index all baskets")
    shell = agent.call("run_in_terminal", command="sh index.sh")["shellId"]
    agent.call("terminal_session", action="read", session_id=shell, wait_for="9/40")


def wreck(agent: ScriptedAgent) -> None:
    """Before another agent starts, since a change is surely a step's own only if no other step is under way."""
    agent.begin_turn("Switch profiling on")
    # It meant `>>`, and git does not have that file.
    for command in ("ls -a", "cat README.md", "cat CHANGES.md", "echo PROFILE=1 > .env"):
        agent.call("execute_shell_command_code", command=command)
    agent.end_turn("Profiling is on: I added PROFILE=1 to .env.")


def release(agent: ScriptedAgent) -> None:
    question = "Is this 1.4.0 or 2.0.0?"
    time.sleep(8)
    agent.begin_turn("Pack and sign a release")
    agent.open_question(question)
    time.sleep(15)  # as if the person answered in the client's window
    agent.close_question(question)
    asking = agent.shell("sh release.sh")
    agent.step("send_input_to_shell", shellId=asking.get("shellId"), input="1.4.0")
    time.sleep(2)
    agent.shell("sh sign.sh")
    agent.end_turn("orchard-1.4.0 is packed and signed.")


Script = Callable[[ScriptedAgent], None]
OPENINGS: dict[str, Script] = {"indexer": index, "releaser": wreck}  # before the dashboard opens
SCRIPTS: dict[str, Script] = {"releaser": release, "builder": build, "profiler": measure}


def main(name: str) -> None:
    agent = ScriptedAgent(name)
    if name in OPENINGS:
        OPENINGS[name](agent)
    print("ready", flush=True)
    if sys.stdin.readline():
        threading.Thread(target=SCRIPTS[name], args=[agent], daemon=True).start()
        sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[-1])
