"""Cancels an MCP call for a client that tells its servers nothing when the person presses Escape."""

import threading
import time
from collections.abc import Callable
from typing import Any

from .. import adapters
from . import wire

LOOK_SECONDS = 0.1


def watch(client: str, call: dict[str, Any], is_open: Callable[[], bool], send: Callable[[bytes], None]) -> None:
    """`client` is its `clientInfo.name`, and `call` a `tools/call` request."""
    adapter = adapters.by_mcp_name(client)
    if not (adapter and adapter.cancels_in_silence):
        return
    tool = str(call["params"].get("name"))
    arguments = call["params"].get("arguments")
    began = time.time() - LOOK_SECONDS

    def look() -> None:
        time.sleep(LOOK_SECONDS)
        while is_open():
            if adapter.was_tool_call_cancelled(tool, arguments, began):
                send(wire.encode(method="notifications/cancelled", params={"requestId": call["id"]}))
            time.sleep(LOOK_SECONDS)

    threading.Thread(target=look, daemon=True).start()
