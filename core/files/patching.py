"""Applies diffs to a file's bytes. Pure.

Every diff is placed in the text as it was, with CRLF read as LF. Only the placed spans are then rewritten, so all
other bytes stay, be they line endings, a BOM, or no UTF-8 at all. Within a span, `merging` keeps each line that the
diff does not change.
"""

from bisect import bisect_left
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import NamedTuple

from ..wording.text import count, shorten
from . import encodings, merging, numbering
from .differences import MAX_COMPARED_LINES, aligned, unchanged
from .indentation import reindent
from .jobs import checkpoint
from .lines import Lines, encode
from .matching import EXACT, MAX_HITS, MAX_INEXACT_LINES, PART_OF_LINE, Haystack, Hit, loosen

BOM = "\ufeff"
BY_NUMBER = "line-numbers"
MAX_NAMED_HITS = MAX_HITS - 1
MAX_NEAREST_LINES, MAX_NEAREST_COLUMNS, MAX_NEAREST_CHARS = 200, 2000, 12_000
MAX_REPLACED = 5000  # places, by one diff
_PART_OF_A_LINE = (
    "its `search` is only part of a line, and the rest of that line would be harmed. Send it again with whole lines"
)
_OTHER_ENCODING = f"That text is not UTF-8: {encodings.ADVICE}"


class Diff(NamedTuple):
    search: str
    replace: str
    start_line: int | None = None
    end_line: int | None = None
    replace_all: bool = False


@dataclass(frozen=True, slots=True)
class Placed:
    hit: Hit
    start: int
    end: int
    text: str
    others: tuple["Placed", ...] = ()  # with `replace_all`, the places after the first
    had_numbers: bool = False  # those of `read_file`, which were left out

    @property
    def all(self) -> tuple["Placed", ...]:
        return self, *self.others


@dataclass(frozen=True, slots=True)
class Missed:
    why: str  # quotes nothing of the file, so it can be recorded
    nearest: str = ""


class Patched(NamedTuple):
    content: bytes  # with the diffs that could be placed
    outcomes: list[Placed | Missed]


def patch(content: bytes, diffs: list[Diff]) -> Patched:
    bom = encode(BOM) if content.startswith(encode(BOM)) else b""
    if bom:  # it stays, so one that a diff brings along would be a second
        diffs = [diff._replace(replace=diff.replace.removeprefix(BOM)) for diff in diffs]
    haystack = Haystack(_flat(content.removeprefix(bom)))
    outcomes = _without_overlaps([_unless_garbling(haystack, _place(haystack, diff)) for diff in diffs])
    placed = sorted((place for one in outcomes if isinstance(one, Placed) for place in one.all), key=_span)
    flat = haystack.lines
    del haystack  # its simplified copies of the text make room for the result
    return Patched(_spliced(content, len(bom), flat, placed) if placed else content, outcomes)


def _flat(data: bytes) -> bytes:
    """With LF for CRLF."""
    if b"\r" not in data:
        return data
    lines = Lines(data)
    return b"".join(encode(_with_lf(text)) for _, text in lines.pieces(0, len(data)))


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _place(haystack: Haystack, diff: Diff) -> Placed | Missed:
    checkpoint()
    search, replace = _with_lf(diff.search), _with_lf(diff.replace)
    if search.startswith(BOM):
        search, replace = search.removeprefix(BOM), replace.removeprefix(BOM)
    diff = diff._replace(search=search, replace=replace if search or haystack.lines else diff.replace)
    if not search:
        return _by_number(haystack, diff, diff.replace)
    hint = diff.start_line - 1 if diff.start_line else None
    if hits := _hits(haystack, diff, hint):
        return _among(haystack, hits, diff, hint)
    if (first := numbering.first_number(search)) and (bare := numbering.without_numbers(search, first)).strip():
        diff = diff._replace(search=bare, replace=numbering.bare_replacement(replace, bare, first))
        hint = first - 1 if hint is None else hint
        if hits := [hit for hit in _hits(haystack, diff, hint) if hit.how != PART_OF_LINE or hit.line == first - 1]:
            outcome = _among(haystack, hits, diff, hint)
            return changed(outcome, had_numbers=True) if isinstance(outcome, Placed) else outcome
    if diff.start_line and (placed := _drifted(haystack, diff, diff.start_line - 1)):
        return placed
    nearest = haystack.nearest(diff.search, hint)
    return _not_found(haystack, nearest, would_apply=bool(nearest and _drifted(haystack, diff, nearest.line)))


