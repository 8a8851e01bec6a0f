import stat

import pexpect
import pytest

from harness import NEVER_ASK, PROGRAM, until
from shellgate.core.control.replies import UndoReport
from shellgate.core.control.requests import UndoSteps

OLD = b"\xef\xbb\xbfold\r\n\xe9"


def test_edits_are_undone_newest_first_also_after_a_restart(gate):
    agent, file = gate.agent(), gate.workspace / "file"
    file.write_bytes(OLD)
    file.chmod(0o750)
    first = agent.call("apply_diff", filePath="file", diffs=[{"search": "old", "replace": "new"}])["callId"]
    second = agent.call("write_file", path="file", content="newer")["callId"]
    made = agent.call("write_file", path="made", content="")["callId"]
    gate.cli("stop")
    assert [edit["callId"] for edit in gate.json("undo", "--list")] == [made, second, first]
    early = gate.cli("undo", first)
    assert early.returncode == 1 and f"Undo {second} first" in early.stderr

    assert gate.json("undo", "file")["callId"] == second
    assert gate.cli("undo").stdout.startswith("Removed") and not (gate.workspace / "made").exists()
    assert gate.cli("undo").stdout.startswith("Put back")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (OLD, 0o750)
    assert [line["callId"] for line in gate.audit(event="undone")] == [second, made, first]
    nothing = gate.cli("undo")
    assert nothing.returncode == 1 and "no step to undo" in nothing.stderr


def test_a_file_that_has_changed_since_is_left(gate):
    file = gate.workspace / "file"
    gate.agent().call("write_file", path="file", content="ours")
    file.write_text("theirs")
    refused = gate.cli("undo")
    assert refused.returncode == 1 and "has changed since" in refused.stderr
    assert file.read_text() == "theirs"
    assert "No edit of other is kept" in gate.cli("undo", "other").stderr


@pytest.fixture
def agent(gate):
    gate.configure(NEVER_ASK)
    agent = gate.agent("ann")
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def names(gate):
    return " ".join(sorted(str(path.relative_to(gate.workspace)) for path in gate.workspace.rglob("*")))


def answer(gate, words, question, typed):
    terminal = pexpect.spawn(str(PROGRAM), words, cwd=gate.workspace, env=gate.env, encoding="utf-8")
    terminal.expect(question)
    terminal.sendline(typed)
    terminal.read()
    terminal.close()
    return terminal.exitstatus


def test_a_bare_undo_takes_the_newest_change_whatever_made_it(gate, agent):
    agent.call("write_file", path="edited", content="")
    agent.run("touch made")
    agent.run("ls")
    assert "(touch made)" in gate.cli("undo").stdout
    assert names(gate) == "edited"


def test_a_bare_undo_does_not_pass_over_a_step_that_cannot_be_undone(gate, agent):
    agent.run("touch older")
    agent.run("echo 1 > newer")
    (gate.workspace / "newer").write_text("mine")
    assert [gate.cli("undo").returncode for _ in range(2)] == [1, 1]
    assert names(gate) == "newer older"


def test_paths_take_back_part_of_a_step(gate, agent):
    step = agent.run("mkdir d; touch a b c d/e")["callId"]
    assert "did not change nope" in gate.cli("undo", step, "a", "nope").stderr
    assert "No step a" in gate.cli("undo", "a", "b").stderr
    assert gate.cli("undo", "").returncode == 2
    gate.json("undo", step, "a", "d")
    assert names(gate) == "b c"
    gate.json("undo", "--since", step, "b")
    assert names(gate) == "c"
    gate.json("undo")
    assert names(gate) == ""


def test_any_set_of_steps_can_be_asked_for(gate, agent):
    ids = [agent.run(f"touch {name} {name}2")["callId"] for name in "abc"]
    gate.ask(UndoSteps(call_ids=[ids[0], ids[2]], paths=["a", "c"], by="test"), UndoReport)
    assert names(gate) == "a2 b b2 c2"


def test_other_agents_steps_go_only_by_choice(gate, agent):
    first = agent.run("touch a1")["callId"]
    gate.agent("bob").run("touch b")
    gate.agent("reader").run("ls")
    agent.run("touch a2")
    refused = gate.cli("undo", "--since", first)
    assert (refused.returncode, names(gate)) == (1, "a1 a2 b")
    assert "also of bob." in refused.stderr and "--everyone" in refused.stderr
    assert "They are of ann, bob, reader" in gate.cli("undo", "--since", first, "--agent", "nobody").stderr
    assert (answer(gate, ["undo", "--since", first], "also of bob", ""), names(gate)) == (1, "a1 a2 b")
    undo = gate.json("undo", "--since", first, "--agent", "ann")["undoId"]
    assert names(gate) == "b"
    gate.json("undo", undo)
    assert (answer(gate, ["undo", "--since", first], "also of bob", "o"), names(gate)) == (0, "b")
    gate.json("undo", "--since", first, "--everyone")
    assert names(gate) == ""


def test_a_terminal_asks_about_what_may_be_the_persons(gate, agent):
    call = agent.begin("execute_command", command="echo > a; sleep 1.2")
    until((gate.workspace / "a").exists)
    (gate.workspace / "mine").touch()
    step = agent.finish(call)["callId"]
    assert (answer(gate, ["undo"], "mine changed during", ""), names(gate)) == (0, "mine")
    assert "no step to undo" in gate.cli("undo").stderr
    assert (answer(gate, ["undo", step], "mine changed during", "y"), names(gate)) == (0, "")
