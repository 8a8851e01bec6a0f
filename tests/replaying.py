"""Replays what the four real clients sent after `setup`: their hook events, and the arguments for their shell."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from harness import PATIENCE, PROGRAM
from shellgate.core.adapters import NAMES

CAPTURED = Path(__file__).with_name("captured.json").read_text()
WRITTEN = 'echo "it\'s" | cat; (exit 3)'
RISK = "chmod -R u+w .; "
each_client = pytest.mark.parametrize("client", NAMES)
# Stands in for a client's process: it runs each program that it is sent.
_CLIENT = """
import json, subprocess, sys
for words, text in map(json.loads, sys.stdin):
    print(subprocess.run(words, input=text, text=True, capture_output=True).returncode, flush=True)
"""


class Replay:
    def __init__(self, gate, client, before=""):
        """`before` goes in front of the captured command, wherever that stands."""
        self.gate, self.client = gate, client
        text = CAPTURED.replace("/ROOT", str(gate.root)).replace('echo \\"it', f'{before}echo \\"it')
        captured = json.loads(text.replace("/tmp/claude-", f"{gate.root}/claude-"))[client]
        self.asks, shell, self.reports, self.asks_to_edit, self.reports_edit = (
            step.get("event") or step["shell"] for step in captured["steps"]
        )
        self.arguments, self.zsh_wrapper = shell, captured.get("zshWrapper")
        self.transcript = gate.root / "transcript.jsonl"
        self.transcript.write_text("".join(json.dumps(line) + "\n" for line in captured.get("transcript", ())))
        self.link = gate.home / "clients" / client / ("shell" if client == "claude-code" else "bash")
        self.launcher = self.link.with_name("shellgate")
        if not self.link.exists():
            gate.json("setup", client, "--yes")
        gate.fork_daemon()

    def start(self, event):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        hook = self.gate.spawn("hook", "--client", self.client, program=[self.launcher], **pipes)
        with hook.stdin:
            hook.stdin.write(json.dumps(event).encode())
        return hook

    def decision(self, hook):
        if hook.wait(PATIENCE) == 2:
            return "deny", hook.stderr.read().decode()
        assert hook.returncode == 0
        said = json.loads(hook.stdout.read() or "{}").get("hookSpecificOutput", {})
        return said.get("permissionDecision"), said.get("permissionDecisionReason")

    def hook(self, event):
        return self.decision(self.start(event))

    def approve(self):
        waiting = self.start(self.asks)
        self.gate.json("approve", self.gate.card()["callId"])
        return self.decision(waiting)

    def shell(self, *through, **variables):
        ids = {"CODEX_TOOL_CALL_ID": "call_0", "CLAUDE_CODE_SESSION_ID": self.asks["session_id"]}
        env = {**self.gate.env, **ids, **variables}
        del env["SHELLGATE_HOME"]  # the link knows it
        words = [*through, self.link, *self.arguments]
        return subprocess.run(words, cwd=self.gate.workspace, env=env, input="", capture_output=True, text=True)

    def events(self):
        lines = self.gate.audit()
        assert len({line["callId"] for line in lines}) == 1
        return [line["event"] for line in lines]


class Session:
    """One session of Claude Code, as its hooks tell of it. Each method returns once the daemon has the event.

    Its process is the test's own, unless `apart` gives it one that `kill` can end.
    """

    def __init__(self, gate, session_id="one", *, apart=False):
        self.gate, self.id = gate, session_id
        self.transcript = gate.root / f"{session_id}.jsonl"
        self.transcript.touch()
        self.process = None
        if apart:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            self.process = gate.spawn("-c", _CLIENT, "claude", program=[sys.executable], **pipes)
        gate.json("secrets")  # which starts the daemon

    def send(self, name, **fields):
        common = {"session_id": self.id, "cwd": str(self.gate.workspace), "transcript_path": str(self.transcript)}
        event = json.dumps({"hook_event_name": name, **common, **fields})
        return self.start_program("hook", "--client", "claude-code", text=event)

    def start_program(self, *words, text=""):
        """Runs shellgate as the client's child, and gives its exit code."""
        if not self.process:
            options = {"cwd": self.gate.workspace, "env": self.gate.env, "capture_output": True, "text": True}
            return subprocess.run([PROGRAM, *words], input=text, **options).returncode
        print(json.dumps([[PROGRAM, *words], text]), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def start(self, source="startup"):
        self.send("SessionStart", source=source)

    def prompt(self, text):
        self.send("UserPromptSubmit", prompt=text)

    def run(self, command):
        """One step: the hook asks, the command runs, and the hook reports."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        assert self.send("PreToolUse", **call) == 0
        done = subprocess.run(["bash", "-c", command], cwd=self.gate.workspace, capture_output=True, text=True)
        if done.returncode:
            self.send("PostToolUseFailure", **call, error=f"Exit code {done.returncode}\n{done.stdout}{done.stderr}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": done.stdout})

    def dialog(self, command):
        self.send("PermissionRequest", tool_name="Bash", tool_input={"command": command})

    def stop(self, reply="Done."):
        self.send("Stop", last_assistant_message=reply)

    def end(self, reason="prompt_input_exit"):
        self.send("SessionEnd", reason=reason)

    def turn(self, prompt, *commands, reply="Done."):
        self.prompt(prompt)
        for command in commands:
            self.run(command)
        self.stop(reply)

    def kill(self):
        self.process.kill()
        self.process.wait()


def lay_out_released_set_up(gate, scope):
    """The files that `setup` wrote for all four clients in release 783832c."""
    text = (Path(__file__).with_name("released") / f"setup-{scope}.json").read_text()
    files = json.loads(text.replace("/ROOT", str(gate.root)).replace("/PROGRAM", PROGRAM))
    for name, content in files.items():
        path = gate.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content == PROGRAM:
            path.symlink_to(PROGRAM)
        else:
            path.write_text(content)
    gate.places.make()
