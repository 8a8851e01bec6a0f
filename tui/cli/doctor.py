"""`doctor`."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ...core.control.client import NotRunning
from ...core.control.replies import DaemonStatus
from ...core.control.requests import GetStatus
from ...core.errors import Refusal
from ...core.places import Places
from ...core.policy.rulebook import rulebook_of
from ...core.settings.loading import load
from ...core.settings.model import Settings
from ...core.wording.text import count, visible
from ..asking import ask, stop_daemon
from ..setup import checks, disks, routes, trials
from ..setup.checks import Check


def doctor(arguments: Namespace) -> int:
    found = []
    for check in _all_checks(Places.find(arguments.workspace)):
        found.append(check)
        if not arguments.json:
            print(visible(f"{check.state:7}{check.name}: {check.detail}"), flush=True)
            if check.fix:
                print(visible(f"{'':7}→ {check.fix}"))
    failed = sum(check.state == "failed" for check in found)
    if arguments.json:
        print(json.dumps({"ok": not failed, "checks": [{**c._asdict(), "ok": c.state != "failed"} for c in found]}))
    elif failed:
        print(f"\n{count(failed, 'check')} failed.")
    elif ungated := [check.name for check in found if routes.UNGATED in check.detail]:
        print(f"\nshellgate works, but what runs in {' and '.join(ungated)} goes round the gate.")
    elif unused := [check.name for check in found if check.detail == routes.NONE_YET]:
        print(f"\nThe settings are right, but none of {' or '.join(unused)} has come through yet.")
    else:
        print("\nAll is well.")
    return 1 if failed else 0


def _all_checks(places: Places) -> Iterator[Check]:
    try:
        settings, _, warnings = load(places)
        yield Check("settings", "note" if warnings else "ok", " ".join(warnings) or "they are valid")
    except Refusal as refusal:
        settings = Settings()
        yield Check("settings", "failed", str(refusal), "Correct that file. `shellgate config` shows what is in force.")
    try:
        rulebook_of(str(places.home)).check()
    except Refusal as refusal:
        yield Check("rule files", "failed", str(refusal), "Correct that. Until then no daemon starts.")
    yield checks.permissions(places)
    yield disks.room(places)
    try:
        yield checks.daemon(places, ask(places, GetStatus(), DaemonStatus))
    except NotRunning:
        yield checks.daemon(places, None)
    except (Refusal, OSError) as refusal:
        yield Check("daemon", "failed", str(refusal), "`shellgate logs` says more; `shellgate stop` ends it.")
    yield trials.terminals()
    try:
        yield from _trial_checks(places, settings)
    except OSError as error:
        fix = "Make room in the temp folder, or set TMPDIR to another."
        yield Check("round trip", "failed", f"no scratch workspace can be made: {error.strerror}", fix)
    yield from checks.installed_clients(places, settings)


def _trial_checks(places: Places, settings: Settings) -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="shellgate-doctor-") as root:
        trial = trials.Trial(Path(root).resolve(), settings)
        try:
            yield from trial.checks()
            yield from routes.own_shells(places, settings, trial.route)
        finally:
            stop_daemon(Places(trial.workspace, trial.home))
