"""A scratch daemon, a lean MCP client, and the floors that results are measured against."""

import json
import os
import pty
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("shellgate"))


class Rig:
    def __init__(self, root):
        self.workspace = root / "project"
        self.workspace.mkdir()
        # Without the variables that would lead `setup` to a real client's files.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.search("CLAUDE|CODEX|GEMINI|OPENCODE|XDG_", name)
        }
        self.env = {**inherited, "HOME": str(root), "SHELLGATE_HOME": str(root / "gate"), "SHELL": "/bin/sh"}
        self.clients = []

    def cli(self, *words):
        return subprocess.run([PROGRAM, *words], cwd=self.workspace, env=self.env, capture_output=True, check=True)

    def configure(self, text):
        home = Path(self.env["SHELLGATE_HOME"])
        home.mkdir(mode=0o700, exist_ok=True)
        (home / "config.toml").write_text(text)

    def client(self):
        self.clients.append(Client(self))
        return self.clients[-1]

    def daemon(self):
        return psutil.Process(json.loads(self.cli("status", "--json").stdout)["pid"])


class Client:
    def __init__(self, rig, peer=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL if peer else None}
        self.process = subprocess.Popen([peer] if peer else [PROGRAM, "mcp"], cwd=rig.workspace, env=rig.env, **pipes)
        info = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info})
        self._write(method="notifications/initialized")

    def request(self, method, params):
        self._write(id=1, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool, /, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})["structuredContent"]

    def data(self, tool, /, **arguments):
        """For a server that may give its result only as JSON text."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        return result.get("structuredContent") or json.loads(result["content"][0]["text"])

    def close(self):
        self.process.communicate()

    def run(self, command, **arguments):
        return self.call("execute_shell_command_code", command=command, **arguments)

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


@contextmanager
def scratch_rig():
    with tempfile.TemporaryDirectory() as root:
        rig = Rig(Path(root))
        try:
            yield rig
        finally:
            for client in rig.clients:
                client.close()
            rig.cli("stop")


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(*actions, rounds, batch=1):
    """The median time of each action. They take turns, so that a busy moment slows them all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            taken.extend(seconds(action) for _ in range(batch))
    return [statistics.median(taken) for taken in times]


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


def spawn():
    """The floor for one command."""
    subprocess.run(["bash", "-c", "echo hi"], capture_output=True)


def drain(command):
    """The floor for a flood: the command on a PTY that is read as fast as possible, keeping nothing."""
    master, slave = pty.openpty()
    process = subprocess.Popen(["bash", "-c", command], stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    with suppress(OSError):
        while os.read(master, 1 << 16):
            pass
    os.close(master)
    process.wait()
