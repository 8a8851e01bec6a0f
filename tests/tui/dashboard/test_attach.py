import re
import signal

import pytest

from harness import until
from window import ENTER, LEAVE

AROUND = 'echo before; stty -g > modes; "$@"; code=$?; stty -g >> modes; echo ended with $code; exec cat'
MODES = (1, 7, 25, 1000, 1002, 1003, 1004, 1006, 1049, 2004)


@pytest.mark.parametrize(("end", "said"), [("leave", "ended with 0"), ("daemon", "stopped"), ("signal", "ended with")])
def test_attach_leaves_the_terminal_as_it_found_it(gate, window, end, said):
    gate.agent().run(r"printf '\033[?1h\033[?1002hready\041\n'; while read -r w; do echo $w $(stty size); done")
    screen = window("attach", "shell-1", script=AROUND, size=(100, 30))
    screen.see("ready!", "ctrl+]")
    screen.type(f"size{ENTER}")
    screen.see("size 29 100")
    if end == "leave":
        screen.type(LEAVE)
    elif end == "daemon":
        gate.kill_daemon()
    else:
        screen.program().send_signal(signal.SIGTERM)
    screen.see("before\n", said, "ended with")
    assert "ready" not in screen.screen()
    assert [mode for mode in MODES if screen.emulator.mode(mode)] == [7, 25]
    assert len(re.findall(rb"\x1b\[>\d+u", screen.written)) == screen.written.count(b"\x1b[<u")
    assert re.findall(rb"\x1b\[>4[;\d]*m", screen.written)[-1] == b"\x1b[>4m"
    before, after = (gate.workspace / "modes").read_text().split()
    assert before == after


def test_all_that_was_typed_before_leaving_arrives(gate, window):
    agent, text = gate.agent(), "line 水 of text\n" * 20_000
    agent.run("cat > got")
    screen = window("attach", "shell-1", script=AROUND)
    screen.see("gives the shell back")
    screen.type(f"\x1b[200~{text}\x1b[201~last{ENTER}\x04{LEAVE}")
    screen.see("ended with 0")
    assert not agent.shells()["shell-1"]["takenOver"]
    until(lambda: agent.shells()["shell-1"]["status"] == "idle", "the end of the input")
    assert (gate.workspace / "got").read_text() == f"{text}last\n"


def test_attach_ends_with_the_persons_own_shell(gate, window):
    gate.agent().run("true")
    screen = window("attach", "shell-1", script=AROUND)
    screen.see("your own shell")
    screen.type(f"exit{ENTER}")
    screen.see("ended with 0")


def test_attach_says_why_it_cannot(gate, window):
    gate.agent().run("cat")
    window("attach", "shell-1").see("gives the shell back")
    window("attach", "shell-1", script=AROUND).see("already taken over", "ended with 1")
    window("attach", "nope", script=AROUND).see("Open here: shell-1", "ended with 1")
