"""An undo is whole or nothing, and destroys nothing."""

import gzip
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from trees import tree_of

from harness import NEVER_ASK, until
from shellgate.core.control.replies import UndoReport
from shellgate.core.control.requests import UndoSteps
from shellgate.core.history.doubts import unnamed_paths
from shellgate.core.history.states import Change, State
from shellgate.core.history.store import Facts, Row

BIG = 300_000  # bytes, which is over the limit below
SMALL_LIMIT = f"{NEVER_ASK}[history]\nmaxFileMb = 0.1\n"
NO_ROOM = f"{SMALL_LIMIT}maxMb = 1\n"
TOO_BIG = 2_000_000  # for that
GIT = ["git", "-c", "user.name=a", "-c", "user.email=a@b"]


def start(gate, files, config=SMALL_LIMIT):
    gate.configure(config)
    for name, content in files.items():
        (gate.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (gate.workspace / name).write_bytes(content)
    agent = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def undo(gate, step, **options):
    return gate.ask(UndoSteps(call_id=step["callId"], by="test", **options), UndoReport)


def commit_in(folder):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "work", "--allow-empty"]):
        subprocess.run([*GIT, *words], cwd=folder, check=True, env={"PATH": os.environ["PATH"]})


def test_an_archive_stays_if_its_source_cannot_come_back(gate):
    rows = b"a row\n" * TOO_BIG
    agent = start(gate, {"rows.log": rows}, NO_ROOM)
    report = undo(gate, agent.run("gzip rows.log"))
    assert any("rows.log.gz may be the only copy of rows.log" in sentence for sentence in report.conflicts)
    assert gzip.decompress((gate.workspace / "rows.log.gz").read_bytes()) == rows


@pytest.mark.parametrize("command", ["echo x >> big", "rm big", "mv other big"])
def test_nothing_goes_back_if_a_part_cannot(gate, command):
    agent = start(gate, {"big": os.urandom(TOO_BIG), "a": b"a", "other": b"o"}, NO_ROOM)
    call_id = agent.run(f"{command}; echo y > a")["callId"]
    after = tree_of(gate.workspace)
    refused = gate.cli("undo")
    assert (refused.returncode, tree_of(gate.workspace)) == (1, after)
    assert "too big" in refused.stderr and f"undo {call_id} PATH..." in refused.stderr
    gate.json("undo", call_id, "a")
    assert (gate.workspace / "a").read_text() == "a"


def test_a_big_file_that_may_be_the_persons_does_not_stop_an_undo(gate):
    agent = start(gate, {"big": os.urandom(BIG), "a": b"a"})
    call = agent.begin("execute_command", command="echo x >> a; sleep 1.1")
    until(lambda: "x" in (gate.workspace / "a").read_text())
    with open(gate.workspace / "big", "a") as big:
        big.write("mine")
    gate.json("undo", agent.finish(call)["callId"])
    assert (gate.workspace / "a").read_text() == "a"


@pytest.mark.parametrize("command", ["mv d/m n; echo x >> n", "echo x >> d/m; mv d/m n", "mv d e; echo x >> e/m"])
def test_a_big_file_that_was_moved_and_written_moves_back(gate, command):
    content = os.urandom(BIG)
    step = start(gate, {"d/m": content}).run(command)
    report = undo(gate, step)
    assert (os.listdir(gate.workspace), (gate.workspace / "d/m").read_bytes()) == (["d"], content + b"x\n")
    assert "d/m moves back with what the step wrote" in report.left[0]


@pytest.mark.parametrize("command", ["gzip big", "mv small big", "cp big copy", "chmod +x big", "mv big small"])
def test_a_big_file_comes_and_goes(gate, command):
    agent = start(gate, {"big": os.urandom(BIG), "small": b"small"})
    before = tree_of(gate.workspace)
    step = agent.run(command)
    after = tree_of(gate.workspace)
    report = undo(gate, step)
    assert tree_of(gate.workspace) == before
    gate.json("undo", report.undo_id)
    assert tree_of(gate.workspace) == after


@pytest.mark.parametrize(
    "command",
    [
        "mv big elsewhere",
        "mv lib vendor",
        "mkdir -p a/b; mv lib big a/b",
        "mv big small",
        "mv small older; mv big small; echo new > big",
        "mv big t; mv small big; mv t small",
        "mv lib vendor; echo more >> vendor/a; rm vendor/sub/b",
        "mv lib vendor; mv vendor/weights .",
        "mv lib vendor; ln -s vendor lib",
        "mv lib old; mkdir lib; cp old/a lib",
        "mv lib t; mkdir lib; mv t lib/inner",
        "rm -r other; mv lib other",
    ],
)
def test_a_move_goes_back_as_a_move(gate, command):
    files = {"big": os.urandom(TOO_BIG), "small": b"small", "lib/weights": os.urandom(TOO_BIG), "lib/a": b"a"}
    agent = start(
        gate, files | {"lib/sub/b": b"b", "other/c": b"c", "lib/.git/HEAD": b"ref", "lib/node_modules/x": b"x"}, NO_ROOM
    )
    before = tree_of(gate.workspace)
    inodes = {name: (gate.workspace / name).stat().st_ino for name in ("big", "lib/weights", "lib/.git")}
    step = agent.run(command)
    assert all(change["undoable"] for change in step["changes"])
    after = tree_of(gate.workspace)
    report = undo(gate, step)
    assert (report.conflicts, tree_of(gate.workspace)) == ([], before)
    assert {name: (gate.workspace / name).stat().st_ino for name in inodes} == inodes
    gate.json("undo", report.undo_id)
    assert tree_of(gate.workspace) == after


