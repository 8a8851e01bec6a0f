"""How long the store keeps turns."""

import time
from contextlib import closing

import pytest

from shellgate.core.history import room, turn_records
from shellgate.core.history.store import Facts, Store
from shellgate.core.records.lines import DAY_SECONDS


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "history/store.sqlite")) as store:
        yield store


def add_turn(store, turn_id, *, days_ago=0, steps_days_ago=(), prompt="Go", is_open=False):
    began = time.time() - days_ago * DAY_SECONDS
    turn_records.begin(store, turn_id, f"agent-of-{turn_id}", prompt, began)
    for days in steps_days_ago:
        number = store.last_number() + 1
        at = time.time() - days * DAY_SECONDS
        store.put_step(Facts(f"call-{number}", "", "", "", number=number, started_at=at, ended_at=at, turn_id=turn_id))
    if not is_open:
        turn_records.end(store, turn_id, "finished", None, began)


def kept(store):
    return {turn.turn_id: turn for turn in turn_records.turns(store, "1", chars=10)}


def test_a_turn_expires_with_its_last_step(store):
    add_turn(store, "old", days_ago=9, steps_days_ago=[9])
    add_turn(store, "old and empty", days_ago=9)
    add_turn(store, "long", days_ago=9, steps_days_ago=[9, 1])
    add_turn(store, "new and empty")
    room.prune(store, 7, 1 << 30, [])
    assert {name: turn.has_lost_steps for name, turn in kept(store).items()} == {"long": True, "new and empty": False}


def test_prompts_alone_do_not_outgrow_the_room(store):
    add_turn(store, "open", is_open=True)
    for number in range(40):
        add_turn(store, str(number), prompt="x" * 50_000)
    room.prune(store, 7, 1 << 20, [])
    assert store.used_bytes < 1 << 20
    assert {"open", "39"} <= kept(store).keys() and "0" not in kept(store)


def test_a_turn_whose_end_was_not_told_ends_at_the_next(store):
    turn_records.begin(store, "first", "ann", "Go", 1)
    turn_records.begin(store, "other", "bob", "Go", 2)
    turn_records.begin(store, "second", "ann", "Go", 3)
    endings = {name: (turn.ending, turn.ended_at) for name, turn in kept(store).items()}
    assert endings == {"first": ("interrupted", 3), "other": (None, None), "second": (None, None)}


def test_an_end_can_be_corrected_and_taken_back(store):
    def ending():
        turn = turn_records.find(store, "turn")
        return turn.ended_at, turn.ending, turn.reply

    turn_records.begin(store, "turn", "ann", "Go", 1)
    turn_records.end(store, "turn", "interrupted", None, 2)
    turn_records.end(store, "turn", "finished", "Done.", 3)
    assert ending() == (2, "finished", "Done.")
    turn_records.reopen(store, "turn")
    assert ending() == (None, None, None)
