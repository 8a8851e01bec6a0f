"""One shell's screen: live, or a place in its scrollback."""

import re
from collections.abc import Callable
from itertools import zip_longest

from rich.style import Style
from textual.content import Content
from textual.geometry import Offset, Region, Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ...core.control.events import Frame
from ...core.control.items import Window
from ...core.output.rows import Row
from . import folding
from .painting import screen_row

MATCH, SELECTED = Style(reverse=True, bold=True, underline=True), Style(reverse=True)


class Terminal(Widget):
    DEFAULT_CSS = "Terminal { height: 100%; }"

    def __init__(self, on_move: Callable[[], None]) -> None:
        """`on_move` is called when it needs other rows than it has."""
        super().__init__(classes="pane")
        self.shell_id: str | None = None
        self.top: int | None = None  # the first row in view, counted from the oldest; None is live
        self.searched = ""
        self.shows_cursor = True
        self._on_move = on_move
        self._labels: tuple[Content | None, Content | None] = (None, None)
        self._rows: list[Row] = []
        self._frame: Frame | None = None
        self._lines: list[folding.Line] = []
        self._fitted_to = Size()

    @property
    def window(self) -> Window:
        return Window(height=max(self.size.height, 1), top=self.top)

    @property
    def rows_back(self) -> int:
        return max(self._frame.total - self._frame.top - len(self._rows), 0) if self._frame else 0

    @property
    def is_full_screen(self) -> bool:
        return bool(self._frame and self._frame.full_screen)

    @property
    def wants_mouse(self) -> bool:
        """Whether the program has asked for the mouse, and its live screen is in view."""
        return bool(self._frame and self._frame.wants_mouse) and self.top is None

    def cell_at(self, point: Offset) -> Offset:
        """The shell's cell that is nearest to this point of the window. Rows count from the oldest."""
        x, y = (point - self.content_region.offset).clamp(*self.size)
        top = self._frame.top if self._frame else 0
        if y < len(self._lines):
            line = self._lines[y]
            return Offset(line.column + x, top + line.row)
        last_row = self._lines[-1].row if self._lines else 0
        lines_above = sum(line.row < last_row for line in self._lines)
        return Offset(x, top + last_row + y - lines_above)

    def show_shell(self, shell_id: str | None) -> None:
        if shell_id != self.shell_id:
            self.shell_id = shell_id
            self.top, self.searched = None, ""
            self._rows, self._frame = [], None
            self.redraw()

    def show_frame(self, frame: Frame) -> None:
        """A frame holds only the rows that changed, and only the lines that changed are drawn again."""
        old = self._rows + [Row()] * frame.height
        self._rows = [frame.rows.get(y, old[y]) for y in range(frame.height)]
        self._frame = frame
        before = self._lines
        self.fit()
        for y, (old_line, line) in enumerate(zip_longest(before, self._lines)):
            if not (old_line and line and old_line.strip == line.strip):
                self.refresh(Region(0, y, self.size.width, 1))

    def label(self, title: Content | None, subtitle: Content | None) -> None:
        if (title, subtitle) != self._labels:  # setting either draws the whole pane again
            self.border_title, self.border_subtitle = self._labels = title, subtitle

    def go_to(self, top: int | None) -> None:
        self.top = top
        self._on_move()

    def scroll_pages(self, pages: int) -> None:
        rows_in_view = self._lines[-1].row - self._lines[0].row if self._lines else 1
        self.scroll_rows(pages * max(rows_in_view, 1))

    def scroll_rows(self, rows: int) -> None:
        if not (self._frame and self._lines) or self.is_full_screen or (self.top is None and rows > 0):
            return
        first = self._frame.top + self._lines[0].row if self.top is None else self.top
        at_end = rows > 0 and first + rows + self._lines[-1].row - self._lines[0].row >= self._frame.total - 1
        if at_end or first + rows > 0 or first > 0 or self.top is not None:
            self.go_to(None if at_end else max(first + rows, 0))

    def redraw(self) -> None:
        self.fit()
        self.refresh()

    def fit(self) -> None:
        self._fitted_to = self.size
        frame, (width, height) = self._frame, self._fitted_to
        cursor = frame.cursor if frame and self.shows_cursor else None
        if frame and frame.full_screen:
            self._lines = folding.crop(self._rows, frame.cursor, width, height)
        else:
            lines = folding.fold(self._rows, cursor, width)
            self._lines = lines[max(len(lines) - height, 0) :] if self.top is None else lines[:height]

    def on_resize(self) -> None:
        self.redraw()  # even if a frame has fitted it since, which draws only the lines that changed
        self._on_move()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """A line that was folded to fit is one line again."""
        whole: dict[int, str] = {}
        for y, line in enumerate(self._lines):
            if span := selection.get_span(y):
                whole[line.row] = whole.get(line.row, "") + line.strip.text[span[0] : None if span[1] < 0 else span[1]]
        return "\n".join(text.rstrip() for text in whole.values()), "\n"

    def render_line(self, y: int) -> Strip:
        strip = self._lines[y].strip if y < len(self._lines) else Strip([])
        if self.searched:
            for match in re.finditer(re.escape(self.searched), strip.text, re.IGNORECASE):
                strip = folding.restyle(strip, *match.span(), MATCH)
        if (selection := self.text_selection) and (span := selection.get_span(y)):
            strip = folding.restyle(strip, span[0], len(strip.text) if span[1] < 0 else span[1], SELECTED)
        return screen_row(tuple(strip), self._fitted_to.width, self.visual_style.rich_style, y)
