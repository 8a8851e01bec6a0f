"""Lends the real terminal to another program, such as the viewer of a hosted agent.

The event loop runs on meanwhile, so the links stay up to date and nothing queues. Nothing may be written to the
terminal in that time: Textual has stopped its writer, and would wait for it for ever.
"""

import asyncio
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from textual.app import App, SuspendNotSupported

from ...core.errors import Refusal, cause_and_advice
from . import keyboard


class Ended(NamedTuple):
    code: int
    errors: str  # what it wrote to stderr, if that was kept


class Lender:
    def __init__(self, app: App[None], on_lend: Callable[[], None], on_return: Callable[[], None]) -> None:
        self.is_lent = False
        self._app = app
        self._on_lend = on_lend
        self._on_return = on_return
        self._process: asyncio.subprocess.Process | None = None
        self._after_recall: Callable[[], object] | None = None

    async def run(self, command: Sequence[str], *, keeps_errors: bool) -> Ended:
        """Returns when the program has ended, and the dashboard is back."""
        if self.is_lent:
            raise Refusal("Another program has the terminal.")
        self._on_lend()
        self.is_lent = True
        try:
            with _surviving_keys(), self._app.batch_update(), self._app.suspend():
                keyboard.report_modified_keys(False)
                ended = await self._wait_for(command, keeps_errors)
                keyboard.report_modified_keys(True)
        except SuspendNotSupported:
            raise Refusal("The dashboard has no terminal to hand over.") from None
        finally:
            self.is_lent = False
            self._on_return()
        if self._after_recall:
            self._after_recall()
        return ended

    def recall(self, then: Callable[[], object]) -> None:
        """Ends the program, and calls `then` once the terminal is back."""
        self._after_recall = then
        if self._process:
            with suppress(ProcessLookupError):
                self._process.terminate()

    async def _wait_for(self, command: Sequence[str], keeps_errors: bool) -> Ended:
        """It raises no error, since Textual would then stay suspended."""
        stderr = asyncio.subprocess.PIPE if keeps_errors else None
        try:
            self._process = process = await asyncio.create_subprocess_exec(*command, stderr=stderr)
        except OSError as error:
            return Ended(1, f"Cannot start {command[0]}: {cause_and_advice(error)}")
        if self._after_recall:
            process.terminate()
        _, errors = await process.communicate()
        self._process = None
        return Ended(await process.wait(), (errors or b"").decode(errors="replace"))


@contextmanager
def _surviving_keys() -> Iterator[None]:
    """Between two programs the terminal turns keys into signals, the key that leaves an agent too."""
    before = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGQUIT, signal.SIGTSTP)}
    before[signal.SIGINT] = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
