"""The names and values in each kind of file. What a format's library cannot read is searched line by line.

The libraries that the daemon needs for nothing else are imported only when such a file turns up.
"""

import configparser
import io
import json
import netrc
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dotenv.parser import parse_stream

from .. import secret_files
from ..policy.reading.parts import UNKNOWN
from ..policy.reading.words import Expander
from .detection import is_sure_name

MAX_FILE_BYTES = 4 << 20  # of JSON, which is quick to read
MAX_TEXT_CHARS = 256 << 10  # of any other format; the rest is not read
MAX_REPAIRED_CHARS = 32 << 10  # of JSON with comments
MAX_DEPTH = 32

_PAIR = re.compile(
    r"""\b([A-Za-z_][\w.-]{0,100}+)["']?[ \t]*[=:](?!//)[ \t]*"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|((?i:bearer |basic )?[^\s"']*[^\s,"']))"""
)
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|;|// ).*")
_ADDRESS = re.compile(r"""https?://[^\s"']+""")
_HEADER = re.compile(r"""(?i)(authorization):[ \t]*([^\n"]+)""")
_ARGUMENT = re.compile(r"-{0,2}([\w-]+)(?:=|: *(?!//))(.+)")
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----\n(?:(?!-----).*\n)+-----END [A-Z0-9 ]*-----")
_HEADER_IN_COMMAND = re.compile(
    r"(?i)(authorization|[\w-]*(?:api-key|token)): *((?:bearer |basic |token )?[\w.+/=~-]+)"
)
_GROUP_OF_SECRETS = re.compile(r"(?i)(?:keys|tokens|secrets|passwords)$")
_SETTINGS_WITH_VALUES = re.compile(r"(?i)env|environment|(?:http_)?headers|args|command|(?:http|base)?url")
_INI_FILES = re.compile(r"\.(?:npmrc|pypirc|ini|cnf|cfg)\Z|/\.aws/(?:credentials|config)\Z")
_YAML_FILES = re.compile(r"\.ya?ml\Z|/\.kube/config\Z|/\.gem/credentials\Z")
_WORD = r"""(?:\$'(?:[^'\\]|\\.)*'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])*"""
_ASSIGNED = re.compile(rf"(?m)^[# \t]*(?:export +)?(\w+)=({_WORD})")
_EXPORTED = re.compile(rf"^(?:declare -\w+|typeset -\w+|export) (\w+)=({_WORD})", re.MULTILINE | re.DOTALL)
_EXPANDER = Expander(lambda _: UNKNOWN, lambda _: UNKNOWN, lambda: None)

Pair = tuple[str, str]


class _Entry(NamedTuple):
    keys: tuple[str, ...]  # from the outermost
    value: str


def pairs_in_file(path: str, usual_path: str = "") -> Iterator[Pair]:
    """`usual_path` tells the format of a file that a variable has moved."""
    kind = usual_path or path
    text = _read(path)
    if secret_files.is_git_settings(kind):
        yield from (("GIT_REMOTE", address) for address in _ADDRESS.findall(text[:MAX_TEXT_CHARS]))
        yield from _HEADER.findall(text[:MAX_TEXT_CHARS])
        return
    is_settings = secret_files.is_client_settings(kind)
    for entry in _entries(path, kind, text):
        if not is_settings or _may_be_secret_setting(entry):
            yield _name_of(entry), entry.value
        else:  # a rule that allows a command has that command's headers
            yield from _HEADER_IN_COMMAND.findall(entry.value)


def pairs_in_exports(script: bytes) -> Iterator[Pair]:
    """From what a shell's `export -p` printed."""
    for name, word in _EXPORTED.findall(os.fsdecode(script)):
        is_plain = word[:1] == '"' and not re.search(r'[\\$`"]', word[1:-1])
        yield name, word[1:-1] if is_plain else _EXPANDER.value(word)


def _read(path: str) -> str:
    """Nothing unless it is an ordinary file of text."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path) and not os.path.realpath(path).startswith(("/proc/", "/sys/")):
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES)
            if b"\0" not in data:
                return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return ""


def _entries(path: str, kind: str, text: str) -> Iterator[_Entry]:
    is_json = kind.endswith((".json", ".jsonc")) or text.lstrip().startswith("{")
    start = text[:MAX_TEXT_CHARS]
    unread = "\n".join(_COMMENT.findall(start))  # an old key is often only commented out
    try:
        yield from _in_json(text) if is_json else _in_text(path, kind, start)
    except (ValueError, RecursionError, OSError, configparser.Error, netrc.NetrcParseError):
        unread = start
    yield from _in_lines(unread)


def _in_text(path: str, kind: str, text: str) -> Iterator[_Entry]:
    name = os.path.basename(kind)
    own_name = re.sub(r"\W+", "_", name).strip("_").upper()
    if kind.endswith((".toml", "/.cargo/credentials")):
        yield from _in_tree(tomllib.loads(text))
    elif _YAML_FILES.search(kind):
        yield from _in_yaml(text)
    elif kind.endswith((".tfvars", ".hcl")):
        yield from _in_hcl(text)
    elif secret_files.is_env_file(kind):
        yield from _in_env_file(text)
    elif _INI_FILES.search(kind):
        yield from _in_ini(text)
    elif name == ".netrc":
        yield from _in_netrc(path, text)
    elif name == ".pgpass":
        for password in re.findall(r"(?m)^(?:(?:[^:\\\n]|\\.)*:){4}(.+)", text):
            yield _Entry(("PGPASSWORD",), re.sub(r"\\(.)", r"\1", password))
    elif name == ".git-credentials":
        yield from (_Entry((own_name,), address) for address in text.split())
    elif "-----BEGIN " in text:
        key_name = own_name if own_name.endswith("KEY") else f"{own_name}_KEY"
        yield from (_Entry((key_name,), block) for block in _KEY_BLOCK.findall(text))
    elif len(text.split()) == 1 and not re.search(r"[=:].*[^=]", text.strip()):
        yield _Entry((own_name if is_sure_name(own_name) else f"{own_name}_SECRET",), text.strip())
    else:
        yield from _in_lines(text)


def _in_lines(text: str) -> Iterator[_Entry]:
    for name, *values in _PAIR.findall(text):
        yield _Entry((name,), "".join(values))


def _in_env_file(text: str) -> Iterator[_Entry]:
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield _Entry((binding.key,), binding.value)
        elif binding.error or not binding.key:  # in a shell's own quotes, commented out, or `NAME: value`
            assigned = _ASSIGNED.findall(binding.original.string)
            yield from (_Entry((name,), _EXPANDER.value(word)) for name, word in assigned)
            if not assigned:
                yield from _in_lines(binding.original.string)


def _in_ini(text: str) -> Iterator[_Entry]:
    """A key may come before any section, and npm's have colons: `//host/:_authToken`."""
    parser = configparser.RawConfigParser(
        delimiters=("=",), inline_comment_prefixes=("#", ";"), allow_no_value=True, strict=True
    )
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    lines = [line.strip() for line in text.split("\n")]  # else an indented key would go on with the value above
    parser.read_file(["[ ]", *lines])
    for section in parser.values():
        for key, value in section.items():
            if value:
                yield _Entry((key.rpartition(":")[2],), value.strip("\"'"))
            else:
                yield from _in_lines(key)


