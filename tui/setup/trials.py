"""What `doctor` tries for real, in a scratch workspace whose daemon is its own: no rule or shell of the person's is in
the way, and none is touched."""

import json
import os
import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from ...core.adapters.adapter import Moment
from ...core.client import wire
from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.model import Sandbox, Settings
from . import clients
from .checks import Check
from .own_files import OwnFiles
from .recipes.recipe import Recipe

WAIT_MS = 10_000
ROUTE_SECONDS = 60
_DENIED = "echo blocked by a rule"
_SANDBOX_FIX = (
    "Install bubblewrap (`apt install bubblewrap`) and allow user namespaces, which Ubuntu 24.04's AppArmor policy "
    "and unprivileged containers restrict. Or leave `sandbox` out of the settings."
)


class Trial:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.workspace, self.home, self._settings = root / "project", root / "gate", settings
        self.workspace.mkdir()
        self.home.mkdir()
        self._configure({})
        self._ids = count(1)
        self._relay = subprocess.Popen(
            [clients.program(), "mcp", "--workspace", self.workspace],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, clients.HOME_VARIABLE: str(self.home)},
        )

    def checks(self) -> Iterator[Check]:
        with self._relay:
            try:
                hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
                self._request("initialize", {**hello, "clientInfo": {"name": "doctor", "version": "1"}})
                round_trip = self._round_trip()
                yield round_trip
                if round_trip.state == "ok":  # else the rest would fail for the same cause, under other names
                    yield from (trial() for trial in (self._shells, self._prompts, self._sandbox))
            except (Refusal, OSError) as refusal:
                yield Check(
                    "round trip", "failed", str(refusal), "Run `shellgate serve` to see the daemon's own words."
                )

    def route(self, recipe: Recipe) -> str | None:
        """What goes wrong when a client's hook and shell get a command that is blocked, and one that is not."""
        self._configure({"command": {"denyRules": [_DENIED]}})
        own = OwnFiles(Places(self.workspace, self.home), recipe.name, recipe.scripts)
        own.write()
        env = {name: value for name, value in os.environ.items() if not name.endswith("_PROJECT_DIR")}
        env |= {clients.HOME_VARIABLE: str(self.home), "PWD": str(self.workspace)}

        def run(words: list[str | Path], given: str = "") -> subprocess.CompletedProcess[str]:
            options: dict[str, Any] = {"cwd": self.workspace, "env": env, "timeout": ROUTE_SECONDS, "text": True}
            return subprocess.run(words, input=given, capture_output=True, **options)

        adapter = recipe.adapter
        before = next(name for name, moment in adapter.moments.items() if moment is Moment.BEFORE)
        event = {"hook_event_name": before, "tool_name": adapter.shell_tools[0], "cwd": str(self.workspace)}
        try:
            given = json.dumps(event | {"tool_input": {"command": _DENIED}})
            denial = run([own.launcher, "hook", "--client", recipe.name], given)
            if denial.returncode != 2 or "deny rule" not in denial.stderr:
                return "its hook did not refuse a blocked command"
            shell: list[str | Path] = [own.link, "-c"]
            if not run([*shell, "echo $((6 * 7))"]).stdout.endswith("42\n"):
                return "a command did not run through its shell"
            is_a_gate = adapter.read_shell("bash", ["-c", _DENIED], {}).command is not None
            if is_a_gate and not run([*shell, _DENIED]).returncode:
                return "a blocked command ran through its shell"
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return None

    def _round_trip(self) -> Check:
        if (result := self._run("echo $((6 * 7))")).get("output") == "42\n":
            return Check("round trip", "ok", "`shellgate mcp` started a daemon, and a command ran in a shell")
        return Check("round trip", "failed", _why(result), "Install bash, or correct commandShell.path.")

    def _shells(self) -> Check:
        tried = {name: self._run("echo ok", profile=name) for name in ("bash", "zsh", "sh")}
        installed = {name: result for name, result in tried.items() if "not available" not in _why(result)}
        for name, result in installed.items():
            if result.get("output") != "ok\n":
                return Check("shells", "failed", f"{name}: {_why(result)}", f"Check that `{name} -c true` works.")
        if not installed:
            return Check("shells", "failed", "none", "Install bash.")
        return Check("shells", "ok", ", ".join(installed))

    def _prompts(self) -> Check:
        if self._run("printf 'Name: '; read name", shellId="prompt")["status"] == "waiting-for-input":
            return Check("prompt detection", "ok", "a `read` was seen to wait")
        fix = "Mount /proc, and let a process inspect its children: kernel.yama.ptrace_scope must be 0 or 1."
        return Check("prompt detection", "failed", "a `read` was not seen to wait", fix)

    def _sandbox(self) -> Check:
        is_wanted = self._settings.sandbox != Sandbox()
        self._configure({"sandbox": {"mode": "read-only", "network": self._settings.sandbox.network}})
        result = self._run("echo ran; touch trial", shellId="confined")
        if "ran" in (result.get("output") or "") and not (self.workspace / "trial").exists():
            return Check(
                "sandbox", "ok", "bubblewrap confines a shell" + ("" if is_wanted else "; sandbox.mode is off")
            )
        detail = _why(result).removeprefix("The settings ask for a sandbox, and ").partition(". Nothing ran")[0]
        return Check("sandbox", "failed" if is_wanted else "note", detail, _SANDBOX_FIX)

    def _configure(self, more: dict[str, Any]) -> None:
        shell = {"commandShell": self._settings.command_shell.model_dump(exclude_none=True)}
        (self.home / "config.toml").write_text(tomlkit.dumps(shell | more))

    def _run(self, command: str, **arguments: str) -> dict[str, Any]:
        call = {
            "name": "execute_shell_command_code",
            "arguments": {"command": command, "timeoutMs": WAIT_MS, **arguments},
        }
        return dict(self._request("tools/call", call)["structuredContent"])

    def _request(self, method: str, params: dict[str, Any]) -> Any:
        assert self._relay.stdin and self._relay.stdout
        self._relay.stdin.write(wire.encode(id=next(self._ids), method=method, params=params))
        self._relay.stdin.flush()
        reply = json.loads(self._relay.stdout.readline() or '{"error": {"message": "`shellgate mcp` ended."}}')
        if "error" in reply:
            raise Refusal(reply["error"]["message"])
        return reply["result"]


def terminals() -> Check:
    try:
        for end in os.openpty():
            os.close(end)
    except OSError as error:
        fix = "Mount /dev/pts, or close terminals; kernel.pty.max is their limit."
        return Check("PTYs", "failed", f"none can be opened: {error.strerror}", fix)
    return Check("PTYs", "ok", "one could be opened")


def _why(result: dict[str, Any]) -> str:
    return " ".join(result.get("reasons") or [f"it gave {result['status']}, with {result.get('output')!r}"])
