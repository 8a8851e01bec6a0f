"""The known values in a recorded command: what they were, and how they are found again. Pure."""

import hashlib
import re
from collections.abc import Sequence

from ..errors import Refusal
from ..output.sieve import Table
from ..records.masking import PLACEHOLDER

DIGEST_CHARS = 16
_SYNTAX = re.compile(rb"[\s;|&<>`]|\$\(")


def digests_of(table: Table | None, command: str, salt: str) -> list[str]:
    """One for each value in it, in order. A name would not do: it can stand for several values, each in many forms."""
    return [_digest(form, salt) for form, _ in _values_in(table, command)]


def restored(table: Table | None, recorded: str, digests: Sequence[str], salt: str) -> str:
    """The command as it was sent. Refuses if one of its values is no longer known."""
    if not digests:
        return recorded
    forms = {_digest(form, salt): form for form in table.names} if table else {}
    remaining = iter(digests)

    def value_for(placeholder: re.Match[str]) -> str:
        form = forms.get(next(remaining, ""))
        if form is None:
            raise Refusal(
                f"The value that {placeholder[0]} stood for is no longer known, so nothing ran. Tell the agent instead."
            )
        return form.decode(errors="replace")

    return PLACEHOLDER.sub(value_for, recorded)


def names_with_syntax(table: Table | None, command: str) -> list[str]:
    """Of the values in it that a shell could read as more than one word."""
    return list(dict.fromkeys(name for form, name in _values_in(table, command) if _SYNTAX.search(form)))


def _values_in(table: Table | None, command: str) -> list[tuple[bytes, str]]:
    data = command.encode(errors="surrogatepass")
    return [(data[start:end], name) for start, end, name in table.spans(data)] if table else []


def _digest(form: bytes, salt: str) -> str:
    return hashlib.sha256(salt.encode() + form).hexdigest()[:DIGEST_CHARS]
