"""All the user's running workspaces, one of which is in view."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...core.control.events import Event
from ...core.control.items import AgentView, CardView, ShellView
from ...core.control.requests import Request, Subscribe
from ...core.places import Places
from .link import Link

SCAN_SECONDS = 2.0


class Inbound(NamedTuple):
    """A card, and the workspace that it is from."""

    link: Link
    card: CardView


class Located(NamedTuple):
    """An agent, and the workspace that it is in."""

    link: Link
    agent: AgentView

    @property
    def identity(self) -> tuple[str, str]:
        """It stays through a change of name."""
        return self.agent.workspace, self.agent.since


class Hub:
    def __init__(self, places: Places, clock: Callable[[], float] = time.time) -> None:
        self.places, self.now = places, clock
        self.on_news: Callable[[Link, Event | None], object] = lambda *_: None
        self.on_refusal: Callable[[str], object] = lambda _: None
        self.current = self._link(places.control_socket)
        self.current.in_view = True
        self._links = {places.control_socket: self.current}
        self.first_links: list[Link] = []  # those that were found at the start

    @property
    def links(self) -> list[Link]:
        return [link for link in self._links.values() if link.connected]

    @property
    def inbox(self) -> list[Inbound]:
        return [Inbound(link, card) for link in self.links for card in link.cards.cards]

    @property
    def agents(self) -> list[Located]:
        return [Located(link, agent) for link in self.links for agent in link.agents.agents]

    @property
    def password_prompts(self) -> list[tuple[Link, ShellView]]:
        return [(link, shell) for link in self.links for shell in link.shells.shells if shell.secret_input]

    def places_of(self, link: Link) -> Places:
        return Places(Path(link.workspace), self.places.home) if link.workspace else self.places

    def owner_of(self, shell: ShellView | None) -> Located | None:
        """The hosted agent whose own screen this is, in the workspace in view."""
        owners = (agent for agent in self.current.agents.agents if shell and agent.screen_id == shell.id)
        return next((Located(self.current, agent) for agent in owners), None)

    def tell(self, request: Request, link: Link | None = None) -> None:
        (link or self.current).tell(request, self.on_refusal)

    def look_away(self) -> None:
        """Until the next `switch`, the daemon sends no screen or log, and knows that nobody sees its cards."""
        self.current.in_view = False
        self.tell(Subscribe(in_view=False))

    def switch(self, link: Link) -> None:
        self.look_away()
        self.current, link.in_view, link.restarted = link, True, False
        self.on_news(link, None)
        self.tell(Subscribe(in_view=True))

    async def run(self, *, other_workspaces: bool = True) -> None:
        tasks: dict[Path, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                found = self.places.control_sockets() if other_workspaces else []
                sockets = {self.places.control_socket, self.current.socket, *found}
                for socket in sockets - tasks.keys():
                    link = self._links.setdefault(socket, self._link(socket))
                    tasks[socket] = group.create_task(link.keep_connected())
                for socket in [gone for gone in tasks.keys() - sockets if not self._links[gone].connected]:
                    tasks.pop(socket).cancel()
                    del self._links[socket]
                self.first_links = self.first_links or [*self._links.values()]
                await asyncio.sleep(SCAN_SECONDS)

    def _link(self, socket: Path) -> Link:
        return Link(socket, lambda link, event: self.on_news(link, event))
