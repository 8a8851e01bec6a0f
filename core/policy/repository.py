"""Asks git about a repository, for a call that nobody has approved yet.

An agent may have written the repository's config. So git takes no lock, reaches no other machine and runs no program
that a config names. An agent's words must reach it only as values, never as options.
"""

import os
import subprocess
import time
from collections.abc import Mapping

_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME")
_GIT_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
_GIT_SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null", "core.quotePath=false")
_NO_FILTER = ("clean=", "smudge=", "process=", "required=false")


class NoAnswerError(Exception):
    """git failed, or ran out of time."""


class Repository:
    def __init__(
        self, folder: str, environment: Mapping[str, str], deadline: float, variables: Mapping[str, str] | None = None
    ) -> None:
        """Of `environment` little is kept. `variables` are set besides."""
        self._folder, self._deadline = folder, deadline
        self._environment = {name: environment[name] for name in _KEPT_VARIABLES if name in environment}
        self._environment.update(variables or {})
        self._settings = list(_GIT_SETTINGS)
        listed = (entry.partition("\n") for entry in self.entries("config", "--list", "-z"))
        self.config = {key: value for key, _, value in listed}
        # To compare a file with the index, git would pass it through its filter.
        for name in {key.rpartition(".")[0] for key in self.config if key.startswith("filter.")}:
            if "=" in name:  # `-c` cannot name it
                raise NoAnswerError
            self._settings += [f"{name}.{setting}" for setting in _NO_FILTER]

    def run(self, *words: str, may_fail: bool = False, stdin: str | int = "", index_file: str = "") -> str:
        """`stdin` is a text, or an open file. `index_file` is read in place of the repository's index."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise NoAnswerError("it ran out of time")
        index = {"GIT_INDEX_FILE": index_file} if index_file else {}
        settings = [word for setting in self._settings for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "--no-pager", "-C", self._folder, *settings, *words],
                env=self._environment | _GIT_VARIABLES | index,
                stdin=stdin if isinstance(stdin, int) else None,
                input=None if isinstance(stdin, int) else os.fsencode(stdin),
                capture_output=True,
                timeout=seconds,
                check=not may_fail,
            )
        except subprocess.CalledProcessError as error:
            raise NoAnswerError(error.stderr.decode(errors="replace").partition("\n")[0]) from None
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise NoAnswerError(str(error)) from None
        return os.fsdecode(done.stdout).removesuffix("\n")

    def entries(self, *words: str) -> list[str]:
        return self.run(*words).split("\0")[:-1]

    def commit(self, name: str) -> str:
        """Its hash, or nothing."""
        return self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", may_fail=True)
