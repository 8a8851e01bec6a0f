"""Reads one simple command of a parse tree: its assignments, its redirections and its words, which go on to `runs`."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from tree_sitter import Node

from .budget import LISTED_ITEMS, SCANNED_CHARS, Budget, TooComplex
from .collector import Collector
from .parts import UNKNOWN, UNKNOWN_NAME, Assignment, Doubt, Redirection, Stream
from .runs import WORDS_PER_STEP, Runs
from .scope import REDIRECTS, Flow, Scope, WalkScript
from .shell_state import MAX_DIRECTORIES, State, join
from .words import Expander, is_literal

MAX_WORDS = 20_000  # of one command
UNPARSED = "cannot be parsed, so what it would do is not known"
_COPIED_VARIABLES = 256  # in one step
_TO_FILE = re.compile(r"[1&]?>(?!&| */dev/)")
_OF_OUTPUT = re.compile(r"[1&]?>")
_LONE_VARIABLE = re.compile(r'"?\$\{?(\w+)\}?"?')


class Commands:
    def __init__(
        self, found: Collector, runs: Runs, walk: WalkScript, variable: Callable[[str], str], budget: Budget
    ) -> None:
        self._found = found
        self._runs = runs
        self._walk = walk
        self._variable = variable
        self._budget = budget

    def simple(self, nodes: list[Node], outer_redirects: Sequence[Node], state: State, scope: Scope) -> Flow:
        assignments, arguments, redirects = _split_by_role(nodes, outer_redirects)
        stdin = self.redirect(redirects, state, scope)
        output_files = self.output_files(redirects, scope)
        names, assigned_state = self._assign(assignments, state, scope)
        if not arguments:
            for name, node in zip(names, assignments, strict=True):
                self._found.add(Assignment(scope.origin(node), name))
            return Flow(assigned_state, assigned_state)

        first = assignments[0] if assignments else arguments[0]
        origin = scope.origin(first, arguments[-1])
        if scope.script.spans_lines(arguments):
            self._found.add(Doubt(origin, UNPARSED))
        if _is_name_in_doubt(scope.script.text(arguments[0]), state):
            self._found.add(Doubt(origin, UNKNOWN_NAME))
        words = self.words(arguments, state, scope)
        if not words:
            return Flow(state, state)

        scope = scope.with_stdin(stdin)
        if output_files:
            scope = scope.in_pipeline()
        if redirects and (output := tuple(filter(_OF_OUTPUT.match, map(scope.script.text, redirects)))):
            scope = scope.with_output(output)
        flow = self._runs.add(words, names, origin, state, scope.nesting)
        self._found.note_written(output_files, flow.prints)
        return flow

    def output_files(self, redirects: Sequence[Node], scope: Scope) -> list[str]:
        """Those of its standard output, among the parts that its redirections have just added."""
        texts = [scope.script.text(node) for node in redirects]
        to_files = [text for text in texts if _TO_FILE.match(text)]
        if not to_files:
            return []
        paths = []
        latest_parts = islice(reversed(self._found.parts), len(redirects) * MAX_DIRECTORIES)
        for part in latest_parts:
            if not (isinstance(part, Redirection) and part.writes):
                continue
            if any(text.startswith(part.origin.text) for text in to_files):
                paths.append(join(part.cwd, part.path))
        return paths

    def redirect(self, redirects: Sequence[Node], state: State, scope: Scope) -> Stream:
        """Takes note of the files, and gives the standard input."""
        stdin = scope.nesting.stdin
        for node in redirects:
            self._budget.spend(len(state.cwds))
            if node.type == "file_redirect":
                stdin = self._file_redirect(node, state, scope) or stdin
            else:  # `grammar_fixes` leaves only those that it cannot make sense of
                self._found.add(Doubt(scope.origin(node), "is a here-document whose end cannot be found"))
        return stdin

    def words(self, nodes: list[Node], state: State, scope: Scope) -> list[str]:
        if len(nodes) > MAX_WORDS:
            raise TooComplex
        sources = scope.script.words(nodes)
        chars = sum(map(len, sources))
        self._budget.spend(len(nodes) // WORDS_PER_STEP + chars // SCANNED_CHARS)
        if all(map(is_literal, sources)):
            return sources
        expander = self.expander(nodes, state, scope)
        words = []
        for source in sources:
            words += expander.words(source)
            if len(words) > MAX_WORDS:
                raise TooComplex
        return words

    def expander(self, nodes: list[Node], state: State, scope: Scope) -> Expander:
        def substitute(script: str) -> str:
            origin = scope.origin(nodes[0], nodes[-1])
            prints = self._walk(script, state, scope.within(origin).nesting).prints
            self._found.last_substitution = prints
            if prints.text == UNKNOWN:
                return prints.item
            return prints.text.rstrip("\n")

        descendants = sum(node.descendant_count for node in nodes)
        self._budget.spend(descendants // LISTED_ITEMS)
        substitutions = list(scope.script.substitutions(nodes))
        return Expander(state.lookup(self._variable), substitute, self._budget.spend, substitutions)

    def _assign(self, nodes: list[Node], state: State, scope: Scope) -> tuple[list[str], State]:
        """Gives the names, and the state in which they are set."""
        names = []
        for node in nodes:
            self._budget.spend(1 + len(state.variables) // _COPIED_VARIABLES)
            text = scope.script.text(node)
            name_node = node.child_by_field_name("name")
            name_end = len(scope.script.text(node, name_node)) if name_node else 0
            equals = text.find("=", name_end)  # an index may hold one too
            name = text[:equals]
            value = text[equals + 1 :]
            names.append(name)
            expander = self.expander([node], state, scope)
            state = state.with_variable(expander.value(name), expander.value(value))
        return names, state

    def _file_redirect(self, node: Node, state: State, scope: Scope) -> Stream | None:
        """Gives the new standard input, if there is one."""
        operator = _operator_of(node)
        if document := scope.script.documents.get(operator.start_byte):
            body = document.body
            if document.expands:
                body = self.expander([node], state, scope).document(body)
            return Stream(body, connected=True, is_document=True)

        target = node.children_by_field_name("destination")[:1]
        words = self.words(target, state, scope)
        if scope.script.source.startswith(b"<<<", operator.start_byte):
            text = " ".join(words)
            return Stream(text, item=text, connected=True, is_document=True)

        writes = ">" in operator.type or node.has_error
        for word in words:
            is_descriptor = operator.type.endswith("&") and (word.isdigit() or word == "-")  # as in `2>&1`
            if is_descriptor:
                continue
            origin = scope.origin(node, target[0])
            for cwd in state.cwds:
                self._found.add(Redirection(origin, word, cwd, writes, appends=">>" in operator.type))
        if writes:
            return None
        path = words[0] if words else ""
        if path.startswith("/dev/fd/"):
            return self._found.last_substitution
        return Stream(file=join(state.cwd, path))


def _split_by_role(nodes: list[Node], outer_redirects: Sequence[Node]) -> tuple[list[Node], list[Node], list[Node]]:
    """A command's assignments, arguments and redirections."""
    assignments: list[Node] = []
    arguments: list[Node] = []
    redirects: list[Node] = []
    for node in nodes:
        kind = node.type
        if kind in REDIRECTS:
            redirects.append(node)
        elif kind == "variable_assignment" and not arguments:
            assignments.append(node)
        elif kind != "comment":
            arguments.append(node)
    redirects += outer_redirects
    for redirect in redirects:  # the grammar takes the arguments after a redirection for more of its files
        arguments += redirect.children_by_field_name("destination")[1:]
    if redirects:
        arguments.sort(key=lambda node: node.start_byte)
    return assignments, arguments, redirects


def _operator_of(redirect: Node) -> Node:
    for child in redirect.children:
        if not child.is_named:
            return child
    return redirect


def _is_name_in_doubt(source: str, state: State) -> bool:
    """A program's name may come from a variable only if the line itself sets it."""
    if variable := _LONE_VARIABLE.fullmatch(source):
        return variable[1] not in state.variables
    return "$" in source.rpartition("/")[2] or "`" in source
