"""Carries out a person's decisions: on a card and its grant, and on what a crash left."""

import asyncio
import logging

from ..agents.presence import Presence
from ..calls.approvals import Approvals, Card, Decision
from ..calls.call import Event
from ..calls.interruptions import Interruptions
from ..control.requests import Decide
from ..errors import Refusal
from ..loop.changes import Changes
from ..loop.tasks import Job
from ..policy.grants import Grant, Grants
from ..policy.verdict import NO_DEFAULTS
from ..records.masking import Masking
from ..secrets.detection import MIN_NAMED_CHARS, is_telling

log = logging.getLogger(__name__)
_NO_BRANCHES = (
    "No `branches` grant is offered for this call. It takes a plain push of a work branch to the repository's own "
    "remote, or a pull request there, and a known default branch (`git remote set-head origin --auto`). "
    "Approve it once."
)


class Decisions:
    def __init__(
        self,
        approvals: Approvals,
        grants: Grants,
        presence: Presence,
        interruptions: Interruptions,
        changes: Changes,
        masking: Masking,
    ) -> None:
        self._masking = masking
        self._approvals, self._grants, self._presence = approvals, grants, presence
        self._interruptions, self._changes = interruptions, changes

    def decide(self, request: Decide) -> None:
        if not request.approve and request.call_id in self._approvals.held:
            self._approvals.decide(request.call_id, Decision(Event.REJECTED, request.by, request.comment))
            return
        card = self._approvals.pending(request.call_id)
        by = request.by
        if request.approve and (name := card.preview.secret_name):
            if not request.secret:
                raise Refusal(f"This call asks for the value of {name}, and none was given.")
            if "\0" in request.secret or not is_telling(request.secret, MIN_NAMED_CHARS):
                raise Refusal("That value is too short or too common to be hidden. Reject, and tell the agent instead.")
        if request.approve and request.grant:
            scoped = self._scoped(card, request)
            grants = self._grants.add([grant.without_secrets(self._masking.text) for grant in scoped])
            by += f", with {', '.join(grant.id for grant in grants)}"
            for grant in grants:
                log.info("%s allows %s for %s", grant.id, grant.rule, grant.client or "this workspace")
        event = Event.APPROVED if request.approve else Event.REJECTED
        self._approvals.decide(card.call.id, Decision(event, by, request.comment, request.secret))

    def grants(self) -> list[Grant]:
        self._grants.catch_up()
        return [grant.without_secrets(self._masking.text) for grant in self._grants.all]

    def revoke(self, grant_id: str) -> None:
        self._grants.revoke(grant_id)
        log.info("%s revoked", grant_id)

    def dismiss(self, call_id: str) -> None:
        self._interruptions.dismiss(call_id)
        self._changes.announce()

    def end_survivors(self, call_id: str) -> Job:
        """Refuses at once, or gives the slow part."""
        call = self._interruptions.get(call_id)

        async def end() -> None:
            try:
                await asyncio.to_thread(self._interruptions.end_survivors, call)
            finally:
                self._changes.announce()

        return end()

    def _usual_scope(self, request: Decide) -> str:
        """Work branches are to take one answer, whichever agent pushes next and from whichever worktree."""
        if request.grant != "branches":
            return "client"
        return "repository" if self._grants.can_share else "workspace"

    def _scoped(self, card: Card, request: Decide) -> list[Grant]:
        if not (grants := offers(card).get(request.grant or "")):
            if request.grant == "branches":
                raise Refusal(_NO_BRANCHES)
            raise Refusal(
                f"No `{request.grant}` grant is offered for this call, since it would allow too much. Approve it once."
            )
        scope = request.scope or self._usual_scope(request)
        if scope == "workspace":
            return grants
        if scope == "repository":
            if not self._grants.can_share:
                raise Refusal("The workspace is no git repository, so it has no worktrees. Use the scope workspace.")
            return [grant.model_copy(update={"is_shared": True}) for grant in grants]
        client = card.call.client
        if client.id not in self._presence:
            raise Refusal(
                f"{client.name} has left, so there is nobody to give the grant to. Approve it once, or for always."
            )
        return [grant.model_copy(update={"client_id": client.id, "client": client.agent_name}) for grant in grants]


def offers(card: Card) -> dict[str, list[Grant]]:
    """The grants that can come with this card, by kind."""
    plan, offer = card.plan, card.plan.verdict.offer
    if not offer:
        return {}
    exact = [Grant(line=(plan.command, plan.cwd), defaults=offer.defaults)] if offer.exact and plan.cwd else []
    words = [
        Grant(**one._asdict(), defaults=offer.defaults if one.words[:2] == ("git", "push") else NO_DEFAULTS)
        for one in offer.word_grants
    ]
    branches = [Grant(branches=offer.branches)] if offer.branches else []
    kinds = {"exact": exact, "words": words, "branches": branches}
    return {kind: grants for kind, grants in kinds.items() if grants}
