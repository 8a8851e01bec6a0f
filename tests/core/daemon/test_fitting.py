"""The MCP tools as each client needs them."""

import json

import pytest


@pytest.mark.parametrize(
    ("client", "is_text_only"),
    [
        (["claude-code"], True),
        (["codex-mcp-client"], True),
        (["claude-code", "--results", "both"], False),
        (["other", "--results", "text"], True),
        (["other"], False),
    ],
)
def test_text_alone_where_the_model_would_miss_it(shared_gate, client, is_text_only):
    result = shared_gate.agent(*client).run("echo hello")
    assert (not result) == is_text_only
    assert result.text.startswith("hello\n[shell-")
    assert len(result.text.encode()) < 160


def test_text_alone_says_why_a_call_waits(gate):
    gate.configure("[timeouts]\nreplyWithinMs = 100\n")
    agent = gate.agent("claude-code")
    request = agent.begin("execute_command", command="chmod -R u+w .")
    card = gate.card()
    text = agent.call("wait_for_call", callId=card["callId"]).text
    assert card["callId"] in text
    assert card["reasons"][0] in text
    assert not agent.finish(request)


def test_the_terminal_tools(shared_gate):
    agent = shared_gate.agent("other", "--tools", "terminal")
    tools = agent.reply(agent.request("tools/list"))["result"]["tools"]
    assert {tool["name"] for tool in tools} == {
        "request_secret",
        "run_in_terminal",
        "send_input_to_shell",
        "terminal_session",
        "wait_for_call",
    }
    assert len(json.dumps(tools)) < 5000
    assert all("Prefer this" in tool["description"] for tool in tools)
    shell = agent.call("run_in_terminal", command="true")["shellId"]
    agent.read(shell, wait_ms=30_000)
    assert "execute_shell_command_code" not in agent.send(shell, "x").text
    assert "execute_shell_command_code" in shared_gate.agent().send(shell, "x").text


def test_each_client_has_its_own_environment(gate):
    (gate.user_home / ".profile").write_text("export FROM_LOGIN=login\n")
    agents = []
    for name in ("FIRST_KEY", "SECOND_KEY"):
        gate.env[name] = "secret"
        agents.append(gate.agent())
        del gate.env[name]
    command = "echo ${FIRST_KEY-no} ${SECOND_KEY-no} $FROM_LOGIN"
    for agent, seen in zip(agents, ("secret no login\n", "no secret login\n"), strict=True):
        assert agent.run(command)["output"] == agent.call("execute_command", command=command)["stdout"] == seen
    assert (
        gate.json("call", "execute_command", json.dumps({"command": command}))["structuredContent"]["stdout"]
        == "no no login\n"
    )


def test_opencode_gets_a_results_end(shared_gate):
    agent = shared_gate.agent("opencode")
    (shared_gate.workspace / "long").write_text("x\n" * 3000)
    ran, piped = agent.run("seq 3000"), agent.call("execute_command", command="seq 3000; seq 3000 >&2")
    read, tail = agent.call("read_file", path="long"), agent.read(ran["shellId"], tail_lines=3000)
    assert [result.text.count("\n") < 1990 for result in (ran, piped, read, tail)] == [True] * 4
    assert ran["truncated"]
    assert ran["outputFile"] in ran.text
    assert f"Go on with start_line {read.text.count('x') + 1}." in read.text
    assert "3000\n[shell" in tail.text
