"""`undo`."""

import json
import os
import shlex
import sys
from argparse import Namespace

from ...core.control.replies import EditList, UndoReport
from ...core.control.requests import GetEdits, UndoSteps
from ...core.control.turns import is_turn_id
from ...core.errors import Refusal
from ...core.places import Places
from ...core.wording.text import count, shorten, visible
from ..asking import ask, start_daemon
from .steps import resolved

MAX_LISTED_DOUBTS = 20
SHOWN_COMMAND_CHARS = 60
_DONE = {"created": "Brought back", "modified": "Put back", "deleted": "Removed"}
_WOULD = {"created": "Would bring back", "modified": "Would put back", "deleted": "Would remove"}


def undo(arguments: Namespace) -> int:
    request = _request(arguments)
    places = Places.find(arguments.workspace)
    start_daemon(places)
    if arguments.list:
        _list(places, arguments.edit, as_json=arguments.json)
        return 0
    if sys.stdin.isatty() and sys.stderr.isatty() and not (arguments.json or request.dry_run):
        request = _with_answers(places, request)
    report = ask(places, request, UndoReport)
    if report.other_agents and not request.dry_run:
        raise Refusal(f"{_others(report)} {_how_to_answer(report)} Nothing was changed.")
    if arguments.json:
        edit = report.edit.model_dump() if report.edit else {}
        print(json.dumps({**edit, **report.model_dump(exclude={"type", "edit"}), "dryRun": request.dry_run}))
    elif not report.conflicts:
        print(visible("\n".join(_lines(request, report)).replace("\r\n", "\n"), keep="\n\t"))
    for conflict in report.conflicts:
        print(f"shellgate: {visible(conflict)}", file=sys.stderr)
    if report.conflicts:
        print(f"shellgate: Nothing of {_subject(report)} was undone. Nothing was changed.", file=sys.stderr)
        return 1
    return 0 if report.is_possible or request.since or request.dry_run else 1


def _request(arguments: Namespace) -> UndoSteps:
    wanted, paths = arguments.edit, arguments.paths
    if arguments.since and wanted:  # every word is a path then
        wanted, paths = None, [wanted, *paths]
    if "" in (arguments.edit, arguments.since, *paths):  # as from a variable that is not set
        arguments.usage_error("an id or a path is empty")
    named = arguments.since or wanted
    turn_id = named if named and is_turn_id(named) else None
    return UndoSteps(
        turn_id=turn_id,
        call_id=None if turn_id else named,
        path=resolved(wanted) if wanted and not turn_id else None,
        paths=[resolved(path) for path in paths],
        since=bool(arguments.since),
        agents=arguments.agent,
        everyone=arguments.everyone,
        during=arguments.during,
        dry_run=arguments.dry_run,
        by="cli",
    )


def _with_answers(places: Places, request: UndoSteps) -> UndoSteps:
    """Asks the person what is open. An answer holds for the steps that it was about, and for no newer ones."""

    def try_out() -> UndoReport:
        return ask(places, request.model_copy(update={"dry_run": True}), UndoReport)

    report = try_out()
    if report.other_agents:
        agent = visible(report.agent)
        answer = _answer(f"{_others(report)}\nUndo [o]nly those of {agent}, [e]veryone's, or [N]othing?")
        if answer not in ("o", "only", "e", "everyone"):
            raise Refusal("Nothing was changed.")
        whose = {"agents": [report.agent]} if answer.startswith("o") else {"everyone": True}
        request = request.model_copy(update={"call_ids": report.call_ids, **whose})
        report = try_out()
    doubts = _doubts(report)
    if doubts and not report.conflicts:
        answer = _answer("\n".join([*doubts, "Take those back too? [y/N]"]))
        is_of_file = request.path is not None and request.call_id != report.call_id
        steps = {} if is_of_file else {"call_ids": report.call_ids}
        request = request.model_copy(update={"during": answer in ("y", "yes"), **steps})
    return request


def _answer(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    try:
        return input().strip().lower()
    except EOFError:
        print(file=sys.stderr)
        raise Refusal("Nothing was changed.") from None


def _others(report: UndoReport) -> str:
    others = " and ".join(report.other_agents)
    return visible(f"The steps from {report.call_id} on are not only of {report.agent}, but also of {others}.")


def _how_to_answer(report: UndoReport) -> str:
    return visible(f"Add `--agent {shlex.quote(report.agent)}` to undo only those of that agent, or `--everyone`.")


def _doubts(report: UndoReport) -> list[str]:
    """What stays since it may be the person's, under a heading."""
    paths = [one for one in report.paths if one.doubt and not one.is_chosen][:MAX_LISTED_DOUBTS]
    lines = [f"  {one.path} {one.doubt}" for one in paths]
    if report.doubtful_count > len(paths) > 0:
        lines.append(f"  and {report.doubtful_count - len(paths):,} more")
    if report.git and report.git.doubt and not report.git.is_taken:
        lines.append(f"  git {report.git.doubt}; to undo that is to {'; '.join(report.git.lines)}")
    return ["These may be your own work:", *map(visible, lines)] if lines else []


def _subject(report: UndoReport) -> str:
    if report.turn_id:
        return f"{report.turn_id} ({count(report.step_count, 'step')} of {visible(report.agent)})"
    if report.step_count > 1:
        return f"{count(report.step_count, 'step')} from {report.call_id} on"
    return f"{report.call_id} ({shorten(visible(report.command), SHOWN_COMMAND_CHARS)})"


def _lines(request: UndoSteps, report: UndoReport) -> list[str]:
    verbs = _WOULD if request.dry_run else _DONE
    lines = [f"{verbs[change.kind]} {visible(change.path)}" for change in report.changes]
    if more := report.change_count - len(report.changes):
        lines.append(f"And {more:,} more.")
    if report.git and report.git.is_taken:
        start = "git would" if request.dry_run else "git:"
        lines += [f"{start} {visible(line)}" for line in report.git.lines]
    part = "part of " if request.paths else ""
    if not lines:
        lines.append(f"There is nothing of {_subject(report)} to take back.")
    elif report.undo_id:
        lines.append(f"That undid {part}{_subject(report)}. `shellgate undo {report.undo_id}` takes the undo back.")
    else:
        lines.append(f"That would undo {part}{_subject(report)}.")
    if report.other_agents:
        lines.append(f"{_others(report)} {_how_to_answer(report)}")
    if doubts := _doubts(report):
        how = "--during" if request.since else f"`shellgate undo {report.turn_id or report.call_id} --during`"
        lines += [*doubts, f"So they stay. {how} takes them back too."]
    lines += map(visible, report.left)
    return [*lines, report.diff] if report.diff else lines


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
