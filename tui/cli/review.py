"""`review`. On a terminal it opens the screen, and else it prints. An agent's name is enough, from any folder."""

import json
import shlex
import sys
from argparse import Namespace

from ...core.control.review import GetReview, GetUnreviewed, MarkedSeen, MarkSeen, Review, Unreviewed
from ...core.places import Places
from ...core.wording.text import count, visible
from ..asking import ask, start_daemon
from .agents import last_seen_in
from .steps import change_line


def review(arguments: Namespace) -> int | None:
    places = (arguments.name and last_seen_in(arguments)) or Places.find(arguments.workspace)
    start_daemon(places)
    names = [visible(arguments.name)] if arguments.name else list(ask(places, GetUnreviewed(), Unreviewed).agents)
    if not (names or arguments.json):
        print("No agent of this workspace has anything new to review.")
    elif arguments.seen:
        marks = [ask(places, MarkSeen(name=name), MarkedSeen) for name in names]
        _print(arguments, [one.model_dump(exclude={"type"}) for one in marks], list(map(_marked_as_text, marks)))
    elif sys.stdin.isatty() and sys.stdout.isatty() and not arguments.json:
        return _open_screen(places, names)
    else:
        reviews = [ask(places, GetReview(name=name, masked=True), Review) for name in names]
        _print(arguments, list(map(_as_json, reviews)), list(map(_as_text, reviews)))
    return None


def _open_screen(places: Places, names: list[str]) -> int | None:
    name = names[0] if len(names) == 1 else None
    if name:
        found = ask(places, GetReview(name=name), Review)  # a wrong name is refused here, and not on a screen
        if not (found.has_work or found.comments):
            print(visible(_as_text(found), keep="\n"))
            return None
    from ..dashboard.hub import Hub
    from ..dashboard.review_app import ReviewApp

    app = ReviewApp(Hub(places), name)
    app.run()
    return app.return_code


def _print(arguments: Namespace, objects: list[dict[str, object]], texts: list[str]) -> None:
    if arguments.json:
        print(json.dumps(objects[0] if arguments.name else objects))
    else:
        print(visible("\n\n".join(texts).replace("\r\n", "\n"), keep="\n\t"))


def _as_json(found: Review) -> dict[str, object]:
    fields = found.model_dump(exclude={"type": True, "mark": True, "changes": {"__all__": {"heading", "diff"}}})
    return {**fields, "diff": _diff(found)}


def _as_text(found: Review) -> str:
    since = f" since {found.seen_at[:19]}Z" if found.seen_at else ""
    files = [f"{visible(found.agent)}: {found.summary}{since}."]
    if found.history_off:
        files.append(f"No changes are recorded, since {visible(found.history_off)}.")
    for file in found.changes:
        files.append(change_line(file) + (f"  +{file.added} -{file.removed}" if file.added or file.removed else ""))
    files += _unlisted(found.change_count - len(found.changes), "more file")

    failed = _unlisted(found.failed_count - len(found.failed), "earlier step")
    for step in found.failed:
        later = "  (passed later)" if step.passed_later else ""
        failed.append(f"  {step.call_id}  {step.ending}  {visible(step.command)}{later}")

    lasting = _unlisted(found.cannot_undo_count - len(found.cannot_undo), "earlier step")
    for one in found.cannot_undo:
        lasting.append(f"  {one.call_id}  {visible(one.command)}")
        lasting += (f"    {visible(reason)}" for reason in one.reasons)

    comments = [visible(f"  {comment.place}  {comment.text}") for comment in found.comments]
    sections = {"Failed:": failed, "Cannot be undone:": lasting, "Comments that are not sent yet:": comments}
    parts = ["\n".join(files), *("\n".join([title, *lines]) for title, lines in sections.items() if lines)]
    if found.changes:
        parts.append(_diff(found))
    if found.has_work:
        parts.append(f"`shellgate review {visible(shlex.quote(found.agent))} --seen` marks this as seen.")
    return "\n\n".join(parts)


def _unlisted(number: int, noun: str) -> list[str]:
    return [f"  … {count(number, noun)}, too many to list"] if number else []


def _diff(found: Review) -> str:
    return "\n".join(text for file in found.changes for text in (file.heading, file.diff) if text)


def _marked_as_text(marked: MarkedSeen) -> str:
    text = f"Marked {count(marked.steps, 'step')} of {visible(marked.agent)} as seen."
    if marked.newer_steps:
        newer = count(marked.newer_steps, "step")
        text += f" Not the {newer} that came after your last review: review again, or repeat this to mark all."
    return text
