import pytest

from scripted_daemon import STEP, TIMELINE, TURN, step
from shellgate.tui.dashboard.timeline_rows import grouped, index_of, is_quiet


def rows(*unfolded):
    return grouped(TIMELINE["steps"].steps, TIMELINE["steps"].turns, unfolded)


def keys(*unfolded):
    return " ".join(row.key.removeprefix("call-ab-") for row in rows(*unfolded))


def test_turns_that_overlap_each_keep_their_steps():
    assert keys() == "1 turn-1 4 5 turn-1 folded turn-2 6"
    assert keys("turn-1") == "1 turn-1 2 3 4 5 7 turn-2 6"
    assert keys("call-ab-3") == "1 turn-1 3 4 5 turn-1 folded turn-2 6"


def test_a_step_of_no_known_turn_is_never_folded():
    steps = [step(2, "ls", None), step(3, "ls", "turn-9")]
    assert [row.key for row in grouped(steps, [TURN], ())] == ["call-ab-2", "call-ab-3"]


@pytest.mark.parametrize(
    "more",
    [
        {"exit_code": 1},
        {"status": "running"},
        {"status": "interrupted"},
        {"changed": ["a"]},
        {"changed_git": True},
        {"status": "rejected"},
        {"decided_by": "dashboard"},
        {"decided_by": "cli, late, for call-ab-1"},
        {"decided_by": "grant g-1", "is_beyond_undo": True},
        {"not_covered": "the scan was not over"},
    ],
)
def test_only_what_surely_changed_nothing_and_succeeded_is_quiet(more):
    assert is_quiet(step(2, "make"))
    assert not is_quiet(step(2, "make", **more))


def test_the_selection_follows_a_step_into_its_fold_and_starts_on_the_last_step():
    assert rows()[index_of(rows(), "call-ab-3")].key == "turn-1 folded"
    assert rows()[index_of(rows(), "")].key == "call-ab-6"
    only_quiet = grouped([STEP, step(2, "ls")], [TURN], ())
    assert only_quiet[index_of(only_quiet, "")].key == "turn-1"
