"""What rings the bell, and what the title counts."""

import asyncio
from types import SimpleNamespace

import pytest

from harness import PATIENCE
from scripted_daemon import NOW, agent, long_turn_ended
from shellgate.core.control.events import Notices, Shells
from shellgate.tui.dashboard import alerts
from shellgate.tui.dashboard.hub import Located


class Heard:
    def __init__(self):
        self._link = SimpleNamespace(name="orchard", connected=True, notices=Notices(), shells=Shells())
        self._hub = SimpleNamespace(current=self._link, inbox=[], password_prompts=[], agents=[], now=lambda: NOW)
        self.written = []
        self.alerts = alerts.Alerts(self._hub, self.written.append)

    def on(self, *agents):
        """Gives what is written for this list of agents."""
        self._hub.agents = [Located(self._link, one) for one in agents]
        self.written.clear()
        self.alerts.update()
        return "".join(self.written)


def test_a_clients_dialog_rings_once_and_its_text_stays_inside():
    heard = Heard()
    asking = agent("claude", "needs-input", None, 1, waiting_for="Sneak?", asks_in_client=True)
    written = heard.on(asking)
    assert written.startswith("\a\x1b]9;shellgate: claude needs input")
    assert "(1) shellgate orchard" in written
    assert "Sneak" not in written
    assert heard.on(asking) == ""


def test_a_long_turn_rings_once_and_is_in_the_title_until_a_key():
    heard = Heard()
    done = agent("claude", "done", None, 1, **long_turn_ended(1, ago=-5))
    written = heard.on(done)
    assert written.startswith("\a\x1b]9;shellgate: claude is done")
    assert "(1 done) shellgate orchard" in written
    heard.alerts.note_presence()
    assert heard.written[-1] == "\x1b]2;shellgate orchard\x1b\\"
    assert heard.on() + heard.on(done) == ""  # as when the daemon restarts


@pytest.mark.parametrize(
    "fields",
    [
        long_turn_ended(1, ago=5),
        long_turn_ended(1, "interrupted", ago=-5),
        {**long_turn_ended(1, ago=-5), "was_long_turn": False},
    ],
    ids=["before it opened", "interrupted", "short"],
)
def test_other_turns_end_in_silence(fields):
    assert "\a" not in Heard().on(agent("claude", "done", None, 1, **fields))


def test_a_shells_prompt_rings_only_if_its_agent_does_not_answer(monkeypatch):
    monkeypatch.setattr(alerts, "ANSWER_SECONDS", 0.01)
    quick, slow = (agent(name, "needs-input", None, number) for number, name in enumerate(("quick", "slow")))

    async def listen():
        heard = Heard()
        written = heard.on(quick, slow)
        assert "(2) shellgate" in written
        assert "\a" not in written
        heard.on(slow)
        async with asyncio.timeout(PATIENCE):
            while "\a" not in heard.written:
                await asyncio.sleep(0.01)
        return [text for text in heard.written if "]9;" in text]

    assert asyncio.run(listen()) == ["\x1b]9;shellgate: slow needs input\x1b\\"]
