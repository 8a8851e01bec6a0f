import asyncio
import socket

import uvloop

from shellgate.core.loop.sockets import write_if_open


def test_a_write_after_the_other_end_has_reset_the_connection_is_dropped():
    async def write_twice():
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        write_if_open(writer, b"read, unread")
        with theirs:
            assert await asyncio.to_thread(theirs.recv, 4) == b"read"
        await asyncio.gather(reader.read(), writer.wait_closed(), return_exceptions=True)
        write_if_open(writer, b"too late")

    uvloop.run(write_twice())
