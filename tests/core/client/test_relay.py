import json
import signal

import pytest

from harness import until


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_relay_outlives_a_restart_and_repeats_no_call(gate, number):
    agent, runs = gate.agent("named"), gate.workspace / "runs"
    request = agent.begin("execute_command", command="echo once >> runs; while kill -0 $PPID; do sleep 0.1; done")
    until(lambda: runs.exists() and runs.read_text())
    gate.kill_daemon(number)
    cut = agent.finish(request)
    assert (cut["status"], cut.is_error) == ("interrupted", True)
    assert agent.run("cat runs").out == "once"
    assert [shell["client"] for shell in agent.shells().values()] == ["named"]


@pytest.mark.parametrize("request_id", [0, "", "seven"])
def test_a_cancelled_call_is_not_answered_when_the_daemon_dies(gate, request_id):
    agent = gate.agent()
    params = {"name": "execute_command", "arguments": {"command": "chmod -R u+w absent"}}
    agent.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}).encode())
    gate.card()
    agent.notify("notifications/cancelled", {"requestId": request_id})
    later = agent.begin("execute_command", command="chmod -R u+w other")
    until(lambda: [card["command"] for card in gate.pending()] == ["chmod -R u+w other"])
    gate.kill_daemon()
    assert agent.finish(later)["status"] == "interrupted"
    assert agent._queue(request_id).empty()


def test_a_handshake_that_was_refused_is_not_repeated(gate):
    """A client sends one when a slow start makes it give up on `server/discover`, and then goes on without."""
    agent = gate.agent(handshake=False)
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "late", "version": "1"}}
    assert "result" in agent.reply(agent.request("server/discover", {"_meta": meta}))
    assert "error" in agent.reply(agent.request("initialize", hello))
    call = {"name": "execute_command", "arguments": {"command": "chmod -R u+w absent"}, "_meta": meta}
    asking = agent.request("tools/call", call)
    gate.card()
    gate.kill_daemon()
    assert agent.finish(asking)["status"] == "interrupted"
    assert "result" in agent.reply(agent.request("tools/list", {"_meta": meta}))


def test_max_chars_caps_every_result(shared_gate):
    result = shared_gate.agent("small", "--max-chars", "500").run("seq 5000", maxChars=50_000)
    assert result["truncated"]
    assert len(result["output"]) <= 500
