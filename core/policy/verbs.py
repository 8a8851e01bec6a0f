"""The general rule: a plain verb of destruction where a subcommand stands, in any tool."""

import re

from .invocation import MAX_OPERANDS, Invocation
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
# What follows one of these is the name of what it acts on.
_TAKE_A_NAME = word_set(
    "capture send run start open attach checkout switch merge rebase resume focus select use cd enter edit update set "
    "rename comment note tag assign claim close reopen done finish review spawn launch tail follow peek read cat path "
    "build compile format fetch pull clone sync commit track work join"
)
_HAVE_LONG_NAMES = word_set("branch ticket issue story pr mr worktree session feature change spec topic")
_LINKS = word_set("dep deps dependency label labels assignee reviewer watcher")  # to remove one loses no data
_NAMING_OPTIONS = word_set(
    "-b --branch --base --head --ref --name --title --id --ticket --issue --label --tag --session --worktree --slug "
    "-m --message --grep --filter --search --query --pattern"
)
_SWITCHES = word_set("-f -y -q -v --force --yes --quiet --verbose --debug --json --no-input --non-interactive --all")
_CHANGE_LIVE = word_set("deploy redeploy promote rollback publish release apply restore migrate stop restart scale")
_LIVE = re.compile(r"(?i)(?:--?|--[\w-]+=)?(?:prod|production|live)")
_TICKET = re.compile(r"[A-Za-z]+-\d+-.*")
_SUBCOMMAND = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_:]+[A-Za-z0-9]+)*")
_PART = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_OPTIONS = re.compile(r"--(delete|destroy|purge|drop|wipe|nuke|erase)(-all|-data|-everything)?")


def risk_of(invocation: Invocation, *, only_grave: bool, is_unknown: bool) -> Risk | None:
    """`is_unknown` for an installed program that has no entry."""
    verbs, words = _GRAVE if only_grave else _PLAIN, 0
    for number, operand in enumerate(invocation.operands[:MAX_OPERANDS]):
        if not _SUBCOMMAND.fullmatch(operand.word):
            if operand.may_be_value:
                continue
            break
        parts = _parts(operand.word)
        if _is_a_name(invocation, number):
            continue
        if parts[0] in _READS or (parts[-1] in _READS and parts[0] not in verbs):
            if not operand.may_be_value:
                return None
        elif (verb := _verb_in(operand.word, verbs)) and not (operand.may_be_value and words > 1 and parts[1:]):
            return _risk(verb, *(one.word for one in invocation.operands[number + 1 :]))
        elif operand.word in _CHANGE_LIVE and is_unknown and any(map(_LIVE.fullmatch, invocation.arguments)):
            return Risk(f"says `{operand.word}` of something live", targets=(*invocation.arguments,))
        if (words := words + (not operand.may_be_value)) >= MAX_WORDS:
            break
    for name, value in invocation.given:
        if (found := _OPTIONS.fullmatch(name)) and found[1] in verbs and value != "false":
            return _risk(found[1], *(one.word for one in invocation.operands))
    return None


def _is_a_name(invocation: Invocation, number: int) -> bool:
    """Whether an operand names a branch, a ticket or the like, in which a verb is no order."""
    operand = invocation.operands[number]
    option = invocation.arguments[operand.place - 1] if operand.may_be_value else ""
    if option in _NAMING_OPTIONS or _TICKET.fullmatch(operand.word):
        return True
    before = [one.word for one in invocation.operands[:number] if not one.may_be_value]
    if not before:
        return False
    if operand.word in ("remove", "rm"):
        return before[-1] in _LINKS
    pieces = re.split("[-_]", operand.word)
    if len(pieces) == 1 or ":" in operand.word:
        return False
    if option and option not in _SWITCHES:
        return True
    if before[-1] in ("run", "start"):  # as in `acme run purge-queues`, which names a task
        return not _verb_in(operand.word, _GRAVE | {"delete", "truncate", "reset"})
    if not _TAKE_A_NAME.isdisjoint(before[:1] + before[-1:]):
        return True
    return before[-1] in _HAVE_LONG_NAMES and len(pieces) > 2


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
