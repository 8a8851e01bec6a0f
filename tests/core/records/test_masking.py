import pytest

from shellgate.core.records.masking import hide_by_shape as mask


@pytest.mark.parametrize(
    "line",
    [
        "TOKEN=@ make",
        "export GITHUB_TOKEN='@'",
        'AWS_SECRET_ACCESS_KEY="@" aws s3 ls',
        "PGPASSWORD=@ psql",
        "tool --password @ --verbose",
        "tool --api-key=@",
        "curl -H 'Authorization: Bearer @' localhost",
        'curl -H "authorization: Basic @" localhost',
        "curl -H 'X-Api-Key: @' localhost",
        "curl 'localhost/?access_token=@&page=2'",
        """curl -d '{"password": "@"}' localhost""",
    ],
)
def test_a_plain_secret_is_masked(line):
    masked = mask(line.replace("@", "hunter2-Zx9"))
    assert masked.replace("'", "").replace('"', "") == line.replace("@", "***").replace("'", "").replace('"', "")


def test_secrets_are_known_by_their_place_or_their_prefix():
    assert mask("git clone https://me:hunter2@example.invalid/x") == "git clone https://me:***@example.invalid/x"
    assert mask(f"echo ghp_{'a' * 36}") == "echo ***"
    assert mask("echo eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln") == "echo ***"
    assert mask("PASSWORD='two words #1?' make") == "PASSWORD=*** make"


@pytest.mark.parametrize(
    "line",
    [
        'TOKEN="$(touch x)" make',
        "TOKEN=`touch x`",
        "TOKEN=$OTHER make",
        """echo "TOKEN='"; touch x; echo "'" """,
        "grep -rn token src",
        "mysql -p shop; mkdir -pv out",
        "docker run -u 1000:1000 image",
    ],
)
def test_masking_never_hides_what_runs(line):
    assert mask(line) == line
