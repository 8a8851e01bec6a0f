"""An undo is exact, and never overwrites other work."""

import os
import random
import shutil
from pathlib import Path

import pytest
from trees import tree_of

from harness import NEVER_ASK, until
from shellgate.core.control.replies import UndoReport
from shellgate.core.control.requests import UndoSteps
from shellgate.core.history.merging import merged
from shellgate.core.history.store import Store
from shellgate.core.history.tree import Tree
from shellgate.core.history.watcher import Watcher
from stressing import SEED, sized

LINES = "".join(f"line {number}\n" for number in range(1, 21))
COMMANDS = (
    "echo {n} > {a}",
    "echo {n} >> {a}",
    "sed -i s/1/{n}/ {a}",
    "head -c 300 /dev/urandom > {a}",
    "rm -rf {a}",
    "mkdir -p {a}",
    "mkdir -p {a}; echo {n} > {a}/q",
    "mv -T {a} {b}",
    "cp -PrT {a} {b}",
    "ln -sfn nowhere{n} {a}",
    "[ -L {a} ] || chmod 7{m}{m} {a}",
    ": > {a}",
)


@pytest.fixture
def agent(gate):
    gate.configure(NEVER_ASK)
    (gate.workspace / "file").write_text(LINES)
    agent = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def test_a_step_comes_out_from_under_later_ones(gate, agent):
    file = gate.workspace / "file"
    first = agent.run("sed -i 's/line 2$/two/' file")["callId"]
    agent.call("apply_diff", filePath="file", diffs=[{"search": "line 3", "replace": "three"}])
    file.write_text(before := "mine\n" + file.read_text())
    tried = gate.cli("undo", first, "--dry-run")
    assert ("-two\n+line 2" in tried.stdout, file.read_text()) == (True, before)
    undo = gate.json("undo", first)["undoId"]
    assert file.read_text() == "mine\n" + LINES.replace("line 3\n", "three\n")
    assert "file" in agent.call("list_active_shells")["notes"][0]
    assert not agent.run("true")["notes"]
    gate.json("undo", undo)
    assert file.read_text() == before


def test_a_conflict_changes_nothing(gate, agent):
    step = agent.run("sed -i 's/line 2$/two/' file; touch other")["callId"]
    later = agent.run("sed -i s/two/TWO/ file")["callId"]
    before, refused = tree_of(gate.workspace), gate.cli("undo", step)
    assert (refused.returncode, tree_of(gate.workspace)) == (1, before)
    assert "file has changed" in refused.stderr and later in refused.stderr


def test_a_folder_with_other_work_in_it_stays(gate, agent):
    step = agent.run("mkdir made; touch made/its")["callId"]
    (gate.workspace / "made/mine").touch()
    gate.json("undo", step)
    assert os.listdir(gate.workspace / "made") == ["mine"]


def test_nothing_is_written_through_a_link(gate, agent, tmp_path):
    agent.run("mkdir folder; echo a > folder/a")
    step = agent.run("rm folder/a")["callId"]
    (outside := tmp_path / "outside").mkdir()
    agent.run(f"rmdir folder; ln -s {outside} folder")
    assert (gate.cli("undo", step).returncode, os.listdir(outside)) == (1, [])


def test_a_crash_in_the_middle_loses_nothing(gate, agent):
    agent.run("mkdir many; for n in $(seq 1500); do echo $n > many/$n; done")
    whole, step = tree_of(gate.workspace), agent.run("rm -r many")["callId"]
    undoing = gate.spawn("undo", step)
    until((gate.workspace / "many/1").exists)
    gate.kill_daemon()
    undoing.wait()
    gate.cli("undo", step)
    assert tree_of(gate.workspace) == whole


def test_edits_that_the_first_release_stored_can_be_undone(gate):
    """The files in `released/undo` were written by that release, in a workspace at /tmp/released/project."""
    gate.places.undo.mkdir(parents=True, mode=0o700)
    for stored in (Path(__file__).parents[2] / "released/undo").iterdir():
        head, _, old = stored.read_bytes().partition(b"\n")
        head = head.replace(b"/tmp/released/project", bytes(gate.workspace))
        (gate.places.undo / stored.name).write_bytes(head + b"\n" + old)
    gate.constants = {"shellgate.core.history.stored_edits.MAX_DAYS": 36_500}
    gate.configure("[history]\nkeepDays = 36500\n")
    (gate.workspace / "file").write_text("third")
    (gate.workspace / "made").write_text("new")
    assert len(gate.json("undo", "--list")) == len(gate.json("steps")) == 3
    for _ in range(3):
        gate.json("undo")
    assert {path.name: path.read_bytes() for path in gate.workspace.iterdir()} == {"file": b"first\r\n\xff"}
    assert not os.listdir(gate.places.undo)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(sized(2, 20)))
