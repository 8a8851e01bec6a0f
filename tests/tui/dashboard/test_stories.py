"""The real program in tmux, on a real daemon."""

import re

import pytest

from harness import Gate, is_alive, until

ASKS = "chmod -R u+w ."


def press_until(screen, key, text):
    """A card is deaf at first. The key is pressed again only once the dashboard has said so."""
    while True:
        screen.press(key)
        if "Too soon" not in until(lambda: re.search(f"Too soon|{text}", screen.screen()), text)[0]:
            return
        screen.lose("Too soon")


def ask(agent, command=ASKS):
    return agent.begin("execute_shell_command_code", command=command)


def test_a_comment_reaches_the_agent_and_both_dashboards_keep_step(gate, terminal):
    first, second, agent = terminal(), terminal(), gate.agent()
    call = ask(agent)
    for screen in (first, second):
        screen.see(f"$ {ASKS}")
        press_until(screen, "R", "tell the model why")
    first.type("keep [it], a quarter")
    first.press("Enter")
    assert "keep [it], a quarter" in " ".join(agent.finish(call)["reasons"])
    second.see("nothing waits")
    second.press("Enter")
    second.see("not pending")
    assert len(gate.audit(event="rejected")) == 1


def test_a_grant_is_made_used_and_revoked(gate, terminal):
    screen, agent = terminal(), gate.agent()
    call = ask(agent)
    screen.see(f"$ {ASKS}")
    press_until(screen, "A", "Allows exactly")
    screen.press("Enter")
    assert agent.finish(call)["status"] == agent.run(ASKS)["status"] == "completed"
    screen.press("G")
    screen.see("until tester leaves", "revoke")
    screen.press("x")
    screen.see("There are no grants")
    ask(agent)
    assert gate.card()["command"] == ASKS


def test_shells_are_opened_read_stopped_and_closed(gate, terminal):
    screen, agent = terminal(), gate.agent()
    shell = agent.run("echo $((6 * 7))th; false")["shellId"]
    agent.run("clear; sleep 600", background=True, shellId=shell)
    screen.see("sleep 600", "s stop")
    screen.press("h")
    screen.see("Commands of")
    screen.press("Down", "Enter")
    screen.see("42th", "y copy")
    screen.press("q", "q", "s", "Enter")
    screen.see("■ stopped")
    screen.press("x", "Enter")
    screen.see("c opens one")
    screen.press("c")
    screen.see("no command yet")
    assert len(agent.shells()) == 1


def test_a_crash_is_told_and_its_survivors_can_be_ended(gate, terminal):
    screen, agent = terminal(), gate.agent()
    agent.run("""sh -c 'trap "" HUP; echo $$ > pid; exec sleep 600'""", background=True)
    pid = until(lambda: (gate.workspace / "pid").exists() and (gate.workspace / "pid").read_text().strip())
    screen.see("busy", "s stop")
    gate.kill_daemon()
    screen.see("The daemon has stopped")
    screen.press("S")
    screen.see("reconnected", "Interrupted (1)", "alive")
    screen.press("3", "s", "Enter")
    until(lambda: not is_alive(pid))
    screen.see("No process survived")
    screen.press("x")
    screen.see("Interrupted · none")


def test_another_workspace_asks_here_and_can_be_switched_to(gate, terminal):
    other = Gate(gate.root)
    other.workspace = gate.root / "press"
    other.workspace.mkdir()
    try:
        screen, agent = terminal(), other.agent()
        agent.run("echo over''there")
        call = ask(agent)
        screen.see("[press] tester")
        press_until(screen, "a", "nothing waits")
        assert agent.finish(call)["status"] == "completed"
        screen.press("w", "Enter")
        screen.see("overthere", "approved by dashboard")
    finally:
        other.close()


@pytest.mark.parametrize("off", ["", "bell", "notification", "title"])
def test_each_alert_can_be_switched_off(gate, terminal, off):
    gate.configure(f"[dashboard]\n{off} = false\n" if off else "")
    screen, written = terminal(), gate.root / "written"
    screen.see("Welcome", "0 shells")
    screen.tmux("pipe-pane", f"cat > {written}")
    ask(gate.agent())
    sent = until(lambda: written.exists() and b"1 approval" in (sent := written.read_bytes()) and sent)
    signs = {"bell": b"\a", "notification": b"\x1b]9;shellgate", "title": b"\x1b]2;(1) shellgate project"}
    assert [name for name, sign in signs.items() if sign not in sent] == ([off] if off else [])


def test_no_color_leaves_every_state_in_words(gate, terminal):
    gate.env["NO_COLOR"] = "1"
    screen, agent = terminal(size=(80, 24)), gate.agent()
    agent.run("false")
    ask(agent)
    screen.see("× exit 1", "idle", "1 approval", f"$ {ASKS}")
    colours = re.findall(r"[34]8;2;(\d+);(\d+);(\d+)", drawn := screen.screen("-e"))
    assert all(len(set(colour)) == 1 for colour in colours)
    assert all(int(index) in (16, 59, 102, 145, 188) or int(index) > 230 for index in re.findall(r"8;5;(\d+)", drawn))


def test_a_folder_whose_name_is_not_utf8_does_not_stop_the_lists(gate, terminal):
    (gate.root / "odd\udc80").mkdir()
    screen, agent = terminal(), gate.agent()
    agent.run("cd ../odd*")
    ask(agent)
    screen.see("odd\ufffd", "1 approval", f"$ {ASKS}")
