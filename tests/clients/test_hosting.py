"""`make clients`: a whole day with each real client under `shellgate run`."""

import json
import time
from contextlib import ExitStack, suppress

import pytest
import real
from model import THINK
from test_real_clients import ALL
from test_states import WAITS, Person, set_up_with_a_dialog

from harness import is_alive, until
from shellgate.core.control.client import NotRunning
from shellgate.tui import hosting
from tmux import Tmux

HALF_TYPED = "something may be half typed or open on its screen"
LEAVE = "C-\\"


class Host(Person):
    """Has one hosted agent."""

    name = "ada"

    def run(self, *words):
        self.gate.env |= self.client.env
        self._closing.callback(self.gate.cli, "end", self.name, "--yes")
        self.go_to("run", self.client.command[0], "--name", self.name, "--", *words, *self.client.options)
        if isinstance(self.client, real.Codex):
            self.client.keep_the_model(self.screen)

    def start(self):
        self.run(*self.client.interactive)
        self.client.until(lambda: "Done." in self.screen.screen())
        self.sees("done", prompt="Go.", reply="Done.", is_hosted=True)
        self.decline_offer()

    def decline_offer(self):
        """After its first turn, Claude Code offers to loosen its permissions. No hook tells of that dialog."""
        if isinstance(self.client, real.ClaudeCode):
            self.screen.see("No, keep manual mode")
            self.tell("Say hello.")
            self.sees("done", message_waits="its screen did not take the text")
            self.screen.see("No, keep manual mode")
            self.press("Escape")
            self.sees("done", prompt="Say hello.", unread_messages=0)

    def agents(self):
        """After a kill, it is left to the client's next hook to start the daemon."""
        with suppress(NotRunning):
            return super().agents()
        return {}

    def go_to(self, *words):
        self.screen = Tmux(self.gate, *words)
        self._closing.callback(self.screen.close)
        self._closing.callback(lambda screen: print(screen.screen()), self.screen)

    def leave(self):
        self.press(LEAVE)
        self.screen.see("ended with 0")

    def tell(self, text):
        self.gate.json("tell", self.name, text)

    def stored(self):
        return json.loads((self.gate.places.agents / f"{self.name}.json").read_text())


@pytest.fixture
def person(client, gate):
    gate.configure('[sandbox]\nmode = "workspace-write"\nnetwork = false\n')
    with ExitStack() as closing:
        closing.callback(client.model.answer)
        yield Host(client, closing)


@ALL
def test_a_whole_day(person, gate):
    step = set_up_with_a_dialog(person)
    person.start()
    person.leave()

    person.model.then(step)
    person.tell("Make a file.")
    person.sees("needs-input", prompt="Make a file.", unread_messages=0)
    gate.kill_daemon()
    person.go_to("attach", person.name)
    person.screen.see(WAITS[:20])
    person.press("Enter")
    until((gate.workspace / "began").exists)
    (gate.workspace / "go").touch()
    person.sees("done", prompt="Make a file.", ending="finished")
    person.leave()

    person.model.then(THINK)
    person.tell("Remember the heron.")
    until(lambda: person.model.is_thinking)
    assert "Give --yes" in gate.cli("end", person.name, input="").stderr
    person.tell("Then the egret.")
    person.model.answer()
    person.sees("done", prompt="Then the egret.", ending="finished", unread_messages=0)

    client_pid = person.stored()["process"][0]
    assert gate.json("end", person.name)["wasRunning"]
    assert not is_alive(client_pid)
    person.sees("gone", can_resume=True)

    person.go_to("run", "--resume", person.name)
    person.client.until(lambda: "egret" in person.screen.screen())
    person.model.received = ""
    person.ask("Name the bird.")
    person.sees("done", prompt="Name the bird.", ending="finished", is_hosted=True)
    assert "Remember the heron." in person.model.received
    assert list(person.agents()) == [person.name]
    assert hosting.find_hosted(gate.places, person.name).is_running


@ALL
def test_text_stays_text_and_never_mixes(person, gate):
    (gate.workspace / "notes.txt").write_text("what the file holds\n")
    step = set_up_with_a_dialog(person)
    person.start()
    long = "\n".join(f"Line {number} of a long message." for number in range(60))
    for text in ("/clear", "!touch made", "See @notes.txt", "It ends in \\", long):
        turn = person.agents()[person.name].turn_id
        person.tell(text)
        until(lambda turn=turn: person.agents()[person.name].turn_id != turn, text)
        assert text[:11] in person.sees("done", unread_messages=0).prompt.replace("\\@", "@")
    assert "Line 59 of" in person.model.received
    assert "what the file holds" not in person.model.received
    assert not (gate.workspace / "made").exists()

    person.model.then(THINK)
    person.tell("Think first.")
    until(lambda: person.model.is_thinking)
    person.screen.type("half a thought")
    person.screen.see("half a thought")
    person.tell("After the draft.")
    person.model.answer()
    person.sees("done", message_waits=HALF_TYPED, unread_messages=1)
    gate.json("pause", person.name)
    person.press("C-u", "!")  # which makes what follows a shell command
    gate.json("resume", person.name)
    person.sees("done", message_waits=HALF_TYPED, unread_messages=1)
    person.press("Escape" if isinstance(person.client, real.Gemini) else "BSpace")
    person.sees("done", prompt="After the draft.", unread_messages=0)
    assert "half a thought" not in person.model.received

    person.ask("Ask me.", step)
    person.sees("needs-input", message_waits="it shows a dialog")
    person.screen.see(WAITS[:20])
    forged = {"hook_event_name": "Stop", "session_id": person.stored()["session"]["id"], "cwd": str(gate.workspace)}
    person.tell("Not an answer.")
    gate.cli("hook", "--client", person.client.name, input=json.dumps(forged))
    assert person.agents()[person.name].message_waits
    assert not (gate.workspace / "began").exists()


@pytest.mark.parametrize("client", [real.ClaudeCode, real.Gemini], indirect=True, ids=lambda kind: kind.name)
def test_a_question_of_trust_is_not_done(person, gate):
    """These two tell of a session before its first prompt."""
    person.client.set_up()
    person.client.options = []
    (gate.root / "unknown").mkdir()
    gate.env |= person.client.env
    gate.json("run", person.client.command[0], "--name", person.name, "--workspace", str(gate.root / "unknown"))
    try:
        person.go_to("attach", person.name)
        person.client.until(lambda: "trust" in person.screen.screen())
        time.sleep(3)  # in which no hook may make it `done`
        assert [(agent["state"], bool(agent["messageWaits"])) for agent in gate.json("agents")] == [("idle", True)]
    finally:
        gate.cli("end", person.name, "--yes")
        gate.cli("stop", "--all")
