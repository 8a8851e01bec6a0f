"""Fits tools and results to what a client does with them."""

from dataclasses import replace
from typing import Any

from .. import adapters
from ..calls.result import OwnReply
from ..processes.identity import Client
from ..tools import catalogue

NOTE_LINES = 50
CLIENTS_OWN_ARGUMENTS = frozenset(name for adapter in adapters.ALL for name in adapter.own_arguments)

TERMINAL_INSTRUCTIONS = (
    "Terminals for what your own shell tool cannot do: servers, watchers, REPLs, debuggers and anything that asks "
    "questions. Use your own shell tool for ordinary commands."
)
TERMINAL_TOOLS = {
    "run_in_terminal": (
        "Start a program in a real terminal that stays open, and get its session_id. Give wait_for to wait until it "
        "is ready. Prefer this to your own shell tool for servers, watchers, REPLs, debuggers, ssh and programs that "
        "ask questions. Use your own for commands that end by themselves."
    ),
    "send_input_to_shell": (
        "Type into a program in one of these terminals; shellId is its session_id. Prefer this to piping input or "
        "starting the program again: answer a prompt, drive a REPL, or press keys such as ctrl+c. Returns the new "
        "output. Leave passwords to the person."
    ),
    "terminal_session": (
        "Follow a terminal. Prefer this to sleeping or polling. read: its output, optionally waiting for a pattern "
        "or for the end. stop: ctrl+c, then force. close: end it. list: all terminals."
    ),
    "request_secret": (
        "Ask the person for a secret, such as an API key. Prefer this to having them paste it into the chat. They type "
        "it in the dashboard, and the terminals that you start from then on get it as a variable."
    ),
    "wait_for_call": (
        "Go on waiting for a call of these tools that answered that it is running or awaits approval. Prefer this to "
        "sending that call again."
    ),
}
NOT_FOR_TERMINAL = frozenset(catalogue.TOOLS) - {*TERMINAL_TOOLS}


def with_habits(client: Client) -> Client:
    """What its name tells, unless a flag of `shellgate mcp` has said otherwise."""
    adapter = adapters.by_mcp_name(client.name)
    is_text_only = bool(adapter and adapter.reads_text_only) if client.text_only is None else client.text_only
    return replace(client, text_only=is_text_only, max_lines=adapter.max_result_lines if adapter else None)


def terminal_tools(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**tool, "description": TERMINAL_TOOLS[tool["name"]]} for tool in tools if tool["name"] in TERMINAL_TOOLS]


def without_clients_own(arguments: dict[str, Any], mounted_schema: dict[str, Any] | None) -> dict[str, Any]:
    """Unless another server's tool has such an argument of its own."""
    dropped = CLIENTS_OWN_ARGUMENTS.difference((mounted_schema or {}).get("properties", ()))
    return {name: value for name, value in arguments.items() if name not in dropped}


def fitted(reply: OwnReply, client: Client) -> OwnReply:
    if not (client.text_only or client.max_lines):
        return reply
    first, *attachments = reply["content"]
    text, reply = first["text"], OwnReply(reply)
    if client.max_lines:
        text = _within(text, client.max_lines + NOTE_LINES)
    if client.text_only:
        reasons = reply.pop("structuredContent").get("reasons", ())
        text = " ".join([text, *(reason for reason in reasons if reason not in text)])
    return OwnReply(reply, content=[{"type": "text", "text": text}, *attachments])


def _within(text: str, most: int) -> str:
    """For a result that did not keep to the client's lines by itself. Its end says what to do next, so that stays."""
    if len(lines := text.split("\n")) <= most:
        return text
    note = f"[{len(lines) - most} lines are left out here, after line {most // 2} of this result. Ask for fewer.]"
    return "\n".join([*lines[: most // 2], note, *lines[most // 2 - most :]])
