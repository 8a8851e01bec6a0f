"""The daemon from start to stop."""

import asyncio
import gc
import logging
import os
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress

import uvloop

from ..agents.registry import PERSON
from ..control.build import this_build
from ..errors import Refusal
from ..gateway.switch import Gateway, http_server_of
from ..loop.changes import Changes
from ..loop.tasks import StartTask, Tasks, keep_doing
from ..origins import mark_of
from ..places import Places, make_private
from ..processes import room, sweep
from ..processes.children import Children
from ..processes.environment import Environments
from ..records.daemon_log import DaemonLog
from ..records.feed import Feed
from ..service.assembly import Service
from ..shells import saved
from .chores import all_chores
from .control_server import ControlServer
from .control_session import ControlSession
from .listener import Listener
from .lock import Lock
from .tool_server import ToolServer
from .upkeep import Upkeep

log = logging.getLogger(__name__)


def serve(
    places: Places,
    lock: Lock,
    environment: dict[str, str],
    on_ready: Callable[[], None],
    *,
    log_to_stderr: bool,
    for_clients: Environments,
) -> None:
    changes = Changes()
    daemon_log = DaemonLog(places, changes, echo=log_to_stderr)
    logging.getLogger().addHandler(daemon_log)
    # No line shows who wrote it, so these are off, as the logging manual advises for speed.
    logging._srcfile, logging.logThreads, logging.logProcesses, logging.logMultiprocessing = None, False, False, False
    logging.getLogger("mcp.client").setLevel(logging.CRITICAL)  # a mount says what went wrong, once
    logging.getLogger("shellgate").setLevel(logging.INFO)
    log.info("build: version=%s buildHash=%s builtAt=%s", *this_build())

    async def run() -> None:
        async with Tasks() as tasks:
            daemon = Daemon(places, lock, environment, for_clients, changes, daemon_log.feed, Children(), tasks.start)
            daemon_log.mask_with(daemon.service.host.masking.text)
            await daemon.run(on_ready)

    try:
        uvloop.run(run())
    except (Refusal, OSError) as error:
        log.error("start failed: %s", error)
        raise
    except Exception:
        log.exception("uncaught exception; the daemon ends")
        raise


