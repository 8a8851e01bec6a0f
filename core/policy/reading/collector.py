"""What has been found so far on the way through one line."""

from collections.abc import Callable, Iterable

from .budget import COPIED_CHARS, Budget, TooComplex
from .parts import Part, Stream
from .shell_state import State

MAX_PARTS = 3000


class Collector:
    def __init__(self, budget: Budget) -> None:
        self.parts: dict[Part, None] = {}  # in order, and each once
        self.written: dict[str, Stream] = {}  # what the line puts into files, by their paths
        self.functions: dict[str, Callable[[State], State]] = {}  # those that it defines, by their names
        self.last_substitution = Stream()  # what the latest one prints, for `< <(...)`
        self._budget = budget

    def add(self, part: Part) -> None:
        self.parts[part] = None
        if len(self.parts) > MAX_PARTS:
            raise TooComplex

    def note_written(self, paths: Iterable[str], content: Stream) -> None:
        """All that it ever puts there counts, so `>` and `>>` are alike."""
        for path in paths:
            before = self.written.get(path, Stream(""))
            self._budget.spend(len(before.text) // COPIED_CHARS)
            text = f"{before.text}\n{content.text}".removeprefix("\n")
            self.written[path] = Stream(text, downloaded=before.downloaded or content.downloaded)

    def note_copied(self, source: str, target: str) -> None:
        if source in self.written:
            self.note_written([target], self.written[source])
        else:
            self.written[target] = Stream("", file=source)
