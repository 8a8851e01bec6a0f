import asyncio
import json
import socket

import pytest
from mcp import Client, StdioServerParameters

from harness import PATIENCE, PROGRAM
from shellgate.core.client.wire import MAX_MESSAGE_BYTES

TOOLS = {
    *("execute_shell_command_code", "send_input_to_shell", "list_active_shells", "close_shell"),
    *("run_in_terminal", "terminal_session", "execute_command", "wait_for_call"),
}


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_works_across_a_restart(gate, mode, version):
    async def use():
        server = StdioServerParameters(command=PROGRAM, args=["mcp"], env=gate.env, cwd=gate.workspace)
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == version
            assert {tool.name for tool in (await client.list_tools()).tools} >= TOOLS
            ran = await client.call_tool("execute_shell_command_code", {"command": "echo hi; (exit 3)"})
            assert (ran.structured_content["output"].strip(), ran.structured_content["exitCode"]) == ("hi", 3)
            asking = asyncio.create_task(client.call_tool("execute_command", {"command": "chmod -R u+w ."}))
            await asyncio.to_thread(gate.card)
            gate.kill_daemon()
            assert (await asking).structured_content["status"] == "interrupted"
            assert not (await client.call_tool("execute_command", {"command": "true"})).is_error

    asyncio.run(use())


def oversized(id_first):
    rest = {
        "method": "tools/call",
        "params": {"name": "execute_command", "arguments": {"command": "#" * MAX_MESSAGE_BYTES}},
    }
    head = {"jsonrpc": "2.0", "id": 77}
    return json.dumps({**head, **rest} if id_first else {**rest, **head}).encode()


def call_with(arguments):
    params = {"name": "list_active_shells", "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 77, "method": "tools/call", "params": params}).encode()


BAD_LINES = {
    "not JSON": (lambda: b"hello there", None, "JSON"),
    "not UTF-8": (lambda: b'{"a": "\xff"}', None, "JSON"),
    "too deep": (lambda: b"[" * 100_000, None, "JSON"),
    "a batch": (lambda: b"[]", None, "JSON-RPC"),
    "no method": (lambda: b'{"jsonrpc": "2.0", "id": 77}', 77, "method"),
    "text for arguments": (lambda: call_with("{}"), 77, "`arguments`"),
    "half a surrogate": (lambda: b'{"jsonrpc": "2.0", "id": 77, "method": "\\ud800"}', 77, "JSON"),
    "too large, id first": (lambda: oversized(True), 77, "16 MB"),
    "too large, id last": (lambda: oversized(False), 77, "16 MB"),
}


@pytest.mark.parametrize(("line", "request_id", "cause"), BAD_LINES.values(), ids=BAD_LINES)
def test_a_bad_line_is_answered_and_all_carries_on(shared_gate, agent, line, request_id, cause):
    agent.run("kept=yes")
    agent.write(line())
    assert cause in agent.reply(request_id)["error"]["message"]
    with socket.socket(socket.AF_UNIX) as direct, direct.makefile("rb") as replies:
        direct.settimeout(PATIENCE)
        direct.connect(str(shared_gate.places.tool_socket))
        direct.sendall(line() + b'\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        refusal = json.loads(replies.readline())
        assert refusal["id"] == request_id
        assert cause in refusal["error"]["message"]
        assert json.loads(replies.readline())["id"] == 1
    assert agent.run("echo $kept").out == "yes"


def test_a_bom_crlf_and_blank_lines_are_taken(agent):
    agent.write(b'\r\n\xef\xbb\xbf{"jsonrpc": "2.0", "id": "p", "method": "ping"}\r')
    assert "result" in agent.reply("p")
