"""Cards as a person is shown them.

Only known values are hidden. A secret argument stays, since a person approves what they see, and an agent could
dress anything up as one.
"""

from collections.abc import Iterable

from ..calls.approvals import Card
from ..control.items import CardView, GrantOffer
from ..output.sieve import Table, placeholder
from ..secrets import placeholders, recorded
from ..secrets.known import Known
from ..wording.text import decodable, iso_time
from .deciding import offers

MAX_WARNINGS = 3


class CardViews:
    def __init__(self, known: Known, has_worktrees: bool) -> None:
        self._known = known
        self._has_worktrees = has_worktrees
        self._table: Table | None = None
        self._made: dict[str, tuple[Card, CardView]] = {}  # by call id; a long diff is searched once

    def of(self, cards: Iterable[Card]) -> list[CardView]:
        table = self._known.table_for_records()
        earlier = self._made if table is self._table else {}
        self._table = table
        self._made = {}
        views = []
        for card in cards:
            made = earlier.get(card.call.id)
            view = made[1] if made and made[0] is card else self._view(card, table)
            self._made[card.call.id] = card, view
            as_of_now = {"agent": card.call.client.agent_name, "expires_at": iso_time(card.expiry.at)}
            views.append(view.model_copy(update=as_of_now))
        return views

    def _view(self, card: Card, table: Table) -> CardView:
        def hidden(text: str) -> str:
            return placeholders.hidden(table, text)

        def shown(texts: Iterable[str]) -> list[str]:
            return [decodable(hidden(text)) for text in texts]

        plan = card.plan
        return CardView(
            call_id=card.call.id,
            tool_name=card.call.tool_name,
            command=decodable(hidden(plan.command)),
            cwd=plan.cwd and decodable(plan.cwd),
            client=hidden(card.call.client.name),
            has_worktrees=self._has_worktrees,
            reasons=[*shown(plan.verdict.reasons), *_warnings(table, plan.command)],
            expires_at=iso_time(card.expiry.at),
            risky_parts=shown(plan.verdict.risky_parts),
            would_lose=shown(card.preview.would_lose),
            diff=hidden(card.preview.diff),
            arguments=hidden(card.preview.arguments),
            secret_name=card.preview.secret_name,
            offers=[
                GrantOffer.model_validate(
                    {
                        "kind": kind,
                        "rules": [decodable(grant.without_secrets(hidden).rule) for grant in grants],
                        "lifts": shown(plan.verdict.lifts if kind == "words" else ()),
                        "note": decodable(hidden(max(grant.note for grant in grants))),
                    }
                )
                for kind, grants in offers(card).items()
            ],
        )


def _warnings(table: Table, command: str) -> list[str]:
    """An agent can make any text a known value, by writing it into a `.env` file."""
    names = recorded.names_with_syntax(table, command)[:MAX_WARNINGS]
    return [
        f"{placeholder(name)} hides text with spaces or shell syntax, which may run as a command. "
        "Reject this unless you know that value."
        for name in names
    ]
