"""An agent that fills the history with turns, says so, and stays until its input ends."""

import sys

from shellgate.tui.demo.client import StandIn

TURN_STEPS = 100
CHANGE_EVERY, FAIL_EVERY = 10, 25


def command(number, file):
    if number % FAIL_EVERY == 0:
        return "false"
    return f"echo {number} >> {file}" if number % CHANGE_EVERY == 1 else "true"


if __name__ == "__main__":
    file, steps = sys.argv[-2], int(sys.argv[-1])
    agent = StandIn("bench")
    for first in range(0, steps, TURN_STEPS):
        agent.begin_turn(f"Do steps {first} and on")
        for number in range(first, first + TURN_STEPS):
            agent.call("execute_shell_command_code", command=command(number, file))
        agent.end_turn("They are done.")
    print("ready", flush=True)
    sys.stdin.read()
