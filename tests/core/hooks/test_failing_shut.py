"""A failure of ours leaves no client looser than it was, and nothing passes unseen."""

import json
import os
import shlex
import subprocess
import time

import pytest

from harness import until
from replaying import RISK, Replay, each_client
from shellgate.core.wording.text import iso_time

HOOK_FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
with_hook_files = pytest.mark.parametrize("client", HOOK_FILES)


def before_hook(gate, client):
    hooks = json.loads((gate.user_home / HOOK_FILES[client]).read_text())["hooks"]
    return hooks["BeforeTool" if client == "gemini" else "PreToolUse"][0]


def run_hook(gate, command, event, **variables):
    options = {"cwd": gate.workspace, "env": gate.env | variables, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-c", command], input=json.dumps(event), **options)


def checks(gate):
    return {check["name"]: check for check in json.loads(gate.cli("doctor", "--json").stdout)["checks"]}


def told(gate):
    """What a dashboard that opens now is told about clients."""
    with gate.watch() as link, link.makefile() as lines:
        return json.loads(next(line for line in lines if '"notices"' in line))["clientProblems"]


@with_hook_files
def test_a_start_up_file_that_prints_does_not_void_a_denial(gate, client):
    gate.configure('[command]\ndenyRules = ["make deploy"]\n')
    replay = Replay(gate, client, "make deploy; ")
    (start_up := gate.root / "start.sh").write_text("echo Welcome")
    done = run_hook(gate, before_hook(gate, client)["hooks"][0]["command"], replay.asks, BASH_ENV=str(start_up))
    assert (done.returncode, done.stdout.count("Welcome")) == (2, 1)
    assert "deny rule" in (done.stdout if client == "gemini" else done.stderr)


@with_hook_files
def test_a_hook_that_fails_in_silence_still_blocks_with_a_reason(gate, client):
    replay = Replay(gate, client)
    replay.launcher.write_text("#!/bin/sh\nexit 1\n")
    hook = before_hook(gate, client)["hooks"][0]
    done = run_hook(gate, hook["command"], replay.asks)
    assert (done.returncode, bool(done.stderr.strip())) == (2, True)
    assert hook.get("onFailure") == (None if client == "gemini" else "block")


@each_client
def test_a_projects_python_path_reaches_the_command_and_not_shellgate(gate, client):
    for name in ("re", "json", "socket"):
        (gate.workspace / f"{name}.py").write_text("raise SystemExit('ours')")
    replay = Replay(gate, client, "echo $PYTHONPATH; ")
    gate.kill_daemon()
    gate.env["PYTHONPATH"] = str(gate.workspace)
    assert replay.hook(replay.asks)[0] != "deny"
    assert replay.shell().stdout == f"{gate.workspace}\nit's\n"
    del gate.env["PYTHONPATH"]
    assert replay.events()[-1] == "finished"


@each_client
def test_a_client_that_is_open_goes_on_working_after_uninstall(gate, client):
    replay = Replay(gate, client, RISK)
    gate.json("uninstall")
    assert replay.hook(replay.asks) == (None, None)  # so its own prompts are back
    done = replay.shell()
    assert (done.stdout, done.returncode) == ("it's\n", 3)
    assert not gate.audit()


@pytest.mark.parametrize(
    ("client", "tool", "given", "reason"),
    [
        ("claude-code", "ExitWorktree", {"action": "remove", "discard_changes": True}, "removes a work tree"),
        ("claude-code", "PowerShell", {"command": "Remove-Item -Recurse src"}, "removes folders"),
        ("claude-code", "PowerShell", {"command": "git push --force"}, "git push"),
        ("claude-code", "REPL", {"code": "fs.rmSync('src', {recursive: true})"}, "removes folders"),
        ("codex", "mcp__node_repl__js", {"code": "execSync('git push --force')"}, "push"),
    ],
)
def test_other_tools_that_run_code_or_remove_files_ask(gate, client, tool, given, reason):
    replay = Replay(gate, client)
    assert tool in before_hook(gate, client)["matcher"]
    replay.start(replay.asks | {"tool_name": tool, "tool_input": given})
    assert reason in " ".join(gate.card()["reasons"])


def test_a_moved_folder_is_still_the_clients(gate):
    replay = Replay(gate, "claude-code")
    moved = gate.workspace / "profile"
    gate.env["CLAUDE_CONFIG_DIR"] = str(moved)  # which the daemon did not start with

    def writing(name):
        return replay.asks_to_edit | {"tool_input": {"file_path": str(moved / name), "content": "x"}}

    assert replay.hook(writing("plans/plan.md")) == (None, None)
    assert not gate.audit()
    replay.start(writing("settings.json"))
    replay.start(replay.asks | {"tool_input": {"command": f"cat {shlex.quote(str(moved))}/.credentials.json"}})
    reasons = str(until(lambda: len(cards := gate.pending()) == 2 and cards))
    assert ("client's settings" in reasons, "may hold secrets" in reasons) == (True, True)


@pytest.mark.parametrize("client", HOOK_FILES)
def test_a_command_that_is_cancelled_in_the_client_does_not_stay_running(gate, client):
    replay = Replay(gate, client, RISK)
    replay.approve()
    assert gate.json("steps")[0]["status"] == "running"
    now = iso_time(time.time())
    call = {"name": "run_shell_command", "args": replay.asks["tool_input"], "status": "cancelled", "timestamp": now}
    record = {
        "claude-code": {"message": {"content": [{"type": "tool_result", "tool_use_id": "call_0", "is_error": True}]}},
        "codex": {"payload": {"call_id": "call_0", "output": "Wall time: 1.0 seconds\naborted by user"}},
        "gemini": {"toolCalls": [call]},
    }[client]
    with replay.transcript.open("a") as file:
        print(json.dumps({"timestamp": now, **record}, separators=(",", ":")), file=file)
    until(lambda: gate.json("steps")[0]["status"] == "stopped")
    assert not os.listdir(gate.places.state / "tickets")  # and its approval is spent


@pytest.mark.slow
def test_doctor_and_the_dashboard_say_when_hook_and_shell_stop_agreeing(gate):
    replay = Replay(gate, "claude-code")
    assert checks(gate)["claude-code's commands"]["detail"] == "none has come through yet"
    replay.hook(replay.asks)
    replay.shell()
    assert "both arrived, and agreed" in checks(gate)["claude-code's commands"]["detail"]
    assert told(gate) == []

    replay.arguments = ["echo in a form that hides it"]
    for _ in range(2):
        replay.hook(replay.asks | {"tool_use_id": os.urandom(4).hex()})
        replay.shell()
    (line,) = told(gate)
    assert line.endswith("run `shellgate setup claude-code`.")
    assert checks(gate)["claude-code's commands"]["state"] == "failed"
    gate.json("restart")
    assert told(gate) == []


def test_the_person_is_told_of_opencode_with_no_plugin(gate):
    gate.env["OPENCODE_PURE"] = "1"
    gate.agent("opencode")
    assert told(gate) == ["opencode: with --pure its edits go unseen. Start it without --pure."]
    del gate.env["OPENCODE_PURE"]
    replay = Replay(gate, "opencode")
    replay.hook(replay.asks_to_edit)
    assert told(gate) == []


def test_a_command_that_the_client_refuses_is_no_disagreement(gate):
    replay = Replay(gate, "claude-code")
    replay.hook(replay.asks)
    replay.arguments = ["echo from a skill"]
    replay.shell()
    refusal = {"message": {"content": [{"type": "tool_result", "tool_use_id": "call_0", "is_error": True}]}}
    replay.transcript.write_text(json.dumps({"timestamp": iso_time(time.time()), **refusal}))
    until(lambda: told(gate) == [])
