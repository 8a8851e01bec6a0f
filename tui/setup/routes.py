"""What `doctor` looks at for a client's own shell: whether it can go round the gate."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...core.client import frames
from ...core.client.hook import GRACE_SECONDS
from ...core.errors import Refusal
from ...core.places import Places
from ...core.records import arrivals
from ...core.records.arrivals import Arrival
from ...core.settings.model import Settings
from . import clients, entries
from .additions import GateHooks, Item, Value
from .checks import Check, home_problem
from .files import SettingsFile
from .recipes import RECIPES
from .recipes.recipe import Recipe, setting

UNGATED = "its own shell goes round the gate, unseen and unaudited"
NONE_YET = "none has come through yet"
Try = Callable[[Recipe], str | None]  # gives what went wrong
_ARRIVALS = {
    Arrival.AGREED: "its hook and its shell both arrived, and agreed",
    Arrival.HOOK_ONLY: "its hook arrived and its shell did not, so it was gated but did not show live",
    Arrival.SHELL_ONLY: "its shell arrived and its hook did not, as for a command that you type there",
    Arrival.DISAGREED: "its hook and its shell both arrived, and did not agree",
}


def own_shells(places: Places, settings: Settings, try_route: Try) -> Iterator[Check]:
    for name, client in clients.CLIENTS.items():
        recipes = [
            RECIPES[name](places, for_user, settings, as_here=True) for for_user in (True, False) if name in RECIPES
        ]
        set_up = [recipe for recipe in recipes if recipe.is_set_up() or _has_terminal_entry(recipe)]
        for recipe in set_up:
            yield from _checks(recipe, try_route)
        if set_up:
            yield _last_command(name, places)
        if not set_up and client.project_file and _has_entry(client, places) and not _has_plain_hook(name, places):
            fix = f"Run `shellgate setup {name}`." if recipes else client.only_shell
            if all(recipe.has_own_shell() for recipe in recipes):
                yield Check(f"{name}'s shell", "note", f"{client.title} has only the MCP entry: {UNGATED}", fix)


def _last_command(client: str, places: Places) -> Check:
    """What really happened, whatever the settings say."""
    name = f"{client}'s commands"
    record = arrivals.latest(places, client)
    detail = NONE_YET
    if record and record.last:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.last_at))
        detail = f"the last came through at {when}; {_ARRIVALS[record.last]}"
    if record and record.problem:
        state: Literal["note", "failed"] = "note" if record.last is Arrival.HOOK_ONLY else "failed"
        fix = record.fix.replace("Run `shellgate doctor`.", f"Run `shellgate setup {client}`, and restart the client.")
        return Check(name, state, f"{record.problem}: {detail}" if record.last else record.problem, fix)
    if not (record and record.last):
        return Check(name, "note", detail, "Restart the client, have it run a command, and run doctor again.")
    return Check(name, "ok" if record.last is Arrival.AGREED else "note", detail)


def _checks(recipe: Recipe, try_route: Try) -> Iterator[Check]:
    name = f"{recipe.name}'s shell"
    again = f"Run `shellgate setup {recipe.name}{'' if recipe.for_user else ' --project'}`."
    try:
        shell = recipe.shell()
        problem, fix = _gate_problem(recipe, try_route, again)
        if problem:
            yield Check(name, "failed", problem, fix)
        elif _is_from_earlier_release(recipe):
            detail = "an earlier shellgate set it up. Doing that again makes each command faster, and checks more"
            yield Check(name, "note", detail, again)
        elif not recipe.shows_live():
            yield Check(
                name, "note", "its hook gates and audits it, but its output shows only when a command has ended"
            )
        elif not shell.is_in(SettingsFile(shell.path)):
            yield Check(name, "failed", f"{shell.path} no longer has it start its shell through shellgate", again)
        else:
            yield Check(name, "ok", "its settings lead to shellgate, whose hook and shell were tried")
        if (prompt := recipe.tool_prompt()) and not prompt.is_wanted and _is_off(prompt):
            detail = "it does not ask about shellgate's tools, and those run outside its sandbox"
            fix = (
                f"Make shellgate's sandbox as tight, or remove {'.'.join(prompt.keys)} for shellgate in {prompt.path}."
            )
            yield Check(f"{recipe.name}'s sandbox", "failed", detail, fix)
    except Refusal as refusal:
        yield Check(name, "failed", str(refusal), "Put that file right, then run doctor again.")


def _gate_problem(recipe: Recipe, try_route: Try, again: str) -> tuple[str | None, str]:
    gate, own = recipe.gate(), recipe.own
    file = SettingsFile(gate.path)
    if key := recipe.switched_off:
        return f"{key} keeps its hooks from running, so {UNGATED}", "Remove that setting."
    if shared := next((one.path for one in recipe.files() if not one.is_wanted and own.sign in _text(one.path)), None):
        return f"{shared} has this machine's paths, which break the client for whoever gets it from git", again
    if recipe.is_shared(gate.path):
        return f"git now shares {gate.path}, so {UNGATED}", f"Run `shellgate setup {recipe.name}`, without --project."
    if hole := recipe.hole():
        return hole, again
    is_current = not _is_from_earlier_release(recipe)
    if isinstance(gate, GateHooks):
        for event, group in gate.groups.items():
            if not (is_current or event in recipe.adapter.moments):
                continue
            if not (hook := next((one for one in entries.our_hooks(file, event) if one.option("--client")), None)):
                return f"{gate.path} has no hook for {event}", again
            found = file.content.data["hooks"][event][hook.path[2]]
            if is_current and found.get("matcher") != group.get("matcher"):
                return f"{gate.path}: the matcher for {event} is not {group.get('matcher')}", again
            if is_current and found["hooks"][hook.path[4]].get("onFailure") != group["hooks"][0].get("onFailure"):
                return f"{gate.path}: a hook that is late lets the command run", again
            gates = event in recipe.adapter.moments
            if problem := _hook_problem(recipe, hook, gates=gates):
                return f"{gate.path}: {problem}", again
            if not recipe.is_trusted(event, (hook.path[2], hook.path[4])):
                harm = UNGATED if gates else "its state and its turns are not known"
                problem = f"{recipe.client.title} skips a hook that you have not trusted, so {harm}"
                return problem, next(recipe.left_to_do())
    elif not (own.script.as_uri() in (file.get(("plugin",), list) or ()) and own.script.exists()):
        return f"{gate.path} lacks the plugin {own.script}, so {UNGATED}", again
    shell = recipe.shell()
    link = Path(str(shell.found(SettingsFile(shell.path)))) if isinstance(shell, Value) else own.link
    if own.sign in str(link) and not (link.exists() and link.is_relative_to(own.folder)):
        return f"{link} is gone, or in another home", again
    if is_current and not own.are_current:
        return f"the scripts in {own.folder} are not those of this shellgate", again
    return try_route(recipe), again


def _text(path: Path) -> str:
    return SettingsFile(path).text


def _hook_problem(recipe: Recipe, hook: entries.FoundHook, *, gates: bool) -> str | None:
    if not shutil.which(hook.program):
        return f"{hook.program} cannot be run"
    wait = hook.option("--wait") or ""
    needed = (int(wait) if wait.isdecimal() else frames.WAIT_SECONDS) + GRACE_SECONDS
    units = recipe.hook_timeout / clients.HOOK_SECONDS
    if gates and (not isinstance(hook.timeout, int | float) or hook.timeout / units <= needed):
        return f"a hook's timeout is not above {needed} s, so it can end before the answer, and the command then runs"
    if Path(hook.program) == recipe.own.launcher:
        return None
    if recipe.own.sign in hook.program:
        return f"it uses {hook.program}, in another home, so this dashboard would not see it"
    return home_problem(hook.variables, recipe.places)


def _is_from_earlier_release(recipe: Recipe) -> bool:
    """Its hooks and its shell start the whole program, and not the stubs."""
    return recipe.own.link.is_symlink()


def _is_off(prompt: Value | Item) -> bool:
    found = setting(SettingsFile(prompt.path).content.data, *prompt.keys)
    return prompt.value in found if isinstance(found, list) else found == prompt.value


def _has_terminal_entry(recipe: Recipe) -> bool:
    """`setup` wrote it, so the rest has been lost."""
    return "'--tools', 'terminal'" in str(_entry(recipe.entry_keys, recipe.entry_file)) and recipe.own.folder.exists()


def _has_entry(client: clients.AgentClient, places: Places) -> bool:
    return any(_entry((client.key,), client.file(places, for_user)) for for_user in (True, False))


def _entry(keys: tuple[str, ...], path: Path) -> object:
    with suppress(Refusal):
        return SettingsFile(path).get((*keys, clients.NAME))
    return None


def _has_plain_hook(name: str, places: Places) -> bool:
    """That of `install claude-code --hook`, which has a check of its own."""
    with suppress(Refusal):
        files = (SettingsFile(clients.hook_file(places, for_user)) for for_user in (True, False))
        return name == "claude-code" and any(entries.our_hooks(file, "PreToolUse") for file in files)
    return False
