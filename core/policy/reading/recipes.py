"""The commands of a make target or a just recipe, with those that it depends on. Pure.

This reads the common forms only. What it cannot work out, such as a function's value, is unknown.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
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
_JUST_VARIABLE = re.compile(r"""(?m)^(?:export +)?([\w-]+) *:= *(["'])([^"'\n]*)\2 *$""")
_JUST_RULE = re.compile(r"(?m)^@?([\w-]+)([^:\n]*):(?!=)([^#\n]*)(?:#.*)?((?:\n(?:[ \t]+.*|(?=\n)))*)")


class _Recipe(NamedTuple):
    needs: list[str]
    lines: list[str]
    parameters: Sequence[str] = ()


def of_make(text: str, goals: Sequence[str], given: Mapping[str, str]) -> str | None:
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make", "RM": "rm -f", "$": "\x01"}
    for name, sign, value in _MAKE_VARIABLE.findall(text):
        value = UNKNOWN if sign == "!" else value.strip()
        variables[name] = f"{variables.get(name, '')} {value}".strip() if sign == "+" else value
    variables |= given

    def expand(line: str, target: str = "") -> str:
        known = {**variables, "@": target}
        for _ in range(MAX_EXPANSIONS):
            line = _MAKE_REFERENCE.sub(
                lambda found: known.get(found[found.lastindex or 0], UNKNOWN), line[:MAX_LINE_CHARS]
            )
        return line.replace("\x01", "$")

    recipes: dict[str, _Recipe] = {}
    for targets, needs, first, rest in _MAKE_RULE.findall(text):
        for target in (expand(targets) if "$" in targets else targets).split():
            recipe = recipes.setdefault(target, _Recipe([], []))
            recipe.needs.append(needs)
            recipe.lines.extend(line for line in (f"\t{first}", *rest.split("\n")) if line.startswith("\t"))
    usual = variables.get(".DEFAULT_GOAL") or next((name for name in recipes if name[0] != "." and "%" not in name), "")
    for goal, (pattern, recipe) in product(goals, [*recipes.items()]):
        if "%" in pattern and fnmatchcase(goal, pattern.replace("%", "*")):
            recipes.setdefault(goal, recipe)
    return _script(recipes, goals or [usual], expand)


def of_just(text: str, words: Sequence[str], given: Mapping[str, str]) -> str | None:
    text = text.replace("\\\n", " ")
    recipes = {
        name: _Recipe([needs], body.split("\n"), re.findall(r"(?:^|\s)[+*$]?([\w-]+)", parameters))
        for name, parameters, needs, body in _JUST_RULE.findall(text)
    }
    variables = {name: value for name, _, value in _JUST_VARIABLE.findall(text)} | dict(given)
    goals, rest = [], [*words] or [*recipes][:1]
    while rest and (recipe := recipes.get(rest[0])):
        goals.append(rest.pop(0))
        variables |= dict(zip(recipe.parameters, rest, strict=False))
        del rest[: len(recipe.parameters)]

    def expand(line: str, _: str = "") -> str:
        return re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda found: variables.get(found[1], UNKNOWN), line[:MAX_LINE_CHARS])

    return _script(recipes, goals, expand)


def _script(recipes: Mapping[str, _Recipe], goals: Sequence[str], expand: Callable[[str, str], str]) -> str | None:
    """Each line has a shell of its own. None if no goal has a recipe."""
    names, lines = [goal for goal in dict.fromkeys(goals) if goal in recipes], list[str]()
    for name in names:  # which grows
        for needs in recipes[name].needs:
            more = dict.fromkeys(re.findall(r"[^\s()|]+", expand(needs, name)))
            names += [one for one in more if one in recipes and one not in names][: max(MAX_RECIPES - len(names), 0)]
        own = [line for raw in recipes[name].lines if (line := expand(raw, name).lstrip("@+- \t"))]
        whole = ["\n".join(own)] if own and own[0].startswith("#!") else own
        lines += (f"({line}\n)" if "cd " in line or "exit" in line else line for line in whole)
    return "\n".join(lines) if names else None
