"""`steps` and `show`."""

import json
import os
import time
from argparse import Namespace

from ...core.control.items import ChangeView, StepView
from ...core.control.replies import StepDetail, StepList
from ...core.control.requests import GetStep, GetSteps
from ...core.places import Places
from ...core.policy.verdict import PASSED_AT_RUN_TIME
from ...core.wording.text import count, shorten, visible
from ..asking import ask, start_daemon

LISTED_COMMAND_CHARS = 100


def steps(arguments: Namespace) -> None:
    start_daemon(places := Places.find(arguments.workspace))
    request = GetSteps(
        failed=arguments.failed,
        client=arguments.client,
        path=arguments.path and resolved(arguments.path),
        since=time.time() - arguments.since if arguments.since else 0,
        text=arguments.grep,
        most=arguments.lines,
    )
    found = ask(places, request, StepList).steps
    if arguments.json:
        print(json.dumps([step.model_dump() for step in found]))
        return
    for step in found:
        who = step.agent or step.client
        command = shorten(visible(step.command), LISTED_COMMAND_CHARS)
        print(visible(f"{step.call_id}  {step.started_at[:19]}Z  {who}  {_ending(step)}  {command}{_changed(step)}"))
    print("`shellgate show ID` has a step's output and diff." if found else "No such step is kept.")


def show(arguments: Namespace) -> None:
    start_daemon(places := Places.find(arguments.workspace))
    detail = ask(places, GetStep(call_id=arguments.id, since=arguments.since, masked=True), StepDetail)
    step = detail.step
    if arguments.json:
        print(json.dumps({**step.model_dump(), "output": detail.output, "diff": detail.diff}))
        return
    lines = [f"$ {step.command}", f"{step.call_id} of {step.agent or step.client}, by {step.tool_name} in {step.cwd}"]
    lines.append(f"{step.started_at}, {_ending(step)}, allowed by {step.decided_by or 'nobody known'}")
    if step.head:
        lines.append(f"HEAD moved from {step.head['from']} to {step.head['to']}.")
    elif step.changed_git:
        lines.append("It changed what is staged in git.")
    if step.not_covered:
        lines.append(f"Its changes are not covered in full, since {step.not_covered}.")
    if step.undone_by:
        lines.append(f"Undone by {step.undone_by}.")
    lines += map(change_line, step.changes)
    text = "\n\n".join(filter(None, ("\n".join(lines), detail.output.removesuffix("\n"), detail.diff)))
    print(visible(text.replace("\r\n", "\n"), keep="\n\t"))


def short_line(step: StepView) -> str:
    """For a list of one agent's steps."""
    command = shorten(visible(step.command), LISTED_COMMAND_CHARS)
    return f"{step.call_id}  {_ending(step)}  {command}{_changed(step)}"


def change_line(change: ChangeView) -> str:
    remarks = ["changed during it"] * change.during + ["cannot be undone"] * (not change.undoable)
    return f"  {change.kind:9}{visible(change.path)}" + (f"  ({', '.join(remarks)})" if remarks else "")


def resolved(path: str) -> str:
    """But for its last part, which may be a link itself."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def _changed(step: StepView) -> str:
    remarks = [count(step.change_count, "change")] if step.change_count else []
    if step.changed_git:
        remarks.append("git")
    if step.decided_by in PASSED_AT_RUN_TIME:
        remarks.append("not asked")
    if step.undone_by:
        remarks.append("undone")
    return f"  ({', '.join(remarks)})" if remarks else ""


def _ending(step: StepView) -> str:
    return f"exit {step.exit_code}" if step.status == "completed" and step.exit_code is not None else step.status
