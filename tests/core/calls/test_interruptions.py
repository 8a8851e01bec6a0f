import hashlib
import json
import os
import signal
import time

import pytest

from harness import is_alive, until
from shellgate.core.records.journal import COMPACT_BYTES, Journal


def saved_output(gate, text):
    return any(text in path.read_text() for path in gate.places.outputs.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_the_next_start_reports_every_open_call_and_replays_none(gate, ending):
    agent = gate.agent()
    agent.run("echo over")
    command = "echo once >> count; echo reached; API_TOKEN=hunter2 sleep 100"
    terminal = agent.call("run_in_terminal", command=command)["callId"]
    piped = agent.begin("execute_command", command="echo piped; exec tail -f --pid=$PPID /dev/null")
    asking = agent.begin("execute_command", command="chmod -R u+w .")
    gate.card()
    until(lambda: saved_output(gate, "reached") and saved_output(gate, "piped"))
    gate.kill_daemon(ending)

    assert [agent.finish(call)["status"] for call in (piped, asking)] == ["interrupted"] * 2
    waited = agent.call("wait_for_call", callId=terminal)
    assert (waited["status"], waited.out) == ("interrupted", "reached")
    report = gate.json("status")["lastInterrupted"]
    assert report["count"] == 3
    canonical = json.dumps({"command": command}, separators=(",", ":"))
    assert report["calls"][0]["argsDigest"] == hashlib.sha256(canonical.encode()).hexdigest()
    assert report["calls"][0]["argsPreview"] == command.replace("hunter2", "***")
    assert "[WARN] 3 call(s) were interrupted, retry them" in gate.log()
    assert gate.json("pending") == []

    gate.kill_daemon()
    agent.shells()
    assert gate.json("status")["lastInterrupted"] is None
    assert len(gate.audit(event="interrupted")) == 3
    assert (gate.workspace / "count").read_text() == "once\n"


def test_survivors_are_found(gate):
    agent = gate.agent()
    pid_file = gate.workspace / "pid"
    agent.call("run_in_terminal", command="env -i setsid sh -c 'echo $$ > pid; exec sleep 100' & sleep 100")
    stray = int(agent.run("nohup sleep 100 >/dev/null 2>&1 & echo $!; disown").out)
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    try:
        gate.kill_daemon()
        gate.agent()
        assert pid in [found["pid"] for found in gate.json("status")["lastInterrupted"]["calls"][0]["survivors"]]
        assert f"still run: {stray}" in gate.log()
    finally:
        for survivor in filter(is_alive, (pid, stray)):
            os.kill(survivor, signal.SIGKILL)


def test_an_old_interruption_is_kept_but_not_announced(gate):
    call = gate.agent().call("run_in_terminal", command="sleep 100")["callId"]
    gate.kill_daemon()
    os.utime(gate.places.state_file("shutdown"), (time.time() - 601,) * 2)
    assert gate.agent().call("wait_for_call", callId=call)["status"] == "interrupted"
    assert gate.json("status")["lastInterrupted"] is None
    assert gate.audit(event="interrupted", callId=call)


def test_a_journal_cut_anywhere_loses_only_its_last_line(tmp_path):
    journal = Journal(tmp_path / "j.json")
    journal.note("a", {})
    journal.note("b", {})
    journal.end("a")
    whole = (tmp_path / "j.json").read_bytes()
    for length in range(len(whole) + 1):
        (tmp_path / "j.json").write_bytes(whole[:length])
        expected = [[], ["a"], ["a", "b"], ["b"]][whole[:length].count(b"}")]
        assert [entry["callId"] for entry in journal.read().entries] == expected


def test_the_journal_stays_small_and_keeps_what_is_open(tmp_path):
    journal = Journal(tmp_path / "j.json")
    journal.note("open", {"started": False})
    journal.note("open", {"started": True})
    for number in range(1000):
        journal.note(str(number), {"command": "x" * 1000})
        journal.end(str(number))
    assert (tmp_path / "j.json").stat().st_size < COMPACT_BYTES + 2000
    assert journal.read().entries == [{"v": 1, "callId": "open", "started": True}]


def test_an_end_that_found_no_room_is_written_later(tmp_path):
    path, journal = tmp_path / "j.json", Journal(tmp_path / "j.json")
    journal.note("over", {})
    journal.note("open", {})
    path.rename(tmp_path / "aside")
    for full in (path, path.with_suffix(".new")):
        full.symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        journal.end("over")
    (tmp_path / "aside").replace(path)
    journal.note("open", {"started": True})
    assert [entry["callId"] for entry in Journal(path).read().entries] == ["open"]


def test_inherited_calls_stay_until_they_are_stored_elsewhere(tmp_path):
    path, journal = tmp_path / "j.json", Journal(tmp_path / "j.json")
    Journal(path).note("old", {})
    journal.read()
    journal.note("large", {"command": "x" * COMPACT_BYTES})
    journal.end("large")
    assert path.read_text() == '{"v": 1, "callId": "old"}\n'
    journal.forget_inherited()
    assert path.read_text() == ""


@pytest.mark.parametrize("damage", [b"\0\xff{", b"[" * 100_000, b'{"v": 1, "grants": [{}], "calls": 3}'], ids=len)
def test_damaged_files_stop_nothing_and_allow_nothing(gate, damage):
    gate.places.make()
    for kind in ("grants", "interrupted", "shutdown"):
        gate.places.state_file(kind).write_bytes(damage)
    (gate.places.logs / "approvals-29990101.jsonl").write_bytes(damage + b'\n{"ts": 1, "event": 2, "callId": 3}\n')
    assert gate.agent().run("echo fine").out == "fine"
    assert gate.json("grants") == []
    assert gate.places.state_file("grants", ".unreadable").read_bytes() == damage
    shown = gate.cli("audit", "--since", "1h")
    assert (shown.stdout.count("\n"), shown.stderr) == (2, "")
