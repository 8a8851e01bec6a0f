"""What a walk through a parse tree hands down to each node, and what it gets back."""

from typing import NamedTuple

from tree_sitter import Node

from .effects import State
from .parts import Origin, Stream
from .syntax import Script

REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}


class Nesting(NamedTuple):
    stdin: Stream = Stream()
    outer: str | None = None  # the part of the line that we are nested in
    depth: int = 0  # of scripts within scripts
    piped: bool = False
    is_elsewhere: bool = False

    @property
    def is_read(self) -> bool:
        """What is printed here may reach another command."""
        return self.piped or self.outer is not None


class Scope(NamedTuple):
    script: Script
    nesting: Nesting

    def origin(self, first: Node, last: Node | None = None) -> Origin:
        text, outer = self.script.text(first, last), self.nesting.outer
        return Origin(text, outer or text, outer is not None, self.nesting.is_elsewhere)

    def reading(self, stdin: Stream) -> "Scope":
        return self if stdin is self.nesting.stdin else Scope(self.script, self.nesting._replace(stdin=stdin))

    def in_pipeline(self) -> "Scope":
        return Scope(self.script, self.nesting._replace(piped=True))

    def within(self, origin: Origin) -> "Scope":
        return Scope(self.script, self.nesting._replace(outer=origin.outermost))


class Flow(NamedTuple):
    """Two states, since `cd build && rm x` and `cd build; rm x` differ where `build` may not exist."""

    ok: State  # if the node succeeded
    any: State  # whether it did or not
    prints: Stream = Stream(connected=True)
