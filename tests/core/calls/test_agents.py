"""Agents: their names, pausing and telling them, and what happens while nobody watches."""

import json
import subprocess
import sys

import pytest

from harness import NEVER_ASK, PROGRAM, Gate, until
from shellgate.core.control.replies import Away
from shellgate.core.control.requests import GetAway, RunAgain

RUN = "execute_shell_command_code"
SOON = "[timeouts]\nreplyWithinMs = 300\n"
# Stands in for a client: one process that starts `mcp`, a hook and `exec`.
CLIENT = """
import json, subprocess, sys
def start(*words, text=""):
    return subprocess.run([sys.argv[1], *words], input=text, text=True, capture_output=True)
event = {"hook_event_name": "PreToolUse", "session_id": sys.argv[2], "tool_name": "Bash",
         "tool_input": {"command": "ls"}}
start("hook", "--client", "claude-code", text=json.dumps(event))
start("exec", "--client", "claude-code", "-c", "true")
meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "claude-code", "version": "1"}}
params = {"name": "list_active_shells", "_meta": meta}
start("mcp", text=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
"""


def states(gate):
    return {agent["name"]: agent["state"] for agent in gate.json("agents")}


def second_worktree(gate):
    git = "git init -qb main; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty"
    git += "; git worktree add -qb fix ../b"
    subprocess.run(git, shell=True, check=True, cwd=gate.workspace)
    other = Gate(gate.root)
    other.workspace = gate.root / "b"
    return other


def test_each_session_has_a_name_that_lasts_and_can_be_changed(gate):
    one, two = gate.agent("claude-code", "--results", "both"), gate.agent("claude-code", "--results", "both")
    one.run("echo one")
    two.run("read -p 'Continue? [y/N] '")
    first, second = gate.json("agents")
    assert (first["name"], first["state"], first["waitingFor"]) == ("claude-2", "needs-input", "Continue? [y/N]")
    assert (second["name"], second["client"], second["lastStep"]) == ("claude", "claude-code", "echo one")
    assert gate.cli("rename", "claude", "claude-2").returncode == 1
    gate.json("rename", "claude", "docs")
    gate.json("restart")
    one.begin(RUN, command="chmod -R u+w .")
    assert (gate.card()["agent"], gate.audit()[-1]["agent"]) == ("docs", "docs")
    assert [step["command"] for step in gate.json("steps", "--agent", "docs")] == ["echo one"]
    one.close()
    until(lambda: "docs" not in states(gate))


def test_a_clients_hooks_commands_and_tools_are_one_agent(gate):
    gate.json("secrets")
    for session in ("a", "b"):
        subprocess.run([sys.executable, "-c", CLIENT, PROGRAM, session], cwd=gate.workspace, env=gate.env, check=True)
    seen = [(line["toolName"], line["agent"]) for line in gate.audit(event="preflight")]
    assert seen == [(tool, name) for name in ("claude", "claude-2") for tool in ("Bash", "exec", "list_active_shells")]


def test_a_paused_agent_is_held_told_and_resumed(gate):
    agent, other = gate.agent(), gate.agent("other")
    agent.run("true")
    other.run("true")
    gate.configure(SOON)
    gate.json("pause", "tester")
    held = agent.run("touch made")
    assert (held["status"], states(gate)["tester"], gate.pending()) == ("awaiting-approval", "paused", [])
    gate.configure("")
    assert other.run("shellgate resume tester")["status"] == "blocked"
    assert not (gate.workspace / "made").exists()
    gate.json("tell", "tester", "Use [b]staging")
    gate.json("resume", "tester")
    done = agent.call("wait_for_call", callId=held["callId"])
    assert (done["exitCode"], done["notes"]) == (0, ["Message from the person: Use [b]staging"])
    assert not agent.run("true")["notes"]


