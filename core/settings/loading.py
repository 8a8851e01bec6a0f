"""Reads the user's `config.toml`, and lets a workspace's `.shellgate.toml` tighten it."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ..errors import Refusal
from ..places import Places
from ..wording.problems import explain
from .model import ApprovalMode, SandboxMode, Section, Server, Settings, Site
from .saved import parse_saved

MAX_FILE_BYTES = 1 << 20
SHORT_RULE_CHARS = 4

Stamp = tuple[int, int, int] | None  # it changes whenever a file does; None: the file cannot be found


def _stricter(modes: object) -> Callable[[str, str], str]:
    return lambda own, asked: max(own, asked, key=get_args(modes).index)


def _joined(own: list[str], asked: list[str]) -> list[str]:
    return list(dict.fromkeys(own + asked))


# Agents can write a workspace's file, so these are the only keys it has a say in.
_TIGHTEN: dict[str, Callable[[Any, Any], Any]] = {
    "command.approvalMode": _stricter(ApprovalMode),
    "command.denyRules": _joined,
    "command.askAboutAllRemovals": max,
    "command.askAboutWorktrees": max,
    "tools.disabled": _joined,
    "sandbox.mode": _stricter(SandboxMode),
    "sandbox.network": min,
    "secrets.mask": max,
}


class Layer(NamedTuple):
    """One file, checked."""

    path: Path
    given: dict[str, Any]  # by dotted key


class Loaded(NamedTuple):
    settings: Settings
    sources: dict[str, Path]  # by dotted key; a key that is not here has its default
    warnings: list[str]


def load(places: Places) -> Loaded:
    return combine(read_layer(places.config), read_layer(places.workspace_config))


def read_layer(path: Path) -> Layer:
    try:
        settings = Settings.model_validate(read_toml(path))
    except ValidationError as error:
        raise Refusal(f"{path}: {explain(error, 'setting', list(dict(fields())))}") from None
    return Layer(path, flatten(settings, only_given=True))


def combine(user: Layer, workspace: Layer) -> Loaded:
    values = {**flatten(Settings()), **user.given}
    sources, warnings = dict.fromkeys(user.given, user.path), []
    for key, asked in workspace.given.items():
        tightened = _TIGHTEN[key](values[key], asked) if key in _TIGHTEN else values.get(key)
        if tightened != values.get(key):
            values[key], sources[key] = tightened, workspace.path
        elif tightened != asked and _TIGHTEN.get(key) is not _joined:
            warnings.append(f"{workspace.path}: `{key}` is ignored, since a workspace's file can only tighten.")
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.partition(".")
        nested[section] = {**nested.get(section, {}), name: value} if name else value
    settings = Settings.model_validate(nested)
    short = (rule for rule in settings.command.deny_rules if len(rule) < SHORT_RULE_CHARS)
    warnings += [f"The deny rule `{rule}` is very short, and blocks every command that holds it." for rule in short]
    return Loaded(settings, sources, warnings)


def flatten(settings: Settings, *, only_given: bool = False) -> dict[str, Any]:
    flat = {}
    for section, content in settings.model_dump(by_alias=True, exclude_unset=only_given).items():
        if isinstance(content, dict):
            flat.update({f"{section}.{key}": value for key, value in content.items()})
        else:
            flat[section] = content
    return flat


def fields(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key, with its declaration."""
    for field in section.model_fields.values():
        key = f"{prefix}{field.alias}"
        if isinstance(field.default, Section):
            yield from fields(type(field.default), f"{key}.")
        else:
            yield key, field
        if key in ("servers", "sites"):
            yield from fields(Server if key == "servers" else Site, f"{key}.<id>.")


def stamp_of(path: str) -> Stamp:
    if not os.access(path, os.F_OK, follow_symlinks=False):
        return None
    try:
        found = os.stat(path, follow_symlinks=os.access(path, os.F_OK))
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            raise Refusal(f"{path} must be an ordinary file of at most 1 MB.")
        return parse_saved(path.read_bytes(), lambda text: tomllib.loads(re.sub(r"\r+\n?", "\n", text)))
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():  # taking it as empty would drop every rule without a word
            raise Refusal(f"{path} links to {path.readlink()}, which is missing. Restore or unlink it.") from None
        return {}
    except (OSError, ValueError) as error:
        raise Refusal(f"{path} cannot be read: {error}. Correct the file.") from None
