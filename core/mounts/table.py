"""The mounted servers, kept in step with the settings."""

import asyncio
import time
from typing import TYPE_CHECKING, Any

from ..loop.changes import Changes
from ..processes.host import CommandHost

if TYPE_CHECKING:
    from .mount import Mount

SEPARATOR = "__"
LIST_WAIT_SECONDS = 3.0  # from its mounting on, a list of tools waits this long for a server that is starting


class Mounts:
    def __init__(self, host: CommandHost) -> None:
        self.all: dict[str, Mount] = {}
        self.changes = Changes()
        self._host = host
        self._tasks: dict[Mount, asyncio.Task[None]] = {}
        self.changes.listeners.add(host.changes.announce)
        host.settings.changes.listeners.add(self.follow_settings)

    def follow_settings(self) -> None:
        wanted = {name: server for name, server in self._host.settings.now.servers.items() if not server.disabled}
        for name, mount in tuple(self.all.items()):
            if wanted.get(name) != mount.settings:
                mount.is_removed = True
                self._tasks[self.all.pop(name)].cancel()
        for name in wanted.keys() - self.all.keys():
            self._mount(name)
        self.changes.announce()

    def describe(self) -> list[dict[str, Any]]:
        return [
            {**tool, "name": f"{server_id}{SEPARATOR}{name}"}
            for server_id, mount in sorted(self.all.items())
            for name, tool in mount.tools.items()
            if self.owner(f"{server_id}{SEPARATOR}{name}") is mount
        ]

    def owner(self, tool_name: str) -> "Mount | None":
        owners = [mount for mount in self.all.values() if tool_name.startswith(mount.id + SEPARATOR)]
        return max(owners, key=lambda mount: len(mount.id), default=None)

    async def until_listed(self) -> None:
        """Many clients ask for the tools once, just as the daemon starts."""
        for mount in tuple(self.all.values()):
            await self.until_started(mount, mount.mounted_at + LIST_WAIT_SECONDS - time.monotonic())

    async def until_started(self, mount: "Mount", seconds: float) -> None:
        await self.changes.until(lambda: mount.state != "starting" or mount.is_removed, seconds)

    async def close(self) -> None:
        self._host.settings.changes.listeners.discard(self.follow_settings)
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _mount(self, name: str) -> None:
        from .mount import Mount  # a daemon without servers need not load an HTTP client

        async def take_over(earlier: list[asyncio.Task[None]]) -> None:
            if earlier:  # they may hold a port or a lock until they have ended
                await asyncio.wait(earlier)
            await mount.keep_up()

        mount = self.all[name] = Mount(name, self._host.settings.now.servers[name], self._host, self.changes)
        earlier = [task for other, task in self._tasks.items() if other.id == name]
        self._tasks[mount] = task = self._host.start_task(take_over(earlier))
        task.add_done_callback(lambda _: self._tasks.pop(mount))
