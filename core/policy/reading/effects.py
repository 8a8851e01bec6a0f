"""What a builtin does to the shell that runs it: its directory and its variables."""

import os
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from .options import Options
from .parts import UNKNOWN, Run

MAX_DIRECTORIES = 4  # a line that may be in more than these is anywhere
_DECLARES = {"export", "declare", "local", "readonly", "typeset"}


class State(NamedTuple):
    cwds: tuple[str, ...]
    variables: Mapping[str, str] = MappingProxyType({})
    made: frozenset[str] = frozenset()  # folders that the line has created
    pushed: tuple[str, ...] = ()  # by `pushd`
    ended: bool = False  # `exit` was run, so this state does not reach what follows

    @property
    def cwd(self) -> str:
        return self.cwds[0] if len(self.cwds) == 1 else UNKNOWN

    def with_variable(self, name: str, value: str) -> "State":
        return self.with_variables([(name, value)])

    def with_variables(self, assigned: Iterable[tuple[str, str]]) -> "State":
        variables = {**self.variables}
        for name, value in assigned:
            if not name.isidentifier():  # `a+=` or `a[1]=`
                name, value = name.rstrip("+").partition("[")[0], UNKNOWN
            variables[name] = value
        return self._replace(variables=variables)

    def moved_to(self, folder: str) -> "State":
        return self._replace(cwds=tuple(dict.fromkeys(join(cwd, folder) for cwd in self.cwds)))


def join(cwd: str, path: str) -> str:
    """As `cd` does it, where `..` undoes a name even if that is a link."""
    if path.startswith(UNKNOWN) or (cwd == UNKNOWN and not path.startswith("/")):
        return UNKNOWN
    return os.path.normpath(os.path.join(cwd, path))


def merge(one: State, other: State) -> State:
    """Either may hold. A variable that only one of them knows keeps that value, which is the one worth judging."""
    if one is other or other.ended:
        return one
    if one.ended:
        return other
    cwds = tuple(dict.fromkeys(one.cwds + other.cwds))
    variables = {**one.variables, **other.variables}
    variables.update({name: _either(value, variables[name]) for name, value in one.variables.items()})
    pushed = one.pushed if one.pushed == other.pushed else ()
    return State(cwds if len(cwds) <= MAX_DIRECTORIES else (UNKNOWN,), variables, one.made | other.made, pushed)


def after(run: Run, state: State, variable: Callable[[str], str]) -> tuple[State, State]:
    """The state if the command succeeded, and the state in any case."""
    program = run.words[0]
    if program in ("cd", "pushd", "popd"):
        return _change_directory(run, state, variable)
    if program in ("exit", "return"):
        state = state._replace(ended=True)
    elif program == "mkdir":
        state = state._replace(made=state.made | {join(run.cwd, path) for path in Options(run.words[1:]).operands})
    elif program in _DECLARES:
        declared = (word.partition("=") for word in run.words[1:])
        state = state.with_variables((name, value) for name, equals, value in declared if equals)
    elif program in ("read", "unset", "mapfile", "readarray", "getopts"):
        names = Options(run.words[1:], "-d -n -N -p -t -u").operands
        state = state.with_variables((name, run.stdin.item if program == "read" else UNKNOWN) for name in names)
    elif program == "printf" and run.words[1:2] == ("-v",):
        state = state.with_variable("".join(run.words[2:3]), UNKNOWN)
    return state, state


def _change_directory(run: Run, state: State, variable: Callable[[str], str]) -> tuple[State, State]:
    options = Options(run.words[1:])
    folder, pushed = next(iter(options.operands), variable("HOME")), state.pushed
    if run.words[0] == "popd":
        folder = pushed[-1] if pushed else UNKNOWN
        pushed = pushed[:-1]
    elif run.words[0] == "pushd":
        folder = folder if options.operands else UNKNOWN
        pushed = (*pushed, state.cwd)
    elif folder == "-":
        folder = variable("OLDPWD")
    moved = state.moved_to(folder).with_variable("OLDPWD", state.cwd)._replace(pushed=pushed)
    if options.has("-P") and UNKNOWN not in run.cwd + folder:
        moved = moved._replace(cwds=(os.path.realpath(os.path.join(run.cwd, folder)),))
    certain = all(UNKNOWN in cwd or "*" in cwd or cwd in state.made or os.path.isdir(cwd) for cwd in moved.cwds)
    return (moved, moved) if certain else (moved, merge(moved, state))


def _either(one: str, other: str) -> str:
    if one == other:
        return one
    stays_here = not any(value.startswith(("/", "..", UNKNOWN)) for value in (one, other))
    return f"./{UNKNOWN}" if stays_here else UNKNOWN
