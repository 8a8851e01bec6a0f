"""One stay on a hosted agent's screen: keys go to its keeper, and output comes back."""

import os
import re
import select
import signal
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import Enum

from ...core.errors import Refusal
from ...core.keeper import launch, protocol
from ...core.keeper.keys import Splitter, Token, control_byte
from ...core.keeper.protocol import frame
from ...core.keeper.timers import Timers
from ...core.places import Places
from ...core.settings.loading import read_layer
from ...core.settings.model import Dashboard
from .cards import LOOK_SECONDS, WaitingCards
from .terminal import KEYS, READ_BYTES, Terminal

ESCAPE_SECONDS = 0.02  # that the rest of a sequence may take, before its start counts as the Escape key
MAX_UNSENT_BYTES = 16 << 20  # of keys that the client has not taken; past it they wait in the terminal
LAST_KEYS_SECONDS = 1.0

_ERROR_CODES = range(1, 128)
_FATAL_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class Outcome(Enum):
    LEFT = "left"
    CARD_WAITS = "card-waits"  # the person left while one did
    EXITED = "exited"
    FAILED = "failed"  # it exited with an error of its own, and not by a signal
    REPLACED = "replaced"  # the person attached from another terminal


def attach(places: Places, keeper_id: str, name: str) -> Outcome:
    """Blocks, on the main thread. A signal that ends the program raises SystemExit, with the terminal as it was."""
    if not (os.isatty(0) and os.isatty(1)):
        raise Refusal("Attaching needs a terminal.")
    wanted = _preferences(places)
    plain_name = re.sub(r"[^\w .-]", "?", name)
    terminal = Terminal(f"{plain_name} ({wanted.leave_key} leaves)".encode())
    with (
        launch.connect(places, keeper_id) as keeper,
        closing(WaitingCards(places)) as cards,
        _signals() as resizes,
        terminal.lent(),
    ):
        return _Session(keeper, terminal, cards, resizes, wanted).run()


def leave_key(places: Places) -> str:
    return _preferences(places).leave_key


def _preferences(places: Places) -> Dashboard:
    """A mistake in the settings must not keep the person from their agent."""
    with suppress(Refusal):
        given = read_layer(places.config).given
        own = {key.removeprefix("dashboard."): value for key, value in given.items() if key.startswith("dashboard.")}
        return Dashboard.model_validate(own)
    return Dashboard()