def test_a_chain_of_moves_is_one_rename_and_takes_later_work_along(gate):
    agent = start(gate, {"lib/a": b"a", "lib/sub/big": os.urandom(TOO_BIG), "lib/.git/HEAD": b"ref"}, NO_ROOM)
    inode = (gate.workspace / "lib").stat().st_ino
    first = agent.run("mv lib vendor")
    agent.run("mv vendor third")
    (gate.workspace / "third/a").write_text("edited")
    (gate.workspace / "third/sub/mine").write_text("mine")
    wanted = tree_of(gate.workspace / "third")
    undo(gate, first, since=True)
    assert (os.listdir(gate.workspace), tree_of(gate.workspace / "lib")) == (["lib"], wanted)
    assert (gate.workspace / "lib").stat().st_ino == inode


def test_repositories_that_changed_places_are_not_mixed_up(gate):
    agent = start(gate, {"a/file": b"a", "a/.git/HEAD": b"a", "b/file": b"b", "b/.git/HEAD": b"b"})
    step = agent.run("mv a t; mv b a; mv t b")
    swapped = tree_of(gate.workspace)
    assert "is in the way" in undo(gate, step).conflicts[0]
    assert tree_of(gate.workspace) == swapped


@pytest.mark.parametrize(("old", "new"), [(BIG, 1), (1, BIG), (BIG, BIG)])
def test_an_edit_of_a_big_file_comes_and_goes(gate, old, new):
    agent = start(gate, {"file": b"o" * old})
    report = undo(gate, agent.call("write_file", path="file", content="n" * new))
    assert (gate.workspace / "file").read_bytes() == b"o" * old
    gate.json("undo", report.undo_id)
    assert (gate.workspace / "file").read_bytes() == b"n" * new


def test_a_copied_repository_goes_whole_and_can_come_back(gate):
    agent = start(gate, {"lib/a": b"a", "lib/node_modules/x": b"x"})
    commit_in(gate.workspace / "lib")
    step = agent.run("cp -a lib copy")
    copied = tree_of(gate.workspace)
    report = undo(gate, step)
    assert os.listdir(gate.workspace) == ["lib"]
    gate.json("undo", report.undo_id)
    assert tree_of(gate.workspace) == copied


def test_a_copied_repository_with_a_later_commit_stays(gate):
    agent = start(gate, {"lib/a": b"a"})
    commit_in(gate.workspace / "lib")
    step = agent.run("cp -a lib copy")
    commit_in(gate.workspace / "copy")
    repository = tree_of(gate.workspace / "copy/.git")
    undo(gate, step)
    assert tree_of(gate.workspace / "copy/.git") == repository


def test_a_repository_stays_whose_original_a_script_removed(gate):
    agent = start(gate, {"lib/a": b"a", "lib/.git/HEAD": b"ref"})
    undo(gate, agent.run(gate.past_the_policy("cp -a lib copy; rm -rf lib")))
    assert (gate.workspace / "copy/.git/HEAD").exists()


def test_a_database_that_is_open_is_refused(gate):
    agent = start(gate, {})
    with closing(sqlite3.connect(gate.workspace / "app.db", isolation_level=None)) as server:
        server.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        script = "import sqlite3; sqlite3.connect('app.db').executescript('DELETE FROM t')"
        step = agent.run(f'{sys.executable} -c "{script}"; touch other')
        refused = gate.cli("undo", step["callId"], "--during")
        assert (refused.returncode, f"(pid {os.getpid()})" in refused.stderr) == (1, True)
        assert (gate.workspace / "other").exists()
        assert server.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_file_that_is_only_read_is_put_back(gate):
    step = start(gate, {"a": b"old"}).run("echo new > a")
    with open(gate.workspace / "a") as reading:
        undo(gate, step)
        assert (reading.read(), (gate.workspace / "a").read_text()) == ("new\n", "old")


def test_a_database_goes_together_with_its_log(gate):
    database = b"SQLite format 3\0"
    agent = start(gate, {"app.db": database, "app.db-wal": b"one"})
    step = agent.run("echo 2 >> app.db; echo 2 >> app.db-wal")
    gate.json("undo", step["callId"], "app.db")
    assert [(gate.workspace / name).read_bytes() for name in ("app.db", "app.db-wal")] == [database, b"one"]
    step = agent.run("echo 3 >> app.db")
    agent.run("sleep 0.02; echo later > app.db-wal")
    assert "app.db goes together with app.db-wal" in undo(gate, step).conflicts[0]


