"""A person takes the keyboard, in the real dashboard."""

import signal

import pytest

from harness import CONFINED, PATIENCE, until
from window import ENTER, LEAVE

HELD = "gives the shell back"


def holding(gate, window, command):
    """An agent whose `shell-1` has got the command, and a dashboard that has taken it over."""
    agent = gate.agent()
    agent.run(command, background=True)
    screen = window()
    screen.see("ready!")
    screen.type(ENTER)
    screen.see(HELD, "taken over")
    return agent, screen


def given_back(agent):
    until(lambda: not agent.shells()["shell-1"]["takenOver"], "the shell to be given back")


def test_keys_and_a_paste_reach_the_program_even_right_behind_enter(gate, window):
    keys = "aq?\t\r\x03\x11\x10\x1a\x1c\x7f水\x1b.\x1bb\x1b[3~\x1bOP\x1b[15~\x1b[1;5D\x1b:"
    wanted = f"{keys}\x03\x1b[200~one\rtwo\x1b[201~\x1b".encode()
    gate.agent().run(r"stty raw -echo; printf '\033[?2004hready\041'; cat > got", background=True)
    screen = window()
    screen.see("ready!")
    screen.type(f"{ENTER}{keys}\x1b[57442;5u\x1b[99;5u\x1b[200~one\ntwo\x1b[201~\x1b")
    got = gate.workspace / "got"
    until(lambda: got.stat().st_size >= len(wanted))
    assert got.read_bytes() == wanted


def test_the_program_gets_the_panes_size_while_the_agent_is_refused(gate, window):
    agent, screen = holding(gate, window, r"printf 'ready\041\n'; while read -r _; do stty size | tee size; done")
    for refused in (agent.run("true", shellId="shell-1"), agent.send("shell-1", "x"), agent.read("shell-1")):
        assert refused.is_error and "A person has taken over shell-1" in refused.text
    assert agent.call("close_shell", shellId="shell-1").is_error
    screen.type(ENTER)
    screen.see(" 80 ")
    screen.resize(150, 40)
    until(lambda: screen.type(ENTER) or " 101 " in screen.screen(), "the new size")
    screen.type(LEAVE)
    given_back(agent)
    assert agent.send("shell-1", "").out.endswith("40 120")


def test_a_password_reaches_the_program_and_nothing_else(gate, window):
    agent = gate.agent()
    asked = agent.run("read -rsp 'Password: ' word; echo got ${#word} letters; unset word")
    assert asked["secretInput"]
    screen = window()
    screen.see("A password is wanted")
    screen.type(f"{ENTER}hunter2-zebra{ENTER}")
    screen.see("got 13 letters")
    screen.type(f"hunter2-late{LEAVE}")
    given_back(agent)
    answers = [agent.read("shell-1"), agent.run("history; set", shellId="shell-1")]
    assert "got 13 letters" in answers[0].out
    files = [path for top in (gate.root, gate.places.shell_files) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]
    assert "hunter2" not in repr(answers) and b"hunter2" not in screen.written


@pytest.mark.parametrize("leave", ["ctrl+]", "exit", "killed"])
def test_an_idle_shell_gives_the_person_their_own(gate, window, leave):
    agent, screen = holding(gate, window, r"export KEPT=yes; printf 'ready\041\n'")
    screen.type(f"echo private-$KEPT-$0; cd /{ENTER}")
    screen.see("private-yes-/bin/sh")
    if leave == "killed":
        screen.child.kill(signal.SIGKILL)
    else:
        screen.type(LEAVE if leave == "ctrl+]" else f"exit{ENTER}")
        screen.lose(HELD)
    given_back(agent)
    assert "private" not in agent.read("shell-1").text
    assert agent.run("pwd", shellId="shell-1").out == str(gate.workspace)


