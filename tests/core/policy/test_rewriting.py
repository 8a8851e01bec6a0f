import pytest

from shellgate.core.policy.reading.rewriting import is_wrapped


@pytest.mark.parametrize(
    ("original", "rewritten", "expected"),
    [
        ("git push", "rtk git push", True),
        ("git add . && git push", "rtk git add . && rtk git push", True),
        ("git push", "bash -c 'git push'", True),
        ("rm -r sub # it's old", "nice rm -r sub # it's old", True),
        ("git push", "git push origin main", False),
        ("rm -r a", "rm -r b a", False),
        ("ls", "tools", False),
    ],
)
def test_only_what_stands_in_front_counts(original, rewritten, expected):
    assert is_wrapped(original, rewritten) is expected
