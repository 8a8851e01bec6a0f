import json

import pytest

from harness import until
from shellgate.core.policy.coverage import Permit
from shellgate.core.policy.verdict import Level


def granted(site, line, cwd=None, **settings):
    """The policy once the words that are offered for the line are granted."""
    offered = site.policy(**settings).assess(line, str(cwd or site.workspace)).offer.word_grants
    assert offered
    return site.policy([Permit("grant", **one._asdict()) for one in offered], **settings)


def grant(gate, agent, command, *options):
    call = agent.begin("execute_shell_command_code", command=command)
    done = gate.cli("approve", gate.card()["callId"], *options)
    assert done.returncode == 0, done.stderr
    assert agent.finish(call)["status"] == "completed"


def asks(gate, agent, command):
    call = agent.begin("execute_command", command=command)
    gate.cli("reject", gate.card()["callId"])
    return agent.finish(call)["status"] == "rejected"


def test_an_approval_is_used_once_and_an_exact_grant_covers_one_line(gate):
    agent = gate.agent()
    grant(gate, agent, "chmod -R a+w build")
    grant(gate, agent, "chmod -R a+w build", "--allow", "exact")
    again = agent.run("chmod -R a+w build")
    assert again["status"] == "completed"
    assert gate.audit(callId=again["callId"])[-1]["decidedBy"].startswith(gate.json("grants")[0]["id"])
    assert asks(gate, agent, "chmod -R a+w build other")
    assert asks(gate, gate.agent("another"), "chmod -R a+w build")
    agent.close()
    until(lambda: gate.json("grants") == [])


def test_a_workspace_grant_outlasts_the_daemon_until_it_is_revoked(gate):
    agent = gate.agent()
    grant(gate, agent, "git push nowhere", "--allow", "words", "--scope", "workspace")
    assert json.loads(gate.places.state_file("grants").read_text())["v"] == 1
    gate.cli("stop")
    other = gate.agent("another")
    assert other.run("git push elsewhere fix")["status"] == "completed"
    assert asks(gate, other, "git push elsewhere main")
    assert asks(gate, other, "git push elsewhere; chmod -R a+w build")
    assert gate.json("grants", "revoke", gate.json("grants")[0]["id"]) == []
    assert asks(gate, other, "git push elsewhere fix")
    assert (gate.cli("grants", "revoke", "grant-0").returncode, gate.cli("grants", "revoke").returncode) == (1, 2)


def test_no_grant_is_offered_for_a_bare_interpreter(gate):
    gate.configure('[command]\napprovalMode = "always-ask"')
    gate.agent().begin("execute_shell_command_code", command="python3")
    card = gate.card()
    assert card["offers"] == []
    assert gate.cli("approve", card["callId"], "--allow", "words").returncode == 1
    assert gate.pending() == [card]


@pytest.mark.parametrize("line", ["rm -rf *", "git restore .", "chmod -R a+w src", "terraform destroy", "npm publish"])
def test_granted_words_mean_another_target_in_another_directory(site, line):
    here = str(site.workspace)
    policy = granted(site, f"cd docs && {line}")
    assert policy.assess(line, f"{here}/docs").rule == policy.assess(f"cd docs && {line}", here).rule == "grant"
    for elsewhere in (line, f"cd src && {line}", f"cd docs/a && {line}", f'cd "$(cat a)" && {line}'):
        assert policy.assess(elsewhere, here).level is Level.ASKS


def test_gits_own_directory_is_the_one_that_counts(site):
    here = str(site.workspace)
    policy = granted(site, "git -C docs restore .")
    lines = ("git -C docs restore .", "cd docs && git restore .", "git restore .", "cd docs && git -C .. restore .")
    assert [policy.assess(line, here).level for line in lines] == [Level.ALLOWED] * 2 + [Level.ASKS] * 2


def test_a_plain_push_and_a_command_with_no_risk_are_granted_in_any_directory(site):
    verdict = site.assess("cd docs && ls -l && git push origin a", approvalMode="always-ask", allowRules=["cd"])
    assert set(verdict.offer.word_grants) == {(("ls",), None, False), (("git", "push"), None, True)}


def test_words_that_had_no_risk_lift_none_elsewhere(site):
    policy = granted(site, "rm index", approvalMode="always-ask")
    assert policy.assess("rm index", f"{site.workspace}/src").level is Level.ALLOWED
    assert policy.assess("rm index", f"{site.workspace}/.git").level is Level.ASKS


@pytest.mark.parametrize(
    ("line", "further"),
    [
        ("npm publish", ["../api", "--prefix ../api", "-w api", "--workspaces"]),
        ("git clean -fd", ["..", ":/"]),
        ("terraform destroy", ["-state=../api/terraform.tfstate", "-var-file=prod.tfvars"]),
        ("docker compose down -v", ["-p prod"]),
    ],
)
def test_granted_words_take_no_further_target(site, line, further):
    here = f"{site.workspace}/docs"
    policy = granted(site, line, here)
    assert policy.assess(line, here).level is Level.ALLOWED
    assert [more for more in further if policy.assess(f"{line} {more}", here).level is not Level.ASKS] == []


def test_a_grant_is_for_the_directory_and_not_for_a_link_to_it(site, tmp_path):
    (link := tmp_path / "link").symlink_to(site.workspace / "docs")
    policy = granted(site, "rm -rf build", link)
    assert policy.assess("rm -rf build", str(link)).rule == "grant"
    assert policy.assess("rm -rf build", f"{site.workspace}/docs").rule == "grant"
    link.unlink()
    link.symlink_to(site.workspace / "src")
    assert policy.assess("rm -rf build", str(link)).level is Level.ASKS


def test_no_words_are_offered_where_a_failed_cd_would_add_a_directory(site):
    assert site.assess("cd nowhere; rm -rf out").offer.word_grants == ()


def test_no_words_are_offered_for_a_risk_in_an_unknown_directory(site):
    assert site.assess('cd "$(cat a)" && terraform destroy').offer is None


def test_a_grant_says_and_keeps_its_directory(gate):
    (gate.workspace / "web").mkdir()
    agent = gate.agent()
    grant(gate, agent, "cd web && chmod -R a+w build", "--allow", "words", "--scope", "workspace")
    gate.cli("stop")
    other = gate.agent("another")
    assert asks(gate, other, "chmod -R a+w build")
    assert other.run("cd web && chmod -R a+w build")["status"] == "completed"
    assert [one["rule"] for one in gate.json("grants")] == [f"`chmod -R a+w build …` in {gate.workspace}/web"]
