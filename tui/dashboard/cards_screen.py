"""All cards as a list, those that expired too. Several can be marked and decided together."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.content import Content

from ...core.control.items import CardView, ExpiredView
from ...core.control.replies import Done, ExpiredList
from ...core.control.requests import Decide, DecideLate, GetExpired
from ...core.errors import Refusal
from ...core.wording.text import count
from . import approvals_pane, keymap
from .cards import card_lines, command_lines
from .formats import MUTED, clock, plain, spread
from .full_screen import FullScreen, MainList
from .link import Link
from .part import Part
from .typing_guard import Deed
from .widgets import Document

MAX_ROWS = 500
_LATE = "Approving it now runs nothing. It tells the agent, and lets this one command pass once."


@dataclass(eq=False, slots=True)
class _Row:
    link: Link
    card: CardView | ExpiredView
    came_at: float
    is_marked: bool = False
    outcome: str = ""  # once it is no longer to be decided here


class _Rows(MainList[_Row]):
    empty = (" No card waits, and none has expired.",)

    def draw(self, item: _Row, width: int) -> Sequence[Content]:
        card = item.card
        mark = "    " if item.outcome else "[x] " if item.is_marked else "[ ] "
        left = Content.assemble(
            plain(mark),
            plain(f"{card.agent} in {item.link.name}  ", MUTED),
            plain(card.command[:300], "" if item.outcome else "bold"),
        )
        state = f"expired {clock(card.expired_at, '%H:%M')}" if isinstance(card, ExpiredView) else "waits"
        style = {"✓": "$text-success", "×": "$text-error", "": "$text-warning"}.get(item.outcome[:1], MUTED)
        return [spread(left, plain(item.outcome or state, style), width)]


class CardsScreen(FullScreen):
    """A row stays where it is, with its outcome, and a new one comes last. So nothing slides under a key."""

    DEFAULT_CSS = "CardsScreen .list { height: auto; max-height: 45%; }"

    def __init__(self, part: Part) -> None:
        self._part, self._rows = part, dict[str, _Row]()
        self.rows, self.details = _Rows(self._show_details), Document(hang=2, classes="details")
        super().__init__(keymap.CARDS, self.rows)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.details
        yield self.footer

    def on_mount(self) -> None:
        self.update()

    def update(self) -> None:
        waiting = {inbound.card.call_id: inbound for inbound in self._part.hub.inbox}
        for call_id, row in self._rows.items():
            if isinstance(row.card, CardView) and call_id not in waiting:
                row.outcome = row.outcome or "no longer waits"
        for link, card in waiting.values():
            self._rows.setdefault(card.call_id, _Row(link, card, time.monotonic()))
        for link in self._part.hub.links:
            self._part.ask(GetExpired(), ExpiredList, partial(self._add_expired, link), link=link)
        self._redraw()

    def deed_of(self, event: events.Key) -> Deed | None:
        if event.key not in ("a", "r") or not (rows := self._chosen()):
            return None
        verb = "approve" if event.key == "a" else "reject"
        return Deed(f"{verb} {count(len(rows), 'card')}", lambda: self._decide(rows, event.key == "a"), decides=True)

    def action_mark(self) -> None:
        if row := self.rows.selected:
            row.is_marked = not row.is_marked
            self.rows.move(1)

    def action_mark_all(self) -> None:
        waiting = [row for row in self._rows.values() if isinstance(row.card, CardView) and self._is_open(row)]
        wanted = not all(row.is_marked for row in waiting)
        for row in waiting:
            row.is_marked = wanted
        self._redraw()

    def action_approve(self) -> None:
        self._part.confirm("Nothing is selected that can be decided now.")

    action_reject = action_approve  # with something to decide, `deed_of` takes the key

    def _is_open(self, row: _Row) -> bool:
        return not row.outcome and time.monotonic() >= row.came_at + approvals_pane.DEAF_SECONDS

    def _chosen(self) -> list[_Row]:
        marked = [row for row in self._rows.values() if row.is_marked and not row.outcome]
        return [row for row in marked or filter(None, [self.rows.selected]) if self._is_open(row)]

    def _add_expired(self, link: Link, found: ExpiredList) -> None:
        for card in found.cards:
            if not (known := self._rows.get(card.call_id)) or isinstance(known.card, CardView):
                self._rows[card.call_id] = _Row(link, card, time.monotonic())
        self._redraw()

    def _decide(self, rows: list[_Row], approve: bool) -> None:
        async def one_by_one() -> None:
            for row in rows:
                is_late = isinstance(row.card, ExpiredView)
                request = (DecideLate if is_late else Decide)(call_id=row.card.call_id, approve=approve, by="dashboard")
                try:
                    await row.link.ask(request, Done)
                    row.outcome = (("× rejected", "✓ approved"), ("dismissed", "✓ may pass once"))[is_late][approve]
                except Refusal as refusal:
                    self._part.hub.on_refusal(str(refusal))
                row.is_marked = False
                self._redraw()

        self._part.run_worker(one_by_one())

    def _redraw(self) -> None:
        if self.is_attached:
            self.rows.show([*self._rows.values()][:MAX_ROWS])
            self.rows.border_title = "Cards"
            self.rows.refresh(layout=True)
            self._show_details()

    def _show_details(self) -> None:
        if not (row := self.rows.selected):
            return
        if isinstance(card := row.card, CardView):
            self.details.show(card_lines(card, row.link.workspace, row.link is not self._part.hub.current))
            return
        advice = _LATE if card.can_allow else "Only a command can be allowed late."
        reasons = (plain(f"! {reason}", "$text-warning") for reason in card.reasons)
        self.details.show([*command_lines(card.command, []), *reasons, plain(advice, MUTED)])
