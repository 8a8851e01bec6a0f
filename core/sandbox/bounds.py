"""What a confined command can see and write. Bubblewrap's mounts and the file tools' answers both come from here.

Inside, every path is what it is outside, but for `/tmp`: that is a folder of the workspace's own, which all its
commands share. The real one holds the sockets of shellgate, ssh-agent and tmux, each a way out.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..places import Places
from ..policy.verdict import Level, Risk
from ..policy.zones import WORKSPACE_SETTINGS, Zones, within
from ..secret_files import SECRETS_AT_HOME
from ..settings.model import Sandbox, SandboxMode

TEMP = "/tmp"
TERMINAL = "/dev/console"  # what bubblewrap calls the PTY
MAX_LINKS = 40  # on the way to one path, as in the kernel
_PROTECTED = (".git/hooks", ".git/config", WORKSPACE_SETTINGS)
_HIDDEN_AT_HOME = (*SECRETS_AT_HOME, ".docker", ".shellgate")  # the last two have sockets and tokens
_WAYS_OUT = ("/run/user", "/run/docker.sock", "/run/podman", "/run/containerd", "/run/dbus", "/run/systemd/private")
_MADE_ANEW = ("/proc", "/dev")  # the sandbox has its own, and never sees the machine's


@dataclass(frozen=True, slots=True)
class Bounds:
    mode: SandboxMode
    network: bool
    roots: tuple[str, ...]  # the workspace first
    hidden: tuple[str, ...]
    protected: tuple[str, ...]  # read-only, though in a root
    visible_in_temp: tuple[str, ...]  # the folders of the real /tmp that hold a root, the home folder or programs
    temp: str
    outputs: str

    @classmethod
    def of(cls, sandbox: Sandbox, places: Places, zones: Zones, environment: Mapping[str, str]) -> "Bounds | None":
        if sandbox == Sandbox():
            return None
        at_home = (path for name in _HIDDEN_AT_HOME for path in zones.at_home(name))
        secrets = (path for path in at_home if not os.path.exists(f"{path}/pyvenv.cfg"))  # `.env` may be Python's
        sockets = filter(os.path.isabs, (str(places.sockets), environment.get("SSH_AUTH_SOCK", ""), *_WAYS_OUT))
        needed = [*zones.roots, zones.home, *map(os.path.normpath, environment["PATH"].split(":"))]
        tops = [os.path.join(*Path(path).parts[:3]) for path in needed if within(path, TEMP) and path != TEMP]
        return cls(
            sandbox.mode,
            sandbox.network,
            zones.roots,
            hidden=(str(places.home), *secrets, *sockets),
            protected=tuple(os.path.join(root, name) for root in zones.roots for name in _PROTECTED),
            visible_in_temp=(TEMP,) if any(within(TEMP, root) for root in zones.roots) else tuple(dict.fromkeys(tops)),
            temp=str(places.temp),
            outputs=str(places.outputs),
        )

    def as_on_disk(self) -> "Bounds":
        """With `hidden` and `protected` where their links lead now.

        A command may have made such a link, so what one leads to is only ever taken away, and never brought in.
        """
        git_files = filter(os.path.isfile, (os.path.join(root, ".git") for root in self.roots))  # they name the folder
        hidden = (path for path in _real(self.hidden) if not any(within(root, path) for root in self.roots))
        return replace(
            self,
            hidden=tuple(path for path in hidden if self.outside(path) == path),
            protected=tuple(filter(self.is_in_a_root, _real((*self.protected, *git_files)))),
        )

    @property
    def label(self) -> str:
        limits: list[str] = [] if self.mode == "off" else [self.mode]
        if not self.network:
            limits.append("no network")
        return ", ".join(limits)

    @property
    def terminal(self) -> str | None:
        return None if self.mode == "off" else TERMINAL

    def is_in_a_root(self, path: str) -> bool:
        return any(within(path, root) for root in self.roots)

    def trusted(self, search_path: str) -> str:
        """A PATH for the daemon's own programs, without the folders that a confined command could write to."""
        folders = filter(os.path.isabs, search_path.split(":"))
        return ":".join(f for f in folders if not (self.is_in_a_root(f) or self.is_in_a_root(os.path.realpath(f))))

    def outside(self, path: str) -> str:
        """Where the daemon finds what a command calls `path`."""
        same = (*self.visible_in_temp, self.outputs, self.temp)
        if self.mode == "off" or not within(path, TEMP) or any(within(path, top) for top in same):
            return path
        return self.temp + path.removeprefix(TEMP)

    def inside(self, path: str) -> str:
        return TEMP + path.removeprefix(self.temp) if within(path, self.temp) else path

    def resolve(self, path: str) -> str:
        """`outside`, after links are followed as a command would follow them."""
        done, ahead, links = "/", path.split("/")[::-1], 0
        while ahead:
            step = os.path.normpath(os.path.join(done, ahead.pop()))
            try:
                target = os.readlink(self.outside(step)) if links < MAX_LINKS else None
            except OSError:
                target = None
            if target is None:
                done = step
            else:
                links += 1
                if os.path.isabs(target):
                    done = "/"
                ahead += target.split("/")[::-1]
        return os.path.realpath(self.outside(done))

    def hides(self, path: str) -> bool:
        """Call this, `reading` and `writing` on the result of `as_on_disk`, with a path from `resolve`."""
        if self.mode == "off" or within(path, self.outputs) or within(path, self.temp):
            return False
        return self.outside(path) != path or any(within(path, secret) for secret in self.hidden)

    def reading(self, path: str) -> Risk | None:
        is_made_anew = self.mode != "off" and any(within(path, top) for top in _MADE_ANEW)
        if self.hides(path) or (is_made_anew and not self.is_in_a_root(path)):
            return Risk(f"is out of sight in the sandbox ({self.mode})", Level.BLOCKED)
        return None

    def writing(self, path: str) -> Risk | None:
        if self.mode == "off" or within(path, self.temp):
            return None
        is_protected = any(within(path, protected) for protected in self.protected)
        if self.mode == "workspace-write" and self.is_in_a_root(path) and not is_protected:
            return self.reading(path)
        return Risk(f"writes where the sandbox ({self.mode}) does not let it", Level.BLOCKED)


def _real(paths: Iterable[str]) -> list[str]:
    return sorted({*map(os.path.realpath, paths)})