def _in_netrc(path: str, text: str) -> Iterator[_Entry]:
    """The library keeps only one login for each machine, and none of a file with a mistake."""
    for password in re.findall(r"""\bpassword\s+([^\s"]+)""", text):
        yield _Entry(("password",), password)
    for _, _, password in netrc.netrc(path).hosts.values():
        yield _Entry(("password",), password or "")


def _in_json(text: str) -> Iterator[_Entry]:
    try:
        yield from _in_tree(json.loads(text))
    except ValueError:
        if len(text) <= MAX_REPAIRED_CHARS:
            import json_repair

            yield from _in_tree(json_repair.loads(text))
        raise


def _in_tree(tree: object, keys: tuple[str, ...] = ()) -> Iterator[_Entry]:
    if isinstance(tree, str):
        yield _Entry(keys, tree)
    elif isinstance(tree, dict) and len(keys) < MAX_DEPTH:
        for key, branch in tree.items():
            yield from _in_tree(branch, (*keys, str(key)))
    elif isinstance(tree, list):
        for before, item in zip([None, *tree], tree, strict=False):
            yield from _in_tree(item, keys)
            if isinstance(item, str):
                yield from _in_argument(keys, before, item)


def _in_argument(keys: tuple[str, ...], before: object, word: str) -> Iterator[_Entry]:
    """A list may be a command's words: `--token VALUE`, `--token=VALUE`, `NAME=VALUE` or `Header: VALUE`."""
    if named := _ARGUMENT.fullmatch(word):
        yield _Entry((*keys, named[1]), named[2])
    if isinstance(before, str) and re.fullmatch(r"--[\w-]+", before) and not word.startswith("-"):
        yield _Entry((*keys, before.removeprefix("--")), word)


def _in_yaml(text: str) -> Iterator[_Entry]:
    """By its events, so that no tag is run, no alias multiplies, and what stands before a mistake is kept."""
    import yaml

    is_mapping: list[bool] = []  # of each collection that is open
    keys: list[str | None] = []  # of the same: the key whose value comes next
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                if len(keys) >= MAX_DEPTH:
                    raise ValueError("it is nested too deeply")
                is_mapping.append(isinstance(event, yaml.MappingStartEvent))
                keys.append(None)
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                is_mapping.pop()
                keys.pop()
            elif isinstance(event, yaml.ScalarEvent):
                if keys and is_mapping[-1] and keys[-1] is None:
                    keys[-1] = event.value
                    continue
                value = event.value.replace(" ", "\n") if event.style == ">" else event.value  # as the file has it
                yield _Entry(tuple(filter(None, keys)), value)
            if keys:
                keys[-1] = None
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _in_hcl(text: str) -> Iterator[_Entry]:
    import tree_sitter_hcl
    from tree_sitter import Language, Node, Parser

    root = Parser(Language(tree_sitter_hcl.language())).parse(text.encode()).root_node
    ahead: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while ahead:
        node, keys = ahead.pop()
        children = node.named_children
        if node.type in ("attribute", "object_elem") and len(keys) < MAX_DEPTH:
            key = (children.pop(0).text or b"").decode(errors="replace")
            keys = (*keys, key.strip('"'))
        elif node.type == "template_literal":
            yield _Entry(keys, _unescaped((node.text or b"").decode(errors="replace")))
        ahead += [(child, keys) for child in reversed(children)]
    if root.has_error:
        raise ValueError("it has a mistake")


def _unescaped(literal: str) -> str:
    try:
        return str(json.loads(f'"{literal}"'))
    except ValueError:  # as in a here-document
        return literal


def _may_be_secret_setting(entry: _Entry) -> bool:
    """A client's settings are full of ids and hashes that look random."""
    return any(map(_SETTINGS_WITH_VALUES.fullmatch, entry.keys)) or is_sure_name(_name_of(entry))


def _name_of(entry: _Entry) -> str:
    """The innermost key, with the one above it where only that tells: `api_keys.stripe`."""
    if len(entry.keys) > 1 and _GROUP_OF_SECRETS.search(entry.keys[-2]) and not is_sure_name(entry.keys[-1]):
        return ".".join(entry.keys[-2:])
    return entry.keys[-1] if entry.keys else "SECRET"
