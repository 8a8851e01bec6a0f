import asyncio
import json
import socket

import pytest
from mcp.server.lowlevel import Server

from shellgate.core.calls.refusals import STOPPING
from shellgate.core.client import session, wire
from shellgate.core.daemon.mcp_stream import Incoming, Replies
from shellgate.core.errors import Refusal


@pytest.mark.parametrize(("ends", "answers"), [("client", ["Connection closed"]), ("daemon", [])])
def test_a_stopping_daemon_leaves_it_to_the_client_to_say_what_became_of_a_call(ends, answers):
    async def serve(client, own):
        reader, writer = await asyncio.open_unix_connection(sock=own)
        replies = Replies(writer)
        is_open = asyncio.Event()

        async def hang(*_):
            is_open.set()
            await asyncio.Future()

        params = {"name": "hang", "arguments": {}, "_meta": wire.envelope("test")}
        first_line = wire.encode(id=1, method="tools/call", params=params)
        incoming = Incoming(reader, replies, lambda _: None, first_line)
        server = Server("test", on_call_tool=hang)
        task = asyncio.create_task(server.run(incoming, replies, server.create_initialization_options()))
        await is_open.wait()
        if ends == "client":
            client.shutdown(socket.SHUT_WR)
        else:
            task.cancel()
        await asyncio.wait([task])
        writer.close()
        await writer.wait_closed()

    client, own = socket.socketpair()
    with client, client.makefile("rb") as lines:
        asyncio.run(serve(client, own))
        assert [json.loads(line)["error"]["message"] for line in lines] == answers


def test_a_wait_that_a_stopping_daemon_refuses_does_not_say_that_nothing_ran():
    refused = {"structuredContent": {"callId": "call-a-2", "status": "failed", "reasons": [STOPPING]}}
    with pytest.raises(Refusal, match=r"^Cannot wait for call-a-1\. The daemon is stopping\. See what became of it"):
        session._check_is_about("call-a-1", refused)
