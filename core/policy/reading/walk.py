"""Walks a parse tree in the order that a shell would run it, and lists the parts.

On the way it keeps what the line itself settles: the directories it may be in, and its variables. Every branch is
taken. This module knows lists, pipelines, branches and loops; `commands` knows the simple commands in them.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from tree_sitter import Node

from .budget import COPIED_CHARS, LISTED_ITEMS, Budget, TooComplex
from .chains import JOINED, Pipeline, Stage, pipelines
from .commands import UNPARSED, Commands
from .effects import State, merge
from .parts import UNKNOWN, Doubt, Part, Run, Stream
from .scope import REDIRECTS, Flow, Nesting, Scope
from .syntax import Script

MAX_DEPTH = 32
MAX_NODE_DEPTH = 100  # reached before Python's own limit, which depends on who calls
MAX_LOOP_VALUES = 16
MAX_LINES_RETRIED = 200
_GROUPS = {"program", "compound_statement", "do_group", "elif_clause", "else_clause", "case_item", "ERROR"}
_FORKS = {"elif_clause", "else_clause", "case_item"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}


def parts_of(line: str, cwd: str, workspace: str, variable: Callable[[str], str], budget: Budget) -> list[Part]:
    walker = Walker(workspace, variable, budget)
    walker.script(line, State((cwd,)), Nesting())
    return list(walker.commands.parts)


class Walker:
    def __init__(
        self,
        workspace: str,
        variable: Callable[[str], str],
        budget: Budget,
        started_by: Callable[[Run], tuple[str, bool] | None] = lambda _: None,
        *,
        is_in_file: bool = False,
    ) -> None:
        """In a file, a function counts only where it is called, and a `case` only where it may match."""
        self.commands = Commands(self.script, workspace, variable, budget, started_by)
        self._budget, self._node_depth, self._is_in_file = budget, 0, is_in_file

    def script(self, text: str, state: State, nesting: Nesting, *, retry: bool = True) -> Flow:
        if nesting.depth >= MAX_DEPTH:
            raise TooComplex
        scope = Scope(Script(text, self._budget), nesting._replace(depth=nesting.depth + 1, piped=False))
        root = scope.script.root
        if root.has_error and retry:
            self.commands.add(Doubt(scope.origin(root), UNPARSED))
            for line in text.split("\n", MAX_LINES_RETRIED):  # the error may have swallowed lines that would run
                self.script(line, state, nesting, retry=False)
        return self._visit(root, state, scope)

    def _visit(self, node: Node, state: State, scope: Scope, redirects: Sequence[Node] = ()) -> Flow:
        items = node.child_count + len(redirects) + len(state.variables) + len(state.made)
        self._budget.spend(1 + items // LISTED_ITEMS + (node.end_byte - node.start_byte) // COPIED_CHARS)
        self._node_depth += 1
        if self._node_depth > MAX_NODE_DEPTH:
            raise TooComplex
        flow = self._by_kind(node, state, scope, redirects)
        self._node_depth -= 1
        return flow

    def _by_kind(self, node: Node, state: State, scope: Scope, redirects: Sequence[Node]) -> Flow:
        kind = node.type
        if kind in _COMMANDS:
            return self.commands.simple(node.children, redirects, state, scope)
        if kind == "variable_assignment":
            return self.commands.simple([node], redirects, state, scope)
        if kind == "redirected_statement" and not node.child_by_field_name("body"):
            own = [child for child in node.children if child.type in REDIRECTS]
            return self.commands.simple([], [*own, *redirects], state, scope)
        if kind in JOINED:
            return self._list(pipelines(node, redirects), state, scope)
        children = [child for child in node.named_children if child.type != "comment"]
        if kind == "negated_command" and children:
            inner = self._visit(children[0], state, scope, redirects)
            return inner._replace(ok=inner.any)
        scope = scope.reading(self.commands.redirect(redirects, state, scope))
        saved = self.commands.output_files(redirects, scope)
        flow = self._compound(node, children, state, scope.in_pipeline() if saved else scope)
        self.commands.note_written(saved, flow.prints)
        return flow

    def _compound(self, node: Node, children: list[Node], state: State, scope: Scope) -> Flow:
        match node.type:
            case kind if kind in _GROUPS:
                return self._sequence(children, state, scope)
            case "subshell":
                return Flow(state, state, self._sequence(children, state, scope).prints)
            case "function_definition" if children:
                self._function(node, children, state, scope)
            case "if_statement" | "case_statement":
                state = self._branches(self._possible(node, children, state, scope), state, scope)
            case "for_statement":
                state = self._for(node, state, scope)
            case "while_statement" | "c_style_for_statement":
                state = self._loop(children, state, scope)
            case kind if kind in REDIRECTS:
                self.commands.redirect([node], state, scope)
            case _:  # a test, arithmetic or a pattern: only its substitutions run
                self.commands.expander([node], state, scope).value(scope.script.text(node))
        return Flow(state, state)

    def _sequence(self, nodes: Iterable[Node], state: State, scope: Scope) -> Flow:
        flow, printed = Flow(state, state), []
        for node in nodes:
            before, following = flow.any, node.next_sibling
            flow = self._visit(node, before, scope)
            printed.append(flow.prints)
            if following and following.type == "&":
                flow = Flow(before, before)
        if len(printed) < 2:
            return flow
        self._budget.spend(sum(len(one.text) for one in printed) // COPIED_CHARS)
        text = "\n".join(one.text for one in printed)
        return flow._replace(prints=Stream(text, connected=True, downloaded=any(one.downloaded for one in printed)))

    def _list(self, chain: list[Pipeline], state: State, scope: Scope) -> Flow:
        flow = self._pipeline(chain[0].stages, state, scope)
        for sign, stages in chain[1:]:
            if sign == "&&":
                right = self._pipeline(stages, flow.ok, scope)
                ok, prints = right.ok, right.prints
            else:
                right = self._pipeline(stages, flow.any, scope)
                ok, prints = merge(flow.ok, right.ok), Stream(connected=True)
            downloaded = flow.prints.downloaded or right.prints.downloaded
            flow = Flow(ok, merge(flow.any, right.any), prints._replace(downloaded=downloaded))
        return flow

    def _pipeline(self, stages: list[Stage], state: State, scope: Scope) -> Flow:
        if len(stages) == 1:
            return self._visit(stages[0].node, state, scope, stages[0].redirects)
        stream, piped = scope.nesting.stdin, scope.in_pipeline()
        for stage in stages:
            own = scope if stage is stages[-1] else piped
            stream = self._visit(stage.node, state, own.reading(stream), stage.redirects).prints
        return Flow(state, state, stream)

    def _function(self, node: Node, children: list[Node], state: State, scope: Scope) -> None:
        """The body counts here, since a call from a later line shows nothing, and again at each call in this line."""

        def call(state: State) -> State:
            return self._sequence(children[1:], state, scope.within(scope.origin(node))).any._replace(ended=False)

        if not self._is_in_file:
            call(state)
        self.commands.functions[scope.script.text(children[0])] = call

    def _possible(self, node: Node, children: list[Node], state: State, scope: Scope) -> list[Node]:
        """Without the items of a `case` that its word plainly does not match."""
        word = node.child_by_field_name("value") if self._is_in_file and node.type == "case_statement" else None
        if not word or UNKNOWN in (
            value := self.commands.expander([word], state, scope).value(scope.script.text(word))
        ):
            return children

        def may_match(item: Node) -> bool:
            patterns = (scope.script.text(one).strip("\"'") for one in item.children_by_field_name("value"))
            return any("$" in pattern or fnmatchcase(value, pattern) for pattern in patterns)

        return [child for child in children if child.type != "case_item" or may_match(child)]

    def _branches(self, nodes: list[Node], state: State, scope: Scope) -> State:
        first = self._sequence([node for node in nodes if node.type not in _FORKS], state, scope).any
        start = end = merge(state, first)
        for fork in (node for node in nodes if node.type in _FORKS):
            end = merge(end, self._visit(fork, start, scope).any)
        return end

    def _for(self, node: Node, state: State, scope: Scope) -> State:
        name, body = node.child_by_field_name("variable"), node.children_by_field_name("body")
        values = self.commands.words(node.children_by_field_name("value"), state, scope) or [UNKNOWN]
        if len(values) > MAX_LOOP_VALUES:  # then only their folders are told apart
            values = sorted({os.path.join(os.path.dirname(value) or ".", UNKNOWN) for value in values})
        for value in values:
            state = self._loop(body, state.with_variable(scope.script.text(name) if name else "", value), scope)
        return state

    def _loop(self, body: list[Node], state: State, scope: Scope) -> State:
        """A body that ends in another directory than it started in may wander anywhere."""
        end = self._sequence(body, state, scope).any
        if end.cwds != state.cwds:
            end = self._sequence(body, end._replace(cwds=(UNKNOWN,)), scope).any
        return end._replace(ended=state.ended)
