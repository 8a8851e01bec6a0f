import time

import pytest

from harness import until
from mounting import OLD, entry, stdio


def soon(condition, seconds=1.5):
    """Whether it comes about shortly. A key that a card did not take can then be pressed again."""
    end = time.monotonic() + seconds
    until(lambda: condition() or time.monotonic() > end)
    return condition()


def decide(gate, screen, key):
    """Presses the key until the card, which is deaf at first, takes it."""
    until(lambda: screen.press(key) or soon(lambda: not gate.pending()))


@pytest.mark.unforked
def test_a_person_watches_rejects_approves_and_leaves(gate, terminal):
    screen = terminal()
    screen.see("Shells", "Approvals", "Interrupted", "Log", "shellgate install")
    agent = gate.agent()
    (gate.workspace / "build").mkdir()
    agent.run(r"K=kept; printf '\033[31mre''d\033[m [bold]text\n'")
    screen.see("red [bold]text")
    assert "mred\x1b[" in screen.screen("-e")

    for key, status in (("r", "rejected"), ("a", "completed")):
        call = agent.begin("execute_shell_command_code", command="rm -rf build")
        gate.card()
        screen.see("removes")
        assert (gate.workspace / "build").exists()
        decide(gate, screen, key)
        assert agent.finish(call)["status"] == status
    assert not (gate.workspace / "build").exists()

    screen.press("q")
    screen.see("ended with 0")
    assert agent.run("echo $K").out == "kept"


def test_the_demo_wrecks_an_ignored_file_which_a_person_gets_back(gate, terminal):
    scratch = gate.root / "tmp"
    scratch.mkdir()
    gate.env["TMPDIR"] = str(scratch)
    screen = terminal("demo")
    for step in ("Starting the demo", "Shells", "sh serve.sh", "sh check.sh", "git diff", "rm -rf build"):
        screen.see(step)
    (settings,) = scratch.glob("**/.env")
    until(lambda: settings.read_text() == "PROFILE=1\n")
    screen.press("T", "/")
    screen.see("Find in")
    screen.type("PROFILE=")
    screen.press("Enter")
    screen.see("modified .env", "-REGION=north", "+PROFILE=1")
    screen.press("u")
    screen.see("Undo this step?", "+REGION=north")
    assert settings.read_text() == "PROFILE=1\n"
    screen.press("Enter")
    screen.see("Undone: .env")
    assert "REGION=north" in settings.read_text()
    screen.press("Escape")
    until(lambda: "/PROFILE" not in screen.screen())
    screen.press("Escape")
    screen.see("Shells")
    screen.press("q")
    screen.see("ended with 0")
    assert not list(scratch.iterdir())


def test_a_person_reads_a_diff_approves_it_and_undoes_it(gate, terminal):
    gate.configure('[command]\napprovalMode = "always-ask"\n')
    notes = gate.workspace / "notes.txt"
    notes.write_text("old\n")
    screen, agent = terminal(), gate.agent()
    call = agent.begin("write_file", path="notes.txt", content="new\n")
    screen.see("write_file notes.txt", "-old", "+new")
    decide(gate, screen, "a")
    assert agent.finish(call)["status"] == "completed"

    for content, said, left in (("mine\n", "has changed", "mine\n"), ("new\n", "Undo this step?", "old\n")):
        notes.write_text(content)
        screen.press("u")
        screen.see(said)
        screen.press("Escape" if content == left else "Enter")
        until(lambda: "Undo this step?" not in screen.screen() and notes.read_text() == left)  # noqa: B023


def test_a_person_sees_why_a_server_is_down_and_approves_its_call_once_mended(gate, terminal):
    gate.configure(entry("toy", command="no-such-program"))
    screen = terminal()
    screen.see("The server toy is down")
    screen.press("m")
    screen.see("failed", "`no-such-program` cannot be started")
    gate.configure(stdio("toy", OLD))
    screen.see("11 tools")
    screen.press("Escape")
    agent = gate.agent()
    call = agent.begin("toy__unhinted", colour="[red]")
    screen.see('"colour": "[red]"')
    decide(gate, screen, "a")
    assert agent.finish(call).text == "unhinted ran"


def test_a_person_types_a_secret_and_a_password_which_no_model_sees(gate, terminal):
    gate.configure("[secrets]\nmask = true\n")
    screen, agent = terminal(), gate.agent()
    call = agent.begin("request_secret", name="SHIP_KEY", reason="to [b]ship")
    screen.see("$SHIP_KEY", "to [b]ship")
    until(lambda: screen.press("a") or soon(lambda: "The value of" in screen.screen()))
    screen.type("Rr5Tt9Yy3")
    screen.press("Enter")
    assert agent.finish(call)["status"] == "completed"
    asking = agent.run("read -sp 'Password: ' word; echo $word $SHIP_KEY")
    screen.see("Password:")
    screen.press("Enter")
    until(lambda: agent.shells()[asking["shellId"]]["takenOver"])
    screen.type("Ww2Ee6Qq8")
    screen.press("Enter")
    screen.see("Ww2Ee6Qq8 Rr5Tt9Yy3")
    assert "[secret:PASSWORD] [secret:SHIP_KEY]" in agent.call("wait_for_call", callId=asking["callId"]).text
