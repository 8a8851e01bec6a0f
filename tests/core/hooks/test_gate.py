"""One card and one record for each command and edit of a client that is set up."""

import json
import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from harness import PATIENCE, PROGRAM, until
from replaying import RISK, WRITTEN, Replay, each_client, lay_out_released_set_up
from shellgate.core.wording.text import iso_time


@each_client
@pytest.mark.parametrize("route", ["live", "hook only"])
def test_one_card_and_one_record(gate, client, route):
    replay = Replay(gate, client, RISK)
    waiting = replay.start(replay.asks)
    gate.json("approve", gate.card()["callId"])
    assert replay.decision(waiting)[0] == ("allow" if client == "claude-code" else None)
    if route == "live":
        done = replay.shell()
        assert (done.stdout, done.returncode) == ("it's\n", 3)
    assert replay.hook(replay.reports) == (None, None)
    assert replay.events() == ["preflight", "challenge", "approved", "handed-back", "finished"]
    last = gate.audit()[-1]
    assert (last["client"], last["command"], last["exitCode"], last["decidedBy"]) == (client, RISK + WRITTEN, 3, "cli")
    assert "it's" in gate.shown(f"exec:{client.removesuffix('-code')}")
    assert not [*(gate.places.state / "tickets").iterdir()]


@each_client
def test_what_is_not_let_through_is_denied(gate, client):
    gate.configure('[command]\ndenyRules = ["make deploy"]\n[timeouts]\napprovalTtlSeconds = 1\n')
    blocked, risky = Replay(gate, client, "make deploy; "), Replay(gate, client, RISK)
    broken = {**risky.asks, "tool_input": {}}
    for event, why in ((blocked.asks, "deny rule"), (risky.asks, "Nobody approved"), (broken, "no 'command'")):
        decision, reason = risky.hook(event)
        assert (decision, why in reason) == ("deny", True)


@each_client
def test_an_edit_meets_the_path_rules(gate, client):
    replay = Replay(gate, client)
    assert replay.hook(replay.asks_to_edit)[0] != "deny"
    replay.hook(replay.reports_edit)
    assert replay.events() == ["preflight", "handed-back", "finished"]
    assert gate.audit()[-1]["command"].endswith(" notes.txt")
    assert replay.hook(json.loads(json.dumps(replay.asks_to_edit).replace("notes.txt", ".shellgate.toml")))[0] == "deny"
    replay.start(json.loads(json.dumps(replay.asks_to_edit).replace("notes.txt", ".git/config")))
    assert "+hello" in gate.card()["diff"]


