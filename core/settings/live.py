"""The settings in force, kept in step with their files."""

import asyncio
import logging
from pathlib import Path
from typing import Protocol

from ..errors import Refusal
from ..loop.changes import Changes
from ..places import Places
from . import watching
from .loading import combine, read_layer, stamp_of

SETTLE_SECONDS = 0.05  # an editor that saves leaves the file empty or absent for a moment, which must loosen nothing
MAX_SETTLE_ROUNDS = 10

log = logging.getLogger(__name__)


class RuleFiles(Protocol):
    """The policy's `Rulebook`, whose files are followed along with the settings."""

    folder: str
    problems: dict[str, str]

    def stamps(self) -> object: ...
    def check(self) -> None: ...
    def catch_up(self) -> None: ...


class LiveSettings:
    def __init__(self, places: Places, rules: RuleFiles) -> None:
        """Refuses a broken file."""
        self._rules = rules
        self.changes = Changes()
        self.problems: dict[Path, str] = {}  # files that are broken now, whose last good content stays in force
        self._paths = (places.config, places.workspace_config)
        self._names = [*map(str, self._paths)]
        self._stamp = self._take_stamp()
        self._layers = {path: read_layer(path) for path in self._paths}
        rules.check()
        self._combine()

    async def catch_up(self) -> None:
        """Every call starts with this, so a rule holds from the moment it is saved, ahead of the watcher."""
        if (stamp := self._take_stamp()) == self._stamp:
            return
        for _ in range(MAX_SETTLE_ROUNDS):
            await asyncio.sleep(SETTLE_SECONDS)
            before, stamp = stamp, self._take_stamp()
            if stamp == before:
                break
        if stamp != self._stamp:
            self._stamp = stamp
            self._reload()

    async def watch(self) -> None:
        folders = [Path(self._rules.folder)]
        try:
            await watching.watch(self._paths, self.catch_up, folders)
        except OSError as error:
            log.warning("the settings cannot be watched (%s); changes will be seen at the next call", error)

    def _reload(self) -> None:
        self.problems = {}
        for path in self._paths:
            try:
                self._layers[path] = read_layer(path)
            except Refusal as refusal:
                self.problems[path] = str(refusal)
        self._rules.catch_up()
        self.problems |= {Path(path): problem for path, problem in self._rules.problems.items()}
        for problem in self.problems.values():
            log.error("%s The last good settings stay in force.", problem)
        self._combine()
        if not self.problems:
            log.info("settings reloaded")
        self.changes.announce()

    def _combine(self) -> None:
        self.loaded = combine(*self._layers.values())
        self.now = self.loaded.settings
        for warning in self.loaded.warnings:
            log.warning("%s", warning)

    def _take_stamp(self) -> list[object]:
        return [*map(stamp_of, self._names), self._rules.stamps()]
