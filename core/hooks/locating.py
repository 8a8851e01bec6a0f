"""Finds where the known secrets stand, for a ticket."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress

from ..client import locations
from ..output.sieve import ANCHOR_BYTES
from ..policy.zones import expand_tilde
from ..processes.host import CommandHost
from ..secrets.sources import Secret

MAX_FILE_BYTES = 1 << 20
_Values = list[tuple[str, bytes]]  # each with its name in front


class Locating:
    def __init__(self, host: CommandHost) -> None:
        self._host = host
        self._found_for: object = None
        self._found = b""

    async def packed(self, environment: Mapping[str, str]) -> bytes | None:
        """None if masking is off. A value that stands nowhere as it is, but only escaped or encoded, is left out."""
        table = self._host.secrets.table()
        if not table:
            return None
        secrets = self._host.secrets.all()
        paths = {source: self._path_of(source) for source in {secret.source for secret in secrets}}
        stamps = {source: stamp for source, path in paths.items() if (stamp := _stamp(path))}
        if (secrets, stamps, environment) != self._found_for:
            self._found = await asyncio.to_thread(_find, secrets, paths, stamps, environment)
            self._found_for = secrets, stamps, environment
        return self._found + locations.pack_harmless(table.harmless)

    def _path_of(self, source: str) -> str:
        zones = self._host.zones
        return os.path.join(zones.workspace, expand_tilde(source, zones.home))


def _find(
    secrets: list[Secret], paths: Mapping[str, str], stamps: Mapping[str, str], environment: Mapping[str, str]
) -> bytes:
    in_files: dict[str, _Values] = {}
    others: _Values = []
    for secret in secrets:
        value = os.fsencode(secret.value)
        if len(value) >= ANCHOR_BYTES and b"\n" not in value:  # one of several lines is known by its lines too
            values = in_files.setdefault(secret.source, []) if secret.source in stamps else others
            values.append((secret.name, value))
    packed = []
    for source, values in in_files.items():
        with suppress(OSError), open(paths[source], "rb") as file:
            packed.append(locations.pack(paths[source], stamps[source], file.read(MAX_FILE_BYTES), values))
    for name, text in environment.items():
        content = os.fsencode(text)
        packed.append(locations.pack(locations.VARIABLE + name, str(len(content)), content, others))
    return b"".join(packed)


def _stamp(path: str) -> str | None:
    """None for a source that is no file."""
    with suppress(OSError):
        if os.path.isfile(path):
            return locations.stamp_of(os.stat(path))
    return None
