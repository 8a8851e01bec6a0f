import random

import pytest

from shellgate.core.keeper import sequences
from shellgate.core.keeper.keys import Kind, Splitter, control_byte
from shellgate.core.keeper.modes import Modes
from shellgate.core.keeper.protocol import Size
from shellgate.core.keeper.screen import Screen
from shellgate.core.keeper.sequences import WholeSequences
from shellgate.core.output.emulator import Emulator

LEAVE = control_byte("ctrl+\\")
PIECES = [
    *("word ", "a line that is longer than the screen is wide", "\r\n", "\r\n", "\n\n\n", "漢字", "é", "😀"),
    *("\x1b[44m", "\x1b[1;38;2;1;2;3m", "\x1b[4;91m", "\x1b[m", "\x1b[K", "\x1b[3C", "\x1b[2A", "\x1b[H", "\x1b[J"),
    *("\x1b]8;;https://example.com/\x1b\\link\x1b]8;;\x1b\\", "\x1b]2;title\x07", "\x1b[?1049h", "\x1b[?1049l"),
    *("\x1b[>1u", "\x1b[<u", "\x1b[=5;1u", "\x1b[>4;2m", "\x1b[?2004h", "\x1b[?1003h", "\x1b[?1003l", "\x1b[?25l"),
]


def bytewise(data):
    return [bytes([byte]) for byte in data]


def split(reads):
    splitter = Splitter()
    return [token for read in reads for token in splitter.feed(read)] + splitter.feed(b"", is_whole=True)


def cells(row):
    found = [(letter, style) for text, style in row.runs for letter in text]
    while found and found[-1] == (" ", ""):
        found.pop()
    return found


def modes_of(emulator):
    switches = [emulator.mode(number) for number in (25, 1003, 2004)]
    return emulator.full_screen, emulator.kitty_flags, emulator.modify_other_keys, switches


def state(emulator):
    tops = [*range(0, emulator.history_rows, 6), None]
    rows = [cells(row) for top in tops for row in emulator.rows(top, for_terminal=True)]
    return rows, emulator.cursor, emulator.pen, modes_of(emulator)


def terminal(output):
    emulator = Emulator(20, 6, lambda _: None)
    emulator.feed(b"\x1b[?2027l" + output)
    return emulator


def test_a_redraw_brings_back_any_screen_and_its_modes_can_be_taken_back():
    for seed in range(300):
        output = "".join(random.Random(seed).choices(PIECES, k=40)).encode()
        screen, modes = Screen(Size(20, 6)), Modes()
        screen.feed(output)
        picture = screen.redraw(with_history=True)
        assert screen.redraw(with_history=True) == picture, seed
        early, late = terminal(output), terminal(picture)
        assert state(late) == state(early), seed
        if early.full_screen:
            assert state(terminal(picture + b"\x1b[?1049l"))[:2] == state(terminal(output + b"\x1b[?1049l"))[:2], seed
        modes.feed(picture)
        late.feed(modes.undoing())
        assert modes_of(late) == modes_of(terminal(b"")), seed


def test_output_is_cut_only_between_sequences():
    whole = ["a", "é", "😀", "\x1b[1;2m", "\x1b]2;é\x1b\\", "\x1b]2;b\x07", "\x1bPq\x07#\x1b\\", "\x1b(B", "\x1b7"]
    cutter = WholeSequences()
    assert [piece.decode() for piece in map(cutter.feed, bytewise("".join(whole).encode())) if piece] == whole


@pytest.mark.parametrize("end", [[b"\x07after"], [b"x\x1b", b"\\after"]])
def test_an_endless_sequence_is_dropped(end):
    cutter = WholeSequences()
    reads = [b"before\x1b]52;", *[b"x" * sequences.MAX_SEQUENCE_BYTES] * 3, *end]
    assert b"".join(map(cutter.feed, reads)) == b"beforeafter"


@pytest.mark.parametrize(
    "key", [b"\x1c", b"\x1b[92;5u", b"\x1b[92;133:1u", b"\x1b[92:124;69u", b"\x1b[1105::92;5u", b"\x1b[27;5;92~"]
)
def test_the_leave_key_is_known_in_each_encoding_but_not_in_a_paste(key):
    data = b"\x1b[200~" + key + b"\r\x1b[201~a" + key
    for tokens in (split([data]), split(bytewise(data))):
        assert b"".join(token.data for token in tokens) == data
        assert [token for token in tokens if token.is_control(LEAVE) or token.is_enter()] == [tokens[-1]]


@pytest.mark.parametrize("key", [b"\x1b[92u", b"\x1b[92;7u", b"\x1b[92;5:3u", b"\x1b[13;2u", b"\x1b\r", b"\x1b[A"])
def test_other_keys_neither_leave_nor_send(key):
    (token,) = split(bytewise(key))
    assert not (token.is_control(LEAVE) or token.is_enter())


def test_reports_are_no_keys():
    reports = b"\x1b[I\x1b[<0;1;1m\x1b[M #!\x1b[?62;22c\x1b[3;4R\x1b[?1u\x1b]11;rgb:0/0/0\x1b\\\x1bP>|tmux\x1b\\"
    reports += b"\x1b[?2026;2$y\x1b[13;1:3u\x1b[57442;5u\x1b[?997;1n\x1b[4;600;800t"
    assert {token.kind for token in split(bytewise(reports))} == {Kind.REPORT}
