"""A keeper's loop, from the client's start to its exit. One thread, which blocks only in `select`."""

import os
import select
import signal
import socket
import time

from . import protocol
from .audience import Audience
from .keyboard import Keyboard
from .listener import Listener, refuse
from .program import Program
from .protocol import Size, frame
from .screen import Screen
from .sequences import WholeSequences
from .timers import Timers
from .viewer import Viewer

MAX_VIEWERS = 16
# If the person is on their way: how long the client's questions wait for their terminal, and its last words for them.
AWAIT_ANSWERS_SECONDS = 1.0
AWAIT_PERSON_SECONDS = 5.0
GOODBYE_SECONDS = 2.0  # that viewers get to take the last output
MAX_LAST_READS = 64  # after the exit, since a job that the client left may print for ever
MAX_LAST_WORDS_CHARS = 600
# Each signal with the time that it gets. The first is what closing a terminal sends.
ENDING = ((signal.SIGHUP, 2.0), (signal.SIGTERM, 2.0), (signal.SIGKILL, 3.0))
_ENDING_POLL_SECONDS = 0.05


class Server:
    def __init__(self, listener: Listener, program: Program, size: Size, *, awaits_person: bool) -> None:
        self._listener, self._program = listener, program
        self._timers = Timers()
        self._sequences = WholeSequences()
        self._screen = Screen(size)
        self._keyboard = Keyboard(program, self._timers)
        self._audience = Audience(self._screen, self._keyboard, self._timers)
        self._awaits_person = awaits_person
        self._holds_output = awaits_person
        self._is_ending = False
        self._timers.set("answers", AWAIT_ANSWERS_SECONDS, self._release_output)
        self._timers.set("await", AWAIT_PERSON_SECONDS, self._stop_awaiting)
        self._signals = catch_signals(signal.SIGCHLD, signal.SIGTERM, signal.SIGURG, signal.SIGHUP, signal.SIGINT)

    def run(self) -> None:
        self._program.reap()
        while self._program.code is None or self._awaits_person or self._is_ending:
            self._round()
        self._read_last_output()
        self._listener.remove()
        self._audience.say_goodbye(self._program.code)
        self._flush_viewers()

    def failure_within(self, seconds: float) -> str | None:
        """Runs for that long. If the client fails meanwhile, gives its code and its last words."""
        self._timers.set("trial", seconds, lambda: None)
        self._program.reap()
        while self._program.code is None and "trial" in self._timers:
            self._round()
        if not self._program.code:
            return None
        self._read_last_output()
        last_words = " ".join(self._screen.text().split())[-MAX_LAST_WORDS_CHARS:]
        return f"with code {self._program.code}. It said: {last_words or 'nothing'}"

    def _read_last_output(self) -> None:
        for _ in range(MAX_LAST_READS):
            if not self._read_output():
                break

    def _round(self) -> None:
        terminal, listener, person = self._program.terminal, self._listener.socket, self._audience.person
        to_read: list[int | socket.socket | Viewer] = [listener, self._signals]
        to_write: list[int | Viewer] = [terminal] if self._program.unread else []
        # The person comes first, so that a key which has arrived is counted before a paste is judged.
        if person and not self._keyboard.is_full:
            to_read.append(person)
        for viewer in self._audience.viewers:
            if viewer is not person:
                to_read.append(viewer)
            if viewer.has_unsent:
                to_write.append(viewer)
        if not self._holds_output:
            to_read.append(terminal)
        readable, writable, _ = select.select(to_read, to_write, [], self._timers.seconds_to_next())

        for drained in writable:
            if isinstance(drained, Viewer):
                drained.flush()
            else:
                self._program.write()
        for ready in readable:
            if isinstance(ready, Viewer):
                self._hear(ready)
            elif ready == terminal:
                self._read_output()
            elif ready is listener:
                self._accept()
            else:
                self._handle_signals()
        self._timers.run_due()
        self._audience.catch_up()

    def _read_output(self) -> bool:
        data = self._program.read()
        if output := self._sequences.feed(data):
            self._audience.show(output)
        return bool(data)

    def _accept(self) -> None:
        connection = self._listener.accept()
        if not connection:
            return
        if len(self._audience.viewers) >= MAX_VIEWERS:
            refuse(connection, b"That agent has %d viewers, which is the limit. Close one." % MAX_VIEWERS)
            return
        viewer = Viewer(connection)
        self._audience.viewers.append(viewer)
        about = {"version": protocol.VERSION, "pid": os.getpid(), "client_pid": self._program.pid}
        viewer.send(protocol.frame_of_fields(protocol.WELCOME, **about))

    def _hear(self, viewer: Viewer) -> None:
        try:
            requests = viewer.receive()
            for kind, body in requests or ():
                self._handle(viewer, kind, body)
        except (ValueError, RecursionError) as error:
            viewer.send(frame(protocol.REFUSED, f"The keeper cannot read that: {error}.".encode(errors="replace")))
            requests = None
        if requests is None:
            self._audience.remove(viewer)

    def _handle(self, viewer: Viewer, kind: bytes, body: bytes) -> None:
        is_person = viewer is self._audience.person
        match kind:
            case protocol.INPUT if is_person:
                self._keyboard.type(body)
                self._screen.learn_colours(body)
            case protocol.RESIZE if is_person:
                self._resize(Size.unpack(body))
            case protocol.ATTACH if not viewer.is_watching:
                self._resize(Size.unpack(body))
                self._audience.attach(viewer)
                self._stop_awaiting()
            case protocol.WATCH if not viewer.is_watching:
                self._audience.watch(viewer)
            case protocol.PASTE:
                self._reply(viewer, protocol.PASTED, self._paste(viewer, body))
            case protocol.ENTER:
                self._reply(viewer, protocol.ENTERED, self._keyboard.enter(viewer))
            case protocol.CANCEL:
                self._keyboard.cancel(viewer)
            case protocol.END:
                self._end()

    def _paste(self, viewer: Viewer, body: bytes) -> bytes | None:
        given = protocol.fields(body)
        text, keys = given.get("text"), given.get("keys")
        if not (isinstance(text, str) and isinstance(keys, int)):
            raise ValueError("a paste needs `text` and `keys`")
        if self._is_ending:
            return protocol.BUSY
        if not self._screen.takes_pastes:
            return protocol.NO_PASTE_MODE
        return self._keyboard.paste(viewer, text, keys)

    def _reply(self, viewer: Viewer, success: bytes, why_not: bytes | None) -> None:
        viewer.send(frame(protocol.DECLINED, why_not) if why_not else frame(success))

    def _resize(self, size: Size) -> None:
        if size != self._screen.size:
            self._audience.resize(size)
            self._program.resize(size)

    def _stop_awaiting(self) -> None:
        self._awaits_person = False
        self._release_output()

    def _release_output(self) -> None:
        self._holds_output = False

    def _handle_signals(self) -> None:
        numbers = os.read(self._signals, 256)
        if signal.SIGCHLD in numbers:
            self._program.reap()
        if signal.SIGURG in numbers:
            self._listener.restore()
        if signal.SIGTERM in numbers:
            self._end()

    def _end(self) -> None:
        if not self._is_ending:
            self._is_ending = True
            self._stop_awaiting()
            self._go_on_ending(list(ENDING), time.monotonic())

    def _go_on_ending(self, steps: list[tuple[signal.Signals, float]], next_step_at: float) -> None:
        is_due = time.monotonic() >= next_step_at
        if not self._program.processes() or (is_due and not steps):
            self._is_ending = False
            return
        if is_due:
            number, seconds = steps.pop(0)
            self._program.signal_all(number)
            next_step_at = time.monotonic() + seconds
        self._timers.set("end", _ENDING_POLL_SECONDS, lambda: self._go_on_ending(steps, next_step_at))

    def _flush_viewers(self) -> None:
        """It waits for as long as some viewer goes on reading."""
        while behind := [viewer for viewer in self._audience.viewers if viewer.has_unsent]:
            _, writable, _ = select.select([], behind, [], GOODBYE_SECONDS)
            if not writable:
                return
            for viewer in writable:
                viewer.flush()


def catch_signals(*numbers: signal.Signals) -> int:
    """A file from which their numbers can be read."""
    signals_out, signals_in = os.pipe()
    os.set_blocking(signals_in, False)
    signal.set_wakeup_fd(signals_in, warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    return signals_out
