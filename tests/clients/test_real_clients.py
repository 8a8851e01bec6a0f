"""`make clients`: each real client after `shellgate setup`, with its own shell and edit tools."""

import json
import re
import time

import pytest
import real
from real import write

from harness import until

ASKS = "chmod -R u+w sub"
ALL = pytest.mark.parametrize("client", real.ALL, indirect=True, ids=lambda kind: kind.name)


def only(*kinds):
    return pytest.mark.parametrize("client", kinds, indirect=True, ids=lambda kind: kind.name)


def finished(gate):
    return [(line["client"], line["command"], line["exitCode"]) for line in gate.audit(event="finished")]


def steady(text):
    """Without what differs from one run to the next."""
    return re.sub(r"(Chunk ID|Wall time|PGID):.*", "", text)


def let_codex_reach_the_socket(client):
    if client.name == "codex":
        path = client.home / ".codex/config.toml"
        path.write_text(path.read_text() + "\n[sandbox_workspace_write]\nnetwork_access = true\n")


def say_yes_in(screen):
    """To Gemini's own dialogs, which stay on."""
    if "Allow once" in screen.screen():
        screen.press("Enter")


@ALL
@pytest.mark.parametrize("shell", ["/bin/bash", "/usr/bin/zsh"])
def test_the_main_job_as_a_person_has_it(client, gate, shell):
    """Default settings and permission mode, and start-up files that print."""
    gate.env["SHELL"] = shell
    for name in (".bashrc", ".bash_profile", ".zshenv", ".zshrc"):
        write(client.home / name, "echo Welcome\n")
    write(gate.workspace / "sub/notes.txt", "mine\n")
    client.set_up()
    client.options = []
    commands = ("echo hi$((1 + 1))", "touch ran; make deploy", "rm -r sub")
    steps = [*map(client.shell, commands), client.write(gate.workspace / "new.txt", "hello")]
    screen = client.open(*steps) if client.name == "gemini" else None
    running = None if screen else client.start(*steps)
    try:
        (card,) = client.until(lambda: (screen and say_yes_in(screen)) or gate.pending())
        assert card["command"] == "rm -r sub"
        gate.json("approve", card["callId"])
        client.until(lambda: (screen and say_yes_in(screen)) or len(client.model.results) == len(steps))
    finally:
        screen.close() if screen else client.finish(running)
    said, denied, *_ = client.model.results
    assert ("hi2" in said, "deny rule" in denied) == (True, True)
    assert [line["command"] for line in gate.audit(event="challenge")] == ["rm -r sub"]
    assert [path.name for path in gate.workspace.glob("[!.]*")] == ["new.txt"]
    for step in gate.json("steps"):
        if step["changes"]:
            gate.json("undo", step["callId"])
    assert [path.name for path in gate.workspace.glob("[!.]*")] == ["sub"]
    assert (gate.workspace / "sub/notes.txt").read_text() == "mine\n"


@only(real.ClaudeCode, real.Codex, real.Gemini)
def test_a_command_that_is_cancelled_there_does_not_stay_running(client, gate):
    """In Gemini it waits in the client's dialog. In the others it runs in their sandbox, out of our sight."""
    sandbox = {"enabled": True, "failIfUnavailable": True}
    write(client.home / ".claude/settings.json", {"sandbox": sandbox, "permissions": {"defaultMode": "default"}})
    client.set_up()
    client.options = []
    screen = client.open(client.shell("touch began; tail -f /dev/null", 30_000))
    try:
        client.until(lambda: (gate.workspace / "began").exists() or "Allow once" in screen.screen())
        screen.press("Escape")
        until(lambda: [step["status"] for step in gate.json("steps")] == ["stopped"])
    finally:
        print(screen.screen())
        screen.close()


@only(real.Opencode)
def test_doctor_tells_of_a_run_with_no_plugin(client, gate):
    client.set_up()
    client.options = ["--pure"]
    assert "deny rule" in client.play(client.shell("make deploy"))[0]
    assert "with --pure its edits go unseen" in gate.cli("doctor").stdout


@ALL
def test_it_goes_on_working_after_uninstall(client, gate):
    client.set_up()
    client.options += ["--allowedTools", "Bash"] * (client.name == "claude-code")  # its own prompts come back
    running = client.start(
        client.shell("touch began; until [ -e go ]; do sleep 0.1; done", 30_000), client.shell("echo hi$?")
    )
    client.until((gate.workspace / "began").exists)
    gate.json("uninstall")
    (gate.workspace / "go").touch()
    assert "hi0" in client.finish(running)[1]


