"""The net work of some steps holds nobody else's."""

from contextlib import closing

import pytest

from shellgate.core.history import own_work
from shellgate.core.history.states import Change, State, digest_of
from shellgate.core.history.store import Facts, Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "history/store.sqlite")) as store:
        yield store


def step(store, seconds=0.1, **facts):
    number = store.last_number() + 1
    facts = Facts(f"call-{number}", "test", "exec", "", number=number, started_at=0, ended_at=seconds, **facts)
    facts.status = "completed"
    store.put_step(facts)
    return facts


def change(store, steps, old, new):
    """Of `file`, whose lines are the words."""

    def state(words):
        if words is None:
            return None
        content = "".join(f"{word}\n" for word in words.split()).encode()
        store.keep(digest_of(content), content)
        return State(0o100644, digest_of(content))

    for facts in steps:
        store.add_change(facts.number, Change(b"file", state(old), state(new)), [one.number for one in steps])


def changed_lines(store, steps, **options):
    lines = own_work.diff(store, own_work.files(store, steps, **options), 10_000).splitlines()
    return " ".join("…" if line[0] == "…" else line for line in lines if line[0] in "+-…")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([("a b c", "A b c"), ("A b c", "AA b c")], "-a +AA"),
        ([("a b c", "A b c"), ("A b c", "a b c")], ""),
        ([(None, "a"), ("a", None)], ""),
        ([("a b c d e", "A b c d e"), ("A b THEIRS d e", "A b THEIRS d E")], "-a +A -e +E"),
        ([("a b c", "A b c"), ("A b THEIRS", "a b THEIRS")], ""),
        ([("a", "b"), ("THEIRS", "c")], "-a +b … -THEIRS +c"),
        ([("a", "b"), ("THEIRS", "a")], "-a +b … -THEIRS +a"),
        ([(None, "a"), ("a THEIRS", None)], "+a … -a -THEIRS"),
    ],
)
def test_what_came_between_is_left_out(store, changes, expected):
    steps = [step(store) for _ in changes]
    for facts, (old, new) in zip(steps, changes, strict=True):
        change(store, [facts], old, new)
    assert changed_lines(store, steps) == expected
    assert len(own_work.files(store, steps)) == bool(expected)


def test_a_change_during_two_own_steps_counts_once_and_is_in_no_doubt(store):
    steps = [step(store), step(store)]
    change(store, steps, "a", "b")
    assert changed_lines(store, steps) == "-a +b"
    assert not own_work.files(store, steps)[0].during


@pytest.mark.parametrize(
    ("ours", "theirs", "in_doubt"),
    [
        ({"seconds": 60}, {"named_paths": ["file"]}, []),
        ({"is_server": True, "named_paths": ["file"]}, {}, []),
        ({}, {"is_server": True}, [False]),
        ({"seconds": 60}, {}, [True]),
        ({}, {"seconds": 60, "named_paths": ["file"]}, [True]),
        ({"named_paths": ["file"]}, {"named_paths": ["file"]}, [True]),
    ],
)
def test_a_change_during_anothers_step_is_left_out_only_if_it_is_plainly_theirs(store, ours, theirs, in_doubt):
    own = step(store, **ours)
    change(store, [own, step(store, **theirs)], "a", "b")
    assert [file.during for file in own_work.files(store, [own])] == in_doubt


def test_what_was_undone_can_be_left_out(store):
    steps = [step(store), step(store)]
    change(store, steps[:1], "a b c", "A b c")
    change(store, steps[1:], "A b c", "A b C")
    store.mark_undone(list(store.rows("step = 1")), "call-undo")
    assert changed_lines(store, steps) == "-a +A -c +C"
    assert changed_lines(store, steps, without_undone=True) == "-c +C"


def test_a_content_that_is_not_kept_is_said_to_be_lost(store):
    facts = step(store)
    store.add_change(facts.number, Change(b"file", State(0o100644, digest_of(b"unkept")), None), [facts.number])
    work = own_work.files(store, [facts])
    assert own_work.listed(store, work) == [("file", "deleted", False, False)]
    assert own_work.diff(store, work, 1000) == "=== deleted file\n… its content was not kept"