def _hits(haystack: Haystack, diff: Diff, hint: int | None) -> list[Hit]:
    return haystack.all_hits(diff.search, MAX_REPLACED + 1) if diff.replace_all else haystack.hits(diff.search, hint)


def _among(haystack: Haystack, hits: list[Hit], diff: Diff, hint: int | None) -> Placed | Missed:
    if diff.replace_all:
        return _everywhere(haystack, hits, diff)
    if hint is not None:
        least = min(abs(hit.line - hint) for hit in hits)
        hits = [hit for hit in hits if abs(hit.line - hint) == least]
    if len(hits) > 1:
        return _ambiguous(hits, hint)
    hit = hits[0]
    replace = _bare(haystack, diff.replace, hit)
    if not (placed := _at(haystack, hit, diff.search, replace)):
        return _would_harm(haystack, hit)
    rival = _drifted(haystack, diff, hint) if hint is not None and hint != hit.line else None
    if rival and not _overlap(placed, rival) and _differs_in_words(haystack, rival.hit, diff.search):
        why = f"its `search` is at line {hit.line + 1}, and something like it is at its startLine"
        why += f". Give startLine {hit.line + 1}, or send the diff again with this text"
        return Missed(why, _not_found(haystack, rival.hit).nearest)
    return changed(placed, had_numbers=replace != diff.replace)


def _differs_in_words(haystack: Haystack, hit: Hit, search: str) -> bool:
    return loosen("".join(haystack.lines[hit.line : hit.line + hit.lines])) != loosen(search.replace("\n", ""))


def _bare(haystack: Haystack, replace: str, hit: Hit) -> str:
    """Without the line numbers of `read_file`, if it has them."""
    if ":" not in replace[:20]:
        return replace
    lines, end = haystack.lines, hit.line + hit.lines
    old = lines.joined(hit.line, end, numbering.COMPARED_CHARS)
    around = lines.joined(max(hit.line - 1, 0), min(end + 1, len(lines)), numbering.COMPARED_CHARS)
    number = None if hit.column else numbering.copied_number(replace, old, hit.line + 1, around)
    return numbering.without_numbers(replace, number, hit.lines) if number else replace


def _would_harm(haystack: Haystack, hit: Hit) -> Missed:
    return Missed(f"at line {hit.line + 1} {_PART_OF_A_LINE}", _not_found(haystack, hit).nearest)


def _everywhere(haystack: Haystack, hits: list[Hit], diff: Diff) -> Placed | Missed:
    """Of places that overlap, the one that was found first. Both line numbers together limit it to those lines."""
    if sum(hit.how == PART_OF_LINE for hit in hits) > MAX_REPLACED or len({hit.line for hit in hits}) > MAX_REPLACED:
        return Missed(f"its `search` fits over {MAX_REPLACED:,} places. Use a command, such as sed")
    if diff.start_line and diff.end_line:
        last = len(haystack.lines) if diff.end_line == -1 else diff.end_line
        hits = [hit for hit in hits if diff.start_line <= hit.line + 1 <= last]
    places: list[Placed] = []
    whole_lines = {hit.line for hit in hits if hit.how != PART_OF_LINE}
    for hit in hits:
        if not (place := _at(haystack, hit, diff.search, diff.replace)):
            if hit.how == PART_OF_LINE and hit.line in whole_lines:
                continue
            return _would_harm(haystack, hit)
        at = bisect_left(places, _span(place), key=_span)
        if not any(_overlap(place, other) for other in places[max(at - 1, 0) : at + 1]):
            places.insert(at, place)
    if not places:
        return Missed("its `search` is in the file, but not between startLine and endLine")
    return changed(places[0], others=tuple(places[1:]))


def _drifted(haystack: Haystack, diff: Diff, line: int) -> Placed | None:
    """At a place whose only differences are in lines that the diff leaves alone."""
    if diff.search.count("\n") > MAX_INEXACT_LINES:
        return None
    hit = merging.block_at(haystack.lines, line, diff.search.removesuffix("\n").split("\n"))
    return hit and _at(haystack, hit, diff.search, diff.replace)


