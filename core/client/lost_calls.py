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
    """The next daemon may have moved the journal's calls to the list of interrupted ones by now."""
    calls: dict[str, dict[str, Any]] = {}
    with suppress(OSError), places.state_file("shutdown").open("rb") as journal:
        for line in journal:
            with suppress(ValueError, KeyError, TypeError):
                calls.setdefault((entry := json.loads(line))["callId"], {}).update(entry)
    with suppress(OSError, ValueError, KeyError, TypeError):
        calls = {
            call["callId"]: call for call in json.loads(places.state_file("interrupted").read_bytes())["calls"]
        } | calls
    digest, since = digest_of(arguments)[1], iso_time(sent_at - 0.01)
    own = [call for call in calls.values() if call.get("argsDigest") == digest and call.get("startedAt", "") >= since]
    return NEVER_RAN if own and all(call.get("started") is False for call in own) else MAY_HAVE_RUN
