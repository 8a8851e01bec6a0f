"""The left side of a review: the files, what failed, what cannot be undone, and the comments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.content import Content

from ...core.control.review import Comment, FailedStep, LastingStep, Review, ReviewedFile
from ...core.wording.text import count, visible
from .formats import MUTED, plain, spread
from .step_lines import SIGNS
from .widgets import Listing


class Heading(NamedTuple):
    text: str
    style: str


Entry = Heading | ReviewedFile | FailedStep | LastingStep | Comment


class ReviewList(Listing[Entry]):
    def __init__(self, on_pick: Callable[[], None]) -> None:
        super().__init__(id="entries", classes="pane")
        self._on_pick = on_pick

    @property
    def shows_selection(self) -> bool:
        return True

    def show_review(self, review: Review) -> None:
        """The selection stays on its entry, or else near its place."""
        entries = _entries(review)
        kept = self.selected and _identity(self.selected)
        self.show(entries, next((n for n, entry in enumerate(entries) if _identity(entry) == kept), None))
        if isinstance(self.selected, Heading):
            self.move(0)

    def move(self, steps: int) -> None:
        """Passes over headings. Each has an entry below it."""
        index = max(min(self.index + steps, len(self.items) - 1), 0)
        if self.items and isinstance(self.items[index], Heading):
            index += -1 if steps < 0 and index else 1
        super().move(index - self.index)

    def go_to_file(self, direction: int, *, with_hunks: bool = False) -> bool:
        """Selects the next file or the one before, and says whether there was one."""
        end = len(self.items) if direction > 0 else -1
        for index in range(self.index + direction, end, direction):
            entry = self.items[index]
            if isinstance(entry, ReviewedFile) and (entry.diff or not with_hunks):
                self.move(index - self.index)
                return True
        return False

    def picked(self) -> None:
        self._on_pick()

    def is_steady(self, item: Entry) -> bool:
        return True

    def draw(self, item: Entry, width: int) -> Sequence[Content]:
        match item:
            case Heading():
                return [plain(item.text, f"bold {item.style}")]
            case ReviewedFile():
                return [_file_line(item, width)]
            case FailedStep():
                mark = ("✓ ", "$text-success") if item.passed_later else ("× ", "$text-error")
                return [Content.assemble(mark, plain(item.command[:width], MUTED if item.passed_later else ""))]
            case LastingStep():
                return [Content.assemble(("! ", "$text-warning"), plain(item.command[:width]))]
            case Comment():
                place = item.path.rpartition("/")[2] + (f":{item.line}" if item.line else "")
                return [Content.assemble(("┃ ", "$text-warning"), plain(f"{place} ", MUTED), plain(item.text))]


def line_counts(added: int, removed: int) -> Content:
    counts = [(added, "+", "$text-success"), (removed, "-", "$text-error")]
    return Content(" ").join(Content.styled(f"{sign}{number}", style) for number, sign, style in counts if number)


def _file_line(file: ReviewedFile, width: int) -> Content:
    """A long path loses its start, since its end says most."""
    sign, style = SIGNS[file.kind]
    right = line_counts(file.added, file.removed)
    if file.during or not file.undoable:
        right = Content.styled("! " if not file.undoable else "? ", "bold $text-warning") + right
    path = visible(file.path)
    room = max(width - right.cell_length - 3, 2)
    if len(path) > room:
        path = "…" + path[1 - room :]
    folder, slash, name = path.rpartition("/")
    return spread(Content.assemble((f"{sign} ", style), (folder + slash, MUTED), name), right, width)


def _entries(review: Review) -> list[Entry]:
    entries: list[Entry] = [*review.changes]
    if review.failed:
        entries += [Heading("Failed", "$text-error"), *review.failed]
    if review.cannot_undo:
        entries += [Heading("Cannot be undone", "$text-warning"), *review.cannot_undo]
    if review.comments:
        entries += [Heading(f"{count(len(review.comments), 'comment')} to send", "$text-accent"), *review.comments]
    return entries


def _identity(entry: Entry) -> object:
    match entry:
        case ReviewedFile():
            return entry.path
        case Comment():
            return Comment, entry.place
        case FailedStep() | LastingStep():
            return type(entry), entry.call_id
    return entry