class _Session:
    def __init__(
        self, keeper: socket.socket, terminal: Terminal, cards: WaitingCards, resizes: int, wanted: Dashboard
    ) -> None:
        self._keeper, self._terminal, self._cards = keeper, terminal, cards
        self._resizes, self._wanted = resizes, wanted
        self._leave_byte = control_byte(wanted.leave_key)
        self._decoder = protocol.Decoder()
        self._splitter = Splitter()
        self._timers = Timers()
        self._unsent = bytearray()
        self._told_cards: set[str] = set()
        self._outcome: Outcome | None = None

    def run(self) -> Outcome:
        self._keeper.setblocking(False)
        self._send(frame(protocol.ATTACH, self._terminal.size.pack()))
        self._look_for_daemons()
        try:
            while not self._outcome:
                self._round()
        except OSError:  # the terminal has gone
            raise SystemExit(128 + signal.SIGHUP) from None
        finally:
            with suppress(OSError):
                self._keeper.settimeout(LAST_KEYS_SECONDS)
                self._keeper.sendall(self._unsent)
            self._keeper.close()
            if self._outcome not in (Outcome.EXITED, Outcome.FAILED):
                with suppress(OSError):
                    self._terminal.step_below()
        return self._outcome

    def _round(self) -> None:
        daemons = self._cards.connections
        to_read: list[int | socket.socket] = [self._keeper, self._resizes, *daemons]
        if len(self._unsent) < MAX_UNSENT_BYTES:
            to_read.append(KEYS)
        to_write = [self._keeper] if self._unsent else []
        readable, writable, _ = select.select(to_read, to_write, [], self._timers.seconds_to_next())
        if self._resizes in readable:
            os.read(self._resizes, READ_BYTES)
            self._send(frame(protocol.RESIZE, self._terminal.size.pack()))
        if KEYS in readable:
            self._read_keys()
        if writable:
            self._send(b"")
        if self._keeper in readable:
            self._read_keeper()
        for daemon in daemons:
            if daemon in readable:
                self._cards.read(daemon)
                self._tell_of_cards()
        self._timers.run_due()

    def _read_keys(self) -> None:
        data = os.read(KEYS, READ_BYTES)
        if not data:
            raise SystemExit(128 + signal.SIGHUP)
        self._pass_on(self._splitter.feed(data))
        if self._splitter.is_undecided:
            self._timers.set("escape", ESCAPE_SECONDS, lambda: self._pass_on(self._splitter.feed(b"", is_whole=True)))
        else:
            self._timers.cancel("escape")

    def _pass_on(self, tokens: list[Token]) -> None:
        typed = bytearray()
        for token in tokens:
            if token.is_control(self._leave_byte):
                self._outcome = Outcome.CARD_WAITS if self._cards.call_ids else Outcome.LEFT
                break
            typed += token.data
        for start in range(0, len(typed), protocol.MAX_REQUEST_BYTES):
            self._send(frame(protocol.INPUT, bytes(typed[start : start + protocol.MAX_REQUEST_BYTES])))

    def _send(self, data: bytes) -> None:
        self._unsent += data
        try:
            del self._unsent[: self._keeper.send(self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:  # reading tells why
            self._unsent.clear()

    def _read_keeper(self) -> None:
        try:
            data = self._keeper.recv(READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:  # a keeper that is killed takes its client along
            self._outcome = Outcome.EXITED
        for kind, body in self._decoder.feed(data):
            match kind:
                case protocol.OUTPUT:
                    self._terminal.show(body)
                case protocol.REDRAW:
                    self._terminal.redraw(protocol.split_redraw(body)[1])
                case protocol.EXITED:
                    has_failed = protocol.fields(body)["code"] in _ERROR_CODES
                    self._outcome = Outcome.FAILED if has_failed else Outcome.EXITED
                case protocol.REPLACED:
                    self._outcome = Outcome.REPLACED
                case protocol.REFUSED:
                    raise Refusal(body.decode(errors="replace"))

    def _look_for_daemons(self) -> None:
        self._cards.look_for_daemons()
        self._timers.set("daemons", LOOK_SECONDS, self._look_for_daemons)

    def _tell_of_cards(self) -> None:
        """Output comes in whole sequences, so this never lands inside one. No agent's text goes out this way."""
        waiting = self._cards.call_ids
        way_out = f"{self._wanted.leave_key} shows it"
        if waiting - self._told_cards:
            if self._wanted.bell:
                self._terminal.write(b"\a")
            if self._wanted.notification:
                self._terminal.write(f"\x1b]9;shellgate: A call waits for approval, {way_out}\x1b\\".encode())
        self._told_cards = waiting
        if self._wanted.title:
            notice = f"({len(waiting)}) A call waits for approval, {way_out}" if waiting else ""
            self._terminal.set_notice(notice.encode())


@contextmanager
def _signals() -> Iterator[int]:
    """Gives a file that can be read after a resize. The other signals raise, which gets out of a stuck write too."""

    def note_resize(*_: object) -> None:
        with suppress(BlockingIOError):
            os.write(resizes_in, b"!")

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    resizes_out, resizes_in = os.pipe()
    os.set_blocking(resizes_in, False)
    before = {number: signal.signal(number, leave) for number in _FATAL_SIGNALS}
    before[signal.SIGWINCH] = signal.signal(signal.SIGWINCH, note_resize)
    try:
        yield resizes_out
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        os.close(resizes_out)
        os.close(resizes_in)
