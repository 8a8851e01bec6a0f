"""The inbox: one card in view, from any workspace.

Only a key of the person's, or the end of the card in view, changes which card that is. A card is deaf for half a
second after it comes into view, and after any letter that is not for it, since that may be typing meant for elsewhere.
"""

import time
from datetime import datetime
from typing import Literal

from textual.content import Content

from ...core.control.items import CardView, GrantOffer, GrantView
from ...core.control.replies import Done, GrantList
from ...core.control.requests import MAX_COMMENT_CHARS, MAX_SECRET_CHARS, Decide, GetGrants, Revoke
from ...core.wording.text import count, duration, shorten
from .cards import card_lines, command_lines
from .dialogs import Choice, Picker, Prompt
from .formats import MUTED, clock, coming, empty_title, folder, hints, plain
from .hub import Inbound
from .part import Part
from .widgets import Document

DEAF_SECONDS = 0.5
URGENT_SECONDS = 15
Scope = Literal["client", "workspace", "repository"]
_KINDS = {"exact": "This exact command", "words": "Commands that start like it", "branches": "Work branches"}
_NO_OFFER = "No rule is offered for this call: it would allow too much, or could not cover it. Approve it once with a."


class ApprovalsPane(Document, Part):
    DEFAULT_CSS = """
    ApprovalsPane { height: auto; max-height: 60%; }
    ApprovalsPane.pane.-asking { border: round $warning; border-title-color: $text-warning; }
    ApprovalsPane.pane.-asking:focus { border: heavy $warning; max-height: 80%; }
    """

    def __init__(self) -> None:
        super().__init__(hang=2, id="approvals", classes="pane")
        self.inbox: dict[str, Inbound] = {}  # in the order of arrival
        self._in_view: str | None = None
        self._scrolled: dict[str, float] = {}  # by call id: how far its card was scrolled
        self._hears_from = 0.0
        self.about_to = ""  # what a key that has been pressed will do in a moment
        self.is_locked = False  # a shell has the keyboard

    @property
    def current(self) -> Inbound | None:
        return self.inbox.get(self._in_view or "")

    def update(self) -> None:
        waiting = {inbound.card.call_id: inbound for inbound in self.hub.inbox}
        self.inbox = {call_id: waiting[call_id] for call_id in (*self.inbox, *waiting) if call_id in waiting}
        self._scrolled = {call_id: y for call_id, y in self._scrolled.items() if call_id in waiting}
        if self._in_view not in self.inbox:
            self._bring_up(next(iter(self.inbox), None))
        self.tick()

    def redraw(self) -> None:
        if current := self.current:
            lines = card_lines(current.card, current.link.workspace, current.link is not self.hub.current)
            self.show([*lines, *_branches_lines(current.card)])
        elif self.lines:
            self.show(())

    def tick(self) -> None:
        self.set_class(bool(self.inbox), "-asking")
        self.set_class(not self.inbox, "-empty")
        if not (current := self.current):
            self.border_title, self.border_subtitle = empty_title("[2] Approvals", "nothing waits"), None
            return
        left = datetime.fromisoformat(current.card.expires_at).timestamp() - self.hub.now()
        position = list(self.inbox).index(current.card.call_id) + 1
        place = f" · card {position} of {len(self.inbox)}" if len(self.inbox) > 1 else ""
        countdown = (f"expires in {duration(left)}", "$text-error" if left < URGENT_SECONDS else "not bold")
        self.border_title = Content.assemble(f"[2] Approvals{place} · ", countdown)
        keys = hints(("ctrl+]", "first, to decide")) if self.is_locked else hints(("a", "approve"), ("r", "reject"))
        if self.rows_below:
            more = f" ▼ {count(self.rows_below, 'more line')}: press {'↓' if self.has_focus else '2'} "
            fitting = [keys] * (len(more) + len(keys) + 4 <= self.size.width)  # the footer has them too
            keys = Content("  ").join([Content.styled(more, "bold reverse $text-warning"), *fitting])
        self.border_subtitle = coming(self.about_to) if self.about_to else keys

    def bring_up_card_of(self, agent: str) -> None:
        if call_id := next((key for key, inbound in self.inbox.items() if inbound.card.agent == agent), None):
            self._bring_up(call_id)
            self.tick()

    def deafen(self) -> None:
        self._hears_from = time.monotonic() + DEAF_SECONDS

    def on_resize(self) -> None:
        self.call_after_refresh(self.tick)

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.tick()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.tick()

    def action_approve(self) -> None:
        if not (inbound := self._listening()):
            return
        if not (name := inbound.card.secret_name):
            self._decide(inbound, approve=True)
            return

        def give(value: str) -> None:
            self._decide(inbound, approve=True, secret=value)

        intro = [*map(plain, inbound.card.reasons), plain("Its shell gets the value. The model does not.", MUTED)]
        self.app.push_screen(
            Prompt(f"The value of {name}", "give", give, intro, limit=MAX_SECRET_CHARS, is_secret=True)
        )

    def action_reject(self) -> None:
        if inbound := self._listening():
            self._decide(inbound, approve=False)

    def action_comment(self) -> None:
        if inbound := self._listening():
            intro = command_lines(inbound.card.command, inbound.card.risky_parts)

            def reject(comment: str) -> None:
                self._decide(inbound, approve=False, comment=comment)

            self.app.push_screen(
                Prompt("Reject, and tell the model why", "reject", reject, intro, limit=MAX_COMMENT_CHARS)
            )

    def action_allow(self) -> None:
        if not (inbound := self._listening()):
            return
        choices = _grant_choices(inbound)

        def allow(picked: tuple[GrantOffer, Scope]) -> None:
            self._decide(inbound, approve=True, grant=picked[0].kind, scope=picked[1])

        intro = command_lines(inbound.card.command, inbound.card.risky_parts)
        if not choices:
            intro.append(plain(_NO_OFFER, "$text-warning"))
        self.app.push_screen(Picker("Approve, and allow from now on", choices, "allow", allow, intro))

    def action_branches(self) -> None:
        if (inbound := self._listening()) and inbound.card.branches_offer:
            self._decide(inbound, approve=True, grant="branches")

    def action_next(self) -> None:
        self._step(1)

    def action_previous(self) -> None:
        self._step(-1)

    def action_copy(self) -> None:
        if self.current:
            self.app.copy_to_clipboard(self.current.card.command)

    def action_grants(self) -> None:
        def revoke(grant_id: str) -> None:
            self.ask(Revoke(grant_id=grant_id), Done, lambda _: self.action_grants())

        def show(listed: GrantList) -> None:
            workspace = self.hub.current.workspace
            choices = [
                Choice(
                    grant.id,
                    _grant_lines(grant),
                    [_allows(grant.rule, workspace, is_shared=grant.is_shared), *_noted(grant.note)],
                )
                for grant in listed.grants
            ]
            intro = [] if choices else [plain("There are no grants. A on a card makes one.", MUTED)]
            self.app.push_screen(Picker("Grants", choices, "revoke", revoke, intro, key="x"))

        self.ask(GetGrants(), GrantList, show)

    @property
    def hears(self) -> bool:
        return time.monotonic() >= self._hears_from

    def say_too_soon(self) -> None:
        self.app.clear_notifications()
        self.notify("Too soon: check the card, then press the key again.", timeout=1.5)

    def _listening(self) -> Inbound | None:
        """The card in view, unless it is still deaf. It is so too if it has come up since the key was pressed."""
        if not self.hears:
            self.say_too_soon()
        return self.current if self.hears else None

    def _decide(self, inbound: Inbound, **decision: object) -> None:
        self.deafen()
        self.app.clear_notifications()
        request = Decide.model_validate({"call_id": inbound.card.call_id, "by": "dashboard", **decision})
        said = f"{'Approved' if request.approve else 'Rejected'}: {shorten(inbound.card.command, 50)}"
        self.ask(request, Done, lambda _: self.confirm(said), link=inbound.link)

    def _step(self, steps: int) -> None:
        order = list(self.inbox)
        if self._in_view in order:
            self._bring_up(order[(order.index(self._in_view) + steps) % len(order)])
            self.tick()

    def _bring_up(self, call_id: str | None) -> None:
        if self._in_view in self.inbox:
            self._scrolled[self._in_view] = self.scroll_y
        self._in_view = call_id
        self.deafen()
        self.redraw()
        self.scroll_to(y=self._scrolled.get(call_id or "", 0), animate=False, force=True)
        self.call_after_refresh(self.tick)  # how much is out of view is known only once the card is laid out


