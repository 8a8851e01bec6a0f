"""What a step is about to destroy is kept first, in every state of the history, or is said not to be."""

import asyncio
import gzip
import json
import os
import subprocess
from itertools import count
from pathlib import Path

import pytest

from harness import until
from shellgate.core.history import big_files, file_systems, listing, securing
from shellgate.core.history.doomed import Doomed
from shellgate.core.history.keeper import Keeper
from shellgate.core.history.store import Facts
from shellgate.core.history.timeline import Timeline
from shellgate.core.policy.rulebook import rulebook_of
from shellgate.core.settings.live import LiveSettings

SMALL_FILES = "[history]\nmaxFileMb = 0.01\n"
BIG = os.urandom(50_000)


class History:
    """A timeline with no daemon around it. Its event loop runs only while a method does."""

    def __init__(self, gate):
        self.gate = gate
        self.runner = asyncio.Runner()
        self.timeline = None
        self._ids = count()

    def write(self, files):
        for name, content in files.items():
            (self.gate.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.gate.workspace / name).write_bytes(content)

    def shell(self, command):
        subprocess.run(["bash", "-ec", command], cwd=self.gate.workspace, env=self.gate.env, check=True)

    def start(self, settings="", state="ready"):
        places = self.gate.places
        self.gate.configure(settings)
        self.timeline = Timeline(places, LiveSettings(places, rulebook_of(str(places.home))))
        self.runner.run(self.timeline.start())
        until(lambda: self.runner.run(asyncio.sleep(0, self.timeline.state == state)))

    def stop(self):
        if self.timeline:
            self.runner.run(self.timeline.close())
        self.timeline = None

    def ask(self, job):
        return self.runner.run(self.timeline.ask(job))

    def secure(self, *paths):
        return self.runner.run(self.timeline.secure(self._doomed(paths)))

    def begin(self, *paths, named=None):
        facts = Facts(f"call-{next(self._ids)}", "test", "exec", "", named_paths=named)
        return self.runner.run(self.timeline.begin(facts, doomed=self._doomed(paths)))

    def run(self, command, *paths, named=None):
        """Gives the step's rows by path. A doomed path that starts with `>` is written into."""
        assert self.secure(*paths) == []
        step = self.begin(*paths, named=named)
        self.shell(command)
        self.runner.run(self.timeline.end(step, "completed", 0, ""))
        return self.rows_of(step.facts.number)

    def rows_of(self, number):
        return self.ask(lambda store: {os.fsdecode(row.change.path): row for row in store.rows("step = ?", number)})

    def old_contents(self, rows):
        def read(store, digest):
            copy = self.gate.root / f"copy{next(self._ids)}"
            store.copy_to(digest, bytes(copy))
            return copy.read_bytes()

        files = {path: row.change.old for path, row in rows.items() if row.change.old and row.change.old.is_file}
        return self.ask(lambda store: {path: read(store, state.digest) for path, state in files.items()})

    def holds(self, name):
        return self.ask(lambda store: store.has(store.entry(name.encode()).state.digest))

    def _doomed(self, paths):
        return [Doomed(os.path.join(self.gate.workspace, path.lstrip(">")), path[0] == ">") for path in paths]


@pytest.fixture
def history(gate):
    history = History(gate)
    yield history
    history.stop()
    history.runner.close()


@pytest.fixture
def links(monkeypatch):
    monkeypatch.setattr(big_files, "COPIED_BYTES", 0)


@pytest.mark.parametrize("state", ["ready", "scanning", "off"])
def test_doomed_paths_are_kept_and_recorded_in_every_state(gate, history, monkeypatch, links, state):
    files = {"notes": b"mine", "gone": BIG, "emptied": BIG[1:], "lib/.git/HEAD": b"ref", "data/rows": b"1,2"}
    history.write({**files, "../side/.env": b"KEY=1", "untouched": b"same"})
    if state == "scanning":
        monkeypatch.setattr(Keeper, "_scan_on", lambda keeper, _: setattr(keeper, "_scan", None))
    if state == "off":
        monkeypatch.setenv("HOME", str(gate.workspace))
    history.start(f'{SMALL_FILES}exclude = ["data"]\n', state)
    command = "echo x > notes; : > emptied; echo x > new; rm -r gone lib data ../side"
    rows = history.run(command, ">notes", ">emptied", ">new", ">untouched", "gone", "lib", "data", "../side")
    assert history.old_contents(rows) == {**files, f"{gate.root}/side/.env": b"KEY=1"}
    assert (rows["new"].change.kind, rows["lib/.git"].change.kind) == ("created", "deleted")


