"""The terminal emulator: the only module that knows pyghostty.

Its wrapper has no styled rows and keeps too little scrollback, so this reaches into the C library and uses a few
private names. That is why pyghostty is pinned exactly. Use one emulator from one thread only.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from pyghostty import Terminal, ffi, lib
from pyghostty._ffi import check, union_fn
from pyghostty.core import init_sized, read_buf

from .rows import Row, Run

SCROLLBACK_BYTES = 4 << 20  # about 3,500 rows of 120 columns; a limit in lines would make floods ten times slower

_CELL = json.loads(ffi.string(lib.ghostty_type_json()))["types"]["GhosttyCell"]["bits"]
_TAG, _CONTENT, _STYLE, _WIDE = (_CELL[name]["lsb"] for name in ("content_tag", "content", "style_id", "wide"))
_RUN_BITS = 0b11 << _TAG | 0xFFFF << _STYLE
_LINK_BIT = 1 << _CELL["hyperlink"]["lsb"]
_MAX_LINK_BYTES = 4096
_CHARACTER, _CLUSTER, _PALETTE_FILL = 0, 1, 2
_SPACERS = (2, 3)  # the cell after a wide character, and the last of a row that one did not fit in
_ATTRIBUTES = {
    "bold": "bold",
    "faint": "dim",
    "italic": "italic",
    "underline": "underline",
    "inverse": "reverse",
    "invisible": "conceal",
    "strikethrough": "strike",
}


class Emulator:
    def __init__(
        self, columns: int, rows: int, reply: Callable[[bytes], None], scrollback_bytes: int = SCROLLBACK_BYTES
    ) -> None:
        """`reply` gets the answers to a program's questions, such as where the cursor is."""
        self._terminal = Terminal(columns, rows, 10**9, fg=(229, 229, 229), bg=(0, 0, 0))
        self._handle = self._terminal._t[0]
        self._set(lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES, "size_t*", scrollback_bytes)
        self._set(lib.GHOSTTY_TERMINAL_OPT_KITTY_IMAGE_STORAGE_LIMIT, "uint64_t*", 0)
        self._terminal.on_reply(reply)
        self._terminal.feed(b"\x1b[?2027h")  # an emoji sequence takes two cells, as Rich measures it
        self._state = _new("GhosttyRenderState", "render_state")
        self._rows = _new("GhosttyRenderStateRowIterator", "render_state_row_iterator")
        self._cells = _new("GhosttyRenderStateRowCells", "render_state_row_cells")

    def feed(self, data: bytes) -> None:
        self._terminal.feed(data)

    def resize(self, columns: int, rows: int) -> None:
        self._terminal.resize(columns, rows)

    def close(self) -> None:
        self._terminal.close()

    def mode(self, number: int) -> bool:
        return bool(self._terminal.mode(number))

    @property
    def application_cursor(self) -> bool:
        """Whether the program has asked for the other encoding of the arrow keys."""
        return self.mode(1)

    @property
    def bracketed_paste(self) -> bool:
        return self.mode(2004)

    @property
    def kitty_flags(self) -> int:
        """What the program has asked of the kitty keyboard protocol. 0 is nothing."""
        return int(self._terminal.get("kitty_keyboard_flags", "uint8_t"))

    @property
    def modify_other_keys(self) -> bool:
        """Whether xterm's level 2 is on. Only the formatter tells, so it is asked to format one cell."""
        selection, options = init_sized("GhosttySelection"), init_sized("GhosttyFormatterTerminalOptions")
        selection.start = selection.end = self._terminal.ref(0, 0)[0]
        options.emit, options.selection, options.extra.keyboard = lib.GHOSTTY_FORMATTER_FORMAT_VT, selection, True
        formatter = ffi.new("GhosttyFormatter*")
        check(lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._handle, options[0]), "formatter")
        try:
            return "\x1b[>4;2m" in read_buf(partial(lib.ghostty_formatter_format_buf, formatter[0]))
        finally:
            lib.ghostty_formatter_free(formatter[0])

    @property
    def pen(self) -> str:
        """The style that the next character gets."""
        style = init_sized("GhosttyStyle")
        check(lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_CURSOR_STYLE, style), "pen")
        return _in_words(style)

    @property
    def is_about_to_wrap(self) -> bool:
        """Whether the cursor's row is full, so that the next character starts a new one."""
        if not self._terminal.get("cursor_pending_wrap", "bool"):
            return False
        cell = ffi.new("GhosttyCell*")
        check(lib.ghostty_grid_ref_cell(self._terminal.ref(*self.cursor), cell), "cell")
        return bool(cell[0])  # the row may have been erased or scrolled away since

    @property
    def full_screen(self) -> bool:
        return bool(self._terminal.get("active_screen", "int"))

    @property
    def cursor(self) -> tuple[int, int]:
        return self._terminal.get("cursor_x"), self._terminal.get("cursor_y")

    @property
    def cursor_visible(self) -> bool:
        return bool(self._terminal.get("cursor_visible", "bool"))

    @property
    def history_rows(self) -> int:
        return int(self._terminal.get("scrollback_rows", "size_t"))

    def text(self) -> str:
        """The screen without its colours."""
        return "\n".join("".join(text for text, _ in row.runs).rstrip() for row in self.rows()).rstrip("\n")

    def lines(self) -> list[str]:
        """History and screen, a row each, without colours. The stock method would drop leading blank rows."""
        selection, (columns, rows) = init_sized("GhosttySelection"), self._terminal.size
        selection.start, selection.end = (
            self._terminal.ref(0, 0, "screen")[0],
            self._terminal.ref(columns - 1, rows - 1)[0],
        )
        return str(self._terminal._format_sel(selection)).split("\n")

    def rows(self, top: int | None = None, *, for_terminal: bool = False) -> list[Row]:
        """One screenful: the live one, or the one that starts at row `top` of the history.

        `for_terminal` ends a link's style with "link ADDRESS", and says that a row wraps only if it is full.
        """
        self._scroll(top)
        state = self._state[0]
        check(lib.ghostty_render_state_update(state, self._handle), "update")
        check(lib.ghostty_render_state_get(state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, self._rows), "rows")
        iterator = self._rows[0]
        rows: list[Row] = []
        view, raw, wraps = ffi.new("GhosttyCellsView*"), ffi.new("GhosttyRow*"), ffi.new("bool*")
        while lib.ghostty_render_state_row_iterator_next(iterator):
            lib.ghostty_render_state_row_get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, view)
            lib.ghostty_render_state_row_get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS, self._cells)
            lib.ghostty_render_state_row_get(iterator, lib.GHOSTTY_RENDER_STATE_ROW_DATA_RAW, raw)
            lib.ghostty_row_get(raw[0], lib.GHOSTTY_ROW_DATA_WRAP, wraps)
            used = (len(ffi.buffer(view.ptr, view.len * 8)[:].rstrip(b"\0")) + 7) // 8
            cells = ffi.unpack(view.ptr, used)
            if for_terminal:
                rows.append(Row(tuple(self._linked_runs(cells, len(rows))), wraps[0] and used == view.len))
            else:
                rows.append(Row(tuple(self._runs(cells)), wraps[0]))
        return rows

    def _linked_runs(self, cells: list[int], y: int) -> Iterator[Run]:
        if not any(map(_LINK_BIT.__and__, cells)):
            yield from self._runs(cells)
            return
        x = 0
        for link, same in groupby(self._link(at, y) if cell & _LINK_BIT else "" for at, cell in enumerate(cells)):
            end = x + len(list(same))
            for text, style in self._runs(cells[x:end], x):
                yield text, f"{style} link {link}" if link else style
            x = end

    def _link(self, x: int, y: int) -> str:
        address, length = ffi.new("uint8_t[]", _MAX_LINK_BYTES), ffi.new("size_t*")
        cell = self._terminal.ref(x, y, "viewport")
        if lib.ghostty_grid_ref_hyperlink_uri(cell, address, _MAX_LINK_BYTES, length):
            return ""
        return bytes(ffi.buffer(address, length[0])).decode(errors="replace")

    def _runs(self, cells: list[int], x: int = 0) -> Iterator[Run]:
        for key, group in groupby(cells, _RUN_BITS.__and__):
            run, tag = list(group), key >> _TAG & 0b11
            style = self._style(x) if key >> _STYLE else ""
            if tag == _CHARACTER:
                points = [cell >> _CONTENT & 0x1FFFFF for cell in run if cell >> _WIDE & 0b11 not in _SPACERS]
                yield "".join([chr(point or 32) for point in points]), style
            elif tag == _CLUSTER:
                yield "".join(self._cluster(column) for column in range(x, x + len(run))), style
            else:  # erased cells that hold only a background
                for value, same in groupby(cell >> _CONTENT & 0xFFFFFF for cell in run):
                    colour = (
                        f"color({value & 255})" if tag == _PALETTE_FILL else f"#{value.to_bytes(3, 'little').hex()}"
                    )
                    yield " " * len(list(same)), f"on {colour}"
            x += len(run)

    def _style(self, x: int) -> str:
        return _in_words(self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_STYLE, init_sized("GhosttyStyle")))

    def _cluster(self, x: int) -> str:
        length = self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_LEN, ffi.new("uint32_t*"))[0]
        points = self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_BUF, ffi.new("uint32_t[]", length))
        return "".join(map(chr, points))

    def _cell(self, x: int, key: int, into: Any) -> Any:
        lib.ghostty_render_state_row_cells_select(self._cells[0], x)
        lib.ghostty_render_state_row_cells_get(self._cells[0], key, into)
        return into

    def _scroll(self, top: int | None) -> None:
        # cffi cannot pass a union by value, so it travels as a struct of the same size.
        scroll = union_fn("ghostty_terminal_scroll_viewport", "void(*)(GhosttyTerminal, GhosttyPointS)")
        target = ffi.new("GhosttyTerminalScrollViewport*")
        target.tag = lib.GHOSTTY_SCROLL_VIEWPORT_BOTTOM if top is None else lib.GHOSTTY_SCROLL_VIEWPORT_ROW
        target.value.row = top or 0
        scroll(self._handle, ffi.cast("GhosttyPointS*", target)[0])

    def _set(self, option: int, kind: str, value: int) -> None:
        check(lib.ghostty_terminal_set(self._handle, option, ffi.new(kind, value)), "set")


def _in_words(style: Any) -> str:
    words = [word for name, word in _ATTRIBUTES.items() if getattr(style, name)]
    for prefix, colour in (("", style.fg_color), ("on ", style.bg_color)):
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            words.append(f"{prefix}color({colour.value.palette})")
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            rgb = colour.value.rgb
            words.append(f"{prefix}#{rgb.r:02x}{rgb.g:02x}{rgb.b:02x}")
    return " ".join(words)


def _new(kind: str, name: str) -> Any:
    pointer = ffi.new(f"{kind}*")
    check(getattr(lib, f"ghostty_{name}_new")(ffi.NULL, pointer), kind)
    free = getattr(lib, f"ghostty_{name}_free")
    return ffi.gc(pointer, lambda owned: free(owned[0]))
