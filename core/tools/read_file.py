import base64
import os
from types import MappingProxyType
from typing import Annotated, Any, BinaryIO

from pydantic import Field

from ..calls.result import Result, Status
from ..calls.work import Plan
from ..errors import Refusal
from ..files import disk, reading, seen_versions
from ..wording.text import count
from .file_work import file_work
from .paths import PathText, Target, judge
from .tool import FILE_NAMES, Context, Count, Tool, Whole
from .whereabouts import Whereabouts

MAX_IMAGE_BYTES = 5 << 20


class ReadFile(Tool):
    """Read a text file, or some of its lines. A long one comes in parts, each saying where the next starts. An image
    comes back as an image."""

    tool_name = "read_file"
    read_only = True
    other_names = MappingProxyType({"path": FILE_NAMES})

    path: PathText = Field(description="Relative to your start folder, or absolute.")
    head: Count | None = Field(None, description="Only so many lines from the start.")
    tail: Count | None = Field(None, description="Only so many lines from the end.")
    start_line: Count | None = Field(None, description="The first line, from 1.")
    end_line: Annotated[int, Field(ge=-1), Whole] | None = Field(None, description="The last line. -1 is the end.")
    show_line_numbers: bool = Field(False, description="Put its number before each line.")

    async def plan(self, context: Context) -> Plan:
        if sum(map(bool, (self.head, self.tail, self.start_line or self.end_line))) > 1:
            raise Refusal("Give only one of `head`, `tail`, and a range of `start_line` and `end_line`.")
        if self.end_line is not None and 0 <= self.end_line < (self.start_line or 1):
            raise Refusal("`end_line` is before `start_line`. Lines count from 1.")
        target, max_chars = judge(context, self.path, reads=True), context.max_chars()

        def read() -> Result:
            with disk.naming_causes("read", target.shown), disk.open_regular(target.path) as file:
                start, size = file.read(reading.SNIFFED_BYTES), os.fstat(file.fileno()).st_size
                fields = {"path": target.path, "bytes": size}
                self._note_version(context, target, file)
                if media_type := reading.image_type(start):
                    return _image(start + file.read(MAX_IMAGE_BYTES), media_type, target, fields)
                if kind := reading.binary_kind(start):
                    text = f"{target.shown} is {kind}, of {count(size, 'byte')}. It is not shown."
                    return Result(Status.COMPLETED, text, {**fields, "binary": True})
                return self._text(file, max_chars, context.call.client.max_lines, fields)

        start = file_work(context, lambda: context.workers.read(read), Whereabouts(context, self.path, target))
        return Plan(start, target.verdict, target.subject, context.workspace)

    def _note_version(self, context: Context, target: Target, file: BinaryIO) -> None:
        stamp = disk.stamp_of(target.path)
        content = (
            os.pread(file.fileno(), stamp[1], 0) if stamp and stamp[1] <= seen_versions.MAX_DIGESTED_BYTES else b""
        )
        context.workers.seen.note(context.call.client.id, target.path, disk.Version(content, stamp))

    def _text(self, file: BinaryIO, max_chars: int, max_lines: int | None, fields: dict[str, Any]) -> Result:
        total = reading.count_lines(file, at_any_cost=bool(self.tail and self.show_line_numbers))
        part = self._lines(file, max_chars, total)
        if self.show_line_numbers:  # the numbers take room too
            taken = len(str((part.first or 1) + len(part.lines))) + 2
            chars = sum(map(len, part.lines))
            share = chars / max(chars + taken * len(part.lines), 1)
            part = self._lines(file, max(int(max_chars * share), 1), total)
        if max_lines and len(part.lines) > max_lines:
            kept = part.lines[-max_lines:] if self.tail else part.lines[:max_lines]
            part = self._lines(file, sum(map(len, kept)), total)
        if not part.lines and (self.start_line or 1) > 1:
            end = f", which has {count(total, 'line')}" if total is not None else ""
            raise Refusal(f"`start_line` is {self.start_line}, past the end of the file{end}.")
        numbered = (f"{number}: {line}" for number, line in enumerate(part.lines, part.first or 1))
        content = "".join(numbered if self.show_line_numbers else part.lines)
        last = part.first and part.first + len(part.lines) - 1
        fields |= {"content": content, "startLine": part.first, "endLine": last, "totalLines": total}
        fields["truncated"] = part.is_cut
        if not part.is_cut:
            return Result(Status.COMPLETED, content or "[The file is empty.]", fields)
        if self.tail or last is None:
            advice = "Only this much of the end fits. Read earlier lines with start_line and end_line."
        else:
            advice = f"Lines {part.first}-{last} of {total}." if total else f"Lines {part.first}-{last}."
            if not content.endswith("\n"):
                advice += f" Line {last} is too long and was cut; a command can read it."
            if last != total:
                fields["nextLine"] = last + 1
                advice += f" Go on with start_line {last + 1}."
        return Result(Status.COMPLETED, content.removesuffix("\n") + f"\n[{advice}]", fields)

    def _lines(self, file: BinaryIO, max_chars: int, total: int | None) -> reading.Lines:
        if self.tail:
            return reading.last_lines(file, self.tail, max_chars, total)
        last = self.head or (None if self.end_line == -1 else self.end_line)
        return reading.from_line(file, self.start_line or 1, last, max_chars)


def _image(data: bytes, media_type: str, target: Target, fields: dict[str, Any]) -> Result:
    if len(data) > MAX_IMAGE_BYTES:
        raise Refusal(f"{target.shown} is over the limit of {MAX_IMAGE_BYTES >> 20} MB for an image. Scale it down.")
    image = {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": media_type}
    text = f"{target.shown}: {media_type}, {count(len(data), 'byte')}."
    return Result(Status.COMPLETED, text, {**fields, "mimeType": media_type}, attachments=(image,))
