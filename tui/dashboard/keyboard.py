"""Turns Textual's key and mouse events back into what a shell is to be sent.

Textual's parser loses the escape of alt+. or of a quick escape and colon, and reads alt+b as ctrl+left. It has no
hook for that, so `keep_alt_keys` puts a subclass in its place. That is one reason why Textual is pinned exactly.
"""

import re
import sys
from collections.abc import Iterable

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.geometry import Offset
from textual.keys import key_to_character

from ...core.control.message import MAX_CELLS
from ...core.control.requests import Mouse, Type

_ESCAPE, _LEAVE = "\x1b", "\x1d"
_SEQUENCE_STARTS = "[O"
_SIGNS = {"at": "@", "backslash": "\\", "circumflex_accent": "^", "underscore": "_", "slash": "/", "minus": "-"}
_OTHER_KEY = re.compile(r"\x1b\[27;(\d{1,3});(\d{1,6})~")  # as xterm and tmux report shift+enter
_BUTTONS = {1: "left", 2: "middle", 3: "right"}
_WHEELS: dict[type[events.MouseEvent], str] = {
    events.MouseScrollUp: "wheel-up",
    events.MouseScrollDown: "wheel-down",
    events.MouseScrollLeft: "wheel-left",
    events.MouseScrollRight: "wheel-right",
}
_ACTIONS: dict[type[events.MouseEvent], str] = {events.MouseUp: "release", events.MouseMove: "move"}


class KeyParser(XTermParser):
    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        if other_key := _OTHER_KEY.fullmatch(sequence):
            sequence = f"\x1b[{other_key[2]};{other_key[1]}u"
        if sequence == _ESCAPE + _LEAVE:
            return [*self._sequence_to_key_events(_ESCAPE), *self._sequence_to_key_events(_LEAVE)]
        if alt or (len(sequence) == 2 and sequence[0] == _ESCAPE and sequence[1] not in _SEQUENCE_STARTS):
            keys = super()._sequence_to_key_events(sequence[-1])
            return [events.Key(f"alt+{key.key}", _ESCAPE + sequence[-1]) for key in keys]
        return super()._sequence_to_key_events(sequence)


def keep_alt_keys() -> None:
    vars(linux_driver)["XTermParser"] = KeyParser


def report_modified_keys(is_on: bool) -> None:
    """Textual asks only for the kitty protocol, which xterm and tmux lack. Call this while it is not drawing."""
    print("\x1b[>4;1m" if is_on else "\x1b[>4m", end="", file=sys.__stderr__, flush=True)


def pointed(event: events.MouseEvent, cell: Offset) -> Type:
    modifiers = {"shift": event.shift, "alt": event.meta, "ctrl": event.ctrl}
    fields = {
        "action": _ACTIONS.get(type(event), "press"),
        "button": _WHEELS.get(type(event)) or _BUTTONS.get(event.button, "none"),
        "column": min(cell.x, MAX_CELLS),
        "row": cell.y,
        "held": [name for name, is_held in modifiers.items() if is_held],
    }
    return Type(mouse=Mouse.model_validate(fields))


def typed(event: events.Key | events.Paste) -> Type:
    if isinstance(event, events.Paste):
        return Type(text=event.text, pasted=True)
    if event.character:
        return Type(text=event.character)
    *held, name = event.key.split("+")
    sign = _SIGNS.get(name) or key_to_character(name)  # it also takes `delete` for the name of a character
    return Type(key="+".join([*held, sign if sign and sign.isprintable() else name]))