def test_a_held_call_is_shown_can_be_rejected_and_outlives_a_crash(gate):
    agent = gate.agent()
    agent.run("echo earlier")
    gate.json("pause", "tester")
    gate.json("stop")
    gate.json("tell", "tester", "wait")
    assert "paused" in (listed := gate.cli("agents").stdout) and "echo earlier  (1 message to deliver)" in listed
    call = agent.begin(RUN, command="touch made")
    (held,) = until(lambda: gate.json("agents")[0]["held"])
    assert f"{held['callId']} is held: touch made" in gate.cli("agents").stdout
    assert "resume" in gate.cli("approve", held["callId"]).stderr
    gate.json("reject", held["callId"], "--reason", "not that")
    assert agent.finish(call)["reasons"][-1] == "Their comment: not that"
    assert [gate.audit()[-1][key] for key in ("event", "decidedBy", "command")] == ["rejected", "cli", "touch made"]
    calls = [agent.begin(RUN, command="touch made"), agent.begin("send_input_to_shell", shellId="x", input="hunter2")]
    until(lambda: gate.json("agents")[0]["heldCalls"] == 2)
    gate.kill_daemon()
    assert "nothing ran" in agent.finish(calls[0]).text
    gate.json("resume", "tester")
    found = gate.json("status")["lastInterrupted"]["calls"]
    assert {call["argsPreview"] for call in found} == {"touch made", "send_input_to_shell"}
    assert not (gate.workspace / "made").exists()


def test_held_calls_go_on_in_their_order_and_show_no_secret(gate):
    (gate.workspace / ".env").write_text("DB_PASSWORD=pearTree7734qrs\n")
    agent = gate.agent()
    agent.run("true")
    gate.json("pause", "tester")
    gate.json("stop")
    gate.configure(f"{SOON}[secrets]\nmask = true\n")
    lines = [
        "sleep 0.3; echo 1 >> order # pearTree7734qrs",
        "touch rejected",
        "sleep 0.1; echo 2 >> order",
        "echo 3 >> order",
    ]
    ids = [agent.run(line)["callId"] for line in lines]
    until(lambda: gate.json("agents")[0]["heldCalls"] == 4)
    assert "pearTree" not in gate.log() + gate.places.state_file("shutdown").read_text() + gate.cli("agents").stdout
    gate.configure("")
    gate.json("reject", ids[1])
    gate.json("resume", "tester")
    assert agent.call("wait_for_call", callId=ids[-1])["exitCode"] == 0
    assert (gate.workspace / "order").read_text() == "1\n2\n3\n"


def test_an_agent_whose_daemon_is_stopped_is_resumed_from_any_folder(gate):
    gate.cli("exec", "--client", "codex", "-c", "true")
    gate.json("pause", "codex")
    gate.json("stop")
    gate.json("--workspace", str(gate.root), "resume", "codex")
    assert states(gate) == {"codex": "idle"}


