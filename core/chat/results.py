"""What goes back: a message for the model, and each call's state for the person."""

import json
import re
from typing import Any, NamedTuple

from ..records.masking import hide_by_shape
from ..wording.text import shorten, visible
from .blocks import Block

SUMMARY_CHARS = 120
NATIVE_NOTICE = "The model wrote a call in its own syntax, so nothing ran. A reply that says so is ready to send."
NATIVE_REPLY = (
    "That call was in your native syntax, which nothing here runs. Send it again as one JSON object in a fenced JSON "
    'code block: {"mcp_action": "call", "name": "TOOL", "purpose": "WHY", "arguments": {}}'
)
_FRAGILE = re.compile("[\x7f-\xa0\u2028\u2029\ud800-\udfff\ufeff]")  # an editor changes these, or ends a line at them
_SUBJECTS = ("command", "path", "filePath", "query", "shellId", "session_id", "callId")


class Outcome(NamedTuple):
    state: str
    answer: dict[str, Any]


def of_bad_block(block: Block) -> Outcome:
    return Outcome("invalid", {"status": "error", "error": f"{block.problem} It did not run."})


def of_reply(block: Block, reply: dict[str, Any]) -> Outcome:
    parts = (part.get("text", f"[{part['type']} content, which a chat cannot be given]") for part in reply["content"])
    fields = reply.get("structuredContent")
    text = "\n".join(parts) or (json.dumps(fields) if fields else "")
    # A mounted server's tool, named `id__tool`, may use the same field names for something else.
    own = fields if isinstance(fields, dict) and "callId" in fields and "__" not in block.name else {}
    answer = {"status": "error", "error": text} if reply.get("isError") else {"status": "success", "output": text}
    state = str(own.get("status") or ("failed" if reply.get("isError") else "completed"))
    if state == "completed" and own.get("exitCode"):
        state = f"exit {own['exitCode']}"
    return Outcome("started" if state == "running" else state, answer)


def message(blocks: list[Block], outcomes: list[Outcome]) -> str:
    answers = (
        {"mcp_action": "result", "name": block.name, **_request_id(block), **outcome.answer}
        for block, outcome in zip(blocks, outcomes, strict=True)
    )
    lines = (json.dumps(answer, ensure_ascii=False) for answer in answers)
    return "\n\n".join(fenced(_FRAGILE.sub(lambda m: f"\\u{ord(m[0]):04x}", line), "json") for line in lines)


def progress(blocks: list[Block], outcomes: list[Outcome], current: str = "") -> list[dict[str, Any]]:
    """Each block's state. `current` is that of the first block without an outcome; those after it are queued."""
    states = [*(outcome.state for outcome in outcomes), current, *["queued"] * len(blocks)]
    return [
        {"index": block.index, "state": state, "name": _line(block.name), "summary": _summary(block)}
        for block, state in zip(blocks, states, strict=False)
    ]


def fenced(text: str, language: str = "") -> str:
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _request_id(block: Block) -> dict[str, Any]:
    return {} if block.request_id is None else {"request_id": block.request_id}


def _summary(block: Block) -> str:
    subject = next((value for key in _SUBJECTS if isinstance(value := block.arguments.get(key), str)), "")
    return _line(block.problem or " · ".join(filter(None, (subject[: SUMMARY_CHARS * 2], block.purpose))))


def _line(text: str) -> str:
    """The page shows the model's whole block too, so this is no record."""
    return shorten(visible(hide_by_shape(text[: SUMMARY_CHARS * 4])), SUMMARY_CHARS)
