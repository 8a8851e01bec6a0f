"""What the review screen says around the diff."""

from textual.content import Content

from ...core.control.items import AgentView
from ...core.control.replies import StepDetail
from ...core.control.review import Comment, FailedStep, LastingStep, Review, ReviewedFile
from ...core.wording.text import count
from . import keymap, step_lines
from .diff_lines import Line, parse
from .formats import MUTED, clock, plain, plain_lines, spread
from .review_list import line_counts

KEY_COLUMNS = 7
_SINCE = "%a %H:%M"


def headline(review: Review, width: int, *, has_gone_on: bool, cards: int) -> Content:
    parts = [plain(review.agent, "bold")]
    if review.changes:
        added = sum(file.added for file in review.changes)
        removed = sum(file.removed for file in review.changes)
        parts.append(Content.assemble(count(review.change_count, "file"), " ", line_counts(added, removed)).rstrip())
    if review.failed_count:
        parts.append(plain(f"{review.failed_count:,} failed", "$text-error"))
    if review.cannot_undo_count:
        parts.append(plain(f"{review.cannot_undo_count:,} cannot be undone", "$text-warning"))
    if review.history_off:
        parts.append(plain("the history is off", "$text-warning"))

    if cards:
        notice = plain(f"{count(cards, 'approval')} waiting", "bold $text-warning")
    elif has_gone_on:
        notice = plain("has gone on: r reloads", "$text-accent")
    else:
        notice = plain(f"since {clock(review.seen_at, _SINCE)}" if review.seen_at else "", MUTED)
    return spread(Content.styled(" · ", MUTED).join(parts), notice, width)


def progress(agent: AgentView) -> object:
    """What changes when an agent does more."""
    return agent.last_at, agent.last_step


def position(review: Review, index: int) -> str:
    if index >= len(review.changes):
        return ""
    unlisted = review.change_count - len(review.changes)
    return f"{index + 1:,} of {len(review.changes):,}" + (f", {unlisted:,} not listed" if unlisted else "")


def file_lines(file: ReviewedFile) -> list[Line]:
    """Its hunks, below what the person should know first."""
    warnings = []
    if not file.undoable:
        warnings.append(Line("warning", "! This change cannot be undone."))
    if file.during:
        warnings.append(Line("warning", "? It changed while a command ran, so some of this may be someone else's."))
    return warnings + parse(file.diff or "… it has no changed line")


def verdict(step: FailedStep | LastingStep) -> list[Content]:
    """Why the step is listed."""
    if isinstance(step, LastingStep):
        return [plain(f"! {reason}", "$text-warning") for reason in step.reasons]
    lines = [plain(f"× {step.ending}, at {clock(step.started_at)}", "$text-error")]
    if step.passed_later:
        lines.append(plain("✓ The same command passed later.", "$text-success"))
    return lines


def step_details(step: FailedStep | LastingStep, detail: StepDetail, workspace: str) -> list[Content]:
    return [*verdict(step), Content(), *step_lines.detail_lines(detail, workspace, since=False)]


def comment_lines(comment: Comment) -> list[Content]:
    quote = [plain(comment.quote, MUTED)] if comment.quote else []
    advice = plain("c changes it, x removes it, and s sends all.", MUTED)
    return [plain(comment.place, "bold"), *quote, Content(), *plain_lines(comment.text), Content(), advice]


def nothing_new(review: Review) -> list[Content]:
    if review.history_off:
        return [plain(f"No changes are recorded, since {review.history_off}.", "$text-warning")]
    since = f" since you marked its work as seen, on {clock(review.seen_at, _SINCE)}" if review.seen_at else ""
    return [plain(f"Nothing new from {review.agent}{since}.", MUTED)]


def keys() -> list[Content]:
    rows = [("↑ ↓", "Move in the pane that has the focus (also j and k, home and end)")]
    rows += [(key.shown, key.meaning) for key in keymap.REVIEW]
    rows.append(("esc", "Go back to the files, and from there leave. Comments are kept"))
    return [Content.assemble((f"{key:{KEY_COLUMNS}}", "bold $text-accent"), meaning) for key, meaning in rows]
