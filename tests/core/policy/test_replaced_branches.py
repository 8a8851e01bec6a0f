"""A command that puts one branch in another's place, held against a real repository. It is classified, never run."""

import subprocess

import pytest

from shellgate.core.policy.verdict import Level


@pytest.fixture(scope="module")
def repository(site):
    """`main` is checked out. `merged` is behind it, and `spike` has a commit of its own."""

    def git(*words):
        identity = ["-c", "user.name=Ana", "-c", "user.email=ana@elm.invalid"]
        subprocess.run(["git", "-C", site.workspace, *identity, *words], check=True, capture_output=True)

    git("init", "-b", "merged")
    git("commit", "--allow-empty", "-m", "first")
    for branch in ("spike", "main"):
        git("checkout", "-b", branch, "merged")
        git("commit", "--allow-empty", "-m", branch)
    return site


@pytest.mark.parametrize(
    "line",
    [
        *("git checkout -B spike", "git checkout -B spike main", "git switch -C spike main", "git branch -M spike"),
        *("git branch -C main spike", "git checkout -B main merged", "git update-ref refs/heads/spike main"),
        *("git worktree add -B spike w main", "git checkout merged && git checkout -B main"),
        *("git switch merged && git commit -m a && git checkout -B merged main", "ssh elm git checkout -B new"),
    ],
)
def test_it_asks_if_commits_would_be_on_no_branch(repository, line):
    assert any("commits of its own" in reason for reason in repository.assess(line).reasons)


@pytest.mark.parametrize(
    "line",
    [
        *("git checkout -B new", "git checkout -B new origin/new", "git checkout -B merged main"),
        *("git branch -M main", "git branch -M spike new", "git switch -C merged"),
    ],
)
def test_it_passes_if_none_would(repository, line):
    assert repository.assess(line).level is Level.ALLOWED


def test_git_is_not_asked_on_the_event_loop(repository):
    assert repository.policy().assess_at_once("git checkout -B spike", str(repository.workspace)) is None
