"""`turns`, and `show`, which takes a turn or a step."""

import json
from argparse import Namespace

from ...core.control.items import ENDING_WORDS
from ...core.control.turns import MAX_TURNS, GetTurn, GetTurns, TurnDetail, TurnList, TurnView, is_turn_id
from ...core.places import Places
from ...core.wording.text import count, shorten, visible
from ..asking import ask, start_daemon
from . import steps

LISTED_PROMPT_CHARS = 80


def turns(arguments: Namespace) -> None:
    places = Places.find(arguments.workspace)
    start_daemon(places)
    found = ask(places, GetTurns(agent=arguments.agent, most=min(arguments.lines, MAX_TURNS)), TurnList).turns
    if arguments.json:
        print(json.dumps([turn.model_dump() for turn in found]))
        return
    if not found:
        whose = f" of {visible(arguments.agent)}" if arguments.agent else ""
        print(f"No turn{whose} is kept. A client tells of its turns after `shellgate setup`.")
        return
    agent_width = max(len(turn.agent) for turn in found)
    ending_width = max(len(ENDING_WORDS[turn.ending]) for turn in found)
    for turn in found:
        prompt = shorten(visible(" ".join(turn.prompt.split())), LISTED_PROMPT_CHARS)
        state = f"{turn.agent:{agent_width}}  {ENDING_WORDS[turn.ending]:{ending_width}}"
        print(visible(f"{turn.turn_id}  {turn.started_at[:19]}Z  {state}  {prompt}  ({_counts(turn)})"))
    print("`shellgate show ID` has a turn's reply and diff, and `shellgate undo ID` takes it back.")


def show(arguments: Namespace) -> None:
    if not is_turn_id(arguments.id):
        steps.show(arguments)
        return
    places = Places.find(arguments.workspace)
    start_daemon(places)
    detail = ask(places, GetTurn(turn_id=arguments.id, since=arguments.since, masked=True), TurnDetail)
    if arguments.json:
        print(json.dumps({**detail.turn.model_dump(), "diff": detail.diff}))
        return
    print(visible(_text(detail).replace("\r\n", "\n"), keep="\n\t"))


def _text(detail: TurnDetail) -> str:
    turn = detail.turn
    about = [f"> {line}" for line in turn.prompt.splitlines()]
    about.append(f"{turn.turn_id} of {turn.agent}, {turn.started_at}, {ENDING_WORDS[turn.ending]}: {_counts(turn)}")
    if turn.has_lost_steps:
        about.append("Its first steps are no longer kept (history.keepDays, history.maxMb).")
    if turn.undone_by:
        about.append(f"Undone by {turn.undone_by}.")
    about += map(steps.change_line, turn.changes)
    ran = [steps.short_line(step) for step in detail.steps]
    if earlier := len(turn.steps) - len(ran):
        ran.insert(0, f"… {count(earlier, 'earlier step')}")
    reply = [f"< {line}" for line in (turn.reply or "").splitlines()]
    blocks = ["\n".join(lines) for lines in (about, ran, reply)]
    return "\n\n".join(filter(None, (*blocks, detail.diff)))


def _counts(turn: TurnView) -> str:
    remarks = [count(len(turn.steps), "step")]
    if turn.failures:
        remarks.append(f"{turn.failures:,} failed")
    if turn.change_count:
        remarks.append(count(turn.change_count, "change"))
    if turn.undone_by:
        remarks.append("undone")
    return ", ".join(remarks)