def _unless_garbling(haystack: Haystack, outcome: Placed | Missed) -> Placed | Missed:
    """A byte that is not UTF-8 is read as U+FFFD. Written back as that, it would be lost."""
    if isinstance(outcome, Missed) or outcome.text.isascii() or not encodings.has_bad_bytes(lines := haystack.lines):
        return outcome
    is_foreign = encodings.is_in_another_encoding(lines)
    for place in outcome.all:
        old = "".join(text for _, text in lines.pieces(lines.offset_of(place.start), lines.offset_of(place.end)))
        if place.text.count("\ufffd") > old.count("\ufffd") and encodings.NOT_UTF8.search(old):
            return Missed(f"it would write U+FFFD over the text at line {place.hit.line + 1}. {_OTHER_ENCODING}")
        if is_foreign and encodings.adds_beyond_ascii(place.text, old):
            return Missed(
                "it would mix UTF-8 into a file in another encoding. "
                "Keep to ASCII, or convert the file with `iconv -t utf-8`"
            )
    return outcome


def _at(haystack: Haystack, hit: Hit, search: str, replace: str) -> Placed | None:
    """None if a line that it changes is not there as it was searched."""
    checkpoint()
    lines, start = haystack.lines, haystack.offset(hit.line)
    if hit.how == PART_OF_LINE:
        start, end = start + hit.column, start + hit.column + len(search)
        goes_on = lines.data[(at := lines.offset_of(end)) : at + 1] not in (b"", b"\n")
        return (
            None
            if merging.spoils_a_line(search, replace, hit.column > 0, goes_on)
            else Placed(hit, start, end, replace)
        )
    end, is_deletion = haystack.offset(hit.line + hit.lines), not replace
    if search.endswith("\n"):
        search, replace = search[:-1], replace.removesuffix("\n")
    if hit.how != EXACT:
        old, new, found = (
            search.split("\n"),
            [] if is_deletion else replace.split("\n"),
            lines[hit.line : hit.line + hit.lines],
        )
        shifted = reindent(old, new, found, haystack.sample) if new else new
        if (result := merging.merged(old, new, shifted, found)) is None:
            return None
        replace, is_deletion = "\n".join(result), not result
    has_ending = hit.line + hit.lines < len(lines) or not lines.ends_mid_line
    return Placed(hit, start, end, "" if is_deletion else replace + "\n" * has_ending)


def _by_number(haystack: Haystack, diff: Diff, replace: str) -> Placed | Missed:
    total, first, last = len(haystack.lines), diff.start_line, diff.end_line
    if not total and (first or 1) == 1:
        return Placed(Hit(BY_NUMBER, 0, 0), 0, 0, replace)
    if not first or last is None:
        return Missed(
            "its `search` is empty, so it needs startLine and endLine. To insert, give endLine = startLine - 1"
        )
    last = total if last == -1 else last
    if not first - 1 <= last <= total:
        return Missed(f"lines {first} to {diff.end_line} are not in the file, which has {count(total, 'line')}")
    start, end = haystack.offset(first - 1), haystack.offset(last)
    ends_mid_line = haystack.lines.ends_mid_line
    hit = Hit(BY_NUMBER, first - 1, last - first + 1)
    had_numbers = replace != (replace := _bare(haystack, replace, hit))
    if replace and not replace.endswith("\n") and not (ends_mid_line and last == total):
        replace += "\n"
    if replace and ends_mid_line and first > total:
        replace = "\n" + replace
    return Placed(hit, start, end, replace, had_numbers=had_numbers)


def _not_found(haystack: Haystack, nearest: Hit | None, *, would_apply: bool = False) -> Missed:
    if not nearest:
        return Missed("its `search` was not found: the file is empty or does not exist")
    end = nearest.line + min(nearest.lines, MAX_NEAREST_LINES)
    lines = haystack.lines.clipped(nearest.line, end, MAX_NEAREST_COLUMNS + 1)
    shown = "\n".join(f"{n}: {shorten(line, MAX_NEAREST_COLUMNS)}" for n, line in enumerate(lines, nearest.line + 1))
    if len(shown) > MAX_NEAREST_CHARS:
        shown = shown[: shown.rfind("\n", 0, MAX_NEAREST_CHARS)]
    why = (
        f"its `search` was not found. The nearest text, {int(nearest.similarity)}% alike, is at line {nearest.line + 1}"
    )
    if would_apply:
        why += ", and differs only in lines that the diff leaves alone"
    if encodings.NOT_UTF8.search(shown):
        why += f". {_OTHER_ENCODING}"
    why += ". If that is the place, send the diff again with this text"
    return Missed(why, shown.encode(errors="surrogateescape").decode(errors="replace"))


