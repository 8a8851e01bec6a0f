"""What every pane shares: the hub, and a way to ask the daemon without holding up the keyboard."""

from collections.abc import Callable

from textual.widget import Widget

from ...core.control.client import Expected
from ...core.control.requests import Request
from ...core.errors import Refusal
from ...core.wording.text import visible
from .hub import Hub
from .link import Link


class Part(Widget):
    hub: Hub

    def ask(
        self,
        request: Request,
        expected: type[Expected],
        then: Callable[[Expected], object],
        *,
        link: Link | None = None,
    ) -> None:
        async def wait() -> None:
            try:
                reply = await (link or self.hub.current).ask(request, expected)
            except Refusal as refusal:
                self.hub.on_refusal(str(refusal))
            else:
                then(reply)

        self.run_worker(wait())

    def confirm(self, text: str) -> None:
        """Says for a moment what has been done."""
        self.app.clear_notifications()
        self.notify(visible(text), timeout=3, markup=False)

    @property
    def workspace(self) -> str:
        return self.hub.current.workspace or str(self.hub.places.workspace)

    def action_copy(self) -> None:
        """Copies what the pane has in view."""

    def back(self) -> bool:
        """Undoes one thing for escape, and says whether there was one."""
        return False
