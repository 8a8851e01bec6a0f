"""One `true` under each client: both hooks and the shell, started as that client's settings say.

Masking is on, with 200 values known. A read, which has one hook, is measured too.

The events and wrappers are those that the real clients sent. Two guards that only judge are measured beside it, each if
it is on PATH.
"""

import json
import secrets
import shlex
import shutil
import subprocess
from functools import partial
from itertools import count
from pathlib import Path

from report import ratio
from rig import medians
from starts import bare_python

ROUNDS = 40
CAPTURED = Path(__file__).parents[1] / "tests/captured.json"
HOOK_FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}

KNOWN_VALUES = 200
SOURCE = (Path(__file__).parents[1] / "core/hooks/gate.py").read_text()  # an ordinary file to read


class Road:
    def __init__(self, rig, client):
        rig.cli("setup", client, "--yes")
        self._rig, self._client, self._numbers = rig, client, count()
        self._root = rig.workspace.parent
        self._folder = self._root / "gate/clients" / client
        text = CAPTURED.read_text().replace("/ROOT", str(self._root)).replace("/tmp/claude-", f"{self._root}/claude-")
        captured = json.loads(text)[client]
        self.asks, arguments, self._reports = (step.get("event") or step["shell"] for step in captured["steps"][:3])
        command = self.asks["tool_input"]["command"]
        quoted = shlex.quote(command)
        self._arguments = [word.replace(quoted, "true").replace(command, "true") for word in arguments]
        for event in (self.asks, self._reports):
            event["tool_input"] = {"command": "true"}
        if client == "codex":  # which ends by starting its shell once more
            self._arguments = ["-c", "true"]
        transcript = captured.get("transcript", ())
        (self._root / "transcript.jsonl").write_text("".join(json.dumps(line) + "\n" for line in transcript))

    def run(self):
        use_id = f"call_{next(self._numbers)}"
        self._hook(self.asks | {"tool_use_id": use_id})
        self._shell(use_id)
        self._hook(self._reports | {"tool_use_id": use_id})

    def read(self, text):
        tool, response = {
            "claude-code": ("Read", {"type": "text", "file": {"content": text}}),
            "gemini": ("read_file", {"llmContent": text}),
            "opencode": ("read", {"output": text}),
        }[self._client]
        name = "AfterTool" if self._client == "gemini" else "PostToolUse"
        given = {"file_path": str(self._rig.workspace / "gate.py")}
        self._hook(
            self.asks | {"hook_event_name": name, "tool_name": tool, "tool_input": given, "tool_response": response}
        )

    def _hook(self, event):
        variables = dict.fromkeys(("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"), str(self._rig.workspace))
        if self._client == "opencode":
            words = [self._folder / "shellgate", "hook", "--client", "opencode"]
        else:
            hooks = json.loads((self._root / HOOK_FILES[self._client]).read_text())["hooks"]
            command = hooks[event["hook_event_name"]][0]["hooks"][0]["command"]
            words = ["bash", "--norc", "-c", command]
            if self._client == "claude-code":
                words = ["sh", "-c", shlex.join([str(self._folder / "shell"), command])]
        self.start(words, json.dumps(event), **variables)

    def _shell(self, use_id):
        if self._client == "claude-code":
            self.start([self._folder / "shell", *self._arguments], CLAUDE_CODE_SESSION_ID=self.asks["session_id"])
        elif self._client == "opencode":
            self.start([self._folder / "bash", *self._arguments])
        else:
            variables = {"BASH_ENV": str(self._folder / "start.bash"), "CODEX_TOOL_CALL_ID": use_id, "GEMINI_CLI": "1"}
            self.start(["bash", *self._arguments], **variables)

    def start(self, words, given="", **variables):
        options = {"cwd": self._rig.workspace, "env": self._rig.env | variables, "capture_output": True, "text": True}
        done = subprocess.run(words, input=given, **options)
        assert done.returncode == 0, done


def measure(rig, client, label=""):
    road = Road(rig, client)
    road.run()
    ratio(f"`true` under {client}{label}", *medians(road.run, bare_python, rounds=ROUNDS), "Python", 4)
    arrivals = json.loads(next((rig.workspace.parent / "gate/state").glob("arrivals-*")).read_text())
    assert arrivals["clients"][client]["last"] == "agreed"
    return road


def road(rig):
    values = "".join(f"TOKEN_{number}={secrets.token_urlsafe(30)}\n" for number in range(KNOWN_VALUES))
    (rig.workspace / ".env").write_text(values)
    (rig.workspace / "gate.py").write_text(SOURCE)
    assert rig.cli("secrets").stdout.count(b"TOKEN_") >= KNOWN_VALUES
    for client in ("claude-code", "codex", "gemini", "opencode"):
        measured = measure(rig, client)
        if client != "codex":  # which reads by commands
            taken = medians(partial(measured.read, SOURCE), bare_python, rounds=ROUNDS)
            ratio(f"a read under {client}", *taken, "Python", 2)
    claude = Road(rig, "claude-code")
    for program in ("nah", "cc-safety-net"):
        if not shutil.which(program):
            print(f"{program} is not on PATH")
            continue
        words = [program, "hook", "--claude-code"] if program == "cc-safety-net" else ["sh", "-c", _nah_hook(rig)]
        taken = medians(lambda words=words: claude.start(words, json.dumps(claude.asks)), bare_python, rounds=ROUNDS)
        ratio(f"{program}'s one hook", *taken, "Python")


def _nah_hook(rig):
    """As its own installer writes it, in the scratch home."""
    subprocess.run(["nah", "install", "claude"], env=rig.env, capture_output=True, check=True)
    groups = json.loads((rig.workspace.parent / HOOK_FILES["claude-code"]).read_text())["hooks"]["PreToolUse"]
    return next(hook["command"] for group in groups for hook in group["hooks"] if "nah" in hook["command"])