@pytest.mark.parametrize("text", ["outside", "c"])
def test_nothing_is_written_through_a_hard_link(gate, text):
    outside = gate.user_home / "store.txt"
    outside.write_text(text)
    outside.chmod(0o600)
    agent = start(gate, {"c.txt": b"c"})
    before = tree_of(gate.workspace), tree_of(gate.user_home)
    undo(gate, agent.run("ln -f ~/store.txt c.txt"))
    assert (tree_of(gate.workspace), tree_of(gate.user_home)) == before


def test_names_that_share_a_file_go_on_sharing_it(gate):
    agent = start(gate, {"a": b"old"})
    agent.run("ln a b")
    undo(gate, agent.run("echo new > a"))
    assert (gate.workspace / "a").samefile(gate.workspace / "b")
    assert (gate.workspace / "b").read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_an_undo_that_ran_out_of_room_is_completed_by_the_next(gate):
    agent = start(gate, {"a": b"1\n", "m": os.urandom(8_000_000), "z": b"1\n"})
    before = tree_of(gate.workspace)
    first = agent.run("echo 2 >> a; echo gone > m; echo 2 >> z")
    agent.run("echo 3 > a; echo 3 > z")
    resource.prlimit(gate.daemon_pid(), resource.RLIMIT_FSIZE, (4_000_000, resource.RLIM_INFINITY))
    refused = gate.cli("undo", "--since", first["callId"])
    assert "Cannot put back m" in refused.stderr
    assert {path.name: path.read_text() for path in gate.workspace.iterdir()} == {"a": "1\n", "m": "gone\n", "z": "3\n"}
    resource.prlimit(gate.daemon_pid(), resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    gate.json("undo", "--since", first["callId"])
    assert tree_of(gate.workspace) == before


def test_a_merge_that_a_kill_interrupted_is_not_made_twice(gate):
    agent = start(gate, {"a": b"first\n"})
    agent.run("mkdir many; for n in $(seq 1500); do echo $n > many/$n; done")
    step = agent.run("echo line >> a; rm -r many")
    agent.run("echo line >> a")
    undoing = gate.spawn("undo", step["callId"])
    until((gate.workspace / "many/1").exists)
    gate.kill_daemon()
    undoing.wait()
    gate.cli("undo", step["callId"])
    assert ((gate.workspace / "a").read_text(), len(os.listdir(gate.workspace / "many"))) == ("first\nline\n", 1500)


def test_what_a_long_step_does_not_name_goes_back_only_by_choice(gate):
    agent = start(gate, {"a.txt": b"a\n", "b.txt": b"b\n"})
    call = agent.begin("execute_command", command="echo x >> a.txt; sleep 1.1")
    until(lambda: "x" in (gate.workspace / "a.txt").read_text())
    (gate.workspace / "b.txt").write_text("mine\n")
    step = agent.finish(call)
    assert [change["path"] for change in step["changes"] if change.get("during")] == ["b.txt"]
    undo(gate, step)
    assert [(gate.workspace / name).read_text() for name in ("a.txt", "b.txt")] == ["a\n", "mine\n"]
    undo(gate, step, during=True)
    assert (gate.workspace / "b.txt").read_text() == "b\n"


FILE, EDITED, FOLDER = State(0o100644, b"1"), State(0o100644, b"2"), State(0o40755)


@pytest.mark.parametrize(
    ("named", "changes", "doubtful"),
    [
        (["tests"], {"tests/a": (FILE, EDITED), "tests/b": (None, FILE)}, {"tests/a", "tests/b"}),
        (["src"], {"src/a": (FILE, None), "b": (FILE, None)}, {"b"}),
        (["a/out"], {"a": (None, FOLDER), "a/out": (None, FOLDER), "a/out/x": (None, FILE)}, set()),
        (["rows"], {"rows": (FILE, None), "rows.gz": (None, EDITED), "rows.txt": (None, FILE)}, {"rows.txt"}),
        (["a", "dir"], {"dir/a": (None, FILE), "dir/b": (None, FILE)}, {"dir/b"}),
        (None, {"a": (FILE, EDITED)}, {"a"}),
    ],
)
def test_what_a_command_names(named, changes, doubtful):
    rows = [Row(0, 1, Change(path.encode(), *states), (1,), None) for path, states in changes.items()]
    long = Facts("id", "", "", "", started_at=10, ended_at=12, named_paths=named)
    short = Facts("id", "", "", "", started_at=10, ended_at=10.5, named_paths=named)
    assert ({path.decode() for path in unnamed_paths(long, rows)}, unnamed_paths(short, rows)) == (doubtful, set())


def test_a_link_to_itself_is_no_trouble(gate):
    agent = start(gate, {"d/sub/a": b"a"})
    before = tree_of(gate.workspace)
    step = agent.run("rm -r d; ln -s d d")
    assert undo(gate, step, dry_run=True).change_count == 3
    assert gate.json("status")["history"]["state"] == "ready"
    undo(gate, step)
    assert tree_of(gate.workspace) == before
