"""A file's diff, with line numbers and a cursor. Long lines are wrapped, so that nothing can hide past the edge."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from textual.content import Content
from textual.geometry import Region

from ...core.control.review import Comment
from ...core.wording.text import visible
from .diff_lines import Line, changed_words
from .formats import MUTED
from .widgets import Listing, cuts_of

MARGIN_ROWS = 3  # that stay in view around the cursor
BOTH_NUMBERS_COLUMNS = 70  # a narrower view has one column of line numbers
_EDGE_COLUMNS = 3  # the cursor's bar, a blank and the scrollbar
_WHOLE_FILE = Line("note", "")  # what a comment on no line is about
_SIGNS = {"added": "+", "removed": "-"}
_STYLES = {
    "added": "$text-success",
    "removed": "$text-error",
    "same": "",
    "hunk": "$text-primary",
    "note": MUTED,
    "warning": "$text-warning",
}
_WORD_STYLES = {"added": "bold on $success 25%", "removed": "bold on $error 25%"}


class _Row(NamedTuple):
    """A row on the screen: a piece of a line, or of the comment below it."""

    line: Line
    start: int
    end: int
    comment: str = ""


class DiffView(Listing[_Row]):
    def __init__(self, on_open: Callable[[], None]) -> None:
        super().__init__(id="diff", classes="pane")
        self._on_open = on_open
        self._lines: Sequence[Line] = ()
        self._comments: dict[tuple[int | None, bool], str] = {}
        self._digits = 1
        self._width = 0

    @property
    def line(self) -> Line | None:
        """The one under the cursor."""
        return self.selected.line if self.selected else None

    def show_lines(self, lines: Sequence[Line], comments: Sequence[Comment]) -> None:
        """With the same lines as before, the cursor stays. Else it goes to the first change."""
        is_new = lines is not self._lines
        self._lines = lines
        self._comments = {(one.line, one.is_removed): visible(one.text) for one in comments}
        self._digits = len(str(max((max(line.old or 0, line.new or 0) for line in lines), default=0)))
        if is_new:
            self.scroll_to(y=0, animate=False, immediate=True)
        self._lay_out(next((line for line in lines if line.is_change), None) if is_new else self.line)

    def jump(self, direction: int) -> bool:
        """Goes to the first change of the next hunk, or of the one before, and says whether there was one."""
        starts = self._hunk_starts()
        ahead = [start for start in starts if (start - self.index) * direction > 0]
        if ahead:
            self._show_hunk(ahead[0] if direction > 0 else ahead[-1])
        return bool(ahead)

    def go_to_last_hunk(self) -> None:
        if starts := self._hunk_starts():
            self._show_hunk(starts[-1])

    def turn_page(self, direction: int) -> None:
        """The text moves with the cursor."""
        rows = direction * self.page
        self.scroll_to(y=self.scroll_y + rows, animate=False, immediate=True)
        self.move(rows)

    def picked(self) -> None:
        margin = min(MARGIN_ROWS, self.room.height // 3)
        around = Region(0, max(self.index - margin, 0), 1, 2 * margin + 1)
        self.scroll_to_region(around, animate=False, immediate=True, force=True)

    def opened(self) -> None:
        self._on_open()

    def on_resize(self) -> None:
        if self.size.width != self._width:
            self._lay_out(self.line)

    def is_steady(self, item: _Row) -> bool:
        return True

    def draw(self, item: _Row, width: int) -> Sequence[Content]:
        line, start, end, comment = item
        gutter = self._gutter_columns
        if comment:
            return [Content.styled(f"{'┃ ':>{gutter}}{comment[start:end]}", "$text-warning")]
        style = _STYLES[line.kind]
        text = Content.styled(line.text[start:end], style)
        for first, last in changed_words(line):
            if first < end and last > start:
                text = text.stylize(_WORD_STYLES[line.kind], max(first, start) - start, min(last, end) - start)
        numbers = "" if start else self._numbers(line)
        sign = "↪" if start and line.number else _SIGNS.get(line.kind, " ")
        return [Content.assemble((f"{numbers:{gutter - 2}}", MUTED), (f"{sign} ", MUTED if start else style), text)]

    @property
    def _has_both_numbers(self) -> bool:
        return self._width >= BOTH_NUMBERS_COLUMNS

    @property
    def _gutter_columns(self) -> int:
        return (self._digits + 1) * (2 if self._has_both_numbers else 1) + 2

    def _numbers(self, line: Line) -> str:
        numbers = (line.old, line.new) if self._has_both_numbers else (line.number,)
        return " ".join(f"{number or '':>{self._digits}}" for number in numbers)

    def _lay_out(self, at_cursor: Line | None) -> None:
        self._width = self.size.width
        room = self._width - self._gutter_columns - _EDGE_COLUMNS
        rows: list[_Row] = []
        if on_file := self._comments.get((None, False)):
            rows += (_Row(_WHOLE_FILE, start, end, on_file) for start, end in _pieces(on_file, room))
        for line in self._lines:
            rows += (_Row(line, start, end) for start, end in _pieces(line.text, room))
            comment = line.number and self._comments.get((line.number, line.kind == "removed"))
            if comment:
                rows += (_Row(line, start, end, comment) for start, end in _pieces(comment, room))
        self.show(rows, next((index for index, row in enumerate(rows) if row.line is at_cursor), 0))

    def _hunk_starts(self) -> list[int]:
        starts = []
        is_new_hunk = False
        for index, row in enumerate(self.items):
            if row.line.kind == "hunk":
                is_new_hunk = True
            elif is_new_hunk and row.line.is_change:
                starts.append(index)
                is_new_hunk = False
        return starts

    def _show_hunk(self, index: int) -> None:
        header = next(row for row in range(index, -1, -1) if self.items[row].line.kind == "hunk")
        self.scroll_to(y=header, animate=False, immediate=True)
        self.move(index - self.index)


def _pieces(text: str, room: int) -> list[tuple[int, int]]:
    """Before the view has a size, a line is one piece."""
    return list(pairwise(cuts_of(text, room, 0))) if room > 0 else [(0, len(text))]
