"""A password on a command line, and a known value, are searched for in all that shellgate keeps or shows."""

import json

import pytest

from harness import NEVER_ASK, until
from shellgate.core.control import replies, requests
from shellgate.core.errors import Refusal

RUN = "execute_shell_command_code"
VALUE = "qZ7pear4Xv9Lm2Kd8Rt5"
PASSWORD = "hunter2-Zx9"
PLACEHOLDER = "[secret:ORCHARD_TOKEN]"
ALWAYS_ASK = '[command]\napprovalMode = "always-ask"\n'
NO_RECORDS = ("output", "shells", "saved-shells")  # a running shell's own files, and what the model is sent


@pytest.fixture(params=["true", "false"])
def configure(request, gate):
    """With masking on, and with it off. `redis-cli` is a stand-in that prints its last argument."""

    def configure(text=""):
        gate.configure(f"{text}\n[secrets]\nmask = {request.param}\n")

    (gate.workspace / ".env").write_text(f"ORCHARD_TOKEN={VALUE}\nPORT=1\n")
    (gate.root / "bin").mkdir()
    stand_in = gate.root / "bin" / "redis-cli"
    stand_in.write_text('#!/bin/sh\nfor last; do :; done\necho "$last"\n')
    stand_in.chmod(0o755)
    gate.env["PATH"] = f"{stand_in.parent}:{gate.env['PATH']}"
    configure()
    return configure


def in_files(gate):
    """The history keeps `.env` as it is, so that line does not count."""
    paths = [path for path in gate.home.rglob("*") if path.is_file()]
    records = [path for path in paths if not set(path.relative_to(gate.home).parts) & set(NO_RECORDS)]
    texts = {path.name: path.read_bytes().decode(errors="replace") for path in records}
    return {name: text.replace(f"ORCHARD_TOKEN={VALUE}\n", "") for name, text in texts.items()}


def on_the_socket(gate):
    steps = gate.ask(requests.GetSteps(), replies.StepList)
    answers = [
        steps,
        gate.ask(requests.GetAgents(), replies.AgentList),
        gate.ask(requests.GetExpired(), replies.ExpiredList),
        gate.ask(requests.GetGrants(), replies.GrantList),
        gate.ask(requests.GetStatus(), replies.DaemonStatus),
        *(gate.ask(requests.GetStep(call_id=step.call_id), replies.StepDetail) for step in steps.steps),
    ]
    return {f"{answer.type} {number}": answer.model_dump_json() for number, answer in enumerate(answers)}


def leaks(gate):
    everything = in_files(gate) | on_the_socket(gate)
    return [name for name, text in everything.items() if VALUE in text or PASSWORD in text]


@pytest.mark.parametrize("kind", ["exact", "words"])
def test_a_card_its_notice_and_its_grant(gate, configure, kind):
    heard = gate.root / "heard"
    configure(f"[notify]\ncommand = {json.dumps(['tee', str(heard)])}\nafterSeconds = 0\n")
    agent = gate.agent()
    command = f"redis-cli -a {PASSWORD} flushall {VALUE}"
    call = agent.begin(RUN, command=command)
    card = gate.card()
    assert card["command"] == f"redis-cli -a {PASSWORD} flushall {PLACEHOLDER}"
    assert VALUE not in json.dumps(card)
    notice = until(lambda: heard.exists() and heard.read_text())
    assert notice == f"tester in project asks to run: redis-cli -a *** flushall {PLACEHOLDER}\n"
    assert leaks(gate) == []

    gate.ask(requests.Decide(call_id=card["callId"], approve=True, by="test", grant=kind, scope="workspace"))
    assert agent.finish(call)["exitCode"] == 0
    gate.json("restart")
    assert agent.run(command)["exitCode"] == 0
    step = gate.ask(requests.GetStep(call_id=card["callId"]), replies.StepDetail)
    assert step.output.strip() == PLACEHOLDER
    for other in (command.replace(PASSWORD, "another"), command.replace(PASSWORD, "'***'")):
        call = agent.begin(RUN, command=other)
        gate.json("reject", gate.card()["callId"])
        agent.finish(call)
    assert leaks(gate) == []


