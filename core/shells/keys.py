"""The bytes that a terminal sends for a key: xterm's, unless the program has asked for more.

The usual encoding cannot tell shift+enter from enter. The kitty keyboard protocol and xterm's modifyOtherKeys can.
"""

import re

from ..errors import Refusal

_PLAIN = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_CURSOR = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_FIRST_FUNCTIONS = {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_NUMBERED = {
    **{"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6},
    **{"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24},
}
_OTHER_NAMES = {"esc": "escape", "return": "enter", "del": "delete", "page_up": "pageup", "page_down": "pagedown"}
_WITH_CTRL = dict(zip("2345678/-? \x7f", "\0\x1b\x1c\x1d\x1e\x1f\x7f\x1f\x1f\x7f\0\b", strict=True))
_NAMES = {character: name for name, character in _PLAIN.items()}
MODIFIER_BITS = {"shift": 1, "alt": 2, "ctrl": 4}
_DISAMBIGUATE, _ALL_KEYS, _WITH_TEXT = 1, 8, 16  # flags of the kitty protocol
_KEY = re.compile(r"((?:(?:ctrl|alt|shift)[+-])*)(.+)", re.IGNORECASE | re.DOTALL)


def encode_key(
    key: str, application_cursor: bool = False, *, kitty_flags: int = 0, modify_other_keys: bool = False
) -> bytes:
    """`key` is a name or one character, after any of `ctrl+`, `alt+` and `shift+`."""
    if parts := _KEY.fullmatch(key):
        held = set(re.findall(r"[a-z]+", parts[1].lower()))
        name = parts[2] if len(parts[2]) == 1 else _OTHER_NAMES.get(parts[2].lower(), parts[2].lower())
        sequence = None
        if kitty_flags & (_DISAMBIGUATE | _ALL_KEYS):
            sequence = _for_kitty(name, held, kitty_flags)
        elif modify_other_keys:
            sequence = _modified_other_key(name, held)
        sequence = sequence or _special(name, held, application_cursor) or _character(name, held)
        if sequence:
            return sequence.encode(errors="replace")
    names = ", ".join([*_PLAIN, *_CURSOR, "insert, delete, pageup, pagedown, f1 to f12"])
    raise Refusal(f"Unknown key {key!r}. Use one character or {names}, after any of ctrl+, alt+ and shift+.")


def key_that_sends(text: str) -> str | None:
    """The key that the usual encoding has turned into this text. None for alt+x, which may be a quick escape and x."""
    if len(text) != 1:
        return None
    if text in _NAMES:
        return _NAMES[text]
    if text == "\0":
        return "ctrl+space"
    if text < " ":
        return f"ctrl+{chr(ord(text) | 0x40).lower()}"
    return f"shift+{text.lower()}" if "A" <= text <= "Z" else text


def _modifier_number(held: set[str]) -> int:
    return 1 + sum(MODIFIER_BITS[key] for key in held)


def _for_kitty(name: str, held: set[str], flags: int) -> str | None:
    """None for a key that the protocol leaves as it is."""
    modifiers = f";{_modifier_number(held)}" if held else ""
    if name == "f3":  # its letter would read as a report of the cursor's place
        return f"\x1b[13{modifiers}~"
    if not held and (letter := _CURSOR.get(name) or _FIRST_FUNCTIONS.get(name)):
        return f"\x1b[{letter}"
    character = _PLAIN.get(name, name)
    if len(character) != 1:
        return None
    is_text = character.isprintable() and held <= {"shift"}
    if not flags & _ALL_KEYS and (is_text or (not held and name != "escape")):
        return None
    if is_text and flags & _WITH_TEXT:
        text = character.upper() if held else character
        return f"\x1b[{ord(character)}{modifiers or ';'};{':'.join(str(ord(each)) for each in text)}u"
    return f"\x1b[{ord(character)}{modifiers}u"


def _modified_other_key(name: str, held: set[str]) -> str | None:
    """None for a key that modifyOtherKeys leaves as it is."""
    character = _PLAIN.get(name, name)
    if len(character) != 1 or not held:
        return None
    if held == {"shift"} and (character.isprintable() or name == "tab"):
        return None
    if "shift" in held and character.isascii():
        character = character.upper()
    return f"\x1b[27;{_modifier_number(held)};{ord(character)}~"


def _special(name: str, held: set[str], application_cursor: bool) -> str | None:
    modifiers = f";{_modifier_number(held)}" if held else ""
    if name in _NUMBERED:
        return f"\x1b[{_NUMBERED[name]}{modifiers}~"
    if letter := _CURSOR.get(name) or _FIRST_FUNCTIONS.get(name):
        if held:
            return f"\x1b[1{modifiers}{letter}"
        return f"\x1bO{letter}" if application_cursor or name in _FIRST_FUNCTIONS else f"\x1b[{letter}"
    return "\x1b[Z" if name == "tab" and "shift" in held else None


def _character(name: str, held: set[str]) -> str | None:
    character = _PLAIN.get(name, name)
    if len(character) != 1:
        return None
    if "ctrl" in held:
        is_letter = character.isascii() and "@" <= character.upper() <= "_"
        character = chr(ord(character) & 0x1F) if is_letter else _WITH_CTRL.get(character, character)
    elif "shift" in held:
        character = character.upper()
    return f"\x1b{character}" if "alt" in held else character
