"""Keeps each agent's session true: its phase, its turn and its dialog.

An agent's own command could send any of these events. So none of them approves anything, or lifts a pause.
"""

import hashlib
import time

from ..adapters.sessions import Finding, Happening, SessionEvent
from ..control.items import TurnEnding
from ..processes import callers
from ..processes.identity import Agent
from ..processes.session import Dialog, Turn
from ..records.masking import MARGIN_CHARS, Masking
from . import phases
from .registry import Agents
from .turns import Turns

KEPT_CHARS = 400  # of a prompt, a reply or a dialog's text; the history has more
MAX_ID_CHARS = 200
REPEAT_SECONDS = 1.0  # the user's hook and the project's tell of one prompt within this
_ENDINGS: dict[Happening, TurnEnding] = {
    Happening.FINISHED: "finished",
    Happening.INTERRUPTED: "interrupted",
    Happening.FAILED: "failed",
}
ABOUT_TOOLS = (Happening.STEPPED, Happening.ASKED, Happening.ANSWERED)


class Sessions:
    def __init__(self, agents: Agents, turns: Turns, masking: Masking) -> None:
        self._agents = agents
        self._turns = turns
        self._masking = masking

    def hear(self, agent: Agent, event: SessionEvent, sent_at: float) -> None:
        """Takes in what a hook has told."""
        session = agent.session
        session.active_at = max(session.active_at, sent_at)
        happening = self._meaning_of(agent, event)
        if happening not in ABOUT_TOOLS:
            if sent_at < session.told_at:
                return  # a later event has overtaken it
            session.told_at = sent_at
        if happening:
            self._apply(agent, event._replace(happening=happening), sent_at, is_told=True)

    def find(self, agent: Agent, finding: Finding) -> None:
        """Takes in what the client's records show."""
        if finding.happening is not Happening.STEPPED:
            event = SessionEvent(finding.happening, agent.session.id, {}, finding.text)
            self._apply(agent, event, time.time(), is_told=False)

    def note_start(self, agent: Agent | None, command: str | None) -> None:
        """A command, or with None one of our own tools, has started. So a dialog about it has been answered."""
        if agent and agent.session.dialog and agent.session.dialog.command == _digest(command):
            self.find(agent, Finding(Happening.ANSWERED))

    def notice_deaths(self) -> None:
        """No client tells of its own `kill -9`."""
        for agent in list(self._agents.all.values()):
            session = agent.session
            has_told = session.is_live or (session.phase == "untold" and session.turn)
            processes = filter(None, (agent.process, session.window))
            if has_told and not all(map(callers.is_running, processes)):
                self.find(agent, Finding(Happening.ENDED))

    def _meaning_of(self, agent: Agent, event: SessionEvent) -> Happening | None:
        """What the event means for the main conversation."""
        session = agent.session
        turn = session.turn
        if event.subagent and event.happening not in ABOUT_TOOLS:
            return Happening.ANSWERED if event.happening in _ENDINGS else None
        if not turn or event.subagent:
            return event.happening
        is_same_turn = event.turn[:MAX_ID_CHARS] == turn.client_id
        if event.happening is Happening.STEPPED and event.turn and is_same_turn and turn.ending == "finished":
            return Happening.CONTINUED
        if event.happening is Happening.PROMPTED and session.is_in_turn and is_same_turn:
            is_repeat = time.time() < turn.started_at + REPEAT_SECONDS and self._kept(event.text) == turn.prompt
            if is_repeat or event.turn:  # the person may add to a turn that goes on
                return None
        return event.happening

    def _apply(self, agent: Agent, event: SessionEvent, at: float, *, is_told: bool) -> None:
        session = agent.session
        change = phases.change_for(session.phase, event.happening)
        dialog = None if change else self._dialog_after(session.dialog, event, at)
        has_changed = bool(change) or dialog != session.dialog
        session.dialog = dialog
        if change:
            session.phase = change.phase
            if change.ending:
                self._end_turn(agent, change.ending, event, is_told=is_told)
            if change.begins_turn:
                agent.last_step = ""  # it was the previous turn's
                agent.turn_id = self._turns.begin(agent, event.text)
                session.turn = Turn(agent.turn_id, self._kept(event.text), at, event.turn[:MAX_ID_CHARS])
            elif session.is_in_turn and session.turn:
                self._go_on(agent, session.turn, event)
            if change.phase == "gone":
                session.gone_at = time.time()
        elif is_told and event.happening in _ENDINGS and session.turn and not session.turn.was_end_told:
            self._end_turn(agent, _ENDINGS[event.happening], event, is_told=True)  # the records were quicker
            has_changed = True
        if has_changed:
            self._agents.save(agent)

    def _dialog_after(self, dialog: Dialog | None, event: SessionEvent, at: float) -> Dialog | None:
        if event.happening is Happening.ASKED:
            text = self._masking.start(_storable(event.text), KEPT_CHARS) or "A dialog is open"
            if dialog and dialog.text == text:
                return dialog
            return Dialog(text, at, _digest(event.command), event.subagent[:MAX_ID_CHARS])
        if not dialog or at < dialog.asked_at or event.happening is Happening.STARTED:
            return dialog
        # Tools and subagents run side by side, so another one's progress is no answer.
        if event.fields and event.subagent[:MAX_ID_CHARS] != dialog.subagent:
            return dialog
        is_about_another = event.command is not None and _digest(event.command) != dialog.command
        return dialog if event.happening is Happening.ANSWERED and is_about_another else None

    def _end_turn(self, agent: Agent, ending: TurnEnding, event: SessionEvent, *, is_told: bool) -> None:
        turn = agent.session.turn
        reply = event.text if event.happening in _ENDINGS else ""
        self._turns.end(agent, ending, reply or (turn.reply if turn else "") or None)
        agent.turn_id = None
        if turn:
            turn.reply = self._kept(reply) or turn.reply
            turn.ending = ending
            turn.ended_at = turn.ended_at or time.time()
            turn.was_end_told = is_told

    def _go_on(self, agent: Agent, turn: Turn, event: SessionEvent) -> None:
        if turn.ending:
            self._turns.reopen(turn.id)
        agent.turn_id = turn.id
        turn.client_id = event.turn[:MAX_ID_CHARS]
        turn.reply = self._kept(event.text) if event.happening is Happening.DELEGATED else ""
        turn.ending = None
        turn.ended_at = None

    def _kept(self, text: str) -> str:
        return self._masking.content(_storable(text.strip()))[:KEPT_CHARS]


def _storable(text: str) -> str:
    """With a margin, so that a secret across the cut is seen."""
    return text[: KEPT_CHARS + MARGIN_CHARS].encode(errors="replace").decode()


def _digest(command: str | None) -> str:
    return hashlib.sha256(command.strip().encode(errors="replace")).hexdigest()[:16] if command else ""
