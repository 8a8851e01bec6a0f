"""`kill -9` of the daemon at random moments, its own start included, while agents call and a person decides."""

import json
import random
import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import psutil
import pytest

from harness import Answer, is_alive, until
from shellgate.core.control.replies import Done, Pending
from shellgate.core.control.requests import Decide, GetPending
from shellgate.core.errors import Refusal
from shellgate.tui.asking import ask
from stressing import SEED, sized

KILLS, CLIENTS = sized(4, 50), 6
KINDS = {"allowed": 12, "approved": 4, "rejected": 2}
WORD = re.compile(rf"(?:{'|'.join(KINDS)})-\d+-\d+")


def call_until(over, gate, client, statuses):
    """Each command writes its own word to `ran` first."""
    chance, agent = random.Random(f"{SEED} {client}"), gate.agent(f"client{client}")
    for number in count():
        (kind,) = chance.choices([*KINDS], [*KINDS.values()])
        word = f"{kind}-{client}-{number}"
        command = f"echo {word} >>ran; sleep {chance.choice([0, 0, 0.05])}" + "; chmod -R u+w ." * (kind != "allowed")
        tool = chance.choice(["execute_shell_command_code", "execute_command"])
        reply = agent.reply(agent.begin(tool, command=command))
        statuses[word] = Answer(reply["result"])["status"] if "result" in reply else "refused"
        if over.is_set():
            return


def decide_until(done, gate):
    while not done.wait(0.02):
        with suppress(Refusal, OSError):
            for card in ask(gate.places, GetPending(), Pending).cards:
                ask(gate.places, Decide(call_id=card.call_id, approve="approved-" in card.command, by="test"), Done)


def own_daemon(gate):
    with suppress(psutil.Error, ValueError, OSError):
        daemon = psutil.Process(gate.daemon_pid())
        return daemon if str(gate.home) in daemon.cmdline() else None


@pytest.mark.unforked  # some kills are meant for a daemon that is still starting
def test_every_call_is_finished_or_reported_and_none_runs_twice_or_unapproved(gate):
    chance, statuses, over, done = random.Random(SEED), {}, threading.Event(), threading.Event()
    with ThreadPoolExecutor(CLIENTS + 1) as threads:
        person = threads.submit(decide_until, done, gate)
        agents = [threads.submit(call_until, over, gate, client, statuses) for client in range(CLIENTS)]
        try:
            for kill in range(KILLS):
                daemon, before = until(lambda: own_daemon(gate), "a daemon"), len(statuses)
                if kill % 4 != 3:
                    until(lambda before=before: len(statuses) > before + 4 * CLIENTS, "load")
                time.sleep(chance.uniform(0, 1.2 if kill % 4 == 3 else 0.3))  # the random moment
                daemon.kill()
                until(lambda daemon=daemon: not is_alive(daemon.pid), "the daemon's end")
        finally:
            over.set()
            errors = [agent.exception() for agent in agents]
            done.set()
        person.result()
    assert errors == [None] * CLIENTS
    gate.json("call", "list_active_shells")

    events = defaultdict(list)
    for path in gate.places.logs.glob("*.jsonl"):
        for line in map(json.loads, path.read_text().splitlines()):
            if word := WORD.search(line["command"] or ""):
                events[word[0]].append(line["event"])
    ran = Counter((gate.workspace / "ran").read_text().split())
    reported = set(WORD.findall(gate.places.state_file("interrupted").read_text()))
    print(f"{KILLS} kills; {dict(Counter(statuses.values()))}")
    assert set(ran.values()) == {1}
    assert {"completed", "rejected", "interrupted"} <= set(statuses.values())
    assert {word for word, status in statuses.items() if status == "completed"} <= set(ran)
    assert not {word for word in ran if statuses[word] not in ("completed", "interrupted")}
    for word in ran:
        assert "finished" in events[word] or ("interrupted" in events[word] and word in reported), word
        assert word.startswith("allowed") or (word.startswith("approved") and "approved" in events[word]), word
    assert not [*gate.home.rglob("*.unreadable")]
    for path in set(gate.places.state.glob("*.json")) - {gate.places.state_file("shutdown")}:
        assert json.loads(path.read_text())["v"] == 1
    assert "[ERROR]" not in gate.log()
