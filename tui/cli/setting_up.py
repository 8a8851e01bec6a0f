"""`setup`, and the part of `uninstall` that takes it back."""

import json
import sys
from argparse import Namespace
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.loading import load
from ...core.wording.text import visible
from ..setup import changes, receipts
from ..setup.changes import Change
from ..setup.recipes import RECIPES
from ..setup.recipes.recipe import Recipe

_OFFERS = {
    "command.approvalMode": ("ask-when-irreversible", "be asked only about what cannot be undone"),
}


class _Planned(NamedTuple):
    recipe: Recipe
    changes: list[Change]

    @property
    def is_needed(self) -> bool:
        return bool(self.changes) or not self.recipe.own.are_current


def setup(arguments: Namespace) -> int:
    planned, refusals = [], []
    for recipe in _recipes(arguments):
        try:
            planned.append(_plan(recipe))
        except Refusal as refusal:
            refusals.append(f"{recipe.client.title} was not set up. {refusal} Put that right, and run setup again.")
    is_needed = any(plan.is_needed for plan in planned)
    if not arguments.json or (is_needed and not (arguments.yes or arguments.dry_run)):
        shown = "\n".join(_described(plan, arguments.dry_run) for plan in planned)
        print(visible(shown, keep="\n\t"), file=sys.stderr if arguments.json else sys.stdout, flush=True)
    for problem in refusals:
        print(f"shellgate: {visible(problem)}", file=sys.stderr)
    if is_needed and not arguments.dry_run:
        if not (arguments.yes or agrees("Make these changes?")):
            raise Refusal("Nothing was changed. Answer y, or give --yes.")
        for recipe, _ in planned:
            _carry_out(recipe)
    _report(arguments, planned)
    return 1 if refusals else 0


def offer(places: Places, client: str) -> None:
    """`setup CLIENT`, for `run`. Returns only if it is done."""
    (recipe,) = _recipes(Namespace(workspace=str(places.workspace), project=False, clients=[client]))
    print(f"{recipe.client.title} is not behind the gate yet. `shellgate setup {client}` does this:\n")
    print(visible(_described(_plan(recipe), with_diffs=False), keep="\n\t"), flush=True)
    if not agrees("Make these changes?"):
        raise Refusal("Nothing was changed, and no agent was started.")
    _carry_out(recipe)
    for line in recipe.left_to_do():
        print(visible(line))


def _plan(recipe: Recipe) -> _Planned:
    recipe.check_place()
    found = (changes.to_add(recipe.places, file) for file in recipe.files())
    return _Planned(recipe, [change for change in found if change])


def _carry_out(recipe: Recipe) -> None:
    recipe.own.write()
    for file in recipe.files():  # worked out anew, since another client may just have changed it
        if change := changes.to_add(recipe.places, file):
            change.carry_out(recipe.places)


def take_back(recipe: Recipe, *, dry_run: bool) -> list[Change]:
    """A prompt is on again before the gate goes."""
    found = (changes.to_remove(recipe.places, file) for file in reversed(recipe.files()))
    planned = [change for change in found if change]
    if not dry_run:
        for change in planned:
            change.carry_out(recipe.places)
        if not receipts.any_file_holds(recipe.places, recipe.own.sign):
            recipe.own.retire()
    return planned


def _recipes(arguments: Namespace) -> list[Recipe]:
    places = Places.find(arguments.workspace)
    settings = load(places).settings
    if not arguments.project:  # a project's tighter sandbox says nothing of the others
        settings = load(Places(places.home, places.home)).settings
    recipes = [
        RECIPES[name](places, not arguments.project, settings) for name in dict.fromkeys(arguments.clients or RECIPES)
    ]
    if not (found := [recipe for recipe in recipes if arguments.clients or recipe.is_installed]):
        raise Refusal(
            f"None of {', '.join(RECIPES)} was found. Name one, or see `shellgate install --help` for others."
        )
    return found


def _described(plan: _Planned, with_diffs: bool) -> str:
    recipe = plan.recipe
    if not plan.is_needed:
        return f"{recipe.client.title} is set up already.\n"
    lines = [recipe.client.title]
    if recipe.prompts_off:
        lines.append(f"  {recipe.prompts_off}")
    for change in plan.changes:
        lines.append(f"  {change.verb} {change.file.path}")
        told = (
            what for part, what in recipe.parts() if part.path == change.file.path and getattr(part, "is_wanted", True)
        )
        if change.file.path.name == "exclude":
            lines.append("      git does not offer to commit these files, which have this machine's paths")
        elif recipe.is_shared(change.file.path) or not change.installs:
            lines.append("      what an earlier set-up put there is taken out")
        else:
            lines += [f"      {what}" for what in told]
        if with_diffs:
            lines.append(change.diff.replace("\r\n", "\n"))
    if not recipe.own.are_current:
        lines.append(f"  write {recipe.own.folder}/")
    return "\n".join([*lines, ""])


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    with suppress(EOFError):
        return input().strip().lower() in ("y", "yes")
    print(file=sys.stderr)
    return False


def _offers(arguments: Namespace) -> list[str]:
    """Settings that a person may want, and has not made. `setup` itself changes none."""
    made = load(Places.find(arguments.workspace)).sources
    return [
        f"To {what}:\n  shellgate config set {key} {value}" for key, (value, what) in _OFFERS.items() if key not in made
    ]


def _report(arguments: Namespace, planned: list[_Planned]) -> None:
    advice = [f"{plan.recipe.client.title}: {line}" for plan in planned for line in plan.recipe.left_to_do()]
    if arguments.json:
        advice += [
            f"{plan.recipe.client.title}: {plan.recipe.prompts_off}" for plan in planned if plan.recipe.prompts_off
        ]
        files = [{"path": str(change.file.path), "diff": change.diff} for plan in planned for change in plan.changes]
        names = [plan.recipe.name for plan in planned]
        print(json.dumps({"clients": names, "changed": files, "dryRun": arguments.dry_run, "advice": advice}))
    elif arguments.dry_run:
        print("Nothing was changed.")
    elif planned:
        last = "Restart the clients that are open. Then run `shellgate` in a project to watch and approve."
        print(visible("\n".join([*advice, *_offers(arguments), last]), keep="\n"))
