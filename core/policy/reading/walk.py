"""Walks a parse tree in the order that a shell would run it, and lists the parts.

On the way it keeps what the line itself settles: the directories it may be in, and its variables. Every branch is
taken. This module knows lists, pipelines, branches and loops; `commands` knows the simple commands in them.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from tree_sitter import Node

from .budget import COPIED_CHARS, LISTED_ITEMS, Budget, TooComplex
from .collector import Collector
from .commands import UNPARSED, Commands
from .parts import UNKNOWN, Doubt, Part, Stream
from .pipelines import JOINED, Pipeline, Stage, pipelines
from .runs import Runs, StartedBy
from .scope import REDIRECTS, Flow, Nesting, Scope
from .shell_state import State, merge
from .syntax import Script

MAX_DEPTH = 32
MAX_NODE_DEPTH = 100  # reached before Python's own limit, which depends on who calls
MAX_LOOP_VALUES = 16
MAX_LINES_RETRIED = 200
MAX_STAGES_NOTED = 6  # of a pipeline whose commands are told what follows them
_GROUPS = {"program", "compound_statement", "do_group", "elif_clause", "else_clause", "case_item", "ERROR"}
_FORKS = {"elif_clause", "else_clause", "case_item"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}


def parts_of(line: str, cwd: str, workspace: str, variable: Callable[[str], str], budget: Budget) -> list[Part]:
    walker = Walker(workspace, variable, budget)
    walker.script(line, State((cwd,)), Nesting())
    return list(walker.found.parts)


class Walker:
    def __init__(
        self,
        workspace: str,
        variable: Callable[[str], str],
        budget: Budget,
        started_by: StartedBy = lambda _: None,
        *,
        is_in_file: bool = False,
    ) -> None:
        """In a file, a function counts only where it is called, and a `case` only where it may match."""
        self.found = Collector(budget)
        runs = Runs(self.found, self.script, workspace, variable, budget, started_by)
        self._commands = Commands(self.found, runs, self.script, variable, budget)
        self._budget = budget
        self._is_in_file = is_in_file
        self._node_depth = 0

    def script(self, text: str, state: State, nesting: Nesting, *, retry: bool = True) -> Flow:
        if nesting.depth >= MAX_DEPTH:
            raise TooComplex
        script = Script(text, self._budget)
        scope = Scope(script, nesting._replace(depth=nesting.depth + 1, piped=False, output=()))
        root = script.root
        if root.has_error and retry:
            self.found.add(Doubt(scope.origin(root), UNPARSED))
            for line in text.split("\n", MAX_LINES_RETRIED):  # the error may have swallowed lines that would run
                self.script(line, state, nesting, retry=False)
        return self._visit(root, state, scope)

    def _visit(self, node: Node, state: State, scope: Scope, redirects: Sequence[Node] = ()) -> Flow:
        items = node.child_count + len(redirects) + len(state.variables) + len(state.made)
        size = node.end_byte - node.start_byte
        self._budget.spend(1 + items // LISTED_ITEMS + size // COPIED_CHARS)
        self._node_depth += 1
        if self._node_depth > MAX_NODE_DEPTH:
            raise TooComplex
        flow = self._by_kind(node, state, scope, redirects)
        self._node_depth -= 1
        return flow

    def _by_kind(self, node: Node, state: State, scope: Scope, redirects: Sequence[Node]) -> Flow:
        kind = node.type
        if kind in _COMMANDS:
            return self._commands.simple(node.children, redirects, state, scope)
        if kind == "variable_assignment":
            return self._commands.simple([node], redirects, state, scope)
        if kind == "redirected_statement" and not node.child_by_field_name("body"):
            own = [child for child in node.children if child.type in REDIRECTS]
            return self._commands.simple([], [*own, *redirects], state, scope)
        if kind in JOINED:
            return self._list(pipelines(node, redirects), state, scope)
        children = [child for child in node.named_children if child.type != "comment"]
        if kind == "negated_command" and children:
            inner = self._visit(children[0], state, scope, redirects)
            return inner._replace(ok=inner.any)
        stdin = self._commands.redirect(redirects, state, scope)
        scope = scope.with_stdin(stdin)
        output_files = self._commands.output_files(redirects, scope)
        if output_files:
            scope = scope.in_pipeline()
        flow = self._compound(node, children, state, scope)
        self.found.note_written(output_files, flow.prints)
        return flow

    def _compound(self, node: Node, children: list[Node], state: State, scope: Scope) -> Flow:
        match node.type:
            case kind if kind in _GROUPS:
                return self._sequence(children, state, scope)
            case "subshell":
                inner = self._sequence(children, state, scope)
                return Flow(state, state, inner.prints)
            case "function_definition" if children:
                self._function(node, children, state, scope)
            case "if_statement" | "case_statement":
                reachable = self._reachable(node, children, state, scope)
                state = self._branches(reachable, state, scope)
            case "for_statement":
                state = self._for(node, state, scope)
            case "while_statement" | "c_style_for_statement":
                state = self._loop(children, state, scope)
            case kind if kind in REDIRECTS:
                self._commands.redirect([node], state, scope)
            case _:  # a test, arithmetic or a pattern: only its substitutions run
                expander = self._commands.expander([node], state, scope)
                expander.value(scope.script.text(node))
        return Flow(state, state)

    def _sequence(self, nodes: Iterable[Node], state: State, scope: Scope) -> Flow:
        flow = Flow(state, state)
        printed = []
        for node in nodes:
            before = flow.any
            flow = self._visit(node, before, scope)
            printed.append(flow.prints)
            following = node.next_sibling
            if following and following.type == "&":
                flow = Flow(before, before)
        if len(printed) < 2:
            return flow
        texts = [stream.text for stream in printed]
        self._budget.spend(sum(map(len, texts)) // COPIED_CHARS)
        downloaded = any(stream.downloaded for stream in printed)
        prints = Stream("\n".join(texts), connected=True, downloaded=downloaded)
        return flow._replace(prints=prints)

    def _list(self, chain: list[Pipeline], state: State, scope: Scope) -> Flow:
        flow = self._pipeline(chain[0].stages, state, scope)
        for operator, stages in chain[1:]:
            if operator == "&&":
                right = self._pipeline(stages, flow.ok, scope)
                ok = right.ok
                prints = right.prints
            else:
                right = self._pipeline(stages, flow.any, scope)
                ok = merge(flow.ok, right.ok)
                prints = Stream(connected=True)
            downloaded = flow.prints.downloaded or right.prints.downloaded
            flow = Flow(ok, merge(flow.any, right.any), prints._replace(downloaded=downloaded))
        return flow

    def _pipeline(self, stages: list[Stage], state: State, scope: Scope) -> Flow:
        if len(stages) == 1:
            return self._visit(stages[0].node, state, scope, stages[0].redirects)
        stream = scope.nesting.stdin
        piped_scope = scope.in_pipeline()
        texts = [scope.script.text(stage.node) for stage in stages] if len(stages) <= MAX_STAGES_NOTED else []
        for number, stage in enumerate(stages, start=1):
            stage_scope = scope if stage is stages[-1] else piped_scope
            if stage.node.type == "command" and texts[number:]:
                stage_scope = stage_scope.with_output(tuple(texts[number:]))
            flow = self._visit(stage.node, state, stage_scope.with_stdin(stream), stage.redirects)
            stream = flow.prints
        return Flow(state, state, stream)

    def _function(self, node: Node, children: list[Node], state: State, scope: Scope) -> None:
        """The body counts here, since a call from a later line shows nothing, and again at each call in this line."""
        name, *body = children

        def call(state: State) -> State:
            flow = self._sequence(body, state, scope.within(scope.origin(node)))
            return flow.any._replace(ended=False)

        if not self._is_in_file:
            call(state)
        self.found.functions[scope.script.text(name)] = call

    def _reachable(self, node: Node, children: list[Node], state: State, scope: Scope) -> list[Node]:
        """Without the items of a `case` that its word plainly does not match."""
        if not self._is_in_file or node.type != "case_statement":
            return children
        word = node.child_by_field_name("value")
        if not word:
            return children
        expander = self._commands.expander([word], state, scope)
        value = expander.value(scope.script.text(word))
        if UNKNOWN in value:
            return children

        def may_match(item: Node) -> bool:
            for pattern_node in item.children_by_field_name("value"):
                pattern = scope.script.text(pattern_node).strip("\"'")
                if "$" in pattern or fnmatchcase(value, pattern):
                    return True
            return False

        return [child for child in children if child.type != "case_item" or may_match(child)]

    def _branches(self, nodes: list[Node], state: State, scope: Scope) -> State:
        first_branch = [node for node in nodes if node.type not in _FORKS]
        other_branches = [node for node in nodes if node.type in _FORKS]
        flow = self._sequence(first_branch, state, scope)
        start = merge(state, flow.any)
        end = start
        for branch in other_branches:
            flow = self._visit(branch, start, scope)
            end = merge(end, flow.any)
        return end

    def _for(self, node: Node, state: State, scope: Scope) -> State:
        variable = node.child_by_field_name("variable")
        name = scope.script.text(variable) if variable else ""
        body = node.children_by_field_name("body")
        values = self._commands.words(node.children_by_field_name("value"), state, scope) or [UNKNOWN]
        if len(values) > MAX_LOOP_VALUES:  # then only their folders are told apart
            folders = {os.path.dirname(value) or "." for value in values}
            values = sorted({os.path.join(folder, UNKNOWN) for folder in folders})
        for value in values:
            state = self._loop(body, state.with_variable(name, value), scope)
        return state

    def _loop(self, body: list[Node], state: State, scope: Scope) -> State:
        """A body that ends in another directory than it started in may wander anywhere."""
        end = self._sequence(body, state, scope).any
        if end.cwds != state.cwds:
            end = self._sequence(body, end._replace(cwds=(UNKNOWN,)), scope).any
        return end._replace(ended=state.ended)
