"""A person chooses what an undo takes back."""

import pytest

from harness import NEVER_ASK, until


@pytest.fixture
def agent(gate):
    gate.configure(NEVER_ASK)
    agent = gate.agent("ann")
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


@pytest.fixture
def screen(agent, terminal):
    agent.run("true")
    screen = terminal(size=(80, 24))
    screen.see("shell-1")
    return screen


def names(gate):
    return " ".join(sorted(str(path.relative_to(gate.workspace)) for path in gate.workspace.rglob("*")))


def test_what_is_unmarked_stays(gate, agent, screen):
    agent.run("mkdir d; echo 1 | tee d/e d/f > old")  # so that z, on a used inode, differs from each
    agent.run("rm -r d; mv old new; touch z")
    agent.run("ls")
    screen.press("u")
    screen.see("Undo this step? ann: rm -r d", "[x] bring back d/e", "[x] move from  new")
    screen.press("Down", "Space")
    screen.see("[ ] bring back d/e", "[x] bring back d/f")
    screen.press("Down", "Down", "Space")
    screen.see("[ ] move from  new", "[ ] move to    old", "takes back 3 paths")
    screen.press("Enter")
    screen.see("Undone")
    assert names(gate) == "d d/f new"


def test_unmarking_a_conflict_frees_the_rest(gate, agent, screen):
    agent.run("echo 1 > a; echo 1 > b")
    (gate.workspace / "a").write_text("mine")
    screen.press("u")
    screen.see("blocked    a", "a has changed since")
    screen.press("Space")
    screen.see("takes back 1 path")
    screen.press("Enter")
    screen.see("Undone: b")
    assert names(gate) == "a"


def test_what_may_be_the_persons_is_apart_and_unmarked(gate, agent, screen):
    call = agent.begin("execute_command", command="echo > a; sleep 1.2")
    until((gate.workspace / "a").exists)
    (gate.workspace / "mine").touch()
    (gate.workspace / "other").touch()
    agent.finish(call)
    screen.press("u")
    screen.see("May be your own work", "[x] remove     a", "[ ] remove     mine")
    screen.press("d")
    screen.see("takes back 3 paths")
    screen.press("Down", "Down", "Space")
    screen.see("takes back 2 paths")
    screen.press("Enter")
    screen.see("Undone")
    assert names(gate) == "mine"


def test_a_rewind_asks_whose_steps(gate, agent, screen):
    agent.run("touch a")
    gate.agent("bob").run("touch b")
    screen.press("T")
    screen.see("Timeline", "touch b")
    screen.press("Up", "U")
    screen.see("Only those of ann", "also those of bob")
    screen.press("Enter")
    screen.see("takes back 1 path")
    screen.press("Enter")
    screen.see("Undone: a")
    assert names(gate) == "b"
