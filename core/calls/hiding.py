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
        self.known, self._variables_of = known, variables_of

    async def prepare(self, client: Client) -> None:
        if self.known.is_on:
            await self.known.search()
            self.known.catch_up()
            for variables, source in self._variables_of(client):
                self.known.learn(variables.items(), source)

    async def names(self) -> list[tuple[str, str]]:
        """Each with its source. The lines of one value count once."""
        await self.prepare(Client("", ""))
        return [
            *dict.fromkeys(
                (re.sub(r"\.\d+$", "", one.name), one.source) for one in self.known.all() if self.known.is_on
            )
        ]

    def text(self, text: str) -> str:
        return placeholders.hidden(self.known.table(), text)

    def reply(self, result: Result, reply: dict[str, Any]) -> dict[str, Any]:
        """The call itself may have made a secret, or have read one from a file that was not known."""
        if not self.known.is_on:
            return reply
        self.known.notice(str(result.fields.get("path", "")))
        before = self.known.table()
        self.known.catch_up()
        if not (table := self.known.table()):
            return reply
        if table is not before and (file := result.fields.get("outputFile")):
            blank_out(Path(file), BLOCK_BYTES, table)
        hidden: dict[str, Any] = placeholders.hidden_in(table, reply, is_cut=bool(result.fields.get("truncated")))
        return hidden
