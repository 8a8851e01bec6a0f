"""The live terminal, in the real dashboard."""

import base64
import re
import signal

import pytest

from harness import until
from shellgate.core.output.rows import Row
from shellgate.tui.dashboard import folding

PAGE_UP, HOME, ESCAPE = "\x1b[5~", "\x1b[H", "\x1b[27u"


def mouse(button, x, y, end="M"):
    return f"\x1b[<{button};{x};{y}{end}"


def style_of(screen, wanted):
    return next(style for row in screen.emulator.rows() for text, style in row.runs if text == wanted)


def test_a_late_viewer_sees_colours_wide_characters_and_the_cursor(gate, window):
    gate.env["COLORTERM"] = "truecolor"
    (gate.workspace / "text").write_text("\x1b[1;38;2;1;2;3mtinted\x1b[m\n水👩\u200d💻e\u0301|\nunder\r")
    gate.agent().run("cat text -")
    screen = window()
    screen.see(f"│ 水👩\u200d💻e\u0301|{' ' * 74} │", "under")
    assert style_of(screen, "tinted").startswith("bold #010203")
    assert "reverse" in style_of(screen, "u")


def test_htop_and_execute_command_are_shown(gate, window):
    agent = gate.agent()
    agent.run("htop", background=True)
    screen = window()
    screen.see("Mem[", "PID", "enter fits it to the pane")
    agent.call("execute_command", command="echo on$((1 + 1))pipes")
    screen.see("exec:tester", "on2pipes")
    screen.type("g")
    screen.see("Mem[", "on2pipes")
    screen.type("z")
    screen.lose("[1] Shells")


def test_scrollback_by_key_wheel_and_search(gate, window):
    gate.agent().run("seq -f 'row %g.' 500")
    screen = window()
    for key, shown in ((mouse(64, 60, 8), "3 rows back"), (PAGE_UP * 2, "row 450."), (HOME, "row 1.")):
        screen.see("row 500.")
        screen.type(key)
        screen.see(shown, "rows back")
        screen.type(ESCAPE)
        screen.lose("rows back")
    screen.type("/")
    screen.see("Search the terminal")
    screen.type("00.\r")
    screen.see("5 of 5")
    screen.type("n")
    screen.see("4 of 5", "row 400.")


def test_a_selection_is_copied_with_its_folded_lines_whole(gate, window):
    line = f"alpha {'x' * 150} last"
    (gate.workspace / "text").write_text(f"{line}\nnext line\n")
    gate.agent().run("cat text")
    screen = window()
    start, (x, y) = screen.place_of("alpha"), screen.place_of("next line")
    screen.type(mouse(0, *start) + mouse(32, x + 3, y) + mouse(0, x + 3, y, "m"))
    until(lambda: any("reverse" in style for _, style in screen.emulator.rows()[y - 1].runs), "the selection")
    screen.type("y")
    screen.see("Copied")
    copied = screen.written.split(b"\x1b]52;c;")[1].split(b"\a")[0]
    assert base64.b64decode(copied).decode() == f"{line}\nnext"


@pytest.mark.parametrize("words", [(), ("attach", "shell-1")])
def test_no_escape_of_a_shells_reaches_the_real_terminal(gate, window, words):
    escapes = ["\x1b]52;c;c25lYWs=\a", "\x1b]0;sneak\a", "\x1b]8;;sneak\a", "\x1b[6n", "\x1bP+qsneak\x1b\\", "\x9b21t"]
    (gate.workspace / "text").write_text("".join(escapes) + "\u202e\nthe end\n")
    agent = gate.agent()
    agent.run("stty -echo; until [ -e go ]; do sleep 0.01; done; cat text; sleep 99", background=True)
    screen = window(*words)
    screen.see("stty -echo")
    (gate.workspace / "go").touch()
    screen.see("the end")
    assert not [text for text in (*escapes, "sneak", "\x9b", "\u202e") if text.encode() in screen.written]


def test_a_suspended_dashboard_stalls_nothing_and_catches_up(gate, window):
    agent = gate.agent()
    agent.run("true")
    screen = window()
    screen.see("$ true")
    screen.child.kill(signal.SIGSTOP)
    for letter in "abcdefghij" * 30:  # their lists and log lines fill the socket
        assert agent.run(f"seq 2000 # {letter * 2000}")["exitCode"] == 0
    agent.call("close_shell", shellId="shell-1")  # the dashboard never sees it gone
    agent.run("echo caught $((1 + 1))", shellId="shell-1")
    screen.child.kill(signal.SIGCONT)
    screen.see("caught 2")


def test_a_cleared_screen_does_not_show_the_scrollback(gate, window):
    agent = gate.agent()
    agent.run("seq -f 'row %g.' 99")
    screen = window()
    screen.see("row 99.")
    agent.run(r"printf '\033[H\033[2Jclean\041'")
    screen.see("clean!")
    assert not re.search(r"row \d", screen.screen())


def test_a_box_that_is_too_wide_is_cut_and_its_text_is_not():
    rows = [Row(((text, ""),)) for text in ("╭──────────╮", "│ hi       │", "│ too long │")]
    assert [line.strip.text for line in folding.fold(rows, None, 6)] == ["╭─────", "│ hi  ", "│ too ", "long │"]
