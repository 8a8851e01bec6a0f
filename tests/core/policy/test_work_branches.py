"""Lines are classified, but for the pushes of the last tests, which go to a bare repository in the scratch folder."""

import json
import os
import subprocess
from dataclasses import replace

import pytest

from shellgate.core.places import Places
from shellgate.core.policy.assess import Policy
from shellgate.core.policy.grants import Grant, Grants
from shellgate.core.policy.verdict import Level
from shellgate.core.policy.zones import Zones
from shellgate.core.settings.model import CommandRules

SET_UP = """
git init -qb main; git init -qb main --bare ../origin.git; git init -qb main --bare ../other.git
git config user.name t; git config user.email t@example.invalid
git remote add origin ../origin.git; git remote add other ../other.git
git commit -q --allow-empty -m one; git push -qu origin main; git remote set-head origin main
git tag v1; git switch -qc fix; git worktree add -qb second ../second
"""
ON_A_HOST = "git remote set-url origin git@code.invalid:fruit/orchard.git"
BODY = "\"$(cat <<'EOF'\nA fix for `git push`, $5 & more\nEOF\n)\""


class Project:
    def __init__(self, workspace, home):
        self.workspace = workspace
        self.places = Places(workspace, home / "gate")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.grants = []
        self.sh(SET_UP)

    def sh(self, script):
        done = subprocess.run(["sh", "-ec", script], cwd=self.workspace, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def policy(self, **settings):
        permits = [grant.permit for grant in self.grants]
        return Policy(
            CommandRules(**settings), Zones(self.places, self.env, []), permits, self.env.get, git_environment=self.env
        )

    def assess(self, line, **settings):
        return self.policy(**settings).assess(line, str(self.workspace))

    def allow_branches(self):
        self.grants = [Grant(branches=self.assess("git push origin fix").offer.branches)]

    def passing(self, *lines, **settings):
        return [line for line in lines if self.assess(line, **settings).level is Level.ALLOWED]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path.resolve() / "project", tmp_path.resolve())


TO_MAIN = [
    *(f"git push origin {to}" for to in ("main", "HEAD:main", "fix:refs/heads/main", "fix:heads/main", "fix:MAIN")),
    *(f"git push origin {to}" for to in ("fix main", "--all", "--mirror", ":", "'refs/heads/*'", "$B", "fix:HEAD")),
    *("git switch main && git push", "git checkout main; git push origin HEAD", "git checkout - && git push"),
    *("git push; git switch main; git push", "for n in 1 2; do git push; git switch main; done"),
    *("git branch -m main && git push origin HEAD", "git rebase fix main && git push", "gh pr checkout 1 && git push"),
    "git config remote.origin.push fix:main && git push origin fix",
    "git -c remote.origin.push=fix:main push origin fix",
    "git symbolic-ref HEAD refs/heads/main && git push",
    "export GIT_DIR=../other.git; git push origin fix",
    "false && B=fix; git push origin $B",
    *("python3 sync.py && git push", "echo 'git checkout main' > s.sh; sh s.sh; git push origin HEAD"),
    *("git switch main; git push origin $(git branch --show-current)", "git push origin $(git branch)"),
    "git switch main; git switch -c new && git switch main && git push",
    "python -c \"import os; os.system('git switch main')\" && git push",
]


