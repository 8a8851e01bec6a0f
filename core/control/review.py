"""The messages about a review: what an agent has done since the person last marked its work as seen."""

from typing import Literal

from pydantic import Field

from ..wording.text import count
from .items import ChangeView
from .message import Message

MAX_REVIEW_COMMENT_CHARS = 1000


class SeenMark(Message):
    """How far a review went. A step is within it only by both its number and its time, as either can start anew."""

    number: int = 0
    at: float = 0
    running: dict[str, str] = {}  # by call id, a digest of what the step had done so far


class ReviewedFile(ChangeView):
    added: int = 0  # lines
    removed: int = 0
    heading: str = ""  # as a step's diff has it, with a change of mode or of kind
    steps: list[str] = []  # the call ids that changed it, the oldest first
    diff: str = ""  # its hunks


class FailedStep(Message):
    call_id: str
    command: str
    status: str
    exit_code: int | None
    started_at: str
    passed_later: bool = False  # the same command, in the same folder

    @property
    def ending(self) -> str:
        return f"exit {self.exit_code}" if self.exit_code else self.status


class LastingStep(Message):
    """A step that no undo can take back in full."""

    call_id: str
    command: str
    started_at: str
    reasons: list[str]


class Comment(Message):
    path: str = Field(min_length=1)
    line: int | None = Field(default=None, ge=1)  # None for the whole file
    is_removed: bool = False  # the line, which then has its old number
    quote: str = ""  # the line's text
    text: str = Field(max_length=MAX_REVIEW_COMMENT_CHARS)

    @property
    def place(self) -> str:
        if self.line is None:
            return self.path
        return f"{self.path}:{self.line}" + (" (a removed line, by its old number)" if self.is_removed else "")


class GetReview(Message):
    type: Literal["review"] = "review"
    name: str
    masked: bool = False  # as the audit is


class GetUnreviewed(Message):
    type: Literal["unreviewed"] = "unreviewed"


class MarkSeen(Message):
    type: Literal["mark-seen"] = "mark-seen"
    name: str
    mark: SeenMark | None = None  # None: as far as the last review went, or else all


class PutComment(Message):
    """Keeps a comment until it is sent. It replaces one on the same line, and one with no text only removes that."""

    type: Literal["put-comment"] = "put-comment"
    name: str
    comment: Comment


class SendComments(Message):
    type: Literal["send-comments"] = "send-comments"
    name: str


class Review(Message):
    type: Literal["review"] = "review"
    agent: str
    workspace: str
    seen_at: str | None = None
    step_count: int = 0
    changes: list[ReviewedFile] = []  # net
    change_count: int = 0
    failed: list[FailedStep] = []  # the newest, the oldest of them first
    failed_count: int = 0
    cannot_undo: list[LastingStep] = []  # likewise
    cannot_undo_count: int = 0
    comments: list[Comment] = []  # not sent yet
    history_off: str | None = None  # why changes are not being recorded
    mark: SeenMark = SeenMark()

    @property
    def has_work(self) -> bool:
        return bool(self.changes or self.failed or self.cannot_undo)

    @property
    def summary(self) -> str:
        parts = []
        if self.change_count:
            parts.append(f"{count(self.change_count, 'file')} changed")
        if self.failed_count:
            parts.append(f"{self.failed_count:,} failed")
        if self.cannot_undo_count:
            parts.append(f"{self.cannot_undo_count:,} cannot be undone")
        if self.comments:
            parts.append(f"{count(len(self.comments), 'comment')} to send")
        return ", ".join(parts) or "nothing new"


class Unreviewed(Message):
    type: Literal["unreviewed"] = "unreviewed"
    agents: dict[str, str]  # by name, what each has to show, in a few words


class MarkedSeen(Message):
    type: Literal["marked-seen"] = "marked-seen"
    agent: str
    steps: int
    newer_steps: int  # came after the review, and stay unseen


class Comments(Message):
    """Those that are kept now, or those that were sent."""

    type: Literal["comments"] = "comments"
    comments: list[Comment]


ReviewRequest = GetReview | GetUnreviewed | MarkSeen | PutComment | SendComments
ReviewReply = Review | Unreviewed | MarkedSeen | Comments