def test_a_write_through_a_link_keeps_its_target(gate, history):
    history.write({"../outside": b"mine"})
    history.shell("ln -s ../outside link")
    history.start()
    assert history.old_contents(history.run("echo x > link", ">link")) == {f"{gate.root}/outside": b"mine"}


def test_a_file_with_a_second_name_is_copied(history, links):
    history.write({"big": BIG})
    history.shell("ln big ../twin")
    history.start(SMALL_FILES)
    rows = history.run("rm big", "big")
    history.shell("echo x > ../twin")
    assert history.old_contents(rows) == {"big": BIG}


def test_no_hard_link_outlasts_its_step(gate, history, links):
    history.write({"spared": BIG, "linked": BIG[1:], "emptied": BIG[2:]})
    history.start(SMALL_FILES)
    assert history.secure("emptied") == []
    rows = history.run("ln linked ../twin; rm linked; : > emptied", "spared", "linked", ">emptied")
    history.shell("echo x > ../twin")
    assert history.old_contents(rows) == {"linked": BIG[1:], "emptied": BIG[2:]}
    assert (gate.workspace / "spared").stat().st_nlink == 1


def test_what_cannot_be_kept_is_listed(gate, history, monkeypatch):
    history.write({"folder/huge": os.urandom(3 << 20), "folder/small": b"1", "node_modules/a": b"1"})
    history.start(f"{SMALL_FILES}maxMb = 2\n")
    assert history.secure("folder", "missing", ">/dev/null") == [
        (f"{gate.workspace}/folder/huge", 3 << 20, securing.TOO_LARGE)
    ]
    monkeypatch.setattr(securing, "SECURE_SECONDS", 0)
    assert history.secure("folder", "missing") == [(f"{gate.workspace}/folder", 0, securing.TOO_MANY)]
    monkeypatch.undo()
    history.stop()
    history.start("[history]\nenabled = false\n", "off")
    assert [one.why for one in history.secure("folder", "node_modules")] == ["the history is off"] * 2


def test_a_cache_is_not_kept_but_for_what_no_tool_brings_back(history):
    history.write({"node_modules/a/cached": b"c", "node_modules/a/patched": b"p", "big": BIG, "../thesis/1": b"t"})
    history.write({"venv/mine.py": b"no environment"})
    history.shell("git init -q; git add -f node_modules/a/patched")
    history.start(SMALL_FILES)
    history.run("mv big node_modules/a/renamed")
    history.run("mv ../thesis node_modules", named=["../thesis", "node_modules"])
    assert history.old_contents(history.run("rm -r node_modules venv", "node_modules", "venv")) == {
        "node_modules/a/patched": b"p",
        "node_modules/a/renamed": BIG,
        "node_modules/thesis/1": b"t",
        "venv/mine.py": b"no environment",
    }


@pytest.mark.parametrize("ignored", ["dist/", "*.img"])
def test_ignored_build_output_is_not_kept_but_for_what_no_tool_brings_back(gate, history, monkeypatch, ignored):
    huge = bytes(3 << 20)
    names = ["dist/app.img", "dist/a/b.img", "dist/tracked.img", "dist/disk/m.img", "mine.img", "../far.img", "out/x"]
    history.write(dict.fromkeys(names, huge) | {".gitignore": ignored.encode()})
    history.shell("git init -q; git add -f dist/tracked.img")
    history.start(f"{SMALL_FILES}maxMb = 2\n")
    assert history.secure(">dist/app.img", "dist/a") == []
    history.run("mv mine.img dist")
    history.run("mv ../far.img dist", named=["../far.img", "dist"])
    monkeypatch.setattr(file_systems, "mounts", lambda: {bytes(gate.workspace / "dist/disk"): "ext4"})
    unkept = {os.path.relpath(one.path, gate.workspace) for one in history.secure("dist", "out")}
    assert unkept == {"dist/tracked.img", "dist/disk/m.img", "dist/mine.img", "dist/far.img", "out/x"}


