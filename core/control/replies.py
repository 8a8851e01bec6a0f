"""The daemon's answers to requests."""

from typing import Literal

from ..errors import Refusal
from .hosting import Hosted
from .items import (
    AgentView,
    CardView,
    ChangeView,
    CommandView,
    EditView,
    ExpiredView,
    GrantView,
    HistoryState,
    LastInterrupted,
    SecretView,
    Setting,
    StepView,
    UndoGit,
    UndoPath,
)
from .leftovers import LeftoverList
from .message import Message
from .review import ReviewReply
from .turns import AgentAway, TurnDetail, TurnList, TurnView

PROTOCOL = 2
RESTART_ADVICE = "Its commands keep running; when they are done, run `shellgate restart`."

BridgeState = Literal["waiting", "mismatch", "paired"]


class Done(Message):
    type: Literal["done"] = "done"


class Refused(Message):
    type: Literal["refused"] = "refused"
    reason: str


class DaemonStatus(Message):
    type: Literal["status"] = "status"
    protocol: int = PROTOCOL
    pid: int
    version: str
    build_hash: str
    gateway_instance_id: str
    workspace: str
    http_port: int | None = None
    last_interrupted: LastInterrupted | None = None
    history: HistoryState | None = None
    built_at: str = ""
    has_been_used: bool = False  # some agent has called here before

    def is_older_than(self, build_hash: str, built_at: str) -> bool:
        return bool(self.build_hash) and self.build_hash != build_hash and self.built_at <= built_at

    def check_protocol(self) -> None:
        if self.protocol != PROTOCOL:
            raise Refusal(f"The daemon is version {self.version}, which this one cannot talk to. {RESTART_ADVICE}")


class SettingsInForce(Message):
    type: Literal["settings"] = "settings"
    settings: dict[str, Setting]
    warnings: list[str]
    problems: list[str]


class GrantList(Message):
    type: Literal["grants"] = "grants"
    grants: list[GrantView]


class EditList(Message):
    """Those that can be undone, the newest first; or the one that was."""

    type: Literal["edits"] = "edits"
    edits: list[EditView]


class StepList(Message):
    type: Literal["steps"] = "steps"
    steps: list[StepView]  # the oldest first
    turns: list[TurnView] = []  # that those belong to, with only the start of their texts, and no lists
    state: str = "ready"


class StepDetail(Message):
    type: Literal["step"] = "step"
    step: StepView
    output: str
    diff: str


class UndoReport(Message):
    type: Literal["undo-steps"] = "undo-steps"
    call_id: str  # of the oldest step
    call_ids: list[str] = []  # of all, the oldest first
    turn_id: str | None = None  # if those are a turn's steps
    step_count: int
    command: str = ""  # of the oldest step
    agent: str = ""  # likewise
    other_agents: list[str] = []  # whose steps it would take along; until that is answered, nothing is done
    undo_id: str | None = None  # None if nothing was done
    changes: list[ChangeView]  # that the undo makes
    change_count: int
    paths: list[UndoPath] = []  # those that may be the person's; for a preview, all
    doubtful_count: int = 0  # of the paths that stay since they may be the person's
    git: UndoGit | None = None
    conflicts: list[str] = []
    left: list[str] = []  # what it cannot bring back
    diff: str = ""  # of a dry run
    plan_digest: str = ""
    edit: EditView | None = None  # its first file, as `GetEdits` would give it

    @property
    def is_possible(self) -> bool:
        """It has something to do, and no conflict."""
        return bool(self.changes or (self.git and self.git.is_taken)) and not self.conflicts


class SecretList(Message):
    type: Literal["secrets"] = "secrets"
    is_on: bool
    secrets: list[SecretView]


class AgentList(Message):
    type: Literal["agent-list"] = "agent-list"
    agents: list[AgentView]


class ExpiredList(Message):
    type: Literal["expired"] = "expired"
    cards: list[ExpiredView]


class Away(Message):
    type: Literal["away"] = "away"
    since: float  # 0 if no dashboard has ever been open
    agents: list[AgentAway] = []  # those that wait for the person come first


class Pending(Message):
    type: Literal["pending"] = "pending"
    cards: list[CardView]


class Found(Message):
    type: Literal["found"] = "found"
    rows: list[int]


class History(Message):
    type: Literal["history"] = "history"
    commands: list[CommandView]


class CommandOutput(Message):
    type: Literal["output"] = "output"
    text: str


class Opened(Message):
    type: Literal["opened"] = "opened"
    shell_id: str


class Pairing(Message):
    type: Literal["pairing"] = "pairing"
    url: str
    port: int
    bridge_code: str
    expires_in_ms: int
    version: str
    bridge_protocol_version: int


class Bridge(Message):
    """What has become of a launch code."""

    type: Literal["bridge"] = "bridge"
    state: BridgeState


class Token(Message):
    type: Literal["token"] = "token"
    token: str


_Lists = (
    Pending
    | GrantList
    | EditList
    | Found
    | History
    | AgentList
    | ExpiredList
    | Away
    | SecretList
    | StepList
    | StepDetail
    | TurnList
    | TurnDetail
    | ReviewReply
    | LeftoverList
    | UndoReport
)
_OnHttp = Pairing | Bridge | Token
Reply = _Lists | _OnHttp | Done | Refused | DaemonStatus | SettingsInForce | CommandOutput | Opened | Hosted
