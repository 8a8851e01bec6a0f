import os
import signal
import sys
import termios

import pytest
from keeping import ATTACH, Kept, looks, modes

from harness import until
from tmux import Tmux
from window import Window

LEAVE = "\x1c"
MODES = b"\x1b[?1049h\x1b[?1003h\x1b[?1006h\x1b[?2004h\x1b[?1h\x1b[?25l\x1b[>1u\x1b[>4;2m\x1b[2;9r\x1b]2;its title\x07"


@pytest.fixture
def kept(gate):
    with Kept(gate) as kept:
        yield kept.start_puppet()


def in_tmux(kept):
    tmux = Tmux(kept.gate, "-c", ATTACH, kept.keeper.id, program=sys.executable)
    kept.callback(tmux.close)
    return tmux


def in_window(kept):
    kept.gate.env["ATTACH"] = ATTACH
    window = Window(kept.gate, script=f'{sys.executable} -c "$ATTACH" {kept.keeper.id}; echo ended with $?; exec cat')
    kept.callback(window.close)
    kept.say(b"ready")
    window.see("ready")
    return window


def test_the_screen_and_its_scrollback_come_back_in_tmux(kept):
    first = in_tmux(kept)
    plain = modes(first)
    kept.say(b"ready\r\n")
    first.see("ready")
    kept.say(b"".join(b"\x1b[3%dmline %d\x1b[m\r\n" % (number % 8, number) for number in range(100)))
    kept.say(MODES + "\x1b[H\x1b[44m   \r\n漢字\x1b[m\x1b[5Cfull screen".encode())
    first.see("full screen")
    before = looks(first)
    second = in_tmux(kept)
    second.see("full screen")
    assert looks(second) == before
    assert second.tmux("display", "-p", "#{pane_title}") == "its title\n"
    first.see("ada was attached from another terminal", "ended with 0")
    second.press("C-\\")
    second.see("ada runs on", "ended with 0")
    assert modes(first) == modes(second) == plain
    lines = [line for line in second.screen("-S", "-").splitlines() if line.startswith("line")]
    assert lines == [f"line {number}" for number in range(100)]


def test_keys_the_mouse_and_a_large_paste_pass_unchanged(kept):
    window = in_window(kept)
    typed = "é\x03\x13\x1b[13;2u\x1b[<0;3;4M\x1b[200~" + f"pasted {LEAVE}\r" * 60_000 + "\x1b[201~\x1b"
    window.type(typed)
    kept.gets(typed.encode())
    window.type("last\x1b[92;5u")
    window.see("ended with 0")
    kept.gets(typed.encode() + b"last")


def test_the_leave_key_is_a_setting(kept, gate):
    gate.configure('[dashboard]\nleaveKey = "ctrl+q"\n')
    window = in_window(kept)
    window.type(LEAVE + "\x11")
    window.see("ended with 0")
    kept.gets(LEAVE.encode())
    gate.configure('[dashboard]\nleaveKey = "ctrl+m"\n')
    assert "such as ctrl+q" in gate.cli("config").stderr


@pytest.mark.parametrize("victim", ["viewer", "keeper"])
def test_the_terminal_is_restored_after_a_signal(kept, victim):
    window = in_window(kept)
    window.resize(100, 30)
    kept.say(MODES + b"full screen")
    window.see("full screen")
    until(lambda: len(kept.watcher().emulator.rows()) == 30)
    if victim == "viewer":
        window.program().send_signal(signal.SIGTERM)
    else:
        os.kill(kept.keeper.pid, signal.SIGKILL)
    window.see("ended with 143" if victim == "viewer" else "ada has exited")
    screen = window.emulator
    assert not (screen.full_screen or screen.kitty_flags or screen.modify_other_keys or screen.mode(1003))
    assert screen.cursor_visible
    assert termios.tcgetattr(window.child.child_fd)[3] & termios.ECHO


def test_a_card_rings_after_the_daemons_restart_and_the_way_out_leads_to_it(kept, gate):
    gate.configure('[command]\napprovalMode = "always-ask"\n')
    gate.fork_daemon()
    window = in_window(kept)
    gate.kill_daemon()
    kept.say(b"\x1b]2;half a ti")
    gate.agent().begin("execute_command", command="echo the heron")
    until(lambda: b"\x1b]2;(1) A call waits" in window.written)
    assert b"\a" in window.written
    assert b"heron" not in window.written
    kept.say(b"tle\x1b\\whole")
    window.see("whole")
    assert b"\x1b]2;half a title\x1b\\whole" in window.written
    window.type(LEAVE)
    window.see("echo the heron")