@pytest.mark.parametrize(("first", "why"), [(900_000, securing.TOO_LARGE_NOW), (1_600_000, securing.FULL)])
def test_the_history_is_called_full_only_if_it_is(history, first, why):
    history.write({"first": os.urandom(first), "second": os.urandom(1_700_000)})
    history.start(f"{SMALL_FILES}maxMb = 2\n")
    assert [one.why for one in history.secure("first", "second")] == [why]


def test_a_mount_in_a_cache_is_kept(gate, history, monkeypatch):
    history.write({"node_modules/cached": b"c", "node_modules/a/disk/mine": b"m"})
    history.start()
    monkeypatch.setattr(file_systems, "mounts", lambda: {bytes(gate.workspace / "node_modules/a/disk"): "ext4"})
    rows = history.run("rm -r node_modules", "node_modules")
    assert history.old_contents(rows) == {"node_modules/a/disk/mine": b"m"}


def test_the_background_copy_covers_what_git_tracks(history):
    history.write({"src/venv/mod.py": b"1", "src/venv/ignored": b"2", "node_modules/later": b"3"})
    history.shell("git init -q; git add src/venv/mod.py; sleep 0.05")
    history.start()
    assert history.run("git add -f node_modules/later; touch node_modules") == {}
    rows = history.run("for name in src/venv/* node_modules/*; do echo x > $name; done")
    assert history.old_contents(rows) == {"src/venv/mod.py": b"1", "node_modules/later": b"3"}
    assert history.run("git rm -qrf --cached .; touch src/venv src/venv/mod.py") == {}


def test_a_move_and_a_new_folder_can_be_told_apart(history):
    history.write({"lib/big": BIG, "old/a": b"a", "../outside/b": b"b"})
    history.shell("sleep 0.05")
    history.start(SMALL_FILES)
    rows = history.run("mv lib vendor; rm -r old; cp -a vendor copy; mv ../outside in")
    assert rows["lib"].old_inode == rows["vendor"].new_inode != 0
    assert rows["lib/big"].old_inode == rows["vendor/big"].new_inode != 0
    assert rows["old"].old_inode != rows["copy"].new_inode
    assert [path for path, row in rows.items() if row.is_born] == ["copy"]


@pytest.mark.parametrize("mount", ["", "share"])
def test_where_inotify_is_deaf_the_disk_is_walked(gate, history, monkeypatch, mount):
    """A write through a hard link from outside makes no event, like one that another machine makes."""
    history.write({"share/file": b"first"})
    history.shell("ln share/file ../behind")
    monkeypatch.setattr(file_systems, "mounts", lambda: {b"/": "ext4", bytes(gate.workspace / mount): "fuse.sshfs"})
    history.start()
    history.shell("printf second > ../behind")
    assert history.old_contents(history.run("printf third > ../behind")) == {"share/file": b"second"}


def test_securing_does_not_trust_the_tree(history):
    history.write({"file": b"first"})
    history.shell("ln file ../behind")
    history.start()
    history.shell("printf second > ../behind")
    assert history.old_contents(history.run("echo x > file", ">file")) == {"file": b"second"}


def test_a_step_that_outlives_the_daemon_is_marked_and_loses_nothing(history):
    history.write({"big": BIG})
    history.start(SMALL_FILES)
    step = history.begin("big")
    history.stop()
    history.shell("rm big")
    history.start(SMALL_FILES)
    assert "daemon stopped" in history.ask(lambda store: store.step(step.facts.call_id)).not_covered
    assert history.old_contents(history.rows_of(step.facts.number)) == {"big": BIG}


