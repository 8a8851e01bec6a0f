import os
import subprocess

import pytest

from shellgate.core.policy import losses
from shellgate.core.policy.reading.parts import UNKNOWN
from shellgate.core.policy.verdict import GitLoss, Removal

SETUP = """
git init -q -b main . && git config user.name n && git config user.email n@example.com
mkdir src && for f in a b c; do echo 1 > src/$f; done && echo '*.log' > .gitignore
git add . && git commit -qm first && git update-ref refs/remotes/origin/main HEAD
git commit -q --allow-empty -m second
echo 22 > src/a && echo 1 > src/new && echo 1 > src/x.log
"""


class Repository:
    def __init__(self, root):
        self.path, self.env = root.resolve() / "repo", {"PATH": os.environ["PATH"], "HOME": str(root)}
        self.path.mkdir()
        self.sh(SETUP)

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.path, env=self.env, check=True)

    def removal(self, *names):
        return losses.describe([Removal(tuple(f"{self.path}/{name}".rstrip("/") for name in names))], self.env)

    def git(self, line):
        action, *arguments = line.split()
        return " ".join(losses.describe([GitLoss(str(self.path), action, tuple(arguments))], self.env))


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(losses, "MAX_SECONDS", 30)
    return Repository(tmp_path)


@pytest.mark.parametrize(
    ("names", "lines"),
    [
        (["src", "src/a"], ["Removes 5 files, 11 bytes.", "git has no copy of 3 files."]),
        (["src/[bc]"], ["Removes 2 files, 4 bytes.", "git could bring back all of them."]),
        (["gone"], ["No files are there now."]),
        ([UNKNOWN], ["Paths that are not known until it runs are not counted."]),
    ],
)
def test_removal(repo, names, lines):
    assert repo.removal(*names) == lines


@pytest.mark.parametrize("names", [[""], ["src", ".git"]])
def test_nothing_comes_back_when_the_repository_goes_too(repo, names):
    removes, lost = repo.removal(*names)
    assert lost == f"git has no copy of {removes.split()[1]} files."


def test_links_are_not_followed(repo):
    repo.sh("mkdir d; ln -s ../src d/link")
    assert repo.removal("d")[0] == repo.removal("d/link")[0] == "Removes 1 file, 6 bytes."


def test_out_of_time(repo, monkeypatch):
    monkeypatch.setattr(losses, "MAX_SECONDS", -1)
    assert repo.removal("src") == ["The files could not be counted."]
    assert repo.git("reset") == "git could not tell what this reset would change."


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("reset --hard", "Discards changes to 1 file: src/a."),
        ("restore src/b", "There are no uncommitted changes to discard."),
        ("restore HEAD -- src", "Discards changes to 1 file: src/a."),
        ("clean -f --no-dry-run", "Deletes 1 untracked path: src/new."),
        ("clean -fdx -e new", "Deletes 1 untracked path: src/x.log."),
        ("push", "Pushes main to main on origin, with 1 commit: "),
        ("push origin HEAD:topic", "Pushes main to topic on origin, with 1 commit: "),
        ("push origin +main", "Force-pushes main to main on origin"),
        ("push -f origin main", "As of the last fetch, origin would lose no commits."),
        ("push origin :old", "Deletes old on origin."),
        ("push --delete origin old", "Deletes old on origin."),
        ("push --tags", "Pushes every tag to origin."),
        ("push origin -- --output=x", "git could not tell"),
    ],
)
def test_git(repo, line, said):
    assert said in repo.git(line)
    assert (repo.path / "src/new").exists()


def test_a_repository_cannot_make_it_run_or_write_anything(repo):
    repo.sh("""
        echo '* filter=f' > .git/info/attributes; touch -t 200001010000 src/b
        for key in core.fsmonitor core.pager filter.f.clean filter.f.process; do git config $key 'touch ran; cat'; done
        git config filter.f.required true
    """)
    index = (repo.path / ".git/index").read_bytes()
    assert repo.git("reset --hard") == "Discards changes to 1 file: src/a."
    assert repo.removal("src")[1] == "git has no copy of 3 files."
    assert not (repo.path / "ran").exists() and (repo.path / ".git/index").read_bytes() == index
