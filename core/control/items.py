"""What messages carry: a shell, a card, a grant and the like, as a person is shown them."""

from typing import Literal

from pydantic import Field, JsonValue

from ..wording.text import count
from .message import MAX_CELLS, Message


class CommandView(Message):
    call_id: str
    text: str
    started_at: float
    seconds: float  # 0 while it runs
    exit_code: int | None
    stopped: bool = False


class ShellView(Message):
    id: str
    status: Literal["idle", "busy", "waiting-for-input", "crashed"]
    client: str
    cwd: str
    last: CommandView | None = None  # the running command, else the last
    timer_ends_at: float | None = None
    secret_input: bool = False
    taken_over: bool = False
    sandbox: str | None = None
    has_terminal: bool = True  # False for the screen that shows a client's `execute_command`
    agent: str = ""
    is_hosted: bool = False  # it is a hosted agent's own screen, which is attached to and not taken over


class Window(Message):
    """The rows of a screen that a viewer has room for."""

    height: int = Field(ge=1, le=MAX_CELLS)
    top: int | None = Field(default=None, ge=0)  # counted from the oldest row; None follows the newest


class Preferences(Message):
    theme: Literal["dark", "light"] = "dark"
    bell: bool = True
    notification: bool = True
    title: bool = True
    leave_key: str = "ctrl+\\"


class GrantOffer(Message):
    """One way to allow a card's kind of call from now on."""

    kind: Literal["exact", "words", "branches"]
    rules: list[str]  # what it would allow, for a person to read
    lifts: list[str] = []  # the only risks that it would let through
    note: str = ""  # what it means for the default branch


class CardView(Message):
    call_id: str
    tool_name: str
    command: str
    cwd: str | None
    client: str
    reasons: list[str]
    expires_at: str
    risky_parts: list[str] = []
    would_lose: list[str] = []
    offers: list[GrantOffer] = []
    diff: str = ""  # of an edit
    arguments: str = ""  # of a mounted server's tool
    secret_name: str = ""  # approving it takes a value for this variable
    agent: str = ""
    has_worktrees: bool = False  # a grant can be for the whole repository

    @property
    def branches_offer(self) -> GrantOffer | None:
        return next((offer for offer in self.offers if offer.kind == "branches"), None)


class EditView(Message):
    call_id: str
    client: str
    path: str
    at: str
    created: bool


class ChangeView(Message):
    path: str
    kind: str  # created, modified or deleted
    undoable: bool
    during: bool = False  # it changed during the step, and is not known to be the step's doing


class UndoPath(Message):
    """A path that an undo could take back."""

    path: str
    kind: str  # what the undo does to it: created, modified or deleted
    is_chosen: bool
    is_taken: bool  # one that is chosen may still have to stay
    doubt: str = ""  # why its change may be the person's; ends a sentence that starts with the path
    other_end: str = ""  # if it is one end of a move
    diff: str = ""


class UndoGit(Message):
    """What an undo could do to git's HEAD, branches and index."""

    lines: list[str]
    is_taken: bool
    doubt: str = ""


class StepView(Message):
    call_id: str
    client: str
    tool_name: str
    command: str
    cwd: str | None
    status: str
    exit_code: int | None
    started_at: str
    ended_at: str | None
    duration_ms: int | None
    decided_by: str | None
    changes: list[ChangeView]
    change_count: int
    not_covered: str | None = None
    head: dict[str, str] | None = None  # `from` and `to`, if it moved
    changed_git: bool = False  # it moved HEAD, or staged
    undone_by: str | None = None
    agent: str = ""
    turn_id: str | None = None
    is_beyond_undo: bool = False  # it does what no undo takes back, such as a push


class HistoryState(Message):
    state: Literal["scanning", "ready", "off"]
    reason: str | None = None


AgentState = Literal["needs-approval", "needs-input", "paused", "working", "done", "gone", "idle"]
TurnEnding = Literal["finished", "interrupted", "failed", "gone"]  # `failed` by an error of the model's API
ENDING_WORDS: dict[TurnEnding | None, str] = {
    None: "working",
    "finished": "done",
    "interrupted": "interrupted",
    "failed": "API error",
    "gone": "cut short",
}


class HeldCall(Message):
    call_id: str
    command: str  # or the tool's name, and its file
    cwd: str | None = None  # if the call names one


class AgentView(Message):
    name: str
    client: str
    workspace: str
    branch: str | None
    state: AgentState
    last_step: str | None
    last_at: str
    since: str
    waiting_for: str | None = None  # the command on its card, its prompt, or the command that is held
    shell_id: str | None = None  # the one that waits, or else its latest
    paused: bool = False
    held_calls: int = 0
    unread_messages: int = 0
    held: list[HeldCall] = []
    expired_cards: int = 0
    # Of its latest turn. The texts are only the start.
    turn_id: str | None = None
    prompt: str | None = None
    reply: str | None = None
    ending: TurnEnding | None = None  # None while it lasts
    turn_started_at: str | None = None
    turn_ended_at: str | None = None
    was_long_turn: bool = False  # long enough to tell the person of its end
    asks_in_client: bool = False  # `needs-input` is for the client's own dialog, and not for a shell's prompt
    is_hosted: bool = False  # a keeper holds its terminal
    keeper: str | None = None  # that keeper's id
    screen_id: str | None = None  # of its own screen, among the shells
    can_resume: bool = False  # it was hosted, and its client has exited
    message_waits: str | None = None  # if it is hosted: why a message would not start a turn now, as a clause

    @property
    def remarks(self) -> list[str]:
        """What its state does not say."""
        remarks = ["paused"] * (self.paused and self.state != "paused")
        remarks += [f"{count(self.held_calls, 'call')} held"] * bool(self.held_calls)
        remarks += [f"{count(self.unread_messages, 'message')} to deliver"] * bool(self.unread_messages)
        return remarks + [f"{count(self.expired_cards, 'card')} expired"] * bool(self.expired_cards)

    @property
    def needs_person(self) -> bool:
        return self.state in ("needs-approval", "needs-input")


class ExpiredView(Message):
    call_id: str
    agent: str
    tool_name: str
    command: str
    cwd: str | None
    reasons: list[str]
    expired_at: str
    can_allow: bool


class SecretView(Message):
    name: str
    source: str
    exposure: str | None = None  # when and where it has reached a model


class ServerView(Message):
    id: str
    state: Literal["starting", "ready", "failed"]
    tools: int
    error: str


class GrantView(Message):
    id: str
    rule: str
    client: str | None  # None: always, in this workspace
    created_at: str
    is_shared: bool = False  # by all worktrees of the repository
    note: str = ""  # what it means for the default branch

    @property
    def span(self) -> str:
        return f"until {self.client} leaves" if self.client else "always" + ", in all worktrees" * self.is_shared


class Survivor(Message):
    pid: int
    command: str


class InterruptedView(Message):
    call_id: str
    tool_name: str
    started_at: str
    args_preview: str
    client: str
    command: str
    cwd: str | None
    output: str
    survivors: list[Survivor]
    started: bool = True  # False: it was never approved
    can_run_again: bool = False
    is_server: bool = False
    agent: str = ""


class CallSummary(Message):
    call_id: str
    tool_name: str
    started_at: str
    args_digest: str
    args_preview: str
    survivors: list[Survivor] = []


class LastInterrupted(Message):
    count: int
    saved_at: str
    calls: list[CallSummary]


class Setting(Message):
    value: JsonValue
    source: str
