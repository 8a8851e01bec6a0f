import json
import os
import signal
import subprocess

import pytest

from harness import PATIENCE, until
from shellgate.core.records.audit import MAX_COMMAND_CHARS

ASKS = "git push origin main"
DENY = '[command]\ndenyRules = ["make deploy"]\n'


def start(gate, command, name="PreToolUse", *options, **fields):
    event = {"session_id": "s1", "cwd": str(gate.workspace), "hook_event_name": name, "tool_name": "Bash"}
    process = gate.spawn("hook", *options, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with process.stdin:
        process.stdin.write(json.dumps({**event, "tool_input": {"command": command}, **fields}).encode())
    return process


def finish(process):
    assert process.wait(PATIENCE) == 0
    with process.stdout:
        output = process.stdout.read()
    return json.loads(output)["hookSpecificOutput"] if output else None


def hook(*arguments, **fields):
    return finish(start(*arguments, **fields))


@pytest.fixture
def dashboard(gate):
    with gate.watch() as link:
        yield link


def test_answers_with_no_dashboard(gate):
    gate.configure(DENY)
    assert hook(gate, "touch made") is None
    assert not (gate.workspace / "made").exists()
    denied = hook(gate, "make deploy")
    assert (denied["hookEventName"], denied["permissionDecision"]) == ("PreToolUse", "deny")
    assert "make deploy" in denied["permissionDecisionReason"]
    asked = hook(gate, ASKS)
    assert asked["permissionDecision"] == "ask"
    assert asked["permissionDecisionReason"] == " ".join(gate.json("check", ASKS)["reasons"])
    assert hook(gate, "make deploy", "PermissionRequest")["decision"]["behavior"] == "deny"
    assert hook(gate, ASKS, "PermissionRequest") is None
    assert hook(gate, "ls", "PermissionRequest") is None
    assert not gate.audit(event="challenge")


def test_other_tools_and_events_start_no_daemon(gate):
    assert hook(gate, ASKS, tool_name="Read") is None
    assert hook(gate, ASKS, "Stop") is None
    assert not gate.json("status")["running"]


def test_a_person_decides(gate, dashboard):
    waiting = start(gate, ASKS)
    card = gate.card()
    assert (card["client"], card["toolName"], card["command"]) == ("claude-code", "Bash", ASKS)
    gate.json("approve", card["callId"])
    assert finish(waiting)["permissionDecision"] == "allow"
    assert hook(gate, ASKS, "PostToolUse", duration_ms=19) is None
    lines = gate.audit(callId=card["callId"])
    assert [line["event"] for line in lines] == ["preflight", "challenge", "approved", "handed-back", "finished"]
    assert (lines[-1]["decidedBy"], lines[-1]["exitCode"], lines[-1]["durationMs"]) == ("cli", 0, 19)

    waiting = start(gate, ASKS)
    gate.json("reject", gate.card()["callId"], "--reason", "Not on main")
    answer = finish(waiting)
    assert answer["permissionDecision"] == "deny"
    assert "Not on main" in answer["permissionDecisionReason"]


def test_a_permission_request_is_a_card_even_for_an_allowed_command(gate, dashboard):
    waiting = start(gate, "ls", "PermissionRequest")
    gate.json("approve", gate.card()["callId"])
    assert finish(waiting) == {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    waiting = start(gate, "ls", "PermissionRequest")
    gate.json("reject", gate.card()["callId"], "--reason", "Later")
    assert "Later" in finish(waiting)["decision"]["message"]


def test_a_grant_approves_its_own_card_and_then_only_stops_the_asking(gate, dashboard):
    waiting = start(gate, ASKS, "PermissionRequest")
    gate.json("approve", gate.card()["callId"], "--allow", "exact")
    assert finish(waiting)["decision"] == {"behavior": "allow"}
    assert hook(gate, ASKS) is None
    assert hook(gate, ASKS, "PreToolUse", "--wait", "1", session_id="s2")["permissionDecision"] == "ask"
    assert gate.audit(event="expired")


@pytest.mark.parametrize("what", ["the dashboard closes", "the daemon dies", "the daemon stops"])
def test_a_card_that_nobody_can_answer_is_left_to_the_client(gate, dashboard, what):
    waiting = start(gate, ASKS)
    gate.card()
    if what == "the dashboard closes":
        dashboard.close()
    else:
        gate.kill_daemon(signal.SIGKILL if what == "the daemon dies" else signal.SIGTERM)
    assert finish(waiting)["permissionDecision"] == "ask"


def test_a_card_goes_when_the_client_no_longer_needs_it(gate, dashboard):
    waiting = start(gate, ASKS, "PermissionRequest")
    gate.card()
    hook(gate, ASKS, "PostToolUse")
    assert finish(waiting) is None
    assert gate.audit(event="finished")[-1]["decidedBy"] == "claude-code"
    waiting = start(gate, ASKS)
    gate.card()
    waiting.kill()
    until(lambda: not gate.pending(), "the card to go")


def test_its_own_failures_ask(gate):
    for given in ("", "[]", "{}", '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}}'):
        done = gate.cli("hook", input=given)
        assert (done.returncode, json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"]) == (0, "ask")
    gate.configure("not toml")
    assert "config.toml" in hook(gate, "ls")["permissionDecisionReason"]
    assert hook(gate, "ls", "PostToolUse") is None


def test_a_daemon_that_hangs_is_not_waited_for(gate):
    assert hook(gate, "ls", "PreToolUse", "--wait", "99999999999") is None
    os.kill(gate.daemon_pid(), signal.SIGSTOP)
    try:
        assert "in time" in hook(gate, "ls", "PreToolUse", "--wait", "1")["permissionDecisionReason"]
    finally:
        os.kill(gate.daemon_pid(), signal.SIGCONT)


@pytest.mark.parametrize(
    ("name", "fields", "outcome"),
    [
        ("PostToolUse", {"tool_response": {"stdout": "", "interrupted": False}}, ("completed", 0)),
        ("PostToolUse", {"tool_response": {"interrupted": True}}, ("stopped", None)),
        ("PostToolUse", {"tool_response": {"backgroundTaskId": "b1"}}, ("completed", None)),
        ("PostToolUseFailure", {"error": "Exit code 2\nstatus code 9"}, ("completed", 2)),
        ("PostToolUseFailure", {"error": "Command exited with non-zero status code 1"}, ("completed", 1)),
        ("PostToolUseFailure", {"error": "Request failed with status code 500"}, ("failed", None)),
        ("PostToolUseFailure", {"error": "", "is_interrupt": True}, ("stopped", None)),
    ],
)
def test_outcomes_are_audited(shared_gate, name, fields, outcome):
    assert hook(shared_gate, "TOKEN=hunter2hunter2 make", name, **fields) is None
    line = shared_gate.audit(event="finished")[-1]
    assert (line["status"], line["exitCode"]) == outcome
    assert "hunter2" not in line["command"]


def test_a_command_that_masking_makes_too_long_is_marked_as_cut(shared_gate):
    assert hook(shared_gate, "TOKEN=x make".ljust(MAX_COMMAND_CHARS, "e"), "PostToolUse") is None
    line = shared_gate.audit(event="finished")[-1]
    assert (len(line["command"]), line.get("commandTruncated")) == (MAX_COMMAND_CHARS, True)


@pytest.mark.parametrize("ids", [("first", "second"), (None, None)])
def test_two_equal_commands_in_flight_each_keep_their_own_record(gate, dashboard, ids):
    approved = start(gate, ASKS, tool_use_id=ids[0])
    first = gate.card()["callId"]
    waiting = start(gate, ASKS, tool_use_id=ids[1])
    second = until(lambda: gate.pending()[1:])[0]["callId"]
    gate.json("approve", first)
    assert finish(approved)["permissionDecision"] == "allow"
    hook(gate, ASKS, "PostToolUse", tool_use_id=ids[0])
    assert [card["callId"] for card in gate.pending()] == [second]
    gate.json("approve", second)
    assert finish(waiting)["permissionDecision"] == "allow"
    hook(gate, ASKS, "PostToolUseFailure", tool_use_id=ids[1], error="Exit code 3")
    outcomes = gate.audit(event="finished", toolName="Bash")
    assert [(line["callId"], line["exitCode"]) for line in outcomes] == [(first, 0), (second, 3)]
