"""Cards that expired. A person can still allow one, which runs nothing but lets that one command pass."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..errors import Refusal
from ..records import stored
from ..records.audit import command_fields
from ..records.lines import DAY_SECONDS
from ..records.masking import Masking
from ..wording.text import shorten
from .call import Call
from .work import Plan, Preview

MAX_KEPT = 100
ALLOWED_SECONDS = 3600


class Expired(BaseModel):
    call_id: str
    key: str  # of its client
    agent: str
    tool_name: str
    command: str
    cwd: str | None
    reasons: list[str]
    at: float
    digest: str  # of the command, its directory and its risks; empty if it is no command
    allowed_by: str = ""
    allowed_at: float = 0

    @property
    def news(self) -> str:
        """For its agent, once it is allowed."""
        note = f"The person has now allowed `{shorten(self.command, 300)}`, whose approval had expired."
        return f"{note} It has not run. If you still need it, send the very same command once."


class Stored(BaseModel):
    v: Literal[1] = 1
    cards: list[Expired] = []


class ExpiredCards:
    def __init__(self, path: Path, keep_days: float, masking: Masking) -> None:
        self._masking = masking
        self._path, oldest = path, time.time() - keep_days * DAY_SECONDS
        self.all = [card for card in stored.load(path, Stored).cards if card.at > oldest]

    def add(self, call: Call, plan: Plan, preview: Preview) -> None:
        """It takes the place of an earlier one for the same command."""
        is_command = plan.may_change == () and not preview.arguments
        card = Expired(
            call_id=call.id,
            key=call.client.id,
            agent=call.client.agent_name,
            tool_name=call.tool_name,
            command=command_fields(plan.command if not plan.private else "", self._masking)["command"] or "",
            cwd=plan.cwd,
            reasons=[] if plan.private else self._masking.reasons(plan.verdict.reasons, plan.command),
            at=time.time(),
            digest=_digest(plan) * is_command,
        )
        others = [one for one in self.all if not card.digest or (one.key, one.digest) != (card.key, card.digest)]
        with suppress(Refusal):
            self._keep([*others, card][-MAX_KEPT:])

    def get(self, call_id: str) -> Expired:
        if card := next((card for card in self.all if card.call_id == call_id and not card.allowed_by), None):
            return card
        raise Refusal(f"{call_id} is not among the expired cards. `shellgate pending --expired` lists them.")

    def allow(self, card: Expired, by: str) -> None:
        if not card.digest:
            raise Refusal("Only a command can be allowed late. Tell the agent to send this call again.")
        card.allowed_by, card.allowed_at = by, time.time()
        self._keep(self.all)

    def dismiss(self, card: Expired) -> None:
        self._keep([other for other in self.all if other is not card])

    def take(self, call: Call, plan: Plan) -> Expired | None:
        """The card by which this agent is allowed this very command. That holds once."""
        for card in self._same_as(call, plan):
            if card.allowed_by and 0 <= time.time() - card.allowed_at < ALLOWED_SECONDS:
                self.dismiss(card)
                return card
        return None

    def settle(self, call: Call, plan: Plan) -> None:
        """The command was sent again, and this time a person has decided it."""
        for card in self._same_as(call, plan):
            with suppress(Refusal):
                self.dismiss(card)

    def _same_as(self, call: Call, plan: Plan) -> list[Expired]:
        keys = (call.client.id, *(call.client.agent.keys if call.client.agent else ()))
        digest = _digest(plan)
        return [card for card in self.all if card.key in keys and card.digest == digest]

    def _keep(self, cards: list[Expired]) -> None:
        self.all = cards
        stored.save(self._path, Stored(cards=cards))


def _digest(plan: Plan) -> str:
    facts = (plan.command, plan.cwd, plan.verdict.reasons, *sorted(plan.unkept))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
