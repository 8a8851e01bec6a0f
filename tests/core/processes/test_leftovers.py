"""`shellgate servers`. Every process here is the test's own, and is ended by its id."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from harness import PATIENCE, is_alive, until
from replaying import Replay

SLEEP = f"sleep {PATIENCE * 2:.0f}"
QUIET = ">/dev/null 2>&1"
SERVER = f"{sys.executable} -u -m http.server --bind 127.0.0.1 0"


@pytest.fixture
def servers(gate):
    """Waits for that many, and ends those that outlive the daemon."""
    seen = set()

    def listed(number):
        found = []
        until(lambda: found.append(gate.json("servers")) or len(found[-1]) == number)
        seen.update(psutil.Process(one["pid"]) for one in found[-1])
        return found[-1]

    yield listed
    for process in seen:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_each_route_is_listed_under_its_agent(gate, servers):
    agent = gate.agent()
    job = agent.run(f"setsid env -i {SLEEP} {QUIET} & echo $!").out.split()[-1]
    agent.call("run_in_terminal", command=SERVER)
    own = gate.cli("exec", "--client", "script", "-c", f"nohup {SLEEP} {QUIET} & echo $!").stdout.strip()
    until(lambda: any(one["ports"] for one in gate.json("servers")))
    first, second, third = servers(3)
    assert (first["agent"], first["command"], first["ports"]) == ("tester", SLEEP, [])
    assert first["pid"] >= int(job) and first["ageSeconds"] >= 0
    assert (second["agent"], second["command"], len(second["ports"])) == ("tester", SERVER, 1)
    assert (third["agent"], third["pid"]) == ("script", int(own))
    assert f"{second['ports'][0]}" in gate.cli("servers").stdout


def test_a_command_that_its_agent_waits_for_is_not_listed(gate, servers):
    agent = gate.agent()
    agent.run(f"{SLEEP} &")
    agent.begin("execute_command", command=f"touch begun; {SLEEP}1")
    until((gate.workspace / "begun").exists)
    assert [one["command"] for one in servers(1)] == [SLEEP]


def test_stop_ends_exactly_one_with_its_children_and_its_loop(gate, servers):
    agent = gate.agent()
    (gate.workspace / "watch").write_text(f"{SLEEP} & echo $! > child; wait")
    agent.run(f"while true; do sh watch; done & {SLEEP} &")
    until(lambda: (gate.workspace / "child").exists() and (gate.workspace / "child").read_text())
    by_command = {one["command"]: one["pid"] for one in servers(2)}
    gate.json("servers", "stop", str(by_command["sh watch"]))
    assert not is_alive((gate.workspace / "child").read_text().strip())
    assert [one["pid"] for one in servers(1)] == [by_command[SLEEP]]
    assert agent.run("echo alive").out.split()[-1] == "alive"

    with subprocess.Popen(SLEEP.split()) as persons:
        refused = gate.cli("servers", "stop", str(persons.pid))
        assert (refused.returncode, persons.poll()) == (1, None)
        persons.kill()


def test_it_stays_listed_after_a_rename_a_crash_and_a_stop(gate, servers):
    gate.agent().run(f"nohup {SLEEP} {QUIET} &")
    gate.cli("exec", "--client", "script", "-c", f"{SLEEP} {QUIET} &")
    gate.json("rename", "script", "docs")
    gate.kill_daemon()
    assert [one["agent"] for one in servers(2)] == ["tester", "docs"]
    gate.cli("stop")
    assert [one["agent"] for one in servers(1)] == ["docs"]


def test_a_shared_shell_credits_whoever_had_it(gate, servers):
    gate.agent("first").run(f"{SLEEP} & sleep 0.05", shellId="shared")
    gate.agent("second").run(f"{SLEEP} &", shellId="shared")
    assert [one["agent"] for one in servers(2)] == ["first", "second"]


def test_a_command_that_no_shell_of_ours_started_is_found_by_its_clients_variables(gate, servers):
    replay = Replay(gate, "codex")
    replay.hook(replay.asks)
    replay.hook(replay.reports)
    variables = {"CODEX_THREAD_ID": replay.asks["session_id"], "CODEX_TOOL_CALL_ID": "call-1"}
    with subprocess.Popen(SLEEP.split(), env=gate.env | variables) as process:
        assert [(one["agent"], one["pid"]) for one in servers(1)] == [("codex", process.pid)]
        gate.json("servers", "stop", str(process.pid))
