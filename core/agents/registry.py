"""The agents of a workspace: who a call is from, their names, and what the person has paused or told.

An agent has a file under its name, in a folder that all workspaces share. Creating that file claims the name.
"""

import logging
import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Literal

from pydantic import BaseModel

from ..errors import Refusal
from ..loop.changes import Changes
from ..places import Places, make_private, open_private
from ..processes import callers
from ..processes.identity import Agent, Client
from ..records import stored
from ..records.lines import DAY_SECONDS
from ..records.masking import mask
from ..wording.text import shorten

MAX_AGENTS = 1000  # of a workspace; the one that has been silent longest is forgotten
MAX_KEYS = 20
MAX_MESSAGES = 20  # that wait for one agent
MAX_NAME_CHARS = 24
PERSON = Client("person", "you")
_NAME = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_NAME_CHARS - 1}}}")
_FAMILY = re.compile(r"claude(?=-code)|codex|gemini")
_CONNECTED = re.compile(r"[0-9a-f]{16}")  # the id that `shellgate mcp` makes up

log = logging.getLogger(__name__)


class Stored(BaseModel):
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


class Agents:
    def __init__(self, places: Places, changes: Changes) -> None:
        self.all: dict[str, Agent] = {}  # by name
        self._folder, self._workspace_id, self._changes = places.agents, places.workspace_id, changes
        self._by_key: dict[str, Agent] = {}
        self._workspace, self._started_at = str(places.workspace), time.time()

    def recover(self, keep_days: float) -> None:
        for path in self._folder.glob("*.json"):
            with suppress(OSError):
                if (saved_at := path.stat().st_mtime) < time.time() - keep_days * DAY_SECONDS:
                    path.unlink()
                elif path.stat().st_size and (kept := stored.load(path, Stored)).workspace_id == self._workspace_id:
                    facts = kept.model_dump(exclude={"v", "workspace_id", "workspace"})
                    self.all[path.stem] = agent = Agent(path.stem, last_at=saved_at, **facts)
                    self._by_key |= dict.fromkeys(agent.keys, agent)

    def has_called(self, agent: Agent) -> bool:
        """This daemon, and not only an earlier one."""
        return agent.last_at >= self._started_at

    def save_last_steps(self) -> None:
        """When the daemon stops. A write for each step would slow every call."""
        for agent in filter(self.has_called, self.all.values()):
            self._save(agent)

    def save_all(self) -> None:
        for agent in self.all.values():
            self._save(agent)

    def identified(self, client: Client) -> Client:
        if client.agent or client.id == PERSON.id:
            return client
        caller = callers.find() if client.id.startswith("exec-") else None  # all of a client's `exec`s have one id
        agent = (caller and self._of_process(client, caller)) or self._by_key.get(client.id) or self._meet(client)
        agent.last_at = time.time()
        return replace(client, agent=agent)

    def note_step(self, client: Client, step: str) -> None:
        if client.agent:
            client.agent.last_step, client.agent.last_at = step[:1000], time.time()
            self._changes.announce()

    def get(self, name: str) -> Agent:
        if agent := self.all.get(name):
            return agent
        raise Refusal(f"There is no agent {shorten(name, 40)!r} in this workspace. `shellgate agents` lists them.")

    def pause(self, name: str, *, is_paused: bool) -> None:
        (agent := self.get(name)).is_paused = is_paused
        log.info("%s %s by a person", name, "paused" if is_paused else "resumed")
        self._save(agent)

    def tell(self, agent: Agent, message: str) -> None:
        if len(agent.messages) >= MAX_MESSAGES:
            raise Refusal(f"{MAX_MESSAGES} messages already wait for {agent.name}'s next call.")
        agent.messages.append(message)
        self._save(agent)

    def take_back(self, client: Client, message: str) -> None:
        if (agent := client.agent) and message in agent.messages:
            agent.messages.remove(message)
            self._save(agent)

    def messages_for(self, client: Client) -> list[str]:
        """Each once."""
        if not ((agent := client.agent) and agent.messages):
            return []
        messages, agent.messages = agent.messages, []
        self._save(agent)
        return messages

    def of_key(self, key: str) -> Agent | None:
        return self._by_key.get(key)

    def rename(self, name: str, new: str) -> None:
        agent = self.get(name)
        if not _NAME.fullmatch(new):
            raise Refusal(f"A name is up to {MAX_NAME_CHARS} small letters, digits, `-` and `_`.")
        if not self._claim(new):
            raise Refusal(f"The name {new} is taken.")
        self._release(agent)
        agent.name, self.all[new] = new, agent
        log.info("%s renamed to %s", name, new)
        self._save(agent)

    def _meet(self, client: Client) -> Agent:
        """A `shellgate mcp` or a hook's session joins the agent of its process. Any other client is its own."""
        caller = callers.find() if _kind(client.id) else None
        if not (agent := caller and self._of_process(client, caller)):
            if len(self.all) >= MAX_AGENTS:
                self._forget(min(self.all.values(), key=lambda one: (one.is_paused, one.last_at)))
            family = _family(client.name)
            name = next(name for number in count(1) if self._claim(name := family + f"-{number}" * (number > 1)))
            self.all[name] = agent = Agent(name, mask(client.name), process=caller.process if caller else None)
        agent.keys.append(client.id)
        if len(agent.keys) > MAX_KEYS:
            self._by_key.pop(agent.keys.pop(0), None)
        self._by_key[client.id] = agent
        self._save(agent)
        return agent

    def _of_process(self, client: Client, caller: callers.Caller) -> Agent | None:
        """A program that is no known client may run several agents, each with one connection and one session."""
        found = [one for one in self.all.values() if one.process == caller.process]
        if caller.is_a_client or (client.id == "exec-cli" and len(found) == 1):
            return found[-1] if found else None
        kind, family = _kind(client.id), _family(client.name)
        fitting = (one for one in found if _family(one.client) == family)
        return next((one for one in fitting if not kind or kind not in map(_kind, one.keys)), None)

    def _claim(self, name: str) -> bool:
        if name in self.all:
            return False
        try:
            make_private(self._folder)
            os.close(open_private(self._folder / f"{name}.json", os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        except OSError as error:
            return not isinstance(error, FileExistsError)  # a full disk must not stop a call
        return True

    def _release(self, agent: Agent) -> None:
        del self.all[agent.name]
        with suppress(OSError):
            (self._folder / f"{agent.name}.json").unlink()

    def _forget(self, agent: Agent) -> None:
        self._release(agent)
        for key in agent.keys:
            self._by_key.pop(key, None)

    def _save(self, agent: Agent) -> None:
        facts = {name: getattr(agent, name) for name in Stored.model_fields if hasattr(agent, name)}
        facts |= {"last_step": mask(agent.last_step), "workspace": self._workspace}
        try:
            make_private(self._folder)
            stored.save(self._folder / f"{agent.name}.json", Stored(workspace_id=self._workspace_id, **facts))
        except (OSError, Refusal) as error:
            log.warning("%s could not be saved, and would be new after a restart: %s", agent.name, error)
        self._changes.announce()


def is_connection(key: str) -> bool:
    """Whether it is there only for as long as it is connected."""
    return bool(_CONNECTED.fullmatch(key))


def _kind(key: str) -> str:
    return "mcp" if is_connection(key) else "hook" if key.startswith("hook-") else ""


def _family(client: str) -> str:
    known = _FAMILY.match(client)
    return known[0] if known else "-".join(re.findall(r"[a-z0-9]+", mask(client).lower()))[:16].strip("-") or "agent"
