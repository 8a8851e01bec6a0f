"""A step as lines of text."""

from textual.content import Content

from ...core.control.items import ChangeView, StepView
from ...core.control.replies import StepDetail
from ...core.policy.verdict import PASSED_AT_RUN_TIME
from .cards import command_lines, diff_lines
from .formats import MUTED, clock, ending, in_folder, plain, plain_lines, spread, took

MAX_OUTPUT_LINES = 2000
MAX_CHANGE_LINES = 200
SIGNS = {"created": ("+", "$text-success"), "modified": ("~", "$text-warning"), "deleted": ("-", "$text-error")}


def row(step: StepView, width: int, *, is_in_turn: bool = False) -> list[Content]:
    """Two lines, for the list. Under a turn's heading, the agent is not named again."""
    files = Content(" ").join(
        Content.styled(f"{sign}{number}", style)
        for kind, (sign, style) in SIGNS.items()
        if (number := sum(change.kind == kind for change in step.changes))
    )
    if step.change_count > len(step.changes):
        files = Content.styled(f"{step.change_count:,} paths", "$text-warning")
    if any(change.during for change in step.changes):
        files = Content.styled(f"{files.plain} during it", MUTED)
    if step.changed_git:
        files = Content.assemble(files, " " if files else "", ("git", "$text-accent"))
    if step.undone_by or step.not_covered:
        files = Content.styled("undone" if step.undone_by else "not covered", MUTED)
    about = clock(step.started_at)
    if not is_in_turn:
        about += f" {step.agent or step.client}"
    if step.decided_by in PASSED_AT_RUN_TIME:
        about += " · not asked"
    weight = "bold" if step.change_count or step.changed_git else ""
    command = plain(step.command[: width * 2], "strike" if step.undone_by else weight)
    return [spread(command, files, width), spread(plain(f"  {about}", MUTED), ending_of(step), width)]


def has_failed(step: StepView) -> bool:
    return bool(step.exit_code) or step.status not in ("completed", "running")


def detail_lines(detail: StepDetail, workspace: str, *, since: bool) -> list[Content]:
    step = detail.step
    lasted = "" if step.duration_ms is None else f" · {took(step.duration_ms / 1000)}"
    lines = command_lines(step.command, [])
    lines.append(
        plain(
            f"{step.agent or step.client}{in_folder(step.cwd, workspace)} · allowed by {step.decided_by}{lasted}", MUTED
        )
    )
    if since:
        return [
            *lines,
            *titled("All changes from this step on", diff_as_lines(detail.diff) or [plain("None.", MUTED)]),
        ]
    if step.head:
        before, after = step.head["from"] or "nowhere", step.head["to"] or "nowhere"
        lines.append(plain(f"HEAD moved from {before} to {after}", "$text-accent"))
    elif step.changed_git:
        lines.append(plain("It changed what is staged in git.", "$text-accent"))
    if step.not_covered:
        lines.append(plain(f"! Not covered in full, since {step.not_covered}.", "$text-warning"))
    remarkable = [change for change in step.changes if change.during or not change.undoable]
    output = plain_lines(detail.output)[-MAX_OUTPUT_LINES:] if detail.output else []
    changes = [*map(_change_line, remarkable[:MAX_CHANGE_LINES]), *diff_as_lines(detail.diff)]
    parts = titled("Changes", changes), titled("Output", output)
    return [*lines, *parts[1], *parts[0]] if step.exit_code else [*lines, *parts[0], *parts[1]]


def diff_as_lines(diff: str) -> list[Content]:
    lines = diff_lines(diff) if diff else []
    return [plain(line.plain.removeprefix("=== "), "bold") if line.plain.startswith("=== ") else line for line in lines]


def titled(title: str, lines: list[Content]) -> list[Content]:
    return [Content(), Content.styled(title, "bold $text-primary"), *lines] if lines else []


def _change_line(change: ChangeView) -> Content:
    remarks = ["changed during it"] * change.during + ["cannot be undone"] * (not change.undoable)
    return plain(f"! {change.path}: {', '.join(remarks)}", "$text-warning")


def ending_of(step: StepView) -> Content:
    if step.exit_code is not None or step.status == "running":
        return ending(step.exit_code, stopped=step.status == "stopped")
    return plain("✓ done", "$text-success") if step.status == "completed" else plain(f"× {step.status}", "$text-error")
