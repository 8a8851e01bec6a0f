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
    operator: str  # the `&&` or `||` before it; empty for the first
    stages: list[Stage]


def pipelines(root: Node, redirects: Sequence[Node]) -> list[Pipeline]:
    found = [Pipeline("", [])]
    waiting = [Stage(root, redirects)]
    while waiting:
        stage = waiting.pop()
        node = stage.node
        if node.type in ("&&", "||"):
            found.append(Pipeline(node.type, []))
        elif node.type in ("list", "pipeline"):
            *others, last = node.children
            waiting.append(Stage(last, stage.redirects))
            for child in reversed(others):
                waiting.append(Stage(child, ()))
        elif node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            own_redirects = [child for child in node.children if child.type in REDIRECTS]
            waiting.append(Stage(body, [*own_redirects, *stage.redirects]))
        elif node.is_named and node.type != "comment":
            found[-1].stages.append(stage)
    return found