def _ambiguous(hits: list[Hit], hint: int | None) -> Missed:
    lines = ", ".join(dict.fromkeys(str(hit.line + 1) for hit in hits[:MAX_NAMED_HITS]))
    many = len(hits) if len(hits) <= MAX_NAMED_HITS else f"over {MAX_NAMED_HITS}"
    if hits[0].line == hits[-1].line:
        return Missed(f"its `search` fits {many} places in line {lines}. Give more text, or replaceAll")
    tie = "" if hint is None else " that are equally near startLine"
    return Missed(
        f"its `search` fits {many} places{tie}, at lines {lines}. Give the exact startLine, more text, or replaceAll"
    )


def _without_overlaps(outcomes: list[Placed | Missed]) -> list[Placed | Missed]:
    """Neither of two that overlap is used: which of them was meant is not known."""
    numbered = ((place, n) for n, one in enumerate(outcomes) if isinstance(one, Placed) for place in one.all)
    checked, open_places = list(outcomes), list[tuple[Placed, int]]()
    for place, number in sorted(numbered, key=lambda pair: _span(pair[0])):
        checkpoint()
        open_places = [pair for pair in open_places if pair[0].end >= place.start]
        for other, other_number in open_places:
            if number != other_number and _overlap(place, other):
                line = max(place.hit.line, other.hit.line) + 1
                for one, another in ((number, other_number), (other_number, number)):
                    checked[one] = Missed(f"it and diff {another + 1} overlap at line {line}. Merge them")
        open_places.append((place, number))
    return checked


def _span(place: Placed) -> tuple[int, int]:
    return place.start, place.end


def _overlap(one: Placed, other: Placed) -> bool:
    is_twin = _span(one) == _span(other) and bool(one.hit.lines or other.hit.lines)
    return is_twin or (one.start < other.end and other.start < one.end)


def _spliced(content: bytes, bom_bytes: int, flat: Lines, placed: list[Placed]) -> bytes:
    """`flat` is `content` without its BOM, and with LF for CRLF."""
    raw = Lines(content) if len(content) > bom_bytes + len(flat.data) else None

    def in_content(offset: int) -> int:
        if raw is None or not (line := flat.line_at(offset)):
            return bom_bytes + offset
        return raw.start(line) + offset - flat.start(line)

    kept, done = memoryview(content), 0
    pieces: list[bytes | memoryview] = []
    for one in placed:
        checkpoint()
        start, end, new = flat.offset_of(one.start), flat.offset_of(one.end), encode(one.text)
        pieces += (kept[done : in_content(start)], new if raw is None else _with_endings(new, raw, flat, start, end))
        done = in_content(end)
    return b"".join((*pieces, kept[done:]))


def _with_endings(text: bytes, raw: Lines, flat: Lines, start: int, end: int) -> bytes:
    """A line that stays keeps its own ending, and a new one gets that of the line before it.

    Where there are too many lines to compare, all get the ending of the first.
    """
    last_ended = raw.line_at(len(raw.data)) - 1
    first, last = flat.line_at(start), flat.line_at(end)
    ended = raw.spans(min(first, last_ended), min(last, last_ended, first + MAX_COMPARED_LINES) + 1)
    endings = [b"\r\n" if raw.data.endswith(b"\r\n", *span) else b"\n" for span in ended]
    if len(set(endings)) == 1 or max(last - first, text.count(b"\n")) > MAX_COMPARED_LINES:
        return text.replace(b"\n", endings[0])
    new = text.split(b"\n")
    old = flat.data[start:end].split(b"\n")
    origins = {to: at for at, to in (*aligned(old[:-1], new[:-1]), *unchanged(old[:-1], new[:-1]))}
    origin = 0
    for number in range(len(new) - 1):
        origin = origins.get(number, origin)
        new[number] += endings[min(origin, len(endings) - 1)]
    return b"".join(new)
