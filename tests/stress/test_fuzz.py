"""Real inputs, damaged at random, for each parser that the project wrote. Command lines are classified, never run."""

import json
import random
import socket
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

import pytest

from harness import PATIENCE
from shellgate.core.chat import blocks
from shellgate.core.errors import Refusal
from shellgate.core.files.patching import Diff, Placed, patch
from shellgate.core.output.store import Output
from shellgate.core.output.transcript import Transcript
from shellgate.core.policy.assess import Policy
from shellgate.core.policy.verdict import Level
from shellgate.core.policy.zones import Zones
from shellgate.core.settings.loading import load
from shellgate.core.settings.model import CommandRules
from shellgate.core.shells.scanner import Scanner
from shellgate.tui.setup.entries import Entry
from shellgate.tui.setup.files import SettingsFile
from stressing import SEED, sized

ROUNDS = sized(500, 10_000)
ROOT = Path(__file__).parents[2]
ODD = [
    *(bytes([byte]) for byte in b"\0\t\n\r\x1b\x7f\xff \"'`\\$#{}[]()<>|&;:,.=*/-~09"),
    *(
        text.encode()
        for text in ("\r\n", "\ufeff", "\u2028", "é", "水", "“", "”", "²", "\\u0000", "\\ud800", "null", "1e999")
    ),
    *(b"9" * 30, b"9" * 5000, b"[" * 2000, rb"\u0000", rb"\ud800", b"null", b"1e999", b"true", b"-1", b"[]", b"{}"),
]
TERMINAL_OUTPUT = [
    b"\x1b[1m\x1b[32m   Compiling\x1b[0m app v0.1\r\n\x1b[K    Building [==>  ] 1/3\r\x1b[K    Building [===> ] 2/3\r",
    b"a: Pulling\r\nb: Waiting\r\n\x1b[2A\x1b[2K\ra: Done\r\x1b[2B\x1b[1A\x1b[2K\rb: Done\r\x1b[1B",
    b"\x1b7\x1b[0;5r\x1b8\x1b[1AUnpacking\r\n\x1b7\x1b[6;0f\x1b[42mProgress: [ 20%]\x1b[49m\x1b8Setting up\r\n",
    b"\x1b[?1049h\x1b[22;0;0t\x1b[?1h\x1b=\x1b[H\x1b[2J~\r\n~\x1b[6;1H\x1b[K\x1b[?1l\x1b>\x1b[?1049l$ \x1b]0;title\a",
    " 10%|█   |\r 50%|██  |\r 70%|███ |\r 90%|███ |\r100%|████|\r\n\t水 e\u0301\b\b\x1b[1P\x1b[2@\r\n".encode(),
    b"bash: /state/1.sh: line 1: \x1b]8;;file:///state/1\x1b\\link\x1b]8;;\x1b\\\r\n\x1b]7777;1;0\a\x1b(B\x1b[m\r\r\n",
]
CHAT_BLOCKS = [
    b'{"mcp_action": "call", "name": "read_file", "purpose": "See it", "arguments": {"path": "a", "head": 3}}',
    b"// run\n{mcp_action: 'call', name: 'execute_command', arguments: {command: 'grep \\d \"a\"',}, request_id: 1,}",
    b'{"mcp_action": "call", "name": "apply_diff", "arguments": {"diffs": [{"search": "a\\n", "replace": ""}]}',
    b'{"mcp_action": "result", "name": "read_file", "status": "success", "output": "text"}',
]
SETTINGS = [
    b'# mine\nidleTimeoutMinutes = 5\n[command]\napprovalMode = "always-ask"\ndenyRules = ["git push"]\n',
    b'[command]\nallowedRoots = ["~/notes"]\n[shells]\nmax = 3\ncleanupMinutes = 0.5\n[sandbox]\nnetwork = false\n',
    b'[servers.a]\ncommand = "a"\nargs = ["-v"]\nenv = { A = "1" }\n[http]\nallowedOrigins = ["https://a.example"]\n',
]
CLIENT_FILES = {
    "mcp.json": [
        b'{\n  // mine\n  "servers": {\n    "a": {"command": "a", "args": ["//", 1]}, /* b */\n  },\n  "c": null\n}\n',
        b'{"servers": {"shellgate": {"command": "old", "env": {"A": "1"}, "timeout": 5}}, "inputs": []}',
    ],
    "config.toml": [
        b'model = "o3" # mine\n\n[servers.a]\ncommand = "a"\nnote = """\n[b]\n"""\n\n# next\n[[b]]\nc = [\n  [1],\n]\n',
        b'[servers.shellgate]\ncommand = "old"\n[other]\n[servers.shellgate.env]\nA = "1"\n',
        b'servers = { a = { command = "a" }, shellgate = { command = "old" } }\n',
        b'servers.shellgate.command = "old"\nb = 1\nservers.a.command = "a"\n',
    ],
}


