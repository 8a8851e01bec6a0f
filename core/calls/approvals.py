"""The calls that wait for a person. Only the control socket can reach `decide`."""

import asyncio
import math
from dataclasses import dataclass, field

from ..errors import Refusal
from ..loop.changes import Changes
from ..loop.expiry import Expiry
from ..processes.identity import Agent
from .call import Call, Event
from .work import Plan, Preview

MAX_CARDS = 100
LOOK_SECONDS = 1.0  # how often a card checks its expiry, since timers stand still during a suspend


@dataclass(frozen=True, slots=True)
class Decision:
    event: Event
    by: str | None = None
    comment: str = ""
    typed: str = field(default="", repr=False)


@dataclass(slots=True)
class Card:
    call: Call
    plan: Plan
    expiry: Expiry
    preview: Preview
    decision: asyncio.Future[Decision] = field(default_factory=asyncio.Future)


class Approvals:
    def __init__(self, changes: Changes) -> None:
        self.cards: dict[str, Card] = {}
        self.held: dict[str, Decision | None] = {}  # the calls of paused agents, by id
        self._changes = changes

    def check_room(self) -> None:
        if len(self.cards) >= MAX_CARDS:
            raise Refusal(f"{MAX_CARDS} calls already wait for approval, so nothing ran. Wait for those first.")

    async def ask(self, call: Call, plan: Plan, seconds: float, preview: Preview) -> Decision:
        card = self.cards[call.id] = Card(call, plan, Expiry(seconds), preview)
        self._changes.announce()
        try:
            while not card.decision.done() and (left := card.expiry.seconds_left):
                await asyncio.wait([card.decision], timeout=min(left, LOOK_SECONDS))
            return card.decision.result() if card.decision.done() else Decision(Event.EXPIRED)
        finally:
            self.cards.pop(call.id, None)
            self._changes.announce()

    async def hold(self, call: Call, agent: Agent) -> Decision | None:
        """Until `agent` is resumed, which gives None. Meanwhile the call can be rejected, but not approved."""
        self.held[call.id], seconds = None, call.within_deadline()
        self._changes.announce()
        try:
            is_over = await self._changes.until(
                lambda: self.held[call.id] or call.abandoned or not agent.is_paused,
                None if seconds == math.inf else seconds,
            )
            return self.held[call.id] if is_over else Decision(Event.EXPIRED)
        finally:
            del self.held[call.id]
            self._changes.announce()

    def decide(self, call_id: str, decision: Decision) -> None:
        """The first decision wins."""
        if call_id in self.held and decision.event is not Event.APPROVED:
            self.held[call_id] = self.held[call_id] or decision
            self._changes.announce()
        if (card := self.cards.pop(call_id, None)) and not card.decision.done():
            card.decision.set_result(decision)

    def pending(self, call_id: str) -> Card:
        card = self.cards.get(call_id)
        if card and not card.expiry.seconds_left:
            self.decide(call_id, Decision(Event.EXPIRED))
        if call_id in self.held:
            raise Refusal(f"{call_id} is held, since its agent is paused. `shellgate resume NAME` lets it go on.")
        if not (card and call_id in self.cards):
            raise Refusal(f"{call_id} is not pending: it was decided or withdrawn, or has expired.")
        return card
