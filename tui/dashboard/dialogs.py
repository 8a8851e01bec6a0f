"""The kinds of dialog: pick one of several, find one by name, type a line, read a text. Escape closes each."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from .formats import coming, hints, plain
from .typing_guard import Deed
from .widgets import Document, Listing

Value = TypeVar("Value")
_MOVES = {
    "down": "down",
    "j": "down",
    "up": "up",
    "k": "up",
    "home": "home",
    "end": "end",
    "pagedown": "page_down",
    "space": "page_down",
    "ctrl+d": "page_down",
    "pageup": "page_up",
    "ctrl+u": "page_up",
}


class _Note(Document, can_focus=False):
    """Text above or below a dialog's body. It never takes the focus from the body."""


class Dialog(ModalScreen[None]):
    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 55%; }
    Dialog > Vertical {
        width: 90%; max-width: 100; height: auto; max-height: 90%; padding: 0 1; background: $background;
        border: round $primary; border-title-style: bold; border-title-color: $text-primary;
    }
    Dialog Document, Dialog Listing { height: auto; max-height: 70vh; background: $background; }
    Dialog .intro { max-height: 25vh; margin-bottom: 1; }
    Dialog .detail { max-height: 25vh; margin-top: 1; }
    Picker Listing { max-height: 50vh; }
    Dialog Input, Dialog Input:focus { border: none; height: 1; padding: 0 1; background: $surface; }
    """

    def __init__(
        self, title: Content | str, keys: Content, intro: Sequence[Content], body: Widget, *below: Widget
    ) -> None:
        super().__init__()
        self._title, self._keys, self.body = title, keys, body
        self._intro = _Note(intro, hang=2, classes="intro")
        self._below = below

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title, box.border_subtitle = self._title, self._keys
            if self._intro.lines:
                yield self._intro
            yield self.body
            yield from self._below

    def press(self, event: events.Key) -> bool:
        """Gets each key before any widget does, in order, and says whether it has used it."""
        if event.key in ("escape", "q", "ctrl+c"):
            self.dismiss()
        elif event.key in _MOVES:
            getattr(self.body, f"action_{_MOVES[event.key]}")()
        else:
            return False
        return True

    def deed_of(self, event: events.Key) -> Deed | None:
        """For a key that must not act at once, in case it is the start of some text."""
        return None

    def show_coming(self, label: str) -> None:
        for box in self.query(Vertical):
            box.border_subtitle = coming(label) if label else self._keys

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()


class Choice(NamedTuple, Generic[Value]):
    value: Value
    lines: Sequence[Content]
    detail: Sequence[Content] = ()  # shown whole, below the list, while this one is selected


class _Choices(Listing[Choice[Value]]):
    def __init__(self) -> None:
        super().__init__()
        self.detail = _Note(hang=2, classes="detail")

    def picked(self) -> None:
        self.detail.show(self.selected.detail if self.selected else ())
        self.detail.display = bool(self.detail.lines)

    @property
    def shows_selection(self) -> bool:
        return True

    def draw(self, item: Choice[Value], width: int) -> Sequence[Content]:
        return item.lines


class Picker(Dialog, Generic[Value]):
    def __init__(
        self,
        title: Content | str,
        choices: Sequence[Choice[Value]],
        verb: str,
        on_pick: Callable[[Value], object],
        intro: Sequence[Content] = (),
        *,
        key: str = "enter",
        start: int = 0,
    ) -> None:
        self._choices: _Choices[Value] = _Choices()
        self._choices.item_height = max((len(choice.lines) for choice in choices), default=1)
        self._all, self._on_pick, self._key, self._start = choices, on_pick, key, start
        self._verb = verb
        keys = [("↑↓", "move")] if len(choices) > 1 else []
        if choices:
            keys.append((key, verb))
        super().__init__(title, hints(*keys, ("esc", "back")), intro, self._choices, self._choices.detail)

    def on_mount(self) -> None:
        self._choices.show(self._all, self._start)
        self._choices.picked()

    def is_confirmed_by(self, event: events.Key) -> bool:
        return event.key == self._key

    def deed_of(self, event: events.Key) -> Deed | None:
        return Deed(self._verb, self._pick) if event.key == self._key and event.is_printable else None

    def press(self, event: events.Key) -> bool:
        if event.key == self._key:
            self._pick()
            return True
        return super().press(event)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._choices and event.chain == 2 and self._key == "enter":
            self._pick()

    def _pick(self) -> None:
        if choice := self._choices.selected:
            self.dismiss()
            self._on_pick(choice.value)


class Finder(Picker[Value]):
    """Typing leaves only the choices that have a word that starts like each one typed."""

    DEFAULT_CSS = "Finder { align: center top; } Finder > Vertical { margin-top: 2; }"
    MAX_TYPED_CHARS = 60

    def __init__(
        self, title: str, choices: Sequence[Choice[Value]], verb: str, on_pick: Callable[[Value], object]
    ) -> None:
        self._typed = ""
        super().__init__(title, choices, verb, on_pick, [self._query_line()])
        self._choices.empty = (" Nothing matches.",)

    def is_confirmed_by(self, event: events.Key) -> bool:
        return False  # all typing is meant for it

    def press(self, event: events.Key) -> bool:
        if event.key == "backspace":
            self._typed = self._typed[:-1]
        elif event.is_printable and event.character:
            self._typed = (self._typed + event.character)[: self.MAX_TYPED_CHARS]
        else:
            return super().press(event)
        self._intro.show([self._query_line()])
        self._choices.show(list(filter(self._matches, self._all)), 0)
        self._choices.refresh(layout=True)
        return True

    def _matches(self, choice: Choice[Value]) -> bool:
        text = f" {choice.lines[0].plain.lower()}"
        return all(f" {word}" in text for word in self._typed.lower().split())

    def _query_line(self) -> Content:
        return Content.assemble(("> ", "bold $text-primary"), plain(self._typed), (" ", "reverse"))


def confirm(question: str, details: Sequence[Content], verb: str, then: Callable[[], object]) -> Picker[None]:
    return Picker(question, [Choice(None, [Content(verb.capitalize())])], verb, lambda _: then(), details)


class Prompt(Dialog):
    def __init__(
        self,
        title: str,
        verb: str,
        on_enter: Callable[[str], object],
        intro: Sequence[Content] = (),
        *,
        limit: int = 200,
        is_secret: bool = False,
        text: str = "",
    ) -> None:
        self._input = Input(text, max_length=limit, select_on_focus=False, password=is_secret)
        self._input.cursor_position = len(text)
        self._accept = on_enter
        self._input.cursor_blink = False
        super().__init__(title, hints(("enter", verb), ("esc", "back")), intro, self._input)

    def press(self, event: events.Key) -> bool:
        if event.key in ("escape", "ctrl+c", "enter"):
            self.dismiss()
            if event.key == "enter":
                self._accept(self._input.value)
            return True
        return edit(self._input, event)


def edit(field: Input, event: events.Key) -> bool:
    """Types or deletes at once, so that an `enter` right behind finds the whole text. False for other keys."""
    if event.key == "backspace":
        field.action_delete_left()
    elif event.is_printable and event.character:
        field.insert_text_at_cursor(event.character)
    else:
        return False
    return True


class Reader(Dialog):
    def __init__(
        self, title: Content | str, lines: Sequence[Content], copyable: str | None = None, hang: int = 0
    ) -> None:
        self._copyable, self.document = copyable, Document(lines, hang)
        copy = [] if copyable is None else [("y", "copy")]
        super().__init__(title, hints(("↑↓", "scroll"), *copy, ("esc", "back")), (), self.document)

    def press(self, event: events.Key) -> bool:
        if event.key == "y" and self._copyable is not None:
            self.app.copy_to_clipboard(self._copyable)
        elif event.key == "question_mark":
            self.dismiss()
        else:
            return super().press(event)
        return True
