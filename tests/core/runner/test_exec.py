"""`shellgate exec -c` beside `bash -c`."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from harness import PATIENCE, PROGRAM, is_alive, until
from shellgate.core.control.requests import StopCommand
from tmux import Tmux
from window import Window

ASKS = "chmod -R u+w . && touch ran"
WAIT = "until [ -e go ]; do sleep 0.02; done"
CONSOLE = "exec:cli"
LIKE_BASH = r"""
printf 'a\0\377\r\n\033[1m'; printf '\376' >&2; cat; nosuch
env -u _ | sort; echo $0 $- $#; umask; ulimit -n; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd
yes | head -1; echo ${PIPESTATUS[0]}; seq 200000; exit 7"""


def start(gate, command, **options):
    gate.fork_daemon()
    return gate.spawn("exec", "-c", command, **{"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options})


def outcome(process, given=None):
    return *process.communicate(given, PATIENCE), process.returncode


def ending(gate):
    line = until(lambda: gate.audit(event="finished"))[-1]
    return line["status"], line["exitCode"]


@pytest.mark.parametrize(
    ("command", "redirections"),
    [
        (LIKE_BASH, ""),
        ("for n in $(seq 300); do echo o$n; echo e$n >&2; done", "2>&1"),
        ("echo x; cat; echo y >&3", "3>&2 >&- <&-"),
        ("kill -USR1 $$", ""),
        (os.fsdecode(b"echo \xff"), ""),
    ],
    ids=["bytes", "order", "closed", "signal", "not UTF-8"],
)
def test_it_is_bash(shared_gate, command, redirections):
    shared_gate.fork_daemon()
    env = {**shared_gate.env, "LANG": "C", "ODD": os.fsdecode(b"\xff=\n")}

    def run(*program):
        words = ["bash", "-c", f'trap "" HUP; exec "$@" {redirections}', "-", *program, "-c", command]
        options = {"cwd": shared_gate.workspace, "env": env, "stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
        return outcome(subprocess.Popen(words, **options), b"in\xfd")

    assert run(PROGRAM, "exec") == run("bash")


def test_what_is_not_allowed_is_126_with_the_reason(gate):
    gate.configure('[command]\ndenyRules = ["make deploy"]\n')
    _, said, code = outcome(start(gate, "touch ran; make deploy"))
    assert (b"deny rule `make deploy`" in said, code) == (True, 126)
    waiting = start(gate, ASKS)
    gate.json("reject", gate.card()["callId"], "--reason", "Not today")
    _, said, code = outcome(waiting)
    assert (b"Not today" in said, code) == (True, 126)
    waiting = start(gate, ASKS)
    gate.card()
    waiting.kill()
    until(lambda: gate.audit(event="withdrawn"))
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    assert outcome(start(gate, ASKS))[2] == 126
    assert gate.cli("exec", "-c", '"$@"', "-", "make", "deploy").returncode == 126
    assert not (gate.workspace / "ran").exists()


def test_nothing_runs_without_a_daemon(gate):
    gate.configure("not toml")
    done = gate.cli("exec", "-c", "touch ran", stdin=subprocess.DEVNULL)
    assert (done.returncode, "cannot be reached" in done.stderr, "config.toml" in done.stderr) == (126, True, True)
    assert not (gate.workspace / "ran").exists()


def test_it_is_approved_shown_and_stopped(gate):
    running = start(gate, f"{ASKS}; setsid sleep 600 & echo $!; wait", env={**gate.env, "OPENCODE": "1"})
    gate.json("approve", call_id := gate.card()["callId"])
    pid = running.stdout.readline().decode()
    until(lambda: gate.shown("exec:opencode") == pid)
    gate.ask(StopCommand(shell_id="exec:opencode", call_id=call_id))
    assert outcome(running)[1:] == (b"shellgate: a person stopped this command.\n", -signal.SIGTERM)
    until(lambda: not is_alive(pid))
    assert ending(gate) == ("stopped", 143)
    assert [line["event"] for line in gate.audit()] == ["preflight", "challenge", "approved", "finished"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("is_watched", [False, True])
def test_a_signal_arrives_once(gate, send, is_watched):
    script = """import signal as s
