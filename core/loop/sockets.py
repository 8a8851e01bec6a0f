"""Writing to a connection whose other end may be gone."""

import asyncio


def write_if_open(writer: asyncio.StreamWriter, data: bytes) -> None:
    """uvloop raises for a closed connection, where asyncio drops the data. Its reader learns of the end anyway."""
    if not writer.is_closing():
        writer.write(data)
