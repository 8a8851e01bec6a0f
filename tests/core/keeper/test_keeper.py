import json
import os
import signal
import sys

import psutil
import pytest
from keeping import Kept

from harness import PROGRAM, is_alive, until
from shellgate.core.client.launch import daemon_pid
from shellgate.core.errors import Refusal
from shellgate.core.keeper import launch, protocol
from shellgate.core.keeper.protocol import Size
from shellgate.core.processes import marks

CONNECT = """
import sys
from shellgate.core.keeper import launch
from shellgate.core.places import Places
try:
    launch.connect(Places.find(), sys.argv[1])
    print("let in")
except Exception as refusal:
    print(refusal)
"""


@pytest.fixture
def kept(gate):
    with Kept(gate) as kept:
        yield kept


@pytest.fixture
def pasting(kept):
    """A watcher of a program that takes pastes."""
    watcher = kept.start_puppet().watcher()
    kept.say(b"\x1b[?2004hready")
    watcher.see("ready")
    return watcher


def traces(gate):
    return [*gate.places.sockets.glob(f"{gate.places.home_id}-*.keep"), *gate.places.state.glob("keeper-*")]


def test_a_program_that_cannot_start_leaves_nothing(kept, gate):
    with pytest.raises(Refusal, match=r"Cannot start no-such-client: .*No such file"):
        kept.start("no-such-client")
    assert not traces(gate)


def test_the_last_words_of_a_client_that_exits_at_once_reach_the_person(kept, gate):
    keeper = kept.start("sh", "-c", "echo bad option; exit 2", awaits_person=True)
    until(lambda: not is_alive(keeper.client_pid))
    person = kept.person()
    assert json.loads(person.next(protocol.EXITED)) == {"code": 2}
    assert "bad option" in person.emulator.text()
    assert not traces(gate)


def test_it_outlives_a_hang_up_and_the_loss_of_its_socket(kept, gate):
    keeper = kept.start_puppet().keeper
    assert os.getsid(keeper.pid) != os.getsid(0)
    os.kill(keeper.pid, signal.SIGHUP)
    gate.places.keeper_socket(keeper.id).unlink()
    kept.person().send(protocol.INPUT, b"still here")
    kept.gets(b"still here")


def test_a_killed_keeper_is_gone_and_takes_its_client(kept, gate):
    keeper = kept.start_puppet().keeper
    os.kill(keeper.pid, signal.SIGKILL)
    until(lambda: not is_alive(keeper.client_pid))
    with pytest.raises(launch.Gone):
        kept.link()
    assert not launch.end(gate.places, keeper.id)
    assert not traces(gate)


def test_end_kills_a_stubborn_client_but_not_the_daemon_that_it_started(kept, gate):
    script = f"{PROGRAM} call list_active_shells; trap '' HUP TERM; sleep 600 & echo $! > job; echo ready; wait"
    keeper = kept.start("sh", "-c", script)
    kept.watcher().see("ready")
    daemon = daemon_pid(gate.places)
    assert launch.end(gate.places, keeper.id)
    assert not is_alive(keeper.client_pid)
    assert not is_alive((gate.workspace / "job").read_text())
    assert is_alive(daemon)


def test_a_client_that_suspends_itself_goes_on(kept):
    kept.start("sh", "-c", "kill -STOP $$; echo went on; exec cat")
    watcher = kept.watcher()
    watcher.see("went on")
    assert psutil.Process(kept.keeper.client_pid).status() != psutil.STATUS_STOPPED


def test_a_question_is_answered_once(kept):
    watcher = kept.start_puppet().watcher()
    kept.say(b"\x1b[6n")
    kept.gets(b"\x1b[1;1R")
    person = kept.person()
    kept.say(b"\x1b[6nasked")
    person.see("asked")
    person.send(protocol.INPUT, b"\x1b[9;9R")
    kept.gets(b"\x1b[1;1R\x1b[9;9R")
    assert kept.watcher().typing.keys == 0
    watcher.send(protocol.INPUT, b"a watcher cannot type")
    watcher.send(protocol.RESIZE, Size(10, 10).pack())
    assert watcher.paste("text", 0) == protocol.NO_PASTE_MODE
    assert kept.typed == b"\x1b[1;1R\x1b[9;9R"


