"""Finds the calls among the code blocks of a model's reply."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from ..wording.text import visible
from . import repair

MAX_CALLS = 50  # in one reply
_LOOKS_LIKE_JSON = re.compile(r"(?:\s|\ufeff|(?://|#)[^\n]*+\n|/\*[^*]*+\*/)*+(?:\[\s*+)?\{")
_NAME = re.compile(r"""["']name["']\s*:\s*["']([\w.-]{1,128})["']""")
_IS_RESULT = re.compile(r"""\W*mcp_action\W*result\b""")
_NATIVE = re.compile(r"\uff5c\s*DSML\s*\uff5c|antml:(?:invoke|parameter|function_calls)")
_KEYS = ("mcp_action", "name", "purpose", "arguments", "request_id")


@dataclass(frozen=True, slots=True)
class Block:
    index: int  # among all code blocks of the reply
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    purpose: str = ""
    request_id: str | int | None = None
    problem: str = ""  # why it does not run


def find(code_blocks: list[str]) -> list[Block]:
    found: list[Block] = []
    for index, text in enumerate(code_blocks):
        if block := _read(index, text):
            if len(found) >= MAX_CALLS:
                block = Block(index, block.name, problem=f"One reply can hold {MAX_CALLS} calls. Send this one again.")
            found.append(block)
    return found


def is_native_call(text: str, found: list[Block]) -> bool:
    """The model fell back on its own syntax, which the chat site prints and nothing runs."""
    return all(block.problem for block in found) and bool(_NATIVE.search(text))


def _read(index: int, text: str) -> Block | None:
    if "mcp_action" not in text or not _LOOKS_LIKE_JSON.match(text) or _IS_RESULT.match(text):
        return None
    try:
        value = repair.loads(text.lstrip("\ufeff"))
        from_json(json.dumps(value))  # refuses half a surrogate pair and deep nesting, as on the tool socket
    except (ValueError, RecursionError) as error:
        name = found[1] if (found := _NAME.search(text)) else ""
        cause = visible(str(error))
        return Block(index, name, problem=f"This block is not one valid JSON object: {cause}. Send it again.")
    if not isinstance(value, dict):
        return Block(index, "", problem="A block must be one JSON object. Put each call in a block of its own.")
    if value.get("mcp_action", "result") == "result":
        return None
    name, purpose, request_id = value.get("name"), value.get("purpose"), value.get("request_id")
    problem = _problem(value)
    return Block(
        index,
        name if isinstance(name, str) else "",
        {} if problem else value.get("arguments") or {},
        purpose if isinstance(purpose, str) else "",
        request_id if isinstance(request_id, str | int) else None,
        problem,
    )


def _problem(value: dict[str, Any]) -> str:
    if value["mcp_action"] != "call":
        return '`mcp_action` must be "call".'
    if not (isinstance(value.get("name"), str) and value["name"]):
        return "`name` must be the name of a tool."
    if not isinstance(value.get("arguments"), dict | None):
        return "`arguments` must be a JSON object."
    if stray := [key for key in value if key not in _KEYS]:  # left out, a stray `cwd` would run it in the wrong place
        return f"`{stray[0][:80]}` is not a key of a call. A tool's arguments go inside `arguments`."
    return ""
