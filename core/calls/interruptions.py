"""Calls that a daemon's end cut short. They are reported and kept, and never run again."""

import logging
import os
import time
from contextlib import suppress
from typing import Any, Literal

import psutil
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..errors import Refusal
from ..places import Places
from ..processes import sweep
from ..records import stored
from ..records.audit import NO_OUTCOME, Audit
from ..records.journal import Entry, Journal
from ..records.lines import DAY_SECONDS
from ..records.masking import MARGIN_CHARS, MASK, PLACEHOLDER, Masking
from ..wording.text import iso_time

FRESH_SECONDS = 600  # an older interruption is kept, but no longer announced
MAX_KEPT = 1000
OUTPUT_BYTES = 2000
_AUDITED = (
    "callId",
    "client",
    "agent",
    "toolName",
    "cwd",
    "profile",
    "command",
    "commandTruncated",
    "level",
    "decidedBy",
)

log = logging.getLogger(__name__)


class Interruption(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    call_id: str
    tool_name: str
    started_at: str
    args_digest: str = ""
    args_preview: str = ""
    client: str = ""
    command: str | None = None
    cwd: str | None = None
    started: bool = True  # False: it was still waiting for approval
    mark: int | None = None
    output: str = ""
    command_truncated: bool = False
    shell_id: str | None = None
    agent: str | None = None
    in_background: bool = False
    value_digests: list[str] = []  # one for each placeholder in the command

    @property
    def is_server(self) -> bool:
        return self.in_background or self.tool_name == "run_in_terminal"

    @property
    def can_run_again(self) -> bool:
        """It ran in a shell, and its command was recorded whole, but for known values."""
        if not self.command or self.command_truncated or MASK in self.command:
            return False
        if len(PLACEHOLDER.findall(self.command)) != len(self.value_digests):
            return False
        return self.started and self.tool_name in ("run_in_terminal", "execute_shell_command_code")


class Stored(BaseModel):
    v: Literal[1] = 1
    calls: list[Interruption] = []


class Interruptions:
    def __init__(self, places: Places, keep_days: int, masking: Masking) -> None:
        self._masking = masking
        self._places, self._path = places, places.state_file("interrupted")
        oldest = iso_time(max(time.time() - keep_days * DAY_SECONDS, 0))
        self.calls = {call.call_id: call for call in stored.load(self._path, Stored).calls if call.started_at > oldest}
        self.latest: list[Interruption] = []  # those of the last daemon, if it was alive a short while ago
        self.last_alive = 0.0
        self.survivors: dict[str, list[psutil.Process]] = {}

    def recover(self, journal: Journal, audit: Audit, shell_marks: dict[str, int]) -> None:
        """At start. The journal is emptied last, so a crash in here loses nothing either."""
        entries, self.last_alive = journal.read()
        found = [call for entry in entries if (call := self._interruption(entry))]
        for call in found:
            call.shell_id = next((name for name, mark in shell_marks.items() if mark == call.mark), None)
        unaudited = [entry for entry in entries if not entry.get("audited") and entry["callId"] not in self.calls]
        self.calls |= {call.call_id: call for call in found if call.call_id not in self.calls}
        self._note_stray_jobs(shell_marks)
        self.find_survivors()
        if found:
            log.warning("%d call(s) were interrupted, retry them", len(found))
            self.latest = found if time.time() - self.last_alive <= FRESH_SECONDS else []
        for call_id, processes in self.survivors.items():
            log.warning("%s left processes that still run: %s", call_id, ", ".join(str(p.pid) for p in processes))
        try:
            for entry in unaudited:
                audit.write("interrupted", _audit_fields(entry))
            self._save()
            journal.forget_inherited()
        except (OSError, Refusal) as error:
            log.error("the interrupted calls could not be recorded: %s", error)

    def find_survivors(self) -> None:
        """Reads every process on the machine."""
        owners = {call.mark: call.call_id for call in tuple(self.calls.values()) if call.mark}
        self.survivors = {owners[mark]: found for mark, found in sweep.by_mark(owners).items()}

    def get(self, call_id: str) -> Interruption:
        if call := self.calls.get(call_id):
            return call
        raise Refusal(f"{call_id} is not among the interrupted calls.")

    def dismiss(self, call_id: str) -> None:
        del self.calls[self.get(call_id).call_id]
        self.survivors.pop(call_id, None)
        self._save()

    def end_survivors(self, call: Interruption) -> None:
        """Call it in a thread."""
        left = sweep.end(lambda: sweep.marked({call.mark} if call.mark else ()))
        self.find_survivors()
        if left:
            raise Refusal(f"{len(left)} process(es) of {call.call_id} could not be ended.")

    def _interruption(self, entry: Entry) -> Interruption | None:
        try:
            call = Interruption.model_validate(entry)
        except ValidationError:
            return None
        for name in (call.call_id, f"{call.call_id}-stderr"):
            with suppress(OSError), open(self._places.outputs / f"{name}.txt", "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - OUTPUT_BYTES - MARGIN_CHARS, 0))
                call.output += self._masking.text(file.read().decode(errors="ignore"))[-OUTPUT_BYTES:]
        return call

    def _note_stray_jobs(self, shell_marks: dict[str, int]) -> None:
        """A job that a finished command left in the background belongs to no call, but may have survived too."""
        known = {call.mark for call in self.calls.values()}
        shells = {mark: shell_id for shell_id, mark in shell_marks.items() if mark not in known}
        for mark, processes in sweep.by_mark(shells).items():
            name, since = f"jobs-{mark:x}", iso_time(processes[0].create_time())
            preview = f"background jobs of {shells[mark]}"
            self.calls[name] = Interruption(
                call_id=name, tool_name="", started_at=since, args_preview=preview, mark=mark
            )

    def _save(self) -> None:
        self.calls = dict(list(self.calls.items())[-MAX_KEPT:])
        stored.save(self._path, Stored(calls=list(self.calls.values())))


def _audit_fields(entry: Entry) -> dict[str, Any]:
    reason = "The daemon died " + ("while this ran." if entry.get("started") else "before this was approved.")
    audited = {key: entry[key] for key in _AUDITED if key in entry}
    return {**audited, "reasons": [reason], **NO_OUTCOME}
