"""Every agent of every workspace, those that need the person first."""

import os
from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.items import AgentView
from ...core.control.replies import Done
from ...core.control.requests import MAX_COMMENT_CHARS, Decide, Pause, Rename, Request, Tell
from ...core.wording.text import count, duration
from . import agent_lines, keymap
from .cards import command_lines
from .dialogs import Prompt
from .formats import MUTED, hints, one_line, plain, plain_lines, seconds_of, spread
from .full_screen import FullScreen, MainList
from .hosted import HostedAgents
from .hub import Located
from .leftovers_screen import LeftoversScreen
from .part import Part
from .review_screen import open_review
from .typing_guard import Deed
from .widgets import Document


class _Agents(MainList[Located]):
    item_height = 2
    empty = (
        " No agent is there. Press C to start one.",
        " One from another window shows here from its first prompt or call on.",
    )

    def __init__(self, now: Callable[[], float], on_pick: Callable[[], None]) -> None:
        super().__init__(on_pick)
        self._now = now

    def draw(self, item: Located, width: int) -> Sequence[Content]:
        agent = item.agent
        look = agent_lines.look_of(agent)
        place = os.path.basename(agent.workspace) + (f" ({agent.branch})" if agent.branch else "")
        client = "" if agent.client == agent.name else f" · {agent.client}"
        hosted = " · hosted" if agent.is_hosted else ""
        name = plain(agent.name, "bold") + plain(f"  {place}{client}{hosted}", MUTED)
        head = spread(Content.styled(f"{look.sign} ", look.style) + name, plain(look.word, look.style), width)
        remarks = plain(" · ".join(agent.remarks) or self._time(agent), MUTED)
        gist = agent_lines.gist(agent, max(width - remarks.cell_length - 4, 2))
        return [head, spread(Content("  ") + gist, remarks, width)]

    def _time(self, agent: AgentView) -> str:
        if agent.state == "working" and agent.turn_started_at and not agent.ending:
            return f"for {duration(self._now() - seconds_of(agent.turn_started_at))}"
        return f"{duration(self._now() - seconds_of(agent.last_at))} ago"


