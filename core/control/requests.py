"""What a person can ask of the daemon."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, TypeAdapter

from .hosting import Host, Launched
from .items import Window
from .leftovers import GetLeftovers, StopLeftover
from .message import LAZY, MAX_CELLS, Message
from .review import ReviewRequest
from .turns import GetTurn, GetTurns

MAX_COMMENT_CHARS = 4000
MAX_SECRET_CHARS = 4000


class GetStatus(Message):
    """Its shape never changes, so that any version can ask any other."""

    type: Literal["status"] = "status"


class Stop(Message):
    """Its shape never changes either."""

    type: Literal["stop"] = "stop"


class GetPending(Message):
    type: Literal["pending"] = "pending"


class Decide(Message):
    type: Literal["decide"] = "decide"
    call_id: str
    approve: StrictBool  # nothing else is taken for a yes
    by: str
    comment: str = Field(default="", max_length=MAX_COMMENT_CHARS)
    grant: Literal["exact", "words", "branches"] | None = None
    scope: Literal["client", "workspace", "repository"] | None = None  # the client; for branches, the widest
    secret: str = Field(default="", max_length=MAX_SECRET_CHARS, repr=False)  # for a card that asks for one


class GetSettings(Message):
    type: Literal["settings"] = "settings"


class GetSecrets(Message):
    type: Literal["secrets"] = "secrets"


class GetAgents(Message):
    type: Literal["agents"] = "agents"


class Pause(Message):
    type: Literal["pause"] = "pause"
    name: str
    paused: bool = True


class Tell(Message):
    type: Literal["tell"] = "tell"
    name: str
    text: str = Field(min_length=1, max_length=MAX_COMMENT_CHARS)


class Rename(Message):
    type: Literal["rename"] = "rename"
    name: str
    new_name: str


class GetAway(Message):
    """What has happened since a dashboard was last open. Asking counts as having seen it."""

    type: Literal["away"] = "away"


class GetExpired(Message):
    type: Literal["expired"] = "expired"


class DecideLate(Message):
    """Allows an expired card's command once, or takes the card off the list."""

    type: Literal["decide-late"] = "decide-late"
    call_id: str
    approve: StrictBool
    by: str


class RunAgain(Message):
    type: Literal["run-again"] = "run-again"
    call_id: str


class GetGrants(Message):
    type: Literal["grants"] = "grants"


class Revoke(Message):
    type: Literal["revoke"] = "revoke"
    grant_id: str


class GetEdits(Message):
    type: Literal["edits"] = "edits"


class Undo(Message):
    type: Literal["undo"] = "undo"
    call_id: str | None = None  # None: the newest
    by: str


class GetSteps(Message):
    type: Literal["steps"] = "steps"
    failed: bool = False
    client: str | None = None
    path: str | None = None  # absolute: steps that changed it, or something in it
    since: float = 0  # seconds since 1970
    text: str = ""
    most: int = Field(default=1000, ge=1, le=100_000)  # the newest


class GetStep(Message):
    type: Literal["step"] = "step"
    call_id: str
    since: bool = False  # the diff is that of it and all after it
    masked: bool = False  # as the audit is


class UndoSteps(Message):
    """Takes back the first of these that is given: `call_ids`, `turn_id`, `call_id`, the last change of `path`.

    With none, it is the newest step that changed something.
    """

    type: Literal["undo-steps"] = "undo-steps"
    turn_id: str | None = None  # all of its steps
    call_ids: list[str] = []  # any steps, in any order
    call_id: str | None = None
    path: str | None = None
    since: bool = False  # with a turn or a step, also all after it; other agents' steps need `agents` or `everyone`
    agents: list[str] = []  # only their steps
    everyone: bool = False
    paths: list[str] = []  # only these files or folders: absolute, or relative to the workspace
    kept_paths: list[str] = []  # not these, as a report names them
    during: bool = False  # also all that may be the person's
    during_paths: list[str] = []  # also these of them, as a report names them
    git: bool | None = None  # whether HEAD and the index go back; None: with whole steps, unless in doubt
    dry_run: bool = False
    for_preview: bool = False  # the report lists every path that could be chosen, each with its diff
    masked: bool = True
    only_if: str | None = None  # the `plan_digest` that was shown; if it no longer fits, this is a dry run
    by: str


class Subscribe(Message):
    type: Literal["subscribe"] = "subscribe"
    in_view: bool = True


class Watch(Message):
    """Asks for the screens of these shells, and no others."""

    type: Literal["watch"] = "watch"
    windows: dict[str, Window]


class Find(Message):
    type: Literal["find"] = "find"
    shell_id: str
    text: str = Field(min_length=1)


class GetHistory(Message):
    type: Literal["history"] = "history"
    shell_id: str


class GetOutput(Message):
    type: Literal["output"] = "output"
    shell_id: str
    call_id: str


class NewShell(Message):
    type: Literal["new-shell"] = "new-shell"


class StopCommand(Message):
    type: Literal["stop-command"] = "stop-command"
    shell_id: str
    call_id: str


class CloseShell(Message):
    type: Literal["close-shell"] = "close-shell"
    shell_id: str


class TakeOver(Message):
    """The hold lasts until `GiveBack`, or the end of the connection."""

    type: Literal["take-over"] = "take-over"
    shell_id: str
    columns: int = Field(ge=2, le=MAX_CELLS)
    rows: int = Field(ge=2, le=MAX_CELLS)


class Mouse(Message):
    action: Literal["press", "release", "move"]
    button: Literal["none", "left", "middle", "right", "wheel-up", "wheel-down", "wheel-left", "wheel-right"]
    column: int = Field(ge=0, le=MAX_CELLS)  # from 0
    row: int = Field(ge=0)  # counted from the oldest row, as `Window.top` is
    held: list[Literal["shift", "alt", "ctrl"]] = []


class Type(Message):
    type: Literal["type"] = "type"
    text: str = ""
    key: str | None = None
    pasted: bool = False
    mouse: Mouse | None = None


class GiveBack(Message):
    type: Literal["give-back"] = "give-back"


class Dismiss(Message):
    type: Literal["dismiss"] = "dismiss"
    call_id: str


class EndSurvivors(Message):
    type: Literal["end-survivors"] = "end-survivors"
    call_id: str


class Pair(Message):
    type: Literal["pair"] = "pair"
    site_url: str | None = None  # where the tab goes once it is paired


class Unpair(Message):
    type: Literal["unpair"] = "unpair"


class GetBridge(Message):
    type: Literal["bridge"] = "bridge"
    code: str


class GetToken(Message):
    type: Literal["token"] = "token"
    rotate: bool = False


_Question = GetSecrets | GetStatus | GetPending | GetSettings | GetGrants | GetHistory | GetOutput | Find | GetEdits
_OnShells = NewShell | StopCommand | CloseShell | TakeOver | Type | GiveBack
_OnHttp = Pair | Unpair | GetBridge | GetToken
_OnAgents = GetAgents | Pause | Tell | Rename | GetAway | GetExpired | DecideLate | RunAgain | Host | Launched
_OnSteps = GetSteps | GetStep | GetTurns | GetTurn | UndoSteps | Undo
Request = (
    _Question
    | _OnShells
    | _OnHttp
    | _OnSteps
    | _OnAgents
    | ReviewRequest
    | GetLeftovers
    | StopLeftover
    | Stop
    | Decide
    | Revoke
    | Subscribe
    | Watch
    | Dismiss
    | EndSurvivors
)

REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")], config=LAZY)
