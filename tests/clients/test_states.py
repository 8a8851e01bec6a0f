"""`make clients`: an agent's state follows what a person does on each real client's own screen."""

import json
import time
from contextlib import ExitStack, suppress

import psutil
import pytest
import real
from model import FAIL, THINK
from real import write
from test_real_clients import ALL

from harness import until
from shellgate.core.control.replies import AgentList
from shellgate.core.control.requests import GetAgents

KEY_SECONDS = 0.5  # keys that come faster are taken for one key, or for pasted text
WAITS = "touch began; until [ -e go ]; do sleep 0.1; done"


class Person:
    """Sits at the client's terminals."""

    def __init__(self, real_client, closing):
        self.client, self.gate, self.model = real_client, real_client.gate, real_client.model
        self._closing = closing

    def open(self, *words, name=None):
        """Returns once the first reply is on the screen."""
        self.screen = self.client.open_again(*words) if words else self.client.open()
        self._closing.callback(self.screen.close)
        self._closing.callback(lambda screen: print(screen.screen()), self.screen)
        self.name = name or self.client.command[0]
        self.client.until(lambda: "Done." in self.screen.screen())
        return self.screen

    def start(self, *words, name=None):
        screen = self.open(*words, name=name)
        self.sees("done", prompt="Go.", reply="Done.")
        return screen

    def ask(self, text, *steps):
        self.model.then(*steps)
        self.press("C-u")
        self.screen.type(text)
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            time.sleep(KEY_SECONDS)
            self.screen.press(key)

    def confirm(self, in_codex):
        """Codex holds a dialog back for a second after the last key, so its text is waited for."""
        if isinstance(self.client, real.Codex):
            self.screen.see(in_codex)
        self.press("Enter")

    def agents(self):
        if not self.gate.places.control_socket.exists():
            return {}
        return {agent.name: agent for agent in self.gate.ask(GetAgents(), AgentList).agents}

    def sees(self, state, **facts):
        began = time.monotonic()
        with suppress(AssertionError):
            until(lambda: self._is(state=state, **facts))
        assert self._is(state=state, **facts), (state, facts, self.agents())
        print(f"{state} {facts} after {time.monotonic() - began:.2f} s")
        return self.agents()[self.name]

    def kill(self):
        shell = psutil.Process(int(self.screen.tmux("display", "-p", "#{pane_pid}")))
        (program,) = shell.children()
        program.kill()

    def _is(self, **facts):
        agent = self.agents().get(self.name)
        return agent and all(getattr(agent, name) == value for name, value in facts.items())


@pytest.fixture
def person(client, gate):
    gate.configure('[sandbox]\nmode = "workspace-write"\nnetwork = false\n')
    with ExitStack() as closing:
        closing.callback(client.model.answer)
        yield Person(client, closing)


def set_up_with_a_dialog(person):
    """Gives a step that the client asks about itself."""
    kind = type(person.client)
    home = person.client.home
    step = person.client.shell(WAITS, 30_000)
    if kind is real.ClaudeCode:
        write(home / ".claude/settings.json", {"permissions": {"defaultMode": "default", "ask": ["Bash(touch:*)"]}})
    if kind is real.Codex:
        path = home / ".codex/config.toml"
        path.write_text(path.read_text() + "\n[features]\ndefault_mode_request_user_input = true\n")
        step[1].update(sandbox_permissions="require_escalated", justification="May I?")
    if kind is real.Opencode:
        path = home / ".config/opencode/opencode.json"
        write(path, {**json.loads(path.read_text()), "permission": {"bash": {"touch *": "ask"}}})
    person.client.set_up()
    person.client.options = []
    return step


