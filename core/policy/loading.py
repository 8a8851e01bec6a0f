"""A workspace's policy from its files alone, with no daemon."""

import os

from ..places import Places
from ..settings.loading import load
from ..settings.model import CommandRules
from .assess import Policy
from .grants import Grants
from .rulebook import rulebook_of, shipped
from .verdict import Level
from .zones import Zones


def load_policy(places: Places) -> Policy:
    """With the settings and the workspace's grants as they are now, and this process's variables."""
    rules = load(places).settings.command
    rulebook_of(str(places.home)).check()
    permits = Grants(places.state_file("grants"), places).permits(None)
    return Policy(rules, Zones(places, os.environ, rules.allowed_roots), permits, os.environ.get)


def wrong_examples(policy: Policy) -> list[str]:
    """The examples in rule files that get another level than they should, under the default settings."""
    plain, wrong = Policy(CommandRules(), policy.zones), []
    for entry in (*shipped(), *rulebook_of(policy.zones.gate_home).own()):
        for lines, level in ((entry.asks, Level.ASKS), (entry.allows, Level.ALLOWED)):
            for line in lines:
                if (verdict := plain.assess(line, policy.zones.workspace)).level is not level:
                    wrong.append(" ".join([f"{verdict.level}, and should be {level}: {line}", *verdict.reasons]))
    return wrong