@pytest.mark.parametrize("fault", [PermissionError(13, "Permission denied"), RecursionError()])
def test_a_failing_job_costs_only_itself(history, fault):
    def fail(_):
        raise fault

    history.start()
    with pytest.raises(Exception, match="could not do this"):
        history.ask(fail)
    assert (list(history.run("touch a")), history.timeline.state) == (["a"], "ready")


def test_source_comes_before_data(history):
    sources = {f"src/deep/{number}.py": os.urandom(5000).hex().encode() for number in range(60)}
    history.write({f"{number}.bin": b"\0" + os.urandom(100_000) for number in range(40)} | sources)
    history.start("[history]\nmaxMb = 2\n")
    assert all(map(history.holds, sources))
    assert any(history.holds(f"{number}.bin") for number in range(40))


def test_a_server_does_not_hold_up_pruning(history):
    history.start("[history]\nmaxMb = 2\n")
    history.begin()
    for _ in range(25):
        rows = history.run("head -c 200000 /dev/urandom > data")
    assert history.ask(lambda store: listing.is_undoable(store, rows["data"].change))
    assert history.ask(lambda store: store.used_bytes) < 2 << 20


def test_a_growing_log_is_stored_once(gate, history):
    history.write({"server.log": os.urandom(500_000)})
    history.start()
    for _ in range(20):
        before = (gate.workspace / "server.log").read_bytes()
        rows = history.run("echo more >> server.log")
    assert history.ask(lambda store: store.used_bytes) < 700_000
    history.ask(lambda store: [store.remove_step(number) for number in range(20)])
    history.runner.run(history.timeline.prune())
    assert history.old_contents(rows) == {"server.log": before}


def test_a_history_of_version_1_opens_whole(gate):
    """The release wrote it: `true`, `echo KEY=2 > .env; echo done`, `mv lib vendor` and `rm rows.txt`."""
    gate.places.history.parent.mkdir(parents=True, mode=0o700)
    stored = Path(__file__).parents[2] / "released/history.sqlite.gz"
    gate.places.history.write_bytes(gzip.decompress(stored.read_bytes()))
    gate.configure("[history]\nkeepDays = 36500\n")
    (gate.workspace / ".env").write_text("KEY=2\n")
    (gate.workspace / "vendor").mkdir()
    (gate.workspace / "vendor/a.py").write_text("a\n")
    ids = [step["callId"] for step in gate.json("steps")]
    assert (len(ids), gate.json("show", ids[1])["output"]) == (4, "done\n")
    gate.json("undo", "--since", ids[1])
    files = {str(path.relative_to(gate.workspace)): path for path in gate.workspace.rglob("*") if path.is_file()}
    rows = "".join(f"{number}\n" for number in range(1, 20_001))
    assert {name: path.read_text() for name, path in files.items()} == {
        ".env": "KEY=1\n",
        "lib/a.py": "a\n",
        "rows.txt": rows,
    }


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_clients_own_step_across_a_restart_is_not_covered(gate, is_killed):
    def hook(name, **more):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(gate.workspace), "tool_name": "Bash"}
        event |= {"tool_input": {"command": "make"}, "tool_use_id": "1", **more}
        assert gate.cli("hook", "--client", "claude-code", input=json.dumps(event)).returncode == 0

    gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    hook("PreToolUse")
    assert not gate.json("steps")[0]["notCovered"]
    if is_killed:
        gate.kill_daemon()
    else:
        gate.cli("stop")
    gate.agent()
    hook("PostToolUse", tool_response={"stdout": ""})
    assert {bool(step["notCovered"]) for step in gate.json("steps")} == {True}


def test_an_edit_is_refused_if_the_old_file_has_no_room(gate):
    gate.configure("[history]\nmaxMb = 0.2\n")
    (gate.workspace / "file").write_text(before := os.urandom(200_000).hex() + "\nend\n")
    answer = gate.agent().call("apply_diff", filePath="file", diffs=[{"search": "end", "replace": "END"}])
    assert ("history.maxMb" in answer.text, (gate.workspace / "file").read_text()) == (True, before)
