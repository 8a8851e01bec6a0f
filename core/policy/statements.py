"""SQL, and the code of MongoDB and Cypher: which statements destroy data. Strings and comments are no statements."""

import re
from collections.abc import Iterator

_NOT_CODE = re.compile(r"""'(?:[^'\\]|\\.)*+'|"[^"]*+"|`[^`]*+`|--(?:\s[^\n]*|$)|/\*(?!!).*?\*/""", re.DOTALL)
_THINGS = (
    "table|database|schema|keyspace|index|view|materialized|sequence|type|function|procedure|trigger|extension|"
    "role|user|owned|tablespace|subscription|publication|policy|constraint|measurement|series|stage|warehouse|foreign|"
    "server|event|domain|rule|catalog|dictionary|login|partition|package|share|pipe|stream|task|external|temporary"
)
_RISKS = {
    rf"^drop (?:{_THINGS})\b": "drops part of a database, with its data",
    r"^truncate\b": "empties a table",
    r"(?:^|[()] ?|^explain analyze )delete (?:\w+ )?from\b": "deletes rows from a database",
    r"^delete (?:[\w.]+(?: where\b|$)|top\b|[\w, ]+ from\b)|^merge\b.*\bthen delete\b": "deletes rows from a database",
    r"^(?:insert overwrite|restore database|flashback)\b": "replaces part of a database, with its data",
    r"^(?:kill (?:query |connection )?\d|set (?:global|persist)\b)": "stops a query, or changes how a database runs",
    r"\bdetach delete\b|^match\b.*\bdelete\b": "deletes nodes from a database",
    r"^update\b(?!.*\bwhere\b(?! (?:1 ?= ?1|true)$)).*\bset\b": "overwrites every row of a table",
    r"^alter table\b.*\b(?:drop (?!not null|default)|truncate |delete where)": "drops part of a table, with its data",
    r"^create or replace (?:table|database|schema)\b": "replaces part of a database, with its data",
    r"^(?:grant|revoke|alter (?:user|role|system))\b": "changes who may use a database, or how it runs",
    r"^(?:shutdown|reset (?:master|binary|slave|replica)|purge (?:binary|master))\b": "stops or resets a database",
    r"\.drop(?:database|collection|index(?:es)?|user|all\w+)? ?\(": "drops part of a database, with its data",
    r"\.(?:delete(?:many|one)|remove|findoneanddelete) ?\(|\.updatemany ?\( ?\{ ?\}": "deletes or overwrites documents",
}
_PATTERNS = {re.compile(pattern): does for pattern, does in _RISKS.items()}
MAX_STATEMENT_CHARS = 2000  # its start is searched


def losses_in(code: str) -> Iterator[str]:
    bare = _NOT_CODE.sub(lambda found: " " if found[0][0] in "-/" else "x", code).lower()
    for statement in re.split(r";|^\s*(?:go\s*$|[\\.]\w.*)|\bbegin\b", bare, flags=re.MULTILINE):
        if start := " ".join(statement[:MAX_STATEMENT_CHARS].split()):
            start += " where x" * ("where" in statement[MAX_STATEMENT_CHARS:])
            yield from (does for pattern, does in _PATTERNS.items() if pattern.search(start))
