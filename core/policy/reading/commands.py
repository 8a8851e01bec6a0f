"""Turns one simple command into parts: its assignments, its redirections, and every program that it starts."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from tree_sitter import Node

from .budget import COPIED_CHARS, ESCAPES, LISTED_ITEMS, SCANNED_CHARS, Budget, TooComplex
from .effects import MAX_DIRECTORIES, State, after, join
from .options import MAX_LETTERS
from .parts import (
    UNKNOWN,
    UNKNOWN_NAME,
    Assignment,
    Doubt,
    Origin,
    Part,
    Redirection,
    Run,
    Stream,
    is_plain_name,
    program_name,
)
from .printing import printed_by, saved_by
from .scope import REDIRECTS, Flow, Nesting, Scope
from .words import Expander, is_literal
from .wrappers import RAISE_PRIVILEGES, commands_run_by, scripts_in, unwrap

MAX_PARTS = 3000
MAX_WORDS = 20_000  # of one command
MAX_RUN_DEPTH = 64  # as in `xargs xargs ...`
_STEPS_PER_RUN, _WORDS_PER_STEP = 2, 4
_COPIED_VARIABLES = 256  # in one step
UNPARSED = "cannot be parsed, so what it would do is not known"
_SHORT_OPTIONS = re.compile(rf" -[^ -][^ ]{{0,{MAX_LETTERS}}}")
_TO_FILE = re.compile(r"[1&]?>(?!&| */dev/)")
_UNREAD = Stream(connected=True)
_LONE_VARIABLE = re.compile(r'"?\$\{?(\w+)\}?"?')


class Commands:
    def __init__(
        self,
        walk: Callable[[str, State, Nesting], Flow],
        workspace: str,
        variable: Callable[[str], str],
        budget: Budget,
        started_by: Callable[[Run], tuple[str, bool] | None] = lambda _: None,
    ) -> None:
        """`started_by` gives the script that a tool starts, and whether that runs elsewhere."""
        self.written: dict[str, Stream] = {}  # what the line puts into files, by their paths
        self._started_by = started_by
        self.parts: dict[Part, None] = {}  # in order, and each once
        self.functions: dict[str, Callable[[State], State]] = {}
        self._walk, self._workspace, self._variable, self._budget = walk, workspace, variable, budget
        self._last_printed = Stream()  # by the latest substitution, for `< <(...)`

    def add(self, part: Part) -> None:
        self.parts[part] = None
        if len(self.parts) > MAX_PARTS:
            raise TooComplex

    def simple(self, nodes: list[Node], redirects: Sequence[Node], state: State, scope: Scope) -> Flow:
        assignments: list[Node] = []
        arguments: list[Node] = []
        own: list[Node] = []
        for node in nodes:
            kind = node.type
            if kind in REDIRECTS:
                own.append(node)
            elif kind == "variable_assignment" and not arguments:
                assignments.append(node)
            elif kind != "comment":
                arguments.append(node)
        redirects = [*own, *redirects]
        for redirect in redirects:  # the grammar takes the arguments after a redirection for more of its files
            arguments += redirect.children_by_field_name("destination")[1:]
        if redirects:
            arguments.sort(key=lambda node: node.start_byte)
        stdin = self.redirect(redirects, state, scope)
        saved = self.output_files(redirects, scope)
        names, assigned = self._assign(assignments, state, scope)
        if not arguments:
            for name, node in zip(names, assignments, strict=True):
                self.add(Assignment(scope.origin(node), name))
            return Flow(assigned, assigned)
        origin = scope.origin((assignments or arguments)[0], arguments[-1])
        if scope.script.spans_lines(arguments):
            self.add(Doubt(origin, UNPARSED))
        if _is_name_in_doubt(scope.script.text(arguments[0]), state):
            self.add(Doubt(origin, UNKNOWN_NAME))
        if not (words := self.words(arguments, state, scope)):
            return Flow(state, state)
        nesting = scope.reading(stdin).nesting
        flow = self._run(words, names, origin, state, nesting._replace(piped=True) if saved else nesting)
        self.note_written(saved, flow.prints)
        return flow

    def note_written(self, paths: Iterable[str], content: Stream) -> None:
        """All that it ever puts there counts, so `>` and `>>` are alike."""
        for path in paths:
            before = self.written.get(path, Stream(""))
            self._budget.spend(len(before.text) // COPIED_CHARS)
            text = f"{before.text}\n{content.text}".removeprefix("\n")
            self.written[path] = Stream(text, downloaded=before.downloaded or content.downloaded)

    def output_files(self, redirects: Sequence[Node], scope: Scope) -> list[str]:
        """Those of its standard output, among the parts that its redirections have just added."""
        texts = [text for node in redirects if _TO_FILE.match(text := scope.script.text(node))]
        if not texts:
            return []
        latest = islice(reversed(self.parts), len(redirects) * MAX_DIRECTORIES)
        writes = (part for part in latest if isinstance(part, Redirection) and part.writes)
        return [join(one.cwd, one.path) for one in writes if any(text.startswith(one.origin.text) for text in texts)]

    def redirect(self, redirects: Sequence[Node], state: State, scope: Scope) -> Stream:
        """Takes note of the files, and gives the standard input."""
        stdin = scope.nesting.stdin
        for node in redirects:
            self._budget.spend(len(state.cwds))
            if node.type == "file_redirect":
                stdin = self._redirect(node, state, scope) or stdin
            else:  # `grammar_fixes` leaves only those that it cannot make sense of
                self.add(Doubt(scope.origin(node), "is a here-document whose end cannot be found"))
        return stdin

    def words(self, nodes: list[Node], state: State, scope: Scope) -> list[str]:
        if len(nodes) > MAX_WORDS:
            raise TooComplex
        sources = scope.script.words(nodes)
        self._budget.spend(len(nodes) // _WORDS_PER_STEP + sum(map(len, sources)) // SCANNED_CHARS)
        if all(map(is_literal, sources)):
            return sources
        expander, words = self.expander(nodes, state, scope), []
        for source in sources:
            words += expander.words(source)
            if len(words) > MAX_WORDS:
                raise TooComplex
        return words

    def expander(self, nodes: list[Node], state: State, scope: Scope) -> Expander:
        def substitute(script: str) -> str:
            nesting = scope.within(scope.origin(nodes[0], nodes[-1])).nesting
            prints = self._last_printed = self._walk(script, state, nesting).prints
            return prints.item if prints.text == UNKNOWN else prints.text.rstrip("\n")

        self._budget.spend(sum(node.descendant_count for node in nodes) // LISTED_ITEMS)
        return Expander(self._lookup(state), substitute, self._budget.spend, list(scope.script.substitutions(nodes)))

    def _assign(self, nodes: list[Node], state: State, scope: Scope) -> tuple[list[str], State]:
        names = []
        for node in nodes:
            self._budget.spend(1 + len(state.variables) // _COPIED_VARIABLES)
            text, target = scope.script.text(node), node.child_by_field_name("name")
            sign = text.find("=", len(scope.script.text(node, target)) if target else 0)  # an index may hold one too
            name, value = text[:sign], text[sign + 1 :]
            expander = self.expander([node], state, scope)
            names.append(name)
            state = state.with_variable(expander.value(name), expander.value(value))
        return names, state

    def _redirect(self, node: Node, state: State, scope: Scope) -> Stream | None:
        """Gives the new standard input, if there is one."""
        sign = next((child for child in node.children if not child.is_named), node)
        if document := scope.script.documents.get(sign.start_byte):
            body = self.expander([node], state, scope).document(document.body) if document.expands else document.body
            return Stream(body, connected=True)
        target = node.children_by_field_name("destination")[:1]
        words = self.words(target, state, scope)
        if scope.script.source.startswith(b"<<<", sign.start_byte):
            return Stream(" ".join(words), " ".join(words), connected=True)
        writes = ">" in sign.type or node.has_error
        for word in words:
            if not (sign.type.endswith("&") and (word.isdigit() or word == "-")):  # as in `2>&1`
                for cwd in state.cwds:
                    self.add(Redirection(scope.origin(node, target[0]), word, cwd, writes))
        if writes:
            return None
        return (
            self._last_printed
            if words and words[0].startswith("/dev/fd/")
            else Stream(file=join(state.cwd, "".join(words[:1])))
        )

    def _run(self, written: Sequence[str], names: list[str], origin: Origin, state: State, nesting: Nesting) -> Flow:
        if nesting.depth > MAX_RUN_DEPTH:
            raise TooComplex
        steps = _STEPS_PER_RUN + _steps_for(written) + (len(nesting.stdin.text) + len(state.cwd)) // SCANNED_CHARS
        self._budget.spend(steps)
        words, inside = written, state
        while inner := unwrap(words):
            self._budget.spend(steps)
            if program_name(words[0]) in RAISE_PRIVILEGES or not is_plain_name(words[0]):
                self.add(Run(origin, tuple(words), tuple(written), inside.cwds[0], tuple(names), is_wrapper=True))
            words, names = inner.words, [*names, *inner.variables]
            for folder in inner.chdir:
                inside = inside.moved_to(folder)
        for cwd in inside.cwds:
            run = Run(origin, tuple(words), tuple(written), cwd, tuple(names), nesting.stdin)
            self.add(run)
        if call := self.functions.pop(written[0], None):  # taken out meanwhile, in case it calls itself
            state = call(state)
            self.functions[written[0]] = call
        prints = printed_by(run, self._workspace) if nesting.is_read else _UNREAD
        if saved := saved_by(run):
            self.note_written((join(run.cwd, name) for name in saved), printed_by(run, self._workspace))
        elif run.program in ("cp", "mv") and len(words) > 2 and (copied := self.written.get(join(run.cwd, words[-2]))):
            self.note_written([join(run.cwd, words[-1])], copied)
        elif run.program in ("cp", "mv") and len(words) > 2:
            self.written[join(run.cwd, words[-1])] = Stream("", file=join(run.cwd, words[-2]))
        flow = Flow(*after(run, state, self._lookup(state)), prints)
        return self._run_nested(run, flow, inside, nesting.depth)

    def _run_nested(self, run: Run, flow: Flow, state: State, depth: int) -> Flow:
        """Follows what `run` itself would start, as `bash -c`, `eval` and `xargs` do."""
        nesting = Nesting(Stream(), run.origin.outermost, depth + 1, is_elsewhere=run.origin.is_elsewhere)
        if started := self._started_by(run):
            script, is_elsewhere = started
            there = State((UNKNOWN,)) if is_elsewhere else state
            self._walk(
                script, there, nesting._replace(stdin=run.stdin, is_elsewhere=is_elsewhere or nesting.is_elsewhere)
            )
        for script in scripts_in(run.words, run.stdin):
            if script == UNKNOWN and (run.stdin.downloaded or self._last_printed.downloaded):
                self.add(Doubt(run.origin, "runs a download as a script"))
            elif script == UNKNOWN:
                self.add(Doubt(run.origin, "runs commands that are not known until it runs"))
            else:
                inner = self._walk(script, state, nesting)
                flow = inner if run.program == "eval" else flow._replace(prints=inner.prints)
        for command in commands_run_by(run.words, run.stdin):
            self._run(command, [], run.origin._replace(nested=True), state, nesting)
        return flow

    def _lookup(self, state: State) -> Callable[[str], str]:
        def lookup(name: str) -> str:
            if name == "PWD":
                return state.cwd
            return state.variables[name] if name in state.variables else self._variable(name)

        return lookup


def _steps_for(words: Sequence[str]) -> int:
    """To go through a command's words. Each letter of `-abc` counts as a word."""
    text = " ".join(words)
    letters = sum(map(len, _SHORT_OPTIONS.findall(text)))
    escapes = text.count("\\") + text.count("%")
    return (len(words) + letters) // _WORDS_PER_STEP + len(text) // SCANNED_CHARS + escapes // ESCAPES


def _is_name_in_doubt(source: str, state: State) -> bool:
    """A program's name may come from a variable only if the line itself sets it."""
    if variable := _LONE_VARIABLE.fullmatch(source):
        return variable[1] not in state.variables
    return "$" in source.rpartition("/")[2] or "`" in source
