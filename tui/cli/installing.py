"""`install` and `uninstall`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import tomlkit

from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.loading import load
from ...core.settings.model import Settings
from ...core.wording.text import visible
from ..setup import changes, clients
from ..setup.changes import Change
from ..setup.entries import Addition, Entry, Hooks
from ..setup.recipes import RECIPES
from .setting_up import take_back

MAX_SHOWN_CHARS = changes.MAX_SHOWN_CHARS


def install(arguments: Namespace) -> None:
    places, client = Places.find(arguments.workspace), clients.CLIENTS[arguments.client]
    entry, hooks = _additions(arguments, places, load(places).settings.timeouts.reply_within_ms)
    additions: list[Addition] = [entry, *hooks] if arguments.hook else [entry]
    planned: list[tuple[Addition, Change]] = []
    for addition in additions:
        with _shown_if_refused(addition, arguments):
            if change := changes.to_add(places, addition):
                planned.append((addition, change))
    if not arguments.dry_run:
        for addition, change in planned:
            with _shown_if_refused(addition, arguments):
                change.carry_out(places)
    advice = {
        "Next": f"{client.then}\n  Run `shellgate` in the project to watch and approve.",
        "To avoid being asked twice": client.ask_once,
        "To make shellgate its only shell": client.only_shell,
    }
    if arguments.client in RECIPES and not arguments.hook:
        advice["Or to put its own shell behind the gate"] = f"Run `shellgate setup {arguments.client}`."
    unchanged = f"{client.title} is set up already, in {entry.path}."
    _report(arguments, [change for _, change in planned], unchanged, {} if arguments.dry_run else advice)


def uninstall(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)
    try:
        if not arguments.client:
            _undo_every_setup(arguments, places)
            return
        planned = _undo_setup(arguments, places, arguments.client, arguments.user) or _undo_install(arguments, places)
        planned = planned or _undo_setup(arguments, places, arguments.client, True)  # where `setup` goes by default
    except Refusal as refusal:
        raise Refusal(f"{refusal} Put that right and uninstall again, or take shellgate out by hand.") from None
    entry, hooks = _additions(arguments, places, 0)
    unchanged = (
        f"{(hooks[0] if arguments.hook else entry).path} has no shellgate {'hook' if arguments.hook else 'entry'}."
    )
    if clients.CLIENTS[arguments.client].project_file:
        unchanged += f" Try it {'without' if arguments.user else 'with'} --user."
    advice = {}
    if arguments.client in RECIPES and not (arguments.dry_run or arguments.hook):
        is_left = RECIPES[arguments.client](places, True, Settings()).is_set_up()
        if is_left:
            advice["It is still set up for every project"] = f"Run `shellgate uninstall {arguments.client} --user`."
    _report(arguments, planned, unchanged, advice)


def _undo_every_setup(arguments: Namespace, places: Places) -> None:
    """One client's broken file does not keep the others set up."""
    if arguments.hook:
        arguments.usage_error("--hook is for claude-code only")
    planned, problems = [], []
    for name, for_user in product(RECIPES, [True] if arguments.user else [False, True]):
        try:
            planned += _undo_setup(arguments, places, name, for_user)
        except Refusal as refusal:
            problems.append(str(refusal))
    if planned or not problems:
        _report(arguments, planned, "No client is set up. To take back `install`, name the client.", {})
    if problems:
        raise Refusal(" ".join(problems))


def _undo_setup(arguments: Namespace, places: Places, name: str, for_user: bool) -> list[Change]:
    if arguments.hook or name not in RECIPES or not (recipe := RECIPES[name](places, for_user, Settings())).is_set_up():
        return []
    return take_back(recipe, dry_run=arguments.dry_run)


def _undo_install(arguments: Namespace, places: Places) -> list[Change]:
    entry, hooks = _additions(arguments, places, 0)
    additions: list[Addition] = [*hooks] if arguments.hook else [entry, *hooks]
    planned = [change for addition in additions if (change := changes.to_remove(places, addition))]
    if not arguments.dry_run:
        for change in planned:
            change.carry_out(places)
    return planned


@contextmanager
def _shown_if_refused(addition: Addition, arguments: Namespace) -> Iterator[None]:
    """Prints what could not be added, for the person to paste in."""
    try:
        yield
    except Refusal as refusal:
        is_toml = addition.path.suffix == ".toml"
        to_paste = tomlkit.dumps(addition.alone) if is_toml else json.dumps(addition.alone, indent=2)
        print(visible(to_paste, keep="\n"), file=sys.stderr if arguments.json else sys.stdout, flush=True)
        raise Refusal(f"{refusal} Put that right and install again, or paste in the entry above.") from None


def _additions(arguments: Namespace, places: Places, reply_within_ms: int) -> tuple[Entry, list[Hooks]]:
    client, for_user = clients.CLIENTS[arguments.client], arguments.user
    entry = Entry(
        client.file(places, for_user), (client.key,), client.entry(places, for_user, reply_within_ms), client.env_key
    )
    if arguments.client == "claude-code":
        return entry, [Hooks(clients.hook_file(places, for_user), clients.hook_command(places, for_user))]
    if arguments.hook:
        arguments.usage_error("--hook is for claude-code only")
    return entry, []


def _report(arguments: Namespace, planned: list[Change], unchanged: str, advice: dict[str, str]) -> None:
    diffs = [change.diff for change in planned]
    if arguments.json:
        files = [{"path": str(change.file.path), "diff": diff} for change, diff in zip(planned, diffs, strict=True)]
        print(json.dumps({"changed": files, "dryRun": arguments.dry_run, "advice": list(advice.values())}))
        return
    for change, diff in zip(planned, diffs, strict=True):
        verb, path = change.verb, change.file.path
        shown = f"Would {verb} {path}:\n{diff}\n" if arguments.dry_run else f"{verb.title()}d {path}.\n"
        print(visible(shown.replace("\r\n", "\n"), keep="\n\t"), end="")
    if not planned:
        print(visible(unchanged))
    for heading, text in advice.items():
        print(f"\n{heading}:\n  {text}")
