"""Stored steps and turns as the control socket gives them. For the keeper's thread.

Texts are masked again, since a value may have become known after they were stored.
"""

import os

from ..control.items import ChangeView, StepView
from ..control.turns import TurnView
from ..history import git_changes, listing, own_work, turn_records, undo_scope
from ..history.own_work import FileWork
from ..history.store import Facts, Store
from ..history.turn_records import Turn
from ..records.masking import MARGIN_CHARS, Masking
from ..wording.text import iso_time, shorten

HEADING_CHARS = 300  # of a prompt or a reply, above its turn's steps


def step_view(store: Store, facts: Facts, masking: Masking, most_changes: int = listing.MAX_LISTED) -> StepView:
    summary = listing.summary(store, facts, most_changes)
    return StepView(
        call_id=facts.call_id,
        client=facts.client,
        agent=facts.agent or facts.client,
        turn_id=facts.turn_id,
        is_beyond_undo=bool(facts.beyond_undo),
        tool_name=facts.tool_name,
        command=masking.text(listing.shown(os.fsencode(facts.command))),
        cwd=facts.cwd and listing.shown(os.fsencode(facts.cwd)),
        status=facts.status,
        exit_code=facts.exit_code,
        started_at=iso_time(facts.started_at),
        ended_at=None if facts.ended_at is None else iso_time(facts.ended_at),
        duration_ms=None if facts.ended_at is None else round((facts.ended_at - facts.started_at) * 1000),
        decided_by=facts.decided_by and masking.text(facts.decided_by),
        changes=[ChangeView(**change._asdict()) for change in summary.changes],
        change_count=summary.total,
        not_covered=facts.not_covered or None,
        head=dict(zip(("from", "to"), facts.head_move, strict=True)) if facts.head_move else None,
        changed_git=bool(facts.head_move or git_changes.marks_of(store, facts.number)),
        undone_by=undo_scope.undone_by(store, facts),
    )


def work_of(store: Store, turn: Turn) -> list[FileWork]:
    return own_work.files(store, turn_records.changing_steps_of(store, turn.turn_id))


def turn_view(
    store: Store, turn: Turn, work: list[FileWork], masking: Masking, *, chars: int, most_changes: int
) -> TurnView:
    """`turn` must have been read with `MARGIN_CHARS` more than `chars`, so that a secret across the cut is seen."""
    tally = turn_records.tally(store, turn.turn_id)
    return TurnView(
        turn_id=turn.turn_id,
        agent=turn.agent,
        prompt=shorten(masking.hide_known(turn.prompt), chars),
        reply=turn.reply and shorten(masking.hide_known(turn.reply), chars),
        started_at=iso_time(turn.started_at),
        ended_at=None if turn.ended_at is None else iso_time(turn.ended_at),
        ending=turn.ending,
        steps=tally.call_ids,
        changes=[ChangeView(**change._asdict()) for change in own_work.listed(store, work[:most_changes])],
        change_count=len(work),
        failures=tally.failures,
        undone_by=turn_records.undone_by(store, turn.turn_id),
        has_lost_steps=bool(turn.has_lost_steps),
    )


def heading_of(store: Store, turn_id: str, masking: Masking) -> TurnView | None:
    """With only the start of its texts, and no lists. None if the turn began while the history was off."""
    for turn in turn_records.turns(store, "turn_id = ?", turn_id, chars=HEADING_CHARS + MARGIN_CHARS):
        view = turn_view(store, turn, work_of(store, turn), masking, chars=HEADING_CHARS, most_changes=0)
        return view.model_copy(update={"steps": []})
    return None