def test_an_approval_is_picked_up_once(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 2\n")
    replay = Replay(gate, "opencode", RISK)
    waiting = replay.start(replay.asks)
    gate.json("approve", gate.card()["callId"])
    replay.decision(waiting)
    assert [replay.shell().returncode for _ in range(2)] == [3, 126]


def test_a_command_that_no_hook_saw_is_assessed_whole(gate):
    gate.configure('[command]\ndenyRules = ["make deploy"]\n')
    replay = Replay(gate, "claude-code")
    known = replay.arguments[0]
    for wrapper in (f"make deploy && {known}", known.replace("__cc_lib_kept=;", "make deploy;"), "run 'make deploy'"):
        replay.arguments = [wrapper]
        assert replay.shell().returncode == 126


def test_the_wrappers_that_we_know_make_no_card_by_themselves(gate):
    replay = Replay(gate, "claude-code")
    for wrapper in (replay.arguments[0], replay.zsh_wrapper):
        replay.arguments = [wrapper]
        assert replay.shell().returncode == 3
    assert {line["command"] for line in gate.audit()} == {WRITTEN}


def test_a_card_shows_the_command_and_not_its_wrapper(gate):
    replay = Replay(gate, "claude-code")
    gate.spawn(f"{RISK}true && {replay.arguments[0]}", program=[replay.link])
    card = gate.card()
    assert card["command"] == WRITTEN
    assert "No hook saw this command" in card["reasons"][-1]


@pytest.mark.parametrize(
    "next_version",
    [
        lambda wrapper: f"{RISK}true && {wrapper}",
        lambda wrapper: f"{wrapper}; code=$?; {RISK}eval 'exit $code'",
        lambda wrapper: f"{RISK}bash -c {shlex.quote(RISK + WRITTEN)}",
    ],
    ids=["a step before", "steps after", "another form"],
)
def test_a_decision_is_picked_up_whatever_surrounds_the_command(gate, next_version):
    replay = Replay(gate, "claude-code", RISK)
    replay.approve()
    replay.arguments = [next_version(replay.arguments[0])]
    done = replay.shell()
    assert (done.stdout, done.returncode) == ("it's\n", 3)
    assert replay.events() == ["preflight", "challenge", "approved", "handed-back", "finished"]
    assert {line["command"] for line in gate.audit()} == {RISK + WRITTEN}


def test_a_decision_is_for_one_session_and_one_command(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 2\n")
    replay = Replay(gate, "claude-code", RISK)
    replay.approve()
    assert replay.shell(CLAUDE_CODE_SESSION_ID="another").returncode == 126
    wrapper = replay.arguments[0]
    replay.arguments = [wrapper.replace("u+w .;", "u+w . ..;")]
    assert replay.shell().returncode == 126
    replay.arguments = [wrapper]
    assert replay.shell().returncode == 3


@pytest.mark.parametrize("client", ["claude-code", "opencode"])
def test_a_program_that_another_hook_puts_in_front_makes_no_second_card(gate, client):
    replay = Replay(gate, client, RISK)
    replay.approve()
    rewritten = Replay(gate, client, f"nice {RISK}")
    assert rewritten.shell().returncode == 3
    replay.hook(rewritten.reports)
    assert replay.events() == ["preflight", "challenge", "approved", "handed-back", "finished"]
    assert {line["command"] for line in gate.audit()} == {RISK + WRITTEN}


def test_a_risk_that_another_hook_adds_still_asks(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    replay = Replay(gate, "claude-code")
    replay.hook(replay.asks)
    assert Replay(gate, "claude-code", RISK).shell().returncode == 126
    assert gate.audit(event="challenge")[0]["command"] == RISK + WRITTEN


def test_claude_codes_own_hooks_and_servers_pass(gate):
    replay = Replay(gate, "claude-code")
    replay.arguments = [f"{RISK}echo passed"]
    assert replay.shell(CLAUDE_PROJECT_DIR=str(gate.workspace)).stdout == "passed\n"
    assert not gate.audit()


def test_a_sandbox_that_hides_the_socket_needs_a_ticket(gate):
    replay = Replay(gate, "claude-code")
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", gate.places.sockets, "--"]
    assert replay.shell(*sandbox).returncode == 126
    replay.hook(replay.asks)
    assert replay.shell(*sandbox).stdout == "it's\n"
    replay.hook(replay.reports)
    assert (replay.events()[-1], gate.audit()[-1]["exitCode"]) == ("finished", 3)
    assert replay.shell(*sandbox).returncode == 126


def test_claude_codes_prompt_stays_where_it_guards_more(gate):
    replay = Replay(gate, "claude-code")
    unconfined = {"tool_input": {"command": "ls", "dangerouslyDisableSandbox": True}}
    changes = ({}, unconfined, {"permission_mode": "plan"}, {"permission_mode": "auto"})
    assert [replay.hook(replay.asks | change)[0] for change in changes] == ["allow", None, None, None]


@pytest.mark.parametrize("how", ["killed", "unread", "escape"])
def test_a_cancelled_call_takes_its_card_along(gate, how):
    replay = Replay(gate, "gemini", RISK)
    waiting = replay.start(replay.asks)
    gate.card()
    if how == "killed":
        os.kill(waiting.pid, signal.SIGKILL)
    elif how == "unread":
        waiting.stdout.close()
    else:
        note_escape(replay.transcript, "run_shell_command", replay.asks["tool_input"])
    until(lambda: gate.audit(event="withdrawn"))


def test_geminis_escape_takes_the_card_of_a_tool_of_ours_along(gate):
    (chats := gate.user_home / ".gemini/tmp/project/chats").mkdir(parents=True)
    (gate.user_home / ".gemini/projects.json").write_text(json.dumps({"projects": {str(gate.workspace): "project"}}))
    (transcript := chats / "session-1.jsonl").touch()
    agent = gate.agent("gemini-cli-mcp-client")
    for command in ("chmod -R u+w a", "chmod -R u+w b"):
        agent.begin("execute_command", command=command, wait_for_previous=True)
    until(lambda: len(gate.pending()) == 2)
    note_escape(transcript, "mcp_shellgate_execute_command", {"command": "chmod -R u+w a"})
    until(lambda: [card["command"] for card in gate.pending()] == ["chmod -R u+w b"])


def note_escape(transcript, tool, arguments):
    call = {"name": tool, "args": arguments, "status": "cancelled", "timestamp": iso_time(time.time())}
    transcript.write_text(json.dumps({"type": "gemini", "toolCalls": [call]}, separators=(",", ":")) + "\n")


def test_codex_asks_before_a_shell_whose_input_no_hook_sees(gate):
    replay = Replay(gate, "codex")
    assert replay.hook(replay.asks | {"tool_input": {"command": "bash build.sh"}}) == (None, None)
    replay.start(replay.asks | {"tool_input": {"command": "cd sub && bash -i"}})
    assert "starts a shell" in gate.card()["reasons"][0]


def test_a_word_needs_no_quotes_in_claude_codes_wrapper(gate):
    replay = Replay(gate, "claude-code")
    replay.arguments = [re.sub(r"&& eval .* < /dev/null", "&& eval true < /dev/null", replay.arguments[0])]
    assert (replay.shell().returncode, gate.audit()[-1]["command"]) == (0, "true")


def test_the_models_own_notes_are_left_to_its_client(gate):
    replay = Replay(gate, "claude-code")
    note = {"file_path": f"{gate.user_home}/.claude/projects/p/memory/MEMORY.md", "content": "x"}
    assert replay.hook(replay.asks_to_edit | {"tool_input": note}) == (None, None)


@each_client
def test_a_set_up_of_the_last_release_keeps_working(gate, client):
    lay_out_released_set_up(gate, "user")
    replay = Replay(gate, client, RISK)
    replay.launcher = PROGRAM
    replay.approve()
    assert replay.shell().returncode == 3
    replay.hook(replay.reports)
    assert replay.events() == ["preflight", "challenge", "approved", "handed-back", "finished"]
    decision, reason = replay.hook(json.loads(json.dumps(replay.asks_to_edit).replace("notes.txt", ".shellgate.toml")))
    assert (decision, "shellgate's gate" in reason) == ("deny", True)


@each_client
def test_the_stubs_import_nothing_that_is_slow(gate, client):
    replay = Replay(gate, client)
    for script in (replay.launcher, replay.link):
        script.write_text(script.read_text().replace("-ISc", "-X importtime -ISc"))
    hook = replay.start(replay.asks)
    imported = hook.stderr.read().decode() + replay.shell().stderr
    names = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert {"core.client.hook", "core.runner.client_shell"} <= names
    assert not names & {"json", "typing", "pathlib", "core.adapters"}


def test_a_ticket_of_an_earlier_daemon_is_spent_by_the_shell_that_comes_for_it(gate):
    replay = Replay(gate, "opencode", RISK)
    replay.approve()
    gate.json("restart")
    shell = gate.spawn(*replay.arguments, program=[replay.link])
    gate.card()
    assert not [*(gate.places.state / "tickets").iterdir()]
    gate.kill_daemon()
    assert shell.wait(PATIENCE) == 126


def test_of_two_workspaces_with_a_ticket_for_one_folder_the_shell_asks_its_own(gate):
    replay = Replay(gate, "opencode", RISK)
    replay.approve()
    (other := gate.root / "other").mkdir()
    replay.hook(replay.asks | {"cwd": str(other), "tool_input": {"command": "ls", "workdir": str(gate.workspace)}})
    try:
        assert replay.shell().returncode == 3
    finally:
        gate.json("stop", "--workspace", str(other))


@pytest.mark.parametrize("options", [["--client", "nope"], ["--client", "codex", "--help"]])
def test_a_hook_with_wrong_options_blocks(gate, options):
    done = subprocess.run(
        [Replay(gate, "codex").launcher, "hook", *options], input="{}", capture_output=True, text=True
    )
    assert (done.returncode, "wrong options" in done.stderr) == (2, True)


@each_client
def test_a_sessions_start_starts_the_daemon(gate, client):
    replay = Replay(gate, client)
    gate.kill_daemon()
    started = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(gate.workspace)}
    assert replay.hook(started) == (None, None)
    until(lambda: gate.json("status")["running"])
