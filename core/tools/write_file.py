from types import MappingProxyType

from pydantic import Field

from ..calls.result import Result, Status
from ..calls.work import Plan
from ..errors import Refusal
from ..files import encodings, numbering
from ..files.disk import Version
from ..files.lines import Lines
from ..wording.text import count, is_utf16
from .editing import check_names_a_file, plan_edit
from .paths import PathText, judge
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

        def change(old: Version) -> tuple[bytes, Result]:
            self._check_spoils_nothing(old, target.shown)
            content = encodings.with_mark_of(old.content, *context.restore_secrets([self.content], old.content))
            text = f"{'Replaced' if old.stamp else 'Created'} {target.shown}: {count(len(content), 'byte')}."
            fields = {"path": target.path, "bytes": len(content), "created": not old.stamp}
            result = Result(Status.COMPLETED, text, fields)
            if content != old.content and context.workers.seen.has_changed(context.call.client.id, target.path, old):
                undo = f"`shellgate undo {context.call.id}`"
                result = result.with_notes(
                    f"{target.shown} had changed since you read it, and that change is now overwritten. "
                    f"The person can bring it back with {undo}."
                )
            return content, result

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