def test_work_branches_pass_and_nothing_else(project):
    work = [
        *("git push", "git push origin fix", "git push -u origin HEAD 2>&1 | tail -3", "git push origin main:copy"),
        *("git -C ../second push -u origin second", "cd ../second && git push", "git push && git switch main"),
        f"git add -A && git commit -m {BODY} && GIT_TERMINAL_PROMPT=0 timeout 60 git push -q origin fix",
        *("python3 sync.py && git push origin fix", "python3 -m pytest tests && git push"),
        'git push -u origin "$(git branch --show-current)"',
        "git switch main && git pull && git switch -c new && git push -u origin HEAD",
        "git checkout -b new && git push -u origin new && gh pr create --fill",
    ]
    beyond = [
        *(f"git push origin {to}" for to in ("v1", "tag v1", "--tags", "fix --follow-tags", "fix:refs/tags/a", "v1:a")),
        *(f"git push origin {to}" for to in ("+fix", "fix -f", "fix --force-with-lease", ":fix", "-d fix", "--prune")),
        *("git push other fix", "git push ../other.git fix", "git push --repo other", "git push --exec=x origin fix"),
        *("git tag v2 && git push origin v2", "git remote set-url origin ../other.git && git push origin fix"),
        *("git push -o merge_request.auto_merge origin fix", "git push origin fix; rm -rf src", "sudo git push"),
    ]
    assert project.passing(*work) == []
    assert [line for line in (*TO_MAIN, *beyond[:-2]) if (project.assess(line).offer or [None])[-1]] == []
    project.allow_branches()
    assert project.passing(*work, *TO_MAIN, *beyond) == work
    assert project.policy().assess_at_once("git push", str(project.workspace)) is None


def test_on_the_default_branch_only_a_sure_switch_leaves_it(project):
    project.allow_branches()
    project.sh("git switch -q main")
    sure = ["git push origin fix", "git switch fix && git push", "git checkout -b new && git push -u origin HEAD"]
    unsure = ["git push", "git push origin @", "git switch fix; git push", "git switch fix || git push"]
    unsure += ["true || git switch fix && git push", "git switch fix | cat && git push", "! git switch fix && git push"]
    unsure += ["git -C ../second switch fix && git push", "git switch fix && git push; git push"]
    assert project.passing(*sure, *unsure) == sure


@pytest.mark.parametrize(
    "change",
    [
        "git remote set-url origin ../other.git",
        "git remote set-url --push origin ../other.git",
        "git config --add remote.origin.url ../other.git",
        "git config url.../other.git.pushInsteadOf ../origin.git",
        "git config push.default upstream; git branch -u origin/main",
        "git config remote.origin.push refs/heads/fix:refs/heads/main",
        "git config remote.origin.mirror true",
        "git config remote.origin.receivepack other",
        "git config push.followTags true",
        "git config include.path ../settings",
        "git symbolic-ref refs/heads/fix refs/heads/main",
    ],
)
def test_no_setting_widens_the_grant(project, change):
    project.allow_branches()
    project.sh(change)
    assert project.passing("git push", "git push origin", "git push origin fix") == []


def test_the_shells_variables_do_not_widen_it(project):
    project.allow_branches()
    project.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "remote.pushDefault", "GIT_CONFIG_VALUE_0": "other"}
    assert project.passing("git push", "git push origin fix") == ["git push origin fix"]


def test_the_default_branch_stays_the_one_that_it_was(project):
    project.sh(f"git push -q origin fix main:live; git remote set-head origin live; {ON_A_HOST}")
    project.allow_branches()
    project.sh("git remote set-head origin fix")
    assert project.passing("git push origin fix:live", "git push origin fix", "git push origin second") == [
        "git push origin second"
    ]


