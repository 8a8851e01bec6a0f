"""The agents of a workspace: who a call is from, their names, and what the person has paused or told."""

import logging
import re
import time
from collections.abc import Iterable
from dataclasses import replace

from .. import adapters
from ..adapters.sessions import Happening, SessionEvent
from ..control.hosting import check_name
from ..errors import Refusal
from ..loop.changes import Changes
from ..places import Places
from ..processes import callers
from ..processes.identity import PERSON_ID, Agent, Client
from ..records.masking import Masking
from ..wording.text import shorten
from .agent_files import AgentFiles

MAX_AGENTS = 1000  # of a workspace; the one that has been silent longest is forgotten
MAX_KEYS = 20
MAX_MESSAGES = 20  # that wait for one agent
MAX_STEP_CHARS = 1000
FROM_THE_PERSON = "Message from the person: "
PERSON = Client(PERSON_ID, "you")
_CONNECTED = re.compile(r"[0-9a-f]{16}")  # the id that `shellgate mcp` makes up

log = logging.getLogger(__name__)


class Agents:
    def __init__(self, places: Places, changes: Changes, masking: Masking) -> None:
        self._masking = masking
        self.all: dict[str, Agent] = {}  # by name
        self._files = AgentFiles(places, masking)
        self._changes = changes
        self._by_key: dict[str, Agent] = {}
        self._started_at = time.time()

    def recover(self, keep_days: float) -> None:
        for agent in self._files.recover(keep_days):
            self.all[agent.name] = agent
            for key in agent.keys:
                self._by_key[key] = agent

    def has_called(self, agent: Agent) -> bool:
        """Whether it has called this daemon, and not only an earlier one."""
        return agent.last_at >= self._started_at

    def save_last_steps(self) -> None:
        """Saves each agent's last step as the daemon stops. A write for each step would slow every call."""
        for agent in filter(self.has_called, self.all.values()):
            self.save(agent)

    def save_all(self) -> None:
        for agent in self.all.values():
            self.save(agent)

    def identified(self, client: Client) -> Client:
        """The client with its agent, which is made if it is new."""
        if client.agent or client.id == PERSON.id:
            return client
        agent = self._of_named_session(client)
        if not agent and client.id.startswith("exec-"):  # all of a client's `exec`s have one id
            caller = callers.find()
            agent = self._of_process(client, caller) if caller else None
        if not agent:
            agent = self._by_key.get(client.id) or self._register(client, callers.find() if _kind(client.id) else None)
            if is_connection(client.id):
                agent = self._now_calling(agent)
        agent.last_at = time.time()
        return replace(client, agent=agent)

    def of_session(
        self, client: Client, event: SessionEvent, caller: callers.Caller | None, *, is_from_person: bool
    ) -> Agent:
        """The agent of a hook's session. A session that is resumed keeps it, in whichever process."""
        agent = self._by_key.get(client.id)
        if agent and is_from_person and agent.session.is_live and agent.session.id != event.session:
            agent = self._split_off(agent, client, caller)
        if not agent and caller and event.happening is Happening.CLEARED:
            agent = self._just_cleared(client, caller)
            if agent:
                self._add_key(agent, client.id)
        agent = agent or self._register(client, caller)
        if is_from_person or not agent.session.id:
            agent.session.id = event.session
        if caller and agent.process != caller.process:
            agent.process = caller.process
            self.save(agent)
        agent.last_at = time.time()
        return agent

    def note_step(self, client: Client, step: str) -> None:
        if client.agent:
            client.agent.last_step = step[:MAX_STEP_CHARS]
            client.agent.last_at = time.time()
            self._changes.announce()

    def get(self, name: str) -> Agent:
        if agent := self.all.get(name):
            return agent
        raise Refusal(f"There is no agent {shorten(name, 40)!r} in this workspace. `shellgate agents` lists them.")

    def pause(self, name: str, *, is_paused: bool) -> None:
        agent = self.get(name)
        agent.is_paused = is_paused
        log.info("%s %s by a person", name, "paused" if is_paused else "resumed")
        self.save(agent)

    def tell(self, agent: Agent, message: str) -> None:
        if len(agent.messages) >= MAX_MESSAGES:
            raise Refusal(f"{MAX_MESSAGES} messages already wait for {agent.name}'s next call.")
        agent.messages.append(message)
        self.save(agent)

    def take_back(self, client: Client, message: str) -> None:
        agent = client.agent
        if agent and message in agent.messages:
            agent.messages.remove(message)
            self.save(agent)

    def messages_for(self, client: Client) -> list[str]:
        """The person's messages that wait for this client's agent. Each is given once."""
        agent = client.agent
        if not (agent and agent.messages):
            return []
        messages = agent.messages
        agent.messages = []
        self.save(agent)
        return messages

    def of_key(self, key: str) -> Agent | None:
        return self._by_key.get(key)

    def rename(self, name: str, new: str) -> None:
        agent = self.get(name)
        self._claim_given(new)
        self._release(agent)
        agent.name = new
        self.all[new] = agent
        log.info("%s renamed to %s", name, new)
        self.save(agent)

    def add(self, client: str, name: str | None) -> Agent:
        """An agent whose client has yet to start."""
        return self._new_agent(Client("", client), None, name)

    def give_session(self, agent: Agent, session: str) -> None:
        """The agent's terminal now shows this session, which may have been another agent's."""
        key = session_key(session)
        earlier = self._by_key.get(key)
        if earlier and earlier is not agent:
            earlier.keys.remove(key)
            agent.is_paused = agent.is_paused or earlier.is_paused
            self.save(earlier)
        agent.session.id = session
        if earlier is not agent:
            self._add_key(agent, key)

    def hosted_in(self, caller: callers.Caller) -> Agent | None:
        """The hosted agent whose client this is. The first to call is it: any later one was started by that one."""
        for agent in self.all.values():
            kept = agent.hosting
            if not (kept and kept.is_running and kept.keeper == caller.keeper):
                continue
            if not (kept.client_process and callers.is_running(kept.client_process)):
                kept.client_process = agent.process = caller.process
            return agent if kept.client_process == caller.process else None
        return None

    def _of_named_session(self, client: Client) -> Agent | None:
        """An MCP call may name its session, and so may the environment that the client gives to what it starts."""
        adapter = adapters.by_mcp_name(client.name) or adapters.BY_NAME.get(client.name)
        if not adapter or _kind(client.id) == "hook":
            return None
        session = client.session or (client.environment or {}).get(adapter.sessions.variable)
        agent = self._by_key.get(session_key(session)) if session else None
        if client.session and not agent:  # no hook has told of it
            agent = self._register(replace(client, id=session_key(client.session)), callers.find())
        if not agent or (agent.session.phase == "gone" and not client.session):
            return None
        if is_connection(client.id) and client.id not in self._by_key:
            self._add_key(agent, client.id)
        return agent

    def _now_calling(self, agent: Agent) -> Agent:
        """A connection outlives the session that first used it, and in some clients serves several at once."""
        adapter = adapters.BY_NAME.get(agent.session.adapter)
        if not (adapter and agent.process and (adapter.sessions.shares_connection or agent.session.phase == "gone")):
            return agent
        return _most_active(other for other in self.all.values() if other.process == agent.process) or agent

    def _just_cleared(self, client: Client, caller: callers.Caller) -> Agent | None:
        """Not where one process serves several terminals, since it could be that of any."""
        if adapters.BY_NAME[client.name].sessions.has_shared_server:
            return None
        found = [agent for agent in self.all.values() if agent.process == caller.process]
        return max(found, key=lambda agent: agent.session.active_at, default=None)

    def _split_off(self, agent: Agent, client: Client, caller: callers.Caller | None) -> Agent:
        """For an earlier session of the agent, which now runs beside its present one."""
        agent.keys.remove(client.id)
        self.save(agent)
        new = self._new_agent(client, caller)
        new.is_paused = agent.is_paused
        self._add_key(new, client.id)
        return new

    def _register(self, client: Client, caller: callers.Caller | None) -> Agent:
        """Gives a new client an agent. A `shellgate mcp` or a hook's session joins the agent of its process."""
        agent = self._of_process(client, caller) if caller else None
        if not agent and caller and is_connection(client.id):
            agent = self.hosted_in(caller)
        if not agent:
            agent = self._new_agent(client, caller)
        self._add_key(agent, client.id)
        return agent

    def _add_key(self, agent: Agent, key: str) -> None:
        agent.keys.append(key)
        if len(agent.keys) > MAX_KEYS:
            oldest = next(key for key in agent.keys if key != session_key(agent.session.id))
            agent.keys.remove(oldest)
            self._by_key.pop(oldest, None)
        self._by_key[key] = agent
        self.save(agent)

    def _new_agent(self, client: Client, caller: callers.Caller | None, name: str | None = None) -> Agent:
        title = self._masking.content(client.name)
        name = self._claim_numbered(_family(title)) if name is None else self._claim_given(name)
        if len(self.all) >= MAX_AGENTS:
            longest_silent = min(self.all.values(), key=_worth_keeping)
            self.forget(longest_silent)
        process = caller.process if caller else None
        agent = Agent(name, title, process=process)
        self.all[name] = agent
        return agent

    def _of_process(self, client: Client, caller: callers.Caller) -> Agent | None:
        """The agent of the caller's process that this client belongs to.

        A program that is no known client may run several agents, each with one connection and one session.
        """
        found = [agent for agent in self.all.values() if agent.process == caller.process]
        kind = _kind(client.id)
        if kind == "hook":  # two sessions are never one agent
            found = [agent for agent in found if not any(_kind(key) == kind for key in agent.keys)]
        if caller.is_a_client or (client.id == "exec-cli" and len(found) == 1):
            return _most_active(found)
        family = _family(self._masking.content(client.name))
        for agent in found:
            has_this_kind = kind and any(_kind(key) == kind for key in agent.keys)
            if _family(agent.client) == family and not has_this_kind:
                return agent
        return None

    def _claim_numbered(self, family: str) -> str:
        """Takes the first free name of `family`, `family-2`, `family-3` and so on."""
        name = family
        number = 1
        while not self._claim(name):
            number += 1
            name = f"{family}-{number}"
        return name

    def _claim_given(self, name: str) -> str:
        check_name(name)
        if not self._claim(name):
            raise Refusal(f"The name {name} is taken.")
        return name

    def _claim(self, name: str) -> bool:
        """Takes the name, and says whether it was free."""
        return name not in self.all and self._files.claim(name)

    def _release(self, agent: Agent) -> None:
        del self.all[agent.name]
        self._files.release(agent.name)

    def forget(self, agent: Agent) -> None:
        self._release(agent)
        for key in agent.keys:
            self._by_key.pop(key, None)
        self._changes.announce()

    def save(self, agent: Agent) -> None:
        self._files.save(agent)
        self._changes.announce()


def is_connection(key: str) -> bool:
    """Whether the client with this id is there only for as long as it is connected."""
    return bool(_CONNECTED.fullmatch(key))


def session_key(session: str) -> str:
    """The id of the `Client` that a session's hooks are."""
    return f"hook-{session}"


def _most_active(agents: Iterable[Agent]) -> Agent | None:
    def activity(agent: Agent) -> tuple[bool, bool, float, float]:
        return agent.session.phase != "gone", agent.session.is_in_turn, agent.session.active_at, agent.since

    return max(agents, key=activity, default=None)


def _worth_keeping(agent: Agent) -> tuple[bool, bool, float]:
    return agent.is_paused or agent.is_hosted, agent.session.is_in_turn, agent.last_at


def _kind(key: str) -> str:
    if is_connection(key):
        return "mcp"
    if key.startswith("hook-"):
        return "hook"
    return ""


def _family(client: str) -> str:
    """The short name that a client's agents are numbered under."""
    for adapter in adapters.ALL:
        if client.startswith(adapter.name):
            return adapter.agent_name or adapter.name
    words = re.findall(r"[a-z0-9]+", client.lower())
    return "-".join(words)[:16].strip("-") or "agent"
