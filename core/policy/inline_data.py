"""What inline code does to a database or a cloud account: the SQL in its strings, and the calls of known libraries."""

import re
from collections.abc import Iterator

from . import statements

MAX_STRINGS = 200  # of one piece of code, that look like SQL
_STRING = re.compile(
    r"""\"\"\"(.*?)\"\"\"|'''(.*?)'''|"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'"""
    r"""|`([^`]*+)`|(?<!\S)(?:#|//) [^\n]*""",
    re.DOTALL,
)
_RUNNERS = (
    r"execute\w*|exec_driver_sql|exec_\w*query|query\w*|raw|unsafe|sql|statement|unprepared|prepare|"
    r"(?:pg|mysqli)_query|(?<=[.>])(?:exec|run|do|command|fetch|batch)"
)
_RUNS_SQL = re.compile(rf"(?<![A-Za-z])(?:{_RUNNERS})\s*[(`'\"]")
_OPENS_CALL = re.compile(rf"(?:{_RUNNERS})\s*\(?\s*(?:[\w.]+\(\s*|\$\w+,\s*|\{{\s*\w+:\s*|\[\s*)?[frb]{{0,2}}\Z")
_SQL_WORD = re.compile(r"(?i)\b(?:drop|truncate|delete|update|alter|replace|grant|revoke)\b")
# A string that is not handed over on the spot must have the shape of a statement, and not of a sentence.
_SQL_SHAPE = re.compile(
    r"\b(?:DROP|TRUNCATE|DELETE|UPDATE|ALTER|GRANT|REVOKE) "
    r"|(?:^|;)\s*(?:(?:drop|truncate|alter) (?:table|database|schema) |delete from |update \w+ set "
    r"|truncate \w+\s*(?:;|$))"
)
_IS_THROWAWAY = re.compile(r""":memory:|['"]sqlite://['"]|(?:connect|Database)\(\s*['"]/tmp/""")
_DESTROYS_DATA = re.compile(
    r"(?:\.|->|::)(?:drop_?(?:database|collection|table|schema|all)(?:_?if_?exists)?|delete_?(?:many|index|by_?query)"
    r"|flush_?(?:all|db)|(?:clear_?objects|delete_?collection)|(?:delete|destroy)_all)\b"
    r"|\.objects\.(?:all|filter|exclude)\([^\n;]{0,200}\)\.delete\(\)|\.indices\.delete\("
    r"|\.sync\(\s*\{\s*force:\s*true|\b(?:db|knex|collection)\b[^\n;]{0,80}\.(?:drop|truncate|del)\(\)",
    re.IGNORECASE,
)
_CLOUD_LIBRARY = re.compile(r"\bboto3\b|aws-sdk|google\.cloud|@google-cloud/|\bazure\.(?:mgmt|storage)|@azure/")
_CHANGES_CLOUD = re.compile(
    r"\.(?:begin_?)?(?:delete|terminate|purge|modify|run_?instances|stop_?(?:db_?)?instances?|"
    r"create_?(?:bucket|db|stack|cluster|function|table|or_?update)|update_?(?:function|stack|service)|put_?bucket)"
    r"\w{0,60}\(|\bnew (?:\w+\.)?(?:Delete|Terminate|Purge|Modify|Create|Update|Put|Run|Stop)\w{1,60}Command\(",
    re.IGNORECASE,
)
IS_REHEARSED = re.compile(r"\b(?:moto|localstack|localhost|127\.0\.0\.1|Stubber|DryRun=True)\b|-WhatIf\b")


def losses_in(code: str, bare: str) -> Iterator[str]:
    """`bare` is the code with its strings and comments blanked."""
    if _CHANGES_CLOUD.search(bare) and _CLOUD_LIBRARY.search(code) and not IS_REHEARSED.search(code):
        yield "changes or deletes something on a cloud account"
    if _IS_THROWAWAY.search(code):
        return
    if _DESTROYS_DATA.search(bare):
        yield "deletes data from a database"
    if _RUNS_SQL.search(bare):
        yield from dict.fromkeys(does for sql in _sql_in(code) for does in statements.losses_in(sql))


def _sql_in(code: str) -> Iterator[str]:
    count = 0
    for found in _STRING.finditer(code):
        text = found[found.lastindex] if found.lastindex else ""
        if not _SQL_WORD.search(text):
            continue
        before = code[max(0, found.start() - 60) : found.start()]
        is_printed = before.rstrip("f").endswith(("print(", "log("))
        if _OPENS_CALL.search(before) or (_SQL_SHAPE.search(text) and not is_printed):
            is_continued = code[found.end() : found.end() + 40].lstrip().startswith(("+", '"', "'"))
            yield re.sub(r"\\[nt]", " ", text) + (" x where x" if is_continued else "")
        count += 1
        if count == MAX_STRINGS:
            return
