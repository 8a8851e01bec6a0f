"""The secrets that have reached a model where shellgate could only watch, so that the person can replace them."""

import hashlib
import logging
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..adapters.readings import texts_in
from ..errors import Refusal
from ..loop.changes import Changes
from ..output.sieve import Table
from ..records import stored
from ..secrets.known import Known

MAX_EXPOSURES = 200  # the oldest goes
KEEP_SECONDS = 30 * 86_400
CHECK_DIGITS = 4  # of a value's hash: enough to notice that it has changed, and too few to find it by

log = logging.getLogger(__name__)


class Exposure(BaseModel):
    name: str
    client: str
    at: float
    checks: list[str] = []  # of the values that had this name
    is_told: bool = False  # a dashboard has shown it

    @property
    def advice(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.at))
        return f"reached the model of {self.client} on {when}. Replace it."


class Stored(BaseModel):
    v: Literal[1] = 1
    exposures: list[Exposure] = []


class Exposures:
    def __init__(self, path: Path, known: Known, changes: Changes) -> None:
        self._path = path
        self._known = known
        self._changes = changes
        self._stored = stored.load(path, Stored)
        self._told_earlier = {one.name for one in self._stored.exposures if one.is_told}

    def note(self, client: str, names: Iterable[str]) -> None:
        for name in names:
            current = self.current()
            if any(one.name == name for one in current):
                continue
            exposure = Exposure(name=name, client=client, at=time.time(), checks=sorted(self._checks_of(name)))
            log.warning("the secret %s %s", name, exposure.advice)
            self._told_earlier.discard(name)
            self._stored.exposures = [*current, exposure][-MAX_EXPOSURES:]
            self._save()
            self._changes.announce()

    def current(self) -> list[Exposure]:
        """Those whose value has not been replaced since."""
        recent = (one for one in self._stored.exposures if time.time() < one.at + KEEP_SECONDS)
        return [one for one in recent if not self._is_replaced(one)]

    def lines_for_dashboard(self) -> list[str]:
        """Each stays until its value is replaced, or the daemon ends."""
        shown = [one for one in self.current() if one.name not in self._told_earlier]
        if not all(one.is_told for one in shown):
            for one in shown:
                one.is_told = True
            self._save()
        return [f"The secret {one.name} {one.advice}" for one in shown]

    def _is_replaced(self, exposure: Exposure) -> bool:
        now = self._checks_of(exposure.name)
        return bool(now and exposure.checks) and now.isdisjoint(exposure.checks)

    def _checks_of(self, name: str) -> set[str]:
        values = (one.value.encode(errors="replace") for one in self._known.all() if one.name == name)
        return {hashlib.sha256(value).hexdigest()[:CHECK_DIGITS] for value in values}

    def _save(self) -> None:
        try:
            stored.save(self._path, self._stored)
        except Refusal as refusal:
            log.warning("which secrets have reached a model is not saved: %s", refusal)


def names_in(table: Table, value: object) -> list[str]:
    """Of the secrets in a JSON value. The lines of one count once."""
    spans = (span for text in texts_in(value) for span in table.spans(text.encode(errors="replace")))
    return [*dict.fromkeys(re.sub(r"\.\d+$", "", name) for _, _, name in spans)]
