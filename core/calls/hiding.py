"""Keeps the known secrets up to date around each call, and out of its reply."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..output.store import BLOCK_BYTES, blank_out
from ..processes.identity import Client
from ..secrets import placeholders
from ..secrets.known import Known
from .result import Result


class Hiding:
    def __init__(self, known: Known, variables_of: Callable[[Client], Iterable[tuple[Mapping[str, str], str]]]) -> None:
        """`variables_of` gives the environments that a client's call can reach, each with its name for a person."""
        self.known = known
        self._variables_of = variables_of

    async def prepare(self, client: Client) -> None:
        await self.known.search()
        self.known.catch_up()
        for variables, source in self._variables_of(client):
            self.known.learn(variables.items(), source)
        await self.known.drop_harmless()

    async def names(self) -> list[tuple[str, str]]:
        """Of those that a model is kept from, each with its source. The lines of one value count once."""
        await self.prepare(Client("", ""))
        if not self.known.is_on:
            return []
        return list(dict.fromkeys((re.sub(r"\.\d+$", "", one.name), one.source) for one in self.known.all()))

    def text(self, text: str) -> str:
        """For a model."""
        return placeholders.hidden(self.known.table(), text)

    def for_records(self, text: str) -> str:
        """Whatever the setting."""
        return placeholders.hidden(self.known.table_for_records(), text)

    def reply(self, result: Result, reply: dict[str, Any]) -> dict[str, Any]:
        """The call itself may have made a secret, or have read one from a file that was not known."""
        if path := result.fields.get("path"):
            self.known.notice(str(path))
        before = self.known.table()
        self.known.catch_up()
        table = self.known.table()
        if not table:
            return reply
        file = result.fields.get("outputFile")
        if file and table is not before:
            blank_out(Path(file), BLOCK_BYTES, table)
        hidden: dict[str, Any] = placeholders.hidden_in(table, reply, is_cut=bool(result.fields.get("truncated")))
        return hidden