s.pthread_sigmask(s.SIG_BLOCK, both := {s.SIGINT, s.SIGUSR1})
print(flush=True)
while (n := s.sigwait(both)) == s.SIGINT: print('int', flush=True)"""
    dashboard = gate.watch() if is_watched else None
    running = start(gate, f'exec {sys.executable} -c "{script}"', start_new_session=True)
    running.stdout.readline()
    send(running.pid, signal.SIGINT)
    assert running.stdout.readline() == b"int\n"
    running.send_signal(signal.SIGUSR1)
    assert (running.stdout.read(), running.wait(PATIENCE)) == (b"", 0)
    if dashboard:
        dashboard.close()


@pytest.mark.parametrize(("send", "code"), [(os.kill, 137), (os.killpg, None)])
def test_a_killed_exec_takes_the_command_along(gate, send, code):
    running = start(gate, "echo $$; exec sleep 600", start_new_session=True)
    pid = running.stdout.readline()
    send(running.pid, signal.SIGKILL)
    until(lambda: not is_alive(pid))
    assert ending(gate) == ("stopped", code)


def test_a_server_outlives_it_and_can_still_print(gate):
    running = start(gate, f"({WAIT}; echo late; touch lived) & echo early")
    assert running.wait(PATIENCE) == 0
    assert ending(gate) == ("completed", 0)
    (gate.workspace / "go").touch()
    assert running.stdout.read() == b"early\nlate\n"
    assert (gate.workspace / "lived").exists()


def test_a_reader_that_leaves_breaks_the_pipe(gate):
    running = start(gate, "yes")
    running.stdout.close()
    assert running.wait(PATIENCE) == -signal.SIGPIPE


@pytest.mark.parametrize("trouble", ["paused", "killed", "stopped"])
def test_the_daemon_never_holds_up_a_command(gate, trouble):
    running = start(gate, f"echo; {WAIT}; head -c 9000000 /dev/zero | tr '\\0' x; exit 3")
    running.stdout.readline()
    if trouble == "stopped":
        gate.json("stop")
    else:
        os.kill(gate.daemon_pid(), signal.SIGSTOP if trouble == "paused" else signal.SIGKILL)
    (gate.workspace / "go").touch()
    printed = running.stdout.read()
    assert (len(printed), running.wait(PATIENCE)) == (9_000_000, 3)
    if trouble == "paused":
        os.kill(gate.daemon_pid(), signal.SIGCONT)
        assert ending(gate) == ("completed", 3)
        assert "bytes came too fast" in "".join(file.read_text() for file in gate.places.outputs.iterdir())


def test_its_command_cannot_decide(gate):
    _, said, code = outcome(start(gate, f"env -i SHELLGATE_HOME={gate.home} {PROGRAM} pending"))
    assert (code, b"cannot control shellgate" in said) == (1, True)


def test_a_callers_terminal_stays_a_terminal(gate):
    gate.fork_daemon()
    inner = "test -t 0 -a -t 1 -a -t 2 && stty size; read -p 'Name: ' name; stty size; echo hi $name; sleep 600"
    script = 'trap : INT; before=$(stty -g); "$@"; echo ended $?; [ "$before" = "$(stty -g)" ] && echo restored; cat'
    window = Window(gate, "exec", "-c", inner, script=script)
    try:
        window.see("36 120", "Name:")
        window.resize(100, 30)
        window.type("Ada\r")
        window.see("30 100", "hi Ada")
        until(lambda: "hi Ada" in gate.shown(CONSOLE))
        window.type("\x03")
        window.see("ended 130", "restored")
    finally:
        window.close()


def test_a_password_is_typed_in_the_dashboard(gate):
    gate.fork_daemon()
    dashboard = Tmux(gate)
    try:
        dashboard.see("Approvals")
        running = start(gate, f"{sys.executable} -c 'import getpass; print(getpass.getpass()[::-1])'; test ! -t 1")
        dashboard.see("Password:", "password")
        dashboard.press("Enter")
        dashboard.see("ctrl+]")
        dashboard.type("sesame\r")
        assert outcome(running) == (b"emases\n", b"", 0)
        dashboard.lose("ctrl+]")
        assert "sesame" not in gate.shown(CONSOLE) + gate.log()
    finally:
        dashboard.close()


def test_it_imports_the_standard_library_only(gate):
    gate.fork_daemon()
    done = gate.cli("exec", "-c", "true", env={**gate.env, "PYTHONPROFILEIMPORTTIME": "1"}, input="")
    names = [line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()]
    assert {*names[names.index("site") :]} - sys.stdlib_module_names == {"shellgate"}


def test_output_that_cannot_be_written_is_a_failure(gate):
    with open("/dev/full", "wb") as full:
        _, said, code = outcome(start(gate, "echo hi", stdout=full))
    assert (said, code) == (b"shellgate: write error: No space left on device\n", 1)


def test_a_signal_after_the_end_is_harmless(gate):
    running = start(gate, f"echo $PPID; {WAIT}")
    pump = running.stdout.readline()
    running.send_signal(signal.SIGSTOP)
    (gate.workspace / "go").touch()
    until(lambda: not is_alive(pump))
    running.send_signal(signal.SIGCONT)
    assert running.wait(PATIENCE) == 0


def test_a_daemon_that_does_not_answer_runs_nothing(gate):
    gate.fork_daemon()
    gate.constants = {"shellgate.core.runner.start.RECEIPT_SECONDS": 0.2}
    os.kill(gate.daemon_pid(), signal.SIGSTOP)
    done = gate.cli("exec", "-c", "touch ran")
    os.kill(gate.daemon_pid(), signal.SIGCONT)
    assert (done.returncode, "does not answer" in done.stderr) == (126, True)


def test_it_is_a_job_like_any_other(gate):
    gate.fork_daemon()
    window = Window(gate, script="PS1='> ' exec bash --norc -b -i")
    try:
        window.type(f"shellgate exec -c 'echo on$((1)); {WAIT}; echo on$((2)); read x; echo got $x'\r")
        window.see("on1")
        window.type("\x1a")
        window.see("Stopped")
        window.type("bg; touch go\r")
        window.see("on2")
        window.type("jobs; fg\r")
        window.see("Running")
        window.type("it\r")
        window.see("got it")
    finally:
        window.close()