def test_the_persons_colours_are_remembered(kept):
    light = b"\x1b]11;rgb:ffff/fafa/f0f0\x07"
    person = kept.start_puppet().person()
    person.send(protocol.INPUT, light)
    person.connection.close()
    until(lambda: not kept.watcher().typing.is_attached)
    kept.say(b"\x1b]11;?\x07")
    kept.gets(light * 2)


def test_a_slow_viewer_stalls_nothing_and_the_keeper_stays_small(kept, gate):
    flood = r"""seq -f "$(printf '\033')[32mline$(printf '\033')[m %g" 200000"""
    keeper = kept.start("sh", "-c", f"read go; {flood}; echo the end; touch flooded; exec cat")
    person, watcher = kept.person(), kept.watcher()
    person.send(protocol.INPUT, b"\r")
    until((gate.workspace / "flooded").exists)
    for viewer in (person, watcher):
        viewer.see("the end")
        assert viewer.redraws > 1
    assert "line 199000" in kept.watcher().emulator.lines()
    assert psutil.Process(keeper.pid).memory_info().rss < 25e6


def test_the_newer_terminal_takes_over_with_its_size(kept):
    kept.start("sh", "-c", "while read line; do stty size; done")
    first, watcher = kept.person(), kept.watcher()
    second = kept.person(Size(90, 20))
    first.next(protocol.REPLACED)
    assert Size.unpack(watcher.next(protocol.RESIZED)) == (90, 20)
    second.send(protocol.INPUT, b"\r")
    second.see("20 90")


def test_a_next_task_is_pasted_as_text_and_keys_wait_for_its_enter(kept, pasting):
    person = kept.person()
    assert pasting.paste("one\r\ntwo\x1b[201~\x03", 0) == b""
    person.send(protocol.INPUT, b"mine\x1b[0n")
    pasted = b"\x1b[200~one\ntwo[201~\x1b[201~\x1b[0n"
    kept.gets(pasted)
    assert kept.link().paste("another", 0) == protocol.BUSY
    pasting.send(protocol.ENTER)
    pasting.next(protocol.ENTERED)
    kept.gets(pasted + b"\rmine")


def test_a_paste_is_declined_after_a_key_but_not_after_the_mouse(kept, pasting):
    person = kept.person()
    person.send(protocol.INPUT, b"a\r\x1b\x1b[<35;3;4M\x1b[I")
    until(lambda: kept.typed)
    assert pasting.paste("text", 2) == protocol.TYPED
    assert kept.watcher().typing == protocol.Typing(3, 2, True, edits=1, edits_at_enter=1)
    assert pasting.paste("\x03 ", 3) == protocol.BAD_TEXT
    assert pasting.paste("text", 3) == b""


@pytest.mark.parametrize("how", ["cancel", "death"])
def test_a_paste_that_is_called_off_gets_no_enter(kept, pasting, how):
    person = kept.person()
    pasting.paste("text", 0)
    person.send(protocol.INPUT, b"mine")
    if how == "cancel":
        pasting.send(protocol.CANCEL)
        pasting.send(protocol.ENTER)
        assert pasting.next(protocol.DECLINED) == protocol.NOT_PASTED
    else:
        pasting.connection.close()
    kept.gets(b"\x1b[200~text\x1b[201~mine")
    assert kept.watcher().typing.edits == 2


def test_bad_frames_cost_only_their_sender(kept):
    kept.start_puppet()
    for bad in (b"A\0\0\0\1x", b"P\0\0\0\2[]", b"P\0\0\0\2{}", b"I\xff\xff\xff\xff"):
        link = kept.link()
        link.connection.sendall(bad)
        assert b"cannot read" in link.next(protocol.REFUSED)
    person = kept.person()
    person.send(b"?", b"from a later version")
    person.send(protocol.INPUT, b"fine")
    kept.gets(b"fine")


def test_what_an_agent_started_is_refused(kept, gate):
    target = kept.start_puppet().keeper

    def said(**variables):
        command = ["-c", CONNECT, target.id]
        return gate.spawn(*command, program=[sys.executable], env=gate.env | variables, stdout=-1).communicate()[0]

    assert b"let in" in said()
    assert b"Only the person" in said(SHELLGATE_MARK=str(marks.new_mark(gate.places.home_id)))
    # Another hosted client's orphan, with no mark.
    kept.start("sh", "-c", '(setsid "$@" &); exec cat', "sh", sys.executable, "-c", CONNECT, target.id)
    kept.watcher().see("Only the person")