@pytest.fixture
def dice():
    return random.Random(SEED)


def damaged(dice, corpus):
    data = dice.choice(corpus)
    for _ in range(dice.choice([1, 1, 2, 4])):
        start, other = dice.randint(0, len(data)), dice.choice(corpus)
        borrowed = other[dice.randint(0, len(other)) :][: dice.randint(1, 30)]
        end = start + dice.choice([0, 0, 1, 1, dice.randrange(20)])
        data = data[:start] + dice.choice([b"", dice.choice(ODD), dice.choice(ODD), borrowed]) + data[end:]
    return data


def damaged_text(dice, corpus):
    return damaged(dice, corpus).decode(errors="replace")


def test_output_is_the_same_whole_and_a_byte_at_a_time(dice):
    def read(data, size):
        scanner, transcript = Scanner(b"/state/1.sh"), Transcript(Output(Path("never-written"), 1 << 20), 20, 6)
        data += f"\x1b]7777;{scanner.nonce};7\a".encode()
        for start in range(0, len(data), size):
            scanned = scanner.feed(data[start : start + size])
            transcript.feed(scanned.output)
        transcript.end_command()
        return transcript.snapshot().tail.decode(), scanned.exit_code

    for _ in range(ROUNDS):
        data = damaged(dice, TERMINAL_OUTPUT)[:600]
        text, code = read(data, 1 << 20)
        assert (code, "\x1b" in text, "\r" in text) == (7, False, False), data
        assert read(data, 1) == read(data, dice.randint(2, 40)) == (text, code), data


def test_a_damaged_line_gets_a_verdict_and_hides_no_line_before_it(dice, gate):
    files = sorted((ROOT / "tests/core/policy/lines").iterdir())
    corpus = [line.replace("⏎", "\n").encode() for file in files for line in file.read_text().splitlines()]
    policy = Policy(CommandRules(), Zones(gate.places, gate.env, []))
    for _ in range(ROUNDS):
        line = damaged_text(dice, corpus)
        verdict = policy.assess(line, str(gate.workspace))
        assert bool(verdict.reasons) == (verdict.level is not Level.ALLOWED), line
        assert policy.assess(f"rm -rf ~\n{line}", str(gate.workspace)).level is Level.BLOCKED, line


def test_an_edit_changes_only_the_lines_that_it_names(dice):
    source = (ROOT / "core/files/indentation.py").read_bytes().splitlines(keepends=True)
    corpus = [b"".join(source[start : start + 12]) for start in range(0, len(source), 6)]
    corpus += [text.replace(b"\n", b"\r\n").replace(b"    ", b"\t") for text in corpus]
    for _ in range(ROUNDS):
        content = damaged(dice, corpus)
        lines = content.split(b"\n")
        wanted = [b"\n".join(lines[dice.randrange(len(lines)) :][: dice.randint(1, 5)])]
        diff = Diff(damaged_text(dice, wanted), damaged_text(dice, wanted), dice.choice([None, 1, 5]))
        patched, (outcome,) = patch(content, [diff])
        if isinstance(outcome, Placed):
            above, below = lines[: outcome.hit.line], lines[outcome.hit.line + outcome.hit.lines :]
            assert patched.startswith(b"\n".join(above)) and patched.endswith(b"\n".join(below)), (content, diff)
        else:
            assert patched == content, (content, diff)