@ALL
def test_thinking_escape_an_error_and_exit(person, gate):
    person.client.set_up()
    person.start()
    person.ask("Think.", THINK)
    until(lambda: person.model.is_thinking)
    person.sees("working", prompt="Think.")
    gate.json("restart")
    person.sees("working", prompt="Think.")
    person.press(*person.client.cancel)
    person.sees("done", ending="interrupted")

    person.ask("Fail.", FAIL)
    assert "The script says no" in person.sees("done", prompt="Fail.", ending="failed").reply

    gate.json("tell", person.name, "Mind the gap")
    person.ask("Work.", person.client.shell("touch made"))
    person.sees("done", prompt="Work.", ending="finished")
    assert "Mind the gap" in person.model.received
    turns = [(turn["ending"], len(turn["steps"])) for turn in gate.json("turns")]
    assert turns == [("finished", 0), ("interrupted", 0), ("failed", 0), ("finished", 1)]

    person.ask("/quit" if person.name == "gemini" else "/exit")
    person.client.until(lambda: "ended with" in person.screen.screen())
    person.sees("gone", ending="finished")


@ALL
def test_its_own_dialogs_and_questions(person, gate):
    step = set_up_with_a_dialog(person)
    person.start()
    person.ask("Cancel.", step)
    until(lambda: WAITS in person.sees("needs-input", asks_in_client=True).waiting_for)
    person.press("Escape")
    person.sees("done", ending="interrupted")

    person.ask("Allow.", step)
    person.sees("needs-input", prompt="Allow.")
    person.confirm("Yes, proceed")
    until((gate.workspace / "began").exists)
    person.sees("working")
    (gate.workspace / "go").touch()
    person.sees("done", ending="finished")

    person.ask("Ask.", person.client.question, THINK)
    person.sees("needs-input", waiting_for="Which colour?")
    person.confirm("Which colour?")
    until(lambda: person.model.is_thinking)
    person.sees("working")
    person.model.answer()
    person.sees("done", ending="finished")


@ALL
def test_two_terminals_kill_and_resume(person, gate):
    person.client.set_up()
    first = person.start()
    name = person.name
    second = person.start(*person.client.interactive, name=f"{name}-2")
    person.ask("Use ours.", person.client.ours("run_in_terminal", command="true"), person.client.shell("echo two"))
    person.sees("done", prompt="Use ours.")
    assert {line["agent"] for line in gate.audit()} == {f"{name}-2"}
    assert "two" in gate.shown(f"exec:{name}-2")

    person.screen, person.name = first, name
    person.ask("Use ours.", person.client.ours("run_in_terminal", command="true"))
    person.sees("done", prompt="Use ours.")
    assert gate.audit()[-1]["agent"] == name

    person.screen, person.name = second, f"{name}-2"
    person.ask("Think.", THINK)
    until(lambda: person.model.is_thinking)
    person.kill()
    person.sees("gone", ending="gone")
    assert person.agents()[name].state == "done"

    person.model.then()
    session = json.loads((gate.places.agents / f"{name}-2.json").read_text())["session"]["id"]
    person.open(*(word.format(session) for word in person.client.resume), name=f"{name}-2")
    person.ask("Again.")
    person.sees("done", prompt="Again.")
    assert list(person.agents()) == [name, f"{name}-2"]


@ALL
def test_a_subagent_belongs_to_its_session(person, gate):
    write(person.client.home / ".claude/settings.json", {"permissions": {"defaultMode": "default"}})
    person.client.set_up()
    person.start()
    person.model.for_subagent("Look around.", person.client.shell("echo below"), THINK)
    person.ask("Delegate.", person.client.subagent)
    until(lambda: person.model.is_thinking)
    assert {(line["agent"], line["command"]) for line in gate.audit()} == {(person.name, "echo below")}
    if person.name != "codex":  # whose turn does not wait for a subagent
        time.sleep(1)  # in which nothing may end the turn
        person.sees("working", prompt="Delegate.")
    person.model.answer()
    person.sees("done", prompt="Delegate.", ending="finished")
    assert list(person.agents()) == [person.name]


@ALL
def test_a_run_with_no_screen_is_one_turn(person, gate):
    person.client.set_up()
    person.client.play(person.client.shell("touch made"))
    person.name = person.client.command[0]
    person.sees("gone", ending="finished", reply="Done.")
    (turn,) = gate.json("turns")
    assert [change["path"] for change in turn["changes"]] == ["made"]
