"""One person and several agents, in tmux at 80 by 24."""

import time

import pytest

from harness import Gate, until
from shellgate.tui.dashboard.approvals_pane import DEAF_SECONDS
from shellgate.tui.dashboard.typing_guard import QUIET_SECONDS, TEXT_SECONDS

RUN = "execute_shell_command_code"


@pytest.mark.parametrize(
    "text", ["add a test", "run the tests", "Reject that", "quit it", "git status", "cd src", "n", "1"]
)
def test_typing_decides_nothing(gate, terminal, text):
    screen, agent = terminal(size=(80, 24)), gate.agent()
    agent.run("true")
    (gate.workspace / "build").mkdir()
    call = agent.begin(RUN, command="rm -rf build")
    screen.see("removes")
    time.sleep(DEAF_SECONDS)
    screen.type(f"{text}\r")
    screen.see("it was ignored")
    time.sleep(TEXT_SECONDS)
    assert (len(gate.pending()), [shell["takenOver"] for shell in agent.shells().values()]) == (1, [False])
    screen.type_alone("a")
    screen.see("Approved: rm -rf build")
    assert agent.finish(call)["status"] == "completed"


def test_a_slow_answer_for_another_window_takes_no_shell_over(gate, terminal):
    screen, agent = terminal(size=(80, 24)), gate.agent()
    agent.run("read -p 'Continue? '")
    screen.see("Continue?")
    screen.type("n")
    screen.type_alone("\r")
    screen.see("it was ignored")
    assert not agent.shells()["shell-1"]["takenOver"]


def test_cards_are_decided_together_and_an_expired_one_late(gate, terminal):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    for name in ("late", "one", "two", "three"):
        (gate.workspace / name).mkdir()
    agent = gate.agent()
    agent.run("touch a; false")
    agent.run("rm -rf late")
    gate.configure("")
    calls = [agent.begin("execute_command", command=f"rm -rf {name}") for name in ("one", "two", "three")]
    until(lambda: len(gate.pending()) == 3)
    screen = terminal(size=(80, 24))
    screen.see("While you were away", "1 step · 1 file · 1 failed · 1 card expired", "card 1 of 3")
    screen.press("L")
    screen.see("rm -rf late")
    screen.press("Space", "Space")
    screen.type_alone("a")
    until(lambda: screen.screen().count("✓ approved") == 2)
    screen.type_alone("r")
    screen.see("× rejected")
    assert sorted(agent.finish(call)["status"] for call in calls) == ["completed", "completed", "rejected"]
    screen.press("Down")
    screen.type_alone("a")
    screen.see("may pass once")
    assert agent.run("rm -rf late")["status"] == "completed"


def selected_line(screen):
    return next((line for line in screen.screen().splitlines() if "▌" in line), "")


@pytest.mark.unforked
def test_in_the_demo_an_agent_is_found_paused_corrected_and_resumed(gate, terminal):
    screen = terminal("demo", size=(80, 24))
    screen.see("Shells")
    screen.see("rm -rf build", "e agents", "orchard")
    screen.press("e")
    screen.see("builder", "releaser", "orchard-faster (faster)", "last: sh bench.sh pro")
    screen.see("cut short: Index all baskets")
    screen.press("Home")
    while "profiler" not in (selected := selected_line(screen)):
        screen.press("Down")
        until(lambda: selected_line(screen) != selected)
    screen.press("p")
    screen.see("1 call held")
    screen.press("m")
    screen.see("A message for profiler")
    screen.type("use staging\r")
    screen.see("1 message to deliver")
    screen.type_alone("p")
    screen.see("sh bench.sh sta")
    screen.press("Enter")
    screen.see("against staging", "orchard-faster")
    screen.type_alone("q")
    screen.see("ended with 0")


def test_what_a_paused_agent_sends_is_seen_and_can_be_rejected(gate, terminal):
    screen, agent = terminal(size=(80, 24)), gate.agent()
    agent.run("true")
    gate.json("pause", "tester")
    call = agent.begin(RUN, command=f"touch made # {'x' * 300}\necho tail", cwd="sub")
    screen.see("1 paused")
    screen.press("e")
    screen.see("touch made", "1 call held", "echo tail", "in sub")
    time.sleep(QUIET_SECONDS)
    screen.type("make it so\r")
    screen.see("it was ignored")
    time.sleep(TEXT_SECONDS)
    screen.type_alone("r")
    rejected = agent.finish(call)
    assert (rejected["status"], gate.json("agents")[0]["state"]) == ("rejected", "paused")
    assert "Message" not in rejected.text


def test_on_return_other_workspaces_are_told_of_too(gate, terminal):
    other = Gate(gate.root)
    other.workspace = gate.root / "other"
    other.workspace.mkdir()
    try:
        other.agent().run("touch a")
        terminal(size=(80, 24)).see("While you were away", "tester [other]  1 step · 1 file")
        gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
        expired = other.agent().run("chmod -R u+w .")
        assert expired["status"] == "expired" and "Nobody has a dashboard" not in expired.text
    finally:
        other.close()
