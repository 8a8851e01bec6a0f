"""Where one workspace's files and sockets are."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from . import addresses
from .errors import Refusal


class Places:
    def __init__(self, workspace: Path, home: Path) -> None:
        self.workspace = workspace
        self.home = home
        self.workspace_id = addresses.workspace_id(str(workspace))
        self.home_id = addresses.home_id(str(home))
        self.config = home / "config.toml"
        self.workspace_config = workspace / ".shellgate.toml"
        self.logs = home / "logs"
        self.state = home / "state"
        self.extension = home / "extension"
        self.agents = self.state / "agents"  # of all workspaces
        self.browser_profile = self.state / "browser"
        self.outputs = self.state / "output" / self.workspace_id
        self.undo = self.state / "undo" / self.workspace_id
        self.history = self.state / "history" / f"{self.workspace_id}.sqlite"
        self.shell_files = self.state / "shells" / self.workspace_id
        self.saved_shells = self.state / "saved-shells" / self.workspace_id
        self.sockets = Path(addresses.sockets_folder())
        self.tool_socket = Path(addresses.tool_socket(str(home), str(workspace)))
        self.control_socket = self.tool_socket.with_suffix(".ctl")
        self.temp = self.tool_socket.with_suffix(".tmp")  # what a sandbox has for /tmp

    @classmethod
    def find(cls, workspace: str | None = None, start: str | None = None) -> "Places":
        """The given folder, else the git root above `start` or the current directory, else that directory."""
        try:
            root = Path(workspace or start or ".").expanduser().resolve()
        except FileNotFoundError:
            raise Refusal("The current directory no longer exists. Change to one that does.") from None
        home = find_home()
        if not (root.is_dir() or cls(root, home).control_socket.exists()):  # a daemon can outlive its workspace
            raise Refusal(f"The workspace {root} is not a folder. Check --workspace.")
        if workspace is None:
            root = Path(addresses.workspace_above(str(root)))
        return cls(root, home)

    def state_file(self, kind: str, suffix: str = ".json") -> Path:
        return self.state / f"{kind}-{self.workspace_id}{suffix}"

    def keeper_socket(self, keeper_id: str) -> Path:
        return self.sockets / f"{self.home_id}-{keeper_id}.keep"

    def keeper_lock(self, keeper_id: str) -> Path:
        return self.state / f"keeper-{keeper_id}.lock"

    def control_sockets(self) -> list[Path]:
        """Those of every workspace that shares this home."""
        return sorted(self.sockets.glob(f"{self.home_id}-*.ctl"))

    def make(self) -> None:
        """Creates the folders, for their owner only."""
        try:
            for folder in (self.home, self.logs, self.state):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.chmod(0o700)
            with suppress(FileExistsError):
                self.sockets.mkdir(mode=0o700)
        except OSError as error:
            raise Refusal(f"Cannot use {error.filename}: {error.strerror}. Check SHELLGATE_HOME.") from None
        self.check_sockets()

    def check_sockets(self) -> None:
        if not addresses.is_private(str(self.sockets)):
            raise Refusal(f"{self.sockets} must be a folder that only you can open. Remove it and try again.")


def find_home() -> Path:
    return Path(os.environ.get("SHELLGATE_HOME") or "~/.shellgate").expanduser().resolve()


def open_private(path: str | Path, flags: int) -> int:
    """`os.open`, or an `opener` for `open`, whose new files only their owner can read."""
    return os.open(path, flags, 0o600)


def make_private(folder: str | Path) -> None:
    """Creates a folder and those above it, each for its owner only."""
    if not os.path.isdir(folder):
        make_private(Path(folder).parent)
        Path(folder).mkdir(mode=0o700, exist_ok=True)


def lock_holder(path: Path) -> int | None:
    """The pid in a daemon's or a keeper's lock, or None if no process holds that."""
    with suppress(OSError, ValueError), open(path) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read())
    return None
