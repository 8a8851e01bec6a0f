"""For a card: whether the call could be undone, and whose recent work it would take. Call it in a thread."""

from collections.abc import Iterator

from ..history import holdings
from ..history.timeline import Timeline
from ..policy import reversible
from ..policy.verdict import CAN_BE_UNDONE, ONLY_CACHES, Verdict
from ..policy.zones import Zones
from ..processes.identity import Client
from ..wording.text import count, shorten, visible


def describe(verdict: Verdict, zones: Zones, timeline: Timeline | None, client: Client) -> Iterator[str]:
    found = reversible.survey(verdict.touches, zones.work_folders)
    why, held = verdict.beyond_undo or found.problem, None
    if found.paths and timeline:
        held = timeline.ask_from_thread(
            lambda store: holdings.recent_authors(store, zones.workspace, found.paths, client.agent_name)
        )
    elif found.paths:
        why = why or "the history does not cover the workspace now"
    if why:
        yield f"It cannot be undone: {why}."
    elif verdict.touches and not verdict.kills:
        yield CAN_BE_UNDONE if found.paths else ONLY_CACHES
    for author, paths in held.items() if held else ():
        whose = f"{shorten(visible(author), 40)}, another agent," if author else "You, or another program,"
        yield f"{whose} changed {_some(paths)} in the last hour."


def _some(paths: list[str]) -> str:
    return shorten(visible(paths[0]), 80) + (f" and {count(len(paths) - 1, 'more file')}" if paths[1:] else "")
