"""The commands of a make target or a just recipe, with those that it depends on. Pure.

This reads the common forms only. What it cannot work out, such as a function's value, is unknown.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from .parts import UNKNOWN

MAX_EXPANSIONS = 6
MAX_LINE_CHARS = 4000
MAX_RECIPES = 50
_MAKE_VARIABLE = re.compile(r"(?m)^(?:export +|override +)?([\w.-]+) *([:?+!]*)= *([^#\n]*)")
_MAKE_RULE = re.compile(
    r"(?m)^([^\s#:=][^#:=\n]*)::?(?![:=])([^;#\n]*)(?:;(.*)|#.*)?((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|(?=\n)))*)"
)
_MAKE_REFERENCE = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([^({]))")
_ESCAPED_DOLLAR = "\x01"  # stands for `$$` until all references are expanded
_JUST_PARAMETER = re.compile(r"(?:^|\s)[+*$]?([\w-]+)")
_JUST_REFERENCE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_JUST_VARIABLE = re.compile(r"""(?m)^(?:export +)?([\w-]+) *:= *(["'])([^"'\n]*)\2 *$""")
_JUST_RULE = re.compile(r"(?m)^@?([\w-]+)([^:\n]*):(?!=)([^#\n]*)(?:#.*)?((?:\n(?:[ \t]+.*|(?=\n)))*)")


class _Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]
    parameters: Sequence[str] = ()


_Expand = Callable[[str, str], str]  # given a line and its recipe's name, fills in the variables


def of_make(text: str, goals: Sequence[str], given: Mapping[str, str]) -> str | None:
    text = text.replace("\\\n", " ")
    variables = _make_variables(text)
    variables.update(given)

    def expand(line: str, target: str) -> str:
        known = {**variables, "@": target}

        def value_of(reference: re.Match[str]) -> str:
            name = reference[reference.lastindex or 0]
            return known.get(name, UNKNOWN)

        for _ in range(MAX_EXPANSIONS):
            line = _MAKE_REFERENCE.sub(value_of, line[:MAX_LINE_CHARS])
        return line.replace(_ESCAPED_DOLLAR, "$")

    recipes = _make_recipes(text, expand)
    if not goals:
        default_goal = variables.get(".DEFAULT_GOAL") or _first_target(recipes)
        return _script(recipes, [default_goal], expand)
    patterns = {name: recipe for name, recipe in recipes.items() if "%" in name}
    for goal in goals:
        for pattern, recipe in patterns.items():
            if fnmatchcase(goal, pattern.replace("%", "*")):
                recipes.setdefault(goal, recipe)
    return _script(recipes, goals, expand)


def _make_variables(text: str) -> dict[str, str]:
    variables = {"MAKE": "make", "RM": "rm -f", "$": _ESCAPED_DOLLAR}
    for name, operator, value in _MAKE_VARIABLE.findall(text):
        if operator == "!":
            variables[name] = UNKNOWN
        elif operator == "+":
            before = variables.get(name, "")
            variables[name] = f"{before} {value.strip()}".strip()
        else:
            variables[name] = value.strip()
    return variables


def _make_recipes(text: str, expand: _Expand) -> dict[str, _Recipe]:
    recipes: dict[str, _Recipe] = {}
    for targets, needs, first_line, body in _MAKE_RULE.findall(text):
        if "$" in targets:
            targets = expand(targets, "")
        lines = [f"\t{first_line}"]
        lines += [line for line in body.split("\n") if line.startswith("\t")]
        for target in targets.split():
            recipe = recipes.setdefault(target, _Recipe([], []))
            recipe.needs.append(needs)
            recipe.lines.extend(lines)
    return recipes


def _first_target(recipes: Mapping[str, _Recipe]) -> str:
    for name in recipes:
        if not name.startswith(".") and "%" not in name:
            return name
    return ""


def of_just(text: str, words: Sequence[str], given: Mapping[str, str]) -> str | None:
    text = text.replace("\\\n", " ")
    recipes: dict[str, _Recipe] = {}
    for name, parameters, needs, body in _JUST_RULE.findall(text):
        recipes[name] = _Recipe([needs], body.split("\n"), _JUST_PARAMETER.findall(parameters))
    variables: dict[str, str] = {name: value for name, _, value in _JUST_VARIABLE.findall(text)}
    variables.update(given)

    goals = []
    rest = list(words) or list(recipes)[:1]
    while rest and rest[0] in recipes:
        goal = rest.pop(0)
        goals.append(goal)
        parameters = recipes[goal].parameters
        variables.update(zip(parameters, rest, strict=False))
        del rest[: len(parameters)]

    def value_of(reference: re.Match[str]) -> str:
        return variables.get(reference[1], UNKNOWN)

    def expand(line: str, _: str) -> str:
        return _JUST_REFERENCE.sub(value_of, line[:MAX_LINE_CHARS])

    return _script(recipes, goals, expand)


def _script(recipes: Mapping[str, _Recipe], goals: Sequence[str], expand: _Expand) -> str | None:
    """Each line has a shell of its own. None if no goal has a recipe."""
    names = _with_dependencies(recipes, goals, expand)
    if not names:
        return None
    script = []
    for name in names:
        for command in _commands(name, recipes[name], expand):
            needs_subshell = "cd " in command or "exit" in command
            script.append(f"({command}\n)" if needs_subshell else command)
    return "\n".join(script)


def _with_dependencies(recipes: Mapping[str, _Recipe], goals: Sequence[str], expand: _Expand) -> list[str]:
    names = [goal for goal in dict.fromkeys(goals) if goal in recipes]
    for name in names:  # which grows
        for needs in recipes[name].needs:
            for needed in re.findall(r"[^\s()|]+", expand(needs, name)):
                if len(names) < MAX_RECIPES and needed in recipes and needed not in names:
                    names.append(needed)
    return names


def _commands(name: str, recipe: _Recipe, expand: _Expand) -> list[str]:
    """One for each line, but a recipe that starts with `#!` is one script."""
    lines = [expand(line, name).lstrip("@+- \t") for line in recipe.lines]
    lines = [line for line in lines if line]
    if lines and lines[0].startswith("#!"):
        return ["\n".join(lines)]
    return lines
