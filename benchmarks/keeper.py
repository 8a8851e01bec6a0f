"""A hosted agent's terminal: a key's echo beside tmux's, and the keeper's memory."""

import os
import select
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pexpect
import psutil
from report import limit, ratio
from rig import PROGRAM, seconds

from shellgate.core.keeper import launch
from shellgate.core.places import Places
from shellgate.tui.hosting import start_stand_in

ECHO = "stty raw -echo; printf ready; exec cat"
FLOOD = r"""seq -f "$(printf '\033')[32mline$(printf '\033')[m %g" 1000000; echo flooded; exec cat"""
QUIET_SECONDS = 0.015  # between keys, so that each finds every process asleep, as a person's does


def hosted(rig):
    rig.env["TERM"] = "xterm-256color"
    rig.env.pop("TMUX", None)
    rig.client()  # which starts the daemon in the rig's environment
    places = Places(rig.workspace.resolve(), Path(rig.env["SHELLGATE_HOME"]).resolve())
    tmux = ["tmux", "-f", "/dev/null", "-S", str(rig.workspace.parent / "tmux")]
    with ExitStack() as closing:

        def keep(name, script):
            """As `run` does, so the daemon watches it. Gives the keeper's pid."""
            agent = start_stand_in(places, "claude-code", name, ["sh", "-c", script], rig.env)
            closing.callback(launch.end, places, agent.keeper)
            return launch.pid_of(places, agent.keeper)

        def terminal(text, program, *arguments):
            child = pexpect.spawn(program, list(arguments), cwd=rig.workspace, env=rig.env, dimensions=(40, 120))
            closing.callback(child.close)
            child.expect_exact(text, timeout=120, searchwindowsize=1 << 16)
            return child.child_fd

        keep("echo", ECHO)
        ours = terminal("ready", PROGRAM, "attach", "echo")
        closing.callback(subprocess.run, [*tmux, "kill-server"], capture_output=True)
        theirs = terminal("ready", *tmux, "new-session", ECHO)
        times = [(_echo_seconds(ours), _echo_seconds(theirs)) for _ in range(200)]
        taken, floor = map(statistics.median, zip(*times, strict=True))
        ratio("a key's echo, attached to an agent", taken, floor, "tmux", 3)

        flooded = keep("flood", FLOOD)
        for _ in range(2):  # during the flood, and for a redraw with all its scrollback
            terminal("flooded", PROGRAM, "attach", "flood")
        limit("a keeper's memory after a flood", psutil.Process(flooded).memory_info().rss / 1e6, "MB", 25)


def _echo_seconds(terminal):
    def echo():
        os.write(terminal, b"~")
        while b"~" not in os.read(terminal, 1 << 16):
            pass

    while select.select([terminal], [], [], QUIET_SECONDS)[0]:
        os.read(terminal, 1 << 16)
    return seconds(echo)
