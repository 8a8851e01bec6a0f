"""Fits a shell's screen into a pane of another size, without resizing the shell."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ...core.output.rows import Row
from ...core.wording.text import visible

CURSOR = Style(reverse=True)
_DRAWN = "\u200c\u200d\u00a0\u202f\u2800\u3000"  # parts of emoji, and blanks that programs lay text out with
_FRAME = " ─━│┃╌═║╮┐┓╗╯┘┛╝┤▀▄"  # what programs draw out to their right edge


class Line(NamedTuple):
    row: int  # the screen's row that it starts in
    strip: Strip
    column: int = 0  # where it starts, counted on through the rows that wrap


def fold(rows: Sequence[Row], cursor: tuple[int, int] | None, width: int) -> list[Line]:
    """Lines wrapped again at `width`, without the empty ones at the end."""
    strips = _strips(rows, cursor)
    while strips and not strips[-1].cell_length:
        strips.pop()
    lines = []
    for row, whole in _whole_lines(rows, strips):
        column = 0
        for piece in _wrap(whole, width):
            lines.append(Line(row, piece, column))
            column += piece.cell_length
    return lines


def crop(rows: Sequence[Row], cursor: tuple[int, int] | None, width: int, height: int) -> list[Line]:
    """For a full-screen program: the part around the cursor."""
    x, y = cursor or (0, 0)
    left, top = max(x - width + 1, 0), max(y - height + 1, 0)
    return [Line(row, strip.crop(left, left + width), left) for row, strip in enumerate(_strips(rows, cursor))][top:]


def restyle(strip: Strip, start: int, end: int, style: Style) -> Strip:
    """Styles a part of the strip. `start` and `end` count characters of its text, not cells."""
    left, right = (cell_len(strip.text[:index]) for index in (start, end))
    middle = Strip(Segment.apply_style(strip.crop(left, right), post_style=style))
    return Strip.join([strip.crop(0, left), middle, strip.crop(right)])


def _strips(rows: Sequence[Row], cursor: tuple[int, int] | None) -> list[Strip]:
    strips = [_row_strip(row) for row in rows]
    if cursor and 0 <= cursor[1] < len(strips):
        strip = strips[cursor[1]].extend_cell_length(cursor[0] + 1)
        at = len(strip.crop(0, cursor[0]).text)
        strips[cursor[1]] = restyle(strip, at, at + 1, CURSOR)
    return strips


@lru_cache(maxsize=1024)
def _row_strip(row: Row) -> Strip:
    return Strip([Segment(_drawable(text), Style.parse(style)) for text, style in row.runs])


def _drawable(text: str) -> str:
    """Icons from a font's private area are kept. What could act on the real terminal is spelt out."""
    return text if text.isascii() and text.isprintable() else visible(text, keep=_DRAWN, private_use=True)


def _whole_lines(rows: Sequence[Row], strips: list[Strip]) -> Iterator[tuple[int, Strip]]:
    start = 0
    for index in range(len(strips)):
        if not rows[index].wraps or index == len(strips) - 1:
            yield start, strips[index] if start == index else Strip.join(strips[start : index + 1])
            start = index + 1


def _wrap(line: Strip, width: int) -> Sequence[Strip]:
    if line.cell_length <= width or width < 2:
        return [line]
    if not line.text.endswith(" ") and cell_len(line.text.rstrip(_FRAME)) <= width:
        return [line.crop(0, width)]  # the rest of a box would make a second line of nothing
    kept = line.text[: len(line.text.rstrip()) + 1]  # one blank may be the cursor
    return line.divide(accumulate(map(cell_len, chop_cells(kept, width))))