class AgentsScreen(FullScreen):
    DEFAULT_CSS = """
    AgentsScreen .details { height: auto; max-height: 45%; }
    """

    def __init__(
        self, part: Part, hosted: HostedAgents, go: Callable[[Located], object], start: Located | None = None
    ) -> None:
        self._part = part
        self._hosted = hosted
        self._go = go
        self._start = start
        self.agents = _Agents(part.hub.now, self._show_details)
        self.details = Document(hang=2, classes="details")
        super().__init__(keymap.AGENTS, self.agents)

    def compose(self) -> ComposeResult:
        yield self.agents
        yield self.details
        yield self.footer

    def on_mount(self) -> None:
        self.update()
        self.set_interval(1, self.agents.refresh)

    def update(self, to_select: Located | None = None) -> None:
        """The selection stays with its agent. One moves only when it starts or stops needing the person, or goes."""
        listed = sorted(self._part.hub.agents, key=lambda one: (agent_lines.urgency(one.agent.state), one.agent.since))
        kept = to_select or self.agents.selected or self._start
        self.agents.show(
            listed, next((n for n, one in enumerate(listed) if kept and one.identity == kept.identity), None)
        )
        title = count(len(listed), "agent")
        if waiting := sum(one.agent.needs_person for one in listed):
            title += f" · {waiting} waiting for you"
        self.agents.border_title = plain(title)
        self._show_details()

    def deed_of(self, event: events.Key) -> Deed | None:
        if not (chosen := self.agents.selected):
            return None
        agent = chosen.agent
        deeds = {
            "p": Deed(f"{'resume' if agent.paused else 'pause'} {agent.name}", lambda: self._toggle(chosen)),
            "m": Deed("ask for a message", lambda: self._tell(chosen)),
            "n": Deed("ask for a name", lambda: self._rename(chosen)),
        }
        if agent.can_resume:
            deeds["b"] = Deed(f"bring back {agent.name}", lambda: self._hosted.resume(chosen))
        if agent.held:
            deeds["r"] = Deed(f"reject {count(len(agent.held), 'call')}", lambda: self._reject(chosen), decides=True)
        return deeds.get(event.key)

    def action_go(self) -> None:
        chosen = self.agents.selected
        if chosen and _is_to_enter(chosen.agent):
            self._hosted.enter(chosen)
        else:
            self.action_show()

    def action_show(self) -> None:
        if chosen := self.agents.selected:
            self.dismiss()
            self._go(chosen)

    def action_start(self) -> None:
        self._hosted.offer_to_start()

    def action_end(self) -> None:
        if chosen := self.agents.selected:
            self._hosted.offer_to_end(chosen)
        else:
            self._say_none_is_there()

    def action_resume(self) -> None:
        if chosen := self.agents.selected:
            self._hosted.resume(chosen)
        else:
            self._say_none_is_there()

    def action_review(self) -> None:
        if chosen := self.agents.selected:
            open_review(self._part, chosen.link, chosen.agent.name)
        else:
            self._say_none_is_there()

    def action_leftovers(self) -> None:
        self.app.push_screen(LeftoversScreen(self._part))

    def action_reject(self) -> None:
        self._part.confirm("No call of this agent is held. Press p to pause it.")

    def action_page_down(self) -> None:
        (self.details if self.details.max_scroll_y else self.agents).action_page_down()

    def action_page_up(self) -> None:
        (self.details if self.details.max_scroll_y else self.agents).action_page_up()

    def _say_none_is_there(self) -> None:
        self._part.confirm("No agent is there.")

    action_pause = action_tell = action_rename = _say_none_is_there  # with an agent, `deed_of` takes these keys

    def _show_details(self) -> None:
        chosen = self.agents.selected
        self.details.display = bool(chosen)
        if not chosen:
            return
        agent = chosen.agent
        self.details.border_title = plain("Held until you resume it" if agent.held else agent.name)
        self.details.border_subtitle = _keys_for(agent, chosen.link.notices.preferences.leave_key)
        lines = _held_lines(agent) or _turn_lines(agent)
        if lines != self.details.lines:
            self.details.show(lines)
            self.details.action_home()

    def _tell(self, chosen: Located) -> None:
        def tell(text: str) -> None:
            now = next((one for one in self._part.hub.agents if one.identity == chosen.identity), chosen)
            if text.strip():
                self._send(now, Tell(name=now.agent.name, text=text), agent_lines.arrival(now.agent))

        agent = chosen.agent
        intro = [plain(f"{agent.name} {agent_lines.arrival(agent)}.", MUTED)]
        self.app.push_screen(Prompt(f"A message for {agent.name}", "send", tell, intro, limit=MAX_COMMENT_CHARS))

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


def _is_to_enter(agent: AgentView) -> bool:
    """A card, or a prompt in a shell, is answered in the dashboard and not on the client's screen."""
    return agent.is_hosted and agent.state != "needs-approval" and not agent_lines.waits_in_shell(agent)


def _keys_for(agent: AgentView, leave_key: str) -> Content | None:
    if agent.held:
        return hints(("p", "resume"), ("r", "reject"), ("pgup pgdn", "scroll"))
    keys = [("p", "resume")] if agent.paused else []
    if _is_to_enter(agent):
        keys += [("enter", "attach"), (leave_key, "comes back")]
    if agent.is_hosted:
        keys += [("o", "watch"), ("x", "end")]
    if agent.can_resume:
        keys.append(("b", "bring back"))
    return hints(*keys) if keys else None


def _held_lines(agent: AgentView) -> list[Content]:
    """All of them, since `p` lets them all run."""
    lines: list[Content] = []
    for call in agent.held:
        lines += command_lines(call.command, [])
        if call.cwd:
            lines.append(plain(f"  in {call.cwd}", MUTED))
    return lines


def _turn_lines(agent: AgentView) -> list[Content]:
    """What it was asked, its last step, and what it waits for or has answered."""
    lines = [agent_lines.prompt_line(agent.prompt, "bold")] if agent.prompt else []
    if agent.last_step and agent.last_step != agent.waiting_for:
        lines.append(Content.styled("Last step: ", MUTED) + one_line(agent.last_step))
    if agent.waiting_for:
        is_elsewhere = agent.asks_in_client and not agent.is_hosted
        where = "Answer it in its own window:" if is_elsewhere else "It waits here; enter goes there:"
        lines += [Content.styled(where, MUTED), *plain_lines(agent.waiting_for, "$text-warning")]
    elif agent.ending and agent.reply:
        lines += plain_lines(agent.reply)
    return lines or [Content.styled("It has done nothing yet.", MUTED)]
