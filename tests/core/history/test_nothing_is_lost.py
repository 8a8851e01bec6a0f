"""Whatever two agents and the person do, and in whatever order it is undone, no text of the person's is ever lost.

Each save writes a line that is found nowhere else. After every turn, each such line must be in the workspace, or in a
content that the history holds for a step that it still lists. An undo that is refused changes nothing, and one
that is undone at once leaves no trace.
"""

import gzip
import os
import random
import re
import shutil
import zlib
from contextlib import closing, suppress

import pytest
from trees import tree_of

from harness import NEVER_ASK, until
from shellgate.core.control.replies import UndoReport
from shellgate.core.control.requests import UndoSteps
from shellgate.core.history.store import Store
from stressing import SEED, sized

CONFIG = f"{NEVER_ASK}[history]\nmaxFileMb = 0.02\n"
BIG = 30_000  # bytes, which is over that
MARK = re.compile(rb"saved-\d+-end")
COMMANDS = (
    "echo {n} > {a}",
    "echo {n} >> {a}",
    "sed -i 1d {a}",
    ": > {a}",
    "rm -rf {a}",
    "mkdir -p {new}",
    "mv {a} {new}",
    "mv {a} {b}",
    "mv {a} swap; mv {b} {a}; mv swap {b}",
    "mv {a} {new}; echo {n} > {a}",
    "cp -a {a} {new}",
    "cp {a} {b}",
    "ln -f {a} {b}",
    "ln {a} {new}",
    "ln -sfn {a} {b}",
    "ln -f ~/outside {new}.link",
    "chmod 7{m}{m} {a}",
    "gzip -f {a}",
    f"head -c {BIG} /dev/urandom > {{new}}",
)


def marks_in(content):
    with suppress(OSError, EOFError, zlib.error):
        while content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
    return {*MARK.findall(content)}


def marks_below(folder):
    files = (path for path in folder.rglob("*") if not path.is_symlink() and path.is_file())
    return {mark for path in files for mark in marks_in(path.read_bytes())}


def marks_in_history(gate):
    """In what its steps replaced or removed. The daemon has the store locked, so this reads a copy."""
    gate.json("steps")
    copy = gate.root / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(gate.places.history.parent, copy, ignore=shutil.ignore_patterns("*.sock"))
    found = set()
    with closing(Store(copy / gate.places.history.name)) as store:
        for digest in {row.change.old.digest for row in store.rows("old_digest NOT NULL")}:
            if digest and store.has(digest):
                store.copy_to(digest, bytes(copy / "content"))
                found |= marks_in((copy / "content").read_bytes())
                (copy / "content").unlink()
    return found


class Story:
    def __init__(self, gate, chance):
        self.gate = gate
        self.chance = chance
        self.agents = [gate.agent("one"), gate.agent("two")]
        self.saved = set()
        self.steps = []
        self.told = []

    def paths(self):
        found = (str(path.relative_to(self.gate.workspace)) for path in self.gate.workspace.rglob("*"))
        return sorted(path for path in found if ".git" not in path and not path.endswith(".link"))

    def old_path(self):
        return self.chance.choice(self.paths() or ["a"])

    def new_path(self):
        folders = [path for path in self.paths() if os.path.isdir(self.gate.workspace / path)]
        return os.path.join(self.chance.choice(["", *folders]), self.chance.choice("abcdef"))

    def save(self, number):
        """The person adds a line to a file, or makes one: small, big, or in a repository of its own."""
        mark = b"saved-%d-end" % number
        name = self.chance.choice([self.old_path(), self.new_path(), f"lib{number}/.git/HEAD"])
        path = self.gate.workspace / name
        is_big = self.chance.random() < 0.3
        self.told.append(f"save {mark} in {name}, {is_big=}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_symlink() and not (path.exists() and path.read_bytes().startswith(b"\x1f\x8b")):
                with path.open("ab") as file:
                    file.write(b"\n" + mark + b"\n" + (self.chance.randbytes(BIG) if is_big else b""))
                self.saved.add(mark)

    def work(self, number):
        agent = self.chance.choice(self.agents)
        if self.chance.random() < 0.15:
            line = self.old_path()
            agent.call("read_file", path=line)
            result = agent.call("write_file", path=line, content=f"{number}\n")
        else:
            names = {"a": self.old_path(), "b": self.old_path(), "new": self.new_path()}
            line = self.chance.choice(COMMANDS).format(n=number, m=self.chance.choice("057"), **names)
            result = agent.call("execute_command", command=line)
        self.told.append(f"{result.get('callId')}: {line}")
        if result.get("changes"):
            self.steps.append(result["callId"])

    def undo(self, _):
        if not self.steps:
            return
        step = self.chance.choice([self.steps[-1], self.chance.choice(self.steps)])
        since = self.chance.random() < 0.3
        before = tree_of(self.gate.workspace)
        report = self.take_back(step, since)
        self.told.append(f"{report.undo_id}: undo {step}, {since=} {report.conflicts} {report.left}")
        if not report.undo_id:
            assert tree_of(self.gate.workspace) == before
        elif self.chance.random() < 0.4:
            self.told.append("undo that")
            again = self.take_back(report.undo_id, since=False)
            assert (again.conflicts, tree_of(self.gate.workspace)) == ([], before)
        else:
            self.steps.append(report.undo_id)

    def take_back(self, step, since):
        return self.gate.ask(UndoSteps(call_id=step, since=since, during=True, by="test"), UndoReport)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(sized(2, 30)))
def test_no_text_of_the_persons_is_ever_lost(gate, seed):
    gate.configure(CONFIG)
    (gate.user_home / "outside").write_text("not the workspace's")
    outside = (gate.user_home / "outside").stat()
    story = Story(gate, random.Random(f"{SEED} {seed}"))
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    in_history = set()
    try:
        for number in range(sized(50, 120)):
            (turn,) = story.chance.choices([story.save, story.work, story.undo], [3, 5, 3])
            turn(number)
            missing = story.saved - marks_below(gate.workspace)
            if not missing <= in_history:
                in_history = marks_in_history(gate)
            assert missing <= in_history
            assert (gate.user_home / "outside").stat().st_mtime_ns == outside.st_mtime_ns
        assert story.saved - marks_below(gate.workspace) <= marks_in_history(gate)
        assert gate.json("status")["history"]["state"] == "ready"
    finally:
        print(*story.told, sep="\n")
