"""The examples in docs/python.md, as they stand, print what the page says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PATIENCE

PAGE = (Path(__file__).parents[1] / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)


def run(gate, *words):
    done = subprocess.run(words, cwd=gate.workspace, env=gate.env, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_example_has_its_output():
    assert len(EXAMPLES) == PAGE.count("```python") > 0


@pytest.mark.parametrize(("code", "printed"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_the_page_says(gate, code, printed):
    if "GetPending" in code:
        (gate.workspace / "build").mkdir()
        gate.agent().begin("execute_command", command="rm -r build")
        gate.card()
    assert run(gate, sys.executable, "-c", code) == printed


def test_the_shell_example(gate):
    (gate.workspace / "Makefile").write_text("test:\n\ttrue\n")
    assert run(gate, "sh", "-c", re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1]).endswith("\npassed\n")
