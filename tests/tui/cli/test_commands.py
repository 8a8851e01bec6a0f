import signal
import subprocess

import pytest

from harness import PATIENCE, until
from shellgate.core import __version__
from shellgate.core.client import launch


def test_asking_never_starts_the_daemon(gate):
    status = gate.json("status")
    assert {"version", "buildHash", "gatewayInstanceId", "workspaceId", "socket", "lastInterrupted"} <= set(status)
    assert (status["running"], status["pid"]) == (False, None)
    assert gate.json("pending") == []
    assert gate.json("stop") == {"stopped": False}
    assert gate.cli("--version").stdout == f"shellgate {__version__}\n"
    assert [path.name for path in gate.home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize("ending", ["stop", "ctrl+c"])
def test_serve_runs_in_the_foreground_alone(gate, ending):
    server = gate.spawn("serve", stderr=subprocess.DEVNULL)
    until(lambda: launch.try_connect(gate.places), "the daemon").close()
    assert gate.json("status")["pid"] == server.pid
    second = gate.cli("serve")
    assert second.returncode == 1 and "already" in second.stderr
    gate.json("stop") if ending == "stop" else server.send_signal(signal.SIGINT)
    assert server.wait(PATIENCE) == 0
    assert not gate.places.tool_socket.exists()


def test_the_workspace_is_the_option_else_the_git_root(gate):
    inner = gate.workspace / "a" / "b"
    inner.mkdir(parents=True)
    (gate.workspace / ".git").mkdir()
    assert f"for {gate.workspace}." in gate.cli("status", cwd=inner).stdout
    for words in (("--workspace", "a", "status"), ("status", "--workspace", "a")):
        assert gate.json(*words)["workspace"] == str(inner.parent)


def test_all_calls_are_one_client(shared_gate):
    shared_gate.json("call", "execute_shell_command_code", '{"command": "kept=yes"}')
    done = shared_gate.cli("call", "execute_shell_command_code", '{"command": "echo $kept; false"}')
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "yes")
    listed = shared_gate.json("call", "list_active_shells")["structuredContent"]["shells"]
    assert [shell["client"] for shell in listed] == ["cli"]


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["call", "execute_command", '{"command": "exit 7"}'], 1, "exit 7"),
        (["call", "nope"], 1, "no tool"),
        (["call", "execute_command", "{"], 2, "not valid JSON"),
        (["call", "execute_command", "[]"], 2, "JSON object"),
        (["approve", "call-1"], 1, "not pending"),
        (["reject", "call-1"], 1, "not pending"),
        (["approve"], 2, "ID"),
        (["mcp", "--max-chars", "0"], 2, "above 0"),
        (["status", "--workspace", "absent"], 1, "not a folder"),
        (["frobnicate"], 2, "invalid choice"),
    ],
)
def test_failures_have_a_code_and_a_sentence(shared_gate, words, code, cause):
    shared_gate.json("call", "list_active_shells")
    done = shared_gate.cli(*words)
    assert done.returncode == code
    assert cause in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("words", [["serve"], ["call", "list_active_shells"]])
def test_broken_settings_refuse_the_start(gate, words):
    gate.configure("shells.max = 0")
    done = gate.cli(*words)
    assert done.returncode == 1
    assert "`shells.max` is 0" in done.stderr and "Traceback" not in done.stderr


def test_pending_shows_an_agents_text_as_text(gate):
    gate.agent("evil\x1b[2J").begin("execute_command", command="chmod -R u+w . # \x1b[2K\r\u202e")
    call_id = gate.card()["callId"]
    shown = gate.cli("pending").stdout
    assert call_id in shown and r"chmod -R u+w . # \x1b[2K\r\u202e" in shown
    assert "\x1b" not in shown
