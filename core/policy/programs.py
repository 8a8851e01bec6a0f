"""Programs that harm files, the disk or the gate. Those that reach a service are data: see `rulebook`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import adapters
from .files import COPIERS_VALUED
from .reading.nested_commands import find_roots, found_by
from .reading.options import Options
from .reading.parts import UNKNOWN, UNKNOWN_NAME, Run
from .reading.shell_state import join
from .reading.wrappers import RAISE_PRIVILEGES
from .verdict import Level, Reach, Removal, Risk
from .zones import Zones

BULK_FILES = 20


class Rule(NamedTuple):
    programs: str
    does: str
    words: str = ""  # its subcommands, as a pattern; empty for any use of the program
    needs: str = ""  # any one of these options
    unless: str = "--help --dry-run"
    level: Level = Level.ASKS
    reach: Reach = Reach.BEYOND


_LOOSENS = "would loosen shellgate's gate, which only a person may do"
_AGENT_CLIENTS = " ".join(adapters.PROGRAMS)
RULES = (
    Rule("mkfs mke2fs mkswap mkdosfs mkntfs newfs", "makes a file system", level=Level.BLOCKED),
    Rule("diskutil", "erases a disk", "erase.*|zeroDisk|partitionDisk", level=Level.BLOCKED),
    Rule(
        "fdisk sfdisk gdisk sgdisk parted",
        "changes a disk's partitions",
        "/dev/.*",
        unless="-l --list",
        level=Level.BLOCKED,
    ),
    Rule(
        "shellgate",
        _LOOSENS,
        "approve|attach|token|pair|connect|uninstall|undo|config set|pause|resume|tell|rename",
        unless="",
        level=Level.BLOCKED,
    ),
    Rule("shellgate", "ends every shell of the workspace", "restart"),
    Rule("shellgate", "ends every shell of the workspace", "stop", unless="--all --help --dry-run"),
    Rule("shellgate", "ends every shell of every workspace", "stop", needs="--all"),
    Rule("shellgate", "changes an agent client's settings", "install|setup"),
    Rule(_AGENT_CLIENTS, "changes an agent client's settings", "(mcp|config) (add.*|remove|set)"),
    Rule(
        _AGENT_CLIENTS,
        "changes an agent client's plugins, which can bring hooks and servers",
        "(plugins?|extensions?) (marketplace add|add|i|install|link|init|new|enable|disable|update)",
    ),
    Rule("code cursor", "changes an agent client's settings", needs="--add-mcp"),
    Rule(" ".join(RAISE_PRIVILEGES), "raises privileges", unless="", reach=Reach.MACHINE),
    Rule(
        "rsync",
        "removes files in bulk",
        needs="--delete --delete-after --delete-before --delete-excluded --del",
        unless="-n --dry-run --help",
        reach=Reach.HERE,
    ),
    Rule(
        "chmod chown chgrp setfacl chattr",
        "changes mode or owner recursively",
        needs="-R --recursive",
        reach=Reach.HERE,
    ),
    Rule("chmod", "lets a program run with its owner's privileges", "[ugoa]*[+=][rwx]*s.*|0?[2-7][0-7]{3}"),
    Rule("shred", "destroys files for good"),
    Rule("crontab", "changes scheduled jobs outside the workspace", unless="-l --help"),
    Rule("shutdown reboot halt poweroff", "stops the machine"),
)
_BY_PROGRAM: dict[str, list[Rule]] = {}
for _rule in RULES:
    for _program in _rule.programs.split():
        _BY_PROGRAM.setdefault(_program, []).append(_rule)
_COMMON_VALUED = "-n -w -C --workspace --prefix --namespace --context --filter --profile --region --manifest-path"
_ON_FILES = ("rsync", "chmod", "chown", "chgrp", "setfacl", "chattr", "shred")
_FIND_FILTERS = re.compile(r"-(i?(name|path|regex|wholename)|[acm](time|min)|newer|size|empty|user|perm)")


def risks_of(run: Run, zones: Zones) -> Iterator[Risk]:
    program = _family(run.program)
    if UNKNOWN in program or "*" in program or "?" in program or ("[" in program and "]" in program):
        yield Risk(UNKNOWN_NAME, reach=Reach.UNKNOWN)
    if program == "shellgate" and UNKNOWN in "".join(run.words[1:2]):
        yield Risk(f"might do what {_LOOSENS}", Level.BLOCKED)
    if rules := _BY_PROGRAM.get(program):
        options = Options(run.words[1:], "" if program == "fdisk" else COPIERS_VALUED.get(program, _COMMON_VALUED))
        words = " ".join(word for word in options.operands if not word.startswith("+") or program == "chmod")
        for rule in rules:
            matches = not rule.words or re.match(f"(?:{rule.words})(?: |$)", words)
            if matches and (not rule.needs or options.has(rule.needs)) and not options.has(rule.unless):
                yield Risk(
                    rule.does, rule.level, reach=rule.reach, targets=(*options.operands,) * (program in _ON_FILES)
                )
    if special := _SPECIAL.get(program):
        yield from special(run, zones)


def _family(program: str) -> str:
    """Without the variant, as in `mkfs.ext4`, or the version, as in `shellgate@latest`."""
    if program.startswith(("mkfs.", "newfs_", "shellgate.")):
        return program.replace("_", ".").partition(".")[0]
    return program.partition("@")[0]


def _removal(run: Run, zones: Zones) -> Iterator[Risk]:
    options = Options(run.words[1:])
    paths = [next(zones.resolve(word, run.cwd, follow=False), word) for word in options.operands if word]
    named = tuple(paths)
    is_sure = run.origin.nested or UNKNOWN not in "".join(named)  # a variable can hold `..`; what `find` names cannot
    is_sure = is_sure and not any(word.endswith("/") and _is_bulk([word]) for word in options.operands)  # through links
    risk = Risk("", Level.ASKS, Removal(named), Reach.HERE, named, named if is_sure else (UNKNOWN,))
    if options.has("--help") and not paths:
        return
    if options.has("-r -R --recursive") or run.program == "rimraf":
        if any(map(zones.holds_everything, paths)):
            yield Risk("removes the root or the home folder with everything in it", Level.BLOCKED)
        yield risk._replace(does="removes folders with everything in them")
    elif _is_bulk(options.operands):
        yield risk._replace(does="removes files in bulk")


def _mode_change(run: Run, _: Zones) -> Iterator[Risk]:
    if _is_bulk(Options(run.words[1:]).operands[1:] or run.words[-1:]):
        yield Risk("changes mode or owner in bulk", reach=Reach.HERE, targets=run.words[1:])


def _is_bulk(paths: Sequence[str]) -> bool:
    return len(paths) > BULK_FILES or any(sign in path for path in paths for sign in ("*", "?", UNKNOWN))


def _find(run: Run, zones: Zones) -> Iterator[Risk]:
    arguments = run.words[1:]
    if "-delete" in arguments or any(word.rpartition("/")[2] == "rm" for word in arguments):
        roots = [path for root in find_roots(arguments) for path in zones.resolve(root, run.cwd)]
        if any(map(zones.holds_everything, roots)) and not any(map(_FIND_FILTERS.fullmatch, arguments)):
            yield Risk("removes all that is in the root or the home folder", Level.BLOCKED)
    if "-delete" in arguments:
        is_either = {"-o", "-or", "-L", "-follow"} & {*arguments} or arguments[-1] != "-delete"
        found = tuple(join(run.cwd, path.replace(UNKNOWN, "\1")).replace("\1", UNKNOWN) for path in found_by(arguments))
        yield Risk(
            "removes every file that it finds",
            reach=Reach.HERE,
            targets=found,
            touches=(UNKNOWN,) if is_either else found,
        )


def _remote_copy(run: Run, _: Zones) -> Iterator[Risk]:
    options = Options(run.words[1:], COPIERS_VALUED[run.program])
    if options.operands and re.match(r"[^/]+:", options.operands[-1]) and not options.has("-n --dry-run --help"):
        yield Risk("copies files to another machine", targets=(*options.operands,))


_SPECIAL = {
    **dict.fromkeys(("rm", "rimraf", "unlink"), _removal),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _mode_change),
    **dict.fromkeys(("scp", "rsync"), _remote_copy),
    "find": _find,
}
