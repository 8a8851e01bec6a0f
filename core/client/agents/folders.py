"""Where each client keeps its own files, found as that client finds them."""

import os
from collections.abc import Mapping

# Each usual folder in the home, with the variable that moves it and what the client puts after that.
_MOVED_BY = {
    ".claude": ("CLAUDE_CONFIG_DIR", ""),
    ".codex": ("CODEX_HOME", ""),
    ".gemini": ("GEMINI_CLI_HOME", ".gemini"),
    ".config/opencode": ("XDG_CONFIG_HOME", "opencode"),
    ".local/share/opencode": ("XDG_DATA_HOME", "opencode"),
}
_ADDED_BY = {"OPENCODE_CONFIG_DIR": ".config/opencode", "OPENCODE_CONFIG": ".config/opencode/opencode.json"}


def find(usual: str, environment: Mapping[str, str] = os.environ) -> str:
    """`usual` is a path in the home folder, as it is where no variable moves it."""
    if usual == ".claude.json" and environment.get("CLAUDE_CONFIG_DIR"):
        return find(".claude/.claude.json", environment)
    for folder, (variable, below) in _MOVED_BY.items():
        if f"{usual}/".startswith(f"{folder}/") and environment.get(variable):
            rest = usual.removeprefix(folder).lstrip("/")
            return os.path.abspath(os.path.join(environment[variable], below, rest))
    return os.path.join(environment.get("HOME") or os.path.expanduser("~"), usual)


def moved(environment: Mapping[str, str]) -> dict[str, str]:
    """The places that this environment gives a client, each with the usual one that it stands for."""
    found = {find(usual, environment): usual for usual, (variable, _) in _MOVED_BY.items() if environment.get(variable)}
    for variable, usual in _ADDED_BY.items():
        if environment.get(variable):
            found[os.path.abspath(environment[variable])] = usual
    return found
