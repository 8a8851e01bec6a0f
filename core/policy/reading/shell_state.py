"""A shell's directory and variables at one point of a line, and how a builtin changes them."""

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
                name = name.rstrip("+").partition("[")[0]
                value = UNKNOWN
            variables[name] = value
        return self._replace(variables=variables)

    def moved_to(self, folder: str) -> "State":
        cwds = [join(cwd, folder) for cwd in self.cwds]
        return self._replace(cwds=tuple(dict.fromkeys(cwds)))

    def lookup(self, inherited: Callable[[str], str]) -> Callable[[str], str]:
        """Gives the value of a variable. `inherited` gives those that the line has not set."""

        def value_of(name: str) -> str:
            if name == "PWD":
                return self.cwd
            if name in self.variables:
                return self.variables[name]
            return inherited(name)

        return value_of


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
    if len(cwds) > MAX_DIRECTORIES:
        cwds = (UNKNOWN,)
    variables = {**one.variables, **other.variables}
    for name, value in one.variables.items():
        variables[name] = _either(value, variables[name])
    pushed = one.pushed if one.pushed == other.pushed else ()
    return State(cwds, variables, one.made | other.made, pushed)


def states_after(run: Run, state: State, inherited: Callable[[str], str]) -> tuple[State, State]:
    """The state if the command succeeded, and the state in any case."""
    program = run.words[0]
    arguments = run.words[1:]
    if program in ("cd", "pushd", "popd"):
        return _change_directory(run, state, state.lookup(inherited))
    if program in ("exit", "return"):
        state = state._replace(ended=True)
    elif program == "mkdir":
        folders = {join(run.cwd, path) for path in Options(arguments).operands}
        state = state._replace(made=state.made | folders)
    elif program in _DECLARES:
        declared = (word.partition("=") for word in arguments)
        state = state.with_variables((name, value) for name, equals, value in declared if equals)
    elif program in ("read", "unset", "mapfile", "readarray", "getopts"):
        names = Options(arguments, "-d -n -N -p -t -u").operands
        value = run.stdin.item if program == "read" else UNKNOWN
        state = state.with_variables((name, value) for name in names)
    elif program == "printf" and arguments[:1] == ("-v",):
        name = arguments[1] if len(arguments) > 1 else ""
        state = state.with_variable(name, UNKNOWN)
    return state, state


def _change_directory(run: Run, state: State, variable: Callable[[str], str]) -> tuple[State, State]:
    program = run.words[0]
    options = Options(run.words[1:])
    pushed = state.pushed
    if program == "popd":
        folder = pushed[-1] if pushed else UNKNOWN
        pushed = pushed[:-1]
    elif program == "pushd":
        folder = options.first_operand(UNKNOWN)
        pushed = (*pushed, state.cwd)
    else:
        folder = options.first_operand(variable("HOME"))
        if folder == "-":
            folder = variable("OLDPWD")
    moved = state.moved_to(folder)
    moved = moved.with_variable("OLDPWD", state.cwd)
    moved = moved._replace(pushed=pushed)
    if options.has("-P") and UNKNOWN not in run.cwd + folder:
        real_path = os.path.realpath(os.path.join(run.cwd, folder))
        moved = moved._replace(cwds=(real_path,))
    if all(_is_taken_to_exist(cwd, state) for cwd in moved.cwds):
        return moved, moved
    return moved, merge(moved, state)


def _is_taken_to_exist(folder: str, state: State) -> bool:
    return UNKNOWN in folder or "*" in folder or folder in state.made or os.path.isdir(folder)


def _either(one: str, other: str) -> str:
    if one == other:
        return one
    may_leave = any(value.startswith(("/", "..", UNKNOWN)) for value in (one, other))
    return UNKNOWN if may_leave else f"./{UNKNOWN}"
