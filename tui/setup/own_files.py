"""What a set-up client needs in shellgate's home, where no agent can change it: `clients/CLIENT/`.

A client's settings name only these paths, so an upgrade changes the scripts and not the settings.
"""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from string import Template

from ...core.client.agents import CLAUDE_CODE, CODEX, OPENCODE, events
from ...core.places import Places, make_private
from .clients import NAME, program

_TEMPLATES = Path(__file__).with_name("scripts")


class _Script(Template):
    delimiter = "@"


class OwnFiles:
    def __init__(self, places: Places, client: str) -> None:
        self._places, self._client = places, client
        self.folder = places.home / "clients" / client
        self.sign = f"/clients/{client}/"
        # opencode tells the model its shell's name, and would have used the user's.
        is_zsh = client == OPENCODE and os.environ.get("SHELL", "").endswith("zsh")
        self.link = self.folder / ("shell" if client == CLAUDE_CODE else "zsh" if is_zsh else "bash")
        self.launcher = self.folder / NAME
        self.script = self.folder / ("plugin.js" if client == OPENCODE else "start.bash")

    @property
    def are_current(self) -> bool:
        with suppress(OSError):
            return all(not path.is_symlink() and path.read_text() == text for path, text in self._texts().items())
        return False

    def write(self) -> None:
        self._places.make()
        make_private(self.folder)
        for path, text in self._texts().items():
            _write_program(path, text)

    def retire(self) -> None:
        """A client that is still open goes on starting these, so they stay, and step aside."""
        self.script.unlink(missing_ok=True)
        for name in ("shell", "bash", "zsh", NAME):
            if os.path.lexists(self.folder / name):
                _write_program(self.folder / name, self._filled("retired"))

    def _texts(self) -> dict[Path, str]:
        texts = {self.launcher: self._filled("launcher"), self.link: self._filled("shell")}
        if self._client == OPENCODE:
            hook = {"command": [str(self.launcher), "hook", "--client", OPENCODE], "tools": events.tools_of(OPENCODE)}
            plugin = Path(__file__).with_name("opencode.js").read_text()
            texts[self.script] = re.sub(r"(?m)^const HOOK = .*$", lambda _: f"const HOOK = {json.dumps(hook)};", plugin)
        elif self._client == CODEX:  # a sandbox with no network also hides the daemon's socket
            is_a_command = '[ -n "${CODEX_TOOL_CALL_ID-}" ] && [ -z "${CODEX_SANDBOX_NETWORK_DISABLED-}" ]'
            texts[self.script] = self._filled("start.bash", is_a_command=is_a_command)
        elif self._client != CLAUDE_CODE:
            texts[self.script] = self._filled("start.bash", is_a_command='[ -n "${GEMINI_CLI-}" ]')
        return texts

    def _filled(self, template: str, **more: str) -> str:
        paths = {"python": sys.executable, "program": program(), "home": self._places.home, "link": self.link}
        quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
        bash = shutil.which("bash", path=os.defpath) or shutil.which("bash") or "/bin/bash"
        return _Script((_TEMPLATES / template).read_text()).safe_substitute(quoted, bash=bash, **more)


def _write_program(path: Path, text: str) -> None:
    new = path.with_name(f"{path.name}.next")
    new.write_text(text)
    new.chmod(0o700)
    new.replace(path)