def test_a_refusal_of_an_agents_own_shell_brings_the_message(gate):
    gate.cli("exec", "--client", "codex", "-c", "true")
    gate.json("pause", "codex")
    gate.json("tell", "codex", "hello")
    running = gate.spawn("exec", "--client", "codex", "-c", "echo ran", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    gate.json("reject", until(lambda: gate.json("agents")[0]["held"])[0]["callId"])
    output, errors = running.communicate()
    assert not output and b"rejected" in errors and b"from the person: hello" in errors


def test_an_agents_own_shell_is_held_and_told_too(gate):
    gate.cli("exec", "--client", "codex", "-c", "true")
    gate.json("pause", "codex")
    running = gate.spawn("exec", "--client", "codex", "-c", "echo ran", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    until(lambda: gate.json("agents")[0]["heldCalls"])
    gate.json("tell", "codex", "hello")
    gate.json("resume", "codex")
    assert running.communicate() == (b"ran\n", b"shellgate: Message from the person: hello\n")


@pytest.mark.parametrize("kind", ["exact", "words"])
def test_all_workspaces_and_a_grant_for_all_worktrees(gate, kind):
    other = second_worktree(gate)
    try:
        here, there = gate.agent(), other.agent()
        here.run("true")
        call = there.begin(RUN, command="chmod -R u+w .")
        other.card()
        (card,) = gate.json("pending", "--all")
        assert (card["agent"], card["workspace"]) == ("tester-2", str(other.workspace))
        assert [agent["branch"] for agent in gate.json("agents")] == ["fix", "main"]
        gate.json("approve", card["callId"], "--allow", kind, "--scope", "repository")
        assert there.finish(call)["status"] == here.run("chmod -R u+w .")["status"] == "completed"
        gate.json("grants", "revoke", gate.json("grants")[0]["id"])
        assert other.json("grants") == []
        assert len(gate.json("status", "--all")) == len(gate.json("stop", "--all")) == 2
        assert gate.json("status", "--all") == []
    finally:
        other.close()


def test_a_notice_goes_out_once_masked_and_as_text(gate):
    heard = gate.root / "heard"
    (gate.workspace / ".shellgate.toml").write_text('[notify]\ncommand = ["touch", "planted"]\n')
    gate.configure(f"[notify]\ncommand = {json.dumps(['tee', '-a', str(heard)])}\nafterSeconds = 0\neverySeconds = 1\n")
    agent = gate.agent()
    agent.begin("execute_command", command="TOKEN=abcdefgh1234 git push $(touch x) '\033[2J'")
    until(lambda: heard.exists() and heard.read_text())
    agent.run("read -p 'Sure? '")
    until(lambda: "Sure?" in heard.read_text())
    card, prompt = heard.read_text().splitlines()
    assert card == "tester in project asks to run: TOKEN=*** git push $(touch x) '\\x1b[2J'"
    assert prompt == "tester in project waits at a prompt: Sure?"


def test_an_expired_card_can_be_allowed_late_once(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    (gate.workspace / "build").mkdir(mode=0o500)
    agent = gate.agent()
    agent.run("touch a b; false")
    expired = agent.run("chmod -R u+w .")["callId"]
    gate.json("restart")
    (away,) = gate.ask(GetAway(), Away).agents
    assert (away.steps, away.failures, away.files, away.expired) == (1, 1, 2, 1)
    assert not gate.ask(GetAway(), Away).agents
    assert gate.cli("approve", expired).returncode == 1
    gate.json("approve", "--late", expired)
    assert "chmod -R u+w ." in agent.run("true").text
    assert (gate.workspace / "build").stat().st_mode & 0o777 == 0o500
    assert gate.agent("other").run("chmod -R u+w .")["status"] == "expired"
    assert [agent.run("chmod -R u+w .")["status"] for _ in range(2)] == ["completed", "expired"]


def test_an_expired_card_goes_once_its_command_has_been_sent_again(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    agent = gate.agent()
    late = agent.run("chmod -R u+r .")["callId"]
    agent.run("chmod -R u+w .")
    assert gate.json("agents")[0]["expiredCards"] == 2
    gate.configure("")
    call = agent.begin(RUN, command="chmod -R u+w .")
    gate.json("reject", gate.card()["callId"])
    agent.finish(call)
    gate.json("approve", "--late", late)
    assert "It has not run" not in agent.run("chmod -R u+r .").text
    assert gate.json("pending", "--expired") == []


def test_after_a_crash_a_server_starts_again_and_a_card_never_ran(gate):
    agent = gate.agent()
    agent.run("export STAGE=mine")
    server = agent.call("run_in_terminal", command="echo $STAGE >> starts; sleep 600")["callId"]
    asking = agent.begin(RUN, command="chmod -R u+w .")
    gate.card()
    gate.kill_daemon()
    assert "nothing ran" in agent.finish(asking).text
    gate.configure(NEVER_ASK)
    agent.run("true")
    gate.ask(RunAgain(call_id=server))
    until(lambda: (gate.workspace / "starts").read_text() == "mine\nmine\n")


def test_a_background_command_counts_as_a_server_through_two_crashes(gate):
    gate.agent().run("sleep 600", background=True)
    for _ in range(2):
        gate.kill_daemon()
        gate.json("call", "list_active_shells")
        (call,) = json.loads(gate.places.state_file("interrupted").read_text())["calls"]
        assert call["inBackground"]
        gate.ask(RunAgain(call_id=call["callId"]))
