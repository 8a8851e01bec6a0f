"""Nothing surprising happens silently, and tools forgive habits."""

import json
import os

import pytest

from shellgate.core.settings.model import Settings
from shellgate.core.tools import catalogue

GIT = "git init -q; for n in 1 2; do git -c user.name=a -c user.email=a@b commit -q --allow-empty -m $n; done; "


def noted(result, words):
    return any(words in note and note in result.text for note in result.get("notes", ()))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("exit 3", "This ended the shell"),
        ("mkdir nook; cd nook; rmdir ../nook", "no longer exists"),
        (GIT + "git rebase -i HEAD~1", "had no editor"),
        (GIT + "git -c user.name=a -c user.email=a@b commit --allow-empty", "-m or -F"),
        ("nvm use 20", "nvm.sh"),
        ("conda() { echo \"Run 'conda init' before 'conda activate'\"; false; }; conda activate x", "conda.sh"),
    ],
)
def test_a_command_that_went_otherwise(agent, command, words):
    assert noted(agent.run(command), words)


def test_an_ordinary_command_has_no_notes(agent):
    assert agent.run(GIT + "GIT_SEQUENCE_EDITOR=: git rebase -i HEAD~1; echo nvm")["notes"] == []


def test_another_shell_was_used(agent):
    agent.run("sleep 600", background=True)
    assert noted(agent.run("true"), f"your default, {agent.shell}, is busy")


def test_nobody_sees_the_card(gate):
    gate.configure("[timeouts]\nreplyWithinMs = 100\n")
    agent = gate.agent()
    agent.begin("execute_command", command="chmod -R u+w .")
    call = gate.card()["callId"]
    assert noted(agent.call("wait_for_call", callId=call), "Nobody has a dashboard open")
    with gate.watch():
        assert not noted(agent.call("wait_for_call", callId=call), "Nobody")


def test_paths_seen_from_a_shell_elsewhere(gate):
    agent = gate.agent()
    (gate.workspace / "shot 1\u202fPM.txt").touch()
    assert noted(agent.call("read_file", path="shot 1 PM.txt"), "shot 1\u202fPM.txt")
    assert "notes" not in agent.call("write_file", path="top.txt", content="")
    agent.run("mkdir deep; cd deep; touch only.txt")
    diffs = [{"search": "a", "replace": "b"}]
    for tool, more in (("read_file", {}), ("apply_diff", {"diffs": diffs}), ("search_code", {"query": "a"})):
        assert noted(agent.call(tool, path="only.txt", **more), "deep/only.txt")
    assert noted(agent.call("write_file", path="new.txt", content=""), f"went to {gate.workspace}/new.txt")


def test_what_write_file_keeps_and_tells(gate):
    agent, path = gate.agent(), gate.workspace / "file"

    def write(content):
        return agent.call("write_file", filePath="file", content=content)

    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text("old", encoding)
        agent.call("read_file", path="file")
        write("né")
        assert path.read_bytes() == "né".encode(encoding)
    path.write_bytes(b"caf\xe9\nmore\n")
    assert write(agent.call("read_file", path="file")["content"]).is_error
    assert write("1: cafe\n2: more\n").is_error
    path.touch()
    assert "notes" not in write("mine")
    assert "notes" not in write("mine again")


def test_an_edit_reaches_every_name_of_a_file(gate):
    agent, one, other = gate.agent(), gate.workspace / "one", gate.workspace / "other"
    one.write_text("  a long line\n")
    os.link(one, other)
    result = agent.call("apply_diff", filePath="one", diffs=[{"search": "a long line", "replace": "b"}])
    assert (other.read_text(), noted(result, "2 names")) == ("  b\n", True)
    assert "-  a long line\n+  b" in result.text
    gate.json("undo")
    assert other.read_text() == "  a long line\n"
    os.link(gate.home / "config.toml", gate.workspace / "innocent")
    assert agent.call("write_file", path="innocent", content="x")["status"] == "blocked"


def test_other_names_for_arguments(agent, tmp_path):
    assert agent.call("execute_command", command="pwd", cwd=str(tmp_path), timeoutMs=9000)["stdout"] == f"{tmp_path}\n"
    assert agent.run("pwd", session_id=agent.shell, path="/", timeout=9000).out == "/"
    assert agent.call("terminal_session", action="read", shellId=agent.shell).out == "/"
    assert "the two differ" in agent.run("true", cwd="/", path="/usr").text
    assert "Unknown argument `cwd`" in agent.call("read_file", path="x", cwd="/").text
    assert "workdir" not in json.dumps(catalogue.describe(Settings()))


def test_search_modes_context_and_long_lines(gate):
    agent = gate.agent()
    (gate.workspace / "a").write_text("1\nhit\n3\nhit\n5\n6\n7\nhit\n")
    (gate.workspace / "b").write_text("x" * 9000 + " a hit here " + "y" * 9000)

    def search(**arguments):
        return agent.call("search_code", **{"query": "hit", **arguments})

    assert search(path="a", context=1).text == "a-1-1\na:2:hit\na-3-3\na:4:hit\na-5-5\n--\na-7-7\na:8:hit"
    assert search(mode="files")["files"] == ["a", "b"]
    assert search(mode="count").text == "a:3\nb:1"
    assert " a hit here " in search(include="b").text
    assert noted(search(query="h.*t|none"), "regex")
    assert "notes" not in search(query="none")
