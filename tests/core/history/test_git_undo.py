"""An undo puts git's HEAD and index back with the files, or says why they stay."""

import subprocess

import pytest

from harness import NEVER_ASK, until
from shellgate.core.control.replies import UndoReport
from shellgate.core.control.requests import UndoSteps
from shellgate.core.history.head import Head

START = "git init -qb main; git config user.name a; git config user.email a@b"
TWO_BRANCHES = """
echo 1 > a; echo 1 > b; git add .; git commit -qm one
git switch -qc team/side; echo side > a; git commit -qam side; git switch -q main
git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main
"""
STATE = """
git symbolic-ref -q HEAD; git rev-parse -q --verify HEAD; git for-each-ref refs/heads
git ls-files --stage -t; git status --porcelain; grep -r --exclude-dir=.git . . | sort
"""


def sh(gate, script):
    done = subprocess.run(["bash", "-c", script], cwd=gate.workspace, env=gate.env, capture_output=True, text=True)
    return done.stdout


def start(gate, script):
    gate.configure(NEVER_ASK)
    sh(gate, f"{START}\n{script}")
    agent = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def undo(gate, **request):
    return gate.ask(UndoSteps(by="test", **request), UndoReport)


@pytest.fixture
def agent(gate):
    return start(gate, TWO_BRANCHES)


def test_git_goes_back_with_the_files_and_the_undo_can_be_undone(gate, agent):
    sh(gate, "echo staged > b; git add b; echo unstaged >> b")
    for command in (
        "echo 2 > a; git commit -qam two",
        "git commit -qm 'only what was staged'",
        "git add b",
        "git rm -q --cached a",
        "git mv a 'odd\tname'",
        "git rm -q a; mkdir a; echo 1 > a/a; git add a",
        "git commit -q --amend -m other",
        "git switch -q team/side",
        "git switch -q team/side; echo 3 > c; git add c; git commit -qm three",
        "git switch -qc team/new; git commit -qam new",
        "git commit -qam here; git switch -qc there",
        "git switch -q --detach team/side",
        "git merge -q team/side",
        "git branch -m trunk",
        "git reset -q --hard team/side",
        "git commit -qam packed; git pack-refs --all",
        "git update-index --skip-worktree a",
    ):
        before = sh(gate, STATE)
        assert agent.run(command)["exitCode"] == 0, command
        after = sh(gate, STATE)
        first = undo(gate)
        assert sh(gate, STATE) == before != after, command
        undo(gate, call_id=first.undo_id)
        assert sh(gate, STATE) == after, command
        undo(gate)
        assert sh(gate, STATE) == before, command


def test_the_first_commit(gate):
    agent = start(gate, "echo mine > a")
    before = sh(gate, STATE)
    agent.run("git add a; git commit -qm first")
    assert "git: leave main with no commit" in gate.cli("undo").stdout
    assert sh(gate, STATE) == before


def test_each_bare_undo_goes_one_change_further_back(gate, agent):
    states = []
    for command in ("echo 2 > a", "git add a", "git commit -qm two", "git switch -qc new"):
        states.append(sh(gate, STATE))
        agent.run(command)
        agent.run("touch b; git status")
    while states:
        undo(gate)
        assert sh(gate, STATE) == states.pop()
    assert "no step to undo" in gate.cli("undo").stderr


def test_several_steps_go_back_together(gate, agent):
    before = sh(gate, STATE)
    first = agent.run("echo 2 > a; git commit -qam two")["callId"]
    agent.run("git switch -qc new")
    agent.run("echo 3 > a; git commit -qam three")
    undo(gate)
    undo(gate, call_id=first, since=True)
    assert sh(gate, STATE) == before


@pytest.mark.parametrize(
    ("later", "why"),
    [
        ("git push -q origin main", "has been pushed"),
        ("git commit -q --allow-empty -m mine", "main has moved on"),
        ("git switch -qc mine", "HEAD is now at mine"),
        ("echo mine > c; git add c; echo 2 > c", "c was staged anew"),
        ("git merge -q --no-commit team/side", "a merge is under way"),
    ],
)
def test_git_stays_and_says_why(gate, agent, later, why):
    step = agent.run("echo 2 > c; git add c; git commit -qm two")["callId"]
    sh(gate, later)
    git = "git symbolic-ref HEAD; git for-each-ref; git ls-files --stage"
    before = sh(gate, git)
    assert why in gate.cli("undo", step).stdout
    assert (sh(gate, git), (gate.workspace / "c").exists()) == (before, False)


def test_what_was_only_pulled_counts_as_not_pushed(gate, agent):
    sh(gate, "git -C ../remote fetch -q $PWD team/side:main")
    before = sh(gate, STATE)
    agent.run("sleep 1.1; git pull -q --ff-only origin main")
    assert sh(gate, STATE) != before
    undo(gate)
    assert sh(gate, STATE) == before


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_if_git_refuses_nothing_changes(gate, agent, lock):
    before = sh(gate, STATE)
    agent.run("echo 2 > a; git commit -qam two")
    after = sh(gate, STATE)
    (gate.workspace / ".git" / lock).touch()
    refused = gate.cli("undo")
    assert (refused.returncode, sh(gate, STATE)) == (1, after)
    assert lock in refused.stderr and "Nothing was changed" in refused.stderr
    (gate.workspace / ".git" / lock).unlink()
    undo(gate)
    assert sh(gate, STATE) == before


def test_a_conflict_in_a_file_leaves_git_too(gate, agent):
    agent.run("echo 2 > a; git commit -qam two")
    sh(gate, "echo mine > a")
    before = sh(gate, STATE)
    assert undo(gate).conflicts
    assert sh(gate, STATE) == before


def test_part_of_a_step_leaves_git(gate, agent):
    step = agent.run("echo 2 > a; echo 2 > b; git commit -qam two")["callId"]
    assert "only some paths" in gate.cli("undo", step, "a").stdout
    assert sh(gate, "git log -1 --format=%s; cat a b") == "two\n1\n2\n"


def test_the_persons_commit_during_a_step_goes_back_only_by_choice(gate, agent):
    call = agent.begin("execute_command", command="touch ../started; until [ -e ../go ]; do sleep 0.02; done; sleep 1")
    until((gate.workspace.parent / "started").exists)
    sh(gate, "git commit -q --allow-empty -m mine; touch ../go")
    step = agent.finish(call)["callId"]
    assert "may be your own work" in gate.cli("undo", step).stdout
    assert sh(gate, "git log -1 --format=%s") == "mine\n"
    gate.json("undo", step, "--during")
    assert sh(gate, "git log -1 --format=%s") == "one\n"


def test_no_program_of_the_repository_runs(gate, agent):
    agent.run("echo 2 > a; git commit -qam two")
    sh(gate, "cd .git/hooks; printf '#!/bin/sh\\ntouch ran' | tee reference-transaction post-index-change; chmod +x *")
    assert undo(gate).git.is_taken
    assert not (gate.workspace / "ran").exists()


def test_a_worktree_has_its_own_position_which_is_read_once(gate):
    sh(gate, f"{START}\n{TWO_BRANCHES}\ngit worktree add -q ../side team/side")
    head = Head(str(gate.workspace.parent / "side"))
    until(lambda: head.position() is head.position())
    before = head.position()
    sh(gate, "cd ../side; echo 2 > a; git commit -qam two")
    assert head.now() == f"team/side {sh(gate, 'git rev-parse --short=12 team/side').strip()}" != before.label
    assert head.position().index_file is not before.index_file