class Daemon:
    def __init__(
        self,
        places: Places,
        lock: Lock,
        environment: dict[str, str],
        for_clients: Environments,
        changes: Changes,
        log_feed: Feed,
        children: Children,
        start_task: StartTask,
    ) -> None:
        self.places = places
        self.stop_reason: asyncio.Future[str] = asyncio.Future()
        self.upkeep = upkeep = Upkeep(places, lock, self._make_way)
        self.service = service = Service(
            places, environment, for_clients, changes, log_feed, children, start_task, upkeep.restore, upkeep.check
        )
        upkeep.keep(places.state_file("shutdown"), service.journal.rewrite)
        upkeep.keep(places.state_file("shells"), service.pool.roster.save)
        upkeep.keep(places.state_file("marks"), service.host.marks.save)
        upkeep.keep(places.state_file("owners"), service.host.owners.save)
        upkeep.keep(places.saved_shells, service.pool.save_all)
        upkeep.keep(places.agents, service.agents.save_all)
        upkeep.keep(places.history, service.timeline.start_anew)

    async def run(self, on_ready: Callable[[], None]) -> None:
        service, loop = self.service, asyncio.get_running_loop()
        if service.journal.read().entries:  # what those calls printed is about to be recorded
            await service.hiding.prepare(PERSON)
        self.recover()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self.stop, number.name)
        loop.add_signal_handler(signal.SIGURG, self.upkeep.restore)
        await service.timeline.start()
        service.mounts.follow_settings()
        gateway = Gateway(
            places=self.places, settings=service.settings, presence=service.presence, new_server=http_server_of(service)
        )
        await gateway.start()
        tools = ToolServer(
            mcp=service.mcp,
            hooks=service.hooks,
            presence=service.presence,
            restore_files=self.upkeep.restore,
            on_start=service.agreement.note_start,
        )
        listeners = self._listen(tools, gateway)
        chores = all_chores(service=service, is_live=self.is_live, stop=self.stop)
        async with Tasks() as tasks:
            for chore in (*chores, tools.announce_tool_changes, gateway.follow_settings):
                tasks.start(keep_doing(chore))
            log.info("started for %s, pid %d", self.places.workspace, os.getpid())
            gc.freeze()  # the collector need not walk the imported libraries again and again
            on_ready()
            log.info("stopping: %s", await self.stop_reason)
            for listener in listeners:
                listener.close()
        await self.end_everything()
        await gateway.close()
        log.info("stopped")

    def recover(self) -> None:
        """Takes up what the last daemon left, and clears away the rest."""
        service, marks = self.service, self.service.host.marks
        service.interruptions.recover(service.journal, service.audit, service.pool.roster.earlier_marks)
        service.agents.recover(service.settings.now.logs.keep_days)
        service.hosted.recover()
        service.host.owners.recover(service.agents.all.values())
        marks.keep_only(mark_of(process) or 0 for process in sweep.in_blocks(marks.blocks))
        saved.remove_older_than(self.places.saved_shells, service.settings.now.logs.keep_days)
        for folder in (self.places.outputs, self.places.shell_files):
            shutil.rmtree(folder, ignore_errors=True)
            make_private(folder)

    async def is_live(self) -> bool:
        """A call, a dashboard, or anything that still runs beside the shells themselves."""
        service = self.service

        def is_in_use() -> bool:
            return bool(service.pipeline.open or service.presence.dashboards)

        if is_in_use() or await service.leftovers.all():
            return True
        idle = (shell.process for shell in service.pool.shells.values() if shell.process and not shell.running)
        shells = {pid for process in idle for pid in process.own_pids}
        servers = {mount.mark for mount in service.mounts.all.values()}
        marked = await asyncio.to_thread(sweep.marked_below_daemon, servers)
        return is_in_use() or any(process.pid not in shells for process in marked)

    def stop(self, reason: str) -> None:
        if not self.stop_reason.done():
            self.stop_reason.set_result(reason)

    async def end_everything(self) -> None:
        service = self.service
        if is_the_only_one := self.upkeep.lock.is_in_place:  # or else the files may be another daemon's
            for socket in (self.places.control_socket, self.places.tool_socket):
                with suppress(OSError):
                    socket.unlink()
        await service.pipeline.interrupt_all()
        if is_the_only_one:
            service.agents.save_last_steps()
            service.agreement.save()
        for shell in service.pool.shells.values():
            if is_the_only_one:
                shell.save()
            shell.retire()
        await service.mounts.close()
        await service.timeline.close()
        await asyncio.to_thread(sweep.end, sweep.in_own_sessions_below_daemon)
        service.host.children.reap()
        if is_the_only_one:
            self._remove_files()
        with suppress(OSError):
            service.audit.catch_up()

    def _listen(self, tools: ToolServer, gateway: Gateway) -> list[Listener]:
        service, places = self.service, self.places
        control = ControlServer(
            places=places,
            settings=service.settings,
            restore_files=self.upkeep.restore,
            new_session=lambda writer: ControlSession(service=service, gateway=gateway, stop=self.stop, writer=writer),
        )
        sockets = (
            (places.control_socket, control.serve, control.refusal, room.SPARE_AFTER_PEOPLE),
            (places.tool_socket, tools.serve, tools.refusal, room.SPARE_AFTER_AGENTS),
        )
        listeners = [Listener(places, *socket, service.start_task) for socket in sockets]
        for listener in listeners:
            listener.listen()
            self.upkeep.sockets.append(listener.renew)
        return listeners

    def _remove_files(self) -> None:
        for folder in (self.places.shell_files, self.places.temp):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            for path in self.places.outputs.iterdir():
                if path.stem.removesuffix("-stderr") not in self.service.journal.open:  # the next start shows those
                    path.unlink()
            self.places.outputs.rmdir()

    def _make_way(self, reason: str) -> None:
        self.service.journal.open.clear()  # the file is the other daemon's
        self.stop(reason)
