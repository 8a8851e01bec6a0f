"""No reply recommends a tool that is disabled."""

import ast
import json
import re
from pathlib import Path

import pytest

from shellgate.core.tools.catalogue import TOOLS
from shellgate.core.wording.advice import without_disabled

ROOT = Path(__file__).parents[3]
RUNNERS = ("execute_shell_command_code", "execute_command", "apply_diff")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("It waits. Use read_file. Or use write_file.", "It waits. Or use write_file."),
        ("It waits. Use read_file", "It waits."),
        ("read_file is disabled. Ask.", "read_file is disabled. Ask."),
        ("It runs `a. b read_file c. d`. Wait.", "It runs `a. b read_file c. d`. Wait."),
        ("It ended. It is in /src/read_file/x.", "It ended. It is in /src/read_file/x."),
    ],
)
def test_only_the_advice_goes(text, left):
    assert without_disabled(text, ["read_file"]) == left


def test_all_advice_in_the_source_is_written_so_that_it_can_go():
    """A tool's name is the whole of a string, or in a later sentence. The person's own messages are left out."""
    for path in (ROOT / "core").rglob("*.py"):
        tree = ast.parse(path.read_text())
        skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
        skipped |= {part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in set(ast.walk(tree)) - skipped:
            parts = node.values if isinstance(node, ast.JoinedStr) else [node] * isinstance(node, ast.Constant)
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "x" for part in parts)
            if " " in text and path.name not in ("steering.py", "model.py"):
                left = without_disabled(f"Facts.{text}" if text[0] in " \n" else text, TOOLS)
                assert not set(re.findall(r"\w+", left)) & set(TOOLS), (path, text)


def test_replies_and_descriptions(gate):
    disabled = [name for name in TOOLS if name not in RUNNERS]
    gate.configure(f"tools.disabled = {json.dumps(disabled)}\ntimeouts.replyWithinMs = 300\nshells.max = 3")
    agent = gate.agent(handshake=False)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}}
    said = [agent.reply(agent.request("initialize", hello))]
    agent.notify("notifications/initialized")
    said += [
        agent.reply(agent.request("tools/list")),
        agent.run("seq 100000").text,
        agent.run("cat", shellId="asks").text,
        agent.run("true", shellId="asks").text,
        agent.run("sleep 300", shellId="slow", timeoutMs=0).text,
        agent.run("true", shellId="too-many").text,
        agent.call("execute_command", command="sleep 300", timeout=1).text,
        agent.call("execute_command", command="sleep 300").text,
        agent.call("execute_command", command="chmod -R u+w .").text,
        agent.call("apply_diff", filePath="absent", diffs=[{"search": "a", "replace": "b"}]).text,
        agent.call("unknown").text,
    ]
    assert [name for name in disabled if name in json.dumps(said)] == []
    assert "read_file" in agent.run("echo 'Done. Use read_file.'").text
