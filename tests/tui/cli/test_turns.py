"""`turns`, and `show` and `undo` with a turn's id."""

import gzip
from pathlib import Path

import pytest

from harness import NEVER_ASK, until
from replaying import Session
from shellgate.core.agents.turns import MAX_TEXT_CHARS
from shellgate.core.control.replies import Away, StepList
from shellgate.core.control.requests import GetAway, GetSteps

LINES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"


@pytest.fixture
def claude(gate):
    gate.configure(NEVER_ASK)
    (gate.workspace / "file").write_text(LINES)
    session = Session(gate)
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return session


def test_a_turn_is_listed_shown_and_undone_without_the_work_of_others(gate, claude):
    file = gate.workspace / "file"
    claude.prompt("Shout\nthe ends")
    claude.run("sed -i s/one/ONE/ file; touch made scratch")
    Session(gate, "two", apart=True).turn("Translate", "sed -i s/three/drei/ file")
    file.write_text(file.read_text().replace("five", "mine"))
    claude.run("sed -i s/seven/SEVEN/ file; rm scratch; false")
    claude.stop("Shouted.")

    turn, other = gate.json("turns")
    assert (turn["agent"], turn["prompt"], turn["reply"]) == ("claude", "Shout\nthe ends", "Shouted.")
    assert (turn["ending"], turn["failures"]) == ("finished", 1) and turn["startedAt"] < turn["endedAt"]
    assert turn["steps"] == [step["callId"] for step in gate.json("steps", "--agent", "claude")]
    assert [(one["path"], one["kind"]) for one in turn["changes"]] == [("file", "modified"), ("made", "created")]
    assert gate.json("turns", "--agent", "claude-2") == gate.json("turns", "-n", "1") == [other]
    assert "done  Shout the ends  (2 steps, 1 failed, 2 changes)" in gate.cli("turns").stdout
    headings = gate.ask(GetSteps(most=1), StepList).turns
    assert [(one.turn_id, one.change_count, one.steps) for one in headings] == [(turn["turnId"], 2, [])]

    shown = gate.cli("show", turn["turnId"]).stdout.splitlines()
    assert [line for line in shown if line.startswith(("+", "-"))] == ["-one", "+ONE", "-seven", "+SEVEN"]
    assert {"> Shout", "< Shouted."} <= {*shown}
    assert "+drei" in gate.json("show", turn["turnId"], "--since")["diff"]

    assert f"That would undo {turn['turnId']} (2 steps" in gate.cli("undo", turn["turnId"], "--dry-run").stdout
    undo = gate.json("undo", turn["turnId"])
    assert file.read_text() == LINES.replace("three", "drei").replace("five", "mine")
    assert not (gate.workspace / "made").exists()
    assert [one["undoneBy"] for one in gate.json("turns")] == [undo["undoId"], None]


def test_part_of_a_turn_or_all_since_it_is_undone(gate, claude):
    claude.turn("First", "touch a", "touch b turn-left.svg")
    claude.turn("Only a question")
    claude.turn("Third", "touch c")
    first, question, _ = (turn["turnId"] for turn in gate.json("turns"))
    assert f"{first} did not change c" in gate.cli("undo", first, "c").stderr
    assert f"{question} has no step" in gate.cli("undo", question).stderr
    assert "No turn turn-0 is kept" in gate.cli("undo", "turn-0").stderr
    assert "No turn turn-0 is kept" in gate.cli("show", "turn-0").stderr
    gate.json("undo", "--since", question)
    gate.json("undo", first, "a")
    gate.json("undo", "turn-left.svg")
    assert sorted(path.name for path in gate.workspace.iterdir()) == ["b", "file"]


def test_a_conflict_in_one_step_leaves_the_whole_turn(gate, claude):
    claude.turn("Go", "sed -i s/one/ONE/ file", "touch made")
    (gate.workspace / "file").write_text(LINES.replace("one", "mine"))
    refused = gate.cli("undo", gate.json("turns")[0]["turnId"])
    assert refused.returncode == 1 and "file has changed since" in refused.stderr
    assert (gate.workspace / "made").exists()


