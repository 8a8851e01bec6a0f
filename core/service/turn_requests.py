"""What a person reads of turns: their list, and one with its steps and its net diff."""

from itertools import islice

from ..control.turns import GetTurn, GetTurns, TurnDetail, TurnList, TurnView
from ..history import listing, own_work, turn_records
from ..history.store import Store
from ..history.timeline import Timeline
from ..history.turn_records import WHOLE_CHARS, Turn
from ..records.masking import MARGIN_CHARS, Masking
from .history_views import step_view, turn_view, work_of
from .undo_plans import MAX_DIFF_CHARS, MAX_SHOWN_CHANGES

LISTED_CHARS = 2000  # of a prompt or a reply, in the list
MAX_SHOWN_STEPS = 1000  # of one turn: the newest


class TurnRequests:
    def __init__(self, timeline: Timeline, masking: Masking) -> None:
        self._timeline = timeline
        self._masking = masking

    async def carry_out(self, request: GetTurns | GetTurn) -> TurnList | TurnDetail:
        if isinstance(request, GetTurns):
            if not self._timeline.has_store:
                return TurnList(turns=[])
            return await self._timeline.ask(lambda store: self._list(store, request))
        if not self._timeline.has_store:
            raise turn_records.not_kept(request.turn_id)
        return await self._timeline.ask(lambda store: self._detail(store, request))

    def _list(self, store: Store, request: GetTurns) -> TurnList:
        chars = LISTED_CHARS + MARGIN_CHARS
        found = turn_records.turns(store, "agent = coalesce(?, agent)", request.agent, chars=chars)
        views = [self._listed(store, turn) for turn in islice(found, request.most)]
        return TurnList(turns=views[::-1])

    def _listed(self, store: Store, turn: Turn) -> TurnView:
        work = work_of(store, turn)
        return turn_view(store, turn, work, self._masking, chars=LISTED_CHARS, most_changes=listing.MAX_LISTED)

    def _detail(self, store: Store, request: GetTurn) -> TurnDetail:
        masking = self._masking
        hide = masking.content if request.masked else masking.hide_known
        turn = turn_records.find(store, request.turn_id)
        work = work_of(store, turn)
        newest = turn_records.steps_of(store, turn.turn_id)[:MAX_SHOWN_STEPS]
        diff = _diff_since(store, turn) if request.since else own_work.diff(store, work, MAX_DIFF_CHARS)
        return TurnDetail(
            turn=turn_view(store, turn, work, masking, chars=WHOLE_CHARS, most_changes=MAX_SHOWN_CHANGES),
            steps=[step_view(store, facts, masking) for facts in reversed(newest)],
            diff=hide(diff),
        )


def _diff_since(store: Store, turn: Turn) -> str:
    first = turn_records.first_step_since(store, turn)
    if not first:
        return ""
    rows = store.rows("step >= ? ORDER BY id", first.number)
    return listing.diff(store, listing.net(rows), MAX_DIFF_CHARS)
