"""Hides known secrets in a command's output. The sieve is slow to import, so it is loaded only once there is work."""

from __future__ import annotations

from ..client import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..output.sieve import Sieve, Table

SHORT_HOLD_SECONDS = 0.03  # for output that may be the start of a secret
LONG_HOLD_SECONDS = 1.0  # or most likely is


class Secrets:
    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._table: Table | None = None
        self._in_table = 0

    def __bool__(self) -> bool:
        return bool(self._packed)

    def add(self, packed: bytes) -> None:
        """Each form of a value, followed by its name. A token that has no name is to be left alone."""
        if packed:
            self._packed.append(packed)

    def table(self) -> Table | None:
        from ..output.sieve import Table

        known = len(self._packed)
        if self._in_table != known:
            pairs = frames.unpack_pairs(b"".join(self._packed[:known]))
            names = {form: name.decode() for form, name in pairs.items() if name}
            self._table = Table(names, harmless={token for token, name in pairs.items() if not name})
            self._in_table = known
        return self._table


class Masker:
    """For one stream."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._sieve: Sieve | None = None

    @property
    def hold_seconds(self) -> float | None:
        """How long what is held back may wait for more. None if nothing is."""
        if not (self._sieve and self._sieve.waiting_bytes):
            return None
        from ..output.sieve import MIN_PART_BYTES

        return SHORT_HOLD_SECONDS if self._sieve.waiting_bytes < MIN_PART_BYTES else LONG_HOLD_SECONDS

    def feed(self, data: bytes) -> bytes:
        if not self._secrets:
            return data
        if not self._sieve:
            from ..output.sieve import Sieve

            self._sieve = Sieve(self._secrets.table)
        return self._sieve.feed(data)

    def release(self) -> bytes:
        return self._sieve.release() if self._sieve else b""
