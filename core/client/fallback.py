"""A hook's answer when the daemon gave none. Nothing runs, and nothing that may hold a secret goes to the model."""

import os
import tomllib
from contextlib import suppress

from ..adapters import readings
from ..adapters.adapter import Adapter, Answer, Environment, Event, Moment
from ..adapters.session_records import MISSHAPEN
from ..secret_files import may_hold_secrets


def answer(adapter: Adapter, raw: bytes, environment: Environment, cwd: str, home: str, cause: str) -> Answer:
    with suppress(*MISSHAPEN):
        event = adapter.read(raw, environment, cwd)
        if isinstance(event, Event) and _must_withhold(adapter, event) and _is_masking_on(home):
            done = "The tool did its work, but " if event.moment is Moment.AFTER else ""
            return adapter.withhold(
                event, f"{done}shellgate could not hide secrets in this, so it is withheld. {cause}"
            )
    return adapter.failure(raw, cause, home)


def _must_withhold(adapter: Adapter, event: Event) -> bool:
    if event.moment not in (Moment.AFTER, Moment.READ) or not adapter.can_replace(event):
        return False
    shown = adapter.shown(event)
    if event.step.command is not None or event.step.tool in adapter.output_tools:
        return any(readings.texts_in(shown))
    files = readings.files_behind(event, shown)
    return any(may_hold_secrets(form(path)) for path in files for form in (os.path.abspath, os.path.realpath))


def _is_masking_on(home: str) -> bool:
    """Only the person's own settings can switch it off."""
    with suppress(*MISSHAPEN), open(f"{home}/config.toml", encoding="utf-8-sig") as file:
        return tomllib.loads(file.read())["secrets"]["mask"] is not False
    return True
