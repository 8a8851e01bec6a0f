"""From the bytes that the real terminal sends to the bytes that the program gets."""

import pytest

from shellgate.core.shells.keys import encode_key, key_that_sends
from shellgate.tui.dashboard.keyboard import KeyParser, typed
from shellgate.tui.dashboard.keymap import LEAVE_KEY

CHARACTERS = [chr(code) for code in range(128)] + ["é", "水"]
SEQUENCES = "[A [1;3D [1;5C [H [F [2~ [3~ [3;5~ [5~ [6~ [Z OP OS [1;2P [15~ [24~ [24;5~ :wq"
KITTY = {
    **{"97;;97": "a", "97;2;65": "A", "32;;32": " ", "0;;229": "å", "57400;129;49": "1", "57417": "\x1b[D"},
    **{"13": "\r", "13;129": "\r", "57414": "\r", "27": "\x1b", "9": "\t", "9;2": "\x1b[Z", "127": "\x7f"},
    **{"99;5": "\x03", "99;69": "\x03", "113;5": "\x11", "112;5": "\x10", "122;5": "\x1a", "92;5": "\x1c"},
    **{"32;5": "\0", "45;5": "\x1f", "47;5": "\x1f", "54;5": "\x1e", "91;5": "\x1b", "127;5": "\b"},
    **{"98;3": "\x1bb", "98;4": "\x1bB", "46;3": "\x1b.", "127;3": "\x1b\x7f", "13;3": "\x1b\r", "104;7": "\x1b\b"},
}


def keys(pressed):
    parser = KeyParser()
    return [*parser.feed(pressed), *parser.feed("")]


def sent(pressed):
    return "".join(encode_key(key.key).decode() if key.key else key.text for key in map(typed, keys(pressed)))


@pytest.mark.parametrize("alt", ["", "\x1b"])
def test_every_character_is_passed_on(alt):
    assert [sent(alt + character) for character in CHARACTERS] == [alt + character for character in CHARACTERS]


@pytest.mark.parametrize("sequence", SEQUENCES.split())
def test_a_sequence_is_passed_on(sequence):
    assert sent(f"\x1b{sequence}") == f"\x1b{sequence}"


@pytest.mark.parametrize("code", KITTY)
def test_a_key_of_the_kitty_protocol_becomes_xterms(code):
    assert sent(f"\x1b[{code}u") == KITTY[code]


@pytest.mark.parametrize("pressed", ["\x1d", "\x1b\x1d", "\x1b[93;5u", "\x1b[93;133u", "\x1b[27;5;93~"])
def test_the_key_that_leaves_is_always_known(pressed):
    assert keys(pressed)[-1].key == LEAVE_KEY


@pytest.mark.parametrize(
    ("pressed", "disambiguated", "with_text", "modified"),
    [
        ("a", "a", "\x1b[97;;97u", "a"),
        ("A", "A", "\x1b[97;2;65u", "A"),
        ("\r", "\r", "\x1b[13u", "\r"),
        ("\x1b[Z", "\x1b[9;2u", "\x1b[9;2u", "\x1b[Z"),
        ("\x1b[98;3u", "\x1b[98;3u", "\x1b[98;3u", "\x1b[27;3;98~"),
        ("\0", "\x1b[32;5u", "\x1b[32;5u", "\x1b[27;5;32~"),
        ("\x1b[97;6u", "\x1b[97;6u", "\x1b[97;6u", "\x1b[27;6;65~"),
        ("\x1b[127;5u", "\x1b[127;5u", "\x1b[127;5u", "\x1b[27;5;127~"),
        ("\x1bOR", "\x1b[13~", "\x1b[13~", "\x1bOR"),
        ("\x1b[1;5C", "\x1b[1;5C", "\x1b[1;5C", "\x1b[1;5C"),
    ],
)
def test_a_program_that_asks_gets_the_modifiers(pressed, disambiguated, with_text, modified):
    (request,) = map(typed, keys(pressed))
    key = request.key or key_that_sends(request.text)
    assert encode_key(key, kitty_flags=1).decode() == disambiguated
    assert encode_key(key, kitty_flags=25).decode() == with_text
    assert encode_key(key, modify_other_keys=True).decode() == modified
