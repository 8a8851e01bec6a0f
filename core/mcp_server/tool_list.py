"""The tools that clients are offered: shellgate's own and the mounted ones, less those that are disabled."""

from collections.abc import AsyncIterator
from typing import Any

from ..mounts.table import Mounts
from ..settings.live import LiveSettings
from ..tools import catalogue


class ToolList:
    def __init__(self, settings: LiveSettings, mounts: Mounts) -> None:
        self._settings, self._mounts = settings, mounts

    @property
    def disabled(self) -> list[str]:
        return self._settings.now.tools.disabled

    def now(self) -> list[dict[str, Any]]:
        return catalogue.describe(self._settings.now, self._mounts.describe())

    async def when_listed(self) -> list[dict[str, Any]]:
        await self._settings.catch_up()
        await self._mounts.until_listed()
        return self.now()

    def mounted_schema(self, name: str) -> dict[str, Any] | None:
        return next((tool["inputSchema"] for tool in self._mounts.describe() if tool["name"] == name), None)

    async def changes(self) -> AsyncIterator[None]:
        """Yields whenever the list is no longer what it was."""
        listed = self.now()
        async for _ in self._mounts.changes.each():  # which also follow the settings
            before, listed = listed, self.now()
            if listed != before:
                yield
