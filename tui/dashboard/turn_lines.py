"""A turn, and its folded steps, as lines of text."""

from collections.abc import Sequence

from textual.content import Content

from ...core.control.items import StepView
from ...core.control.turns import TurnDetail, TurnView
from ...core.wording.text import count, duration
from .agent_lines import look_of_turn, prompt_line
from .formats import MUTED, clock, one_line, plain, plain_lines, seconds_of, spread
from .step_lines import MAX_CHANGE_LINES, SIGNS, diff_as_lines, ending_of, has_failed, titled

MAX_NAMED_STEPS = 20  # in the row of those that are folded


def heading(turn: TurnView, width: int) -> list[Content]:
    """Two lines, for the list."""
    look = look_of_turn(turn.ending)
    outcome = Content.styled(f"{look.sign} {look.word}", look.style)
    if turn.undone_by:
        outcome = Content.styled("undone", MUTED)
    prompt = prompt_line(turn.prompt or "(no prompt is known)", "strike" if turn.undone_by else "bold $text-primary")
    return [prompt, spread(plain(f"  {clock(turn.started_at, '%H:%M')} {turn.agent}", MUTED), outcome, width)]


def fold(steps: Sequence[StepView]) -> list[Content]:
    """Two lines, for the list."""
    commands = ", ".join(step.command for step in steps[:MAX_NAMED_STEPS])
    return [Content.styled(f"… {count(len(steps), 'quiet step')}", MUTED), Content("  ") + one_line(commands, MUTED)]


def fold_details(steps: Sequence[StepView]) -> list[Content]:
    lines = [Content.styled("These changed nothing, and did not fail. enter unfolds them.", MUTED), Content()]
    return lines + [Content.styled(f"{clock(step.started_at)} ", MUTED) + one_line(step.command) for step in steps]


def detail_lines(detail: TurnDetail, *, since: bool) -> list[Content]:
    turn = detail.turn
    lines = [*plain_lines(turn.prompt, "bold"), plain(_facts(detail), MUTED)]
    diff = diff_as_lines(detail.diff)
    if since:
        return lines + titled("All changes from this turn on", diff or [plain("None.", MUTED)])
    if turn.has_lost_steps:
        lines.append(plain("! Its oldest steps are no longer kept.", "$text-warning"))
    failed = [ending_of(step) + "  " + one_line(step.command) for step in detail.steps if has_failed(step)]
    lines += titled("Reply", plain_lines(turn.reply) if turn.reply else [])
    lines += titled("Failed", failed)
    lines += titled("Net changes", _files(turn))
    return [*lines, Content(), *diff] if diff else lines


def _facts(detail: TurnDetail) -> str:
    turn = detail.turn
    facts = [turn.agent, look_of_turn(turn.ending).word, count(len(detail.steps), "step")]
    if turn.ended_at:
        facts.append(duration(seconds_of(turn.ended_at) - seconds_of(turn.started_at)))
    if turn.undone_by:
        facts.append(f"undone by {turn.undone_by}")
    return " · ".join(facts)


def _files(turn: TurnView) -> list[Content]:
    lines = []
    for change in turn.changes[:MAX_CHANGE_LINES]:
        sign, style = SIGNS[change.kind]
        line = Content.styled(f"{sign} ", style) + plain(change.path)
        if change.during:
            line += Content.styled("  changed during it", MUTED)
        if not change.undoable:
            line += Content.styled("  cannot be undone", "$text-warning")
        lines.append(line)
    if turn.change_count > len(lines):
        lines.append(Content.styled(f"and {turn.change_count - len(lines):,} more", MUTED))
    return lines or [Content.styled("None.", MUTED)]
