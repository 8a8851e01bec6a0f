"""How `shellgate run` starts a client, resumes it, and words a prompt so that the client takes it as plain text."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_SESSION_ID = re.compile(r"\w[\w-]*", re.ASCII)  # so never an option
_PLAIN_WORD = re.compile(r"""([\w'-]+|[`"(]?[\w'.-]+(\(\))?[`")])[.,;:!?]*""")
CURSOR = "\0"
_END = " (end)"


class Launching(NamedTuple):
    resume: str = "--resume"  # the word before a session's id
    always: tuple[str, ...] = ()  # options that a hosted client needs
    lasting: Mapping[str, str] = {}  # the options that are kept for a resume, by each spelling; none holds a secret
    mention: str = ""  # a pattern for an `@` that would bring a file along, unless a backslash is before it
    empty_input: str = ""  # a pattern for the screen, without dim text, and with `CURSOR` where that is

    def arguments(self, given: Sequence[str], kept: Sequence[str] = (), session: str = "") -> list[str]:
        """`kept` is what `options_in` gave for an earlier start. What is given now wins over that."""
        named = {option.partition("=")[0] for option in self.options_in(given)}
        earlier = [option for option in kept if option.partition("=")[0] not in named]
        needed = [option for option in self.always if option not in given]
        resuming = [self.resume, session] if _SESSION_ID.fullmatch(session) else []
        return [*resuming, *needed, *earlier, *given]

    def options_in(self, words: Sequence[str]) -> list[str]:
        """Those that last, each as `--name=value`."""
        found = {}
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word == "--":
                break
            spelling, equals, value = word.partition("=")
            if spelling in self.lasting:
                found[self.lasting[spelling]] = value if equals else following
        return [f"{name}={value}" for name, value in found.items()]

    def as_plain_text(self, text: str) -> str:
        """At the end of the input, a path or a `$name` opens a list in which Enter picks, and `\\` continues a line."""
        text = text.strip()
        if self.mention:
            text = re.sub(self.mention, r"\\@", text)
        return text if _PLAIN_WORD.fullmatch(text.split()[-1]) else text + _END

    def shows_empty_input(self, lines: Sequence[str], cursor: tuple[int, int]) -> bool:
        """False if in doubt, as for a version that looks different."""
        column, row = cursor
        marked = [line.rstrip() for line in lines]
        marked[row] = (lines[row][:column].ljust(column) + CURSOR + lines[row][column:]).rstrip()
        return bool(self.empty_input and re.search(self.empty_input, "\n".join(marked), re.MULTILINE))


def spellings(*options: str) -> dict[str, str]:
    """For `lasting`. Each option is its spellings with spaces between, the long one last."""
    return {spelling: option.split()[-1] for option in options for spelling in option.split()}