def test_pull_requests_of_this_repository_pass(project):
    project.sh(f"{ON_A_HOST}; git remote remove other")
    project.allow_branches()
    api = "gh api repos/fruit/orchard"
    own = [
        *(f"gh pr create --base main --title Fix --body {BODY}", "gh pr create -R fruit/orchard -F - <<EOF\nA\nEOF"),
        *('gh pr create -t A -b "$(cat notes)"', "gh pr edit 4 --add-label a", "gh pr ready", "gh pr comment 4 -b A"),
        *(
            f"{api}/pulls/4/comments/5/replies -X POST -f body=A",
            "gh api repos/{owner}/{repo}/pulls/4 -X PATCH -f title=A",
        ),
        *("glab mr create --fill --yes", "glab mr note 4 -m Done"),
    ]
    beyond = [
        *("gh pr create -R fruit/press", "gh -R other.invalid/fruit/orchard pr create", "GH_REPO=a/b gh pr create"),
        *("gh pr merge 4", "gh pr review 4 --approve", "gh pr close 4", "gh pr comment 4 --delete-last"),
        *("gh pr create -b $(cat notes)", "gh pr create -F .env", "gh pr edit https://code.invalid/a/b/pull/4 -t A"),
        *(
            f"{api}/pulls/4/merge -X PUT",
            f"{api}/pulls/4 -X PATCH -f state=closed",
            f"{api}/issues/comments/5 -X DELETE",
        ),
        *(f"{api}/pulls/4/reviews -f event=APPROVE", "gh api repos/a/b/pulls/4/comments/5/replies -X POST -f body=A"),
        *("glab mr create --auto-merge", "glab mr create -d /merge", "glab mr create --push -s main"),
        *("gh release create v1", "gh repo set-default a/b && gh pr create"),
    ]
    assert project.passing(*own) == own
    plain = [line for line in own if "$(cat" not in line]  # in this mode a nested command always asks
    assert project.passing(*plain, *beyond, approvalMode="always-ask") == plain
    assert project.passing("gh pr create -b $(cat notes)") == []
    project.sh("git remote add upstream https://code.invalid/fruit/press")
    assert project.passing("gh pr create", "gh pr create -R fruit/orchard") == ["gh pr create -R fruit/orchard"]


def test_words_that_the_release_stored_no_longer_push_the_default_branch(project, tmp_path):
    released = [
        {"id": "grant-1", "created_at": "2025-01-01T00:00:00.000Z", "words": ["git", "push"], "line": None},
        {"id": "grant-2", "words": [], "line": ["git push", str(project.workspace)]},
        {"id": "grant-3", "words": [], "line": ["git push -u origin main", str(project.workspace)]},
    ]
    (path := tmp_path / "grants.json").write_text(text := json.dumps({"v": 1, "grants": released}))
    project.allow_branches()
    Grants(path).add(project.grants)
    assert path.read_text() == text
    assert Grants(path).all[3:] == project.grants
    project.grants = Grants(path).all[:3]
    assert project.passing("git push", "git push other fix", *TO_MAIN) == ["git push", "git push other fix"]
    project.sh("git switch -q main")
    assert project.passing("git push", "git push -u origin main") == ["git push -u origin main"]
    assert replace(project.policy(), git_environment=None).assess("git push origin fix", "/").level is Level.ASKS


def test_words_that_were_given_for_the_default_branch_push_it(project):
    project.grants = [Grant(words=("git", "push"), defaults=project.assess("git push origin main").offer.defaults)]
    assert project.passing("git push origin main", "git push origin fix:master") == ["git push origin main"]


def test_one_answer_serves_other_agents_and_outlasts_the_daemon(gate):
    project = Project(gate.workspace, gate.user_home)
    agent = gate.agent()
    call = agent.begin("execute_shell_command_code", command="git push -u origin fix")
    assert gate.cli("approve", gate.card()["callId"], "--allow", "branches").returncode == 0
    assert agent.finish(call)["exitCode"] == 0
    gate.cli("stop")
    other = gate.agent("another")
    assert other.run("git -C ../second push origin HEAD")["exitCode"] == 0
    assert project.sh("git -C ../origin.git branch --format='%(refname:short)'").split() == ["fix", "main", "second"]
    assert Grants(gate.root / "none.json", Places(gate.root / "second", gate.home)).all[0].branches

    call = other.begin("execute_command", command="git push origin HEAD:main")
    refused = gate.cli("approve", gate.card()["callId"], "--allow", "branches")
    assert "No `branches` grant" in refused.stderr
    gate.cli("reject", gate.card()["callId"])
    assert other.finish(call)["status"] == "rejected"
    assert gate.json("grants", "revoke", gate.json("grants")[0]["id"]) == []
