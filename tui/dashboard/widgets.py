"""Two plain widgets that draw only the lines in view, so that their length costs nothing."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Generic, TypeVar

from rich.cells import chop_cells
from textual import events
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from .formats import MUTED
from .painting import KEPT_ROWS, text_row

Item = TypeVar("Item")
ALL_THE_WAY = 10**9  # more steps than any list has
MAX_MEASURED_CHARS = 20_000  # in a longer line, every character of a row that is not ASCII counts as wide


class _Lines(ScrollView, inherit_bindings=False):
    DEFAULT_CSS = "_Lines { overflow: hidden auto; scrollbar-size-vertical: 1; }"
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._width_in_view = 0

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Textual would also style the scrollbar anew, which does not change."""
        self.app.stylesheet.apply(self)

    @property
    def room(self) -> Size:
        return self.scrollable_content_region.size

    def watch_show_vertical_scrollbar(self, is_shown: bool) -> None:
        """Textual moves only a scrollbar that is shown, so one that comes late would start at the top."""
        if is_shown:
            self.vertical_scrollbar.position = self.scroll_y

    def action_focus(self) -> None:
        self.screen.set_focus(self)

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_page_down(self) -> None:
        self.move(self.page)

    def action_page_up(self) -> None:
        self.move(-self.page)

    def action_home(self) -> None:
        self.move(-ALL_THE_WAY)

    def action_end(self) -> None:
        self.move(ALL_THE_WAY)

    @property
    def page(self) -> int:
        return max(self.room.height - 1, 1)

    def move(self, steps: int) -> None:
        self.scroll_to(y=self.scroll_y + steps, animate=False, immediate=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._width_in_view = self.room.width  # slow to find, and the same for every row
        return super().render_lines(crop)

    def _strip(self, line: Content, style: str = "") -> Strip:
        return text_row(self, line, self._width_in_view, style)


class Document(_Lines, can_focus=True):
    """Text that is wrapped at the edge, and never cut. Rows that go on with a line are indented by `hang`."""

    DEFAULT_CSS = "Document { text-wrap: nowrap; }"

    def __init__(
        self, lines: Sequence[Content] = (), hang: int = 0, *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.lines = lines
        self._hang = hang
        self._cuts: list[Sequence[int]] = []  # for each line, where in its text each row starts
        self._starts = [0]  # each line's first row, then the number of rows
        self._width = 0

    @property
    def rows_below(self) -> int:
        return max(self._starts[-1] - self.room.height - self.scroll_offset.y, 0)

    def show(self, lines: Sequence[Content]) -> None:
        self.lines = lines
        self._measure(self._width)
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._width:
            self._measure(width)
        return self._starts[-1]

    def on_resize(self) -> None:
        if self.size.width != self._width:
            self._measure(self.size.width)

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        if (index := bisect_right(self._starts, row) - 1) >= len(self._cuts):
            return self._strip(Content())
        line, nth = self.lines[index], row - self._starts[index]
        cuts = self._cuts[index]
        if len(cuts) > 2:  # it takes several rows
            line = line[cuts[nth] : cuts[nth + 1]].pad_left(self._hang if nth else 0)
        return self._strip(line)

    def _measure(self, width: int) -> None:
        """A column is always left for the scrollbar."""
        self._width = width
        self._cuts = [cuts_of(line.plain, width - 1, self._hang) for line in self.lines] if width else []
        self._starts = [0, *accumulate(len(cuts) - 1 for cuts in self._cuts)]
        self.virtual_size = Size(0, self._starts[-1])


def cuts_of(text: str, width: int, hang: int) -> Sequence[int]:
    """Where each row starts, then the end. A row ends at a space if there is one near the edge."""
    cuts, room = [0], max(width, 2)
    while True:
        row = text[cuts[-1] : cuts[-1] + room]
        if not row.isascii():
            row = row[: room // 2] if len(text) > MAX_MEASURED_CHARS else chop_cells(row, room)[0]
        if cuts[-1] + len(row) == len(text):
            return [*cuts, len(text)]
        cuts.append(cuts[-1] + (row.rfind(" ", len(row) // 2) + 1 or len(row)))
        room = max(width - hang, 2)


class Listing(_Lines, Generic[Item], can_focus=True):
    """Items of equal height, one of which is selected."""

    DEFAULT_CSS = "Listing { text-wrap: nowrap; }"
    item_height = 1
    empty: Sequence[str] = ()

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.items: Sequence[Item] = ()
        self.index = self._index_before_press = 0
        # An item is known by its id, and is kept beside its rows so that no other gets that id.
        self._drawn: LRUCache[object, tuple[Item, list[Strip]]] = LRUCache(KEPT_ROWS)
        self._pictures = 0

    @property
    def selected(self) -> Item | None:
        return self.items[self.index] if self.items else None

    @property
    def page(self) -> int:
        return max(self.room.height // self.item_height - 1, 1)

    @property
    def shows_selection(self) -> bool:
        return self.has_focus

    def draw(self, item: Item, width: int) -> Sequence[Content]:
        raise NotImplementedError

    def is_steady(self, item: Item) -> bool:
        """Whether `draw` always gives the same for it, so that it need not be asked again."""
        return False

    def picked(self) -> None:
        """The person has moved the selection."""

    def opened(self) -> None:
        """The person has clicked twice on the selected item."""

    def show(self, items: Sequence[Item], index: int | None = None) -> None:
        before, self.items = self.index, items
        self.index = max(min(self.index if index is None else index, len(items) - 1), 0)
        size = Size(0, len(items) * self.item_height or len(self.empty))
        if size != self.virtual_size or self.index != before:
            self.virtual_size = size
            self.call_after_refresh(self._keep_in_view)
        self.refresh()

    def move(self, steps: int) -> None:
        self.show(self.items, self.index + steps)
        self._keep_in_view()
        self.picked()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Selects now and not on the click, since by then the focus may have resized the list."""
        self._index_before_press = self.index
        at = event.get_content_offset(self)
        if at is not None and (index := (at.y + self.scroll_offset.y) // self.item_height) < len(self.items):
            self.move(index - self.index)

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.move(self._index_before_press - self.index)
            self.opened()

    def on_resize(self) -> None:
        self._keep_in_view()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._pictures += 1
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index, row = divmod(y + self.scroll_offset.y, self.item_height)
        if index >= len(self.items):
            return self._strip(Content.styled(self.empty[y] if not self.items and y < len(self.empty) else "", MUTED))
        item, is_selected = self.items[index], index == self.index and self.shows_selection
        picture = None if self.is_steady(item) else self._pictures
        key = (id(item), picture, is_selected, self._width_in_view, self.app.theme)
        if (drawn := self._drawn.get(key)) is None:
            drawn = self._drawn[key] = item, self._rows_of(item, is_selected)
        return drawn[1][row]

    def _rows_of(self, item: Item, is_selected: bool) -> list[Strip]:
        bar, style = (Content.styled("▌", "$text-primary"), "on $surface") if is_selected else (Content(" "), "")
        width = max(self._width_in_view - 2, 1)
        return [self._strip(bar + line.truncate(width, ellipsis=True), style) for line in self.draw(item, width)]

    def _keep_in_view(self) -> None:
        self.scroll_to_region(
            Region(0, self.index * self.item_height, 1, self.item_height), animate=False, immediate=True, force=True
        )
