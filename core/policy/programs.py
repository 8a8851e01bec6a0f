"""Programs that harm files, the disk or the gate. Those that reach a service are data: see `rulebook`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import adapters
from .files import COPIERS_VALUED
from .reading.nested_commands import find_deletes, find_roots, found_by
from .reading.options import Options
from .reading.parts import UNKNOWN, UNKNOWN_NAME, Run, word_set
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
    unless: str = "--help"
    level: Level = Level.ASKS
    reach: Reach = Reach.BEYOND


_LOOSENS = "would loosen shellgate's gate, which only a person may do"
_AGENT_CLIENTS = " ".join(adapters.PROGRAMS)
RULES = (
    Rule("mkfs mke2fs mkswap mkdosfs mkntfs newfs", "makes a file system", level=Level.BLOCKED),
    Rule("diskutil", "erases a disk", "erase.*|zeroDisk|partitionDisk", level=Level.BLOCKED),
    Rule(
        "shellgate",
        _LOOSENS,
        "approve|attach|token|pair|connect|uninstall|undo|config set|pause|resume|tell|rename|run|end",
        unless="",
        level=Level.BLOCKED,
    ),
    Rule("shellgate", _LOOSENS, "review", needs="--seen", unless="", level=Level.BLOCKED),
    Rule("shellgate", "ends every shell of the workspace", "restart", unless="--help --dry-run"),
    Rule("shellgate", "ends every shell of the workspace", "stop", unless="--all --help --dry-run"),
    Rule("shellgate", "ends every shell of every workspace", "stop", needs="--all"),
    Rule("shellgate", "changes an agent client's settings", "install|setup", unless="--help --dry-run"),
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
        needs="--delete --delete-after --delete-before --delete-excluded --del --remove-source-files",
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
    Rule("tar", "removes the files that it packs", needs="--remove-files", reach=Reach.HERE),
    Rule("shred srm wipe", "destroys files for good"),
    Rule("crontab", "changes scheduled jobs outside the workspace", unless="-l --help"),
    Rule("shutdown reboot halt poweroff", "stops the machine"),
)
_BY_PROGRAM: dict[str, list[Rule]] = {}
for _rule in RULES:
    for _program in _rule.programs.split():
        _BY_PROGRAM.setdefault(_program, []).append(_rule)
_COMMON_VALUED = "-n -w -C --workspace --prefix --namespace --context --filter --profile --region --manifest-path"
_ON_FILES = ("rsync", "chmod", "chown", "chgrp", "setfacl", "chattr", "shred")
_ONLY_LIST = "-n --dry-run --list-only --help"
# For each editor of partitions, the options with which it only shows them.
_SHOWS_PARTITIONS = {
    **dict.fromkeys(("fdisk", "gdisk", "cfdisk", "cgdisk"), "-l -x -s --list --list-details"),
    "sfdisk": "-l -d -J -s -g -F -V -n --list --dump --json --show-size --list-free --verify --no-act",
    "sgdisk": "-P --pretend",
    "parted": "-l --list",
}
_ONLY_PRINTS = re.compile(r"(?:(?:-[smjpv]|--script|--print|--verify|/dev/\S+|unit \S+|print|free|all|p)(?: |$))+")
_CLEARS_PARTITIONS = word_set("mklabel mktable rm -Z -z -o --zap --zap-all --clear --delete")
_FIND_FILTERS = re.compile(r"-(i?(name|path|regex|wholename)|[acm](time|min)|newer|size|empty|user|perm)")


def risks_of(run: Run, zones: Zones) -> Iterator[Risk]:
    program = _family(run.program)
    if UNKNOWN in program or "*" in program or "?" in program or ("[" in program and "]" in program):
        yield Risk(UNKNOWN_NAME, reach=Reach.UNKNOWN)
    if program == "shellgate" and UNKNOWN in "".join(run.words[1:2]):
        yield Risk(f"might do what {_LOOSENS}", Level.BLOCKED)
    if rules := _BY_PROGRAM.get(program):
        options = Options(run.words[1:], COPIERS_VALUED.get(program, _COMMON_VALUED))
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
    if find_deletes(arguments) or any(word.rpartition("/")[2] == "rm" for word in arguments):
        roots = [path for root in find_roots(arguments) for path in zones.resolve(root, run.cwd)]
        if any(map(zones.holds_everything, roots)) and not any(map(_FIND_FILTERS.fullmatch, arguments)):
            yield Risk("removes all that is in the root or the home folder", Level.BLOCKED)
    if find_deletes(arguments):
        is_either = {"-o", "-or", "-L", "-follow"} & {*arguments} or arguments[-1] != "-delete"
        found = tuple(join(run.cwd, path.replace(UNKNOWN, "\1")).replace("\1", UNKNOWN) for path in found_by(arguments))
        yield Risk(
            "removes every file that it finds",
            reach=Reach.HERE,
            targets=found,
            touches=(UNKNOWN,) if is_either else found,
        )


def _partitioning(run: Run, _: Zones) -> Iterator[Risk]:
    """It is blocked where the line itself holds the changes."""
    arguments = run.words[1:]
    disks = tuple(word for word in arguments if word.startswith(("/dev/", UNKNOWN)))
    if not disks or Options(arguments).has(f"--help {_SHOWS_PARTITIONS[run.program]}"):
        return
    says_print = not {"print", "p", "-p", "--print"}.isdisjoint(arguments)
    if run.program in ("parted", "sgdisk") and says_print and _ONLY_PRINTS.fullmatch(" ".join(arguments)):
        return
    is_scripted = run.stdin.connected or run.stdin.file or not _CLEARS_PARTITIONS.isdisjoint(arguments)
    is_blocked = is_scripted and disks[0].startswith("/dev/")
    yield Risk("changes a disk's partitions", Level.BLOCKED if is_blocked else Level.ASKS, targets=disks)


def _remote_copy(run: Run, _: Zones) -> Iterator[Risk]:
    options = Options(run.words[1:], COPIERS_VALUED[run.program])
    if options.operands and re.match(r"[^/]+:", options.operands[-1]) and not options.has(_ONLY_LIST):
        yield Risk("copies files to another machine", targets=(*options.operands,))


_SPECIAL = {
    **dict.fromkeys(("rm", "rimraf", "unlink"), _removal),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _mode_change),
    **dict.fromkeys(("scp", "rsync"), _remote_copy),
    **dict.fromkeys(_SHOWS_PARTITIONS, _partitioning),
    "find": _find,
}
