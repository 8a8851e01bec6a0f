"""The daemon's wall clock jumps, as after a suspend or a correction, while its timers run on."""

import json
import os
import signal
import subprocess
import time
from datetime import datetime

import httpx2
import pytest
from mishaps import hold

from harness import PATIENCE, until
from shellgate.core.records.lines import DAY_SECONDS

SHIFTED = """
import os, time
real = time.time
time.time = lambda: real() + float(os.readlink(os.path.join(os.path.dirname(__file__), "shift")))
time.time_ns = lambda: int(time.time() * 1e9)
"""


@pytest.fixture
def shift(gate):
    """Sets how many seconds the clock of this gate's programs is ahead."""
    (folder := gate.root / "clock").mkdir()
    gate.import_first_from(folder, SHIFTED)

    def shift(seconds):
        (folder / "next").symlink_to(str(seconds))
        (folder / "next").replace(folder / "shift")

    shift(0)
    return shift


def test_a_jump_ends_no_command_and_spoils_no_duration(gate, shift):
    agent = gate.agent()
    for number, seconds in enumerate((3 * DAY_SECONDS, -400 * DAY_SECONDS, 3600)):
        go = gate.workspace / f"go{number}"
        piped = agent.begin("execute_command", command=f"until [ -e {go} ]; do sleep 0.02; done")
        call = hold(agent, go)
        shift(seconds)
        assert 0 < agent.shells()["shell-1"]["timeoutRemainingMs"] <= PATIENCE * 1000
        go.touch()
        for answer in map(agent.finish, (call, piped)):
            (line,) = gate.audit(callId=answer["callId"], event="finished")
            assert (answer["exitCode"], answer["timedOut"]) == (0, False)
            assert 0 <= answer["durationMs"] <= line["durationMs"] < PATIENCE * 1000
    assert "[ERROR]" not in gate.log()


def test_a_card_expires_during_a_suspend_and_gains_nothing_from_a_jump_back(gate, shift):
    agent = gate.agent()
    call = agent.begin("execute_command", command="touch ran; chmod -R u+w .")
    gate.card()
    shift(-DAY_SECONDS)
    until(lambda: datetime.fromisoformat(gate.card()["expiresAt"]).timestamp() < time.time() - DAY_SECONDS + 121)
    shift(-DAY_SECONDS + 600)
    until(lambda: not gate.pending(), "the card to go")
    assert agent.finish(call)["status"] == "expired"
    assert not [*gate.workspace.iterdir()]


def test_a_launch_code_expires_during_a_suspend(gate, shift):
    gate.configure("http.port = 0")
    url = gate.json("pair")["url"]
    assert httpx2.get(url, trust_env=False).status_code == 200
    shift(600)
    assert httpx2.get(url, trust_env=False).status_code == 410


def test_midnight_during_a_call(gate, shift):
    to_midnight = DAY_SECONDS - time.time() % DAY_SECONDS
    shift(to_midnight - 600)
    agent = gate.agent()
    call = hold(agent, gate.workspace / "go")
    with gate.spawn("audit", "--follow", "--json", stdout=subprocess.PIPE).stdout as followed:
        assert json.loads(followed.readline())["event"] == "preflight"
        shift(to_midnight)
        (gate.workspace / "go").touch()
        answer = agent.finish(call)
        assert json.loads(followed.readline())["event"] == "finished"
    days = [json.loads(path.read_text()) for path in sorted(gate.places.logs.glob("*.jsonl"))]
    assert [line["event"] for line in days] == ["preflight", "finished"]
    assert gate.audit(callId=answer["callId"]) == days
    assert len([*gate.places.logs.glob("gateway-*.log")]) == 2


def test_what_ended_in_time_while_the_daemon_was_paused_is_not_called_late(gate):
    agent, go = gate.agent(), gate.workspace / "go"
    agent.run("true")
    command = "touch $$.held; until [ -e go ]; do sleep 0.02; done; {}; touch $$.done"
    requests = [
        agent.begin("execute_command", command=command.format("echo short"), timeout=2000),
        agent.begin("execute_command", command=command.format("seq 100000"), timeout=2000),  # more than a pipe holds
        agent.begin("execute_shell_command_code", command=command.format("echo short"), timeoutMs=2000),
    ]
    until(lambda: len([*gate.workspace.glob("*.held")]) == 3)
    os.kill(gate.daemon_pid(), signal.SIGSTOP)
    past_the_limits = time.monotonic() + 3
    go.touch()
    until(lambda: len([*gate.workspace.glob("*.done")]) == 2 and time.monotonic() > past_the_limits)
    os.kill(gate.daemon_pid(), signal.SIGCONT)
    for answer in map(agent.finish, requests):
        assert (answer["status"], answer["exitCode"], answer["timedOut"]) == ("completed", 0, False)
