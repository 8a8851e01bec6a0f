"""What kind of place a path leads to, once `..` and symbolic links are resolved."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from .. import adapters
from ..places import Places
from ..secret_files import SECRET_ONLY_AT_HOME, is_secret
from .reading.budget import LISTED_ITEMS, SEARCHED_CHARS, spend_many
from .reading.parts import UNKNOWN
from .verdict import Level, Risk
from .worktrees import Worktrees

MAX_MATCHES = 200  # of one wildcard; the pattern itself is judged too
MAX_WILDCARD_LEVELS = 16
MAX_NAME_CHARS = 255
MAX_PATH_CHARS = 4096
WORKSPACE_SETTINGS = ".shellgate.toml"
_STEPS_PER_FOLDER = 2  # to open it
_STEPS_PER_PATTERN = 10  # to compile it, and one more for each character

# Each is matched against the end of a path.
_CLIENT_SETTINGS = re.compile(rf"/({'|'.join(adapters.SETTINGS_FILES)})\Z", re.IGNORECASE)
_GIT_OWN = re.compile(r"/\.git(/(?!info/exclude\Z|.*\.lock\Z).*)?\Z", re.IGNORECASE)
_START_UP = re.compile(r"\.(bashrc|bash_profile|profile|zshrc|zshenv|zprofile|gitconfig|ssh/.*)")
_DISK = re.compile(r"/dev/((s|h|v|xv)d[a-z]|nvme\d|mmcblk\d|r?disk|md\d|dm-\d|loop\d|nbd\d|mapper/|root\Z|k?mem\Z)")
_NO_FILE = re.compile(r"/dev/(null|zero|full|tty|std(in|out|err)|fd/[^/]*)\Z")
_WILDCARD = re.compile(r"[*?[]")


class Zones:
    def __init__(
        self,
        places: Places,
        environment: Mapping[str, str],
        roots: Sequence[str],
        moved: Iterable[tuple[str, str]] = (),
        *,
        counts_worktrees: bool = True,
    ) -> None:
        """`moved` has the clients' folders that other environments have moved, each with its usual name."""
        all_moved = (*adapters.moved_folders(environment).items(), *moved)
        self._moved = {os.path.realpath(folder): usual for folder, usual in all_moved}
        home, temp = environment.get("HOME") or os.path.expanduser("~"), environment.get("TMPDIR")
        self.workspace, self.home = str(places.workspace), os.path.realpath(home)
        self.gate_home = str(places.home)
        self._gate = (self.gate_home, os.path.realpath(places.sockets))
        self._state, self._outputs = str(places.state), str(places.outputs.parent)
        self._browser = str(places.browser_profile)  # the extension keeps the token there
        given = (os.path.join(self.workspace, expand_tilde(root, home)) for root in roots)
        self.roots = (self.workspace, *map(os.path.realpath, given))
        self._temps = tuple(os.path.realpath(folder) for folder in ("/tmp", "/var/tmp", "/dev/shm", temp) if folder)
        self.worktrees = Worktrees(places, self.home, self._temps)
        self.counts_worktrees = counts_worktrees

    @property
    def work_folders(self) -> list[str]:
        """The workspace, and the agents' worktrees that count as it."""
        return [self.workspace, *self.worktrees.all()] if self.counts_worktrees else [self.workspace]

    def resolve(
        self,
        word: str,
        cwd: str,
        *,
        follow: bool = True,
        wildcards: bool = True,
        spend: Callable[[], None] = lambda: None,
    ) -> Iterator[str]:
        """Where a word may lead. Without `follow`, a link at its end is the link itself, as for `rm`."""
        path = UNKNOWN + word if cwd == UNKNOWN and word[:1] != "/" else os.path.join(cwd, word)
        if word.startswith(UNKNOWN) or path.startswith(UNKNOWN):
            yield UNKNOWN + "/" + word
            return
        path = path[:MAX_PATH_CHARS]
        if writes_no_file(path):
            return
        yield from _real_paths(path, follow, spend)
        if wildcards and UNKNOWN not in path and _WILDCARD.search(word):
            for match in _matches(path, spend):
                yield from _real_paths(match, follow, spend)

    def reading(self, path: str, *, recursive: bool = False) -> Risk | None:
        if self.is_output(path):
            return None
        if within(path, self._state) or (recursive and path == self.gate_home) or self._may_match_state(path):
            name = os.path.basename(path)
            may_be_token = name.startswith("token") or _WILDCARD.search(name) or UNKNOWN in name
            if may_be_token or within(path, self._browser) or path in (self._state, self.gate_home):
                return Risk("reads shellgate's token", Level.BLOCKED)
            return Risk(f"reads shellgate's own records in {self.show(path)}")
        is_secret_at_home = path.removeprefix(f"{self.home}/") in SECRET_ONLY_AT_HOME
        if is_secret_at_home or any(map(is_secret, self._with_usual_names(path))):
            return Risk(f"reads {self.show(path)}, which may hold secrets")
        if recursive and within(self.home, path) and path != self.workspace:
            return Risk(f"reads all of {self.show(path)}, secrets included")
        return None

    def writing(
        self, path: str, *, by_tool: bool = False, by_detour: bool = False, new_worktrees: Sequence[str] = ()
    ) -> Risk | None:
        """A file tool gets into the temp folder unasked only by naming it, and never to the workspace's neighbours."""
        shown = self.show(path)
        if self.is_gate(path):
            return Risk(f"changes {shown}, which is part of shellgate's gate", Level.BLOCKED)
        if _DISK.match(path):
            return Risk(f"writes to the disk device {shown}", Level.BLOCKED)
        is_a_clients = any(map(_CLIENT_SETTINGS.search, self._with_usual_names(path)))
        if is_a_clients and (UNKNOWN in path or not os.path.isdir(path) or os.listdir(path)):
            return Risk(f"changes an agent client's settings in {shown}")
        if path.startswith(UNKNOWN):
            return Risk("writes to a place that is not known until it runs")
        if _GIT_OWN.search(path):
            return Risk(f"changes git's own files in {shown}")
        if within(path, self.home) and _START_UP.fullmatch(path, len(self.home) + 1):
            return Risk(f"changes {shown}, which is outside the project and affects every later session")
        if any(within(path, root) for root in self.roots):
            return None
        if self._is_temp(path) and not (by_tool and (by_detour or self._is_neighbour(path))):
            return None
        if self.counts_worktrees and any(within(path, folder) for folder in (*new_worktrees, *self.worktrees.all())):
            return None
        return Risk(f"writes to {shown}, outside the workspace")

    def at_home(self, name: str) -> list[str]:
        """A path in the home folder, and each place that it has been moved to."""
        paths = [f"{self.home}/{name}"]
        for folder, usual in self._moved.items():
            if within(name, usual):
                paths.append(folder + name.removeprefix(usual))
        return paths

    def is_gate(self, path: str) -> bool:
        name = os.path.basename(path).lower()
        if name == WORKSPACE_SETTINGS or (name.startswith(".s") and fnmatchcase(WORKSPACE_SETTINGS, name)):
            return True
        return any(within(path, folder) for folder in self._gate) or "/.shellgate/" in f"{path}/"

    def is_output(self, path: str) -> bool:
        return within(path, self._outputs)

    def is_scratch(self, path: str) -> bool:
        """In the temp folder, and neither in the workspace nor around it."""
        if any(within(path, root) or within(root, path) for root in self.roots):
            return False
        return self._is_temp(path) and not self.worktrees.holds(path)

    def holds_everything(self, path: str) -> bool:
        """The root, the home folder or one above it, or all that is in one of them."""
        return within(self.home, re.sub(r"/(\*+|\.\*|\.\[!\.\]\*)\Z", "", path) or "/")

    def show(self, path: str) -> str:
        for folder, short in ((self.workspace, ""), (self.home, "~/")):
            if path != folder and folder != "/" and within(path, folder):
                path = short + path[len(folder) + 1 :]
                break
        return ("~" if path == self.home else path).replace(UNKNOWN + "/", "").replace(UNKNOWN, "…")

    def _with_usual_names(self, path: str) -> list[str]:
        names = [path]
        for folder, usual in self._moved.items():
            if within(path, folder):
                names.append(f"{self.home}/{usual}{path.removeprefix(folder)}")
        return names

    def _may_match_state(self, path: str) -> bool:
        return within(path, self.gate_home) and fnmatchcase(f"{self._state}/token", path)

    def _is_neighbour(self, path: str) -> bool:
        shared = os.path.commonpath((path, self.workspace))
        return self._is_temp(shared) and shared not in self._temps

    def _is_temp(self, path: str) -> bool:
        """A home folder that lies in the temp folder is still a home."""
        at_home = within(path, self.home)
        return any(within(path, temp) and (not at_home or within(temp, self.home)) for temp in self._temps)


