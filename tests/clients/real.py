"""The four real clients, each pointed at a scripted model, with a made-up key and the test's own home."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from harness import until
from tmux import Tmux

INSTALLED = Path(sys.prefix) / "clients/node_modules/.bin"
KEY = "made-up-key-for-a-scripted-model"
RUN_SECONDS = 150
DIALOG_SECONDS = 1.0


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class RealClient:
    def __init__(self, gate, model):
        self.gate, self.model, self.home = gate, model, gate.user_home
        gate.env |= {"PATH": f"{INSTALLED}:{gate.env['PATH']}", "SHELL": "/bin/bash"}
        gate.env["SHLVL"] = "1"  # as from a terminal. Without it, bash reads no BASH_ENV in Codex's sandbox
        self.env, self.options = self.prepare(), []

    def set_up(self):
        done = self.gate.cli("setup", self.name, "--yes")
        assert done.returncode == 0, done.stderr

    def open(self, *steps):
        """The client's own screen, as a person has it."""
        self.model.play(steps)
        self.gate.env |= self.env
        return Tmux(self.gate, *self.interactive, *self.options, program=INSTALLED / self.command[0])

    def open_again(self, *words):
        """Another terminal, with no questions left to answer."""
        return Tmux(self.gate, *words, *self.options, program=INSTALLED / self.command[0])

    def until(self, condition):
        """A client can take longer to start than one `until` waits."""
        for _ in range(3):
            with suppress(AssertionError):
                return until(condition)
        return until(condition)

    def start(self, *steps):
        self.model.play(steps)
        with (self.gate.root / "client.log").open("w") as log:
            return subprocess.Popen(
                [*self.command, *self.options],
                cwd=self.gate.workspace,
                env={**self.gate.env, **self.env, "PWD": str(self.gate.workspace)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def finish(self, process):
        """What the model was given for each step."""
        process.wait(RUN_SECONDS)
        assert len(self.model.results) == len(self.model.steps), (self.gate.root / "client.log").read_text()
        return self.model.results

    def play(self, *steps):
        return self.finish(self.start(*steps))


def questions(**more):
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
    return {"questions": [{"question": "Which colour?", "header": "Colour", "options": options, **more}]}


class ClaudeCode(RealClient):
    question = "AskUserQuestion", questions(multiSelect=False)
    subagent = "Agent", {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
    resume = ("--resume", "{}")
    name, command = "claude-code", ("claude", "-p", "Go.")
    interactive, cancel = ("Go.",), ["Escape"]

    def prepare(self):
        project = {str(self.gate.workspace): {"hasTrustDialogAccepted": True}}
        keys = {"approved": [KEY[-20:]], "rejected": []}
        write(
            self.home / ".claude.json",
            {"hasCompletedOnboarding": True, "customApiKeyResponses": keys, "projects": project},
        )
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def shell(self, command, timeout_ms=None):
        return "Bash", {"command": command, **({"timeout": timeout_ms} if timeout_ms else {})}

    def write(self, path, text):
        return "Write", {"file_path": str(path), "content": text}

    def ours(self, tool, **arguments):
        return f"mcp__shellgate__{tool}", arguments


class Codex(RealClient):
    question = "request_user_input", questions(id="colour")
    subagent = "multi_agent_v1.spawn_agent", {"message": "Look around."}
    resume = ("resume", "{}")
    name, command = "codex", ("codex", "exec", "Go.")
    interactive, cancel = ("Go.",), ["Escape"]

    def set_up(self):
        super().set_up()
        self.trust_hooks()

    def open(self, *steps):
        screen = super().open(*steps)
        self.keep_the_model(screen)
        return screen

    def keep_the_model(self, screen):
        """Codex drops a key that comes right after a dialog has opened."""
        screen.see("Use existing model")
        time.sleep(DIALOG_SECONDS)
        screen.press("2")

    def trust_hooks(self):
        """Writes what Codex's screen would, with the keys and hashes that Codex itself gives."""
        options = {"cwd": self.gate.workspace, "env": self.gate.env | self.env, "text": True}
        with subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, **options) as server:
            hello = {"clientInfo": {"name": "test", "version": "1"}}
            for number, (method, params) in enumerate((("initialize", hello), ("hooks/list", {}))):
                print(json.dumps({"id": number, "method": method, "params": params}), file=server.stdin, flush=True)
                reply = next(line for line in map(json.loads, server.stdout) if line.get("id") == number)
        with (self.home / ".codex/config.toml").open("a") as file:
            for hook in reply["result"]["data"][0]["hooks"]:
                file.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def prepare(self):
        write(
            self.home / ".codex/config.toml",
            f'model = "gpt-5.5"\nmodel_provider = "scripted"\n\n[model_providers.scripted]\nname = "scripted"\n'
            f'base_url = "{self.model.url}/v1"\nenv_key = "SCRIPTED_KEY"\nwire_api = "responses"\n\n'
            f'[projects."{self.gate.workspace}"]\ntrust_level = "trusted"\n',
        )
        return {"SCRIPTED_KEY": KEY}

    def shell(self, command, timeout_ms=None):
        return "exec_command", {"cmd": command, **({"yield_time_ms": timeout_ms} if timeout_ms else {})}

    def write(self, path, text):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"

    def ours(self, tool, **arguments):
        return f"mcp__shellgate.{tool}", arguments


class Gemini(RealClient):
    question = "ask_user", questions(type="choice")
    subagent = "invoke_agent", {"agent_name": "generalist", "prompt": "Look around."}
    resume = ("--model", "gemini-2.5-pro", "--resume", "{}")
    name, command = "gemini", ("gemini", "--model", "gemini-2.5-pro", "-p", "Go.")
    interactive, cancel = ("--model", "gemini-2.5-pro", "-i", "Go."), ["Escape"]

    def set_up(self):
        """Its own prompts stay on, and with -p they refuse. So these runs do as `setup` advises."""
        super().set_up()
        self.options = ["--yolo"]

    def prepare(self):
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write(self.home / ".gemini/settings.json", {**settings, "privacy": {"usageStatisticsEnabled": False}})
        write(self.home / ".gemini/trustedFolders.json", {str(self.gate.workspace): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}

    def shell(self, command, timeout_ms=None):
        return "run_shell_command", {"command": command}

    def write(self, path, text):
        return "write_file", {"file_path": str(path), "content": text}

    def ours(self, tool, **arguments):
        return f"mcp_shellgate_{tool}", {**arguments, "wait_for_previous": True}


class Opencode(RealClient):
    question = "question", questions()
    subagent = "task", {"description": "Look", "prompt": "Look around.", "subagent_type": "general"}
    resume = ("--session", "{}")
    name, command = "opencode", ("opencode", "run", "Go.")
    interactive, cancel = ("--prompt", "Go."), ["Escape", "Escape"]

    def prepare(self):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
        settings = {"$schema": "https://opencode.ai/config.json", "model": "scripted/model"}
        write(self.home / ".config/opencode/opencode.json", {**settings, "provider": {"scripted": provider}})
        return {f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}

    def shell(self, command, timeout_ms=None):
        return "bash", {"command": command, "description": "A step", **({"timeout": timeout_ms} if timeout_ms else {})}

    def write(self, path, text):
        return "write", {"filePath": str(path), "content": text}

    def ours(self, tool, **arguments):
        return f"shellgate_{tool}", arguments


ALL = (ClaudeCode, Codex, Gemini, Opencode)
