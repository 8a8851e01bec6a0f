"""Commands on the agent's side: `mcp`, `exec`, `hook` and `call`. Standard library only."""

import json
import os
import sys
from argparse import Namespace
from typing import Any

from ...core.client import wire
from ...core.client.relay import Relay
from ...core.client.session import Session
from ...core.places import Places, find_home

_GIVE_OWN_CODE = ("execute_shell_command_code", "execute_command", "wait_for_call")
_NOTICES = {
    "awaiting-approval": "{callId} waits for approval. Decide in the dashboard, or run `shellgate approve {callId}`.",
    "waiting-for-input": "{shellId} waits for input. Type it in the dashboard, or run `shellgate attach {shellId}`.",
}
_GOES_ON = """{callId} goes on. To wait again: shellgate call --wait wait_for_call '{{"callId": "{callId}"}}'"""


def mcp(arguments: Namespace) -> None:
    results = arguments.results
    options = {"tools": arguments.tools, "textOnly": results and results == "text"}
    places = Places.find(arguments.workspace)
    if arguments.workspace is None:
        options["startFolder"] = wire.start_folder(places.workspace)
    Relay(places, arguments.max_chars, sys.stdout.buffer, **options).run(sys.stdin.buffer)
    os._exit(0)  # the relay's other thread may be in the middle of a write


def execute(arguments: Namespace) -> None:
    from ...core.runner.start import run_command

    run_command(arguments.command, *arguments.names, workspace=arguments.workspace, client=arguments.client)


def hook(arguments: Namespace) -> int:
    from ...core.client import hook as stub

    if sys.stdin.isatty():
        arguments.usage_error("an agent client runs this, with an event as input. See `shellgate setup`")
    workspace = os.path.expanduser(arguments.workspace or "")
    return stub.run(str(find_home()), arguments.client or "", workspace, arguments.wait)


def call(arguments: Namespace) -> int:
    from ...core.wording.text import visible

    with Session(Places.find(arguments.workspace), "cli") as session:
        if arguments.wait:
            result = _wait(session, arguments.tool, arguments.arguments)
            code = _exit_code(arguments.tool, result)
        else:
            result = session.call(arguments.tool, arguments.arguments)
            code = 1 if result.get("isError") else 0
    if arguments.json:
        print(json.dumps({key: result[key] for key in ("content", "structuredContent", "isError") if key in result}))
    else:
        text = "\n".join(part.get("text") or f"[{part['type']}]" for part in result["content"])
        print(visible(text, keep="\n\t") if sys.stdout.isatty() else text)
    return code


def _wait(session: Session, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Says on standard error when it is up to a person, and what ctrl+c leaves behind."""
    last: dict[str, Any] = {}

    def on_wait(result: dict[str, Any]) -> None:
        fields = result["structuredContent"]
        is_news = fields["status"] != last.get("status")
        last.update(fields)
        if is_news and (notice := _NOTICES.get(fields["status"])):
            print(f"shellgate: {notice.format_map(fields)}", file=sys.stderr)

    try:
        return session.call_and_wait(tool, arguments, on_wait)
    except KeyboardInterrupt:
        if last:
            print(f"shellgate: {_GOES_ON.format_map(last)}", file=sys.stderr)
        raise


def _exit_code(tool: str, result: dict[str, Any]) -> int:
    """The command's own, if it has one. A command that was stopped never counts as a success."""
    fields = result.get("structuredContent") or {}
    if tool in _GIVE_OWN_CODE and isinstance(code := fields.get("exitCode"), int):
        return code or int(fields.get("status") != "completed")
    return 1 if result.get("isError") else 0
