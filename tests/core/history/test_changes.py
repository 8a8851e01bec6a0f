"""Every step knows its changes."""

import json
import os
import subprocess

import pytest

from harness import NEVER_ASK, until


def kinds(result):
    return {change["path"]: change["kind"] for change in result["changes"]}


@pytest.fixture
def agent(gate):
    gate.configure(NEVER_ASK)
    for name, text in {".gitignore": ".env\n", ".env": "KEY=1\n", "src/a.txt": "a\n"}.items():
        (gate.workspace / name).parent.mkdir(exist_ok=True)
        (gate.workspace / name).write_text(text)
    agent = gate.agent()
    ready(gate)
    return agent


def ready(gate):
    until(lambda: gate.json("status")["history"]["state"] == "ready")


def test_every_kind_of_change_counts(agent):
    for command, wanted in {
        "true": {},
        "sed -i s/1/2/ .env": {".env": "modified"},
        "touch .env; cat .env > copy; cat copy > .env; rm copy": {},
        "chmod +x src/a.txt": {"src/a.txt": "modified"},
        "ln -s src link": {"link": "created"},
        "mkdir -p x/y; echo z > x/y/z": {"x": "created", "x/y": "created", "x/y/z": "created"},
        "mv x/y y": {"x/y": "deleted", "x/y/z": "deleted", "y": "created", "y/z": "created"},
        "echo more >> y/z": {"y/z": "modified"},
        "ln y/z twin": {"twin": "created"},
        "echo both >> twin": {"twin": "modified", "y/z": "modified"},
        "mkdir -p node_modules/a src/__pycache__; touch node_modules/a/b; mkfifo pipe": {},
        "touch $'odd\\xff\\nname'": {"odd\ufffd\nname": "created"},
    }.items():
        result = agent.run(command)
        assert kinds(result) == wanted, command
        assert all(change["undoable"] for change in result["changes"])
        assert result.text.count("[changes: ") == bool(wanted)


def test_every_route_is_a_step(gate, agent):
    assert kinds(agent.call("execute_command", command="echo 1 > piped")) == {"piped": "created"}
    assert kinds(agent.call("write_file", path="new/file", content="x")) == {"new": "created", "new/file": "created"}
    edit = agent.call("apply_diff", filePath=".env", diffs=[{"search": "KEY=1", "replace": "KEY=2"}])
    assert kinds(edit) == {".env": "modified"}
    assert "changes" not in agent.call("read_file", path="src/a.txt")
    assert gate.cli("exec", "-c", "rm piped; echo gone; exit 3").returncode == 3
    (failed,) = until(lambda: gate.json("steps", "--failed"))
    assert (failed["exitCode"], kinds(failed)) == (3, {"piped": "deleted"})
    assert [step["toolName"] for step in gate.json("steps")] == ["execute_command", "write_file", "apply_diff", "exec"]


def test_a_clients_own_edit_is_a_step_and_it_hears_of_the_undo(gate, agent):
    def hook(name, tool, arguments, **more):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(gate.workspace), "tool_name": tool}
        event |= {"tool_input": arguments, "tool_use_id": arguments["content"], **more}
        return gate.cli("hook", "--client", "claude-code", input=json.dumps(event)).stdout

    def write(text):
        arguments = {"file_path": str(file), "content": text}
        hook("PreToolUse", "Write", arguments)
        file.write_text(text)
        return hook("PostToolUse", "Write", arguments, tool_response={})

    file = gate.workspace / "src/a.txt"
    write("new")
    (step,) = gate.json("steps")
    assert (step["client"], kinds(step)) == ("claude-code", {"src/a.txt": "modified"})
    gate.json("undo", step["callId"])
    assert file.read_text() == "a\n"
    assert "src/a.txt" in json.loads(write("newer"))["hookSpecificOutput"]["additionalContext"]


def test_the_persons_changes_are_no_steps_but_are_kept(gate, agent):
    (gate.workspace / ".env").write_text("MINE=1\n")
    assert kinds(agent.run("true")) == {}
    (gate.workspace / "fresh").write_text("just saved")
    gate.json("undo", agent.run("rm .env fresh")["callId"])
    assert [(gate.workspace / name).read_text() for name in (".env", "fresh")] == ["MINE=1\n", "just saved"]


def test_steps_that_overlap_claim_no_more(gate, agent, tmp_path):
    slow = agent.run(f"until [ -e {tmp_path}/go ]; do sleep 0.02; done", background=True)["callId"]
    quick = agent.run("echo 1 > shared")
    assert (quick["changes"][0]["during"], "changed during it" in quick.text) == (True, True)
    (tmp_path / "go").touch()
    assert agent.call("wait_for_call", callId=slow)["changes"][0]["during"]
    left = gate.cli("undo", slow)
    assert (left.returncode, "--during" in left.stdout, (gate.workspace / "shared").exists()) == (1, True, True)
    gate.json("undo", slow, "--during")
    assert not (gate.workspace / "shared").exists()


