"""From the words of one command to every program that it starts: behind wrappers, in functions, and nested in it."""

import re
from collections.abc import Callable, Sequence

from .budget import ESCAPES, SCANNED_CHARS, Budget, TooComplex
from .collector import Collector
from .command_output import printed_by, saved_by
from .nested_commands import commands_run_by, scripts_in
from .options import MAX_LETTERS
from .parts import UNKNOWN, Doubt, Origin, Run, Stream, is_plain_name, program_name
from .scope import Flow, Nesting, WalkScript
from .shell_state import State, join, states_after
from .wrappers import RAISE_PRIVILEGES, unwrap

MAX_RUN_DEPTH = 64  # as in `xargs xargs ...`
WORDS_PER_STEP = 4
_STEPS_PER_RUN = 2
_SHORT_OPTIONS = re.compile(rf" -[^ -][^ ]{{0,{MAX_LETTERS}}}")
_UNREAD = Stream(connected=True)

StartedBy = Callable[[Run], tuple[str, bool] | None]  # the script that a tool starts, and whether that runs elsewhere


class Runs:
    def __init__(
        self,
        found: Collector,
        walk: WalkScript,
        workspace: str,
        variable: Callable[[str], str],
        budget: Budget,
        started_by: StartedBy,
    ) -> None:
        self._found = found
        self._walk = walk
        self._workspace = workspace
        self._variable = variable
        self._budget = budget
        self._started_by = started_by

    def add(self, words: Sequence[str], variables: list[str], origin: Origin, state: State, nesting: Nesting) -> Flow:
        """`variables` are the names that are set in front of the command."""
        if nesting.depth > MAX_RUN_DEPTH:
            raise TooComplex
        run, inner_state = self._add_unwrapped(tuple(words), tuple(variables), origin, state, nesting)
        name = words[0]
        if name in self._found.functions:
            call = self._found.functions.pop(name)  # taken out meanwhile, in case it calls itself
            state = call(state)
            self._found.functions[name] = call
        prints = printed_by(run, self._workspace) if nesting.is_read else _UNREAD
        self._note_files(run)
        if_succeeded, in_any_case = states_after(run, state, self._variable)
        flow = Flow(if_succeeded, in_any_case, prints)
        return self._add_nested(run, flow, inner_state, nesting.depth)

    def _add_unwrapped(
        self, written: tuple[str, ...], variables: tuple[str, ...], origin: Origin, state: State, nesting: Nesting
    ) -> tuple[Run, State]:
        """Gives the command behind all wrappers, and the state in which they start it."""
        scanned = len(nesting.stdin.text) + len(state.cwd)
        steps = _STEPS_PER_RUN + _steps_for(written) + scanned // SCANNED_CHARS
        self._budget.spend(steps)
        words = written
        while inner := unwrap(words):
            self._budget.spend(steps)
            if program_name(words[0]) in RAISE_PRIVILEGES or not is_plain_name(words[0]):
                self._found.add(Run(origin, words, written, state.cwds[0], variables, is_wrapper=True))
            words = tuple(inner.words)
            variables += tuple(inner.variables)
            for folder in inner.chdir:
                state = state.moved_to(folder)
        for cwd in state.cwds:
            run = Run(origin, words, written, cwd, variables, nesting.stdin, output=nesting.output)
            self._found.add(run)
        return run, state

    def _note_files(self, run: Run) -> None:
        if names := saved_by(run):
            paths = (join(run.cwd, name) for name in names)
            self._found.note_written(paths, printed_by(run, self._workspace))
        elif run.program in ("cp", "mv") and len(run.words) > 2:
            source = join(run.cwd, run.words[-2])
            target = join(run.cwd, run.words[-1])
            self._found.note_copied(source, target)

    def _add_nested(self, run: Run, flow: Flow, state: State, depth: int) -> Flow:
        """Follows what `run` itself would start, as `bash -c`, `eval` and `xargs` do."""
        nesting = Nesting(Stream(), run.origin.outermost, depth + 1, is_elsewhere=run.origin.is_elsewhere)
        if run.origin.is_remote or run.program == "ssh":
            nesting = nesting._replace(is_remote=True)
        if started := self._started_by(run):
            script, is_elsewhere = started
            with_stdin = nesting._replace(stdin=run.stdin)
            if is_elsewhere:
                self._walk(script, State((UNKNOWN,)), with_stdin._replace(is_elsewhere=True))
            else:
                self._walk(script, state, with_stdin)
        for script in scripts_in(run.words, run.stdin):
            if script == UNKNOWN:
                self._add_unknown_script(run)
            elif run.program == "eval":
                flow = self._walk(script, state, nesting)
            else:
                inner = self._walk(script, state, nesting)
                flow = flow._replace(prints=inner.prints)
        for command in commands_run_by(run.words, run.stdin):
            self.add(command, [], run.origin._replace(nested=True), state, nesting)
        return flow

    def _add_unknown_script(self, run: Run) -> None:
        if run.stdin.downloaded or self._found.last_substitution.downloaded:
            self._found.add(Doubt(run.origin, "runs a download as a script"))
        else:
            self._found.add(Doubt(run.origin, "runs commands that are not known until it runs"))


def _steps_for(words: Sequence[str]) -> int:
    """To go through a command's words. Each letter of `-abc` counts as a word."""
    text = " ".join(words)
    letters = sum(map(len, _SHORT_OPTIONS.findall(text)))
    escapes = text.count("\\") + text.count("%")
    return (len(words) + letters) // WORDS_PER_STEP + len(text) // SCANNED_CHARS + escapes // ESCAPES
