"""How the dashboard starts an agent. The demo has its own way, so that it never starts a real client."""

import sys
from typing import NamedTuple

from ...core.keeper.protocol import Size
from ...core.places import Places
from .. import hosting

_SHELLGATE = [sys.executable, "-Pc", "import sys; from shellgate.tui.cli.main import main; sys.exit(main())"]
# What `setup` prints last may be something left to do, and the dashboard would cover it at once.
_THEN_WAIT = '"$@"; code=$?; printf "\\nPress enter to go on. "; read -r line; exit $code'


class Order(NamedTuple):
    client: str
    name: str | None
    branch: str | None


class Launcher:
    def clients(self) -> list[str]:
        return hosting.installed_clients()

    def start(self, places: Places, order: Order, size: Size) -> hosting.HostedAgent:
        """It blocks. `size` is that of the terminal that is about to attach."""
        return hosting.start_agent(places, order.client, order.name, order.branch, size=size)


def setup_command(places: Places, client: str) -> list[str]:
    """It shows the changes, and asks."""
    return ["sh", "-c", _THEN_WAIT, "sh", *_SHELLGATE, "setup", client, "--workspace", str(places.workspace)]
