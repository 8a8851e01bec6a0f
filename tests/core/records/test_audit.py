import json
import re
import stat
import subprocess
import time

import pytest

from harness import until
from shellgate.core.records.lines import DAY_SECONDS, audit_files, gateway_files
from shellgate.core.records.reading import Tail

FIELDS = {"v", "ts", "event", "callId", "workspaceId", "client", "toolName", "level", "reasons", "cwd", "profile"}
FIELDS |= {"command", "decidedBy", "exitCode", "durationMs"}


def story(gate, call_id):
    lines = gate.audit(callId=call_id)
    assert all(line.keys() >= FIELDS and line["v"] == 1 for line in lines)
    return [(line["event"], line["decidedBy"]) for line in lines]


def test_every_event_says_who_or_which_rule_decided(gate):
    gate.configure('[command]\ndenyRules = ["forbidden"]\nallowRules = ["rm -r old"]')
    agent = gate.agent()
    plain = agent.run("(exit 3)")["callId"]
    assert story(gate, plain) == [("preflight", "policy"), ("finished", "policy")]
    assert gate.audit(callId=plain)[-1]["exitCode"] == 3
    assert story(gate, agent.run("rm -r old")["callId"])[-1] == ("finished", "allow rule `rm -r old`")
    assert story(gate, agent.run("echo forbidden")["callId"])[-1] == ("blocked", "deny rule `forbidden`")

    asked = [("preflight", None), ("challenge", None)]
    for word, rest in (("approve", [("approved", "cli"), ("finished", "cli")]), ("reject", [("rejected", "cli")])):
        call = agent.begin("execute_command", command="chmod -R u+w .")
        gate.cli(word, gate.card()["callId"])
        assert story(gate, agent.finish(call)["callId"]) == asked + rest

    call = agent.begin("execute_command", command="chmod -R u+w .")
    card = gate.card()
    agent.notify("notifications/cancelled", {"requestId": call})
    until(lambda: story(gate, card["callId"]) == [*asked, ("withdrawn", None)])
    gate.configure("[timeouts]\napprovalTtlSeconds = 1")
    assert story(gate, agent.run("chmod -R u+w .")["callId"]) == [*asked, ("expired", None)]


def test_records_hold_no_secret_no_forged_line_and_no_endless_command(gate):
    agent = gate.agent("two\nlines")
    agent.run("API_TOKEN=hunter2 true\n# x\n: '\n2030-01-01T00:00:00.000Z [ERROR] forged\x1b[2J'")
    long = agent.run(f": {'x' * 5000}")["callId"]
    assert [(len(line["command"]), line["commandTruncated"]) for line in gate.audit(callId=long)] == [(4096, True)] * 2
    lines = gate.log().splitlines()
    assert re.fullmatch(r"\S+Z \[INFO\] build: version=\S+ buildHash=\w+ builtAt=\S+", lines[0])
    assert all(re.match(r"\S+Z \[INFO\] [^\x1b]*$", line) for line in lines)
    for path in (*gate.places.logs.iterdir(), gate.places.state_file("shutdown")):
        assert "hunter2" not in path.read_text()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("record", ["audit", "journal"])
def test_a_call_that_cannot_be_recorded_does_not_run(gate, record):
    agent = gate.agent()
    agent.run("true")
    path = audit_files(gate.places.logs).all()[-1] if record == "audit" else gate.places.state_file("shutdown")
    path.unlink()
    path.symlink_to("/dev/full")
    refused = agent.run("touch ran")
    assert (refused["status"], "No space left" in refused.text) == ("failed", True)
    path.unlink()
    assert agent.run("ls").out == ""


def test_a_half_written_line_loses_only_itself(gate):
    agent = gate.agent()
    agent.run("echo one")
    path = audit_files(gate.places.logs).all()[-1]
    path.write_bytes(path.read_bytes()[:-20])
    agent.run("echo two")
    assert [line["command"] for line in gate.audit()] == ["echo one", "echo two", "echo two"]


def test_old_days_are_removed(gate):
    gate.places.make()
    kinds = (gateway_files(gate.places.logs), audit_files(gate.places.logs))
    old, recent = ([gate.places.logs / files.of_day(time.time() - n * DAY_SECONDS) for files in kinds] for n in (8, 6))
    for path in old + recent:
        path.touch()
    gate.agent()
    until(lambda: not any(path.exists() for path in old))
    assert all(path.exists() for path in recent)


def test_logs_and_audit_filter_follow_and_give_json(gate):
    gate.configure('[command]\ndenyRules = ["zq"]')
    agent = gate.agent()
    agent.run("echo first")
    warnings = [json.loads(line) for line in gate.cli("logs", "--json", "--level", "warn").stdout.splitlines()]
    assert [(line["level"], "`zq`" in line["message"]) for line in warnings] == [("WARN", True)]
    assert gate.cli("logs", "--grep", "FIRST", "--since", "1h").stdout.endswith("exit 0: echo first\n")
    assert gate.cli("audit", "-n", "1").stdout.endswith("finished (allowed by policy, exit 0): echo first\n")
    assert gate.cli("audit", "--workspace", str(gate.user_home)).stdout == ""
    assert "echo first" in gate.cli("audit", "--all", "--workspace", str(gate.user_home)).stdout

    with gate.spawn("audit", "-f", "--json", "--event", "finished", stdout=subprocess.PIPE).stdout as lines:
        assert json.loads(lines.readline())["command"] == "echo first"
        agent.run("echo second")
        assert json.loads(lines.readline())["command"] == "echo second"


def test_the_audit_says_why_and_a_comment_stays_one_masked_line(gate):
    agent = gate.agent("TOKEN=hunter2")
    call = agent.begin("execute_command", command="chmod -R u+w .")
    card = gate.card()
    assert re.search(r"execute_command from .* expires in \d+ s", gate.cli("pending").stdout)
    gate.cli("reject", card["callId"], "--reason", "no\nuse PASSWORD=hunter2")
    agent.finish(call)
    shown = gate.cli("audit").stdout
    assert f"\n    {card['reasons'][0]}\n" in shown
    assert shown.endswith("\n    Their comment: no\\nuse PASSWORD=***\n")
    assert "hunter2" not in shown + gate.log()


@pytest.mark.parametrize("how", ["emptied", "replaced"])
def test_a_tail_follows_a_file_that_starts_anew(tmp_path, how):
    path, tail = tmp_path / "gateway-20300101.log", Tail.of_log(tmp_path)
    path.write_text("first\n")
    assert (list(tail.new_lines()), list(tail.new_lines()), list(tail.new_lines())) == (["first"], [], [])
    if how == "replaced":
        path.rename(tmp_path / "aside")
    path.write_text(text := "new\n" if how == "emptied" else "a longer line\n")
    assert list(tail.new_lines()) == [text.strip()]


def test_a_refused_command_is_recorded_with_its_cause_and_refused_input_is_not(gate):
    agent = gate.agent()
    refused = agent.run("echo hi", cwd="absent")
    line = gate.audit(callId=refused["callId"])[-1]
    assert (line["status"], line["command"], line["reasons"]) == ("failed", "echo hi", refused["reasons"])
    assert f"failed: echo hi ({refused['reasons'][0][:100]}" in gate.log()
    agent.call("send_input_to_shell", shellId="x", input=["hunter2"], command="hunter2")
    assert "hunter2" not in str(gate.audit()) + gate.log()
