"""An agent is a client's session, and its state follows that session's events and records."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import until
from replaying import Session
from shellgate.core.adapters import BY_NAME
from shellgate.core.adapters.sessions import Happening, Watch
from shellgate.core.client import launch
from shellgate.core.wording.text import iso_time


def facts(gate, *names):
    return {agent["name"]: tuple(agent[name] for name in names) for agent in gate.json("agents")}


def record(session, **fields):
    with session.transcript.open("a") as file:
        print(json.dumps({"timestamp": iso_time(time.time()), **fields}), file=file)


def test_two_sessions_of_one_process_have_their_own_state_and_pane(gate):
    one, two = Session(gate, "one"), Session(gate, "two")
    one.turn("Say one", "echo one", reply="Said.")
    two.prompt("Say two")
    two.run("echo two")
    assert facts(gate, "state", "reply") == {"claude": ("done", "Said."), "claude-2": ("working", None)}
    assert (gate.shown("exec:claude"), gate.shown("exec:claude-2")) == ("one\n", "two\n")


def test_a_dialog_lasts_through_a_restart_and_others_progress_until_escape(gate):
    session = Session(gate)
    session.prompt("Deploy")
    session.dialog("make deploy")
    other = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "1"}
    session.send("PreToolUse", **other, agent_id="helper")
    session.send("PostToolUse", **other, tool_response={})
    gate.json("restart")
    assert facts(gate, "state", "waitingFor") == {"claude": ("needs-input", "Allow Bash: make deploy")}
    record(session, type="user", message={"content": [{"type": "text", "text": "[Request interrupted by user]"}]})
    until(lambda: facts(gate, "state", "ending") == {"claude": ("done", "interrupted")})


def test_a_killed_session_is_gone_and_keeps_its_name_and_pause_when_resumed_or_cleared(gate):
    session = Session(gate, apart=True)
    session.prompt("Think")
    gate.json("pause", "claude")
    session.kill()
    assert facts(gate, "state", "ending") == {"claude": ("gone", "gone")}
    resumed = Session(gate, apart=True)
    resumed.start("resume")
    resumed.end("clear")
    resumed.id = "cleared"
    resumed.start("clear")
    assert facts(gate, "state") == {"claude": ("paused",)}
    Session(gate, apart=True).start("resume")
    assert facts(gate, "state") == {"claude": ("paused",), "claude-2": ("paused",)}


def test_a_turn_goes_on_while_its_subagents_do_or_another_hook_says_so(gate):
    session = Session(gate)
    for _ in range(2):  # the user's hook and the project's
        session.send("UserPromptSubmit", prompt="Look", prompt_id="a")
    session.send("Stop", background_tasks=[{"type": "subagent", "status": "running"}], last_assistant_message="Sent.")
    assert facts(gate, "state") == {"claude": ("working",)}
    session.send("UserPromptSubmit", prompt="<task-notification><summary>Over</summary>", prompt_id="b")
    session.stop("Nearly.")
    session.send("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, prompt_id="b")
    assert facts(gate, "state") == {"claude": ("working",)}
    session.stop("Found.")
    assert [(turn["prompt"], turn["reply"]) for turn in gate.json("turns")] == [("Look", "Found.")]


def test_a_client_that_tells_of_no_prompts_is_idle(gate):
    session = Session(gate)
    session.start()
    session.run("true")
    assert facts(gate, "state") == {"claude": ("idle",)}


def test_events_do_not_wait_for_a_daemon_that_is_away_or_stuck(gate):
    session = Session(gate, apart=True)
    gate.json("stop")
    session.prompt("First")
    session.stop("One.")
    until(lambda: facts(gate, "state", "prompt", "reply") == {"claude": ("done", "First", "One.")})
    daemon = launch.daemon_pid(gate.places)
    os.kill(daemon, signal.SIGSTOP)
    try:
        assert session.send("UserPromptSubmit", prompt="Second") == 0
    finally:
        os.kill(daemon, signal.SIGCONT)
    until(lambda: facts(gate, "state", "prompt") == {"claude": ("working", "Second")})
    session.kill()
    assert facts(gate, "state") == {"claude": ("gone",)}


def test_a_dialog_and_a_long_turn_are_told_and_no_secret_is_kept(gate):
    heard = gate.root / "heard"
    (gate.workspace / ".env").write_text("DB_PASSWORD=pearTree7734qrs\n")
    command = json.dumps(["tee", "-a", str(heard)])
    gate.configure(f"[notify]\ncommand = {command}\nafterSeconds = 0\neverySeconds = 1\nlongTurnSeconds = 0\n")
    session = Session(gate)
    session.prompt("Log in with pearTree7734qrs \ud800")
    session.dialog("login pearTree7734qrs")
    until(lambda: heard.exists() and heard.read_text())
    stored = (gate.places.agents / "claude.json").read_text()
    session.stop("It took\npearTree7734qrs.")
    until(lambda: "done" in heard.read_text())
    assert heard.read_text().splitlines() == [
        "claude in project asks in its window: Allow Bash: login [secret:DB_PASSWORD]",
        "claude in project is done: It took [secret:DB_PASSWORD].",
    ]
    assert "pearTree" not in stored + (gate.places.agents / "claude.json").read_text()


def test_an_agent_of_the_release_opens_whole_and_gets_a_state(gate):
    session = Session(gate)
    gate.json("stop")
    released = json.loads((Path(__file__).parents[2] / "released/agent.json").read_text())
    released |= {"workspace_id": gate.places.workspace_id, "workspace": str(gate.workspace), "process": None}
    gate.places.agents.mkdir(exist_ok=True)
    (gate.places.agents / "docs.json").write_text(json.dumps(released))
    gate.json("secrets")
    assert facts(gate, "state", "lastStep", "unreadMessages") == {"docs": ("paused", "ls", 1)}
    gate.json("resume", "docs")
    session.prompt("Go on")
    assert facts(gate, "state") == {"docs": ("working",)}


@pytest.mark.parametrize(
    ("client", "line", "happening"),
    [
        ("claude-code", {"type": "assistant", "isApiErrorMessage": True, "message": {"content": "No"}}, "FAILED"),
        ("claude-code", {"type": "call-started"}, "ANSWERED"),
        ("codex", {"payload": {"type": "turn_aborted"}}, "INTERRUPTED"),
        ("codex", {"payload": {"type": "task_complete", "error": {"message": "No"}}}, "FAILED"),
        ("gemini", {"type": "info", "content": "Request cancelled."}, "INTERRUPTED"),
        ("gemini", {"type": "error", "content": "[API Error: No]"}, "FAILED"),
    ],
)
def test_only_a_record_of_this_turn_counts(tmp_path, client, line, happening):
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text(json.dumps({"timestamp": iso_time(200), **line}) + '\n{"timestamp": 5}\n{"timestamp": "cut')
    watch = Watch("one", str(transcript), "", started_at=100, asked_at=150, is_delegated=False)
    assert BY_NAME[client].sessions.look(watch).happening is Happening[happening]
    assert BY_NAME[client].sessions.look(watch._replace(started_at=300)) is None


def test_doctor_misses_a_sessions_hook_and_none_fails_once_the_program_is_gone(gate):
    (link := gate.root / "shellgate").symlink_to(gate.program[0])
    gate.program = [link]
    gate.json("setup", "claude-code", "--yes")
    path = gate.user_home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    hooks = {event: groups[0]["hooks"][0]["command"] for event, groups in settings["hooks"].items()}
    del settings["hooks"]["Stop"]
    path.write_text(json.dumps(settings))
    assert "has no hook for Stop" in gate.cli("doctor").stdout
    link.unlink()

    def exit_code(name, **fields):
        event = json.dumps({"hook_event_name": name, **fields})
        return subprocess.run(hooks[name], shell=True, input=event, text=True, env=gate.env).returncode

    assert (exit_code("UserPromptSubmit", prompt="Hi"), exit_code("Stop")) == (0, 0)
    assert exit_code("PreToolUse", tool_name="Bash", tool_input={"prompt": "", "command": "ls"}) == 2


def test_agents_finds_a_live_session_whose_daemon_has_stopped(gate):
    Session(gate).prompt("Go on")
    gate.json("stop")
    assert facts(gate, "state") == {"claude": ("working",)}


def test_a_message_for_an_agent_that_is_gone_promises_no_result(gate):
    session = Session(gate)
    session.turn("Go")
    session.end()
    assert "if its session is resumed" in gate.cli("tell", "claude", "Hi").stdout
