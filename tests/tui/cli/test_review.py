"""A person reads what an agent has done, comments on it, and marks it as seen."""

import subprocess

import pytest

from harness import NEVER_ASK, until
from shellgate.core.control.review import Comment, Comments, PutComment, SendComments
from shellgate.core.errors import Refusal

TEXT = "".join(f"line {number}\n" for number in range(1, 31))


@pytest.fixture
def ann(gate):
    gate.configure(NEVER_ASK)
    (gate.workspace / "text").write_text(TEXT)
    agent = gate.agent("ann")
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def paths(gate, name="ann"):
    return [change["path"] for change in gate.json("review", name)["changes"]]


def changed_lines(review):
    return [line for line in review["diff"].splitlines() if line.startswith(("+", "-"))]


def comment(gate, **fields):
    return gate.ask(PutComment(name="ann", comment=Comment(**fields)), Comments).comments


def test_it_is_the_net_of_the_agents_own_work(gate, ann):
    ann.run("sed -i 's/^line 2$/first try/' text; touch scratch")
    gate.agent("bob").run("sed -i 's/^line 15$/by bob/' text; touch bobs")
    ann.run("sed -i 's/^first try$/by ann/' text; rm scratch; mkdir d; echo new > d/new")
    review = gate.json("review", "ann")
    counts = [(one["path"], one["kind"], one["added"], one["removed"]) for one in review["changes"]]
    assert counts == [("d/new", "created", 1, 0), ("text", "modified", 1, 1)]
    assert changed_lines(review) == ["+new", "-line 2", "+by ann"]
    assert [one["agent"] for one in gate.json("review")] == ["ann", "bob"]


def test_the_mark_outlasts_a_rename_and_a_restart(gate, ann):
    ann.run("echo 1 > old")
    gate.agent("bob").run("touch bobs")
    assert gate.json("review", "ann", "--seen") == {"agent": "ann", "steps": 1, "newerSteps": 0}
    assert "nothing new" in gate.cli("review", "ann").stdout
    ann.run("echo 2 >> old")
    gate.json("rename", "ann", "anna")
    gate.cli("stop")
    elsewhere = gate.cli("review", "anna", cwd=gate.user_home)
    assert " 1\n+2\n" in elsewhere.stdout, elsewhere.stderr
    assert paths(gate, "bob") == ["bobs"]


def test_what_came_after_the_review_is_not_marked(gate, ann):
    ann.run("touch read")
    assert paths(gate) == ["read"]
    ann.run("touch unread")
    assert "Not the 1 step that came after" in gate.cli("review", "ann", "--seen").stdout
    assert paths(gate) == ["unread"]


def test_a_step_that_was_running_comes_back_once_it_does_more(gate, ann):
    go = gate.root / "go"
    call = ann.begin("execute_command", command=f"touch early; until [ -e {go} ]; do sleep 0.05; done; touch late")
    until((gate.workspace / "early").exists)
    assert paths(gate) == ["early"]
    gate.json("review", "ann", "--seen")
    assert paths(gate) == []
    go.touch()
    ann.finish(call)
    assert paths(gate) == ["early", "late"]
    gate.json("review", "ann", "--seen")
    assert paths(gate) == []


def test_failures_and_what_cannot_be_undone_are_listed(gate, ann):
    subprocess.run(["git", "init", "-q", "--bare", gate.root / "remote"], check=True)
    ann.run("git init -q -b main; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one")
    for command in ("test -e made", "touch made", "test -e made", "(exit 3)", "git push -qf ../remote main"):
        ann.run(command)
    review = gate.json("review", "ann")
    failed = [(one["command"], one["exitCode"], one["passedLater"]) for one in review["failed"]]
    assert failed == [("test -e made", 1, True), ("(exit 3)", 3, False)]
    assert [one["command"] for one in review["cannotUndo"]] == ["git push -qf ../remote main"]
    assert "1 file changed, 2 failed, 1 cannot be undone" in gate.cli("review").stdout


def test_what_is_undone_leaves_and_comes_back_with_the_undo_of_that(gate, ann):
    step = ann.run("touch a b")["callId"]
    gate.json("undo", step, "a")
    assert paths(gate) == ["b"]
    gate.json("undo", gate.json("steps")[-1]["callId"])
    assert (gate.workspace / "a").exists()
    assert paths(gate) == ["a", "b"]


def test_printed_text_has_no_secret_and_no_escape(gate, ann):
    ann.call("write_file", path="odd\x1b[2J", content="API_TOKEN=hunter2hunter2\n\x1b]0;title\x07\n")
    printed = gate.cli("review", "ann").stdout
    assert "API_TOKEN=" in printed and "hunter2" not in printed
    assert "\x1b" not in printed and "\x07" not in printed


def test_comments_are_kept_until_they_go_as_one_message(gate, ann):
    ann.run("true")
    comment(gate, path="text", line=9, quote="line 9", text="first wording")
    comment(gate, path="text", line=9, quote="line 9", text="Rename this.")
    comment(gate, path="text", line=2, is_removed=True, text="Why is it gone?")
    comment(gate, path="other", text="dropped")
    comment(gate, path="other", text="")
    assert len(gate.places.state_file("reviews").read_text().split("Rename this.")) == 2
    gate.ask(SendComments(name="ann"), Comments)
    told = ann.run("true").text
    assert told.count("Message from the person") == 1
    assert "text:2 (a removed line, by its old number)\nWhy is it gone?\n\ntext:9\n> line 9\nRename this." in told
    assert "dropped" not in told and gate.json("review", "ann")["comments"] == []


def test_a_refusal_loses_no_comment(gate, ann):
    ann.run("true")
    with pytest.raises(Refusal, match="Send the other comments first"):
        for line in range(1, 10):
            comment(gate, path="text", line=line, text="x" * 1000)
    while gate.cli("tell", "ann", "hello").returncode == 0:
        pass
    with pytest.raises(Refusal, match="already wait"):
        gate.ask(SendComments(name="ann"), Comments)
    gate.cli("stop")
    assert len(gate.json("review", "ann")["comments"]) == 7


def test_it_says_why_there_is_nothing(gate):
    gate.configure("[history]\nenabled = false\n")
    gate.agent("ann").run("touch a")
    assert "No changes are recorded" in gate.cli("review", "ann").stdout
    assert gate.json("review") == []
    wrong = gate.cli("review", "nobody")
    assert wrong.returncode == 1 and "no agent 'nobody'" in wrong.stderr
