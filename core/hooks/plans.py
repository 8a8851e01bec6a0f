"""The plan for a step that a client will carry out itself: what the policy says of it, and what its card shows."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from ..adapters.adapter import MAX_SHOWN_CHARS, Adapter, Event, Step
from ..calls.work import MAX_CARD_CHARS, Plan, Preview, Start
from ..errors import Refusal
from ..files import differences, disk
from ..policy import effects
from ..policy.verdict import Level, Risk
from ..policy.zones import MAX_PATH_CHARS
from ..secrets import placeholders
from ..tools.paths import judge
from ..tools.tool import Context

MAX_PATHS = 1000
MAX_ID_CHARS = 200
_BARE_SHELL = re.compile(r"(?:^|[;&\n])\s*(?:exec )?(?:\S*/)?(?:ba|da|z|k|fi)?sh(?: +-[-a-z]+)*\s*(?:#.*\s*)?\Z")


def checked(event: Event) -> Event:
    """Refuses what no command or edit could be. A character that is not UTF-8 becomes a question mark."""
    step = event.step
    if not step.cwd.startswith("/"):
        raise Refusal("Its folder is not an absolute path.")
    if step.command is None and not step.paths:
        raise Refusal("It names no command and no file.")
    if any("\0" in text for text in (step.cwd, step.command or "", *step.paths)):
        raise Refusal("It holds a NUL character, which no command or path can carry.")
    if len(step.paths) > MAX_PATHS or any(len(path) > MAX_PATH_CHARS for path in step.paths):
        raise Refusal(f"It names over {MAX_PATHS} files, or one whose path is too long.")
    if len(event.session) > MAX_ID_CHARS or len(event.use_id or "") > MAX_ID_CHARS:
        raise Refusal("Its ids are too long.")
    texts = {name: as_text(value) for name, value in step._asdict().items() if isinstance(value, str)}
    step = step._replace(**texts, paths=tuple(map(as_text, step.paths)))
    return event._replace(step=step, session=as_text(event.session))


def as_text(text: str) -> str:
    return text.encode(errors="replace").decode()


async def plan_for(context: Context, adapter: Adapter, step: Step, start: Start) -> Plan:
    if step.command is None:
        await _refuse_placeholders(context, step)
        return _edit_plan(context, step, start)
    if step.language:
        context.refuse_placeholders(step.command, "nothing ran")
        verdict = await asyncio.to_thread(context.policy().assess_code, step.command, step.language, step.cwd)
        # PowerShell also runs programs as a shell does, so a line of it is read both ways.
        if step.language != "pwsh" or verdict.level is not Level.ALLOWED:
            return context.plan_for(start, verdict, step.command, step.cwd, is_step=True)
    plan = await context.line_plan(start, step.command, step.cwd, is_step=not adapter.asks_itself)
    if adapter.hides_typed_input and plan.verdict.level is Level.ALLOWED and _BARE_SHELL.search(step.command):
        risk = Risk(f"starts a shell, and {adapter.title} shows no hook what is then typed into it")
        verdict = context.policy().judge(step.command, [risk])
        return replace(plan, verdict=replace(verdict, effects=plan.verdict.effects))
    return plan


async def _refuse_placeholders(context: Context, step: Step) -> None:
    """In the new text, one would take the value's place. In the old text, it would match nothing, or the wrong line."""
    table = context.host.secrets.table()
    text = step.diff if step.content is None else step.content
    if table and placeholders.known_in(table, text):
        await asyncio.to_thread(lambda: placeholders.refuse_in_edit(table, text, b"\n".join(map(_content, step.paths))))


def _content(path: str) -> bytes:
    with suppress(Refusal):
        return disk.read(path).content
    return b""


def _edit_plan(context: Context, step: Step, start: Start) -> Plan:
    targets = [judge(context, path, writes=True) for path in step.paths]
    verdicts = [target.verdict for target in targets]
    worst = max(verdicts, key=lambda verdict: list(Level).index(verdict.level))
    reasons = [reason for verdict in verdicts if verdict.level is worst.level for reason in verdict.reasons]

    paths = tuple(target.path for target in targets)

    def preview() -> Preview:
        if step.content is None:
            return Preview(diff=step.diff[:MAX_SHOWN_CHARS])
        new = step.content[:MAX_SHOWN_CHARS].encode()
        return Preview(diff=differences.unified(_content(targets[0].path), new, MAX_CARD_CHARS))

    return Plan(
        start,
        replace(worst, reasons=tuple(dict.fromkeys(reasons)), effects=effects.of_edit(*paths)),
        " ".join([step.tool, *(target.shown for target in targets)]),
        step.cwd,
        preview=preview,
        may_change=paths,
    )
