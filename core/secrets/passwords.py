"""Follows the keys that a person types at a password prompt."""

import re

from .detection import MAX_CHARS

PASSWORD = "PASSWORD"  # the name that such a value gets
# A program that draws its own prompt keeps the terminal as an editor does, so only its words tell.
ASKS_FOR_ONE = re.compile(r"(?i)(?:password|passphrase|token|secret|api key)[^:]{0,60}:\s*[*•●]*\Z")


class PasswordLine:
    def __init__(self) -> None:
        self._line = ""

    def add(self, keys: bytes, *, is_hidden: bool) -> str | None:
        """Gives the line when it is entered."""
        entered, self._line = None, self._line if is_hidden else ""
        for key in keys.decode(errors="ignore") if is_hidden else "":
            if key in "\r\n":
                entered, self._line = self._line or entered, ""
            elif key in "\x03\x15":  # ctrl+c, ctrl+u
                self._line = ""
            else:
                self._line = self._line[:-1] if key in "\x7f\b" else (self._line + key)[:MAX_CHARS]
        return entered
