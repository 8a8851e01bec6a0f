"""What a walk through a parse tree hands down to each node, and what it gets back."""

from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from .parts import Origin, Stream
from .shell_state import State
from .syntax import Script

REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}


class Nesting(NamedTuple):
    stdin: Stream = Stream()
    outer: str | None = None  # the part of the line that we are nested in
    depth: int = 0  # of scripts within scripts
    piped: bool = False
    is_elsewhere: bool = False
    is_remote: bool = False
    output: tuple[str, ...] = ()  # as in `Run`

    @property
    def is_read(self) -> bool:
        """What is printed here may reach another command."""
        return self.piped or self.outer is not None


class Scope(NamedTuple):
    script: Script
    nesting: Nesting

    def origin(self, first: Node, last: Node | None = None) -> Origin:
        text = self.script.text(first, last)
        outer = self.nesting.outer
        return Origin(text, outer or text, outer is not None, self.nesting.is_elsewhere, self.nesting.is_remote)

    def with_stdin(self, stdin: Stream) -> "Scope":
        if stdin is self.nesting.stdin:
            return self
        return Scope(self.script, self.nesting._replace(stdin=stdin))

    def in_pipeline(self) -> "Scope":
        return Scope(self.script, self.nesting._replace(piped=True))

    def with_output(self, output: tuple[str, ...]) -> "Scope":
        return Scope(self.script, self.nesting._replace(output=output))

    def within(self, origin: Origin) -> "Scope":
        return Scope(self.script, self.nesting._replace(outer=origin.outermost))


class Flow(NamedTuple):
    """Two states, since `cd build && rm x` and `cd build; rm x` differ where `build` may not exist."""

    ok: State  # if the node succeeded
    any: State  # whether it did or not
    prints: Stream = Stream(connected=True)


WalkScript = Callable[[str, State, Nesting], Flow]  # goes through a script that stands within the line
