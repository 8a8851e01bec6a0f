"""Lends the real terminal to another program, such as the viewer of a hosted agent.

The event loop runs on meanwhile, so the links stay up to date and nothing queues. Nothing may be written to the
terminal in that time: Textual has stopped its writer, and would wait for it for ever.
"""

import asyncio
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from textual.app import App, SuspendNotSupported

from ...core.errors import Refusal, cause_and_advice
from . import keyboard
from .visit import GO, READY


class Ended(NamedTuple):
    code: int
    errors: str  # what it wrote to stderr, if that was kept


class Lender:
    def __init__(self, app: App[None], on_lend: Callable[[], None], on_return: Callable[[], None]) -> None:
        self.is_lent = False
        self._app = app
        self._on_lend = on_lend
        self._on_return = on_return
        self._process: Process | None = None
        self._after_recall: Callable[[], object] | None = None

    async def run(self, command: Sequence[str]) -> None:
        """Returns when the program has ended, and the dashboard is back."""
        with self._loan(), self._suspended():
            process = await self._start(command, stderr=None)
            await process.wait()

    async def run_when_ready(self, command: Sequence[str]) -> Ended:
        """As `run`, but the dashboard stays on the screen until the program has loaded. See `visit.wait_for_turn`."""
        with self._loan():
            process = await self._start(command, stderr=PIPE)
            assert process.stderr
            try:
                await process.stderr.readuntil(READY)
            except asyncio.IncompleteReadError as early_end:
                errors = early_end.partial
            else:
                with self._suspended():
                    process.send_signal(GO)
                    _, errors = await process.communicate()
            return Ended(await process.wait(), errors.decode(errors="replace"))

    def recall(self, then: Callable[[], object]) -> None:
        """Ends the program, and calls `then` once the terminal is back."""
        self._after_recall = then
        self._end_program()

    async def _start(self, command: Sequence[str], stderr: int | None) -> Process:
        self._process = await asyncio.create_subprocess_exec(*command, stderr=stderr)
        if self._after_recall:
            self._end_program()
        return self._process

    def _end_program(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.terminate()

    @contextmanager
    def _loan(self) -> Iterator[None]:
        if self.is_lent:
            raise Refusal("Another program has the terminal.")
        self._on_lend()
        self.is_lent = True
        try:
            with _surviving_keys():
                yield
        except SuspendNotSupported:
            raise Refusal("The dashboard has no terminal to hand over.") from None
        except OSError as error:
            raise Refusal(f"Cannot hand the terminal over: {cause_and_advice(error)}") from None
        finally:
            self._end_program()
            self._process, self.is_lent = None, False
            self._on_return()
            if self._after_recall:
                self._after_recall()

    @contextmanager
    def _suspended(self) -> Iterator[None]:
        """An error is held back until Textual has resumed, which it would not do."""
        failure = None
        with self._app.batch_update(), self._app.suspend():
            try:
                keyboard.report_modified_keys(False)
                yield
                keyboard.report_modified_keys(True)
            except OSError as error:
                failure = error
        if failure:
            raise failure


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
