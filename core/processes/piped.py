"""One command on pipes, with no terminal and no input."""

import asyncio
import codecs
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from ..loop.changes import Changes
from ..output.screen import COLUMNS, ROWS
from ..output.sieve import Sieve
from ..output.store import Output, Snapshot
from ..output.transcript import NUL_SIGN, Transcript
from ..sandbox.bounds import Bounds
from . import sweep
from .children import Children, shell_exit_code
from .execution import Execution
from .marks import MARK_VARIABLE, marking

READ_BYTES = 64 << 10
_REDRAW = re.compile(r"\r[^\r\n]|\x08|\x1b\[\d*[AFG]")
LAST_READS = 32  # a pipe holds 1 MB at most; more than that after the exit comes from a child that lives on


class Piped(Execution):
    def __init__(self, text: str, call_id: str, cwd: str, outputs: tuple[Output, Output], mark: int) -> None:
        self.text, self.call_id, self.cwd, self.mark = text, call_id, cwd, mark
        self.stdout, self.stderr = outputs
        self.changes = Changes()
        self.on_output: Callable[[bytes], object] = lambda _: None
        self.new_sieve: Callable[[], Sieve] = lambda: Sieve(lambda: None)
        self.status: int | None = None  # the exit code, or minus the signal's number
        self.stopped = False
        self.bounds: Bounds | None = None  # of the sandbox that `argv` starts
        self.started_at = time.time()
        self._started = time.monotonic()
        self._ended: float | None = None

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._started

    def start(self, children: Children, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        with marking(self.mark):
            self._process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/" if self.bounds else self.cwd,
                env={**environment, "TERM": "dumb", "PWD": self.cwd, MARK_VARIABLE: str(self.mark)},
                start_new_session=True,
                bufsize=0,
            )
        assert self._process.stdout and self._process.stderr
        pipes = (self._process.stdout, self.stdout), (self._process.stderr, self.stderr)
        self._streams = [_Stream(pipe, output, self._on_data, self.new_sieve()) for pipe, output in pipes]
        children.watch(self._process.pid, self._on_exit)

    def snapshots(self) -> list[Snapshot]:
        return [self.stdout.snapshot(), self.stderr.snapshot()]

    def save(self) -> None:
        for output in (self.stdout, self.stderr):
            if output.size:
                output.save()

    def stop(self) -> None:
        """Asks whoever waits for it to kill it."""
        self.stopped = self.stopped or self.running
        self.changes.announce()

    async def kill(self) -> None:
        """Ends the process and everything it started."""
        await asyncio.to_thread(sweep.end, lambda: sweep.marked({self.mark}))
        await self.changes.until(lambda: self.status is not None, sweep.KILL_SECONDS)

    def _on_data(self, data: bytes) -> None:
        self.on_output(data)
        self.changes.announce()

    def _on_exit(self, status: int) -> None:
        self.status = self._process.returncode = status
        self.exit_code, self._ended = shell_exit_code(status), time.monotonic()
        for stream in self._streams:
            stream.finish()
        self.changes.announce()


class _Stream:
    """Reads a pipe to its end, so that a child left in the background is never blocked or broken by it.

    Its text is kept as it came, until a line is redrawn. From that line on it is read as a terminal's would be.
    """

    def __init__(self, pipe: IO[bytes], output: Output, on_data: Callable[[bytes], None], sieve: Sieve) -> None:
        self._pipe, self._on_data, self._sieve = pipe, on_data, sieve
        self._output: Output | None = output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._transcript: Transcript | None = None
        self._last_chars = ""
        os.set_blocking(pipe.fileno(), False)
        asyncio.get_running_loop().add_reader(pipe, self._read)

    def finish(self) -> None:
        for _ in range(LAST_READS):
            if self._pipe.closed or not self._read():
                break
        if self._output:
            self._keep(self._output, self._decoder.decode(self._sieve.flush(), final=True))
        if self._transcript:
            self._transcript.end_command()
        self._output = None

    def _keep(self, output: Output, text: str) -> None:
        if not self._transcript:
            recent, text = self._last_chars + text, text.replace("\0", NUL_SIGN)
            self._last_chars = recent[-8:]
            if not (any(sign in recent for sign in "\r\x08\x1b") and (redraw := _REDRAW.search(recent))):
                output.append(text)
                return
            plain = max(redraw.start() - (len(recent) - len(text)), 0)
            output.append(text[:plain])
            self._transcript, text = Transcript(output, COLUMNS, ROWS), output.take_unfinished() + text[plain:]
            self._transcript.page.start_at_bottom()
        self._transcript.feed(text.encode())

    def _read(self) -> bool:
        try:
            data = os.read(self._pipe.fileno(), READ_BYTES)
        except BlockingIOError:
            return False
        if not data:
            asyncio.get_running_loop().remove_reader(self._pipe)
            self._pipe.close()
        elif self._output:
            self._keep(self._output, self._decoder.decode(self._sieve.feed(data)))
            self._on_data(data)
        return bool(data)
