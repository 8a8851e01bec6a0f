from dataclasses import replace
from types import MappingProxyType
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from ..calls.result import Result, Status
from ..calls.work import Plan
from ..errors import Refusal
from ..files import differences
from ..files.disk import Version
from ..files.matching import EXACT
from ..files.patching import BY_NUMBER, Diff, Missed, Placed, patch
from ..files.reading import binary_kind
from ..wording.text import count
from .editing import check_names_a_file, plan_edit
from .paths import PathText, Target, judge
from .tool import FILE_NAMES, Context, Tool, Whole
from .whereabouts import Whereabouts

MAX_DIFFS = 200
MAX_SHOWN_DIFF_CHARS = 8000  # after an inexact match
MAX_NEAREST_TEXTS = 5  # in the text; the fields have them all
_HOW = {
    "exact": "matched exactly",
    "trimmed": "matched ignoring whitespace at the ends of lines",
    "part-of-line": "matched as part of a line",
    "loose": "matched ignoring whitespace and the form of quotes",
    "similar": "matched at its startLine; lines that differ in the file were left as they are",
    "line-numbers": "placed by its line numbers",
}


class OneDiff(BaseModel):
    model_config = Tool.model_config

    search: str | None = Field(None, description="The text as it is. Empty: the line numbers say what to replace.")
    replace: str | None = Field(None, description="The text as it should be. Empty deletes.")
    start_line: Annotated[int, Field(ge=0), Whole] | None = Field(
        None, alias="startLine", description="From 1. Picks among several matches."
    )
    end_line: Annotated[int, Field(ge=-1), Whole] | None = Field(None, alias="endLine", description="-1 is the end.")
    replace_all: bool | None = Field(None, alias="replaceAll", description="Every match, not just one.")
    description: str | None = None
    original_content: str | None = Field(None, alias="originalContent", description="Another name for `search`.")
    new_content: str | None = Field(None, alias="newContent", description="Another name for `replace`.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> "OneDiff":
        if self.replace is None and self.new_content is None:
            raise ValueError("it needs `replace`, which may be empty")
        if len({self.search, self.original_content} - {None}) > 1 or len({self.replace, self.new_content} - {None}) > 1:
            raise ValueError("it has two different texts under the two names of one argument")
        return self

    def plain(self) -> Diff:
        search, replace = self.search or self.original_content or "", self.replace or self.new_content or ""
        return Diff(search, replace, self.start_line, self.end_line, bool(self.replace_all))


class ApplyDiff(Tool):
    """Change parts of a file by search and replace. Each search is looked for in the file as it was before this call,
    so line numbers need no adjusting. Only lines that differ between search and replace change. Wrong indentation is
    tolerated. If one diff fails, nothing is written and the nearest text is shown."""

    tool_name = "apply_diff"
    other_names = MappingProxyType({"filePath": FILE_NAMES})

    file_path: PathText = Field(alias="filePath", description="Relative to your start folder, or absolute.")
    diffs: list[OneDiff] = Field(
        min_length=1,
        max_length=MAX_DIFFS,
        description="Each has `search`, `replace`, and at will `startLine`, `endLine`, `replaceAll`.",
    )
    description: str | None = Field(None, description="What the change is for.")
    partial_success: bool = Field(
        False, alias="partialSuccess", description="Write those that match, even if some fail."
    )
    dry_run: bool = Field(False, alias="dryRun", description="Show the change, and write nothing.")

    async def plan(self, context: Context) -> Plan:
        check_names_a_file("filePath", self.file_path)
        target = judge(context, self.file_path, reads=True, writes=not self.dry_run)
        where = Whereabouts(context, self.file_path, target)
        plan = await plan_edit(context, target, lambda old: self._change(old, target, context), where)
        return replace(plan, may_change=None) if self.dry_run else plan

    def _change(self, old: Version, target: Target, context: Context) -> tuple[bytes | None, Result]:
        diffs, max_chars = [diff.plain() for diff in self.diffs], context.max_chars()
        texts = iter(
            context.restore_secrets([text for diff in diffs for text in (diff.search, diff.replace)], old.content)
        )
        diffs = [diff._replace(search=next(texts), replace=next(texts)) for diff in diffs]
        if kind := binary_kind(old.content):
            raise Refusal(f"{target.shown} is {kind}, so it was not edited.")
        if not old.stamp and all(diff.search for diff in diffs):
            raise Refusal(f"{target.shown} does not exist. Check `filePath`. Or create it with write_file.")
        content, outcomes = patch(old.content, diffs)
        misses = [f"Diff {n} failed: {one.why}." for n, one in enumerate(outcomes, 1) if isinstance(one, Missed)]
        applied = 0 if misses and not self.partial_success else len(outcomes) - len(misses)
        fields: dict[str, Any] = {
            "path": target.path,
            "applied": applied,
            "dryRun": self.dry_run,
            "diffs": list(map(_facts, outcomes)),
        }
        if misses:
            fields["reasons"] = misses
        report = _report(outcomes)
        if not applied:
            return None, Result(Status.FAILED, f"{target.shown} was not changed.\n{report}", fields)
        share = f"{applied} of {count(len(outcomes), 'diff')}"
        if self.dry_run:
            fields["diff"] = differences.unified(old.content, content, max_chars)
            text = f"Dry run: {share} would apply to {target.shown}.\n{report}\n{fields['diff']}"
            return None, Result(Status.COMPLETED, text, fields)
        by_number = not all(diff.search for diff in diffs)
        is_stale = by_number and context.workers.seen.has_changed(context.call.client.id, target.path, old)
        if is_stale or any(map(_is_inexact, outcomes)):
            fields["diff"] = differences.unified(old.content, content, min(max_chars, MAX_SHOWN_DIFF_CHARS))
            report += f"\n{fields['diff']}"
        result = Result(Status.COMPLETED, f"Applied {share} to {target.shown}.\n{report}", fields)
        moved = f"{target.shown} had changed since you read it, so its lines may have moved. Check the diff."
        return content, result.with_notes(*[moved] * is_stale)


def _is_inexact(outcome: Placed | Missed) -> bool:
    if isinstance(outcome, Missed):
        return False
    return outcome.had_numbers or any(place.hit.how not in (EXACT, BY_NUMBER) for place in outcome.all)


def _facts(outcome: Placed | Missed) -> dict[str, Any]:
    if isinstance(outcome, Missed):
        return {"matched": False, "reason": outcome.why, "nearest": outcome.nearest or None}
    hit = outcome.hit
    where = {"startLine": hit.line + 1, "endLine": hit.line + hit.lines}
    if outcome.others:
        where["replaced"] = len(outcome.all)
    return {"matched": True, **where, "how": hit.how, "similarity": round(hit.similarity / 100, 3)}


def _report(outcomes: list[Placed | Missed]) -> str:
    lines, shown = [], 0
    for number, one in enumerate(outcomes, 1):
        if isinstance(one, Missed):
            nearest = "."
            if one.nearest and shown < MAX_NEAREST_TEXTS:
                nearest = f":\n{one.nearest}"
                shown += 1
            lines.append(f"Diff {number} failed: {one.why}{nearest}")
        else:
            hit = one.hit
            where = f"lines {hit.line + 1}-{hit.line + hit.lines}" if hit.lines > 1 else f"line {hit.line + 1}"
            if one.others:
                where = f"{len(one.all)} places, from line {hit.line + 1} to line {one.others[-1].hit.line + 1}"
            numbers = ", without its line numbers" if one.had_numbers else ""
            lines.append(f"Diff {number}: {where}, {_HOW[hit.how]}{numbers}.")
    return "\n".join(lines)
