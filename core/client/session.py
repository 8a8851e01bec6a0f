"""Tool calls from a script, one at a time. Standard library only."""

import json
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Self

from ..errors import Refusal
from ..places import Places
from . import launch, wire
from .lost_calls import NEVER_RAN, reason_for

PROMPT_SECONDS = 0.5  # between looks at a command that waits for input, which the daemon reports at once
MAX_EARLIER_CHARS = 1 << 20
_NOT_OVER = ("awaiting-approval", "running", "waiting-for-input")
_REFUSED = ("blocked", "failed", "interrupted")


class Session:
    def __init__(self, places: Places, name: str) -> None:
        """Sessions with one name are one client, and share its default shell."""
        self._places, self._name = places, name
        self._ids = count(1)
        self._meta = wire.envelope(name)
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The MCP result, which may come before the call is over."""
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def call_and_wait(
        self, tool: str, arguments: dict[str, Any], on_wait: Callable[[dict[str, Any]], object] = lambda _: None
    ) -> dict[str, Any]:
        """The MCP result of the call's end, through approval, running and prompts. `on_wait` gets each earlier one.

        A command that is meant to go on in the background is awaited only until it has started.
        """
        result, earlier = self.call(tool, arguments), ""
        while _is_unfinished(tool, arguments, result):
            on_wait(result)
            fields = result["structuredContent"]
            earlier = (earlier + fields.get("newOutput", ""))[-MAX_EARLIER_CHARS:]
            if fields["status"] == "waiting-for-input":
                time.sleep(PROMPT_SECONDS)
            before, result = result, self.call("wait_for_call", {"callId": fields["callId"]})
            _check_is_about(fields["callId"], result)
            is_same = result.get("structuredContent") == before["structuredContent"]
            if is_same and "shellId" in fields:  # even its `durationMs`, so this is a finished call's report
                break
        if earlier:  # each wait gave only what was new
            text = earlier + result["content"][0]["text"].removeprefix("[no new output]\n")
            result["content"][0] = {"type": "text", "text": text}
        return result

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if self._has_ended():
            self.close()
            self._connect()
        sent_at = time.time()
        try:
            self._send(wire.encode(id=next(self._ids), method=method, params={**params, "_meta": self._meta}))
            reply = json.loads(self._lines.readline())
        except (OSError, ValueError):
            if reason_for(self._places, params.get("arguments"), sent_at) == NEVER_RAN:
                raise Refusal(NEVER_RAN) from None
            raise Refusal("The call was interrupted: the daemon went away. Check what was done, then retry.") from None
        except BaseException:  # such as ctrl+c: that cancels the call, whose reply must not be taken for the next one's
            self.close()
            raise
        if "error" in reply:
            raise Refusal(reply["error"]["message"])
        result: dict[str, Any] = reply["result"]
        return result

    def close(self) -> None:
        self._lines.close()
        self._daemon.close()

    def _connect(self) -> None:
        self._daemon = launch.connect(self._places)
        self._lines = self._daemon.makefile("rb")
        self._send(wire.hello(self._name, self._name, None))

    def _has_ended(self) -> bool:
        """The connection, as after a restart of the daemon."""
        try:
            return not self._daemon.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _send(self, line: bytes) -> None:
        with suppress(OSError):  # the reply, or its absence, says why
            self._daemon.sendall(line)


def _is_unfinished(tool: str, arguments: dict[str, Any], result: dict[str, Any]) -> bool:
    """Whether there is more to wait for."""
    fields = result.get("structuredContent") or {}
    if fields.get("status") not in _NOT_OVER or "callId" not in fields:
        return False
    if "shellId" not in fields:  # nothing has started in a shell
        return True
    if tool == "terminal_session":
        return "wait_ms" in arguments  # which may be longer than one reply can take
    # The other tools on shells give the status of the shell's command, while the call itself is over.
    return tool in ("execute_shell_command_code", "wait_for_call") and not arguments.get("background")


def _check_is_about(call_id: str, result: dict[str, Any]) -> None:
    """A wait that is itself refused, as when the tool is disabled, says nothing of how the call ended."""
    fields = result.get("structuredContent") or {}
    is_own = str(fields.get("callId")).startswith("call-") and fields.get("status") in _REFUSED
    if is_own and fields["callId"] != call_id:
        # That nothing ran is true of the wait, and need not be of the call.
        cause = re.sub(r", so nothing ran\..*", ".", " ".join(fields.get("reasons", ())))
        raise Refusal(
            f"Cannot wait for {call_id}. {cause} See what became of it with `shellgate audit --call {call_id}`."
        )
