"""Each agent has a file under its name, in a folder that all workspaces share. Creating that file claims the name."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ..errors import Refusal
from ..places import Places, make_private, open_private
from ..processes.identity import Agent
from ..processes.session import Hosting, Session
from ..records import stored
from ..records.lines import DAY_SECONDS
from ..records.masking import Masking

log = logging.getLogger(__name__)


class Stored(BaseModel):
    """The content of an agent's file. Daemons of other releases read the same folder, so fields are only added."""

    v: Literal[1] = 1
    workspace_id: str = ""
    workspace: str = ""  # so that a command from another folder can start its daemon
    client: str = ""
    since: float = 0
    keys: list[str] = []
    process: tuple[int, float] | None = None
    is_paused: bool = False
    messages: list[str] = []
    last_step: str = ""
    turn_id: str | None = None
    session: Session = Field(default_factory=Session)
    hosting: Hosting | None = None


class AgentFiles:
    def __init__(self, places: Places, masking: Masking) -> None:
        self._places = places
        self._masking = masking

    def recover(self, keep_days: float) -> Iterator[Agent]:
        """Gives this workspace's agents, and removes the expired files of any workspace."""
        oldest = time.time() - keep_days * DAY_SECONDS
        for path in self._places.agents.glob("*.json"):
            with suppress(OSError):
                stat = path.stat()
                kept = stored.load(path, Stored) if stat.st_size else Stored()
                if stat.st_mtime < oldest and not _may_be_hosted(kept):
                    path.unlink()
                elif kept.workspace_id == self._places.workspace_id:
                    facts = {name: value for name, value in kept if name not in ("v", "workspace_id", "workspace")}
                    yield Agent(path.stem, last_at=stat.st_mtime, **facts)

    def claim(self, name: str) -> bool:
        """Takes the name, and says whether it was free."""
        try:
            make_private(self._places.agents)
            os.close(open_private(self._path(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        except OSError as error:
            return not isinstance(error, FileExistsError)  # a full disk must not stop a call
        return True

    def release(self, name: str) -> None:
        with suppress(OSError):
            self._path(name).unlink()

    def save(self, agent: Agent) -> None:
        facts = {name: getattr(agent, name) for name in Stored.model_fields if hasattr(agent, name)}
        facts["last_step"] = self._masking.text(agent.last_step)
        facts["workspace"] = str(self._places.workspace)
        try:
            make_private(self._places.agents)
            stored.save(self._path(agent.name), Stored(workspace_id=self._places.workspace_id, **facts))
        except (OSError, Refusal) as error:
            log.warning("%s could not be saved, and would be new after a restart: %s", agent.name, error)

    def _path(self, name: str) -> Path:
        return self._places.agents / f"{name}.json"


def _may_be_hosted(kept: Stored) -> bool:
    """Its time is counted from when its own daemon has seen it end."""
    return bool(kept.hosting and kept.hosting.is_running and os.path.isdir(kept.workspace))
