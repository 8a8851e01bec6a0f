import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellgate.core.output.sieve import Sieve, Table
from shellgate.core.secrets.detection import secrets_in
from shellgate.core.secrets.formats import pairs_in_exports, pairs_in_file
from shellgate.core.secrets.forms import forms_of
from shellgate.core.settings.model import Secrets

VALUES = {"ONE": 'zq9/Xk2+Lm8 é"Wd7Rt5Yh3', "LONGER": 'zq9/Xk2+Lm8 é"Wd7Rt5Yh3-and-more', "TWO": "Hv4Bn6Jc1Ps0"}
TABLE = Table({form: name for name, value in VALUES.items() for form in forms_of(value)})
FORMS = sorted(TABLE.names)
COLOUR = b"\x1b[1;31m"
PIECE = st.one_of(
    st.sampled_from([b" ", b"\r\n", b"zq9 ", b"Hv4Bn6 ", COLOUR, b"text ", b"\x1b[2J "]), st.sampled_from(FORMS)
)


@given(st.lists(PIECE, max_size=8), st.lists(st.integers(0, 300), max_size=12), st.integers(0, 300), st.booleans())
def test_where_output_is_cut_changes_nothing(pieces, cuts, coloured_at, releases):
    whole = b"|".join(pieces) + b"|"
    if b"\x1b" not in whole:
        whole = whole[:coloured_at] + COLOUR + whole[coloured_at:]
    sieve, got, edges = Sieve(lambda: TABLE), b"", [0, *sorted(cuts), 10**6]
    for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        got += sieve.feed(whole[start:end]) + (sieve.release() if releases else b"")
    got += sieve.flush()
    assert releases or got == TABLE.hide(whole)
    assert not any(form in got.replace(COLOUR, b"") for form in FORMS)
    assert got.count(b"|") == whole.count(b"|")


@pytest.mark.parametrize("before", ["", "a", "user:", "x" * 50])
def test_base64_at_any_offset_and_over_lines(before):
    assert b"[secret:TWO]" in TABLE.hide(base64.encodebytes(f"{before}{VALUES['TWO']} and so on".encode()))


@pytest.mark.parametrize(
    ("name", "value", "found"),
    [
        *(
            (name, value, [])
            for name, value in [("PORT", "3000"), ("STAGE", "development"), ("DB_PASSWORD", "postgres")]
        ),
        ("API_KEY", "your-api-key-here", []),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xk29/agent.1", []),
        ("TOKEN_URL", "https://id.larch.invalid/oauth2/token", []),
        ("DATABASE_URL", "postgres://app:postgres@db/app", []),
        ("DATABASE_URL", "postgres://app:Hv4Bn6Jc1Ps0@db/app", ["Hv4Bn6Jc1Ps0"]),
        ("DB_PASS", "Hv4Bn6Jc1Ps0", ["Hv4Bn6Jc1Ps0"]),
        ("REDIS_PASSWORD", "xKqPzLmWvTbR", ["xKqPzLmWvTbR"]),
        ("DB", "Server=a;Password=Hv4Bn6Jc1Ps0;", ["Hv4Bn6Jc1Ps0"]),
        ("PARTITION_KEY", "customer_id", []),
        ("TOKENIZER", "cl100k_base", []),
        ("SSL_KEY", "certs/server.key", []),
        ("WEBHOOK_URL", "http://localhost:3000", []),
        ("MINE", "plainword", ["plainword"]),
        ("OPEN_TOKEN", "Hv4Bn6Jc1Ps0", []),
    ],
)
def test_what_is_a_secret(name, value, found):
    assert [one for _, one in secrets_in(name, value, Secrets(names=["mine"], exempt=["OPEN_*"]))] == found


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", '\ufeff# keys\r\nexport A_KEY="@" # why\r\n'),
        (".env", "# OLD_KEY=@\n"),
        ("credentials", "[default]\naws_secret_access_key = @\n"),
        (".netrc", "machine a login b password @\n"),
        (".npmrc", "//npm.larch.invalid/:_authToken=@\n"),
        (".git-credentials", "https://me:@@git.larch.invalid\n"),
        (".pgpass", "*:5432:*:me:@\n"),
        ("config.json", '{"auths": {"a": {"auth": "@"}}}'),
        ("hosts.yml", "github.com:\n    oauth_token: @\n"),
        (".vault-token", "@\n"),
    ],
)
def test_each_kind_of_file(tmp_path, name, text):
    (tmp_path / name).write_text(text.replace("@", VALUES["TWO"], 1))
    pairs = pairs_in_file(str(tmp_path / name))
    assert {value for pair in pairs for _, value in secrets_in(*pair, Secrets())} == {VALUES["TWO"]}


def test_each_shells_way_to_list_its_variables():
    listed = b"""declare -x A="a\\$b"\ndeclare -x B=$'x\\ny'\nexport C='it'"'"'s'\nexport D=plain\n"""
    assert dict(pairs_in_exports(listed)) == {"A": "a$b", "B": "x\ny", "C": "it's", "D": "plain"}


def test_a_word_that_starts_a_secret_is_left_and_a_random_part_is_not():
    table = Table(
        {form: "S" for value in ("development-secret-key", "Zq9Xk2Lm8Wd7Rt5Yh3Fp6Gs1Nc4V") for form in forms_of(value)}
    )
    sieve = Sieve(lambda: table)
    assert sieve.feed(b"env: development") + sieve.flush() == b"env: development"
    assert table.hide(b"cut Zq9Xk2Lm8Wd7Rt5Yh3Fp\n") == b"cut [secret:S]\n"
