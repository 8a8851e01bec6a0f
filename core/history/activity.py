"""What each agent has done since some time. For the keeper's thread."""

from dataclasses import dataclass

from ..processes.identity import PERSON_ID
from . import own_work, turn_records
from .store import Facts, Store
from .turn_records import Turn
from .undo_scope import UNDO, agent_of


@dataclass
class Activity:
    turns: int = 0
    latest_turn: Turn | None = None
    steps: int = 0
    failures: int = 0
    files: int = 0  # that its own work has changed in the end


def by_agent(store: Store, since: float, prompt_chars: int) -> dict[str, Activity]:
    """What began earlier counts if it ended since then, and a turn also if it had a step since then."""
    steps_by_agent: dict[str, list[Facts]] = {}
    for facts in store.steps("started_at > ? OR json_extract(facts, '$.ended_at') > ?", since, since):
        if facts.client_id != PERSON_ID and facts.tool_name != UNDO:
            steps_by_agent.setdefault(agent_of(facts), []).append(facts)
    found = {name: _of_steps(store, steps) for name, steps in steps_by_agent.items()}

    with_steps = {facts.turn_id for steps in steps_by_agent.values() for facts in steps}
    for turn in turn_records.turns(store, "ended_at IS NULL OR ended_at > ?", since, chars=prompt_chars):
        if turn.ended_at or turn.started_at > since or turn.turn_id in with_steps:
            activity = found.setdefault(turn.agent, Activity())
            activity.turns += 1
            activity.latest_turn = activity.latest_turn or turn
    return found


def _of_steps(store: Store, steps: list[Facts]) -> Activity:
    changes = [file.change for file in own_work.files(store, steps)]
    files = sum(any(state and not state.is_folder for state in (old, new)) for _, old, new in changes)
    return Activity(steps=len(steps), failures=sum(facts.has_failed_by_itself for facts in steps), files=files)
