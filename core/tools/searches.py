"""`search_files` and `search_code`, which differ only in what they look at."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StringConstraints

from ..calls.result import Result, Status
from ..calls.work import Plan
from ..errors import Refusal
from ..files import disk
from ..files.finders import MAX_SEARCHED_BYTES, SHOWN_LINE_CHARS, Finder, Match, Query, in_order
from ..files.searching import Wanted, endings, first_matches, first_names, glob_filter
from ..files.surroundings import lines_around
from ..policy.verdict import Level
from ..wording.text import count, shorten
from .file_work import file_work
from .paths import PathText, judge
from .tool import FILE_NAMES, FOLDER_NAMES, Context, Text, Tool, Whole
from .whereabouts import Whereabouts

MAX_RESULTS = 2000
MAX_CONTEXT_LINES = 50
_LIKE_REGEX = re.compile(r"\.[*+]|\\[bdsw.()\[\]|]|\S\|\S|^\^|\$$|\[\^?\w-\w|\(\?")
MAX_NAMED_SKIPPED_FILES = 10
Pattern = Annotated[Text, StringConstraints(max_length=4096)]
Results = Annotated[int, Field(ge=1), Whole]


class _Search(Tool):
    read_only = True
    other_names = MappingProxyType(
        {"path": (*FILE_NAMES, *FOLDER_NAMES), "query": ("pattern",), "mode": ("output_mode",)}
    )
    found_key: ClassVar[str]

    query: Pattern
    path: PathText = Field(".", description="Where to look, relative to your start folder.")
    case_sensitive: bool = False
    max_results: Results

    @abstractmethod
    def _find(self, finder: Finder, may_read: Wanted, prefix: str, most: int) -> list[tuple[str, Any]]:
        """Each result as a line of text, and for the fields."""

    def _key(self) -> str:
        return self.found_key

    def _notes(self, found: list[tuple[str, Any]]) -> list[str]:
        return []

    async def plan(self, context: Context) -> Plan:
        target, host = judge(context, self.path, reads=True), context.host
        zones, bounds, max_chars = host.zones, host.bounds and host.bounds.as_on_disk(), context.max_chars()

        def inside(path: str) -> str:
            return bounds.inside(path) if bounds else path

        def search() -> Result:
            with disk.naming_causes("search", target.shown):
                folder, only = (target.path, None) if os.path.isdir(target.path) else os.path.split(target.path)
                if only:  # opened just to get the cause, if it cannot be read
                    disk.open_regular(target.path).close()
                else:
                    os.scandir(folder).close()

                def may_read(name: str) -> bool:
                    path = os.path.join(folder, name)
                    risk = (bounds and bounds.reading(path)) or zones.reading(inside(path))
                    return not risk or (target.is_secret and risk.level is not Level.BLOCKED)  # it was approved

                shown = context.show(inside(folder))
                prefix = "" if shown == "." else os.path.join(shown, "")
                most = min(self.max_results, MAX_RESULTS)
                finder = Finder(folder, only, host.helper_environment)
                found = self._find(finder, may_read, prefix, most + 1)
            too_large = [prefix + name for name in sorted(finder.too_large, key=in_order)]
            return self._result(found, too_large, most, max_chars).with_notes(*self._notes(found))

        subject = f"{target.subject} for {shorten(self.query, 200)!r}"
        start = file_work(context, lambda: context.workers.search(search), Whereabouts(context, self.path, target))
        return Plan(start, target.verdict, subject, context.workspace)

    def _result(self, found: list[tuple[str, Any]], too_large: list[str], most: int, max_chars: int) -> Result:
        shown = []
        for line, fields in found[:most]:
            if (max_chars := max_chars - len(line) - 1) < 0:
                break
            shown.append((line, fields))
        lines = [line for line, _ in shown]
        if is_cut := len(shown) < len(found):
            more = ", or raise max_results" if len(shown) == most < MAX_RESULTS else ""
            lines.append(
                f"[The first {count(len(shown), 'result')}. For the rest, narrow the query or the path{more}.]"
            )
        elif not found:
            lines.append("[Nothing was found. Ignored files, and those that may hold secrets, are not searched.]")
        fields = {self._key(): [fields for _, fields in shown], "truncated": is_cut}
        if named := too_large[:MAX_NAMED_SKIPPED_FILES]:
            fields |= {"skippedFiles": named, "skippedCount": len(too_large)}
            rest = f" and {len(too_large) - len(named):,} more" if too_large != named else ""
            why = f"Skipped for being over {MAX_SEARCHED_BYTES >> 20} MB"
            lines.append(f"[{why}: {', '.join(named)}{rest}. Use a command, such as grep.]")
        return Result(Status.COMPLETED, "\n".join(lines), fields)


class SearchFiles(_Search):
    """Find files by name, or with no query list them. Leaves out ignored files and those that may hold secrets."""

    tool_name = "search_files"
    found_key = "files"

    query: Pattern = Field("*", description="Part of a path, or a glob such as `*.py` or `src/**/*.{ts,tsx}`.")
    match: Literal["auto", "substring", "glob"] = Field("auto", description="`auto`: a glob if it has *, ?, [ or {.")
    max_results: Results = Field(200, description=f"At most {MAX_RESULTS} are given.")

    def _find(self, finder: Finder, may_read: Wanted, prefix: str, most: int) -> list[tuple[str, Any]]:
        fold = str if self.case_sensitive else str.casefold
        part = fold(self.query)
        tests: list[Wanted] = []
        if self.match != "glob":
            tests.append(lambda name: part in fold(name))  # also under `auto`, for names like `[id].tsx`
        if self.match == "glob" or (self.match == "auto" and set(self.query) & set("*?[{")):
            tests.append(glob_filter("query", self.query, self.case_sensitive) if self.query != "*" else bool)
        listed = finder.names(endings(self.query) if self.match != "substring" and "*" in self.query else ())
        names = first_names(listed, tests, may_read, most)
        return [(prefix + name, prefix + name) for name in names]


class SearchCode(_Search):
    """Find lines in files, as path:line:text. Leaves out ignored and binary files, and those that may hold secrets."""

    tool_name = "search_code"
    found_key = "matches"

    query: Pattern = Field(min_length=1, description="Text within one line, or a regular expression.")
    include: Pattern | None = Field(None, description="Only files that fit this glob, such as `*.py`.")
    match: Literal["substring", "regex"] = "substring"
    context: Annotated[int, Field(ge=0, le=MAX_CONTEXT_LINES), Whole] = Field(0, description="Lines before and after.")
    mode: Literal["lines", "files", "count"] = Field("lines", description="files: only names. count: lines per file.")
    max_results: Results = Field(100, description=f"At most {MAX_RESULTS} are given.")

    def _find(self, finder: Finder, may_read: Wanted, prefix: str, most: int) -> list[tuple[str, Any]]:
        if "\n" in self.query:
            raise Refusal("`query` has a line break, and lines are searched one by one. Search for one of them.")
        included = glob_filter("include", self.include, False) if self.include else bool
        query = Query(self.query, self.match == "regex", self.case_sensitive, endings(self.include or ""))

        def is_wanted(name: str) -> bool:
            return included(name) and may_read(name)

        if self.mode != "lines":
            counts = finder.counts(query, cache(is_wanted))
            names = [(prefix + name, counts[name]) for name in sorted(counts, key=in_order)[:most]]
            return [
                (name, name) if self.mode == "files" else (f"{name}:{n}", {"path": name, "count": n})
                for name, n in names
            ]
        by_file = groupby(first_matches(finder, query, is_wanted, most), lambda match: match.name)
        return [result for name, hits in by_file for result in self._lines(finder, query, [*hits], prefix + name)]

    def _lines(self, finder: Finder, query: Query, hits: list[Match], path: str) -> Iterator[tuple[str, Any]]:
        """Those of one file, as grep prints them. A line that lies between two hits is in the text once."""
        numbers, around, pattern = {hit.line for hit in hits}, {}, None
        if self.context or any(len(hit.text) >= SHOWN_LINE_CHARS for hit in hits):
            with suppress(Refusal):  # a pattern that only ripgrep knows
                pattern = query.compiled()
            around = lines_around(finder.text_of(hits[0].name), numbers, self.context, pattern)
        last = 0
        for _, line, text in hits:
            around.setdefault(line, text)
            fields: dict[str, Any] = {"path": path, "line": line, "text": around[line]}
            near = [n for n in range(line - self.context, line + self.context + 1) if n in around]
            if self.context:
                fields |= {
                    "before": [around[n] for n in near if n < line],
                    "after": [around[n] for n in near if n > line],
                }
            following = min((n for n in near if n > line and n in numbers), default=near[-1] + 1)
            shown = [n for n in near if last < n < following]
            gap = ["--"] if self.context and last and shown[0] > last + 1 else []
            yield (
                "\n".join(
                    [*gap, *(f"{path}:{n}:{around[n]}" if n == line else f"{path}-{n}-{around[n]}" for n in shown)]
                ),
                fields,
            )
            last = shown[-1]

    def _key(self) -> str:
        return {"lines": self.found_key, "files": "files", "count": "counts"}[self.mode]

    def _notes(self, found: list[tuple[str, Any]]) -> list[str]:
        if found or self.match == "regex" or not _LIKE_REGEX.search(self.query):
            return []
        return ['`query` looks like a regex, and was searched as plain text. Give match "regex".']
