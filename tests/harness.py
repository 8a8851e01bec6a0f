"""A real shellgate in a temp folder, driven from outside as its users drive it."""

import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

import forked
from forking import DAEMON
from shellgate.core.client import launch
from shellgate.core.control.client import NotRunning
from shellgate.core.control.replies import CommandOutput, Done, History, Pending
from shellgate.core.control.requests import GetHistory, GetOutput, GetPending, Subscribe
from shellgate.core.errors import Refusal
from shellgate.core.places import Places
from shellgate.tui.asking import ask

PROGRAM = str(Path(sys.executable).with_name("shellgate"))
NEVER_ASK = '[command]\napprovalMode = "never-ask"\n'
CONFINED = f'{NEVER_ASK}[sandbox]\nmode = "workspace-write"\n'
PATIENCE = 30  # seconds; a bound for a test that has failed, never a measure of speed
# For `Gate.constants`, where a program ignores signals, so that no wait could change the outcome.
SHORT_GRACE = {
    "shellgate.core.shells.stopping.CTRL_C_SECONDS": 0.2,
    "shellgate.core.processes.sweep.GRACE_SECONDS": 0.2,
}


def until(condition, what="the condition"):
    """Waits for `condition` to give something true, and returns that. A long wait asks less often, to spare the CPU."""
    began = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE * 2, f"gave up waiting for {what}"
        time.sleep(min(0.01 + waited / 8, 0.25))
    return found


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Answer(dict):
    """A result's `structuredContent`, with its text and `isError` beside it."""

    def __init__(self, result):
        super().__init__(result.get("structuredContent") or {})
        self.content = result["content"]
        self.text = "\n".join(part.get("text", "") for part in self.content)
        self.is_error = result.get("isError", False)

    @property
    def out(self):
        return self["output"].rstrip("\n")


class Agent:
    """An MCP client on `shellgate mcp`."""

    def __init__(self, gate, name, options, handshake, cwd=None):
        self.process = gate.relay(*options, cwd=cwd)
        self.notifications = []
        self._ids = count(1)
        self._replies = defaultdict(queue.Queue)
        self._lock = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        if handshake:
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}
            assert "result" in self.reply(self.request("initialize", hello))
            self.notify("notifications/initialized")

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def notify(self, method, params=None):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}}).encode())

    def request(self, method, params=None):
        request_id = next(self._ids)
        self.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}).encode())
        return request_id

    def reply(self, request_id):
        """The whole JSON-RPC reply. An error with no id is under None."""
        return self._queue(request_id).get(timeout=PATIENCE * 2)

    def begin(self, tool, /, **arguments):
        """Sends a call and does not wait. `finish` takes what this returns."""
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def finish(self, request_id):
        reply = self.reply(request_id)
        assert "result" in reply, reply
        return Answer(reply["result"])

    def call(self, tool, /, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def run(self, command, **arguments):
        return self.call("execute_shell_command_code", command=command, **arguments)

    def send(self, shell, text=None, **arguments):
        typed = {} if text is None else {"input": text}
        return self.call("send_input_to_shell", shellId=shell, **{"waitTimeMs": PATIENCE * 1000, **typed, **arguments})

    def read(self, shell, **arguments):
        return self.call("terminal_session", action="read", session_id=shell, **arguments)

    def shells(self):
        return {shell["shellId"]: shell for shell in self.call("list_active_shells")["shells"]}

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)

    def _queue(self, request_id):
        with self._lock:
            return self._replies[request_id]

    def _read(self):
        with self.process.stdout as lines:
            for message in map(json.loads, lines):
                if "method" in message:
                    self.notifications.append(message)
                else:
                    self._queue(message.get("id")).put(message)


