"""Modes, rules, grants, offers and reasons. The lines are classified, and never run."""

import pytest

from shellgate.core.policy.coverage import Permit
from shellgate.core.policy.verdict import GitLoss, Level, Removal

ALWAYS = {"approvalMode": "always-ask", "allowRules": ["cd", "ls", "wc", "echo", "grep", "find", "git status"]}
DENY = {"approvalMode": "never-ask", "denyRules": ["git push --force", "test"], "allowRules": ["git push"]}


@pytest.mark.parametrize(
    "line",
    [
        *("GIT   Push \t--force origin", "bash -c 'git push --force'", "git -C sub push --force"),
        *('git push "--force"', 'git commit -m "test"', "env A=1 /usr/bin/git 'push' --force", "echo te''st"),
    ],
)
def test_a_deny_rule_blocks(site, line):
    verdict = site.assess(line, **DENY)
    assert verdict.level is Level.BLOCKED
    assert verdict.rule.startswith("deny rule")


@pytest.mark.parametrize("line", ["git push origin main", "rm -rf build", "echo 'never closed"])
def test_never_ask_allows_all_that_is_not_blocked(site, line):
    assert site.assess(line, **DENY).level is Level.ALLOWED


@pytest.mark.parametrize(
    "line",
    [
        "cd . && ls | wc -l",
        "echo 'red|blue' 2>&1 | grep -E 'red|green'",
        "LC_ALL=C ls",
        "git status -s",
        "ls >/dev/null",
    ],
)
def test_allow_rules_cover_each_part(site, line):
    assert site.assess(line, **ALWAYS).level is Level.ALLOWED


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("echo a; touch m", "`touch m` is covered by no allow rule"),
        ("echo a & touch m", "`touch m` is covered by no allow rule"),
        ('echo "$(touch m)"', "`touch m` is nested in another command"),
        ("echo $(ls)", "`ls` is nested in another command"),
        ("echo x > m", "`> m` writes a file"),
        ("find . -maxdepth 0 -exec touch m \\;", "is nested in another command"),
        ("PATH=. ls", "`PATH=. ls` sets PATH"),
        ("env PATH=. ls", "`env PATH=. ls` sets PATH"),
        ("PATH=.; ls", "`PATH=.` sets PATH"),
        *((line, f"`{line}` is covered by no allow rule") for line in ("lsof", "git stash", "./ls")),
    ],
)
def test_allow_rules_cover_no_more_and_the_reason_says_why(site, line, reason):
    verdict = site.assess(line, **ALWAYS)
    assert verdict.level is Level.ASKS
    assert [reason in given for given in verdict.reasons] == [True]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("git -C . push origin", Level.ALLOWED),
        ("git push; git reset --hard", Level.ASKS),
        ("git push > ~/log", Level.ASKS),
        ("bash -c 'git push'", Level.ASKS),
        ("sudo git push", Level.ASKS),
    ],
)
def test_a_grant_of_leading_words(site, line, level):
    assert site.policy([Permit("grant", ("git", "push"))]).assess(line, str(site.workspace)).level is level


def test_an_exact_grant_is_for_one_line_in_one_directory(site):
    here = str(site.workspace)
    policy = site.policy([Permit("grant", line=("rm -rf a", here))])
    assert policy.assess("rm -rf a", here).rule == "grant"
    assert policy.assess("rm -rf a b", here).level is Level.ASKS
    assert policy.assess("rm -rf a", f"{here}/src").level is Level.ASKS


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("git push origin", (True, [("git", "push")])),
        ("rm -rf build", (True, [("rm", "-rf", "build")])),
        ("python a.py", (True, [("python", "a.py")])),
        ("python -c 1", (True, [])),
        *((line, None) for line in ("python", "bash -i", "node", "sudo -s", "echo $(git push)", "ls > a")),
    ],
)
def test_offers(site, line, offer):
    found = site.assess(line, approvalMode="always-ask").offer
    if offer is None:
        assert found is None
    else:
        assert (found.exact, [grant.words for grant in found.word_grants]) == offer


def test_losses_are_given_with_real_paths(site):
    losses = site.assess("cd src && rm -r a; git reset --hard").losses
    assert losses == (Removal((f"{site.workspace}/src/a",)), GitLoss(f"{site.workspace}/src", "reset", ("--hard",)))


def test_allowed_roots_count_as_the_workspace(site):
    assert site.assess("touch ~/other/a", allowedRoots=["~/other"]).level is Level.ALLOWED
    assert site.assess("touch ~/others/a", allowedRoots=["~/other"]).level is Level.ASKS


def test_an_output_file_may_be_read_but_the_token_may_not(site):
    output = site.places.outputs / "1.log"
    assert site.assess(f"tail {output}; some-viewer {output}").level is Level.ALLOWED
    for line in (f"echo > {output}", f"cat {site.places.state}/token", f"grep -r a {site.places.home}"):
        assert site.assess(line, approvalMode="never-ask").level is Level.BLOCKED
