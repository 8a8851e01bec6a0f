"""Gives background jobs no input, as `-c` does. With job control on, one that read the terminal would be frozen."""

import re

from tree_sitter import Node

from ..policy.reading.budget import Budget, TooComplex
from ..policy.reading.syntax import Script

MAX_CHARS = 20_000  # a longer command is left as it is, since this runs on the event loop
AMPERSAND = re.compile(r"(?<![&>|<;])&(?![&>])")
_MOVES_INPUT = re.compile(r"\bexec[ \t]+0?<")
_GIVES_INPUT = re.compile(r"(?<!\|)\|(?!\|)|<")  # maybe to a function, whose jobs then inherit it
_INPUT = re.compile(rb"0?<")
_NO_INPUT = b"</dev/null "
_SIMPLE = ("command", "variable_assignment", "variable_assignments", "declaration_command", "unset_command")


def without_input(command: str) -> str:
    """Each job that has no input of its own, or from a pipe or redirection around it, is redirected."""
    if len(command) > MAX_CHARS or not AMPERSAND.search(command) or _MOVES_INPUT.search(command):
        return command
    try:
        script = Script(command, Budget())
    except (TooComplex, RecursionError):
        return command
    if script.root.has_error:
        return command
    additions: list[tuple[int, bytes]] = []
    waiting = [script.root]
    while waiting:
        node = waiting.pop()
        if _has_input(node, script) or (node.type == "function_definition" and _GIVES_INPUT.search(command)):
            continue
        for child in node.children[:1] if node.type == "pipeline" else node.children:
            after = child.next_sibling
            if after and after.type == "&" and node.type != "binary_expression" and child.is_named:
                additions += _redirection(child, script)
            else:
                waiting.append(child)
    source = script.source
    for offset, text in sorted(additions, reverse=True):
        source = source[:offset] + text + source[offset:]
    return source.decode() if additions else command


def _has_input(node: Node, script: Script) -> bool:
    redirects = node.children_by_field_name("redirect")
    return any(_INPUT.match(script.source, redirect.start_byte) for redirect in redirects)


def _redirection(job: Node, script: Script) -> list[tuple[int, bytes]]:
    """Before a simple command, so that `$!` stays its pid and a redirection of its own wins. Else around the job."""
    if _has_input(job, script):
        return []
    first = job
    while first.type in ("pipeline", "redirected_statement") and first.named_children:
        first = first.named_children[0]
    if first.type in _SIMPLE and not re.match(rb"(?:time|coproc)\s", script.source[first.start_byte :]):
        return [(first.start_byte, _NO_INPUT)]
    return [(job.start_byte, b"{ "), (job.end_byte, b"; } " + _NO_INPUT)]
