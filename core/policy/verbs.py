"""The general rule: a plain verb of destruction where a subcommand stands, in any tool."""

import re

from .invocation import Invocation
from .reading.parts import word_set
from .verdict import Risk

MAX_WORDS = 5  # of a subcommand
_GRAVE = word_set("destroy purge drop wipe nuke teardown obliterate")
_PLAIN = _GRAVE | word_set(
    "delete del reset remove rm rmi erase truncate terminate prune flush flushall revoke uninstall deprovision "
    "deregister unregister decommission expunge shred unpublish undeploy"
)
_READS = word_set(
    "get list ls describe show view search find query grep help man status log logs history diff plan explain inspect "
    "check test tests lint completion wait watch new generate gen make create add install init can docs info print say"
)
_SUBCOMMAND = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_:]+[A-Za-z0-9]+)*")
_PART = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_OPTIONS = re.compile(r"--(delete|destroy|purge|drop|wipe|nuke|erase)(-all|-data|-everything)?")


def risk_of(invocation: Invocation, *, only_grave: bool) -> Risk | None:
    verbs, words = _GRAVE if only_grave else _PLAIN, 0
    for number, operand in enumerate(invocation.operands):
        if not _SUBCOMMAND.fullmatch(operand.word):
            if operand.may_be_value:
                continue
            break
        parts = _parts(operand.word)
        if parts[0] in _READS or (parts[-1] in _READS and parts[0] not in verbs):
            if not operand.may_be_value:
                return None
        elif (verb := _verb_in(operand.word, verbs)) and not (operand.may_be_value and words > 1 and parts[1:]):
            return _risk(verb, *(one.word for one in invocation.operands[number + 1 :]))
        if (words := words + (not operand.may_be_value)) >= MAX_WORDS:
            break
    for name, value in invocation.given:
        if (found := _OPTIONS.fullmatch(name)) and found[1] in verbs and value != "false":
            return _risk(found[1], *(one.word for one in invocation.operands))
    return None


def risk_of_task(name: str) -> Risk | None:
    """A project's task, such as `db:drop`, whose commands cannot be read."""
    is_on_data = _SUBCOMMAND.fullmatch(name) and {"db", "database", "prod", "production"} & {*_parts(name)}
    verb = _SUBCOMMAND.fullmatch(name) and _verb_in(name, _PLAIN if is_on_data else _GRAVE)
    return _risk(verb) if verb else None


def is_verb(word: str) -> bool:
    return word in _PLAIN


def starts_subcommand(word: str) -> bool:
    """Unlike a program's name. `reset-password` may well be a test's, but `delete-cluster` and `db:drop` are not."""
    return is_verb(word) or bool(_SUBCOMMAND.fullmatch(word) and _verb_in(word, _GRAVE | {"delete"}))


def _parts(word: str) -> list[str]:
    return [part.lower() for part in _PART.findall(word)]


def _verb_in(word: str, verbs: frozenset[str]) -> str | None:
    """At either end of it, or of a part between colons; or after `batch`, `bulk` or `force`."""
    for parts in map(_parts, filter(None, word.split(":"))):
        first = parts[1] if len(parts) > 1 and parts[0] in ("batch", "bulk", "force", "admin") else parts[0]
        if verb := next((part for part in (first, parts[-1]) if part in verbs), None):
            return verb
    return None


def _risk(verb: str, *targets: str) -> Risk:
    return Risk(f"says `{verb}`, so it may destroy something that cannot be brought back", targets=targets)
