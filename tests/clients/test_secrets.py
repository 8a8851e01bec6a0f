"""Each cell of the table of client by tool in docs/secrets.md, by searching all that the scripted model received."""

import re

import pytest
import real
from real import write
from test_real_clients import ALL, only

from harness import NEVER_ASK

VALUE = "Zq9Xk2Lm8Wd7Rt5Yh3Fp6Gs1Nc4Vb0Ju"
HIDDEN = "[secret:API_TOKEN]"
SETTINGS = f"port=3000\nkey={VALUE}\n"


@pytest.fixture
def agent(client, gate):
    """Some clients refuse to read `.env` themselves, so the value also stands in a file with an ordinary name."""
    gate.configure(f"{NEVER_ASK}[secrets]\nmask = true\n")
    write(gate.workspace / ".env", f"PORT=3000\nAPI_TOKEN={VALUE}\n")
    write(gate.workspace / "local.txt", SETTINGS)
    if client.name == "claude-code":  # which has no Grep unless it is named
        client.options = ["--allowedTools", "Grep"]
    return client


def has_leaked(agent):
    return any(VALUE[at : at + 16] in agent.model.received for at in range(len(VALUE) - 15))


def exposed(gate):
    return [one["name"] for one in gate.json("secrets") if "exposure" in one]


def read(agent, path):
    return {
        "claude-code": ("Read", {"file_path": str(path)}),
        "codex": agent.shell(f"cat {path}"),
        "gemini": ("read_file", {"file_path": str(path)}),
        "opencode": ("read", {"filePath": str(path)}),
    }[agent.name]


def search(agent, pattern):
    return {
        "claude-code": ("Grep", {"pattern": pattern, "output_mode": "content"}),
        "codex": agent.shell(f"grep -r {pattern} ."),
        "gemini": ("grep_search", {"pattern": pattern}),
        "opencode": ("grep", {"pattern": pattern}),
    }[agent.name]


def edit(agent, path, old, new):
    return {
        "claude-code": ("Edit", {"file_path": str(path), "old_string": old, "new_string": new}),
        "codex": ("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"),
        "gemini": ("replace", {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Do."}),
        "opencode": ("edit", {"filePath": str(path), "oldString": old, "newString": new}),
    }[agent.name]


def in_the_background(agent, command):
    """The steps that start it and fetch its output."""

    def read_its_file(said):
        return read(agent, re.search(r"/\S+\.output", agent.model.results[-2])[0])

    def read_by_pid(said):
        return "read_background_output", {"pid": int(re.search(r"PID: (\d+)", said)[1]), "delay_ms": 1000}

    def poll(said):
        return "write_stdin", {"session_id": int(re.search(r"session ID (\d+)", said)[1]), "chars": ""}

    return {
        "claude-code": [
            ("Bash", {"command": command, "run_in_background": True}),
            agent.shell("sleep 1"),
            read_its_file,
        ],
        "codex": [agent.shell(f"{command}; sleep 2; {command}", 1000), poll],
        "gemini": [("run_shell_command", {"command": f"{command}; sleep 3", "is_background": True}), read_by_pid],
        "opencode": [agent.shell(f"({command}) & wait")],
    }[agent.name]


@ALL
def test_its_own_tools_show_no_value_and_write_no_placeholder(agent, gate):
    """In the sandbox of those that have one, and with start-up files that print."""
    for name in (".bashrc", ".bash_profile"):
        write(agent.home / name, "echo Welcome\n")
    write(agent.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    agent.set_up()
    file = gate.workspace / "local.txt"
    showing = [
        read(agent, file),
        search(agent, "key="),
        agent.shell("cat local.txt"),
        agent.shell("cat local.txt; exit 3"),
        agent.shell("base64 local.txt; cat local.txt"),
    ]
    editing = [
        edit(agent, file, "port=3000", "port=4000"),
        edit(agent, file, f"key={HIDDEN}", f"token={HIDDEN}"),
        agent.write(file, f"key={HIDDEN}"),
    ]
    results = agent.play(*showing, *editing, *in_the_background(agent, "cat local.txt"))
    assert not has_leaked(agent), results
    assert all(HIDDEN in result for result in (*results[: len(showing)], results[-1])), results
    assert re.search("(?i)code:? 3", results[3]) or agent.name == "opencode"  # which never says
    _, renamed, rewritten = results[len(showing) :][: len(editing)]
    assert "Edit only its other lines" in rewritten
    if agent.name == "claude-code":  # which looks for the old text before it asks a hook
        assert "leave those lines out" in agent.model.received
    else:
        assert "Edit only its other lines" in renamed
    assert file.read_text() == SETTINGS.replace("3000", "4000")
    assert exposed(gate) == []


@only(real.ClaudeCode, real.Gemini, real.Opencode)
def test_a_file_that_the_prompt_names(agent, gate):
    agent.set_up()
    if agent.name == "opencode":
        agent.options = ["--file", "local.txt"]
    else:
        agent.command = (*agent.command[:-1], "Look at @local.txt")
    agent.play()
    assert not has_leaked(agent)
    if agent.name == "opencode":
        assert HIDDEN in agent.model.received
    else:
        assert "holds API_TOKEN" in (gate.root / "client.log").read_text()


@only(real.Codex)
def test_a_terminal_in_its_sandbox_takes_input_and_its_end_is_masked(agent):
    def type_into(said):
        return "write_stdin", {"session_id": int(re.search(r"session ID (\d+)", said)[1]), "chars": "local.txt\n"}

    agent.set_up()
    line = 'test -t 0 && test -t 1 && read name && cat "$name"; exit 4'
    _, answer = agent.play(("exec_command", {"cmd": line, "tty": True, "yield_time_ms": 1000}), type_into)
    assert (HIDDEN in answer, "code: 4" in answer, has_leaked(agent)) == (True, True, False), answer


@only(real.ClaudeCode, real.Codex)
def test_the_person_is_told_of_a_value_that_got_through(agent, gate):
    """In a sandbox, the shell knows a value only as it stands. No hook can replace this output."""
    write(agent.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    agent.set_up()
    ending = "exit 3" if agent.name == "claude-code" else "sleep 9"
    agent.play(agent.shell(f"cut -c 1-30 local.txt; {ending}", 3000))
    assert has_leaked(agent)
    assert exposed(gate) == ["API_TOKEN"]


@only(real.ClaudeCode, real.Gemini, real.Opencode)
def test_with_no_daemon_only_a_secret_file_is_withheld(agent, gate):
    write(gate.workspace / "secrets.yml", f"key: {VALUE}\n")
    write(gate.workspace / "notes.txt", "plain words\n")
    agent.set_up()
    gate.cli("stop")
    gate.configure("broken = [")
    secret, found, plain = agent.play(
        read(agent, gate.workspace / "secrets.yml"), search(agent, "key:"), read(agent, gate.workspace / "notes.txt")
    )
    assert not has_leaked(agent)
    assert ("withheld" in secret, "withheld" in found, "plain words" in plain) == (True, True, True)