@pytest.mark.parametrize("cause", ["closed", "daemon", "held elsewhere"])
def test_keys_for_a_shell_that_is_lost_decide_nothing(gate, window, cause):
    agent, screen = holding(gate, window, r"printf 'ready\041\n'; cat")
    if cause == "daemon":
        gate.kill_daemon()
        screen.see("keys go nowhere")
        agent = gate.agent()
    else:
        other = window()
        other.see("taken over")
        other.type("x" if cause == "closed" else ENTER)
        other.see("Close this shell?" if cause == "closed" else "already taken over")
        other.type(ENTER)
        screen = screen if cause == "closed" else other
    screen.see("keys go nowhere")
    (gate.workspace / "build").mkdir()
    call = agent.begin("execute_command", command="rm -rf build", timeout=PATIENCE * 1000)
    card = gate.card()
    screen.see("rm -rf build")
    for _ in range(3):  # each look takes a process's start, so together they outlast the card's deafness
        screen.type("aq")
        assert gate.card()["callId"] == card["callId"]
    screen.type(LEAVE)
    screen.lose("keys go nowhere")
    screen.type_alone("r")
    assert agent.finish(call)["status"] == "rejected"


def test_vim_is_usable(gate, window):
    _, screen = holding(gate, window, r"printf 'ready\041\n' > note; vim -u NONE -N -n note")
    screen.type("A 水 typed\x1b0\x1b[3~:wq\r")
    until(lambda: (gate.workspace / "note").read_text() == "eady! 水 typed\n", "the file")


def test_the_wheel_is_arrow_keys_for_a_full_screen_program(gate, window):
    _, screen = holding(gate, window, r"stty raw -echo; printf '\033[?1049h\033[?1hready\041'; cat > got")
    screen.type("\x1b[<64;60;8M\x1b[<65;60;8M")
    until(lambda: (gate.workspace / "got").read_bytes() == b"\x1bOA" * 3 + b"\x1bOB" * 3, "the keys")


def test_a_confined_shell_is_marked_and_confines_the_person_too(gate, terminal):
    agent = gate.agent()
    agent.run("true", shellId="bare")
    gate.configure(CONFINED)
    agent.run("true", shellId="boxed")
    screen = terminal()
    screen.see("bare", "boxed confined")
    assert "bare confined" not in screen.screen()
    screen.press("Enter")
    screen.see("your own shell")
    screen.type("touch mine ~/mine; echo code $?\r")
    screen.see("code 1")
    screen.press("C-]")
    until(lambda: agent.shells()["boxed"]["status"] == "idle")
    assert agent.run("ls", shellId="boxed").out == "mine"


SHIFT_ENTER, CTRL_ENTER, ESCAPE = "\x1b[13;2u", "\x1b[27;5;13~", "\x1b[27u"
CLICK, DRAG, MOVE, WHEEL = "\x1b[<0;{at}M\x1b[<0;{at}m", "\x1b[<32;{at}M", "\x1b[<35;{at}M", "\x1b[<81;{at}M"


def test_keys_and_the_mouse_come_as_the_program_has_asked(gate, window):
    """One program after the other in the same shell, so each also shows that the one before has left no mode on."""
    keys = f"{SHIFT_ENTER}{CTRL_ENTER}{ESCAPE}\x03A"
    mouse = f"{MOVE}{DRAG}{CLICK}{WHEEL}"
    programs = [
        (r"\033[>1u", keys, "\x1b[13;2u\x1b[13;5u\x1b[27u\x1b[99;5uA"),
        (r"\033[>4;2m", keys, "\x1b[27;2;13~\x1b[27;5;13~\x1b\x1b[27;5;99~A"),
        (r"\033[?1002;1006h", mouse, "\x1b[<32;3;2M\x1b[<0;3;2M\x1b[<0;3;2m\x1b[<81;3;2M"),
        ("", f"{MOVE}{keys}", "\r\r\x1b\x03A"),
        (r"\033[?1049;1000h", mouse, '\x1b[M #"\x1b[M##"\x1b[Mq#"'),
    ]
    agent, screen = gate.agent(), window()
    for number, (modes, pressed, wanted) in enumerate(programs):
        got = gate.workspace / f"got-{number}"
        ready = rf"seq 60; stty raw -echo; printf '{modes}\033[H\033[2J\n  ready\041{number}'"
        agent.run(f"{ready}; head -c {len(wanted)} > {got.name}; stty sane", shellId="one", background=True)
        screen.see(f"ready!{number}")
        screen.type(ENTER)
        screen.see(HELD, "taken over")
        column, row = screen.place_of(f"ready!{number}")
        screen.type(pressed.format(at=f"{column};{row}"))
        until(lambda: agent.shells()["one"]["status"] == "idle", f"program {number} to get its input")
        assert got.read_bytes() == wanted.encode()
        screen.type(LEAVE)
        until(lambda: not agent.shells()["one"]["takenOver"])
