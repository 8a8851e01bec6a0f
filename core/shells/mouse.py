"""The bytes that a terminal sends for the mouse, by the modes that its program has set."""

from ..control.requests import Mouse
from ..output.emulator import Emulator
from ..output.screen import CLICKS, DRAGS, MOVES, PRESSES, Screen
from .keys import MODIFIER_BITS

_BUTTONS = {
    **{"left": 0, "middle": 1, "right": 2, "none": 3},
    **{"wheel-up": 64, "wheel-down": 65, "wheel-left": 66, "wheel-right": 67},
}
_MOTION_BIT, _MODIFIER_SHIFT = 32, 2
_UTF8_FORMAT, _SGR_FORMAT, _URXVT_FORMAT = 1005, 1006, 1015
_FIRST_PRINTABLE = 32  # the old formats add it to each number


def encode_mouse(mouse: Mouse, screen: Screen) -> bytes:
    """Nothing, for what the program has not asked to hear of."""
    emulator = screen.emulator
    if not _is_wanted(mouse, emulator):
        return b""
    wrapped_rows, column = divmod(mouse.column, screen.columns)
    row = mouse.row + wrapped_rows - (0 if emulator.full_screen else emulator.history_rows)
    if mouse.action == "press" and not 0 <= row < screen.rows:
        return b""
    x, y = column + 1, min(max(row, 0), screen.rows - 1) + 1

    is_release = mouse.action == "release"
    extras = sum(MODIFIER_BITS[key] for key in set(mouse.held)) << _MODIFIER_SHIFT
    if mouse.action == "move":
        extras += _MOTION_BIT
    if emulator.mode(_SGR_FORMAT):
        return f"\x1b[<{_BUTTONS[mouse.button] + extras};{x};{y}{'m' if is_release else 'M'}".encode()

    code = _BUTTONS["none" if is_release else mouse.button] + extras
    if emulator.mode(_URXVT_FORMAT):
        return f"\x1b[{_FIRST_PRINTABLE + code};{x};{y}M".encode()
    numbers = [_FIRST_PRINTABLE + number for number in (code, x, y)]
    if emulator.mode(_UTF8_FORMAT):
        return b"\x1b[M" + "".join(map(chr, numbers)).encode()
    return b"\x1b[M" + bytes(numbers) if max(numbers) <= 0xFF else b""


def _is_wanted(mouse: Mouse, emulator: Emulator) -> bool:
    modes = [MOVES]
    if mouse.button != "none":
        modes.append(DRAGS)
    if mouse.action != "move":
        modes.append(CLICKS)
    if mouse.action == "press":
        modes.append(PRESSES)
    return any(map(emulator.mode, modes))
