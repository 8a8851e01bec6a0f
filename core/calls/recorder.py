"""Writes down what happens to calls: in the audit, the journal and the log.

Up to a call's start, a record that cannot be written stops the call. After that it is written later, as it is
for a call that only looks, waits or ends something: closing a shell is how room is made on a full disk.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..client.lost_calls import digest_of
from ..errors import Refusal, cause_and_advice
from ..policy.verdict import Level
from ..records.audit import NO_OUTCOME, Audit, command_fields
from ..records.journal import Journal
from ..records.masking import MASK, Masking
from ..secrets import recorded
from ..secrets.known import Known
from ..wording.text import iso_time, shorten, visible
from .call import COMMAND_TOOLS, Call, Event, Phase
from .result import Status
from .work import HIDDEN, Plan

HANDED_BACK = "handed-back"
PREVIEW_CHARS = 120
LOGGED_CHARS = 200
MAX_NAME_CHARS = 128
_ENDINGS = {Event.REJECTED, Event.EXPIRED, Event.WITHDRAWN, Event.BLOCKED, Event.FINISHED, Event.INTERRUPTED}
_WARNINGS = {Event.EXPIRED, Event.BLOCKED, Event.INTERRUPTED}

log = logging.getLogger(__name__)


class Recorder:
    def __init__(
        self, audit: Audit, journal: Journal, masking: Masking, known: Known, restore_files: Callable[[], None]
    ) -> None:
        self._masking = masking
        self._known = known
        self._audit, self._journal, self._restore_files = audit, journal, restore_files
        self._subjects: dict[str, dict[str, Any]] = {}  # what every line about an open call repeats

    def record(self, call: Call, event: Event) -> None:
        if event in _ENDINGS:
            self._restore_files()
        try:
            if event in _ENDINGS:
                self._ending(call, event)
            elif call.plan:
                self._step(call, call.plan, event)
        except OSError as error:
            problem = cause_and_advice(error)
            log.error("%s could not be recorded as %s: %s", call.id, event, problem)
            if event not in _ENDINGS and call.plan and call.plan.needs_record:
                raise Refusal(f"The call cannot be recorded, so nothing ran. {problem}") from None

    def hold(self, call: Call) -> None:
        """So that a crash does not lose a call that waits for its agent to be resumed."""
        subject = _subject(call, self._masking)
        _log(call, subject, "is paused, so this is held")
        with suppress(OSError):
            entry = _in_flight(call, subject, self._masking, is_private=not call.asked_command)
            self._journal.note(call.id, {**entry, "started": False})

    def let_go(self, call: Call) -> None:
        self._journal.end(call.id)

    def _step(self, call: Call, plan: Plan, event: Event) -> None:
        if event in (Event.PREFLIGHT, Event.PICKED_UP):
            self._subjects[call.id] = _subject(call, self._masking)
        subject = self._subjects[call.id]
        if event in (Event.CHALLENGE, Event.STARTED) and plan.in_flight:
            opening = {} if call.id in self._journal.open else self._opening(call, plan, subject)
            self._journal.note(call.id, {**opening, **_verdict(call, self._masking), **_progress(plan, event)})
        if event in (Event.PREFLIGHT, Event.CHALLENGE, Event.APPROVED):
            self._audit.write(
                event, {**subject, **_verdict(call, self._masking), **NO_OUTCOME}, or_later=not plan.needs_record
            )
        if event in (Event.CHALLENGE, Event.APPROVED):
            _log(call, subject, "asks" if event is Event.CHALLENGE else f"approved by {call.decided_by}")

    def _opening(self, call: Call, plan: Plan, subject: dict[str, Any]) -> dict[str, Any]:
        """With what lets a person run the command again, though its known values are not written down."""
        entry = _in_flight(call, subject, self._masking, is_private=plan.private)
        command = subject["command"] or ""
        if command != plan.command and MASK not in command and not (plan.private or "commandTruncated" in subject):
            entry["valueDigests"] = recorded.digests_of(self._known.table_for_records(), plan.command, call.id)
        return entry

    def _ending(self, call: Call, event: Event) -> None:
        assert call.result
        subject, fields = self._subjects.pop(call.id, None) or _subject(call, self._masking), call.result.fields
        outcome: dict[str, Any] = {
            "status": call.result.status,
            "exitCode": fields.get("exitCode"),
            "durationMs": call.reported_ms or call.age_ms,
        }
        if fields.get("reasons") and _may_quote(call, event):
            outcome["reasons"] = self._masking.reasons(fields["reasons"], _command(call))
        if event is Event.FINISHED and call.plan and call.plan.runs_elsewhere:
            self._audit.write(HANDED_BACK, {**subject, **_verdict(call, self._masking), **NO_OUTCOME})
            return
        _log_ending(call, event, subject, outcome)
        try:
            self._audit.write(
                event,
                {**subject, **_verdict(call, self._masking), **outcome},
                or_later=call.phase is not Phase.RECEIVED,
            )
        finally:
            if event is not Event.INTERRUPTED:
                self._journal.end(call.id)
            elif call.id in self._journal.open:  # it stays, for the next start to report
                self._journal.note(call.id, {"audited": True})


def _may_quote(call: Call, event: Event) -> bool:
    """Reasons can quote the arguments, where a password or a file's body may be."""
    if call.plan:
        return not (call.plan.private and event is Event.BLOCKED)
    return call.tool_name in COMMAND_TOOLS or event is Event.REJECTED


