"""What every shell and piped command needs from the daemon."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from .. import adapters
from ..errors import Refusal
from ..loop.changes import Changes
from ..loop.tasks import StartTask
from ..output.store import Output, OutputFolder
from ..places import Places
from ..policy import secret_arguments
from ..policy.rulebook import rulebook_of
from ..policy.zones import Zones
from ..records.masking import Masking
from ..sandbox.bounds import Bounds
from ..sandbox.bubblewrap import Bubblewrap
from ..secrets import placeholders
from ..secrets.committed import Committed
from ..secrets.known import Known
from ..settings.live import LiveSettings
from ..settings.model import Settings
from ..wording.advice import without_disabled
from .children import Children
from .environment import Environments, complete
from .identity import Client
from .marks import Marks
from .owners import Owners
from .profiles import Profile, find_profile

MAX_MOVED_FOLDERS = 100


@dataclass
class CommandHost:
    places: Places
    settings: LiveSettings
    environment: dict[str, str]
    children: Children
    outputs: OutputFolder
    changes: Changes  # anything that a dashboard lists
    start_task: StartTask
    for_clients: Environments
    _derived: tuple[Settings, Zones, Bounds | None] | None = None
    _moved: dict[str, str] = field(default_factory=dict)  # clients' folders, each with its usual name

    @cached_property
    def marks(self) -> Marks:
        return Marks(self.places)

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.places)

    @cached_property
    def bubblewrap(self) -> Bubblewrap:
        return Bubblewrap(self.environment)

    @cached_property
    def secrets(self) -> Known:
        state_file = self.places.state_file("secrets")
        committed = Committed(str(self.places.workspace), state_file, lambda: self.helper_environment, self.start_task)
        return Known(self.settings, lambda: self.zones, committed, self.start_task)

    @cached_property
    def masking(self) -> Masking:
        known = self.secrets
        return Masking(
            hide_known=lambda text: placeholders.hidden(known.table_for_records(), text),
            hide_arguments=partial(secret_arguments.hidden, rulebook_of(str(self.places.home))),
        )

    @property
    def zones(self) -> Zones:
        return self._derive()[1]

    @property
    def bounds(self) -> Bounds | None:
        """Those of the sandbox that the settings ask for."""
        return self._derive()[2]

    @property
    def helper_environment(self) -> dict[str, str]:
        """For the programs that the daemon runs for itself, which no sandbox confines."""
        bounds = self.bounds
        return {**self.environment, "PATH": bounds.trusted(self.environment["PATH"])} if bounds else self.environment

    def environment_of(self, client: Client) -> Mapping[str, str]:
        """What that client's commands start with."""
        login, plain = self.for_clients
        return plain if client.environment is None else complete(client.environment, login)

    def notice_folders_of(self, client: Client) -> None:
        """A client may keep its settings and keys elsewhere than the daemon's environment says. That only tightens."""
        moved = adapters.moved_folders(client.environment or {})
        if not moved.items() <= self._moved.items() and len(self._moved) < MAX_MOVED_FOLDERS:
            self._moved = moved | self._moved
            self._derived = None

    def start_folder_of(self, client: Client) -> str:
        """Where that client's relative paths and new shells start."""
        return str(self.places.workspace / client.start_folder)

    async def prove_sandbox(self) -> None:
        """Refuses if the settings ask for a sandbox that does not work here."""
        while (bounds := self.bounds) and bounds != self.bubblewrap.proven:
            await asyncio.to_thread(self.bubblewrap.prove, bounds)

    def resolve(self, path: str) -> str:
        """Where the daemon finds what a command calls `path`, with its links resolved."""
        return bounds.resolve(path) if (bounds := self.bounds) else os.path.realpath(path)

    def can_enter(self, folder: str) -> bool:
        found, bounds = self.resolve(folder), self.bounds
        return os.path.isdir(found) and os.access(found, os.X_OK) and not (bounds and bounds.as_on_disk().hides(found))

    def check_workspace(self) -> None:
        if not os.path.isdir(workspace := self.places.workspace):
            raise Refusal(f"The workspace {workspace} is gone, so nothing ran. Tell the person.")

    def _derive(self) -> tuple[Settings, Zones, Bounds | None]:
        now = self.settings.now
        if not (self._derived and self._derived[0] is now):
            zones = Zones(
                self.places,
                self.environment,
                now.command.allowed_roots,
                self._moved.items(),
                counts_worktrees=not now.command.ask_about_worktrees,
            )
            self._derived = now, zones, Bounds.of(now.sandbox, self.places, zones, self.environment)
        return self._derived

    def usable(self, advice: str) -> str:
        return without_disabled(advice, self.settings.now.tools.disabled)

    def profile(self, name: str | None) -> Profile:
        return find_profile(name, self.settings.now.command_shell.path, self.environment["PATH"])

    def new_output(self, name: str) -> Output:
        return self.outputs.new(name, self.settings.now.output.max_file_mb)
