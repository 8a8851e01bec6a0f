"""Agents that are started, entered, ended and resumed from the real dashboard, with real keepers."""

import os
import signal

import psutil
import pytest

from harness import until
from shellgate.tui import hosting
from window import ENTER

BACK = "\x1c"
CLIENT = '#!/bin/sh\necho "stand-in in ${PWD##*/}"\nwhile read -r line; do echo "heard $line"; done\n'


@pytest.fixture
def client(gate):
    """A program that is called `claude`, and comes before any real one."""
    program = gate.root / "bin/claude"
    program.parent.mkdir(exist_ok=True)
    program.write_text(CLIENT)
    program.chmod(0o755)
    gate.env["PATH"] = f"{program.parent}{os.pathsep}{gate.env['PATH']}"
    yield
    if hosting.find_hosted(gate.places, "ada"):
        hosting.end_agent(gate.places, "ada")


@pytest.mark.usefixtures("client")
def test_an_agent_is_set_up_started_left_ended_and_resumed(gate, window):
    screen = window()
    screen.see("Press C")
    screen.type("C")
    screen.see("Start an agent in project", "● claude-code")
    screen.type(f"ada!{ENTER}")
    screen.see("A name is up to")
    screen.type(f"\x7f{ENTER}")
    screen.see("Make these changes?")
    screen.type(f"y{ENTER}")
    screen.see("Press enter to go on")
    screen.type(ENTER)
    screen.see("stand-in in project")
    until(lambda: not screen.emulator.full_screen, "the client to have the terminal")
    screen.type(f"one{ENTER}")
    screen.see("heard one")

    screen.resize(100, 30)
    screen.type(BACK)
    screen.see("ada · its screen", "heard one", "enter attach")
    screen.type_alone("x")
    screen.see("End ada?")
    screen.type_alone(ENTER)
    screen.see("ada has ended")
    screen.type_alone("e")
    screen.see("b bring back")
    screen.type_alone("b")
    screen.see("ada runs again", "enter attach")
    screen.type(ENTER)
    screen.see("stand-in in project")

    screen.child.kill(signal.SIGTERM)
    until(lambda: not screen.child.isalive(), "the dashboard to end")
    assert not (screen.emulator.full_screen or screen.emulator.kitty_flags or screen.emulator.mode(1000))
    assert hosting.get_hosted(gate.places, "ada").is_running


@pytest.mark.unforked
def test_the_demo_hosts_a_scripted_agent_and_leaves_no_process(gate, terminal):
    scratch = gate.root / "tmp"
    scratch.mkdir()
    gate.env["TMPDIR"] = str(scratch)
    screen = terminal("demo")
    screen.see("Shells", "rm -rf build")
    screen.press("e")
    screen.see("helper", "hosted")
    screen.press("C")
    screen.see("● scripted")
    screen.type("ada\tpears\r")
    screen.see("A scripted agent", "\u276f")
    screen.type("count the pears\r")
    screen.see("I noted it in TODO.md")
    screen.press("C-\\")
    screen.see("[2] Approvals", "rm -rf build", "ada · its screen")  # on the card, and not in the list

    screen.type_alone("e")
    screen.see("waiting for you")
    screen.press("End", "Up")  # the newest, before the one that is gone
    screen.see("> count the pears", "enter attach")
    screen.type_alone("m")
    screen.see("ada starts a turn with the message")
    screen.type("weigh them too\r")
    (notes,) = scratch.glob("**/TODO.md")
    until(lambda: "weigh them too" in notes.read_text(), "the next turn")
    screen.press("o")
    screen.see("ada · its screen", "weigh them too")

    screen.type_alone("q")
    screen.see("ended with 0")
    assert not list(scratch.iterdir())
    until(lambda: not _processes_that_name(scratch), "the demo's processes to end")


def _processes_that_name(folder):
    everything = psutil.process_iter(["cmdline", "cwd"], ad_value="")
    return [process for process in everything if str(folder) in str(process.info)]
