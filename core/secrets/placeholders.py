"""Hides values in a finished text or reply, and keeps a placeholder from being taken for the value. Pure."""

import re
from collections.abc import Sequence
from typing import Any

from ..errors import Refusal
from ..output.sieve import Table, placeholder

_PLACEHOLDER = re.compile(r"\[secret:([\w.-]+)\]")
_CUT = re.compile(rb"(\xe2\x80\xa6|\n?\[\.\.\. [^\n]*\]\n?|\n\[)")  # what stands where a text was shortened
_SEARCH = re.compile(r"\s*(?:grep|rg|git grep) [^;&|<>$`\n]*")
_ENCODED = ("data", "blob")  # of an image, a sound or a resource


def hidden(table: Table | None, text: str, *, is_cut: bool = False) -> str:
    """With `is_cut`, it may start or end in the middle of a value."""
    if not table:
        return text
    data = table.hide(raw := text.encode(errors="surrogatepass"))
    if is_cut or "…" in text or "[... " in text:
        pieces = _CUT.split(data)
        for at in range(0, len(pieces), 2):
            pieces[at] = table.hide_ends(pieces[at], start=is_cut or at > 0, end=is_cut or at < len(pieces) - 1)
        data = b"".join(pieces)
    return text if data == raw else data.decode(errors="replace")


def hidden_in(table: Table, value: Any, *, is_cut: bool = False) -> Any:
    """In all the texts of a JSON value."""
    if isinstance(value, str):
        return hidden(table, value, is_cut=is_cut)
    if isinstance(value, list | tuple):
        return [hidden_in(table, item, is_cut=is_cut) for item in value]
    if isinstance(value, dict):
        kept = _ENCODED if "mimeType" in value and not str(value["mimeType"]).startswith("text/") else ()
        return type(value)(
            (
                key if key.isalpha() else hidden(table, key),
                item if key in kept else hidden_in(table, item, is_cut=is_cut),
            )
            for key, item in value.items()
        )
    return value


def refuse_any(table: Table | None, text: str, what: str) -> None:
    """`what` did not happen."""
    if table and (name := next(iter(known_in(table, text)), None)):
        raise Refusal(
            f"{placeholder(name)} only stands for a value that you cannot see, so {what}. In a command, write "
            f'"${name}"; if it is in a file, load that first, as in `set -a; . ./.env`. In code, read it from the '
            "environment. Only write_file and apply_diff put the value back, in a file that has it."
        )


def is_only_a_search(command: str) -> bool:
    """As for a stray placeholder, which it can write nowhere."""
    return bool(_SEARCH.fullmatch(command))


def refuse_in_edit(table: Table, text: str, old: bytes) -> None:
    """For a tool that cannot put a value back. A placeholder that is the file's own text may stay."""
    hidden_there = {name for _, _, name in table.spans(old)}
    for name in known_in(table, text):
        if name in hidden_there:
            raise Refusal(
                f"{placeholder(name)} only stands for a value that you cannot see, so nothing was changed. The file "
                "has the real one. Edit only its other lines, and leave this one out of the old text, the new text and "
                "a patch's context. To rename or remove this line, use a command such as `sed -i`."
            )
        if placeholder(name).encode() not in old:
            refuse_any(table, placeholder(name), "nothing was changed")


def restored(table: Table | None, texts: Sequence[str], old: bytes) -> list[str]:
    """With the values for their placeholders, as the file has them. One for a value that it lacks is refused."""
    if not table or not any(known_in(table, text) for text in texts):
        return list(texts)
    values: dict[str, list[tuple[bytes, str]]] = {}  # by name: what stands before it in its line, and the value
    for start, end, name in table.spans(old):
        if b"\n" in (wrapped := old[start:end]):  # its line ends were shown after its placeholder
            texts = [
                text.replace(table.hide(wrapped).decode(), wrapped.decode(errors="surrogateescape"), 1)
                for text in texts
            ]
            continue
        before = table.hide(old[old.rfind(b"\n", 0, start) + 1 : start]).strip()
        values.setdefault(name, []).append((before, old[start:end].decode(errors="surrogateescape")))

    def value_for(found: re.Match[str]) -> str:
        if not (places := values.get(found[1])):
            if found[0].encode() not in old:  # else it is the file's own text
                refuse_any(table, found[0], "nothing was written")
            return found[0]
        before = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()].strip().encode()
        for fitting in ({value for _, value in places}, {value for start, value in places if start == before}):
            if len(fitting) == 1:
                return fitting.pop()
        raise Refusal(
            f"{found[0]} stands for several values here, so nothing was written. Use a diff without those lines."
        )

    return [_PLACEHOLDER.sub(value_for, text) for text in texts]


def known_in(table: Table, text: str) -> list[str]:
    """The names of its placeholders that stand for a value."""
    names = _PLACEHOLDER.findall(text) if "[secret:" in text else []
    return [name for name in names if name.upper() in table.all_names]
