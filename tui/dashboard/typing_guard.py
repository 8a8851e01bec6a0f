"""Keeps text that was meant for another window from doing anything here.

A key that changes something waits a moment, and acts only if no other key follows. A key that only changes the view
acts at once. If it turns out to have been the start of some text, the view is put back.
"""

from collections.abc import Callable
from typing import NamedTuple

from textual import events

from ...core.loop.timers import Timer

QUIET_SECONDS = 0.4  # that must lie between a deciding key and any other
TEXT_SECONDS = 1.0  # of quiet, after which ignored text is over
MAX_LETTERS = 2  # different ones in a row, which are still taken for keys
_MOVES = "jk"
# One of these and enter is how an agent's own question is answered. A digit gets less time, as it also picks a pane.
_SECONDS_TO_ENTER = dict.fromkeys("ynYN", 2.0) | dict.fromkeys("123456789", QUIET_SECONDS)


class Deed(NamedTuple):
    """What a key is about to do."""

    label: str
    act: Callable[[], object]
    decides: bool = False  # then no key may come just before it either


class TypingGuard:
    def __init__(
        self,
        keep_view: Callable[[], Callable[[], None]],
        say: Callable[[str], object],
        show_coming: Callable[[str], object],
    ) -> None:
        """`keep_view` gives what puts the view back as it is now. `show_coming` gets a deed's label, then nothing."""
        self._keep_view, self._say, self._show_coming = keep_view, say, show_coming
        self._last_at, self._answer_until = -TEXT_SECONDS, 0.0
        self._run: list[str] = []  # the characters that have followed each other closely
        self._has_strayed = False  # one of them meant nothing, or was to wait
        self._put_back: Callable[[], None] = lambda: None
        self._coming: Timer | None = None
        self._text: Timer | None = None  # while text is being ignored

    @property
    def is_waiting(self) -> bool:
        return self._coming is not None

    def press(self, event: events.Key, deed: Deed | None, act: Callable[[], bool], *, is_wanted_text: bool) -> bool:
        """`act` handles a key that has no `deed`, and says whether it meant anything. So does this."""
        now = event.time  # when it was read: the key before it may have taken a while
        is_close, self._last_at = now - self._last_at < QUIET_SECONDS, now
        is_answer = event.key == "enter" and now < self._answer_until
        self._answer_until = 0 if is_wanted_text else now + _SECONDS_TO_ENTER.get(event.character or "", 0)
        was_coming = self._cancel()
        is_text = event.is_printable or event.key in ("enter", "backspace", "tab")
        if self._text and is_text:
            return self.ignore_text()
        if self._text:  # an arrow or escape, so the person is here now
            self._text.cancel()
            self._end_text()
        if not (is_close and self._run):
            self._run, self._has_strayed, self._put_back = [], False, self._keep_view()
        if is_wanted_text or not is_text:
            self._run = []
            return act()
        self._run += [event.character or ""] * event.is_printable
        letters = {sign for sign in self._run if sign.isalpha() and sign not in _MOVES}
        if was_coming or is_answer or self._has_strayed or len(letters) > MAX_LETTERS:
            return self.ignore_text()
        if deed:
            self._has_strayed = True
            if deed.decides and is_close:
                self._say("Too soon after another key. Press it again.")
            else:
                self._show_coming(deed.label)
                self._coming = Timer(QUIET_SECONDS, lambda: self._carry_out(deed))
            return True
        if not (is_used := act()) and event.is_printable:
            self._has_strayed = True
            return self.ignore_text() if len(self._run) > 1 else is_used
        if event.key == "enter":  # it has ended a line that was no text
            self._run = []
        return is_used

    def ignore_text(self) -> bool:
        if self._text:
            self._text.cancel()
        else:
            self._put_back()
            self._say("That looked like typing meant for another window, so it was ignored.")
        self._text = Timer(TEXT_SECONDS, self._end_text)
        return True

    def ignore_paste(self) -> None:
        self._cancel()
        self._put_back = self._put_back if self._text else lambda: None
        self.ignore_text()

    def _end_text(self) -> None:
        self._put_back()  # again, for a dialog that opened only when the daemon had answered
        self._text, self._run, self._has_strayed = None, [], False

    def _cancel(self) -> bool:
        coming, self._coming = self._coming, None
        if coming:
            coming.cancel()
            self._show_coming("")
        return coming is not None

    def _carry_out(self, deed: Deed) -> None:
        self._cancel()
        self._run, self._has_strayed = [], False
        deed.act()