class Gate:
    """A workspace, a HOME and a SHELLGATE_HOME of its own. The daemon starts when something first needs it.

    `agent`, `cli` and `json` fork their process, and so does the daemon that one of them starts. They start the real
    program instead if `forks` is false, or `program`, `env` or an option asks for what a fork cannot give.
    `constants` has other numbers, such as `SHORT_GRACE`, for the processes that are forked from then on.
    """

    def __init__(self, root, config="", *, forks=True):
        self.forks, self.constants = forks, {}
        self.root = root.resolve()
        self.workspace, self.user_home, self.home = (self.root / name for name in ("project", "user", "gate"))
        for folder in (self.workspace, self.user_home, self.home):
            folder.mkdir(exist_ok=True)
        self.env = {
            "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
            "HOME": str(self.user_home),
            "SHELLGATE_HOME": str(self.home),
            "SHELL": "/bin/sh",
            "LANG": forked.LANG,
            "TERM": "xterm-256color",
        }
        self.program = [PROGRAM]
        self._processes = []
        self.configure(config)

    @property
    def places(self):
        return Places(self.workspace, self.home)

    def configure(self, text):
        (self.home / "config.new").write_text(text)
        (self.home / "config.new").replace(self.home / "config.toml")

    def import_first_from(self, folder, start_up=""):
        """For the daemon too, which is started so that it ignores PYTHONPATH. `start_up` runs in each Python."""
        python = folder / "python"
        python.write_text(f'#!/bin/sh\n[ "$1" = -EP ] && shift\nexec {sys.executable} -P "$@"\n')
        python.chmod(0o700)
        (folder / "sitecustomize.py").write_text(f"import sys\nsys.executable = {str(python)!r}\n{start_up}")
        self.env["PYTHONPATH"] = str(folder)

    def past_the_policy(self, text):
        """A command that runs `text` where the policy cannot read it, to test what stands behind the policy."""
        (self.workspace / "task.txt").write_text(text)
        (self.workspace / "task.sh").write_text(f'eval "$(cat {self.workspace}/task.txt)"')
        return "sh task.sh"

    def agent(self, name="tester", *options, handshake=True, cwd=None):
        return Agent(self, name, options, handshake, cwd)

    def fork_daemon(self):
        """Spares a real program the daemon's slow start. Does nothing where the gate cannot fork."""
        if self._can_fork():
            words = self._forked(DAEMON, self.workspace, self.home, "--detach")
            done = forked.run(words, "/", self.env, PATIENCE * 2)
            assert done.returncode in (0, launch.ALREADY_RUNNING), done.stderr

    def relay(self, *options, cwd=None):
        """`shellgate mcp` on pipes."""
        cwd = cwd or self.workspace
        if not self._can_fork():
            return self.spawn("mcp", *options, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._processes.append(forked.Process(self._forked(PROGRAM, "mcp", *options), cwd, self.env))
        return self._processes[-1]

    def spawn(self, *words, program=None, **options):
        """Always the real program."""
        options = {"cwd": self.workspace, "env": self.env, **options}
        self._processes.append(subprocess.Popen([*(program or self.program), *words], **options))
        return self._processes[-1]

    def cli(self, *words, **options):
        if self._can_fork() and not options and "serve" not in words:  # which replaces itself with a new Python
            return forked.run(self._forked(PROGRAM, *words), self.workspace, self.env, PATIENCE * 2)
        options = {"cwd": self.workspace, "env": self.env, "timeout": PATIENCE * 2, **options}
        return subprocess.run([*self.program, *words], capture_output=True, text=True, **options)

    def json(self, *words):
        done = self.cli(*words, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def pending(self):
        """The cards that `shellgate pending` prints, straight from the control socket."""
        with ThreadPoolExecutor(1) as thread:  # this one may run an event loop already, as under Playwright
            try:
                cards = thread.submit(ask, self.places, GetPending(), Pending).result().cards
            except NotRunning:
                return []
        return [card.model_dump(mode="json") for card in cards]

    def card(self):
        """Waits for a call to ask."""
        return until(self.pending, "a card")[-1]

    def watch(self):
        """What an open dashboard is to the daemon: a control connection that has subscribed."""
        self.json("call", "list_active_shells")
        link = socket.socket(socket.AF_UNIX)
        link.connect(str(self.places.control_socket))
        link.sendall(Subscribe().encode())
        link.recv(1, socket.MSG_PEEK)
        return link

    def ask(self, request, expected=Done):
        return ask(self.places, request, expected)

    def shown(self, shell_id):
        """The output of the last command that the dashboard lists there. None if there is none."""
        with suppress(Refusal):
            last = self.ask(GetHistory(shell_id=shell_id), History).commands[-1]
            return self.ask(GetOutput(shell_id=shell_id, call_id=last.call_id), CommandOutput).text

    def audit(self, **wanted):
        lines = [json.loads(line) for line in self.cli("audit", "--json").stdout.splitlines()]
        return [line for line in lines if wanted.items() <= line.items()]

    def log(self):
        return "".join(path.read_text() for path in sorted(self.places.logs.glob("gateway-*.log")))

    def daemon_pid(self):
        return int(self.places.state_file("daemon", ".lock").read_text())

    def kill_daemon(self, number=signal.SIGKILL):
        assert launch.is_running(self.places)
        os.kill(self.daemon_pid(), number)
        until(lambda: not launch.is_running(self.places), "the daemon's end")

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        if launch.is_running(self.places):
            self.kill_daemon(signal.SIGTERM)
        for path in (self.places.tool_socket, self.places.control_socket):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.places.temp, ignore_errors=True)

    def _can_fork(self):
        return self.forks and [*self.program] == [PROGRAM] and forked.suits(self.env)

    def _forked(self, *words):
        return [*(f"{name}={value}" for name, value in self.constants.items()), *words]
