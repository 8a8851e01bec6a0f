"""Follows the moves and links of a line, so that a later part's path leads to the bytes as they lie on the disk now."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from .zones import within


class _Arrival(NamedTuple):
    origin: str
    is_link: bool


class Layout:
    def __init__(self) -> None:
        self._arrivals: dict[str, _Arrival] = {}  # by the new name

    def __bool__(self) -> bool:
        return bool(self._arrivals)

    def note(self, source: str, target: str, *, is_link: bool) -> None:
        origin = self.origin(source, is_followed=True) or source
        earlier = self._arrivals.get(_real(source))
        if earlier and not is_link:
            is_link = earlier.is_link
            del self._arrivals[_real(source)]
        self._arrivals[_real(target)] = _Arrival(origin, is_link)

    def origin(self, path: str, *, is_followed: bool) -> str | None:
        """Where the bytes are now that will be at `path`. To remove a link itself takes none."""
        if not self._arrivals:
            return None
        is_followed = is_followed or path.endswith("/")
        place = path = _real(path)
        while place not in self._arrivals:
            if place == os.path.dirname(place):
                return None
            place = os.path.dirname(place)
        arrival = self._arrivals[place]
        if place == path and arrival.is_link and not is_followed:
            return None
        return arrival.origin + path[len(place) :]

    def origins(self, pattern: str, *, is_followed: bool, takes_folders: bool) -> Iterator[str]:
        """The same for a pattern, and for what will be below it. What it gives may be patterns."""
        if origin := self.origin(pattern, is_followed=is_followed):
            yield origin
        pattern = _real(pattern)
        for place, arrival in self._arrivals.items():
            is_below = takes_folders and (within(place, pattern) or fnmatchcase(place, f"{pattern}/*"))
            is_matched = place.count("/") == pattern.count("/") and fnmatchcase(place, pattern)
            if (is_below or is_matched) and (is_followed or not arrival.is_link):
                yield arrival.origin


def _real(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(folder), name)