def test_a_turn_outlasts_a_killed_daemon_and_a_rename(gate, claude):
    claude.prompt("Go")
    claude.run("touch a")
    assert gate.json("turns")[0]["endedAt"] is None
    gate.kill_daemon()
    gate.json("secrets")
    gate.json("rename", "claude", "docs")
    claude.run("touch b")
    claude.stop()
    (turn,) = gate.json("turns", "--agent", "docs")
    assert (len(turn["steps"]), turn["ending"]) == (2, "finished")


def test_texts_are_masked_limited_and_stay_text(gate, claude):
    secret = "q8Zr4Lm2Xv9Kt7Wp"
    claude.prompt(f"Use PASSWORD=hunter2hunter2 \x1b[2J {'word ' * 30_000}the end")
    claude.run(f"printf 'API_TOKEN=%s%s\\n' {secret[:8]} {secret[8:]} > .env")
    claude.stop(f"It is {secret}. \ud800\0 Bye")
    (listed,) = gate.json("turns")
    whole = gate.json("show", listed["turnId"])
    assert whole["prompt"].startswith("Use PASSWORD=*** ") and whole["prompt"].endswith("the end")
    assert len(listed["prompt"]) < len(whole["prompt"]) <= MAX_TEXT_CHARS
    assert whole["reply"].startswith("It is [secret:API_TOKEN].") and whole["reply"].endswith("Bye")
    assert secret not in whole["diff"]
    assert "\x1b" not in gate.cli("turns").stdout + gate.cli("show", listed["turnId"]).stdout
    gate.cli("stop")
    stored = gate.places.history.read_bytes()
    assert b"hunter2" not in stored and secret.encode() not in stored


def test_no_turn_is_kept_while_the_history_is_off(gate):
    gate.configure(f"{NEVER_ASK}[history]\nenabled = false\n")
    Session(gate).turn("Go", "touch a")
    assert gate.json("turns") == []
    assert "No turn turn-0 is kept" in gate.cli("show", "turn-0").stderr
    assert not gate.places.history.exists()


def test_the_steps_of_the_release_have_no_turn(gate):
    gate.places.history.parent.mkdir(parents=True, mode=0o700)
    stored = Path(__file__).parents[2] / "released/history.sqlite.gz"
    gate.places.history.write_bytes(gzip.decompress(stored.read_bytes()))
    gate.configure(f"{NEVER_ASK}[history]\nkeepDays = 36500\n")
    Session(gate).turn("Go", "true")
    (turn,) = gate.json("turns")
    assert [step["turnId"] for step in gate.json("steps")] == [None, None, None, None, turn["turnId"]]


def test_coming_back_gives_a_line_for_each_agent(gate, claude):
    claude.turn("First", "mkdir lib; touch lib/a scratch")
    claude.turn("Second", "rm scratch; touch b; false")
    other = Session(gate, "two", apart=True)
    other.prompt("Deploy")
    other.dialog("make deploy")
    waiting, done = gate.ask(GetAway(), Away).agents
    assert (waiting.agent, waiting.state, waiting.prompt) == ("claude-2", "needs-input", "Deploy")
    assert "make deploy" in waiting.waiting_for
    assert (done.state, done.prompt, done.ending) == ("done", "Second", "finished")
    assert (done.turns, done.steps, done.files, done.failures) == (2, 2, 2, 1)
    assert [one.agent for one in gate.ask(GetAway(), Away).agents] == ["claude-2"]


def test_a_sandboxs_mount_point_is_no_change_and_a_stopped_command_no_failure(gate, claude):
    claude.prompt("Go")
    claude.run("mkdir .aws .agents; touch .agents/notes")
    claude.stop()
    assert [change["path"] for change in gate.json("turns")[0]["changes"]] == [".agents/notes"]

    claude.prompt("Wait")
    step = {"tool_name": "Bash", "tool_input": {"command": "sleep 9"}, "tool_use_id": "cancelled"}
    claude.send("PreToolUse", **step)
    claude.send("PostToolUseFailure", **step, error="", is_interrupt=True)
    turn = gate.json("turns")[1]
    assert (len(turn["steps"]), turn["failures"]) == (1, 0)
