"""`undo`."""

import json
import os
import sys
from argparse import Namespace

from ...core.control.replies import EditList, UndoReport
from ...core.control.requests import GetEdits, UndoSteps
from ...core.errors import Refusal
from ...core.places import Places
from ...core.wording.text import visible
from ..asking import ask, start_daemon
from .steps import resolved

_DONE = {"created": "Brought back", "modified": "Put back", "deleted": "Removed"}
_WOULD = {"created": "Would bring back", "modified": "Would put back", "deleted": "Would remove"}


def undo(arguments: Namespace) -> int:
    wanted = arguments.edit
    since = arguments.since
    if wanted and since:
        arguments.usage_error("give either ID|FILE or --since ID")
    start_daemon(places := Places.find(arguments.workspace))
    if arguments.list:
        _list(places, wanted, as_json=arguments.json)
        return 0
    request = UndoSteps(
        call_id=since or wanted,
        path=wanted and resolved(wanted),
        since=bool(since),
        during=arguments.during,
        dry_run=arguments.dry_run,
        by="cli",
    )
    report = ask(places, request, UndoReport)
    if arguments.json:
        edit = report.edit.model_dump() if report.edit else {}
        print(json.dumps({**edit, **report.model_dump(exclude={"type", "edit"}), "dryRun": request.dry_run}))
    elif not report.conflicts:
        print(visible("\n".join(_lines(report, request.dry_run)).replace("\r\n", "\n"), keep="\n\t"))
    for conflict in report.conflicts:
        print(f"shellgate: {visible(conflict)}", file=sys.stderr)
    if report.conflicts:
        print("shellgate: Nothing was changed.", file=sys.stderr)
    return 1 if report.conflicts or not (report.changes or since or request.dry_run) else 0


def _lines(report: UndoReport, is_dry_run: bool) -> list[str]:
    verbs = _WOULD if is_dry_run else _DONE
    lines = [f"{verbs[change.kind]} {visible(change.path)}" for change in report.changes]
    if more := report.change_count - len(report.changes):
        lines.append(f"And {more:,} more.")
    if not lines:
        lines.append(f"There is nothing of {report.call_id} to take back.")
    if report.undo_id:
        lines.append(
            f"That undid {report.call_id}{' and all after it' * (report.step_count > 1)}. "
            f"`shellgate undo {report.undo_id}` takes the undo back."
        )
    return [*lines, *map(visible, report.left), *filter(None, [report.diff])]


def _list(places: Places, wanted: str | None, *, as_json: bool) -> None:
    edits = ask(places, GetEdits(), EditList).edits
    if wanted and not (
        edits := [edit for edit in edits if edit.call_id == wanted or edit.path == os.path.realpath(wanted)]
    ):
        raise Refusal(f"No edit of {wanted} is kept. `shellgate undo --list` shows those that are.")
    if as_json:
        print(json.dumps([edit.model_dump() for edit in edits]))
        return
    for edit in edits:
        print(visible(f"{edit.call_id}  {edit.at}  {edit.client} {'made' if edit.created else 'edited'} {edit.path}"))
    print("`shellgate undo ID` puts one back. `shellgate steps` lists commands too." if edits else "No edit is kept.")
