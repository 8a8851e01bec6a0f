"""Which values stand in the repository's ordinary files, such as a test's fixture, and so are no secrets.

An agent can copy a value into a file, stage it and commit it. So only the last commit counts, as it is when a value is
first seen. A value that is not in it then stays a secret for good: a short digest of it is stored, which is too short
to give the value away. Until git has answered, and if it does not, a value is hidden.
"""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ahocorasick_rs import BytesAhoCorasick
from pydantic import BaseModel

from .. import secret_files
from ..errors import Refusal
from ..loop.tasks import StartTask
from ..output import tokens
from ..policy.repository import NoAnswerError, Repository
from ..records import stored

WAIT_SECONDS = 0.5  # that calls wait for an answer, all together
GIT_SECONDS = 120.0  # for one search
MAX_SEARCHES = 8  # that wait their turn
MAX_FILE_BYTES = 1 << 20
BATCH_BYTES = 2 << 20
MAX_SEARCHED_BYTES = 256 << 20  # the smallest files first
MAX_TOKENS = 2000
MAX_DIGESTS = 10_000
DIGEST_CHARS = 6

log = logging.getLogger(__name__)


class Stored(BaseModel):
    v: Literal[1] = 1
    digests: list[str] = []


class _File(NamedTuple):
    size: int
    blob: str
    path: str


class Committed:
    def __init__(
        self, workspace: str, state_file: Path, environment: Callable[[], Mapping[str, str]], start_task: StartTask
    ) -> None:
        self._workspace = workspace
        self._state_file = state_file
        self._environment = environment
        self._start_task = start_task
        self._digests: dict[str, None] | None = None  # of the values that are secrets for good
        self._has_searched = False
        self._searches = 0
        self._turn = asyncio.Lock()
        self._answered = asyncio.Event()
        self._wait_until = 0.0
        self.values: frozenset[str] = frozenset()
        self.tokens: frozenset[bytes] = frozenset()  # of a well-known form, as of the first search

    def ask_about(self, values: Iterable[str], secret_paths: Collection[str]) -> None:
        """`secret_paths` are no ordinary files, whatever their names."""
        new = self._mark_as_secret([value for value in values if value not in self.values])
        if (self._has_searched and not new) or self._searches >= MAX_SEARCHES:
            return
        self._searches += 1
        self._answered = asyncio.Event()
        self._wait_until = time.monotonic() + WAIT_SECONDS
        self._start_task(self._search(new, secret_paths, not self._has_searched, self._answered))
        self._has_searched = True

    async def wait(self) -> None:
        """For the answer, but only briefly, and not in a big repository."""
        seconds = self._wait_until - time.monotonic()
        if seconds > 0 and not self._answered.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), seconds)

    def _mark_as_secret(self, values: list[str]) -> list[str]:
        """Gives those that were not marked yet."""
        if self._digests is None:
            self._digests = {}
            with suppress(OSError):
                self._digests = dict.fromkeys(stored.load(self._state_file, Stored).digests)
        new = [value for value in values if _digest(value) not in self._digests]
        self._digests.update(dict.fromkeys(map(_digest, new)))
        return new

    async def _search(
        self, values: list[str], secret_paths: Collection[str], with_tokens: bool, answered: asyncio.Event
    ) -> None:
        try:
            repository, commit = await asyncio.to_thread(self._last_commit)
            if commit:
                async with self._turn:
                    files = await asyncio.to_thread(self._ordinary_files, repository, commit, secret_paths)
                    await self._search_files(repository, files, values, with_tokens, answered)
        except NoAnswerError as error:
            log.info("git did not say which secret values are in the repository, so all are hidden: %s", error)
        finally:
            self._searches -= 1
            answered.set()
        if values:
            self._save()

    async def _search_files(
        self, repository: Repository, files: list[_File], values: list[str], with_tokens: bool, answered: asyncio.Event
    ) -> None:
        encoded = [value.encode(errors="surrogatepass") for value in values]
        automaton = BytesAhoCorasick([*encoded, *tokens.STARTS])

        def search(batch: list[_File]) -> None:
            for file, content in zip(batch, _contents(repository, batch), strict=True):
                found = {number for number, _, _ in automaton.find_matches_as_indexes(content, overlapping=True)}
                if not found or (file.path.endswith(".json") and secret_files.holds_service_account(content)):
                    continue
                self.values |= {values[number] for number in found if number < len(values)}
                if with_tokens and len(self.tokens) < MAX_TOKENS and max(found) >= len(values):
                    spans, _ = tokens.find(content)
                    self.tokens |= {content[start:end] for start, end, _ in spans[:MAX_TOKENS]}

        if sum(file.size for file in files) > 8 * BATCH_BYTES:
            answered.set()  # no call waits for that much
        for batch in _batches(files):
            await asyncio.to_thread(search, batch)

    def _last_commit(self) -> tuple[Repository, str]:
        repository = Repository(self._workspace, self._environment(), time.monotonic() + GIT_SECONDS)
        return repository, repository.commit("HEAD")

    def _ordinary_files(self, repository: Repository, commit: str, secret_paths: Collection[str]) -> list[_File]:
        files = []
        for entry in repository.entries("ls-tree", "-r", "-l", "-z", commit):
            facts, _, name = entry.partition("\t")
            _, _, blob, size = facts.split()
            if size.isdigit() and int(size) <= MAX_FILE_BYTES:
                path = os.path.join(self._workspace, name)
                if path not in secret_paths and not secret_files.is_named_for_secrets(f"/{name}"):
                    files.append(_File(int(size), blob, path))
        return sorted(files)

    def _save(self) -> None:
        harmless = set(map(_digest, self.values))
        digests = [digest for digest in self._digests or () if digest not in harmless][-MAX_DIGESTS:]
        self._digests = dict.fromkeys(digests)
        try:
            stored.save(self._state_file, Stored(digests=digests))
        except Refusal as refusal:
            log.warning("%s", refusal)


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:DIGEST_CHARS]


def _batches(files: list[_File]) -> Iterator[list[_File]]:
    batch: list[_File] = []
    total = 0
    batch_end = BATCH_BYTES
    for file in files:
        total += file.size
        if total > MAX_SEARCHED_BYTES:
            break
        batch.append(file)
        if total >= batch_end:
            yield batch
            batch = []
            batch_end = total + BATCH_BYTES
    if batch:
        yield batch


def _contents(repository: Repository, files: list[_File]) -> Iterator[bytes]:
    """git gives each after a line about it, and with a line end behind it."""
    asked = "".join(f"{file.blob}\n" for file in files)
    answer = os.fsencode(repository.run("cat-file", "--batch", stdin=asked))
    end = -1
    for file in files:
        start = answer.find(b"\n", end + 1) + 1
        if not answer.endswith(b" blob %d\n" % file.size, 0, start):
            raise NoAnswerError(f"it lacks {file.path}")
        end = start + file.size
        yield answer[start:end]
