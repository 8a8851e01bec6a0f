"""`check` and `config`, which need no daemon."""

import json
import os
import sys
from argparse import Namespace

from ...core.control.replies import SettingsInForce
from ...core.control.requests import GetSettings
from ...core.control.settings_report import in_force
from ...core.errors import Refusal
from ...core.places import Places
from ...core.policy.loading import load_policy, wrong_examples
from ...core.policy.reversible import run_time_note
from ...core.policy.rulebook import rulebook_of
from ...core.runner.inherited import MARK_VARIABLE
from ...core.settings.editing import set_value, value_of
from ...core.settings.loading import load
from ...core.wording.text import visible
from ..asking import ask


def check(arguments: Namespace) -> int:
    places = Places.find(arguments.workspace)
    policy = load_policy(places)
    if arguments.examples:
        wrong = wrong_examples(policy)
        print(json.dumps(wrong) if arguments.json else "\n".join(map(visible, wrong)) or "Every example holds.")
        return 1 if wrong else 0
    if not arguments.commands:
        arguments.usage_error("give a COMMAND, or --examples")
    cwd = str(places.workspace) if arguments.workspace else os.getcwd()
    for command in arguments.commands:
        verdict = policy.assess(os.fsencode(command).decode(errors="replace"), cwd)
        note = run_time_note(verdict, policy.rules, policy.zones)
        if arguments.json:
            fields = {"command": command, "level": verdict.level, "reasons": verdict.reasons}
            print(json.dumps({**fields, "note": note} if note else fields))
            continue
        print(f"{verdict.level}: {visible(command)}")
        for line in verdict.reasons or ([f"By the {verdict.rule}."] if verdict.rule else []):
            print(f"  {visible(line)}")
        if note:
            print(f"  {note}")
    return 0


def config(arguments: Namespace) -> int:
    places = Places.find(arguments.workspace)
    words = arguments.words
    if words:
        if words[0] != "set" or len(words) != 3:
            arguments.usage_error("give nothing, or: set KEY VALUE")
        _set(places, words[1], words[2], as_json=arguments.json)
        return 0
    try:
        report = ask(places, GetSettings(), SettingsInForce)
    except Refusal:  # no daemon, or one that does not talk to a managed shell
        report = in_force(load(places), [])
        rulebook_of(str(places.home)).check()
    if arguments.json:
        print(report.model_dump_json(exclude={"type"}))
    else:
        lines = {f"{key} = {json.dumps(entry.value)}": entry.source for key, entry in report.settings.items()}
        for line, source in lines.items():
            print(visible(f"{line:50}  # {source}"))
    for message in (*report.warnings, *(f"{problem} The last good settings stay." for problem in report.problems)):
        print(f"shellgate: {visible(message)}", file=sys.stderr)
    return 1 if report.problems else 0


def _set(places: Places, key: str, text: str, *, as_json: bool) -> None:
    if MARK_VARIABLE in os.environ:
        raise Refusal("An agent's command cannot change the settings. Run this in a terminal of your own.")
    set_value(places.config, key, value := value_of(text))
    shown = json.dumps({"key": key, "value": value, "file": str(places.config)})
    print(shown if as_json else visible(f"{key} = {json.dumps(value)}, in {places.config}"))
