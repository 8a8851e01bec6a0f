"""What a model is told when its call does not run."""

from .approvals import Decision
from .call import Event
from .result import Result, Status

STOPPING = "The daemon is stopping, so nothing ran. Send it again in a moment, which starts a new one."
PAUSED = "The person has paused you, so this has not run. It goes on when they resume you."
HELD_TOO_LONG = Result.refusal(
    Status.EXPIRED, "The person has paused you, so nothing ran.", advice="Ask them to resume you, then send it again."
)
NO_DASHBOARD = "Nobody has a dashboard open for this workspace. Ask the person to run `shellgate` there."
BLOCKED_ADVICE = "Nothing ran, and no approval can lift this. Do not look for a way around it; tell the person."
UNAPPROVED = {
    Event.WITHDRAWN: Result.refusal(Status.FAILED, "The call was cancelled, so nothing ran."),
    Event.EXPIRED: Result.refusal(
        Status.EXPIRED,
        "Nobody approved this in time, so nothing ran.",
        advice="Ask the person to open the `shellgate` dashboard, then send it again.",
    ),
}


def not_approved(decision: Decision) -> Result:
    if decision.event in UNAPPROVED:
        return UNAPPROVED[decision.event]
    reasons = ["The person rejected this, so nothing ran."]
    if decision.comment:
        reasons.append(f"Their comment: {decision.comment}")
    return Result.refusal(Status.REJECTED, *reasons, advice="\nDo not retry it.")
