"""All that is typed into a client: the person's keys, and a next task.

Only the keeper sees both, so only here can "nothing was typed since" be checked and acted on in one step.

- A paste is made only if the count of keys is the one that its sender knew.
- From then until just after its Enter, the person's keys wait. None is lost.
- Enter is pressed only on the sender's word. Silence calls it off.
"""

from . import keys, protocol
from .keys import Kind, Splitter, Token
from .program import MAX_UNREAD_BYTES, Program
from .protocol import Typing
from .timers import Timers

AFTER_ENTER_SECONDS = 0.1  # a client takes an Enter that has text right behind it for part of a paste
SUSPEND_SECONDS = 0.5  # that a client gets to suspend itself, before it is told to go on
_CTRL_Z = b"\x1a"


class Keyboard:
    def __init__(self, program: Program, timers: Timers) -> None:
        self._program, self._timers = program, timers
        self.typing = Typing()
        self._splitter = Splitter()
        self._paster: object | None = None  # whose paste waits for its Enter
        self._held: list[Token] | None = None  # None while keys pass
        self._held_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._program.is_behind or self._held_bytes > MAX_UNREAD_BYTES

    def type(self, data: bytes) -> None:
        self._pass_on(self._splitter.feed(data, is_whole=True))

    def answer(self, report: bytes) -> None:
        """What a terminal says by itself. A client that asks without reading gets no more."""
        if report and not self._program.is_behind:
            self._program.write(report)

    def note_attached(self, is_attached: bool) -> None:
        if self._splitter.is_in_paste:  # its end will never come, and the client would wait for it
            self._pass_on([Token(Kind.PASTED, keys.PASTE_END)])
        self._splitter = Splitter()
        self.typing = self.typing._replace(is_attached=is_attached)

    def paste(self, sender: object, text: str, known_keys: int) -> bytes | None:
        """Gives the reason if it does not."""
        if self._held is not None or self._program.unread:
            return protocol.BUSY
        if known_keys != self.typing.keys or self._splitter.is_in_paste:
            return protocol.TYPED
        pasted = keys.as_paste(text)
        if not pasted:
            return protocol.BAD_TEXT
        self._paster, self._held = sender, []
        self._program.write(pasted)
        self._timers.set("hold", protocol.HOLD_SECONDS, lambda: self.cancel(sender))
        return None

    def enter(self, sender: object) -> bytes | None:
        """Gives the reason if it does not."""
        if sender is not self._paster:
            return protocol.NOT_PASTED
        if self._program.unread:  # there is no knowing what the client will show when it gets that far
            self.cancel(sender)
            return protocol.BUSY
        self._paster = None
        self._program.write(b"\r")
        self._timers.set("hold", AFTER_ENTER_SECONDS, self._release)
        return None

    def cancel(self, sender: object) -> None:
        if sender is self._paster:
            self._paster = None
            self._count(Token(Kind.PASTED, keys.PASTE_START))
            self._release()

    def _release(self) -> None:
        self._timers.cancel("hold")
        held = self._held or []
        self._held, self._held_bytes = None, 0
        self._pass_on(held)

    def _pass_on(self, tokens: list[Token]) -> None:
        if self._held is not None:
            # The client may wait for an answer before it shows the paste. A click, though, could change its screen.
            answers = [token for token in tokens if token.is_answer()]
            waiting = [token for token in tokens if not token.is_answer()]
            self._held += waiting
            self._held_bytes += sum(len(token.data) for token in waiting)
            tokens = answers
        self._program.write(b"".join(token.data for token in tokens))
        for token in tokens:
            self._count(token)
            if token.is_control(_CTRL_Z):  # the kernel drops the stop that follows, but the client waits for its end
                self._timers.set("suspend", SUSPEND_SECONDS, self._program.resume)

    def _count(self, token: Token) -> None:
        if token.kind is not Kind.KEY and token != (Kind.PASTED, keys.PASTE_START):
            return
        count, entered, is_attached, edits, edits_at_enter = self.typing
        count += 1
        if token.is_enter():
            entered, edits_at_enter = count, edits
        elif not token.is_escape():
            edits += 1
        self.typing = Typing(count, entered, is_attached, edits, edits_at_enter)