def _command(call: Call) -> str:
    if call.plan:
        return HIDDEN if call.plan.private else call.plan.command
    return call.asked_command


def _subject(call: Call, masking: Masking) -> dict[str, Any]:
    plan = call.plan
    return {
        "callId": call.id,
        "client": masking.content(call.client.name),
        "agent": call.client.agent_name if call.client.agent else None,
        "toolName": masking.content(shorten(call.tool_name, MAX_NAME_CHARS)),
        "cwd": plan and plan.cwd,
        "profile": plan and plan.profile,
        **command_fields(_command(call), masking),
    }


def _verdict(call: Call, masking: Masking) -> dict[str, Any]:
    if not call.plan:
        return {"level": None, "reasons": [], "decidedBy": call.decided_by}
    verdict = call.plan.verdict
    by = verdict.rule or (None if verdict.level is Level.ASKS else "policy")
    if verdict.level is not Level.BLOCKED:
        by = call.decided_by or by
    return {
        "level": verdict.level,
        "reasons": [] if call.plan.private else masking.reasons(verdict.reasons, call.plan.command),
        "decidedBy": by and masking.text(by),
    }


def _in_flight(call: Call, subject: dict[str, Any], masking: Masking, *, is_private: bool) -> dict[str, Any]:
    arguments = {"command": HIDDEN} if is_private else call.arguments  # a digest gives a short password away
    canonical, digest = digest_of(arguments)
    preview = subject["command"] or (call.tool_name if is_private else masking.start(canonical, PREVIEW_CHARS + 1))
    return {
        **subject,
        "startedAt": iso_time(call.received_at),
        "argsDigest": digest,
        "argsPreview": shorten(visible(preview[: PREVIEW_CHARS + 1]), PREVIEW_CHARS),
    }


def _progress(plan: Plan, event: Event) -> dict[str, Any]:
    started = event is Event.STARTED
    mark = plan.mark if started else None
    return {"started": started, "mark": mark, "inBackground": plan.in_background}


def _log_ending(call: Call, event: Event, subject: dict[str, Any], outcome: dict[str, Any]) -> None:
    status, code = outcome["status"], outcome["exitCode"]
    has_failed = status is Status.FAILED
    if event is Event.FINISHED and not has_failed and not subject["command"]:
        return  # it only listed or waited
    if status is Status.COMPLETED and code is not None:
        what = f"exit {code}"
    else:
        what = status if event is Event.FINISHED else event
    why = " ".join(outcome.get("reasons", ())) if has_failed else ""
    _log(call, subject, what, why, warning=event in _WARNINGS or has_failed)


def _log(call: Call, subject: dict[str, Any], what: str, why: str = "", *, warning: bool = False) -> None:
    about = shorten(subject["command"] or subject["toolName"], LOGGED_CHARS)
    about += f" ({shorten(why, LOGGED_CHARS)})" if why else ""
    log.log(logging.WARNING if warning else logging.INFO, "%s %s %s: %s", call.id, call.client.agent_name, what, about)