@ALL
def test_a_rule_holds_and_a_risk_makes_one_card(client, gate):
    client.set_up()
    failing = 'echo "it\'s" | cat; (exit 3)'
    running = client.start(*map(client.shell, ("touch ran; make deploy", failing, ASKS, f"{ASKS} && touch ran")))
    card = client.until(gate.pending)[0]
    assert (card["client"], card["command"]) == (client.name, ASKS)
    gate.json("approve", card["callId"])
    second = until(lambda: [one for one in gate.pending() if one != card])[0]
    gate.json("reject", second["callId"], "--reason", "Not today")
    denied, failed, _, rejected = client.finish(running)
    assert "deny rule `make deploy`" in denied
    assert "it's" in failed
    assert "Not today" in rejected
    assert not (gate.workspace / "ran").exists()
    assert finished(gate) == [(client.name, failing, 3), (client.name, ASKS, 0)]
    assert (len(gate.audit(event="preflight")), len(gate.audit(event="challenge"))) == (4, 2)
    assert len({line["callId"] for line in gate.audit()}) == 4
    assert gate.json("doctor")["ok"]


@ALL
def test_the_model_gets_what_it_got_before(client, gate):
    let_codex_reach_the_socket(client)
    commands = (
        "printf 'a\\tb\\n'; echo c >&2; echo d; nosuch",
        "cd sub",
        "pwd; echo $SHLVL ${BASH_ENV-}",
        "cat <<E\n'$0'\nE",
    )
    client.options = {"claude-code": ["--allowedTools", "Bash"], "gemini": ["--yolo"]}.get(client.name, [])
    before = client.play(*map(client.shell, commands))
    client.options = []
    client.set_up()
    after = client.play(*map(client.shell, commands))
    if client.name != "claude-code":  # it reads two pipes, in whichever order they are ready
        before[0], after[0] = ("\n".join(sorted(steady(text).split())) for text in (before[0], after[0]))
    assert [*map(steady, after)] == [*map(steady, before)]
    assert [command for _, command, _ in finished(gate)] == [*commands]


@ALL
def test_a_command_shows_live(client, gate):
    let_codex_reach_the_socket(client)
    client.set_up()
    running = client.start(client.shell("echo early; until [ -e go ]; do sleep 0.1; done; exit 4", 30_000))
    pane = f"exec:{client.command[0]}"
    client.until(lambda: gate.places.control_socket.exists() and gate.shown(pane) == "early\n")
    (gate.workspace / "go").touch()
    client.finish(running)
    assert [code for _, _, code in finished(gate)] == [4]


@ALL
def test_time_on_a_card_is_not_the_commands(client, gate):
    client.set_up()
    running = client.start(client.shell(f"{ASKS} && echo went2", 3000))
    card = client.until(gate.pending)[0]
    time.sleep(65 if client.name == "gemini" else 5)  # past the command's timeout, or Gemini's for a hook
    gate.json("approve", card["callId"])
    assert "went2" in client.finish(running)[0]


@ALL
@pytest.mark.parametrize("tool", ["own", "ours"])
def test_escape_takes_the_card_along(client, gate, tool):
    gate.configure('[sandbox]\nmode = "workspace-write"\nnetwork = false\n')
    client.set_up()
    screen = client.open(client.shell(ASKS) if tool == "own" else client.ours("run_in_terminal", command=ASKS))
    try:
        card = client.until(gate.pending)[0]
        for key in client.cancel:
            time.sleep(0.5)  # two at once would be one key
            screen.press(key)
        until(lambda: not gate.pending())
        assert gate.audit(callId=card["callId"])[-1]["event"] == "withdrawn"
    finally:
        print(screen.screen())
        screen.close()


@ALL
def test_its_edits_meet_the_path_rules(client, gate):
    client.set_up()
    files = [gate.workspace / name for name in ("notes.txt", ".shellgate.toml", ".cursor/mcp.json")]
    running = client.start(*(client.write(path, "hello") for path in files))
    card = client.until(gate.pending)[0]
    assert "+hello" in card["diff"]
    gate.json("reject", card["callId"])
    _, blocked, rejected = client.finish(running)
    assert "part of shellgate's gate" in blocked
    assert "rejected" in rejected
    assert [path.exists() for path in files] == [True, False, False]
    assert [(who, command.split()[1]) for who, command, _ in finished(gate)] == [(client.name, "notes.txt")]


@ALL
def test_the_terminal_tools_work_from_a_cold_start(client, gate):
    gate.configure('[sandbox]\nmode = "workspace-write"\nnetwork = false\n')
    client.set_up()
    started, read = client.play(
        client.ours("run_in_terminal", command="seq 3000"),
        client.ours("terminal_session", action="read", session_id="shell-1", wait_ms=9000, tail_lines=3000),
    )
    assert 'Its session_id is "shell-1"' in started
    assert "3000\n[shell-1: exit 0" in read
    if client.name != "codex":  # which has no way to load them from the start
        assert "run_in_terminal" in json.dumps(client.model.tools)


