"""The ways in which a program may print a value. Pure."""

import base64
import json
import re
from functools import lru_cache
from urllib.parse import quote, quote_plus

from ..output.sieve import looks_random

MIN_ENCODED_BYTES = 8
PART_BYTES, PART_STEP, MAX_PARTED_BYTES = 16, 4, 300
REMEMBERED_VALUES = 8192
_HALF_PAIR = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # which JSON can spell, and no encoding has


@lru_cache(REMEMBERED_VALUES)
def forms_of(value: str) -> set[bytes]:
    """None has a line end: a value of several lines is found by its lines."""
    value = value.encode(errors="surrogatepass").decode(errors="replace") if _HALF_PAIR.search(value) else value
    raw = value.encode(errors="surrogateescape")
    escaped = {json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], repr(value)[1:-1]}
    escaped |= {one.replace("/", "\\/") for one in escaped} | {re.sub(r'([$`"\\])', r"\\\1", value)}
    escaped |= {re.sub("[&<>]", lambda sign: f"\\u{ord(sign[0]):04x}", one) for one in escaped}  # as Go's JSON has it
    escaped |= {repr(raw)[2:-1], value.replace("'", "'\\''"), re.sub(r"([^\w./:@%+=,-])", r"\\\1", value)}
    escaped.add(value.replace("'", "''"))  # as YAML and SQL have it
    quoted = {quote(raw, safe=""), quote(raw), quote_plus(raw), quote(raw, safe="!*'()")}
    quoted |= {re.sub("%..", lambda code: code[0].lower(), one) for one in quoted}
    forms = {
        raw,
        *(text.encode(errors="surrogateescape") for text in escaped | quoted),
        *_in_base64(raw),
        *_parts_of(raw),
    }
    return {form for form in forms if b"\n" not in form and b"\r" not in form}


def _parts_of(raw: bytes) -> set[bytes]:
    """So that it is found when a program cuts it. They overlap, and so count as one where they stand together."""
    start = raw.find(b".") if raw.startswith(b"eyJ") else 0  # all such tokens have the same head
    last = len(raw) - PART_BYTES
    parts = (
        {raw[at : at + PART_BYTES] for at in (*range(start, last, PART_STEP), last)}
        if 0 < last < MAX_PARTED_BYTES
        else set()
    )
    return {part for part in parts if looks_random(part) and raw.find(part) >= start}


def _in_base64(raw: bytes) -> set[bytes]:
    """Alone, and inside a longer text: three forms, by where it starts, without the letters that it shares."""
    forms = {base64.b64encode(raw), base64.b64encode(raw + b"\n")}
    for offset in range(3):
        forms.add(base64.b64encode(bytes(offset) + raw)[(offset * 8 + 5) // 6 : (offset + len(raw)) * 8 // 6])
    forms |= {form.translate(bytes.maketrans(b"+/", b"-_")) for form in forms}
    return {form for form in forms if len(form) >= MIN_ENCODED_BYTES}
