"""What to say of a call whose daemon has gone away, going by what that daemon had written down."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from ..places import Places
from ..wording.text import iso_time

MAY_HAVE_RUN = (
    "The shellgate daemon went away during this call, which may have run in part. It is not run again by itself: "
    "check what was done, then retry."
)
NEVER_RAN = "The shellgate daemon went away before this call was approved, so nothing ran. Send it again."


def digest_of(arguments: object) -> tuple[str, str]:
    """The arguments as the journal takes them, and their SHA-256."""
    canonical = json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return canonical, hashlib.sha256(canonical.encode(errors="replace")).hexdigest()


def reason_for(places: Places, arguments: object, sent_at: float) -> str:
    """NEVER_RAN if the records show that the call with these arguments never started, else MAY_HAVE_RUN."""
    # The next daemon may be moving the journal's calls to the interrupted ones, so the journal is read first.
    in_journal = _calls_in_journal(places)
    calls = _interrupted_calls(places) | in_journal
    _, digest = digest_of(arguments)
    since = iso_time(sent_at - 0.01)
    own = [call for call in calls.values() if call.get("argsDigest") == digest and call.get("startedAt", "") >= since]
    if own and all(call.get("started") is False for call in own):
        return NEVER_RAN
    return MAY_HAVE_RUN


def _calls_in_journal(places: Places) -> dict[str, dict[str, Any]]:
    calls: dict[str, dict[str, Any]] = {}
    with suppress(OSError), places.state_file("shutdown").open("rb") as journal:
        for line in journal:
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                call = calls.setdefault(entry["callId"], {})
                call.update(entry)
    return calls


def _interrupted_calls(places: Places) -> dict[str, dict[str, Any]]:
    try:
        saved = json.loads(places.state_file("interrupted").read_bytes())
        return {call["callId"]: call for call in saved["calls"]}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