def test_any_rewind_gives_the_tree_as_it_was(gate, agent, seed):
    chance = random.Random(f"{SEED} {seed}")
    points = []

    def path():
        return "/".join(chance.choices("pq", k=chance.choice([1, 1, 2, 2, 3])))

    for number in range(120):
        before = tree_of(gate.workspace)
        if points and chance.random() < 0.15:
            step, then = chance.choice(points)
            report = gate.ask(UndoSteps(call_id=step, since=True, by="test"), UndoReport)
            assert (report.conflicts, tree_of(gate.workspace)) == ([], then)
            points += [(report.undo_id, before)] * bool(report.undo_id)
            continue
        if chance.random() < 0.15:
            result = agent.call("write_file", path=path(), content=f"{number}\n")
        else:
            lines = chance.choices(COMMANDS, k=chance.randint(1, 3))
            result = agent.run("\n".join(x.format(a=path(), b=path(), n=number, m=chance.choice("057")) for x in lines))
        after = tree_of(gate.workspace)
        differing = {name for name in before | after if before.get(name) != after.get(name)}
        assert {change["path"] for change in result.get("changes", ())} == differing
        points += [(result["callId"], before)] * ("changes" in result)


def test_without_inotify_a_walk_finds_the_same(tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "folder").mkdir()
    (root / "folder/a").write_text("1")
    store, watcher = Store(tmp_path / "store/history"), Watcher()
    watcher.close()
    watcher.is_blind = True
    tree = Tree(bytes(root), b"", store, watcher, lambda *_: None)
    tree.max_file_bytes = 100

    def changes():
        return {change.path: change.kind for change in tree.follow(watcher.take()) if change}

    changes()
    (root / "folder/a").write_text("2")
    assert (changes(), changes()) == ({b"folder/a": "modified"}, {})
    shutil.rmtree(root / "folder")
    assert changes() == {b"folder": "deleted", b"folder/a": "deleted"}
    store.close()


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"),
        ("A\nb\nc\n", "Z\nb\nc\n", None),
        ("a\nb\nc\nd\n", "a\nb\nc\ne\n", None),
        ("a\nc\n", "a\nb\nc\nd", "a\nc\nd"),
        ("a\nb\nc", "a\nb\nc\nd\n", None),
    ],
)
def test_merges(one, other, both):
    assert merged(b"a\nb\nc\n", one.encode(), other.encode()) == (both and both.encode())


def test_a_step_is_undone_only_once(gate, agent):
    first = agent.run("echo l >> file")["callId"]
    agent.run("echo l >> file")
    assert [gate.cli("undo", first).returncode for _ in range(2)] == [0, 1]
    assert (gate.workspace / "file").read_text() == f"{LINES}l\n"


def test_the_only_copy_of_what_was_moved_in_stays(gate, agent, tmp_path):
    (tmp_path / "thesis").write_text("mine")
    os.utime(tmp_path / "thesis", (0, 0))
    call_id = agent.run("mkdir in; mv ../thesis file in/")["callId"]
    assert "in/thesis may have been moved here" in gate.cli("undo", call_id).stderr
    gate.json("undo", call_id, "file")
    assert set(tree_of(gate.workspace)) == {"file", "in", "in/thesis"}


def test_a_growing_workspace_crowds_no_step_out(gate, agent):
    gate.configure(f"{NEVER_ASK}[history]\nmaxMb = 4\n")
    wreck = agent.run("echo > file")["callId"]
    agent.run("true")
    for number in range(12):
        (gate.workspace / f"mine{number}").write_bytes(os.urandom(500_000))
    (gate.workspace / "only").write_bytes(os.urandom(5_000_000))
    gate.cli("undo", agent.run("mkdir keep; mv only keep/; echo more >> keep/only")["callId"])
    gate.json("undo", wreck)
    assert ((gate.workspace / "file").read_text(), (gate.workspace / "keep/only").exists()) == (LINES, True)


def test_what_the_person_saved_beside_a_repl_stays(gate, agent):
    repl = agent.run("read line")
    (gate.workspace / "mine").touch()
    agent.send(repl["shellId"], "bye")
    agent.call("wait_for_call", callId=repl["callId"])
    assert "--during" in gate.cli("undo", "--since", repl["callId"]).stdout
    assert (gate.workspace / "mine").exists()


def test_a_background_job_is_a_step(gate, agent, tmp_path):
    call = agent.run(f"(until [ -e {tmp_path}/go ]; do sleep 0.02; done; rm file) &")["callId"]
    (tmp_path / "go").touch()
    until(lambda: [step for step in gate.json("steps", "--path", "file") if step["status"] == "completed"])
    gate.json("undo", f"{call}-job", "--during")
    assert (gate.workspace / "file").read_text() == LINES


def test_a_step_that_a_stop_cut_short_keeps_its_output(gate, agent):
    call = agent.run("echo so far; read line")["callId"]
    gate.cli("stop")
    assert gate.json("show", call)["output"] == "so far\n"
