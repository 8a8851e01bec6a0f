"""What `docker run IMAGE ARGUMENTS` starts. Only the image knows its program, but it is often named after it."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress

from . import verbs
from .reading.parts import as_script, program_name

_NAME = re.compile(r"(?:\S*/)?([a-z][\w.-]*)(?:[:@][^/]*)?")


def script_of(
    image: str, arguments: Sequence[str], is_tool: Callable[[str], bool], is_known: Callable[[str], bool]
) -> str:
    """`is_tool` says whether a name has rules for its subcommands, and `is_known` whether it is any known program."""
    first, as_written = arguments[0], as_script(arguments)
    if not (found := _NAME.fullmatch(image)):
        return as_written
    tool = next(filter(is_tool, (found[1], found[1].removesuffix("-cli"))), None)
    by_name = shlex.join([tool or found[1], *arguments])
    if first.startswith("-") or ("://" in first and " " not in first):
        return by_name
    if "/" in first or " " in first or is_known(program_name(first)):
        return f"{as_written}\n{by_name}" if tool and verbs.is_verb(first) else as_written  # `rm` may be either
    return by_name if tool or verbs.starts_subcommand(first) else as_written


def entrypoint_script(value: str) -> str:
    """podman also takes a JSON list of words."""
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(value), list):
            return shlex.join(map(str, words))
    return value