@only(real.ClaudeCode)
def test_its_own_hooks_and_servers_make_no_cards(client, gate):
    gate.configure('[command]\napprovalMode = "always-ask"\nallowRules = ["true"]\n')
    hook = {"hooks": [{"type": "command", "command": f"{ASKS} && touch hooked"}]}
    write(client.home / ".claude/settings.json", {"hooks": {"PreToolUse": [hook]}})
    client.set_up()
    client.play(client.shell("true"))
    assert (gate.workspace / "hooked").exists()
    assert "run_in_terminal" in json.dumps(client.model.tools)
    assert {line["command"] for line in gate.audit()} == {"true"}


@only(real.ClaudeCode, real.Opencode)
def test_a_zsh_user_keeps_zsh(client, gate):
    gate.env["SHELL"] = "/usr/bin/zsh"
    (client.home / ".zshrc").touch()
    client.set_up()
    assert "zsh 5" in client.play(client.shell("echo zsh $ZSH_VERSION"))[0]
    assert finished(gate) == [(client.name, "echo zsh $ZSH_VERSION", 0)]


@only(real.ClaudeCode, real.Codex)
def test_its_sandbox_holds_and_the_hook_audits(client, gate):
    write(client.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    client.set_up()
    outside = client.home / "outside"
    command = f"echo {outside} | python3 -c 'import os; os.mkdir(input())'; exit 7"
    results = client.play(client.shell(command), client.ours("run_in_terminal", command="touch unconfined"))
    assert "Read-only file system" in results[0]
    assert not outside.exists()
    assert until(lambda: finished(gate)) == [(client.name, command, 7)]


@only(real.ClaudeCode, real.Gemini, real.Opencode)
def test_it_does_not_ask_again_about_a_removal(client, gate):
    client.set_up()
    running = client.start(client.shell("rm -rf sub && A=1 echo gone > note"))
    gate.json("approve", client.until(gate.pending)[0]["callId"])
    client.finish(running)
    assert [path.name for path in gate.workspace.glob("[!.]*")] == ["note"]


@only(real.Gemini)
def test_it_asks_itself_while_its_hooks_are_off(client, gate):
    real.RealClient.set_up(client)
    write(gate.workspace / ".gemini/settings.json", {"hooksConfig": {"enabled": False}})
    screen = client.open(client.shell("touch ran"))
    try:
        client.until(lambda: "Allow execution" in screen.screen())
    finally:
        screen.close()
    assert not (gate.workspace / "ran").exists()


@only(real.Gemini)
def test_the_persons_own_rule_still_wins(client, gate):
    rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 1\n'
    write(client.home / ".gemini/policies/mine.toml", rule)
    client.set_up()
    assert "denied by policy" in client.play(client.shell("true && touch ran"))[0]


@only(real.ClaudeCode, real.Codex, real.Opencode)
def test_a_projects_set_up(client, gate):
    gate.json("setup", client.name, "--project", "--yes")
    if client.name == "codex":
        client.trust_hooks()
    assert "deny rule" in client.play(client.shell("make deploy"), client.shell("(exit 2)"))[0]
    assert finished(gate) == [(client.name, "(exit 2)", 2)]


@only(real.Codex)
def test_a_card_that_expires_runs_nothing(client, gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    client.set_up()
    assert "Nobody approved" in client.play(client.shell(f"{ASKS} && touch ran"))[0]
    assert not (gate.workspace / "ran").exists()


@only(real.Codex)
def test_doctor_fails_until_the_hooks_are_trusted(client, gate):
    real.RealClient.set_up(client)
    assert "not trusted" in gate.cli("doctor").stdout
    client.trust_hooks()
    assert gate.json("doctor")["ok"]


@only(real.Codex)
def test_the_default_model_and_a_folder_outside_the_project(client, gate):
    path = client.home / ".codex/config.toml"
    path.write_text(path.read_text().replace('model = "gpt-5.5"\n', ""))
    client.set_up()
    script = 'text((await tools.exec_command({cmd: "pwd; exit 5", workdir: "/usr"})).output)'
    assert "/usr" in client.play(("exec", script))[0]
    assert finished(gate) == [("codex", "pwd; exit 5", 5)]


@ALL
def test_nothing_runs_once_the_program_is_gone(client, gate):
    (link := gate.root / "shellgate").symlink_to(gate.program[0])
    gate.program = [link]
    client.set_up()
    link.unlink()
    if client.name == "codex":  # which would not even start without its required server
        client.options = ["-c", "mcp_servers.shellgate.enabled=false"]
    client.play(client.shell("touch ran"))
    assert not (gate.workspace / "ran").exists()
