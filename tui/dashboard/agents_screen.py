"""Every agent of every workspace, those that need the person first."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.items import AgentView, HeldCall
from ...core.control.replies import Done
from ...core.control.requests import MAX_COMMENT_CHARS, Decide, Pause, Rename, Request, Tell
from ...core.wording.text import count
from . import keymap
from .cards import command_lines
from .dialogs import Prompt
from .formats import MUTED, duration, hints, plain, spread
from .full_screen import FullScreen, MainList
from .link import Link
from .part import Part
from .typing_guard import Deed
from .widgets import Document

_STATES = {
    "needs-approval": ("!", "needs approval", "bold $text-warning"),
    "needs-input": ("?", "waits for input", "bold $text-warning"),
    "paused": ("‖", "paused", "bold $text-accent"),
    "working": ("●", "working", "$text-primary"),
    "idle": ("○", "idle", MUTED),
}


class Located(NamedTuple):
    link: Link
    agent: AgentView

    @property
    def identity(self) -> tuple[str, str]:
        """It stays through a change of name."""
        return self.agent.workspace, self.agent.since


class _Agents(MainList[Located]):
    item_height = 2
    empty = (" No agent is there. One shows here from its first call on.",)

    def __init__(self, now: Callable[[], float], on_pick: Callable[[], None]) -> None:
        super().__init__(on_pick)
        self._now = now

    def draw(self, item: Located, width: int) -> Sequence[Content]:
        agent = item.agent
        glyph, state, style = _STATES[agent.state]
        place = os.path.basename(agent.workspace) + (f" ({agent.branch})" if agent.branch else "")
        client = "" if agent.client == agent.name else f" · {agent.client}"
        head = Content.assemble((f"{glyph} ", style), plain(agent.name, "bold"), plain(f"  {place}{client}", MUTED))
        ago = f"{duration(self._now() - datetime.fromisoformat(agent.last_at).timestamp())} ago"
        colour = "$text-warning" if agent.needs_person else "$text-accent" if agent.held else ""
        step = plain(f"  {agent.waiting_for or agent.last_step or ''}", colour)
        remarks = plain(" · ".join(agent.remarks) or ago, MUTED)
        return [spread(head, plain(state, style), width), spread(step, remarks, width)]


class AgentsScreen(FullScreen):
    def __init__(self, part: Part, go: Callable[[Located], object]) -> None:
        self._part, self._go, self.agents = part, go, _Agents(part.hub.now, self._show_held)
        self.held = Document(hang=2, classes="details")
        self._shown_held: list[HeldCall] = []
        super().__init__(keymap.AGENTS, self.agents)

    def compose(self) -> ComposeResult:
        yield self.agents
        yield self.held
        yield self.footer

    def on_mount(self) -> None:
        self.held.border_title = "Held until you resume it"
        self.held.border_subtitle = hints(("pgup pgdn", "scroll"))
        self.update()
        self.set_interval(1, self.agents.refresh)

    def update(self) -> None:
        """The selection stays with its agent, and one moves only when it starts or stops needing the person."""
        found = (Located(link, agent) for link in self._part.hub.links for agent in link.agents.agents)
        listed = sorted(found, key=lambda one: (not one.agent.needs_person, one.agent.since, one.agent.name))
        kept = self.agents.selected
        self.agents.show(
            listed, next((n for n, one in enumerate(listed) if kept and one.identity == kept.identity), None)
        )
        waiting = sum(one.agent.needs_person for one in listed)
        self.agents.border_title = plain(count(len(listed), "agent") + f" · {waiting} waiting for you" * bool(waiting))
        self._show_held()

    def deed_of(self, event: events.Key) -> Deed | None:
        if not (chosen := self.agents.selected):
            return None
        agent = chosen.agent
        deeds = {
            "p": Deed(f"{'resume' if agent.paused else 'pause'} {agent.name}", lambda: self._toggle(chosen)),
            "m": Deed("ask for a message", lambda: self._tell(chosen)),
            "n": Deed("ask for a name", lambda: self._rename(chosen)),
        }
        if agent.held:
            deeds["r"] = Deed(f"reject {count(len(agent.held), 'call')}", lambda: self._reject(chosen), decides=True)
        return deeds.get(event.key)

    def action_go(self) -> None:
        if chosen := self.agents.selected:
            self.dismiss()
            self._go(chosen)

    def action_reject(self) -> None:
        self._part.confirm("No call of this agent is held. Press p to pause it.")

    def action_page_down(self) -> None:
        (self.held if self.held.display else self.agents).action_page_down()

    def action_page_up(self) -> None:
        (self.held if self.held.display else self.agents).action_page_up()

    def _say_none_is_there(self) -> None:
        self._part.confirm("No agent is there.")

    action_pause = action_tell = action_rename = _say_none_is_there  # with an agent, `deed_of` takes these keys

    def _show_held(self) -> None:
        """All of them, since `p` lets them all run."""
        held = self.agents.selected.agent.held if self.agents.selected else []
        self.held.display = bool(held)
        if held == self._shown_held:
            return
        self._shown_held = held
        lines: list[Content] = []
        for call in held:
            lines += [*command_lines(call.command, []), *[plain(f"  in {call.cwd}", MUTED)] * bool(call.cwd)]
        self.held.show(lines)

    def _tell(self, chosen: Located) -> None:
        def tell(text: str) -> None:
            if text.strip():
                self._send(chosen, Tell(name=chosen.agent.name, text=text), "gets it with its next result")

        self.app.push_screen(Prompt(f"A message for {chosen.agent.name}", "send", tell, limit=MAX_COMMENT_CHARS))

    def _rename(self, chosen: Located) -> None:
        def rename(name: str) -> None:
            if name:
                self._send(chosen, Rename(name=chosen.agent.name, new_name=name), f"is now {name}")

        self.app.push_screen(Prompt(f"A new name for {chosen.agent.name}", "rename", rename))

    def _reject(self, chosen: Located) -> None:
        for call in chosen.agent.held:
            request = Decide(call_id=call.call_id, approve=False, by="dashboard")
            self._send(chosen, request, "is told that you rejected it, and stays paused")

    def _toggle(self, chosen: Located) -> None:
        outcome = "goes on" if chosen.agent.paused else "is paused: its next calls wait"
        self._send(chosen, Pause(name=chosen.agent.name, paused=not chosen.agent.paused), outcome)

    def _send(self, to: Located, request: Request, outcome: str) -> None:
        self._part.ask(request, Done, lambda _: self._part.confirm(f"{to.agent.name} {outcome}."), link=to.link)
