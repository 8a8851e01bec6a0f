"""The mode `ask-when-irreversible`, and what a card says about undoing. A line that asks is rejected."""

import os
import subprocess

import pytest

from harness import Gate, until

MODE = '[command]\napprovalMode = "ask-when-irreversible"\n[history]\nmaxFileMb = 0.01\nmaxMb = 2\n'
FILES = ("out/a.log", "out/deep/b", "logs/c.log", "heavy/small", "node_modules/x/y", "clone/.git/HEAD", "tmp/keep")


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    gate = Gate(tmp_path_factory.mktemp("mode"), MODE)
    for name in FILES:
        (gate.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (gate.workspace / name).write_text(name)
    (gate.workspace / "heavy/big").write_bytes(os.urandom(3_000_000))
    (gate.root / "outside").mkdir()
    (gate.workspace / "mover.py").write_text("import shutil; shutil.move('heavy', 'tmp')")
    (gate.workspace / "venv").mkdir()
    (gate.workspace / "venv/own.py").touch()
    (gate.workspace / "away").symlink_to(gate.root / "outside")
    subprocess.run(["git", "init", "-q"], cwd=gate.workspace, check=True)
    gate.caller = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    yield gate
    gate.close()


def card_for(gate, line):
    call = gate.caller.begin("execute_command", command=line)
    card = gate.card()
    gate.cli("reject", card["callId"])
    gate.caller.finish(call)
    return " ".join(card["wouldLose"])


@pytest.mark.parametrize(
    "line",
    [
        *(
            "rm -rf out",
            "rm logs/*.log",
            "find out logs -name '*.log' -delete",
            "rm -rf node_modules",
            "rm -rf nothing",
            "rm -rf venv",
        ),
        *(
            'd=$(mktemp -d -p ..) && cp -r out "$d" && rm -rf "$d"',
            "git clean -fdq out",
            "mkdir s && echo a > s/a && rm -rf s",
            "rm -rf out && mv logs out",
        ),
    ],
)
def test_what_can_be_had_back_passes_and_is_marked(gate, line):
    result = gate.caller.call("execute_command", command=line)
    assert result["status"] == "completed"
    assert gate.audit(callId=result["callId"])[-1]["decidedBy"] == "mode ask-when-irreversible"
    gate.cli("undo", result["callId"])
    assert all((gate.workspace / name).exists() for name in FILES if "node_modules" not in name)
    assert (gate.workspace / "venv/own.py").exists()


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("rm -rf heavy", "no copy of heavy/big"),
        ("rm -rf clone", "git's own data"),
        ("rm -rf ../outside", "outside the workspace"),
        ("rm -rf away/", "outside the workspace"),
        ("mv heavy/big tmp/ && rm -rf tmp", "earlier part"),
        ('d=$(mktemp -d); mv heavy "$d"; rm -rf "$d"', "earlier part"),
        ("ln -s ../outside new && rm -rf new/", "earlier part"),
        ("for n in 1 2; do rm -rf tmp; mv heavy tmp; done", "earlier part"),
        ('rm -rf "out/$NAME"', "not known"),
        ("rm -rf out; git push", "more than change files"),
        ("rm -rf heavy/[^s]*", "no copy of heavy/big"),
        ("rm -rf out/*/", "not known"),
        ("find heavy -name small -exec dirname {} ';' | xargs rm -rf", "not known"),
        ("python3 mover.py && rm -rf tmp", "earlier part"),
        ("git reset --hard", "more than change files"),
    ],
)
def test_the_rest_asks_and_says_why(gate, line, why):
    said = card_for(gate, line)
    assert "cannot be undone" in said and why in said


def test_a_loss_that_would_not_ask_alone_is_not_passed_along(gate):
    assert card_for(gate, "rm -rf out; rm heavy/big")


def test_a_card_names_recent_work_and_no_history_passes_nothing(gate):
    gate.configure(MODE.replace("ask-when-irreversible", "ask-when-needed"))
    gate.agent("other").run("mkdir -p work; echo a > work/theirs")
    gate.caller.run("echo a > work/own")
    (gate.workspace / "work/mine").write_text("b")
    said = card_for(gate, "rm -rf work")
    assert "It can be undone" in said and "own" not in said
    assert "other, another agent, changed work/theirs" in said and "You, or another program, changed work/mine" in said
    gate.configure(f"{MODE}enabled = false\n")
    assert "does not cover" in card_for(gate, "rm -rf work")
    gate.configure(MODE)
    gate.caller.run("true")
    until(lambda: gate.json("status")["history"]["state"] == "ready")
