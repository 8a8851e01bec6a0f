"""What a program has asked of its terminal, beside drawing: to ask it of another, and to take it back.

An emulator would not do. It cannot tell a default from a request, and a person's terminal has defaults of its own.
"""

import re

MAX_STACK_DEPTH = 8  # of kitty flags, and of saved titles
MAX_VALUE_BYTES = 1024  # of a title or a colour
SAVE_TITLE, RESTORE_TITLE = b"\x1b[22;0t", b"\x1b[23;0t"

_ALTERNATE_SCREENS = (47, 1047, 1049)
_SYNCHRONIZED = 2026
_ON_BY_DEFAULT = (7, 25)  # wrapping, the cursor
_MOUSE = (9, 1000, 1002, 1003, 1005, 1006, 1007, 1015, 1016)
# With cursor keys, reverse video, blinking, keypad, focus, paste, graphemes, and reports of theme and size.
_FOLLOWED = {*_ON_BY_DEFAULT, *_MOUSE, 1, 5, 12, 66, 1004, 2004, _SYNCHRONIZED, 2027, 2031, 2048}

_REQUEST = re.compile(
    rb"\x1b(?:\[\?(?P<modes>[\d;]{1,80})(?P<switch>[hl])"
    rb"|\[(?P<kitty>[<=>])(?P<flags>\d{0,4})(?:;(?P<how>\d))?u"
    rb"|\](?P<command>[02]|1[012]|11[012])(?:;(?P<value>[^\x07\x1b]*))?(?:\x07|\x1b\\)"
    rb"|(?P<other_keys>\[>4(?:;\d?)?m)|(?P<shape>\[\d? q)|(?P<margins>\[[\d;]{0,11}r)"
    rb"|(?P<keypad>[=>])|(?P<charset>\([0B])|(?P<reset>c)|\[(?P<titles>2[23])(?:;[02]){0,2}t)"
)
# Settings of which the last request counts, by their group above, each with the request that undoes it.
_UNDO = {
    "other_keys": b"\x1b[>4m",
    "shape": b"\x1b[0 q",
    "margins": b"\x1b[r",
    "keypad": b"\x1b>",
    "charset": b"\x1b(B",
}


class Modes:
    def __init__(self) -> None:
        self.title: bytes | None = None
        self.is_alternate = False
        self._saved_titles = 0
        self._switched: dict[int, bool] = {}  # in the order of asking, since the last mouse mode wins
        self._settings: dict[str, bytes] = {}
        self._colours: dict[int, bytes] = {}  # of text, background and cursor, by OSC number
        self._kitty = {False: [0], True: [0]}  # each screen has a stack of flags

    def feed(self, output: bytes) -> None:
        """It must not end inside a sequence."""
        for request in _REQUEST.finditer(output):
            if request["modes"]:
                for number in filter(None, request["modes"].split(b";")):
                    self._switch(int(number), request["switch"] == b"h")
            elif request["kitty"]:
                self._change_kitty(request["kitty"], int(request["flags"] or 0), request["how"])
            elif request["command"]:
                self._command(int(request["command"]), (request["value"] or b"")[:MAX_VALUE_BYTES])
            elif request["titles"]:
                change = 1 if request["titles"] == b"22" else -1
                self._saved_titles = min(max(self._saved_titles + change, 0), MAX_STACK_DEPTH)
            elif request["reset"]:
                self._reset()
            elif request.lastgroup:
                self._settings[request.lastgroup] = request[0]

    def note_resize(self) -> None:
        self._settings.pop("margins", None)

    def keyboard(self, *, of_alternate: bool) -> bytes:
        """The kitty requests of one screen, to be made while it shows."""
        first, *pushed = self._kitty[of_alternate]
        start = b"\x1b[=%d;1u" % first if first else b""
        return start + b"".join(b"\x1b[>%du" % flags for flags in pushed)

    def requests(self) -> bytes:
        """All but the choice of screen and the kitty requests. They may move the cursor."""
        parts = [_switch(number, is_on) for number, is_on in self._switched.items() if number != _SYNCHRONIZED]
        parts += self._settings.values()
        parts += [b"\x1b]%d;%s\x1b\\" % pair for pair in self._colours.items()]
        parts.append(SAVE_TITLE * self._saved_titles)
        if self.title is not None:
            parts.append(set_title(self.title))
        return b"".join(parts)

    def undoing(self) -> bytes:
        """Takes back all but the title, and leaves the cursor where it is on the main screen."""
        parts = []
        if self.is_alternate:
            parts += [self._undoing_keyboard(of_alternate=True), b"\x1b[?1049l"]
        parts += [b"\x1b7", self._undoing_keyboard(of_alternate=False)]
        parts += [_UNDO[name] for name in self._settings]
        parts += [b"\x1b8\x1b(B\x1b[m\x1b]8;;\x1b\\"]
        parts += [_switch(number, not is_on) for number, is_on in self._switched.items()]
        parts += [b"\x1b]%d\x1b\\" % (number + 100) for number in self._colours]
        parts.append(RESTORE_TITLE * self._saved_titles)
        return b"".join(parts)

    def _undoing_keyboard(self, *, of_alternate: bool) -> bytes:
        first, *pushed = self._kitty[of_alternate]
        pop = b"\x1b[<%du" % len(pushed) if pushed else b""
        return pop + (b"\x1b[=0;1u" if first else b"")

    def _switch(self, number: int, is_on: bool) -> None:
        if number in _ALTERNATE_SCREENS:
            self.is_alternate = is_on
        elif number in _FOLLOWED:
            self._switched.pop(number, None)
            if is_on != (number in _ON_BY_DEFAULT):
                self._switched[number] = is_on

    def _change_kitty(self, action: bytes, number: int, how: bytes | None) -> None:
        stack = self._kitty[self.is_alternate]
        if action == b">":
            stack.append(number)
            del stack[1:-MAX_STACK_DEPTH]
        elif action == b"<":
            stack[:] = stack[: -(number or 1)] or [0]
        elif how == b"2":
            stack[-1] |= number
        elif how == b"3":
            stack[-1] &= ~number
        else:
            stack[-1] = number

    def _command(self, number: int, value: bytes) -> None:
        if number in (0, 2):
            self.title = value
        elif number > 100:
            self._colours.pop(number - 100, None)
        elif b"?" not in value:  # which would be a question
            self._colours[number] = value

    def _reset(self) -> None:
        self.is_alternate = False
        self._switched.clear()
        self._settings.clear()
        self._kitty = {False: [0], True: [0]}


def set_title(title: bytes) -> bytes:
    return b"\x1b]2;%s\x1b\\" % title


def _switch(number: int, is_on: bool) -> bytes:
    return b"\x1b[?%d%s" % (number, b"h" if is_on else b"l")