def _grant_choices(inbound: Inbound) -> list[Choice[tuple[GrantOffer, Scope]]]:
    """Each of the card's offers, once for each scope."""
    card = inbound.card
    spans: dict[Scope, str] = {
        "client": f"until {card.agent or card.client} leaves",
        "workspace": f"always in {inbound.link.name}",
    }
    if card.has_worktrees:
        spans["repository"] = "always, in all its worktrees"
    return [
        Choice(
            (offer, scope),
            [Content.assemble((f"{_KINDS[offer.kind]:29}", "bold"), plain(span))],
            [_allows(rule, inbound.link.workspace, is_shared=scope == "repository") for rule in offer.rules]
            + _limits_of(offer)
            + _noted(offer.note),
        )
        for offer in card.offers
        for scope, span in spans.items()
    ]


def _allows(rule: str, workspace: str, *, is_shared: bool) -> Content:
    """A rule ends with its directory, if it has one."""
    if "`" not in rule:  # it is about no command's words
        return Content.assemble(("Allows ", MUTED), plain(rule, "$text-success"))
    command, has_directory, path = rule.rpartition("` in /")
    if not has_directory:
        return Content.assemble(("Allows ", MUTED), plain(rule, "$text-success"), (" in any folder", MUTED))
    is_in_each = is_shared and f"/{path}/".startswith(f"{workspace}/")
    where = folder(f"/{path}", workspace) + " and the same folder of each worktree" * is_in_each
    return Content.assemble(
        ("Allows ", MUTED), plain(f"{command}` in {where}", "$text-success"), (", not in subfolders", MUTED)
    )


def _branches_lines(card: CardView) -> list[Content]:
    if not (offer := card.branches_offer):
        return []
    said = f" approves, and allows every agent the {' and '.join(offer.rules)} from now on. {offer.note}"
    return [Content.assemble(("B", "bold $text-primary"), plain(said, MUTED))]


def _noted(note: str) -> list[Content]:
    return [plain(note, MUTED)] if note else []


def _grant_lines(grant: GrantView) -> list[Content]:
    return [plain(grant.rule), plain(f"{grant.span} · since {clock(grant.created_at, '%d %b %H:%M')}", MUTED)]


def _limits_of(offer: GrantOffer) -> list[Content]:
    return [plain(f"Only where it {'; or '.join(offer.lifts)}. Any other risk asks again.", MUTED)] * bool(offer.lifts)
