"""What clients tell only their own records of a session: an exit code, and that a call was cancelled."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from . import CLAUDE_CODE, CODEX, GEMINI, folders

TAIL_BYTES = 4 << 20
_CODEX_EXIT = re.compile(r"(?:.*\n){0,3}Process exited with code (\d+)\n")
_CODEX_CANCELLED = re.compile(r"(?:aborted|rejected) by user[^\n]*\Z")
_MISSHAPEN = (OSError, ValueError, LookupError, TypeError, AttributeError)


def was_cancelled(client: str, transcript: str, use_id: str | None, tool: str, arguments: object, since: float) -> bool:
    """Whether a call that our hook let through was cancelled, or refused in the client. No hook tells of that."""
    if client == GEMINI:
        return gemini_cancelled([transcript], tool, arguments, since)
    if not use_id:
        return False
    for record in _newest_first(transcript, json.dumps(use_id).encode()):
        with suppress(*_MISSHAPEN):
            if _time_of(record) < since:  # some models number their calls anew in each turn
                return False
            if client == CLAUDE_CODE:
                results = record["message"]["content"]
                return any(one.get("tool_use_id") == use_id and one.get("is_error") for one in results)
            if client == CODEX and record["payload"]["call_id"] == use_id:
                return bool(_CODEX_CANCELLED.search(record["payload"]["output"]))
    return False


def claude_worktree(transcript: str) -> tuple[str | None, str | None]:
    """The folder and the branch of the worktree that the session is in."""
    for record in _newest_first(transcript, b'"worktree-state"'):
        with suppress(*_MISSHAPEN):
            return record["worktreeSession"]["worktreePath"], record["worktreeSession"].get("worktreeBranch")
    return None, None


def codex_folder(transcript: str) -> str | None:
    """Where the session started. An event only has the folder that the model chose for its command."""
    with suppress(*_MISSHAPEN), open(transcript, "rb") as file:
        return str(json.loads(file.readline(TAIL_BYTES))["payload"]["cwd"])
    return None


def codex_exit_code(transcript: str, use_id: str, seconds: float) -> int | None:
    """Waits for it, since Codex writes its record beside the hook. After a sandbox's refusal, only later."""
    deadline = time.monotonic() + seconds
    while os.path.isfile(transcript):
        for record in _newest_first(transcript, json.dumps(use_id).encode()):
            with suppress(*_MISSHAPEN):
                payload = record["payload"]
                if payload.get("call_id") == use_id and (said := _CODEX_EXIT.match(payload["output"])):
                    return int(said[1])
                if payload["item"]["id"] == use_id:
                    return int(payload["item"]["exit_code"])
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return None


def gemini_transcripts() -> list[Path]:
    """Those of the project in the current directory."""
    folder = Path(folders.find(".gemini"))
    with suppress(*_MISSHAPEN):
        name = json.loads((folder / "projects.json").read_bytes())["projects"][os.getcwd()]
        return [*(folder / "tmp" / name / "chats").rglob("*.jsonl")]
    return []


def gemini_cancelled(transcripts: Iterable[str | Path], tool: str, arguments: object, since: float) -> bool:
    """Whether the person has pressed Escape on such a call. `tool` may lack the prefix of its server."""
    for path in transcripts:
        with suppress(OSError):
            for record in _newest_first(path, b'"status":"cancelled"') if os.path.getmtime(path) >= since - 1 else ():
                for call in record.get("toolCalls") or ():
                    with suppress(*_MISSHAPEN):
                        is_it = call["name"].endswith(tool) and _given(call["args"]) == _given(arguments)
                        is_new = _time_of(call) >= since
                        if is_it and is_new and call["status"] == "cancelled":
                            return True
    return False


def _time_of(record: dict[str, Any]) -> float:
    return datetime.fromisoformat(record["timestamp"]).timestamp()


def _given(arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in (arguments or {}).items() if name != "wait_for_previous"}


def _newest_first(path: str | Path, holding: bytes) -> Iterator[dict[str, Any]]:
    lines = []
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        lines = file.read().split(b"\n")
    for line in reversed(lines):
        with suppress(ValueError):
            if holding in line and isinstance(record := json.loads(line), dict):
                yield record