def test_a_server_does_not_keep_other_steps_from_being_undone(gate, agent):
    server = agent.call("run_in_terminal", command="sleep 600")["callId"]
    step = agent.run("rm .env")["callId"]
    (gate.workspace / "mine").write_text("the person's")
    gate.json("undo", step)
    gate.json("undo", "--since", server)
    assert [(gate.workspace / name).exists() for name in (".env", "mine")] == [True, True]


def test_a_move_of_head_is_recorded(gate, agent):
    commit = "git -c user.name=a -c user.email=a@b commit -qm one"
    assert kinds(agent.run("git init -qb main")) == {}
    result = agent.run(f"echo b > b; git add b; {commit}")
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=gate.workspace, text=True)
    assert result["head"] == {"from": "main", "to": f"main {head[:12]}"}
    assert "HEAD moved" in gate.cli("show", result["callId"]).stdout


def test_a_flood_of_events_gives_a_true_count_and_a_bounded_list(gate, agent):
    assert agent.run("mkdir many")["changes"]
    daemon = gate.daemon_pid()  # while it is stopped, the kernel's queue overflows
    result = agent.run(f"kill -STOP {daemon}; (cd many; seq 6000 | xargs touch); kill -CONT {daemon}")
    assert (len(result["changes"]), result["changeCount"]) == (100, 6000)


def test_what_is_too_big_is_listed_and_not_undoable(gate, agent):
    gate.configure(f"{NEVER_ASK}[history]\nmaxFileMb = 0.01\n")
    (gate.workspace / "big").write_bytes(os.urandom(20_000))
    agent.run("true")
    ready(gate)
    result = agent.run(gate.past_the_policy("rm big .env"))
    assert {change["path"]: change["undoable"] for change in result["changes"]} == {"big": False, ".env": True}
    assert "big is too big" in gate.cli("undo", result["callId"]).stderr
    assert not (gate.workspace / ".env").exists()
    gate.json("undo", result["callId"], ".env")
    assert (gate.workspace / ".env").exists()


def test_the_store_keeps_to_its_quota_and_is_private(gate, agent):
    gate.configure(f"{NEVER_ASK}[history]\nmaxMb = 2\n")
    ids = [agent.run("head -c 200000 /dev/urandom > data")["callId"] for _ in range(25)]
    kept = [step["callId"] for step in gate.json("steps")]
    assert 1 < len(kept) < 15 and kept == ids[-len(kept) :]
    gate.json("undo", ids[-1])
    gate.cli("stop")
    assert gate.places.history.stat().st_size < 2.5 * (1 << 20)
    assert gate.places.history.stat().st_mode & 0o077 == 0


def test_it_can_be_switched_off_and_on(gate, agent):
    gate.configure(f"{NEVER_ASK}[history]\nenabled = false\n")
    assert "changes" not in agent.run("touch a")
    assert gate.json("status")["history"] == {"state": "off", "reason": "history.enabled is false"}
    assert agent.call("write_file", path="b", content="b")["status"] == "completed"
    gate.configure(f'{NEVER_ASK}[history]\nexclude = ["src"]\n')
    agent.run("true")
    ready(gate)
    assert kinds(agent.run(gate.past_the_policy("rm a src/a.txt; mkdir node_modules"))) == {
        "a": "deleted",
        "node_modules": "created",
    }


def test_in_the_home_folder_only_named_paths_are_covered(gate):
    gate.env["HOME"] = str(gate.workspace)
    result = gate.agent().run("touch a")
    assert (kinds(result), "home folder" in result["notCovered"]) == ({"a": "created"}, True)
    assert gate.json("status")["history"]["state"] == "off"


def test_a_damaged_store_is_set_aside(gate):
    gate.places.history.parent.mkdir(parents=True, mode=0o700)
    gate.places.history.write_bytes(b"no database" * 1000)
    agent = gate.agent()
    ready(gate)
    assert kinds(agent.run("touch a")) == {"a": "created"}


def test_steps_outlive_the_daemon_and_can_be_filtered(gate, agent):
    wreck = agent.run("echo TOKEN=hunter2hunter2 > .env; echo wrecked; false")["callId"]
    other = gate.agent("other").run("touch src/b")["callId"]
    gate.json("steps")
    gate.kill_daemon()
    (gate.workspace / "while away").touch()

    def found(*words):
        return [step["callId"] for step in gate.json("steps", *words)]

    assert found() == found("--since", "1h") == [wreck, other]
    assert found("--failed") == found("--path", ".env") == found("--grep", "WRECKED") == [wreck]
    assert found("--agent", "other") == found("--path", "src") == [other]
    shown = gate.cli("show", wreck).stdout
    assert all(part in shown for part in ("allowed by policy", "\nwrecked\n", "modified .env", "exit 1"))
    assert "hunter2" not in shown


def test_an_agent_cannot_undo(gate, agent):
    step = agent.run("rm .env")["callId"]
    assert agent.run(f"shellgate undo {step}")["status"] == "blocked"
    assert agent.run(f"rm {gate.places.history}")["status"] == "blocked"
    (gate.workspace / "sly").write_text(f"import subprocess; subprocess.run(['shell' + 'gate', 'undo', '{step}'])")
    agent.run("python3 sly")
    assert not (gate.workspace / ".env").exists()
