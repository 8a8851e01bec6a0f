"""A stand-in for an agent's client. Like a real one, it starts `shellgate mcp`, and tells of its session by hooks.

It needs a process of its own, since that is how the daemon knows that the calls and the events are one agent's.
"""

import json
import os
import subprocess
import sys
import uuid
from typing import Any

from ...core.errors import Refusal
from ...core.places import Places

SHELLGATE = [sys.executable, "-Pc", "import sys; from shellgate.tui.cli.main import main; sys.exit(main())"]
PROGRAM_NAME = "claude"  # among the first words of the process's command, this makes it one client
_CLIENT_VARIABLES = ("CLAUDE", "CODEX", "GEMINI", "OPENCODE")


def environment_for(places: Places) -> dict[str, str]:
    """Without a real client's variables, which would lead its hooks to the person's own project."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_CLIENT_VARIABLES)}
    return {**environment, "SHELLGATE_HOME": str(places.home)}


class StandIn:
    def __init__(self, name: str) -> None:
        """It works in the current folder."""
        self._session_id = str(uuid.uuid4())
        self._server = subprocess.Popen([*SHELLGATE, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        about = {"name": name, "version": "1"}
        self._request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about})
        self._write(method="notifications/initialized")
        self.call("list_active_shells")
        self._tell("SessionStart", source="startup")

    def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        result: dict[str, Any] = self._request("tools/call", {"name": tool, "arguments": arguments})[
            "structuredContent"
        ]
        return result

    def begin_turn(self, prompt: str) -> None:
        self._tell("UserPromptSubmit", prompt=prompt)

    def end_turn(self, reply: str) -> None:
        self._tell("Stop", last_assistant_message=reply)

    def open_question(self, question: str) -> None:
        self._tell("PermissionRequest", **_asking(question))

    def close_question(self, question: str) -> None:
        self._tell("PostToolUse", **_asking(question), tool_response={})

    def _tell(self, name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": self._session_id, "cwd": os.getcwd(), **fields}
        hook = [*SHELLGATE, "hook", "--client", "claude-code"]
        subprocess.run(hook, input=json.dumps(event), text=True, capture_output=True)

    def _request(self, method: str, params: dict[str, object]) -> dict[str, Any]:
        assert self._server.stdout
        self._write(id=1, method=method, params=params)
        for line in self._server.stdout:
            reply = json.loads(line)
            if "error" in reply:
                raise Refusal(reply["error"]["message"])
            if "result" in reply:
                result: dict[str, Any] = reply["result"]
                return result
        raise Refusal("`shellgate mcp` has ended.")

    def _write(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)


def _asking(question: str) -> dict[str, object]:
    return {"tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": question}]}}
