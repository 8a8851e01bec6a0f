"""`logs` and `audit`."""

import json
import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable
from typing import Any

from ...core.places import Places
from ...core.records.reading import LEVELS, Tail, parse_audit, parse_log
from ...core.wording.text import iso_time, visible


def logs(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)

    def present(line: str) -> str | None:
        entry = parse_log(line)
        if not entry or LEVELS.index(entry.level) < LEVELS.index(arguments.level):
            return None
        if not _is_wanted(arguments, places, entry.ts, entry.workspace_id, entry.message):
            return None
        if arguments.json:
            return json.dumps(dict(zip(("ts", "level", "message", "workspaceId"), entry, strict=True)))
        return visible(line if arguments.all else f"{entry.ts} [{entry.level}] {entry.message}")

    _print(Tail.of_log(places.logs), present, arguments)


def audit(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)
    filters = {
        "event": arguments.event,
        "callId": arguments.call,
        "client": arguments.client,
        "toolName": arguments.tool,
    }

    def present(line: str) -> str | None:
        entry = parse_audit(line)
        if not entry or any(wanted and entry.get(key) != wanted for key, wanted in filters.items()):
            return None
        if not _is_wanted(arguments, places, entry["ts"], entry.get("workspaceId"), " ".join(map(str, entry.values()))):
            return None
        if arguments.json:
            return json.dumps(entry)
        return "\n    ".join(map(visible, [_audit_line(entry), *_audit_reasons(entry)]))

    _print(Tail.of_audit(places.logs), present, arguments)


def _audit_line(entry: dict[str, Any]) -> str:
    event, facts = entry["event"], []
    if event == "preflight":
        facts.append(entry.get("level"))
    if event == "finished" and entry.get("status") != "completed":
        facts.append(entry.get("status"))
    if by := entry.get("decidedBy"):
        # Nobody decided how a call ended, only that it may run.
        facts.append(f"allowed by {by}" if event in ("finished", "interrupted") else f"by {by}")
    if entry.get("exitCode") is not None:
        facts.append(f"exit {entry['exitCode']}")
    notes = ", ".join(str(fact) for fact in facts if fact)
    what = f"{event} ({notes})" if notes else event
    about = entry.get("command") or entry.get("toolName")
    return f"{entry['ts']} {entry['callId']} {entry.get('client')} {what}: {about}"


def _audit_reasons(entry: dict[str, Any]) -> list[str]:
    """Each event repeats the verdict's reasons, so only those that add something are shown."""
    reasons = entry.get("reasons")
    adds = entry["event"] in ("challenge", "blocked", "rejected", "interrupted") or entry.get("status") == "failed"
    return list(map(str, reasons)) if adds and isinstance(reasons, list) else []


def _is_wanted(arguments: Namespace, places: Places, when: str, workspace_id: str | None, text: str) -> bool:
    if arguments.since and when < iso_time(max(time.time() - arguments.since, 0)):
        return False
    return (arguments.all or workspace_id in (None, places.workspace_id)) and arguments.grep.lower() in text.lower()


def _print(tail: Tail, present: Callable[[str], str | None], arguments: Namespace) -> None:
    shown = filter(None, map(present, tail.new_lines()))
    for line in deque(shown, arguments.lines) if arguments.lines else shown:
        print(line, flush=arguments.follow)
    if arguments.follow:
        for line in filter(None, map(present, tail.follow())):
            print(line, flush=True)
