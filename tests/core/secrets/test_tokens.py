"""Secrets that are known by their form alone, and the finder that `exec` uses."""

import base64
import hashlib
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellgate.core.output.plain_finder import PlainFinder
from shellgate.core.output.sieve import Sieve, Table

TABLE = Table({})
TOKEN = "ghp_" + "Zq9Xk2Lm8Wd7" * 3
BODY = base64.b64encode(hashlib.shake_128(b"made up").digest(200)).decode()
LINES = [BODY[at : at + 64] for at in range(0, len(BODY), 64)]
KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *LINES, "-----END RSA PRIVATE KEY-----", ""])
HIDDEN_KEY = KEY.replace("\n".join(LINES), "\n".join(["[secret:PRIVATE_KEY]"] * len(LINES)))
SHAPES = {
    "plain": str,
    "terminal": lambda key: key.replace("\n", "\r\n"),
    "grep": lambda key: "".join(f"deploy/keys/a.txt:{n}:{line}\n" for n, line in enumerate(key.splitlines())),
    "json": json.dumps,
    "source": lambda key: " +\n".join(f'    "{line}\\n"' for line in key.splitlines()),
    "one line": lambda key: key.replace("\n", " "),
}


def streamed(text, cuts):
    sieve = Sieve(lambda: TABLE)
    data = text.encode()
    parts = [sieve.feed(data[start:end]) for start, end in pairwise([0, *sorted(cuts), len(data)])]
    return (b"".join(parts) + sieve.flush()).decode()


def check(text, expected):
    assert TABLE.hide(text.encode()).decode() == expected
    assert streamed(text, range(len(text))) == expected
    assert {streamed(text, [cut]) for cut in range(len(text))} == {expected}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_private_key_wherever_it_is_cut(shape):
    check(f"made:\n{shape(KEY)}\ndone", f"made:\n{shape(HIDDEN_KEY)}\ndone")


def test_the_start_of_a_key():
    check(KEY[: KEY.index(LINES[2])], "-----BEGIN RSA PRIVATE KEY-----\n" + "[secret:PRIVATE_KEY]\n" * 2)


def test_a_token_wherever_it_is_cut():
    check(f"a={TOKEN}\nnext {TOKEN}", "a=[secret:GITHUB_TOKEN]\nnext [secret:GITHUB_TOKEN]")
    check(f"\x1b[31m{TOKEN[:3]}\x1b[m{TOKEN[3:]} x", "\x1b[31m[secret:GITHUB_TOKEN]\x1b[m x")


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "npm_config_registry=a hf_hub_download task-proj-of-a-very-long-name-made-of-words-2",
        'if text.startswith("-----BEGIN PRIVATE KEY-----"):\n    return loadPrivateKeyFromPemString(text)\n',
        KEY.replace("RSA PRIVATE KEY", "CERTIFICATE"),
    ],
)
def test_what_only_looks_like_one(text):
    check(text, text)


def test_a_pause_in_a_key_repeats_none_of_its_lines():
    sieve = Sieve(lambda: TABLE)
    cut = KEY.index(LINES[2]) + 3
    shown = sieve.feed(KEY[:cut].encode()) + sieve.release() + sieve.feed(KEY[cut:].encode()) + sieve.flush()
    assert shown.decode().replace(LINES[2][:3], "") == HIDDEN_KEY


@given(st.lists(st.text("ab", min_size=3, max_size=9), max_size=80, unique=True), st.text("ab", max_size=40))
def test_the_index_finds_what_a_plain_search_does(patterns, text):
    find = PlainFinder([pattern.encode() for pattern in patterns])
    list(find(bytes(10_000)))  # enough to make it use an index
    places = range(len(text))
    expected = {(n, at, at + len(one)) for n, one in enumerate(patterns) for at in places if text.startswith(one, at)}
    assert set(find(text.encode())) == expected
