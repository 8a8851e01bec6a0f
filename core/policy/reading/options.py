"""Reads a program's arguments the way getopt does."""

from collections.abc import Iterable

MAX_LETTERS = 64  # in one word such as `-rf`


class Options:
    def __init__(
        self, words: Iterable[str], valued: str = "", *, up_to_operand: bool = False, are_long: bool = False
    ) -> None:
        """`valued` names the options that take a value. With `up_to_operand`, the first operand ends the options.

        With `are_long`, `-count` is one option and not five.
        """
        self.given: list[tuple[str, str | None]] = []
        self.operands: list[str] = []
        self.has_separator = False
        takes_value = valued.split()
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.has_separator = True
                self.operands.extend(rest)
            elif word.startswith("--") or (len(word) > 2 and (word in takes_value or (are_long and word[0] == "-"))):
                name, equals, value = word.partition("=")
                if equals:
                    self.given.append((name, value))
                elif name in takes_value:
                    self.given.append((name, next(rest, "")))
                else:
                    self.given.append((name, None))
            elif word.startswith("-") and len(word) > 1:
                letters = word[1:MAX_LETTERS].partition(" ")[0]
                for end, letter in enumerate(letters, start=2):
                    name = f"-{letter}"
                    if name in takes_value:
                        value = word[end:] or next(rest, "")
                        self.given.append((name, value))
                        break
                    self.given.append((name, None))
            else:
                self.operands.append(word)
                if up_to_operand:
                    self.operands.extend(rest)

    def has(self, names: str) -> bool:
        return bool(self.given and names and self._named(names))

    def values(self, names: str) -> list[str]:
        if not (self.given and names):
            return []
        return [value for value in self._named(names) if value]

    def first_value(self, names: str, default: str) -> str:
        values = self.values(names)
        return values[0] if values else default

    def first_operand(self, default: str) -> str:
        return self.operands[0] if self.operands else default

    def _named(self, names: str) -> list[str | None]:
        wanted = names.split()
        return [value for option, value in self.given if option in wanted or _is_short_for(option, wanted)]


def _is_short_for(option: str, names: list[str]) -> bool:
    """A long option may be cut short, as in `rm --rec`."""
    return len(option) > 2 and option.startswith("--") and any(name.startswith(option) for name in names)
