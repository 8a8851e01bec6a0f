"""The dialog that asks which agent to start: its client, its name, and the branch of its worktree."""

from collections.abc import Callable, Sequence

from textual import events
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input, Label, Static

from .dialogs import Dialog, edit
from .formats import MUTED, hints, plain
from .launcher import Order

MAX_FIELD_CHARS = 200


class _Clients(Static, can_focus=True):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._names = names
        self.chosen = names[0]

    def move(self, steps: int) -> None:
        self.chosen = self._names[(self._names.index(self.chosen) + steps) % len(self._names)]
        self.refresh()

    def render(self) -> Content:
        return Content("  ").join(map(self._choice, self._names))

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        for name in self._names:
            x -= self._choice(name).cell_length + 2
            if x < 0:
                self.chosen = name
                self.refresh()
                return

    def _choice(self, name: str) -> Content:
        return plain(f"● {name}", "bold $text-primary") if name == self.chosen else plain(f"○ {name}", MUTED)


class StartForm(Dialog):
    """It stays open while the agent starts, so that what was typed is still there after an error."""

    DEFAULT_CSS = """
    StartForm > Vertical { max-width: 76; }
    StartForm #fields, StartForm Horizontal { height: auto; }
    StartForm Label { width: 10; color: $text-muted; }
    StartForm _Clients:focus { background: $surface; }
    StartForm Input, StartForm _Clients { width: 1fr; padding: 0 1; }
    StartForm #status { margin-top: 1; }
    """

    def __init__(self, place: str, clients: Sequence[str], on_enter: Callable[["StartForm", Order], object]) -> None:
        self._accept = on_enter
        self._is_busy = False
        self._clients = _Clients(clients)
        self._agent_name = _field("the client's")
        self._branch = _field("none: it works in this folder")
        self._status = Static(plain("With a branch, it works in a git worktree of its own.", MUTED), id="status")
        rows = {"Client": self._clients, "Name": self._agent_name, "Branch": self._branch}
        body = Vertical(*(Horizontal(Label(label), field) for label, field in rows.items()), id="fields")
        keys = hints(("←→", "client"), ("tab", "next field"), ("enter", "start"), ("esc", "back"))
        super().__init__(plain(f"Start an agent in {place}"), keys, (), body, self._status)

    def show_progress(self, text: str) -> None:
        self._is_busy = True
        self._status.update(plain(text, "$text-accent"))

    def show_problem(self, text: str) -> None:
        self._is_busy = False
        self._status.update(plain(f"× {text}", "$text-error"))

    def press(self, event: events.Key) -> bool:
        if event.key in ("escape", "ctrl+c"):
            self.dismiss()
        elif self._is_busy:
            pass
        elif event.key == "enter":
            name, branch = self._agent_name.value.strip(), self._branch.value.strip()
            self._accept(self, Order(self._clients.chosen, name or None, branch or None))
        elif event.key in ("tab", "down"):
            self.focus_next()
        elif event.key in ("shift+tab", "up"):
            self.focus_previous()
        elif isinstance(self.focused, Input):
            return edit(self.focused, event)
        elif event.key in ("left", "right", "space"):
            self._clients.move(-1 if event.key == "left" else 1)
        elif event.is_printable:  # the start of a name
            self.set_focus(self._agent_name)
            edit(self._agent_name, event)
        return True


def _field(placeholder: str) -> Input:
    field = Input(placeholder=placeholder, max_length=MAX_FIELD_CHARS, select_on_focus=False)
    field.cursor_blink = False
    return field
