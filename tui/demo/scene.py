"""Sets the demo up, with a workspace and a shellgate home of its own, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...core.client import launch
from ...core.errors import Refusal
from ...core.places import Places
from ..asking import all_running, stop_daemon
from . import launcher, project
from .client import PROGRAM_NAME, environment_for


@contextmanager
def scratch_scene() -> Iterator[Places]:
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))  # a closed window must clean up too
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch:
        root = Path(scratch).resolve()
        places = Places(root / "orchard", root / "home")
        project.create(places.workspace)
        second = Places(project.second_worktree(places.workspace), places.home)
        with ExitStack() as stack:
            stack.callback(stop_daemon, places)
            stack.callback(stop_daemon, second)
            stack.callback(_stop_other_daemons, places)
            stack.callback(launcher.end_all, places)
            agents = [stack.enter_context(_agent("profiler", second))]
            _crash_in_mid_call(places)
            agents += [stack.enter_context(_agent(name, places)) for name in ("releaser", "builder")]
            for agent in agents:
                _wait_until_ready(agent)
            launcher.host(places, launcher.FIRST_NAME)
            for agent in agents:
                print("go", file=agent.stdin, flush=True)
            yield places


@contextmanager
def _agent(name: str, places: Places) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        [sys.executable, "-Pm", f"{__package__}.agent", PROGRAM_NAME, name],
        cwd=places.workspace,
        env=environment_for(places),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # with its `shellgate mcp` and hooks, which would start a daemon


def _stop_other_daemons(places: Places) -> None:
    """The person may have started agents in new worktrees."""
    for running in all_running(places):
        stop_daemon(running)


def _wait_until_ready(agent: subprocess.Popen[str]) -> None:
    if not (agent.stdout and agent.stdout.readline()):
        raise Refusal("A scripted agent of the demo could not start. `shellgate doctor` may say why.")


def _crash_in_mid_call(places: Places) -> None:
    """So that the Interrupted pane has something true to show, and one agent is gone."""
    with _agent("indexer", places) as agent:
        _wait_until_ready(agent)
        os.killpg(agent.pid, signal.SIGSTOP)  # else it would start the next daemon
        if pid := launch.daemon_pid(places):
            os.kill(pid, signal.SIGKILL)
        while launch.is_running(places):
            time.sleep(0.01)
