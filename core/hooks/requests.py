"""The steps that hooks have asked about, until their shell has picked them up and their outcome is known.

Two identical commands of one session may run at once, and their shells cannot be told apart. They are called twins.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from ..adapters.adapter import Event, Moment
from ..calls.call import Call, Clearance
from ..client.tickets import LIFE_SECONDS
from ..policy.reading import rewriting
from ..policy.verdict import ALLOWED, Verdict

MAX_STEPS = 1000  # that are remembered
MAX_REWRITTEN_CHARS = 20_000  # a longer command is picked up only as the hook saw it
REPEAT_MS = 2000  # the user's hook and the project's ask about one call within this


@dataclass(eq=False, slots=True)
class Request:
    client: str
    session: str
    use_id: str | None
    moment: Moment
    command: str | None
    subject: str | None  # what the client's shell will know the command by
    digest: int  # the same before and after, and for twins
    call: Call
    verdict: Verdict = ALLOWED
    clearance: Clearance | None = None  # set once it is let through
    is_picked_up: bool = False
    is_reported: bool = False
    missed_its_shell: bool = False  # a shell came with another command while this one waited

    @classmethod
    def of(cls, client: str, event: Event, call: Call) -> "Request":
        step = event.step
        return cls(client, event.session, event.use_id, event.moment, step.command, step.subject, _digest(event), call)

    @property
    def is_open(self) -> bool:
        """Neither its shell nor its outcome has come."""
        return not (self.is_picked_up or self.is_reported) and self.call.age_ms < LIFE_SECONDS * 1000


class Requests:
    def __init__(self) -> None:
        self._all: deque[Request] = deque(maxlen=MAX_STEPS)

    def add(self, request: Request) -> None:
        """A client's dialog follows the hook of its command, and takes its place."""
        if request.moment is Moment.DIALOG:
            session = self._of_session(request.client, request.session)
            twins = [one for one in session if one.digest == request.digest and one.moment is Moment.BEFORE]
            if earlier := min(reversed(twins), key=lambda one: bool(one.call.decided_by), default=None):
                request.use_id = earlier.use_id
                self.drop(earlier)
        self._all.append(request)

    def drop(self, request: Request) -> None:
        request.is_reported = True
        if request in self._all:
            self._all.remove(request)

    def repeated_by(self, client: str, event: Event) -> Request | None:
        """Some models number their calls anew in each turn, so only one that is still under way counts."""
        digest = _digest(event)
        for request in self._of_session(client, event.session) if event.use_id else ():
            is_recent = request.is_open and request.call.age_ms < REPEAT_MS
            is_same = (request.use_id, request.digest, request.moment) == (event.use_id, digest, event.moment)
            if is_same and (is_recent or not request.call.result):
                return request
        return None

    def waiting_for_shell(self, client: str, session: str | None) -> list[Request]:
        """The newest first. A shell that is told no session may be of any."""
        return [one for one in self._of_session(client, session) if one.clearance and one.subject and one.is_open]

    def ended_by(self, client: str, event: Event) -> Request | None:
        """One that a shell has picked up counts first. A report that comes twice finds one that `is_reported`."""
        session = self._of_session(client, event.session)
        digest = _digest(event)
        twins = [one for one in session if one.digest == digest]
        if not twins and event.use_id:  # another hook has changed the command
            return next((one for one in session if one.use_id == event.use_id and not one.is_reported), None)
        possible = [one for one in twins if one.clearance or not event.use_id or one.use_id in (None, event.use_id)]
        waiting = [one for one in possible if not one.is_reported]
        if not waiting:
            return next((one for one in twins if one.use_id == event.use_id), None)
        return max(waiting, key=lambda one: (one.is_picked_up, one.use_id == event.use_id, bool(one.call.result)))

    def _of_session(self, client: str, session: str | None) -> list[Request]:
        return [one for one in reversed(self._all) if one.client == client and session in (None, one.session)]


def match(waiting: list[Request], subjects: Sequence[str], command: str | None) -> Request | None:
    """The one that a shell has come for. Another hook may have put a program in front of its command."""
    for subject in subjects:
        for request in waiting:
            if request.subject == subject:
                return request
    if not command or len(command) > MAX_REWRITTEN_CHARS:
        return None
    for request in waiting:
        if request.subject and len(request.subject) < len(command) and rewriting.is_wrapped(request.subject, command):
            return request
    return None


def _digest(event: Event) -> int:
    return hash((event.step.command, *event.step.paths))
