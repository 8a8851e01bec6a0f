"""The log and the audit, live."""

import asyncio
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from textual.content import Content

from ...core.control.events import LogLines
from ...core.records.reading import LEVELS, Tail, parse_audit, parse_log
from .dialogs import Prompt, Reader
from .formats import MUTED, clock, empty_title, plain
from .log_entries import Entry, audit_entry, call_story
from .part import Part
from .timeline import Timeline
from .widgets import Listing

MAX_LINES = 2000  # of each; `shellgate logs` and `shellgate audit` have the rest
_CALL_ID = re.compile(r"call-[0-9a-f]+-[0-9]+")
_STYLES = {"INFO": MUTED, "WARN": "bold $text-warning", "ERROR": "bold $text-error"}
_OUTCOMES = {
    re.compile(r"(?<= )(exit 0|approved)\b"): "$text-success",
    re.compile(r"(?<= )(asks|expired|withdrawn|stopped)\b"): "$text-warning",
    re.compile(r"(?<= )(exit [1-9]\d*|rejected|blocked|failed|interrupted)\b"): "$text-error",
}


class LogPane(Listing[Entry], Part):
    DEFAULT_CSS = """
    LogPane.pane { height: 20%; min-height: 4; max-height: 12; padding: 0; }
    LogPane.pane:focus { height: 50%; max-height: 50%; }
    """
    empty = (" No line matches. esc clears the filter.",)

    def __init__(self) -> None:
        super().__init__(id="log", classes="pane")
        self._entries: dict[str, deque[Entry]] = {name: deque(maxlen=MAX_LINES) for name in ("log", "audit")}
        self._source, self._level, self._text = "log", 0, ""

    def add(self, event: LogLines) -> None:
        log = [Entry(e.ts, e.level, f"{e.level:5}", e.message) for e in map(parse_log, event.log) if e]
        audit = [audit_entry(line) for line in map(parse_audit, event.audit) if line]
        for kept, new in ((self._entries["log"], log), (self._entries["audit"], audit)):
            known = new.index(kept[-1]) + 1 if kept and kept[-1] in new else 0  # a reconnection brings them again
            kept.extend(new[known:])
        self.update()

    def clear(self) -> None:
        for entries in self._entries.values():
            entries.clear()
        self.update()

    def update(self) -> None:
        """The newest line stays in view, unless the person has moved off it."""
        shown = list(self._entries[self._source])
        if self._is_filtered:
            text, levels = self._text.lower(), LEVELS[self._level :]
            shown = [one for one in shown if one.level in levels and text in f"{one.label} {one.text}".lower()]
        kept = self.selected if self.has_focus and self.index < len(self.items) - 1 else None
        self.show(shown, shown.index(kept) if kept and kept in shown else len(shown) - 1)
        is_empty = not (shown or self._is_filtered)
        self.set_class(is_empty, "-empty")
        self.border_title = empty_title(self._title().plain, "calls will show here") if is_empty else self._title()

    def on_blur(self) -> None:
        self.call_later(self.update)

    def opened(self) -> None:
        self.action_open()

    def back(self) -> bool:
        was_filtered = self._is_filtered
        self._text, self._level = "", 0
        self.update()
        return was_filtered

    def draw(self, item: Entry, width: int) -> Sequence[Content]:
        head, colon, about = item.text[: width * 2].partition(": ")
        text = plain(head)
        if _CALL_ID.match(head):
            for pattern, style in {_CALL_ID: MUTED, **_OUTCOMES}.items():
                text = text.highlight_regex(pattern, style=style)
        text += plain(colon + about)
        return [Content.assemble((f"{clock(item.ts)} ", MUTED), plain(f"{item.label} ", _STYLES[item.level]), text)]

    def is_steady(self, item: Entry) -> bool:
        return True

    def action_source(self) -> None:
        self._source = "audit" if self._source == "log" else "log"
        self.update()

    def action_level(self) -> None:
        self._level = (self._level + 1) % len(LEVELS)
        self.update()

    def action_filter(self) -> None:
        def apply(text: str) -> None:
            self._text = text
            self.update()

        self.app.push_screen(Prompt("Show only lines that hold", "filter", apply))

    def action_copy(self) -> None:
        if self.selected:
            self.app.copy_to_clipboard(self.selected.text)

    def action_step(self) -> None:
        call = _CALL_ID.match(self.selected.text) if self.selected else None
        self.app.push_screen(Timeline(self, call[0] if call else None))

    def action_open(self) -> None:
        if entry := self.selected:
            self.run_worker(self._open(entry))

    @property
    def _is_filtered(self) -> bool:
        return bool(self._text or self._level)

    def _title(self) -> Content:
        parts = ["[4] Log"]
        if self._source == "audit":
            parts.append("audit")
        if self._level:
            parts.append(f"{LEVELS[self._level]} and up")
        if self._text:
            parts.append(f"/{self._text}")
        return plain(" · ".join(parts))

    async def _open(self, entry: Entry) -> None:
        call = _CALL_ID.match(entry.text)
        if call and (events := await asyncio.to_thread(self._events_of, call[0])):
            reader = Reader(plain(call[0]), call_story(events, self.workspace), events[0].get("command"), hang=2)
        else:
            reader = Reader(plain(f"{clock(entry.ts)} {entry.label.strip()}"), [plain(entry.text)], entry.text)
        self.app.push_screen(reader)

    def _events_of(self, call_id: str) -> list[dict[str, Any]]:
        lines = (line for line in Tail.of_audit(self.hub.places.logs).new_lines() if f'"{call_id}"' in line)
        return [event for event in map(parse_audit, lines) if event and event["callId"] == call_id]
