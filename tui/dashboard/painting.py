"""Rows that are rendered once.

A change of focus or size makes Textual render every row of a pane again, although nearly all come out the same.
"""

from collections.abc import Hashable
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.cache import LRUCache
from textual.content import Content
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

KEPT_ROWS = 1024  # of each kind; several screens full

_texts: LRUCache[Hashable, Strip] = LRUCache(KEPT_ROWS)


def text_row(widget: Widget, line: Content, width: int, style: str = "") -> Strip:
    """`line`, cut or padded to `width`. The same row gives the same object."""
    base = widget.visual_style
    key = (line.plain, tuple(line.spans), style, width, base, widget.app.theme)
    if (strip := _texts.get(key)) is None:
        line = line.truncate(width, ellipsis=True, pad=True)
        line = line.stylize_before(style) if style else line
        strip = _texts[key] = Visual.to_strips(widget, line, max(width, 1), 1, base, pad=True)[0]
    return strip


@lru_cache(KEPT_ROWS)
def screen_row(segments: tuple[Segment, ...], width: int, base: Style, y: int) -> Strip:
    """A row of a shell's screen, with the offsets by which the mouse selects in it."""
    return Strip(segments).adjust_cell_length(width).apply_style(base).apply_offsets(0, y)
