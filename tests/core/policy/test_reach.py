"""Rule files, scripts' bodies, and how far an allowance goes. The lines are classified, and never run."""

import json

import pytest

from shellgate.core.errors import Refusal
from shellgate.core.policy.loading import load_policy
from shellgate.core.policy.rulebook import Rulebook, shipped
from shellgate.core.policy.verdict import Level

FILES = {
    "package.json": json.dumps(
        {
            "scripts": {
                "build": 'rm -rf dist "$OUT"/* && $TSC && cp .env dist/',
                "ship": "npm run build && npm run upload",
                "upload": "aws s3 sync dist s3://larch --delete",
                "pretidy": "rm -rf src",
                "tidy": "true",
                "loop": "npm run loop",
            }
        }
    ),
    "Makefile": "DATA := $(HOME)/data\nall: test\n\ntest:\n"
    "\t@rm -rf $(shell mktemp -d) build\n\t$(PYTHON) -m pytest\n\n"
    "fresh: wipe-it all # why\n\nwipe-it:\n\t-rm -rf \\\n\t  $(DATA)\n",
    "justfile": "test:\n    cargo test\n\nout stage: test\n    kubectl delete ns {{stage}}\n",
    "run.sh": '#!/usr/bin/env bash\r\ncd "$(dirname "$0")"\r\nship() { git push; }\r\n'
    'case "$1" in\r\n test) source .env; eval "$CMD";;\r\n ship) ship;;\r\n rm) rm -rf "$2";;\r\nesac\r\n',
    "lib.sh": "nuke() {\n  rm -rf ~/Documents\n}",
    "docs/package.json": '{"name": "@larch/site", "scripts": {"out": "git push"}}',
    "drop.sql": "-- it's over\nDROP TABLE a;",
}


@pytest.fixture(scope="module")
def project(site):
    for name, text in FILES.items():
        (site.workspace / name).write_text(text)
    return site


def test_every_example_gets_its_level(gate):
    assert gate.json("check", "--examples") == []


def test_every_shipped_entry_is_found_by_its_names():
    rulebook = Rulebook("")
    for entry in shipped():
        for name in entry.names:
            assert (entry in rulebook.entries(name)) == entry.judges
            assert entry in rulebook.entries_on_secrets(name) or not entry.secret


def test_a_persons_own_rules(site):
    (folder := site.places.home / "rules").mkdir()
    (file := folder / "mine.toml").write_text(
        '\ufeff[[tool]]\r\nnames = ["Oak"]\r\n[[tool.risky]]\r\nwhen = "fell"\r\ndoes = "fells it"'
    )
    assert site.assess("oak fell 3").reasons == ("`oak fell 3` fells it.",)
    file.write_text('[[tool]]\nnames = ["oak"]\nsafe = "("')
    assert site.assess("oak fell 3").level is Level.ASKS
    with pytest.raises(Refusal, match=r"mine\.toml.*no regular expression"):
        load_policy(site.places)
    file.unlink()
    assert site.assess("oak fell 3").level is Level.ALLOWED


@pytest.mark.parametrize(
    "line",
    [
        "npm run build",
        "npm run loop",
        "make",
        "make -j 4 test",
        "make -n fresh",
        "just",
        "./run.sh test",
        "sh run.sh",
        ". ./lib.sh",
        "RAILS_ENV=test bin/rails db:reset",
    ],
)
def test_ordinary_scripts_are_quiet(project, line):
    assert project.assess(line).reasons == ()


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("npm run ship", "`npm run ship` runs `aws s3 sync dist s3://larch --delete` (in package.json's upload)"),
        ("cd src && yarn tidy", "`rm -rf src`"),
        ("make fresh", "~/data, outside"),
        ("make test DATA=/srv wipe-it", "`rm -rf /srv`"),
        ("just out live", "`kubectl delete ns live`"),
        ("./run.sh ship", "`git push`"),
        ("bash run.sh rm ~/Documents", "~/Documents"),
        ("psql -f drop.sql", "drops"),
        ("source lib.sh; nuke", "~/Documents"),
        ("cp run.sh copy.sh && sh copy.sh ship", "`git push`"),
        ("pnpm --filter site out", "`git push`"),
        ("docker exec -i db psql < drop.sql", "drops"),
        ("echo 'drop table a' > q.sql && psql -f q.sql", "drops"),
        ("sqlite3 a.db '.read drop.sql'", "drops"),
        ("nc drop.larch.invalid 9000 < drop.sql", "sends its input"),
        ("mysql a < drop.sql", "drops"),
    ],
)
def test_the_card_shows_the_line_that_matters(project, line, shown):
    verdict = project.assess(line, allowRules=["npm run", "make", "just", "./run.sh"])
    assert (verdict.level, shown in " ".join(verdict.reasons)) == (Level.ASKS, True)


def test_rules_reach_into_scripts(project):
    assert project.assess("npm run ship", denyRules=["s3 sync"], approvalMode="never-ask").level is Level.BLOCKED
    assert project.assess("just out live", allowRules=["kubectl delete ns live"]).level is Level.ALLOWED
    assert not project.assess("just out live").offer.exact


@pytest.mark.parametrize(
    ("rule", "covered", "more"),
    [
        ("rm -rf build", "rm -rf build", ["rm -rf build ~/Documents", "rm -rf build src", "cd ~ && rm -rf build"]),
        ("rm -rf", "rm -rf a b", ["rm -rf ../a", "rm -rf .git"]),
        ("git push", "git push origin a", ["git push --force origin a", "git push origin +a", "git push origin :a"]),
        ("git push origin", "git push origin a", ["git push origin a -f"]),
        ("cat", "cat a", ["cat .env", "cat ~/.ssh/id_ed25519"]),
        ("cat .env", "cat .env a", ["cat .env ~/.aws/credentials"]),
        ("kubectl delete pod a", "kubectl delete pod a", ["kubectl delete pod a b", "kubectl delete pod a -n live"]),
        ("kubectl delete pod", "kubectl delete pod a", ["kubectl delete pod --all"]),
        ("git clean", "git clean -fd", ["git clean -fdx"]),
        ("redis-cli flushdb", "redis-cli flushdb", ["redis-cli flushdb -h live"]),
        ("git", "git status", ["git reset --hard"]),
    ],
)
def test_an_allowance_covers_no_more_than_it_says(site, rule, covered, more):
    levels = [site.assess(line, allowRules=[rule]).level for line in (covered, *more)]
    assert levels == [Level.ALLOWED] + [Level.ASKS] * len(more)


@pytest.mark.parametrize("line", ["cat .env", "git push origin a --force", "rm -rf a b", "kubectl delete ns a"])
def test_the_offered_words_have_the_risk_and_its_target(site, line):
    assert [grant.words for grant in site.assess(line).offer.word_grants] == [tuple(line.split())]
