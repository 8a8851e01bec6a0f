"""The main screen. It composes the panes, and routes keys and the daemons' news to them."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget

from ...core.control.events import AgentsHere, Cards, Event, Frame, InterruptedList, LogLines, Notices, Released, Shells
from ...core.errors import Refusal
from ...core.places import Places
from ..asking import start_daemon
from . import keymap
from .agent_lines import waits_in_shell
from .agents_bar import AgentsBar
from .agents_screen import AgentsScreen
from .approvals_pane import ApprovalsPane
from .bars import Banner, KeyBar, TopBar, no_shell, welcome
from .cards_screen import CardsScreen
from .formats import hints
from .hosted import HostedAgents
from .hub import Hub, Located
from .interrupted_pane import InterruptedPane
from .keymap import Key
from .launcher import Launcher
from .leftovers_screen import LeftoversScreen
from .lending import Lender
from .link import Link
from .log_pane import LogPane
from .menus import ServersDialog, help_dialog, palette_dialog, workspaces_dialog
from .part import Part
from .shells_pane import ShellsPane
from .stage import Stage, is_running
from .timeline import Timeline
from .typing_guard import Deed
from .undo_preview import offer_undo
from .widgets import Document

ROOMY_ROWS = 23  # beside the agents' lines: enough for a terminal, a card and the log


class Board(Screen[None], inherit_bindings=False):
    BLANK = True
    DEFAULT_CSS = """
    Board #middle { height: 1fr; }
    Board #side { width: 30%; min-width: 30; max-width: 52; }
    Board #aside { height: 1fr; }
    Board.-asking LogPane.pane:focus { height: 30%; }
    Board.-holding .pane:focus { border: round $foreground 22%; border-title-color: $text; }
    Board.-bare #middle { layout: vertical; }
    Board.-bare #side { width: 100%; max-width: 100%; height: 2; }
    Board #shells.-empty, Board #approvals.-empty, Board #interrupted.-empty, Board #log.-empty,
    Board.-cramped #log:blur {
        height: 1; min-height: 1; border-bottom: none;
    }
    Board.-zoomed #side, Board.-zoomed #log, Board.-zoomed #agents-bar { display: none; }
    Board.-zoomed #approvals { display: none; }
    Board.-zoomed.-asking #approvals { display: block; }
    """

    def __init__(self, hub: Hub, lender: Lender, launcher: Launcher) -> None:
        super().__init__(id="board")
        self.hub = hub
        self.stage = Stage(lambda shell_id: self.shells.pin(shell_id))
        self.shells, self.approvals = ShellsPane(self.stage, self.reconcile), ApprovalsPane()
        # In the terminal's place: the welcome, or an interrupted call.
        self.aside = Document(id="aside", classes="pane")
        self.aside.can_focus = False
        self.interrupted, self.log_pane = InterruptedPane(self.aside, self.reconcile), LogPane()
        self.top, self.banner, self.keys = TopBar(), Banner(), KeyBar(self.run)
        self.agents_bar = AgentsBar(self._open_agent, self._make_room_for_card)
        self.hosted = HostedAgents(self.shells, lender, launcher, self._come_back_from)
        self._panes: list[Part] = [self.shells, self.approvals, self.interrupted, self.log_pane]
        self._shown_link, self._has_had_shells = hub.current, False
        for part in (*self._panes, self.stage, self.top, self.banner, self.agents_bar):
            part.hub = hub

    def compose(self) -> ComposeResult:
        yield self.top
        yield self.banner
        yield self.agents_bar
        with Horizontal(id="middle"):
            yield Vertical(self.shells, self.interrupted, id="side")
            yield Vertical(self.stage, self.aside, self.approvals)
        yield self.log_pane
        yield self.keys

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self._tick, pause=True)
        self.log_pane.update()
        self.hear(self.hub.current, None)

    @property
    def pane(self) -> Part:
        return self.focused if isinstance(self.focused, Part) else self.shells

    def hear(self, link: Link, event: Event | None) -> None:
        if event is None or isinstance(event, Cards):
            self.approvals.update()
        if event is None and link.connected:
            self.agents_bar.load_news(link)
        if isinstance(event, AgentsHere | Cards | None):
            self.agents_bar.update()
        for screen in self.app.screen_stack:
            is_for_agents = isinstance(screen, AgentsScreen) and isinstance(event, AgentsHere | None)
            if isinstance(screen, AgentsScreen | CardsScreen) and (is_for_agents or isinstance(event, Cards | None)):
                screen.update()
        if link is self.hub.current:
            self._hear_current(link, event)
            if isinstance(event, Notices | None) and isinstance(dialog := self.app.screen, ServersDialog):
                dialog.update(link.notices.servers)
        if not isinstance(event, Frame | LogLines):
            self.top.refresh()
            self.reconcile()

    def press(self, event: events.Key) -> bool:
        key = self._key_for(event)
        if event.is_printable and not (key and key.leaves_card_listening):
            self.approvals.deafen()
        if key:
            self.run(key)
        return key is not None

    def deed_of(self, event: events.Key) -> Deed | None:
        key = self._key_for(event)
        if not (key and key.waits and event.is_printable and self.has(key.needs)):
            return None
        if key.is_for_card and not self.approvals.hears:
            return Deed("", self.approvals.say_too_soon, decides=True)
        return Deed(key.waits, lambda: self.run(key), decides=key.is_for_card)

    def show_coming(self, label: str) -> None:
        self.keys.about_to = label
        self.approvals.about_to = label if label in ("approve", "reject", "allow work branches") else ""
        self.keys.refresh()
        self.approvals.tick()

    def keep_view(self) -> Callable[[], None]:
        """Gives what puts it back as it is now."""
        pane, is_zoomed, as_grid, pinned = self.pane, self.has_class("-zoomed"), self.stage.as_grid, self.shells.pinned

        def put_back() -> None:
            self._go_to_pane(pane, is_zoomed=is_zoomed)
            self.stage.as_grid = as_grid
            self.shells.pin(pinned)
            self.approvals.deafen()

        return put_back

    def go_to(self, chosen: Located) -> None:
        """Shows what the agent waits for, else its own screen, else its latest shell."""
        link, agent = chosen
        if link is not self.hub.current:
            self.hub.switch(link)
        self._go_to_pane(self.shells)
        self.shells.pin(agent.shell_id if waits_in_shell(agent) else agent.screen_id or agent.shell_id)
        self.approvals.bring_up_card_of(agent.name)
        if agent.asks_in_client and not agent.is_hosted:
            self.shells.confirm(f"{agent.name} asks in its own window. Answer it there.")

    def run(self, key: Key) -> None:
        if not self.has(key.needs):
            self.app.clear_notifications()
            self.notify(keymap.NEEDS[key.needs], timeout=2)
            return
        name, action = key.action.split(".")
        target: Widget
        if name == "board":
            target = self
        elif name == "pane":
            target = self.pane
        else:
            target = self.query_one(f"#{name}")
        getattr(target, f"action_{action}")()
        self.reconcile()

    def has(self, need: str) -> bool:
        """Whether one of `keymap.NEEDS` is met."""
        return need in self._needs_met()

    def _needs_met(self) -> set[str]:
        shown, call = self.shells.selected, self.interrupted.selected
        shell = None if shown and shown.is_hosted else shown
        met = {
            "card": self.approvals.inbox,
            "branches": self.approvals.current and self.approvals.current.card.branches_offer,
            "cards": len(self.approvals.inbox) > 1,
            "shell": shell,
            "screen": shown,
            "hosted": self.stage.display and self.hub.owner_of(shown),
            "terminal": shell and self.stage.display and shell.has_terminal,
            "running": shell and shell.last and shell.last.exit_code is None,
            "search": self.stage.main.searched,
            "interrupted": call,
            "survivors": call and call.survivors,
            "again": self.interrupted.to_run_again,
            "entry": self.log_pane.items,
            "connected": self.hub.current.connected,
            "disconnected": not self.hub.current.connected,
            "workspaces": any(link is not self.hub.current for link in self.hub.links),
        }
        return {"", *(need for need, is_met in met.items() if is_met)}

    def reconcile(self) -> None:
        """Brings what depends on several panes up to date."""
        self.set_class(bool(self.approvals.inbox), "-asking")
        self.set_class(bool(self.stage.held), "-holding")
        self.set_class(not (self.shells.items or self.interrupted.items), "-bare")
        self._make_room_for_card()
        self._update_aside()
        if self.approvals.is_locked != bool(self.stage.held):
            self.approvals.is_locked = bool(self.stage.held)
            self.approvals.tick()
        self._update_keys()
        if self.approvals.inbox or any(is_running(shell) and not shell.is_hosted for shell in self.shells.items):
            self._ticker.resume()
        else:
            self._ticker.pause()  # no clock is on the screen

    def on_resize(self) -> None:
        self.agents_bar.update()
        self._make_room_for_card()

    def on_descendant_focus(self) -> None:
        if self.pane is not self.approvals and self.pane is not self.shells:
            self.remove_class("-zoomed")
        self.reconcile()

    def on_screen_resume(self) -> None:
        self.approvals.deafen()  # a card may have come while a dialog covered it
        self.reconcile()

    def on_screen_suspend(self) -> None:
        self.reconcile()

    def action_back(self) -> None:
        """Escape undoes one thing at a time, the innermost first."""
        if self.selections:
            self.clear_selection()
        elif self.stage.back() or (self.pane is not self.shells and self.pane.back()):
            pass
        elif self.has_class("-zoomed") or self.pane is not self.shells:
            self._go_to_pane(self.shells)
        elif self.agents_bar.back():
            pass
        elif self.stage.as_grid:
            self.action_grid()
        else:
            self.shells.back()

    def action_next_pane(self, steps: int = 1) -> None:
        self._go_to_pane(self._panes[(self._panes.index(self.pane) + steps) % len(self._panes)])

    def action_previous_pane(self) -> None:
        self.action_next_pane(-1)

    def action_zoom(self) -> None:
        self._go_to_pane(self.shells, is_zoomed=not self.has_class("-zoomed"))

    def action_grid(self) -> None:
        self.stage.as_grid = not self.stage.as_grid
        self.shells.update()

    def action_copy(self) -> None:
        if selected := self.get_selected_text():
            self.app.copy_to_clipboard(selected)
            self.clear_selection()
        else:
            self.pane.action_copy()

    def action_theme(self) -> None:
        self.app.theme = "light" if self.app.current_theme.dark else "dark"

    def action_palette(self) -> None:
        met = self._needs_met()
        keys = [key for key in self._keys_in_force() if key.needs in met]
        self.app.push_screen(palette_dialog(keys, self._run_chosen))

    def action_quit(self) -> None:
        self.app.exit()

    def action_help(self) -> None:
        self.app.push_screen(help_dialog())

    def action_workspaces(self) -> None:
        self.app.push_screen(workspaces_dialog(self.hub))

    def action_servers(self) -> None:
        self.app.push_screen(ServersDialog(self.hub.current.notices.servers))

    def action_agents(self) -> None:
        self.app.push_screen(AgentsScreen(self.shells, self.hosted, self.go_to))

    def action_start_agent(self) -> None:
        self.hosted.offer_to_start()

    def action_enter_agent(self) -> None:
        if owner := self.hub.owner_of(self.shells.selected):
            self.hosted.enter(owner)

    def action_end_agent(self) -> None:
        if owner := self.hub.owner_of(self.shells.selected):
            self.hosted.offer_to_end(owner)

    def action_leftovers(self) -> None:
        self.app.push_screen(LeftoversScreen(self.shells))

    def action_cards(self) -> None:
        self.agents_bar.back()
        self.app.push_screen(CardsScreen(self.shells))

    def action_timeline(self) -> None:
        self.agents_bar.back()
        self.app.push_screen(Timeline(self.shells))

    def action_undo(self) -> None:
        offer_undo(self.shells)

    def action_start_daemon(self) -> None:
        places = Places(Path(self.shells.workspace), self.hub.places.home)

        async def start() -> None:
            try:
                await asyncio.to_thread(start_daemon, places)
            except Refusal as refusal:
                self.hub.on_refusal(str(refusal))

        self.run_worker(start())

    def _make_room_for_card(self) -> None:
        """In a small window with several agents, the log shrinks to its title while a card waits."""
        rows = self.app.size.height - self.agents_bar.row_count
        self.set_class(bool(self.approvals.inbox) and rows < ROOMY_ROWS, "-cramped")

    def _come_back_from(self, left: Located | None) -> None:
        """The person is back where they came from, unless a card waits: then they are on it."""
        while self.hub.inbox and self.app.screen is not self:
            self.app.pop_screen()
        if left and self.app.screen is self:
            self.go_to(left)
        elif left and isinstance(self.app.screen, AgentsScreen):
            self.app.screen.update(left)
        self.approvals.deafen()

    def _open_agent(self, chosen: Located | None) -> None:
        if not self.stage.held:
            self.app.push_screen(AgentsScreen(self.shells, self.hosted, self.go_to, chosen))

    def _go_to_pane(self, pane: Part, *, is_zoomed: bool = False) -> None:
        """A list that is hidden with the focus would pass it to its neighbour, which ends the zoom."""
        self.set_class(is_zoomed, "-zoomed")
        self.set_focus(None if is_zoomed and pane is self.shells else pane)

    def _update_aside(self) -> None:
        details = self.interrupted.details() if self.pane is self.interrupted and not self.stage.held else []
        link = self.hub.current
        is_new = not (link.interrupted.calls or self._has_had_shells or (link.status and link.status.has_been_used))
        self._has_had_shells |= bool(self.shells.items)
        lines = details or ([] if self.shells.items else welcome(self.shells.workspace) if is_new else no_shell())
        self.aside.display, self.stage.display = bool(lines), not lines
        if lines and lines != self.aside.lines:
            self.aside.border_title = "Interrupted call" if details else "Welcome" if is_new else "Terminal"
            self.aside.border_subtitle = hints(("pgup pgdn", "scroll")) if details else None
            self.aside.show(lines)
            self.aside.action_home()

    def _update_keys(self) -> None:
        if self.app.screen is not self:
            self.keys.show([])  # the dialog's border has its own
        elif self.stage.held:
            self.keys.show([keymap.GIVE_BACK], "Every other key goes to the shell.")
        else:
            met = self._needs_met()
            self.keys.show([key for key in self._keys_in_force() if self._is_in_footer(key, met)])

    def _is_in_footer(self, key: Key, met: set[str]) -> bool:
        if key.action == "board.cards":
            return "cards" in met or any(one.expired_cards for link in self.hub.links for one in link.agents.agents)
        return bool(key.label) and key.needs in met

    def _key_for(self, event: events.Key) -> Key | None:
        return keymap.find(self.pane.id or "", event.key, self._needs_met())

    def _keys_in_force(self) -> list[Key]:
        return keymap.in_force(self.pane.id or "")

    def _run_chosen(self, key: Key) -> None:
        """A key chosen in the palette. It may not act on a card, which the palette has covered until now."""
        if key.is_for_card:
            self.notify(f"Check the card, then press {key.shown}.", timeout=3)
        else:
            self.run(key)

    def _hear_current(self, link: Link, event: Event | None) -> None:
        match event:
            case Frame():
                self.stage.show_frame(event)
            case LogLines():
                self.log_pane.add(event)
            case Released():
                self.stage.released(event)
            case Shells() | AgentsHere():  # a hosted agent's screen is listed with its state
                self.shells.update()
            case InterruptedList():
                self.interrupted.update()
            case Notices():
                self.banner.update()
            case None:
                self._start_afresh(link)

    def _start_afresh(self, link: Link) -> None:
        if link is not self._shown_link:
            self._shown_link = link
            self.log_pane.clear()
            self.approvals.redraw()
        if link.connected and link.restarted:
            self.notify("The daemon has restarted, and the dashboard has reconnected.", severity="warning")
        self.stage.reset()
        self.shells.pin(None)
        self.interrupted.update()
        self.banner.update()

    def _tick(self) -> None:
        self.approvals.tick()
        self.shells.refresh()
