"""The arguments that rule files call secret. The lines are only read, and never run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellgate.core.errors import Refusal
from shellgate.core.policy.rulebook import Rulebook
from shellgate.core.policy.secret_arguments import hidden

RULES = Rulebook("")
PASSWORD = "hunter2-Zx9"
LINES = [
    "redis-cli -h cache -p 6379 -a *** flushall",
    "vault login ***",
    "gh secret set PIN --body ***",
    "gh secret set PIN --body=***",
    "openssl enc -aes-256-cbc -k *** -in a",
    "zip -P *** a.zip a",
    "npm config set //registry.elm.invalid/:_authToken ***",
    "npm config set //registry.elm.invalid/:_authToken=***",
    "mysql -u root -P3306 -p*** shop",
    "sshpass -p *** ssh -p 22 host",
    "curl -u alice:*** localhost",
    "aws configure set aws_secret_access_key ***",
    "echo *** | docker login -u ana --password-stdin",
    "gh secret set PIN <<< ***",
    "false && { echo *** | gh secret set PIN; }",
    "P=***; N=a.zip; zip -P $P $N",
]


@pytest.mark.parametrize(
    "around",
    [
        "@",
        "cd src && @ 2>&1 | tee log; mkdir -p out",
        "true\n# it's next\n@\r\nls",
        "bash -c '@'",
        "ssh host \"bash -lc '@'\"",
        "x=$(@) && (@)",
        'echo "now: $(@)"',
        "su --command='@'",
        "sh <<'EOF'\n@\nEOF\nls -a b",
        "`@` is the project's own, and `@` too.",
    ],
)
def test_a_password_is_hidden_wherever_its_command_stands(around):
    for line in LINES:
        recorded = around.replace("@", line)
        assert hidden(RULES, recorded.replace("***", PASSWORD)) == recorded


@pytest.mark.parametrize(
    "wrapper", ["sudo -u ana", "env A=1 timeout 5", "docker exec -it db", "kubectl exec db --", "xargs -n1", "my-own"]
)
def test_any_wrapper_is_looked_through(wrapper):
    assert hidden(RULES, f"{wrapper} /usr/bin/redis-cli -a {PASSWORD} ping").endswith("redis-cli -a *** ping")


@pytest.mark.parametrize(
    ("line", "recorded"),
    [
        ("zip -P 'a b;c`d $(e)' a.zip", "zip -P '***' a.zip"),
        ('zip -P "a \\" b" a.zip', 'zip -P "***" a.zip'),
        ("zip -P a\\ b\\&c a.zip", "zip -P *** a.zip"),
        ("zip -P $'a\\'b' a.zip", "zip -P $'***' a.zip"),
        ("zip -P '$ecret1' a.zip", "zip -P '***' a.zip"),
        ("zip \\\n  -P \\\n  sesame a.zip", "zip \\\n  -P \\\n  *** a.zip"),
        ('bash -c "zip -P \\"a b\\" a.zip"', 'bash -c "zip -P \\"***\\" a.zip"'),
        ("htpasswd -b users ana +sesame > log", "htpasswd -b users ana *** > log"),
        ("gh secret set PIN <<EOF\none\ntwo\nEOF\nls", "gh secret set PIN <<EOF\n***\nEOF\nls"),
        ("`zip -P 'cut sho…` removes it.", "`zip -P '***…` removes it."),
        ('`zip -P "cut sho…` removes it.', '`zip -P "***…` removes it.'),
    ],
)
def test_a_password_is_hidden_however_it_is_written(line, recorded):
    assert hidden(RULES, line) == recorded
    assert hidden(RULES, recorded) == recorded


@pytest.mark.parametrize(
    "line",
    [
        "redis-cli -p 6379 ping",
        "mysql -p shop; mkdir -pv out",
        "DB=mysql mkdir -pv out",
        "docker run -u node:node -p 80:80 image",
        "docker run --name mysql -p3306:3306 mysql",
        "zip a.zip a && grep -P x a",
        'redis-cli -a "$PASSWORD" ping',
        "bash -c \"redis-cli -a '$PASSWORD' ping\"",
        'redis-cli -a "$(touch x)" ping',
        "redis-cli -a a`touch x` ping",
        "bash -c \"zip -P '$(touch x)'\"",
        """echo "zip -P '"; touch x; echo "'" """,
        "# zip -P '\ntouch x\n# '",
        "cat <<EOF\nzip -P '\nEOF\ntouch x # '",
        "redis-cli -a [secret:REDIS_PASSWORD] ping",
    ],
)
def test_ordinary_arguments_and_all_that_runs_stay(line):
    assert hidden(RULES, line) == line


def test_a_reason_hides_what_only_the_whole_line_shows_to_be_secret():
    command = f"echo  {PASSWORD} |\n docker login --password-stdin"
    assert hidden(RULES, f"`echo {PASSWORD}` is covered by no rule.", command) == "`echo ***` is covered by no rule."
    assert hidden(RULES, "`echo hunt…` asks.", command) == "`echo ***…` asks."


@given(st.lists(st.sampled_from(["zip", "-P", "x", "<<", "$(", "…", *" '\"`\\\n|()<>&#$"]), max_size=30))
def test_any_text_can_be_read(pieces):
    text = "zip " + "".join(pieces)
    assert hidden(RULES, text, text).startswith("zip ")


def test_a_persons_own_rule_hides_and_its_examples_are_checked(gate):
    (gate.home / "rules").mkdir()
    file = gate.home / "rules" / "mine.toml"
    rule = '[[tool]]\nnames = ["oak"]\nrecorded = ["oak -k *** fell"]\n[[tool.secret]]\noptions = "{}"\n'
    file.write_text(rule.format("-K"))
    assert "recorded as `oak -k plum4Tree fell`" in gate.cli("check", "--examples").stdout
    file.write_text(rule.format("-k"))
    gate.agent().run(f"oak -k{PASSWORD} list")
    assert gate.audit(event="finished")[-1]["command"] == "oak -k*** list"


@pytest.mark.parametrize(("keys", "problem"), [('when = "in"', "needs one of"), ("operands = [0]", "counted from 1")])
def test_a_rule_that_could_hide_nothing_is_refused(tmp_path, keys, problem):
    (tmp_path / "mine.toml").write_text(f'[[tool]]\nnames = ["oak"]\n[[tool.secret]]\n{keys}')
    with pytest.raises(Refusal, match=problem):
        Rulebook(str(tmp_path)).check()