def expand_tilde(path: str, home: str) -> str:
    return home + path[1:] if path == "~" or path.startswith("~/") else path


def writes_no_file(path: str) -> bool:
    return bool(_NO_FILE.match(path))


def _real_paths(path: str, follow: bool, spend: Callable[[], None]) -> Iterator[str]:
    spend_many(spend, path.count("/") // 2 + len(path) // SEARCHED_CHARS)  # each folder on the way is looked up
    known, unknown, rest = path.partition(UNKNOWN)
    folder, name = os.path.split(known)
    if unknown or not (follow or name in ("", ".", "..")):
        tail = (name + unknown + rest).replace(UNKNOWN, "\1")  # normpath may stop at a NUL
        yield os.path.normpath(os.path.join(os.path.realpath(folder), tail)).replace("\1", UNKNOWN)
        return
    yield os.path.realpath(path)
    if name.startswith(".") and name.strip("."):  # a link called `.env` is that too
        yield os.path.join(os.path.realpath(folder), name)


def _matches(pattern: str, spend: Callable[[], None]) -> list[str]:
    """One level at a time, so that the work is bounded and the last name need not exist."""
    paths = ["/"]
    for name in pattern.split("/", MAX_WILDCARD_LEVELS):
        if _WILDCARD.search(name) and "/" not in name and len(name) <= MAX_NAME_CHARS:
            spend_many(spend, _STEPS_PER_PATTERN + len(name))
            found = (os.path.join(path, match) for path in paths for match in _names_like(name, path, spend))
            paths = list(islice(found, MAX_MATCHES))
        else:
            paths = [os.path.join(path, name) for path in paths]
    return paths


def _names_like(pattern: str, folder: str, spend: Callable[[], None]) -> list[str]:
    """As `glob` finds them, which does not tell how many it went through."""
    try:
        names = os.listdir(folder)
    except OSError:
        names = []
    spend_many(spend, _STEPS_PER_FOLDER + len(names) // LISTED_ITEMS)
    return [name for name in fnmatch.filter(names, pattern) if pattern.startswith(".") or not name.startswith(".")]


def within(path: str, folder: str) -> bool:
    return path.startswith(folder) and (folder == "/" or path[len(folder) : len(folder) + 1] in ("", "/"))
