"""A call to a mounted server's tool. Its arguments may be a file's body, so they are on the card and in no record."""

import json
from typing import TYPE_CHECKING

from ..calls.work import MAX_CARD_CHARS, Errand, Plan, Preview, Work
from ..errors import Refusal
from ..mounts.table import SEPARATOR
from ..wording.text import count, shorten
from .tool import Context

if TYPE_CHECKING:
    from ..mounts.mount import Mount


async def plan_mounted(context: Context, mount: "Mount") -> Plan:
    call, seconds = context.call, mount.settings.tool_timeout_ms / 1000
    name = call.tool_name.removeprefix(mount.id + SEPARATOR)

    await context.mounts.until_started(mount, call.within_deadline(seconds))
    if mount.is_removed:  # the settings have changed meanwhile
        if successor := context.mounts.owner(call.tool_name):
            return await plan_mounted(context, successor)
        raise Refusal(f"There is no tool {shorten(call.tool_name, 80)!r}: its server was taken out of the settings.")
    if mount.state != "ready":
        raise Refusal(mount.why_down())
    if not (tool := mount.tools.get(name)):
        raise Refusal(f"The server {mount.id} has no tool {shorten(name, 80)!r}. It has: {', '.join(mount.tools)}.")

    if context.host.secrets.is_on:
        context.refuse_placeholders(json.dumps(call.arguments), "nothing was sent")

    async def start() -> Work:
        answer = mount.call(name, call.arguments, call.within_deadline(seconds))
        meanwhile = f'{mount.id} is still at it. Call wait_for_call with callId "{call.id}".'
        return Errand(answer, context.host.usable(meanwhile))

    def preview() -> Preview:
        arguments = json.dumps(call.arguments, indent=2, ensure_ascii=False)
        if (excess := len(arguments) - MAX_CARD_CHARS) > 0:
            arguments = f"{arguments[:MAX_CARD_CHARS]}\n… and {count(excess, 'character')}, too much to show"
        return Preview(arguments=arguments)

    hints = tool.get("annotations") or {}
    is_harmless = hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False
    verdict = context.policy().assess_tool(call.tool_name, is_harmless)
    is_typed = bool(tool.get("outputSchema"))
    return Plan(
        start,
        verdict,
        call.tool_name,
        context.workspace,
        preview=preview,
        has_output_schema=is_typed,
        may_change=None if hints.get("readOnlyHint") is True else (),
    )
