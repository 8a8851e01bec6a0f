"""`pending`, `approve`, `reject` and `grants`."""

import json
import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from getpass import getpass

from ...core.control.client import NotRunning
from ...core.control.items import CardView, ExpiredView
from ...core.control.replies import AgentList, Done, ExpiredList, GrantList, Pending
from ...core.control.requests import (
    MAX_COMMENT_CHARS,
    MAX_SECRET_CHARS,
    Decide,
    DecideLate,
    GetAgents,
    GetExpired,
    GetGrants,
    GetPending,
    Revoke,
)
from ...core.errors import Refusal
from ...core.places import Places
from ...core.wording.text import visible
from ..asking import all_running, ask, start_daemon


def pending(arguments: Namespace) -> None:
    here = Places.find(arguments.workspace)
    workspaces = all_running(here) if arguments.all else [here]
    if arguments.expired:
        _list_expired(workspaces, as_json=arguments.json)
        return
    found = [(places, card) for places in workspaces for card in _cards_of(places)]
    if arguments.json:
        print(
            json.dumps([{**card.model_dump(mode="json"), "workspace": str(places.workspace)} for places, card in found])
        )
        return
    cards = [card for _, card in found]
    for card in cards:
        who = card.agent or card.client
        left = max(datetime.fromisoformat(card.expires_at).timestamp() - time.time(), 0)
        print(visible(f"{card.call_id}  {card.tool_name} from {who}, in {card.cwd}, expires in {left:.0f} s"))
        print(textwrap.indent(visible(card.command, keep="\n"), "  $ ", lambda _: True))
        for reason in (*card.reasons, *card.would_lose):
            print(f"  {visible(reason)}")
        if details := card.diff or card.arguments:
            print(textwrap.indent(visible(details, keep="\n\t"), "    ", lambda _: True))
        for offer in card.offers:
            only = f", only where it {'; or '.join(offer.lifts)}" if offer.lifts else ""
            note = f". {offer.note}" if offer.note else ""
            print(visible(f"  --allow {offer.kind} would allow {' and '.join(offer.rules)}{only}{note}"))
    print("Decide with `shellgate approve ID` or `shellgate reject ID`." if cards else "Nothing waits for approval.")


def approve(arguments: Namespace) -> None:
    request = Decide(call_id=visible(arguments.id), approve=True, by="cli")
    if arguments.late:
        start_daemon(places := Places.find(arguments.workspace))
        places = _where(places, lambda one: any(card.call_id == arguments.id for card in _expired_of(one)))
        ask(places, DecideLate(call_id=request.call_id, approve=True, by="cli"), Done)
        said = f"Nothing ran. The agent is told, and the command of {request.call_id} passes once."
        print(json.dumps({"callId": request.call_id, "decision": "allowed-late"}) if arguments.json else said)
        return
    if name := next((card.secret_name for card in _cards_of(_home_of(arguments)) if card.call_id == arguments.id), ""):
        typed = getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read(MAX_SECRET_CHARS + 1).rstrip("\r\n")
        if len(typed) > MAX_SECRET_CHARS:
            raise Refusal(f"The value is longer than {MAX_SECRET_CHARS} characters. Put it in a .env file.")
        request = request.model_copy(update={"secret": typed})
    if arguments.allow:
        request = request.model_copy(update={"grant": arguments.allow, "scope": arguments.scope})
    _decide(arguments, request)


def reject(arguments: Namespace) -> None:
    if len(arguments.reason) > MAX_COMMENT_CHARS:
        raise Refusal(f"--reason is longer than {MAX_COMMENT_CHARS} characters. Shorten it.")
    comment = visible(arguments.reason, keep="\n\t")
    _decide(arguments, Decide(call_id=visible(arguments.id), approve=False, by="cli", comment=comment))


def grants(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)
    if (arguments.action == "revoke") != bool(arguments.id):
        arguments.usage_error("revoke takes a grant's ID, and list takes none")
    start_daemon(places)
    if arguments.id:
        ask(places, Revoke(grant_id=visible(arguments.id)), Done)
    listed = ask(places, GetGrants(), GrantList).grants
    if arguments.json:
        print(json.dumps([grant.model_dump() for grant in listed]))
        return
    if arguments.id:
        print(f"{visible(arguments.id)} revoked.")
    for grant in listed:
        print(visible(f"{grant.id}  {grant.rule}{' in any folder' * grant.rule.endswith('…`')}  {grant.span}"))
        if grant.note:
            print(f"  {visible(grant.note)}")
    print("`shellgate grants revoke ID` takes one back." if listed else "There are no grants.")


def _decide(arguments: Namespace, request: Decide) -> None:
    ask(_home_of(arguments), request, Done)
    call_id, decision = request.call_id, "approved" if request.approve else "rejected"
    print(json.dumps({"callId": call_id, "decision": decision}) if arguments.json else f"{call_id} {decision}.")


def _cards_of(places: Places) -> list[CardView]:
    with suppress(NotRunning):
        return ask(places, GetPending(), Pending).cards
    return []


def _held_in(places: Places) -> list[str]:
    with suppress(Refusal):  # none runs, or one of an earlier release
        return [call.call_id for agent in ask(places, GetAgents(), AgentList).agents for call in agent.held]
    return []


def _expired_of(places: Places) -> list[ExpiredView]:
    return ask(places, GetExpired(), ExpiredList).cards


def _home_of(arguments: Namespace) -> Places:
    def has_it(places: Places) -> bool:
        return any(card.call_id == arguments.id for card in _cards_of(places)) or arguments.id in _held_in(places)

    return _where(Places.find(arguments.workspace), has_it)


def _where(here: Places, has_it: Callable[[Places], bool]) -> Places:
    """An id from `pending --all` is enough to find its workspace."""
    return here if has_it(here) else next(filter(has_it, all_running(here)), here)


def _list_expired(workspaces: list[Places], *, as_json: bool) -> None:
    for places in workspaces:
        start_daemon(places)
    cards = [card for places in workspaces for card in _expired_of(places)]
    if as_json:
        print(json.dumps([card.model_dump() for card in cards]))
        return
    for card in cards:
        print(visible(f"{card.call_id}  {card.expired_at[:19]}Z  {card.agent}  {card.command}"))
    print("`shellgate approve --late ID` lets one pass once." if cards else "No card has expired.")
