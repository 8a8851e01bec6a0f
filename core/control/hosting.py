"""The messages about agents whose terminal a keeper holds. The person's own process starts and ends the keeper."""

import re
from typing import Literal

from pydantic import Field

from ..errors import Refusal
from .message import Message

KEEPER_VARIABLE = "SHELLGATE_KEEPER"  # gives a hosted client its keeper's id, by which the daemon knows its calls
MAX_NAME_CHARS = 24
_NAME = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_NAME_CHARS - 1}}}")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def check_name(text: str) -> None:
    if not is_name(text):
        raise Refusal(f"A name is up to {MAX_NAME_CHARS} small letters, digits, `-` and `_`.")
    if re.fullmatch(r"shell-\d+", text):
        raise Refusal(f"A name such as {text} is a shell's. Choose another.")


class Host(Message):
    """Names an agent for a keeper that is about to start. The reply is `Hosted`."""

    type: Literal["host"] = "host"
    keeper: str = Field(pattern=r"^[0-9a-f]{8,32}$")
    client: str
    folder: str
    name: str | None = None  # None: the client's, with a number if that is taken
    resumes: bool = False  # the name is that of an agent whose client has exited
    options: list[str] = []  # of the client, for when it is resumed
    is_resumable: bool = True


class Launched(Message):
    """How the start of that keeper went. If it failed, a new agent's name is free again."""

    type: Literal["launched"] = "launched"
    keeper: str
    has_failed: bool = False


class Hosted(Message):
    type: Literal["hosted"] = "hosted"
    name: str
