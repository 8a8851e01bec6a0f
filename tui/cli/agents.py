"""`agents`, `pause`, `resume`, `tell` and `rename`. An agent's name is enough, from any folder."""

import json
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ...core.control.client import NotRunning
from ...core.control.items import ENDING_WORDS, AgentView
from ...core.control.replies import AgentList, Done
from ...core.control.requests import MAX_COMMENT_CHARS, GetAgents, Pause, Rename, Request, Tell
from ...core.errors import Refusal
from ...core.places import Places
from ...core.wording.text import shorten, visible
from ..asking import all_running, ask, start_daemon, start_daemons_of_live_agents


def agents(arguments: Namespace) -> None:
    start_daemons_of_live_agents(Places.find(arguments.workspace))
    listed = sorted((agent for _, agent in _all(arguments)), key=_order)
    if arguments.json:
        print(json.dumps([agent.model_dump() for agent in listed]))
        return
    for agent in listed:
        place = os.path.basename(agent.workspace) + (f" ({agent.branch})" if agent.branch else "")
        step = shorten(visible(_doing(agent)), 60)
        remarks = f"  ({', '.join(agent.remarks)})" * bool(agent.remarks)
        print(visible(f"{agent.name:14} {agent.state:14} {agent.client:14} {place:24} {step}{remarks}"))
        for call in agent.held:
            print(visible(f"  {call.call_id} is held{f' in {call.cwd}' * bool(call.cwd)}: {call.command}"))
    if not listed:
        print("No agent is there. One is listed from its session's start or its first call on.")


def pause(arguments: Namespace) -> None:
    _send(arguments, Pause(name=visible(arguments.name)), "is paused. What it runs now goes on; its next calls wait.")


def resume(arguments: Namespace) -> None:
    _send(arguments, Pause(name=visible(arguments.name), paused=False), "goes on.")


def tell(arguments: Namespace) -> None:
    text = visible(" ".join(arguments.text), keep="\n\t").strip()
    if not 0 < len(text) <= MAX_COMMENT_CHARS:
        raise Refusal(f"A message has 1 to {MAX_COMMENT_CHARS} characters.")
    start_daemons_of_live_agents(Places.find(arguments.workspace))
    told = next((agent for _, agent in _all(arguments) if agent.name == arguments.name), None)
    _send(arguments, Tell(name=visible(arguments.name), text=text), _when_told(told))


def rename(arguments: Namespace) -> None:
    new = visible(arguments.new)
    _send(arguments, Rename(name=visible(arguments.name), new_name=new), f"is now {new}.")


def _when_told(agent: AgentView | None) -> str:
    if agent and agent.state == "gone":
        return "is gone. It gets this if its session is resumed."
    if not (agent and agent.is_hosted):
        return "gets this with its next result."
    if agent.message_waits:
        return f"gets this with its next result, or as its next task when it is free. Now {agent.message_waits}."
    return "starts a new turn with this."


def _order(agent: AgentView) -> tuple[bool, bool, str]:
    return not agent.needs_person, agent.state == "gone", agent.since


def _doing(agent: AgentView) -> str:
    """What it waits for, how its turn ended, or what it is at."""
    if agent.waiting_for:
        return agent.waiting_for
    if agent.ending and agent.state in ("done", "gone"):
        text = " ".join((agent.reply or agent.prompt or "").split())
        return text if agent.ending == "finished" else f"{ENDING_WORDS[agent.ending]}: {text}"
    return " ".join(agent.prompt.split()) if agent.prompt else agent.last_step or ""


def _all(arguments: Namespace) -> list[tuple[Places, AgentView]]:
    found: list[tuple[Places, AgentView]] = []
    for places in all_running(Places.find(arguments.workspace)):
        with suppress(NotRunning):
            found += ((places, agent) for agent in ask(places, GetAgents(), AgentList).agents)
    return found


def last_seen_in(arguments: Namespace) -> Places | None:
    """For an agent that is not listed, as when its daemon is stopped."""
    here = Places.find(arguments.workspace)
    with suppress(OSError, ValueError, KeyError):
        return Places(Path(json.loads((here.agents / f"{arguments.name}.json").read_bytes())["workspace"]), here.home)
    return None


def _send(arguments: Namespace, request: Request, outcome: str) -> None:
    found = {agent.name: places for places, agent in _all(arguments)}
    if not (places := found.get(arguments.name) or last_seen_in(arguments)):
        raise Refusal(f"There is no agent {arguments.name!r}. The agents are: {', '.join(found) or 'none'}.")
    if arguments.name not in found:
        start_daemon(places)
    ask(places, request, Done)
    print(json.dumps(request.model_dump()) if arguments.json else visible(f"{arguments.name} {outcome}"))
