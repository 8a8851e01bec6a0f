"""Writing to a connection whose other end may be gone."""

import asyncio


def write_if_open(writer: asyncio.StreamWriter, data: bytes) -> None:
    """Writes, or drops the data if the connection is closed, where uvloop would raise. Its reader sees the end."""
    if not writer.is_closing():
        writer.write(data)
