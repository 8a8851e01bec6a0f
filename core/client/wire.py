"""Lines on the tool socket: MCP's JSON-RPC, one message a line, after an optional hello."""

import json
import os
import re
from pathlib import Path
from typing import Any

from .. import __version__

MAX_MESSAGE_BYTES = 16 << 20
HELLO = "shellgate/hello"  # a notification that says which client the connection belongs to
PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603
TURNED_AWAY = -31000  # the only line on a connection that the daemon has no room for; nothing sent on it was read
EDGE_BYTES = 256

RequestId = int | str
_ID = rb'"id"\s*:\s*(-?[0-9]{1,18}|"[ !#-\[\]-~]*")'


def encode(**message: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def hello(client_id: str, name: str | None, max_chars: int | None, **options: object) -> bytes:
    params = {"id": client_id, "name": name, "maxChars": max_chars, "environment": environment(), **options}
    return encode(method=HELLO, params=params)


def envelope(name: str) -> dict[str, Any]:
    """The `_meta` of a request that comes without a handshake."""
    return {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": name, "version": __version__},
    }


def environment() -> dict[str, str]:
    """This process's, with a character for each byte, since JSON cannot carry what is not UTF-8."""
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in os.environb.items()}


def decoded(variables: dict[str, str]) -> dict[str, str]:
    """The reverse of `environment`."""
    pairs = ([os.fsdecode(text.encode("latin-1", "replace")) for text in pair] for pair in variables.items())
    return {name: value for name, value in pairs if name and "=" not in name and "\0" not in name + value}


def start_folder(workspace: Path) -> str:
    """The current folder, from the workspace, with one character for each byte. Empty at its root, and outside it."""
    here = Path.cwd()
    if workspace not in here.parents:
        return ""
    return os.fsencode(here.relative_to(workspace)).decode("latin-1")


def decoded_start_folder(sent: str) -> str:
    """The reverse of `start_folder`. Empty unless it names a place below the workspace's root."""
    folder = os.fsdecode(sent.encode("latin-1", "replace"))
    if "\0" in folder or {"", ".", ".."} & set(folder.split("/")):
        return ""
    return folder


def reason_in(line: bytes) -> str:
    """Why a daemon has answered a hook or a runner in JSON."""
    error = json.loads(line)["error"]
    if error["code"] == TURNED_AWAY:
        return str(error["message"])
    return "The daemon is older than this program. Run `shellgate restart`."


def error(request_id: RequestId | None, code: int, message: str) -> bytes:
    return encode(id=request_id, error={"code": code, "message": message})


def too_long(start: bytes, end: bytes) -> bytes:
    """The refusal of a line over the limit, with its id if that stands at one of its ends, as clients put it."""
    found = re.search(_ID, start[:EDGE_BYTES].partition(b'"params"')[0]) or re.search(_ID + rb"[^{}]*\}\s*\Z", end)
    message = "The message is too large: the limit is 16 MB. Nothing ran. Send it in smaller parts."
    return error(json.loads(found[1]) if found else None, INVALID_REQUEST, message)
