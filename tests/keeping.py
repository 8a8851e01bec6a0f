"""Real keepers with a scripted program, and viewers of them."""

import sys
from contextlib import ExitStack

from harness import PATIENCE, until
from shellgate.core.keeper import launch, protocol
from shellgate.core.keeper.protocol import Size, Typing, frame
from shellgate.core.output.emulator import Emulator

SIZE = Size(120, 36)
# Writes what it reads to the file `typed`, and prints what comes through the pipe `say`.
PUPPET = """
import os, select, tty
tty.setraw(0)
os.mkfifo("say")
say, typed = os.open("say", os.O_RDWR), open("typed", "wb", buffering=0)
while True:
    for ready in select.select([0, say], [], [])[0]:
        data = os.read(ready, 1 << 16)
        typed.write(data) if ready == 0 else os.write(1, data)
"""
ATTACH = """
import sys
from shellgate.core.places import Places
from shellgate.tui.cli.screens import attach_hosted
attach_hosted(Places.find(), sys.argv[1], "ada")
"""


class Kept(ExitStack):
    def __init__(self, gate):
        super().__init__()
        self.gate = gate

    def start(self, *command, **options):
        gate = self.gate
        self.keeper = launch.start(gate.places, launch.new_id(), command, gate.workspace, gate.env, SIZE, **options)
        self.callback(launch.end, gate.places, self.keeper.id)
        return self.keeper

    def start_puppet(self):
        self.start(sys.executable, "-IS", "-c", PUPPET)
        until((self.gate.workspace / "typed").exists)
        return self

    def say(self, output):
        (self.gate.workspace / "say").write_bytes(output)

    @property
    def typed(self):
        return (self.gate.workspace / "typed").read_bytes()

    def gets(self, expected):
        until(lambda: len(self.typed) >= len(expected), repr(expected[-80:]))
        assert self.typed == expected

    def link(self):
        return Link(self.enter_context(launch.connect(self.gate.places, self.keeper.id)))

    def watcher(self):
        link = self.link()
        link.send(protocol.WATCH)
        link.next(protocol.TYPING)
        return link

    def person(self, size=SIZE):
        link = self.link()
        link.send(protocol.ATTACH, size.pack())
        link.next(protocol.REDRAW)
        return link


class Link:
    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self.connection = connection
        self.redraws = 0
        self._decoder, self._frames = protocol.Decoder(), []

    def send(self, kind, body=b""):
        self.connection.sendall(frame(kind, body))

    def paste(self, text, keys):
        self.connection.sendall(protocol.frame_of_fields(protocol.PASTE, text=text, keys=keys))
        return self.next(protocol.PASTED, protocol.DECLINED)

    def next(self, *kinds):
        """The body of the next frame of one of these kinds, or of any."""
        while True:
            while not self._frames:
                data = self.connection.recv(1 << 16)
                assert data, "the keeper has hung up"
                self._frames = self._decoder.feed(data)
            kind, body = self._frames.pop(0)
            self._apply(kind, body)
            if kind in kinds or not kinds:
                return body

    def see(self, text):
        while text not in self.emulator.text():
            self.next()

    def _apply(self, kind, body):
        if kind == protocol.REDRAW:
            size, picture = protocol.split_redraw(body)
            self.emulator = Emulator(*size, lambda _: None)
            self.emulator.feed(picture)
            self.redraws += 1
        elif kind == protocol.OUTPUT:
            self.emulator.feed(body)
        elif kind == protocol.TYPING:
            self.typing = Typing.unpack(body)


def looks(tmux):
    """What a person would see of a pane, and the modes that it is in."""
    emulator = Emulator(*SIZE, lambda _: None)
    emulator.feed(tmux.screen("-e", "-N").removesuffix("\n").replace("\n", "\r\n").encode())
    rows = []
    for row in emulator.rows():
        cells = [(letter, _visible(letter, style)) for text, style in row.runs for letter in text]
        while cells and cells[-1] == (" ", ""):
            cells.pop()
        rows.append(cells)
    return rows, modes(tmux), tmux.tmux("display", "-p", "#{cursor_x} #{cursor_y}")


def modes(tmux):
    names = "alternate_on cursor_flag keypad_cursor_flag keypad_flag mouse_any_flag mouse_all_flag mouse_sgr_flag"
    names += " wrap_flag scroll_region_upper scroll_region_lower"
    return tmux.tmux("display", "-p", " ".join(f"{name}=#{{{name}}}" for name in names.split()))


def _visible(letter, style):
    if letter != " " or "reverse" in style or "underline" in style:
        return style
    return style.partition("on ")[2]
