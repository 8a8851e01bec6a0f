import os
import signal
import subprocess
import sys

import pytest

from shellgate.core.files import disk

KILLED = """
import asyncio, os, sys
from shellgate.core.control.requests import UndoSteps
from shellgate.core.files import disk
from shellgate.core.history.store import Facts
from shellgate.core.history.timeline import Timeline
from shellgate.core.places import Places
from shellgate.core.policy.rulebook import rulebook_of
from shellgate.core.records.masking import Masking
from shellgate.core.service.history_requests import HistoryRequests
from shellgate.core.settings.live import LiveSettings

path, fatal, action = sys.argv[1:]
places = Places.find()
workspace = str(places.workspace)

def arm():
    setattr(os, fatal, lambda *_, **__: os.kill(os.getpid(), 9))

async def main():
    timeline = Timeline(places, LiveSettings(places, rulebook_of(str(places.home))))
    await timeline.start()
    step = await timeline.begin(Facts("call-1", "tester", "write_file", "edit", workspace), [path], stores_itself=True)
    if action == "edit":
        arm()
    await asyncio.to_thread(timeline.write, step, path, disk.read(path), b"new", workspace)
    await timeline.end(step, "completed", None, "")
    arm()
    masking = Masking(str, lambda text, _: text)
    history = HistoryRequests(timeline, None, None, lambda: "call-2", masking)
    await history.undo(UndoSteps(call_id="call-1", by="tester"))

asyncio.run(main())
"""


def kill_at(step, action, gate):
    (file := gate.workspace / "file").write_text("old")
    done = subprocess.run([sys.executable, "-c", KILLED, file, step, action], cwd=gate.workspace, env=gate.env)
    assert done.returncode == -signal.SIGKILL


@pytest.mark.skipif(sys.platform != "linux", reason="needs O_TMPFILE")
def test_a_kill_while_the_copy_is_written_leaves_nothing(gate):
    kill_at("link", "edit", gate)
    assert os.listdir(gate.workspace) == ["file"]


@pytest.mark.parametrize(("action", "content"), [("edit", "old"), ("undo", "new")])
def test_the_next_start_removes_its_own_draft_and_no_other(gate, action, content):
    (gate.workspace / ".shellgate-0123456789ab.tmp").touch()
    kill_at("replace", action, gate)
    assert len(os.listdir(gate.workspace)) == 3
    gate.agent().shells()
    assert sorted(os.listdir(gate.workspace)) == [".shellgate-0123456789ab.tmp", "file"]
    assert (gate.workspace / "file").read_text() == content


def test_writing_where_a_file_must_have_a_name(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    file = tmp_path.resolve() / "file"
    disk.replace(str(file), disk.read(str(file)), b"new")
    assert (os.listdir(tmp_path), file.read_text()) == (["file"], "new")
