"""Finds many byte strings in a text with the standard library alone, for `exec`.

Trying thousands of patterns in turn is too slow for much output. But a pattern of seven bytes covers a whole word of
four wherever it stands. So the text's words are looked up in an index, in one pass that stays in C, and only the
patterns that share a word with the text are tried.
"""

from collections.abc import Iterator, Sequence

WORD_BYTES = 4
COVERING_BYTES = 2 * WORD_BYTES - 1
FEW_PATTERNS = 32  # are tried sooner than the text's words are looked up
UNINDEXED_BYTES = 2048  # of text are searched in less time than the index takes to make
SEARCH_COST_BYTES = 256  # what any search costs, as an amount of text

Match = tuple[int, int, int]  # which pattern, from where, to where


class PlainFinder:
    def __init__(self, patterns: Sequence[bytes]) -> None:
        self._patterns = patterns
        self._searched_bytes = 0
        self._index: _Index | None = None

    def __call__(self, text: bytes) -> Iterator[Match]:
        """Gives those that overlap too."""
        self._searched_bytes += len(text) + SEARCH_COST_BYTES
        if not self._index and self._searched_bytes > UNINDEXED_BYTES:
            self._index = _Index(self._patterns)
        for number in self._index.candidates(text) if self._index else range(len(self._patterns)):
            pattern = self._patterns[number]
            at = text.find(pattern)
            while at >= 0:
                yield number, at, at + len(pattern)
                at = text.find(pattern, at + 1)


class _Index:
    def __init__(self, patterns: Sequence[bytes]) -> None:
        self._always: list[int] = []
        self._by_word: dict[int, list[int]] = {}
        has_many_short = sum(len(pattern) < COVERING_BYTES for pattern in patterns) > FEW_PATTERNS
        self._offsets = range(WORD_BYTES if has_many_short else 1)  # a short one may stand across two words
        for number, pattern in enumerate(patterns):
            if len(pattern) >= COVERING_BYTES:
                end = pattern[-COVERING_BYTES:]  # since many start alike
                self._add(number, end[0:4] + end[1:5] + end[2:6] + end[3:7])
            elif len(pattern) >= WORD_BYTES and has_many_short:
                self._add(number, pattern)
            else:
                self._always.append(number)
        self._words = frozenset(self._by_word)

    def candidates(self, text: bytes) -> set[int]:
        numbers = set(self._always)
        for offset in self._offsets:
            for word in self._words.intersection(_words_of(text[offset:])):
                numbers.update(self._by_word[word])
        return numbers

    def _add(self, number: int, words: bytes) -> None:
        for word in _words_of(words):
            self._by_word.setdefault(word, []).append(number)


def _words_of(text: bytes) -> Sequence[int]:
    return memoryview(text[: len(text) - len(text) % WORD_BYTES]).cast("I")
