import os
import subprocess

import pytest

from shellgate.core.client import wire


@pytest.fixture
def api(gate):
    subprocess.run(["git", "init", "-q", gate.workspace], env=gate.env, check=True)
    (gate.workspace / "top.txt").write_text("needle at the top\n")
    folder = gate.workspace / "packages/api"
    (folder / "src").mkdir(parents=True)
    (folder / "src/app.py").write_text("needle in the app\n")
    return folder


def test_commands_start_where_the_client_did(gate, api):
    agent = gate.agent(cwd=api)
    assert agent.run("pwd").out == str(api)
    assert agent.run("pwd", shellId="other").out == str(api)
    assert agent.run("pwd", shellId="third", cwd="src").out == str(api / "src")
    assert agent.call("execute_command", command="pwd")["stdout"] == f"{api}\n"
    assert agent.call("execute_command", command="pwd", path="src")["stdout"] == f"{api}/src\n"
    assert agent.call("run_in_terminal", command="pwd", wait_for="api")["cwd"] == str(api)
    assert gate.agent("at-root").run("pwd").out == str(gate.workspace)
    assert gate.json("status")["workspace"] == str(gate.workspace)


def test_file_tools_start_there_and_their_paths_can_be_passed_back(gate, api):
    agent = gate.agent(cwd=api)
    agent.run("true")
    written = agent.call("write_file", path="new.txt", content="one\n")
    assert written.text == "Created new.txt: 4 bytes."
    agent.call("apply_diff", filePath="new.txt", diffs=[{"search": "one", "replace": "two"}])
    assert (api / "new.txt").read_text() == "two\n"
    assert agent.call("search_files", query="*.py")["files"] == ["src/app.py"]
    found = agent.call("search_code", query="needle", path=str(gate.workspace), mode="files")["files"]
    assert len(found) == 2
    for path in found:
        assert "needle" in agent.call("read_file", path=path).text
    assert "../../gone.txt" in agent.call("read_file", path=str(gate.workspace / "gone.txt")).text


def test_changes_and_undos_are_named_from_each_clients_own_folder(gate, api):
    agent, at_root = gate.agent(cwd=api), gate.agent("at-root")
    at_root.run("true")
    result = agent.run("touch here.txt ../../there.txt")
    assert [change["path"] for change in result["changes"]] == ["here.txt", "../../there.txt"]
    assert "created here.txt, created ../../there.txt" in result.text
    gate.json("undo", result["callId"])
    assert "put back: here.txt, ../../there.txt." in agent.run("true").text
    assert "put back: packages/api/here.txt, there.txt." in at_root.run("true").text


def test_a_note_says_where_paths_start_once_the_shell_has_left(gate, api):
    agent = gate.agent(cwd=api)
    agent.run("cd ../..")
    assert f"Paths start at {api}. Beside shell-1 is ../../top.txt." in agent.call("read_file", path="top.txt").text


def test_a_card_names_the_file_from_the_workspace(gate, api):
    (api / ".env").write_text("A=1\n")
    gate.agent(cwd=api).begin("read_file", path=".env")
    assert gate.card()["command"] == "read_file packages/api/.env"


def test_it_holds_after_a_restart(gate, api):
    agent = gate.agent(cwd=api)
    agent.run("true")
    gate.json("restart")
    assert agent.run("pwd").out == str(api)
    assert agent.run("pwd", shellId="new").out == str(api)
    assert agent.call("write_file", path="new.txt", content="")["path"] == str(api / "new.txt")


def test_a_named_workspace_is_the_start_folder(gate, api):
    assert gate.agent("named", "--workspace", str(gate.workspace), cwd=api).run("pwd").out == str(gate.workspace)


def test_no_command_runs_elsewhere_when_it_is_gone(gate, api):
    agent = gate.agent(cwd=api)
    api.rename(api.with_name("moved"))
    for result in (agent.run("pwd"), agent.call("execute_command", command="pwd")):
        assert result.is_error
        assert str(api) in result.text


def test_its_name_need_not_be_text(gate, api):
    folder = api / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    agent = gate.agent(cwd=folder)
    assert not agent.call("write_file", path="one", content="").is_error
    assert agent.run("touch two")["exitCode"] == 0
    assert sorted(os.listdir(folder)) == ["one", "two"]


@pytest.mark.parametrize("sent", ["/etc", "..", "a/../../b", "a\0"])
def test_one_outside_the_workspace_is_ignored(sent):
    assert wire.decoded_start_folder(sent) == ""