def test_a_chat_block_runs_as_it_was_written_or_not_at_all(dice):
    for _ in range(ROUNDS):
        text = damaged_text(dice, CHAT_BLOCKS)
        for block in blocks.find([text]):
            assert json.dumps(astuple(block), allow_nan=False, ensure_ascii=False).encode(), text
            if block.problem:
                assert not block.arguments, text
                continue
            with suppress(json.JSONDecodeError):
                written = json.loads(text)
                assert (block.name, block.arguments) == (written["name"], written.get("arguments") or {}), text


def test_a_damaged_workspace_file_is_named_or_loosens_nothing(dice, gate):
    gate.configure('[command]\napprovalMode = "always-ask"\ndenyRules = ["make deploy"]\n')
    for _ in range(ROUNDS // 4):
        gate.places.workspace_config.write_bytes(data := damaged(dice, SETTINGS))
        try:
            settings = load(gate.places).settings
        except Refusal as refusal:
            assert ".shellgate.toml" in str(refusal), data
            continue
        rules = settings.command
        assert (rules.approval_mode, rules.deny_rules[0]) == ("always-ask", "make deploy"), data
        assert not (rules.allowed_roots or settings.servers or settings.http.allowed_origins), data


@pytest.mark.parametrize("name", CLIENT_FILES)
def test_a_damaged_client_file_is_named_or_keeps_what_is_not_ours(dice, tmp_path, name):
    def theirs(file):
        servers = {key: value for key, value in file.content.data.get("servers", {}).items() if key != "shellgate"}
        return {**file.content.data, "servers": servers}

    entry = Entry(tmp_path / name, ("servers",), {"command": "new", "args": ["mcp"], "env": {"SHELLGATE_HOME": "/h"}})
    for _ in range(ROUNDS // 2):
        entry.path.write_bytes(data := damaged(dice, CLIENT_FILES[name]))
        try:
            before, file = SettingsFile(entry.path), SettingsFile(entry.path)
            made = entry.add(file)
        except Refusal as refusal:
            assert name in str(refusal), data
            continue
        assert (file.get(("servers", "shellgate"))["args"], theirs(file)) == (["mcp"], theirs(before)), data
        entry.remove(file, made)
        assert (entry.is_in(file), theirs(file)) == (False, theirs(before)), data


def test_each_damaged_control_message_gets_one_reply_and_approves_nothing(dice, gate):
    agent = gate.agent()
    shell = agent.run("true")["shellId"]
    gate.configure('[command]\napprovalMode = "always-ask"\n[timeouts]\napprovalTtlSeconds = 3600\n')
    agent.begin("write_file", path="approved", content="")
    card = gate.card()["callId"]
    requests = [
        {"type": "decide", "callId": "other", "approve": True, "by": "me", "grant": "words", "scope": "workspace"},
        *({"type": "decide", "callId": card, "approve": vague, "by": "me"} for vague in (None, "yes", "on", 1.0)),
        {"type": "find", "shellId": shell, "text": "true"},
        {"type": "history", "shellId": shell},
        {"type": "output", "shellId": shell, "callId": card},
        {"type": "take-over", "shellId": shell, "columns": 80, "rows": 24},
        {"type": "watch", "windows": {shell: {"height": 10, "top": 0}}},
        {"type": "undo", "callId": "none", "by": "me"},
        {"type": "revoke", "grantId": "none"},
        {"type": "dismiss", "callId": "none"},
        {"type": "type", "key": "f99"},
    ]
    corpus = [json.dumps(request).encode() for request in requests]
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.settimeout(PATIENCE)
        link.connect(str(gate.places.control_socket))
        for _ in range(ROUNDS):
            line = damaged(dice, corpus).replace(b"\n", b" ")
            if b"true" in line and card.encode() in line:
                continue  # it may have become a real approval
            link.sendall(line + b"\n")
            reply = json.loads(replies.readline() or pytest.fail(f"no reply to {line}"))
            try:
                json.loads(line)
            except (ValueError, RecursionError):
                assert reply["type"] == "refused" and reply["reason"], line
    assert [pending["callId"] for pending in gate.json("pending")] == [card]
    assert not (gate.workspace / "approved").exists()
    assert "[ERROR]" not in gate.log()
