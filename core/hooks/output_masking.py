"""Hides secrets in what a client's own tool is about to show the model. Other output is left as it is."""

import asyncio

from ..adapters import readings
from ..adapters.adapter import PROMPT, Adapter, Answer, Event, Moment
from ..calls.hiding import Hiding
from ..processes.identity import Client
from ..secrets.placeholders import hidden_in
from .exposures import Exposures, names_in

QUICK_CHARS = 32 << 10  # longer output is searched in a thread
_HIDDEN = (
    "shellgate shows each secret value as [secret:NAME]. Files and programs have the real one. "
    "To edit such a file, leave those lines out of both your old and your new text."
)


class OutputMasking:
    def __init__(self, hiding: Hiding, exposures: Exposures) -> None:
        self._hiding = hiding
        self._exposures = exposures

    async def answer(self, adapter: Adapter, event: Event, client: Client, notes: str = "") -> Answer:
        """`notes` go to the model too."""
        unchanged = adapter.tell(event, notes) if notes else Answer()
        known = self._hiding.known
        if not known.is_on:
            return unchanged
        is_prompt = event.step.tool == PROMPT
        shown = await asyncio.to_thread(adapter.shown, event) if is_prompt else adapter.shown(event)
        size = sum(map(len, readings.texts_in(shown)))
        if not size:
            return unchanged
        for path in readings.files_behind(event, shown) if event.moment is Moment.READ else event.step.paths:
            known.notice(path)  # it may be a secret file that no search has come across
        await self._hiding.prepare(client)
        if not (table := known.table()):
            return unchanged
        hidden = await asyncio.to_thread(hidden_in, table, shown) if size > QUICK_CHARS else hidden_in(table, shown)
        if hidden == shown:
            return unchanged
        if is_prompt:
            names = ", ".join(await asyncio.to_thread(names_in, table, shown)) or "a secret"
            return adapter.withhold(
                event,
                f"shellgate did not send this prompt: a file that it names with @ holds {names}. "
                "Name the file without the @, and the agent reads it with its secrets hidden.",
            )
        if not adapter.can_replace(event):
            self._exposures.note(adapter.name, await asyncio.to_thread(names_in, table, shown))
            return unchanged
        return await asyncio.to_thread(adapter.replace, event, hidden, f"{_HIDDEN} {notes}".strip())
