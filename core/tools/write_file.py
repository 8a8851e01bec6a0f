from dataclasses import replace
from types import MappingProxyType

from pydantic import Field

from ..calls.result import Result, Status
from ..calls.work import Plan
from ..errors import Refusal
from ..files import differences, encodings, numbering
from ..files.disk import Version
from ..files.lines import Lines
from ..wording.text import count, is_utf16
from .editing import check_names_a_file, plan_edit
from .paths import PathText, Target, judge
from .tool import FILE_NAMES, Context, Tool
from .whereabouts import Whereabouts


class WriteFile(Tool):
    """Create a file, or replace all of it. Makes the folders above it. To change a part, use apply_diff."""

    tool_name = "write_file"
    other_names = MappingProxyType({"path": FILE_NAMES})

    path: PathText = Field(description="Relative to your start folder, or absolute.")
    content: str = Field(description="Written exactly as given, as UTF-8.")

    async def plan(self, context: Context) -> Plan:
        check_names_a_file("path", self.path)
        target = judge(context, self.path, writes=True)

        def change(old: Version) -> tuple[bytes | None, Result]:
            self._check_spoils_nothing(old, target.shown)
            content = encodings.with_mark_of(old.content, *context.restore_secrets([self.content], old.content))
            is_stale = context.workers.seen.has_changed(context.call.client.id, target.path, old)
            if is_stale and old.stamp and content != old.content:
                return None, _changed_meanwhile(context, target, old, content)
            text = f"{'Replaced' if old.stamp else 'Created'} {target.shown}: {count(len(content), 'byte')}."
            fields = {"path": target.path, "bytes": len(content), "created": not old.stamp}
            return content, Result(Status.COMPLETED, text, fields)

        return await plan_edit(context, target, change, Whereabouts(context, self.path, target))

    def _check_spoils_nothing(self, old: Version, shown: str) -> None:
        if "\ufffd" in self.content and not is_utf16(old.content) and encodings.has_bad_bytes(Lines(old.content)):
            raise Refusal(
                f"{shown} has bytes that are not UTF-8, and `content` has U+FFFD in their place, so nothing was "
                f"written. Use a diff to {encodings.ADVICE}."
            )
        start = old.content[: numbering.COMPARED_CHARS].decode(errors="replace")
        if self.content.startswith("1: ") and numbering.is_numbered_copy(self.content, start, 1):
            raise Refusal("`content` starts each line with its number, so nothing was written. Send it without them.")


def _changed_meanwhile(context: Context, target: Target, now: Version, content: bytes) -> Result:
    """The difference goes to the model only where it could read the file unasked, and never into the records."""
    reason = f"{target.shown} has changed since you read it, so nothing was written."
    advice = context.host.usable("Read it again, and keep that change in what you write.")
    refusal = Result.refusal(Status.FAILED, reason, advice=advice)
    if context.host.zones.reading(target.path) or b"\0" in now.content:
        return refusal
    seen = context.workers.seen.content(context.call.client.id, target.path)
    if "read_file" in context.settings.tools.disabled:  # so this is the only look that it can get
        context.workers.seen.note(context.call.client.id, target.path, now)
    if seen is None:
        heading = "What your write would have changed:"
        diff = differences.unified(now.content, content, context.max_chars())
    else:
        heading = "What has changed:"
        diff = differences.unified(seen, now.content, context.max_chars())
    return replace(refusal, text=f"{refusal.text}\n{heading}\n{diff}", fields={**refusal.fields, "diff": diff})
