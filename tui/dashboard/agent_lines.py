"""An agent as text: its state, and what it works on, waits for or has answered."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from textual.content import Content

from ...core.control.items import ENDING_WORDS, AgentState, AgentView, TurnEnding
from ...core.control.turns import AgentAway
from ...core.wording.text import count
from .formats import MUTED, one_line, plain

MIN_PROMPT_COLUMNS = 20
PROMPT_AND_STEP_COLUMNS = 48  # with fewer, only the prompt is shown


class Look(NamedTuple):
    """A sign and a word, so that no state is told by colour alone."""

    sign: str
    word: str
    style: str


_STATES: dict[AgentState, Look] = {
    "needs-approval": Look("!", "needs approval", "bold $text-warning"),
    "needs-input": Look("?", "needs input", "bold $text-warning"),
    "paused": Look("‖", "paused", "bold $text-accent"),
    "working": Look("●", "working", "$text-primary"),
    "done": Look("✓", "done", "$text-success"),
    "idle": Look("○", "idle", MUTED),
    "gone": Look("×", "gone", MUTED),
}
_ENDINGS: dict[TurnEnding | None, Look] = {
    None: _STATES["working"],
    "finished": _STATES["done"],
    "interrupted": Look("■", ENDING_WORDS["interrupted"], "$text-warning"),
    "failed": Look("×", ENDING_WORDS["failed"], "$text-error"),
    "gone": Look("×", ENDING_WORDS["gone"], "$text-error"),
}


def look_of(agent: AgentView) -> Look:
    """A turn that was interrupted or has failed leaves its agent done too, but without the tick."""
    if agent.state == "done" and agent.ending:
        return look_of_turn(agent.ending)._replace(word=_STATES["done"].word)
    return _STATES[agent.state]


def look_of_turn(ending: TurnEnding | None) -> Look:
    return _ENDINGS[ending]


def urgency(state: AgentState) -> int:
    """The lowest comes first in a list. It changes seldom, so that rows stay where they are."""
    if state in ("needs-approval", "needs-input"):
        return 0
    return 2 if state == "gone" else 1


def waits_in_shell(agent: AgentView) -> bool:
    return agent.state == "needs-input" and not agent.asks_in_client


def gist(agent: AgentView, width: int) -> Content:
    """The one thing to know beside its state."""
    if agent.waiting_for:
        return one_line(agent.waiting_for, "$text-warning" if agent.needs_person else "$text-accent")
    if agent.ending not in (None, "finished"):
        ending = look_of_turn(agent.ending)
        return Content.assemble((f"{ending.word}: ", ending.style), one_line(agent.reply or agent.prompt or ""))
    if agent.ending and agent.reply:
        return one_line(agent.reply)
    if agent.state == "done" and not (agent.prompt or agent.turn_id or agent.last_step):
        return Content.styled("no prompt yet", MUTED)
    if not agent.prompt:
        return one_line(agent.last_step or "")
    if not agent.last_step or width < PROMPT_AND_STEP_COLUMNS:
        return prompt_line(agent.prompt)
    step = one_line(f"last: {agent.last_step}", MUTED)
    room = max(width - step.cell_length - 2, width * 3 // 5)
    return prompt_line(agent.prompt).truncate(room, ellipsis=True) + "  " + step


def arrival(agent: AgentView) -> str:
    """What becomes of a message that is sent now, to follow the agent's name."""
    if agent.state == "gone":
        return "is gone, and gets the message if its session is resumed"
    if agent.is_hosted and not agent.message_waits:
        return "starts a turn with the message"
    if agent.is_hosted:
        return f"gets the message with its next result, or as its next turn: {agent.message_waits}"
    return "gets the message in its next turn" if agent.state == "done" else "gets the message with its next result"


def prompt_line(prompt: str, style: str = "") -> Content:
    return Content.assemble(("> ", MUTED), one_line(prompt, style))


def state_lines(agents: Sequence[tuple[str, AgentView]], width: int) -> list[Content]:
    """One for each agent and its label, in columns."""
    label_width = max((plain(label).cell_length for label, _ in agents), default=0)
    word_width = max((len(look_of(agent).word) for _, agent in agents), default=0)
    lines = []
    for label, agent in agents:
        look = look_of(agent)
        state = Content.styled(look.word.ljust(word_width), look.style)
        start = Content.assemble(_head(look, label, label_width), "  ", state, "  ")
        lines.append(start + gist(agent, max(width - start.cell_length, MIN_PROMPT_COLUMNS)))
    return lines


def summary_line(agents: Sequence[AgentView], width: int) -> Content:
    """Several agents on one line, by state. Where their names do not fit, they are counted."""
    order = list(_STATES)
    by_state = sorted(agents, key=lambda agent: order.index(agent.state))
    named = []
    counted = []
    for look, group in groupby(by_state, lambda agent: _STATES[agent.state]):
        names = [agent.name for agent in group]
        named.append(Content.styled(f"{look.sign} {look.word}: ", look.style) + plain(", ".join(names)))
        counted.append(Content.styled(f"{look.sign} {len(names)} {look.word}", look.style))
    line = Content("  ").join(named)
    if line.cell_length <= width:
        return line
    return Content("  ").join([Content.styled(f"{len(agents)} more:", MUTED), *counted])


def away_line(away: AgentAway, label: str, label_width: int, width: int) -> Content:
    """What it was asked, how that ended, its files and failures, and what it waits for."""
    look = look_of_turn(away.ending) if away.state == "done" and away.ending else _STATES[away.state]
    head = _head(look, label, label_width) + "  "
    facts = Content.styled(" · ", MUTED).join(_away_facts(away, look))
    if not away.prompt:
        return head + Content.styled(f"{count(away.steps, 'step')} · ", MUTED) + facts
    room = max(width - head.cell_length - facts.cell_length - 2, MIN_PROMPT_COLUMNS)
    return head + prompt_line(away.prompt).truncate(room, ellipsis=True) + "  " + facts


def _away_facts(away: AgentAway, look: Look) -> list[Content]:
    facts = [Content(count(away.files, "file"))]
    if away.turns > 1:  # the counts are of them all, and the prompt is only the last one's
        facts.insert(0, Content.styled(f"+{count(away.turns - 1, 'earlier turn')}", MUTED))
    if away.failures:
        facts.append(Content.styled(f"{away.failures} failed", "$text-error"))
    if away.expired:
        facts.append(Content.styled(f"{count(away.expired, 'card')} expired", "$text-warning"))
    if away.ending:
        ending = look_of_turn(away.ending)
        facts.append(Content.styled(ending.word, ending.style))
    if away.waiting_for:
        facts.append(Content.styled(f"{look.word}: ", look.style) + one_line(away.waiting_for))
    elif away.state != "done" or not away.ending:
        facts.append(Content.styled(look.word, look.style))
    return facts


def _head(look: Look, label: str, width: int) -> Content:
    return Content.styled(f"{look.sign} ", look.style) + plain(label, "bold").truncate(width, pad=True)
