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
from typing import NamedTuple

from ...core import adapters
from ...core.places import Places, make_private
from .clients import NAME, program

_TEMPLATES = Path(__file__).with_name("scripts")


class Scripts(NamedTuple):
    """What is particular to one client's."""

    shell: str = "bash"  # the name under which it starts our shell
    first_in_shell: str = ""  # bash that runs before any Python does
    is_a_command: str = ""  # for a client whose bash reads our BASH_ENV: a test that it runs a model's command
    plugin: str = ""  # the template, for a client that has no hooks


class _Template(Template):
    delimiter = "@"


class OwnFiles:
    def __init__(self, places: Places, client: str, scripts: Scripts) -> None:
        self._places = places
        self._client = client
        self._scripts = scripts
        self.folder = places.home / "clients" / client
        self.sign = f"/clients/{client}/"
        self.link = self.folder / scripts.shell
        self.launcher = self.folder / NAME
        self.script = self.folder / ("plugin.js" if scripts.plugin else "start.bash")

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
        if self._scripts.plugin:
            command = [str(self.launcher), "hook", "--client", self._client]
            adapter = adapters.BY_NAME[self._client]
            hook = json.dumps({"command": command, "tools": adapter.tools, "reported": adapter.reported_tools})
            plugin = (_TEMPLATES / self._scripts.plugin).read_text()
            texts[self.script] = re.sub(r"(?m)^const HOOK = .*$", lambda _: f"const HOOK = {hook};", plugin)
        elif self._scripts.is_a_command:
            texts[self.script] = self._filled("start.bash")
        return texts

    def _filled(self, template: str) -> str:
        paths = {
            "python": sys.executable,
            "program": program(),
            "package": Path(__file__).parents[2],
            "home": self._places.home,
            "link": self.link,
        }
        quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
        bash = shutil.which("bash", path=os.defpath) or shutil.which("bash") or "/bin/bash"
        text = (_TEMPLATES / template).read_text()
        return _Template(text).safe_substitute(quoted, bash=bash, **self._scripts._asdict())


def _write_program(path: Path, text: str) -> None:
    new = path.with_name(f"{path.name}.next")
    new.write_text(text)
    new.chmod(0o700)
    new.replace(path)
