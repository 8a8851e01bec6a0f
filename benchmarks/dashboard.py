"""The real dashboard on a PTY of 120 by 36, read as fast as a terminal could."""

import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import psutil
from ptyprocess import PtyProcess
from rig import PROGRAM, p95, seconds

from shellgate.tui.demo.client import PROGRAM_NAME

PATIENCE_SECONDS = 30
KEYS, KEY_GAP_SECONDS = 100, 0.083
FLOOD, FLOOD_ROUNDS = "yes | head -n 3000000", 7
IDLE_SECONDS = 10
AGENTS = 20
SESSIONS, STEPS = 10, 10_000
BUSY_AGENT = Path(__file__).with_name("busy_agent.py")
UP, DOWN, SELECTED = "\x1b[A", "\x1b[B", "▌"


class Window:
    def __init__(self, rig):
        env = {**rig.env, "TERM": "xterm-256color"}
        self.pty = PtyProcess.spawn([PROGRAM], cwd=rig.workspace, env=env, dimensions=(36, 120))
        self._wanted, self._drawn, self._seen = b"", b"", threading.Event()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def press(self, key, effect):
        """Returns when `effect` has been drawn."""
        self._seen.clear()
        self._drawn, self._wanted = b"", effect.encode()
        os.write(self.pty.fd, key.encode())
        assert self._seen.wait(PATIENCE_SECONDS), f"{effect!r} was never drawn"

    def close(self):
        self.pty.kill(signal.SIGKILL)
        self._reader.join()
        self.pty.close()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.pty.fd, 1 << 16):
                if self._wanted:
                    self._drawn += data
                    if self._wanted in self._drawn:
                        self._wanted = b""
                        self._seen.set()


@contextmanager
def dashboard(rig, first_text="bench"):
    """By default it waits for the client's name, beside its shell."""
    window = Window(rig)
    try:
        window.press("", first_text)
        time.sleep(0.5)
        yield window
    finally:
        window.close()


def _add_agents(rig):
    for _ in range(AGENTS - 1):
        rig.client().run("echo hi")


@contextmanager
def _busy_agents(rig):
    """Ten sessions, which have left 10,000 steps in 100 turns."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        for number in range(SESSIONS):
            words = [sys.executable, BUSY_AGENT, PROGRAM_NAME, f"notes-{number}.txt", str(STEPS // SESSIONS)]
            agent = stack.enter_context(subprocess.Popen(words, cwd=rig.workspace, env=rig.env, **pipes))
            assert agent.stdout.readline(), "an agent has failed"
        yield


def key_milliseconds(rig):
    """For each screen, the 95th percentile from a key to its effect, while `yes` runs in the shell in view."""
    with _busy_agents(rig):
        rig.client().run("yes", background=True)
        with dashboard(rig, "While you were away") as window:
            window.press("\x1b", "They are done.")  # hides that
            taken = {"board": _p95_of(window, [("4", "log/audit"), ("1", "history")])}  # lays out every pane anew
            window.press("e", "rename")
            taken["agents"] = _p95_of(window, [(DOWN, SELECTED), (UP, SELECTED)])
            window.press("\x1b", "history")
            window.press("T", "quiet steps")
            taken["timeline"] = _p95_of(window, [(UP, SELECTED)] * 25 + [(DOWN, SELECTED)] * 25)
    return taken


def _p95_of(window, presses):
    time.sleep(0.5)
    taken = []
    for key, effect in islice(cycle(presses), KEYS):
        time.sleep(KEY_GAP_SECONDS)
        taken.append(seconds(partial(window.press, key, effect)))
    return p95(taken) * 1000


def flood_seconds(rig):
    """The median time of a flood with a dashboard on it, and with none. They take turns."""
    _add_agents(rig)
    client, watched, alone = rig.client(), [], []

    def flood():
        assert client.run(FLOOD, timeoutMs=PATIENCE_SECONDS * 1000)["exitCode"] == 0

    flood()
    for _ in range(FLOOD_ROUNDS):
        alone.append(seconds(flood))
        with dashboard(rig):
            watched.append(seconds(flood))
    return statistics.median(watched), statistics.median(alone)


def idle_percent(rig):
    """Of one core, for a dashboard that shows an idle shell."""
    _add_agents(rig)
    rig.client().run("echo hi")
    with dashboard(rig) as window:
        process = psutil.Process(window.pty.pid)
        time.sleep(1)
        return process.cpu_percent(IDLE_SECONDS)
