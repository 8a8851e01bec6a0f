"""A workspace's policy from its files alone, with no daemon."""

import os

from ..places import Places
from ..records.masking import MASK
from ..settings.loading import load
from ..settings.model import CommandRules
from . import secret_arguments
from .assess import Policy
from .grants import Grants
from .rulebook import rulebook_of, shipped
from .verdict import Level
from .zones import Zones

EXAMPLE_PASSWORD = "plum4Tree"


def load_policy(places: Places) -> Policy:
    """With the settings and the workspace's grants as they are now, and this process's variables."""
    rules = load(places).settings.command
    rulebook_of(str(places.home)).check()
    permits = Grants(places.state_file("grants"), places).permits(None)
    zones = Zones(places, os.environ, rules.allowed_roots, counts_worktrees=not rules.ask_about_worktrees)
    return Policy(rules, zones, permits, os.environ.get)


def wrong_examples(policy: Policy) -> list[str]:
    """The examples in rule files that get another level than they should by default, or another record."""
    plain, wrong = Policy(CommandRules(), policy.zones), []
    rulebook = rulebook_of(policy.zones.gate_home)
    for entry in (*shipped(), *rulebook.own()):
        for lines, level in ((entry.asks, Level.ASKS), (entry.allows, Level.ALLOWED)):
            for line in lines:
                if (verdict := plain.assess(line, policy.zones.workspace)).level is not level:
                    wrong.append(" ".join([f"{verdict.level}, and should be {level}: {line}", *verdict.reasons]))
        for line in entry.recorded:
            recorded = secret_arguments.hidden(rulebook, line.replace(MASK, EXAMPLE_PASSWORD))
            if recorded != line:
                wrong.append(f"recorded as `{recorded}`, and should be: {line}")
    return wrong
