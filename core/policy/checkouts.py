"""What decides where a push from one work tree goes: its branches, git's settings and its remotes. This runs git."""

import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

from .repository import NoAnswerError, Repository

MAX_SECONDS = 5.0  # for all questions about one work tree
MAX_SETTING_VARIABLES = 100
MAX_HEAD_CHARS = 1000
HEADS, TAGS = "refs/heads/", "refs/tags/"
ALWAYS_DEFAULT = ("main", "master")
USUAL_DEFAULTS = (*ALWAYS_DEFAULT, "trunk", "develop", "development")
_NAME_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_PARAMETERS")
_URL = re.compile(r"(?P<scheme>[\w+.:-]+)://(?:(?P<user>[^/]*)@)?(?P<host>[^/]*)/?(?P<path>.*)", re.DOTALL)
_HOST_AND_PATH = re.compile(r"(?:(?P<user>[^/:]*)@)?(?P<host>[^/:]+):(?P<path>.*)", re.DOTALL)

Variables = Callable[[str], str | None]


class Checkout:
    """Any question may raise `NoAnswerError`."""

    def __init__(self, folder: str, environment: Mapping[str, str], variables: Variables) -> None:
        """`variables` are those of the shell, by which git finds the settings that the push itself would read."""
        self._git = Repository(folder, environment, time.monotonic() + MAX_SECONDS, _setting_variables(variables))
        self.config = self._git.config
        places = self._git.run("rev-parse", "--show-toplevel", "--git-common-dir").split("\n")
        if len(places) != 2:
            raise NoAnswerError
        self.top = os.path.realpath(places[0])
        self.git_folder = os.path.realpath(os.path.join(folder, places[1]))
        urls = (re.fullmatch(r"remote\.(.+)\.(?:push)?url", key) for key in self.config)
        self.remotes = list(dict.fromkeys(found[1] for found in urls if found))
        self._addresses: dict[tuple[str, bool], str] = {}

    @cached_property
    def head(self) -> str:
        """The branch that is checked out, if one is."""
        name = self._git.run("symbolic-ref", "--quiet", "HEAD", may_fail=True)
        return name.removeprefix(HEADS) if name.startswith(HEADS) else ""

    @cached_property
    def references(self) -> dict[str, str]:
        """Each one's full name, and what it leads to if it is symbolic."""
        lines = self._git.run("for-each-ref", "--format=%(refname) %(symref)", HEADS, TAGS, "refs/remotes/")
        pairs = (line.partition(" ") for line in lines.split("\n"))
        return {name: target for name, _, target in pairs}

    @cached_property
    def includes_files(self) -> bool:
        """Whether the repository's own settings take in another file, which an agent may be free to write."""
        if not any(key.startswith("include") for key in self.config):
            return False
        listed = self._git.entries("config", "--list", "--show-scope", "--name-only", "-z")
        pairs = zip(listed[::2], listed[1::2], strict=False)
        return any(scope in ("local", "worktree") and key.startswith("include") for scope, key in pairs)

    @property
    def own_remote(self) -> str:
        if "origin" in self.remotes:
            return "origin"
        return self.remotes[0] if len(self.remotes) == 1 else ""

    def is_on(self, key: str) -> bool:
        return self.config.get(key, "false").lower() not in ("false", "no", "off", "0")

    def address(self, remote: str, *, to_push: bool = True) -> str:
        """Where a remote's name or a URL leads, after git has rewritten it. Nothing, if that is not one sure place."""
        if remote not in self.remotes:
            prefixes = tuple(value for key, value in self.config.items() if key.endswith("insteadof"))
            return "" if prefixes or "/" not in remote else plain_address(remote, self.top)
        if (remote, to_push) not in self._addresses:
            options = ["--push", "--all"] if to_push else []
            urls = self._git.run("remote", "get-url", *options, "--", remote).split("\n")
            self._addresses[remote, to_push] = plain_address(urls[0], self.top) if len(urls) == 1 else ""
        return self._addresses[remote, to_push]

    def project(self, remote: str) -> str:
        """Its address as it is written, by which a code host knows it."""
        return plain_address(self.config.get(f"remote.{remote}.url", ""), self.top)

    def defaults(self, remote: str) -> tuple[str, ...]:
        """What may be its default branch, the likeliest first. Only a clone or `git remote set-head` records that."""
        prefix = f"refs/remotes/{remote}/"
        recorded = self.references.get(f"{prefix}HEAD", "").removeprefix(prefix)
        guessed = ALWAYS_DEFAULT if recorded else (*USUAL_DEFAULTS, self.config.get("init.defaultbranch", ""))
        names = (recorded, _head_of(self.address(remote)), *guessed)
        return tuple(dict.fromkeys(filter(None, names)))

    def knows_default(self, remote: str) -> bool:
        folders = (HEADS, f"refs/remotes/{remote}/")
        return any(folder + name in self.references for name in self.defaults(remote) for folder in folders)


def is_in_repository(folder: str) -> bool:
    """Without git. A bare repository counts."""
    while not any(os.path.lexists(os.path.join(folder, name)) for name in (".git", "HEAD")):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True


def plain_address(url: str, top: str) -> str:
    """`host/path`, alike over HTTPS and SSH and with no password. For a folder, its real path."""
    found = _URL.fullmatch(url) or _HOST_AND_PATH.fullmatch(url)
    if not found or url.startswith("file://"):
        return url and os.path.realpath(os.path.join(top, os.path.expanduser(url.removeprefix("file://"))))
    scheme = found.groupdict().get("scheme", "ssh")
    start = "" if scheme in ("ssh", "https") else f"{scheme}://"
    if scheme == "ssh" and found["user"] not in (None, "git"):
        start = found["user"].partition(":")[0] + "@"
    return f"{start}{found['host'].lower()}/{found['path'].rstrip('/').removesuffix('.git')}"


def _head_of(address: str) -> str:
    """A remote on this disk can be asked for its default branch."""
    for name in ("HEAD", ".git/HEAD"):
        path = os.path.join(address, name)
        if address.startswith("/") and os.path.isfile(path):
            with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                return file.read(MAX_HEAD_CHARS).partition(HEADS)[2].strip()
    return ""


def _setting_variables(variables: Variables) -> dict[str, str]:
    count = variables("GIT_CONFIG_COUNT") or "0"
    if not re.fullmatch(r"[0-9]{1,9}", count) or int(count) > MAX_SETTING_VARIABLES:
        raise NoAnswerError
    names = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_COUNT", *_NAME_SETTINGS]
    names += (f"GIT_CONFIG_{part}_{number}" for number in range(int(count)) for part in ("KEY", "VALUE"))
    return {name: value for name in names if (value := variables(name)) is not None}