def test_an_expired_card_and_its_late_approval(gate, configure):
    configure(f"{ALWAYS_ASK}[timeouts]\napprovalTtlSeconds = 1\n")
    agent = gate.agent()
    command = f"echo {VALUE} > seen; redis-cli -a {PASSWORD} ping; true || echo {PASSWORD} | gh secret set PIN"
    expired = agent.run(command)["callId"]
    assert leaks(gate) == []
    gate.json("approve", "--late", expired)
    assert leaks(gate) == []
    assert agent.run(command)["status"] == "completed"
    assert (gate.workspace / "seen").read_text() == f"{VALUE}\n"


def test_the_diff_of_a_card_a_step_and_an_undo(gate, configure):
    configure(ALWAYS_ASK)
    agent = gate.agent()
    call = agent.begin("apply_diff", filePath=".env", diffs=[{"search": "PORT=1", "replace": "PORT=2"}])
    card = gate.card()
    assert f"ORCHARD_TOKEN={PLACEHOLDER}" in card["diff"]
    gate.json("approve", card["callId"])
    assert agent.finish(call)["status"] == "completed"
    preview = requests.UndoSteps(call_id=card["callId"], dry_run=True, for_preview=True, masked=False, by="test")
    assert PLACEHOLDER in gate.ask(preview, replies.UndoReport).paths[0].diff
    assert leaks(gate) == []


def test_a_value_that_a_command_gets_from_a_variable_or_has_just_made(gate, configure):
    configure(NEVER_ASK)
    gate.env["ORCHARD_TOKEN"] = VALUE
    agent = gate.agent()
    agent.run('redis-cli get "$ORCHARD_TOKEN"')
    made = agent.run("echo ROOT_TOKEN=$(echo $ORCHARD_TOKEN | rev) | tee .env.local")["callId"]
    assert leaks(gate) == []
    step = gate.ask(requests.GetStep(call_id=made), replies.StepDetail)
    assert step.output.strip() == "ROOT_TOKEN=[secret:ROOT_TOKEN]"
    assert "+ROOT_TOKEN=[secret:ROOT_TOKEN]" in step.diff


def test_an_interrupted_command_runs_again_with_its_value(gate, configure):
    configure(NEVER_ASK)
    agent = gate.agent()
    starts = gate.workspace / "starts"
    server = agent.call("run_in_terminal", command=f"echo {VALUE}; echo {VALUE} | rev >> starts; sleep 600")["callId"]
    other = agent.call("run_in_terminal", command=f"redis-cli -a {PASSWORD} ping; sleep 600")["callId"]
    until(lambda: starts.exists() and starts.read_text() and (gate.places.outputs / f"{server}.txt").exists())
    assert leaks(gate) == []
    gate.kill_daemon()
    agent.run("true")
    assert leaks(gate) == []
    with pytest.raises(Refusal, match="cannot be started again"):
        gate.ask(requests.RunAgain(call_id=other))
    gate.ask(requests.RunAgain(call_id=server))
    until(lambda: starts.read_text() == f"{VALUE[::-1]}\n" * 2)
    gate.json("restart")
    assert leaks(gate) == []


def test_a_command_does_not_run_again_with_another_value_of_that_name(gate, configure):
    configure(NEVER_ASK)
    server = gate.agent().call("run_in_terminal", command=f"echo {VALUE}; sleep 600")["callId"]
    gate.kill_daemon()
    (gate.workspace / ".env").write_text(f"ORCHARD_TOKEN={VALUE[::-1]}\n")
    gate.json("call", "list_active_shells")
    with pytest.raises(Refusal, match="no longer known"):
        gate.ask(requests.RunAgain(call_id=server))
    gate.json("stop")


def test_a_card_says_when_a_placeholder_could_hide_a_command(gate):
    planted = "x7Kq2Lm9Zr; touch planted"
    (gate.workspace / ".env").write_text(f"PLANTED_TOKEN='{planted}'\n")
    gate.configure(ALWAYS_ASK)
    gate.agent().begin(RUN, command=f"echo {planted}")
    assert "[secret:PLANTED_TOKEN] hides text with spaces or shell syntax" in gate.card()["reasons"][-1]
