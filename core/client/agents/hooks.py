"""`shellgate hook --client NAME`: the hook that `setup` installs.

Whatever is not let through is denied, also when something goes wrong here. A denial is exit 2 with the reason on
standard error, since a line that a start-up file prints would void one in JSON.
"""

import json
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...errors import Refusal
from ...places import Places
from .. import launch, wire
from ..hook import GRACE_SECONDS, POST_SECONDS, time_limit
from . import CLAUDE_CODE, CODEX, GEMINI, events, tickets, transcripts

LOOK_SECONDS = 0.1  # between looks at whether the client still waits
LATE_RECORD_SECONDS = 5.0
_PROMPTING_MODES = ("default", "acceptEdits")  # in Claude Code's others, `allow` would lift more than a prompt


class Denial(Exception):
    """The message is the reason, for the model."""


def answer(client: str, given: bytes, workspace: str | None, seconds: int) -> dict[str, Any] | None:
    is_before = True
    try:
        event = json.loads(given)
        is_before = event["hook_event_name"] in events.BEFORE
        if not (is_before or event["hook_event_name"] in events.AFTER) or not (step := events.step_of(client, event)):
            return None
        seconds = min(seconds, wire.MAX_HOOK_WAIT_SECONDS) if is_before else POST_SECONDS
        with time_limit(seconds + GRACE_SECONDS):
            places = Places.find(workspace, start=events.project_of(client, event))
            if is_before:
                return _decide(places, step, event, seconds)
            if notes := _report(places, step, event):
                return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": notes}}
    except Denial:
        raise
    except Exception as error:  # the boundary, see above
        cause = f"The event has no {error}." if isinstance(error, KeyError) else error
        if is_before:
            raise Denial(f"shellgate could not check this, so nothing ran. {cause}") from None
    return None


def _decide(places: Places, step: dict[str, Any], event: dict[str, Any], seconds: int) -> dict[str, Any] | None:
    client, subject = (
        step["client"],
        events.subject_of(step) if "command" in step and step.get("hasShell", True) else None,
    )
    given = event["tool_input"] if client == GEMINI else None  # all that its record knows a call by
    request = {
        **wire.as_text({**step, "subject": subject, "given": given}),
        "seconds": seconds,
        "environment": wire.environment(),
    }
    reply = _request(places, wire.BEFORE, request, _cancellation(client, event))
    if "refusal" in reply:
        raise Denial(reply["refusal"])
    if subject is not None:
        with suppress(OSError):  # the client's shell then asks again, or the hook reports the outcome
            tickets.issue(places, client, step["session"], subject, step["cwd"])
    if client == CLAUDE_CODE and _replaces_prompt(event, reply["approved"]):
        return _decision(
            "allow", "A person approved this in shellgate." if reply["approved"] else "shellgate allows it."
        )
    return None


def _replaces_prompt(event: dict[str, Any], approved: bool) -> bool:
    """Never the one for leaving Claude Code's sandbox, or its plan mode."""
    mode = event.get("permission_mode", "default")
    if event["tool_input"].get("dangerouslyDisableSandbox") or mode == "plan":
        return False
    is_read_well = event["tool_name"] not in ("PowerShell", "REPL", "ExitWorktree")
    return approved or (is_read_well and mode in _PROMPTING_MODES)


def _report(places: Places, step: dict[str, Any], event: dict[str, Any]) -> str:
    """Gives what the model is to be told, such as that the person has undone a step."""
    if (ending := events.ending_of(step, event)) is None:
        return ""
    if (
        step["client"] == CODEX
        and ending.get("exitCode", 0) is None
        and os.path.isfile(record := str(event.get("transcript_path")))
    ):
        _go_on_unawaited()
        ending["exitCode"] = transcripts.codex_exit_code(record, step["useId"], LATE_RECORD_SECONDS)
    if "command" in step:
        left = tickets.of_session(places.home, step["client"], step["session"], step["cwd"])
        tickets.take(left, step["client"], events.subject_of(step))
    reply = _request(places, wire.AFTER, wire.as_text({**step, "diff": "", "content": None, **ending}), lambda: False)
    return " ".join(reply.get("notes", ()))


def _go_on_unawaited() -> None:
    """The client takes the hook for finished, and what follows runs in a child."""
    if os.fork():
        os._exit(0)
    os.setsid()
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.alarm(POST_SECONDS)


def _cancellation(client: str, event: dict[str, Any]) -> Callable[[], bool]:
    """Not every client ends the hook of a call that it has given up."""
    parent, began = os.getppid(), time.time() - LOOK_SECONDS
    output = select.poll()
    output.register(1, 0)

    def is_cancelled() -> bool:
        if os.getppid() != parent or output.poll(0):
            return True
        paths = [str(event.get("transcript_path"))]
        return client == GEMINI and transcripts.gemini_cancelled(paths, event["tool_name"], event["tool_input"], began)

    return is_cancelled


def _request(places: Places, method: str, params: dict[str, Any], is_cancelled: Callable[[], bool]) -> dict[str, Any]:
    with launch.connect(places) as daemon, daemon.makefile("rb") as lines:
        daemon.sendall(wire.encode(id=1, method=method, params={**params, "_meta": wire.envelope("hook")}))
        while not select.select([daemon], [], [], LOOK_SECONDS)[0]:
            if is_cancelled():
                raise Refusal("The call was cancelled.")
        if not (line := lines.readline()):
            raise Refusal("The daemon went away. Try again.")
    return wire.result_of(json.loads(line))


def _decision(decision: str, reason: str) -> dict[str, Any]:
    said = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": said}
