"""One module for each client that `shellgate setup` puts behind the gate. Nothing else in `core` names a client.

Standard library only, since a hook or a shell that finds no daemon uses them too.
"""

import os

from .adapter import Adapter, Environment
from .claude_code import ClaudeCode, ClaudeCodeAdvised
from .codex import Codex
from .gemini import Gemini
from .opencode import Opencode

ALL: tuple[Adapter, ...] = (ClaudeCode(), Codex(), Gemini(), Opencode())
BY_NAME = {adapter.name: adapter for adapter in ALL}
NAMES = tuple(BY_NAME)
PROGRAMS = tuple(adapter.program for adapter in ALL)
KEY_FILES = tuple(name for adapter in ALL for name in adapter.key_files)
MOUNT_POINTS = tuple(name for adapter in ALL for name in adapter.mount_points)
# With those of the clients that only `install` knows.
SETTINGS_FILES = (
    *(adapter.settings_files for adapter in ALL),
    r"\.cursor(/(mcp|cli|hooks)\.json)?|\.vscode/(mcp|settings)\.json|claude_desktop_config\.json",
)
SECRET_SETTINGS = (
    *(name for adapter in ALL for name in adapter.secret_settings),
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".config/Claude/claude_desktop_config.json",
    "Library/Application Support/Claude/claude_desktop_config.json",
)
_FOR_A_BARE_HOOK = ClaudeCodeAdvised()


def for_hook(client: str) -> Adapter:
    """`client` is empty for a hook that names none."""
    return BY_NAME[client] if client else _FOR_A_BARE_HOOK


def by_mcp_name(name: str) -> Adapter | None:
    return next((adapter for adapter in ALL if name in adapter.mcp_names), None)


def running_in(environment: Environment) -> Adapter | None:
    """The client whose command has this environment."""
    return next((adapter for adapter in ALL if adapter.sign in environment), None)


def find_at_home(usual: str, environment: Environment) -> str:
    """`usual` is a client's file in the home folder, as it is where no variable moves it."""
    for adapter in ALL:
        for folder in adapter.folders:
            if usual.startswith(f"{folder.usual}/"):
                return folder.find(environment) + usual.removeprefix(folder.usual)
    return os.path.join(environment.get("HOME") or os.path.expanduser("~"), usual)


def moved_folders(environment: Environment) -> dict[str, str]:
    """The places that this environment gives clients, each with the usual one that it stands for."""
    folders = (folder for adapter in ALL for folder in adapter.folders)
    return {folder.find(environment): folder.usual for folder in folders if environment.get(folder.variable)}
