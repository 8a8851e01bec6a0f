"""Groups commands that `&&`, `||` and `|` join, as a shell does.

The grammar's own grouping is wrong. It reads `a && b >f | c` as `(a && b) >f | c`, and may put the `&&` of
`a | b | c && d` inside the pipeline. Either would hide a `cd` from what follows. So only its order counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from .scope import REDIRECTS

JOINED = ("list", "pipeline", "redirected_statement")


class Stage(NamedTuple):
    node: Node
    redirects: Sequence[Node]


class Pipeline(NamedTuple):
    sign: str  # the `&&` or `||` before it; empty for the first
    stages: list[Stage]


def pipelines(node: Node, redirects: Sequence[Node]) -> list[Pipeline]:
    found, waiting = [Pipeline("", [])], [Stage(node, redirects)]
    while waiting:
        node, redirects = stage = waiting.pop()
        if node.type in ("&&", "||"):
            found.append(Pipeline(node.type, []))
        elif node.type in ("list", "pipeline"):
            *others, last = node.children
            waiting += [Stage(last, redirects), *(Stage(child, ()) for child in reversed(others))]
        elif node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            waiting.append(Stage(body, [*(child for child in node.children if child.type in REDIRECTS), *redirects]))
        elif node.is_named and node.type != "comment":
            found[-1].stages.append(stage)
    return found
