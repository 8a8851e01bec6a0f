"""Turns what an undo changes into renames, writes and removals, in an order that works. It changes nothing."""

import os
from bisect import bisect_left
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from ..errors import Refusal
from .listing import shown
from .overlay import Overlay
from .states import Change, State
from .store import Store


class Action(NamedTuple):
    verb: Literal["remove", "make", "write", "move"]  # to make is for a folder
    path: bytes
    found: State | None  # what must be at `path` just before
    wanted: State | None
    source: bytes = b""  # of a move
    is_refilled: bool = False  # the source gets another file afterwards, and must not be missing until then


def sources_of(overlay: Overlay) -> dict[bytes, bytes]:
    """By future path, the present path of each thing that gets there by a move, as it is."""
    sources: dict[bytes, bytes] = {}
    used = set()
    for path, source in sorted(overlay.came_from.items()):
        thing = _content(overlay.now[source])
        has_arrived = thing and _content(overlay.then[path]) == thing != _content(overlay.now[path])
        if has_arrived and _content(overlay.then[source]) != thing and source not in used:
            sources[path] = source
            used.add(source)
    return sources


def in_order(overlay: Overlay, store: Store, changes: list[Change], sources: dict[bytes, bytes]) -> list[Action]:
    """Raises a refusal where things have changed places, and none of them can be written from the store."""
    renames = _renames(overlay, changes, sources)
    rest = _without_insides(changes, renames, overlay)
    while True:
        actions = _actions(overlay, rest, renames)
        try:
            return [*TopologicalSorter(_needs(actions)).static_order()]
        except CycleError as error:
            moves = [action for action in error.args[1] if action.verb == "move"]
            kept = [move for move in moves if move.wanted.digest and store.has(move.wanted.digest)]
            if not kept:
                raise Refusal(
                    f"{shown(moves[0].source)} has changed places with something that is too big to be kept, or with a "
                    f"folder. Move it back to {shown(moves[0].path)} yourself."
                ) from None
            del renames[kept[0].path]


def _renames(overlay: Overlay, changes: list[Change], sources: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """A folder is renamed only if all in it goes along as it is. Else it is made anew, and what it holds is renamed."""
    paths = [change.path for change in changes]
    unopened = overlay.unopened
    renames: dict[bytes, bytes] = {}
    carried: set[bytes] = set()
    for path, source in sources.items():  # a folder before what is in it
        if path in carried:
            continue
        if _is_folder(overlay.then[path]) and path not in unopened:
            arriving = changes[_below(paths, path)]
            leaving = changes[_below(paths, source)]
            mirrored = [Change(path + one.path[len(source) :], one.new, one.old) for one in leaving]
            is_alone = all(sources.get(one.path) == source + one.path[len(path) :] for one in arriving)
            if overlay.now[path] or overlay.then[source] or mirrored != arriving or not is_alone:
                continue
            carried.update(one.path for one in arriving)
        renames[path] = source
    return renames | {path: source for path, source in unopened.items() if path not in carried}


def _without_insides(changes: list[Change], renames: dict[bytes, bytes], overlay: Overlay) -> list[Change]:
    paths = [change.path for change in changes]
    unopened = overlay.unopened
    inside: set[bytes] = set()
    for path, source in renames.items():
        if _is_folder(overlay.then[path]) and path not in unopened:
            inside.update(paths[_below(paths, path)], paths[_below(paths, source)])
    return [change for change in changes if change.path not in inside]


def _actions(overlay: Overlay, changes: list[Change], renames: dict[bytes, bytes]) -> list[Action]:
    leaving = {*renames.values()}
    actions = []
    for path, now, then in changes:
        is_replaced = bool(now and then and now.is_folder == then.is_folder)  # by one rename, or not at all
        if now and not is_replaced and path not in leaving:
            actions.append(Action("remove", path, now, None))
        found = now if is_replaced and not (path in leaving and _is_folder(now)) else None
        if path in renames:
            source = renames[path]
            is_refilled = _is_file_or_link(overlay.now[source]) and _is_file_or_link(overlay.then[source])
            actions.append(Action("move", path, found, then, source, is_refilled))
        elif then:
            actions.append(Action("make" if then.is_folder else "write", path, found, then))
    return actions


def _needs(actions: list[Action]) -> dict[Action, list[Action]]:
    """For each, those that must come before it."""
    emptying = {action.source or action.path: action for action in actions if action.verb in ("remove", "move")}
    filling = {action.path: action for action in actions if action.verb != "remove"}
    needs: dict[Action, list[Action]] = {action: [] for action in actions}
    for path, action in filling.items():
        needs[action] += filter(None, (emptying.get(path), filling.get(os.path.dirname(path))))
    for path, action in emptying.items():
        if above := emptying.get(os.path.dirname(path)):
            needs[above].append(action)
    return needs


def _below(paths: list[bytes], folder: bytes) -> slice:
    return slice(bisect_left(paths, folder + b"/"), bisect_left(paths, folder + b"0"))  # "0" follows "/"


def _content(state: State | None) -> tuple[int, bytes] | None:
    return (state.kind, state.digest) if state else None


def _is_folder(state: State | None) -> bool:
    return bool(state and state.is_folder)


def _is_file_or_link(state: State | None) -> bool:
    return bool(state and not state.is_folder)
