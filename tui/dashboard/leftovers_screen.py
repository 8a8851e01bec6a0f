"""What agents have left running, in every workspace."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.leftovers import GetLeftovers, LeftoverList, LeftoverView, StopLeftover
from ...core.control.replies import Done
from ...core.wording.text import duration
from . import keymap
from .formats import MUTED, plain, spread
from .full_screen import FullScreen, MainList
from .link import Link
from .part import Part
from .typing_guard import Deed

REFRESH_SECONDS = 2.0


class _Located(NamedTuple):
    link: Link
    leftover: LeftoverView


class _Leftovers(MainList[_Located]):
    item_height = 2
    empty = (" No agent has left anything running.",)

    def draw(self, item: _Located, width: int) -> Sequence[Content]:
        leftover = item.leftover
        ports = " ".join(f":{port}" for port in leftover.ports)
        about = f"  {leftover.agent} in {os.path.basename(leftover.workspace)} · pid {leftover.pid}"
        return [
            spread(plain(leftover.command, "bold"), plain(ports, "bold $text-success"), width),
            spread(plain(about, MUTED), plain(duration(leftover.age_seconds), MUTED), width),
        ]


class LeftoversScreen(FullScreen):
    def __init__(self, part: Part) -> None:
        self._part = part
        self._found: dict[Link, list[LeftoverView]] = {}
        self._has_lost_selection = False
        self.leftovers = _Leftovers(self._note_pick)
        super().__init__(keymap.LEFTOVERS, self.leftovers)

    def compose(self) -> ComposeResult:
        yield self.leftovers
        yield self.footer

    def on_mount(self) -> None:
        self.leftovers.border_title = "Left running"
        self._load()
        self.set_interval(REFRESH_SECONDS, self._load)

    def deed_of(self, event: events.Key) -> Deed | None:
        chosen = self.leftovers.selected
        if event.key != "s" or not chosen:
            return None
        if self._has_lost_selection:
            return Deed("", self._say_it_has_ended)
        return Deed(f"stop process {chosen.leftover.pid}", partial(self._stop, chosen), decides=True)

    def action_stop(self) -> None:
        """With a process selected, `deed_of` takes the key."""
        self._part.confirm("Nothing is left running.")

    def _note_pick(self) -> None:
        self._has_lost_selection = False

    def _say_it_has_ended(self) -> None:
        self._has_lost_selection = False
        self._part.confirm("The process that was selected has ended. Press s again to stop the one that is now.")

    def _load(self) -> None:
        links = [link for link in self._part.hub.links if link.connected]
        self._found = {link: self._found.get(link, []) for link in links}
        for link in links:
            self._part.ask(GetLeftovers(), LeftoverList, partial(self._show, link), link=link)

    def _show(self, link: Link, reply: LeftoverList) -> None:
        """The selection stays with its process, so that a key never stops one that has just moved under it."""
        if not self.is_attached:
            return
        self._found[link] = reply.leftovers
        listed = [_Located(link, leftover) for link, found in self._found.items() for leftover in found]
        listed.sort(key=lambda one: (one.leftover.birth, one.leftover.pid))
        pids = [one.leftover.pid for one in listed]
        selected = self.leftovers.selected
        if selected and selected.leftover.pid not in pids:
            self.leftovers.show(listed)
            self._has_lost_selection = True
        else:
            self.leftovers.show(listed, pids.index(selected.leftover.pid) if selected else 0)

    def _stop(self, chosen: _Located) -> None:
        def tell(_: Done) -> None:
            self._part.confirm(f"Stopped {chosen.leftover.command}")
            self._load()

        request = StopLeftover(pid=chosen.leftover.pid, birth=chosen.leftover.birth)
        self._part.ask(request, Done, tell, link=chosen.link)
