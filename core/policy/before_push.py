"""What the rest of a line may have done to a repository by the time that one of its commands runs.

A part is listed once, even if the line runs it twice. So the order counts only in a line where nothing repeats.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from . import coverage, scripts
from .git import Git
from .inline import language_of
from .reading.budget import Budget
from .reading.options import Options
from .reading.parts import UNKNOWN, Assignment, Part, Redirection, Run, word_set
from .reading.pipelines import JOINED, pipelines
from .reading.shell_state import join
from .reading.syntax import Script
from .zones import within

MAX_ORDERED_PARTS = 50  # in a longer line, no switch is taken to have succeeded
REPEATS = re.compile(r"\b(?:for|while|until|xargs)\b|\(\)|[^&>]&(?![&>])")  # or runs out of order
_STEERING_VARIABLE = re.compile(
    r"GIT_(?!AUTHOR_|COMMITTER_|PAGER|EDITOR|TERMINAL_PROMPT)\w+|GH_(REPO|HOST|CONFIG_DIR)|(GITLAB|GLAB|GL)_\w+"
    r"|HOME|XDG_CONFIG_HOME|CDPATH"
)
_SET_VARIABLES = word_set("export declare typeset local readonly unset read")
_SETTINGS_FILE = re.compile(r"gitconfig|git/config")
_LEAVE_BRANCHES_ALONE = word_set(
    "add am apply blame cat-file check-ignore cherry cherry-pick clean commit describe diff diff-tree fetch "
    "for-each-ref format-patch grep help lfs log ls-files ls-remote ls-tree merge merge-base mv pull push range-diff "
    "reflog reset restore rev-list rev-parse revert rm shortlog show show-ref status version"
)
_PLAIN_BRANCH_OPTIONS = word_set(
    "-a -r -v -l -d -D --all --remotes --verbose --list --delete --show-current --merged --no-merged --contains "
    "--sort --format --no-color"
)
_PLAIN_SWITCH_OPTIONS = word_set("-b -B -c -C --create --force-create -q --quiet --no-track")
_CREATE = "-b -B -c -C --create --force-create"
_CODE_HOSTS = ("gh", "glab")
_PLAIN_HOST_COMMAND = re.compile(
    r"(api|run|ci|search|status|auth status)\b|\w+ (view|list|diff|checks|status)\b"
    r"|(pr|mr|issue) (create|new|edit|update|comment|note|ready|review)\b"
)
_DRIVE_GIT = word_set("hub gt jj sl tea git-town git-flow lazygit")


@dataclass(slots=True)
class Before:
    is_known: bool = True  # or else remotes, settings or the names of branches may be any
    may_stay: bool = True  # on the branch that is checked out now
    switched: list[str] = field(default_factory=list)  # other branches that it may be on; `UNKNOWN` for any
    made: set[str] = field(default_factory=set)  # branches
    may_track: bool = False  # a branch that it makes may get an upstream of another name
    tags: set[str] = field(default_factory=set)


def before(run: Run, line: str, parts: Sequence[Part], workspace: str) -> Before:
    """`parts` are those of the line and of its scripts."""
    has_scripts = any(part.origin.outermost not in line or _runs_tasks(part) for part in parts)
    is_once = line.count(run.origin.text) == 1
    is_in_order = is_once and not (has_scripts or REPEATS.search(line))
    earlier = parts[: parts.index(run)] if is_in_order else [part for part in parts if part is not run]
    found = Before()
    are_switches_in_order = is_in_order
    for part in earlier:
        if isinstance(part, Run) and part.program == "git":
            switches = len(found.switched)
            _note_git(part, found, workspace)
            if len(found.switched) == switches:
                continue
            if is_once and len(earlier) <= MAX_ORDERED_PARTS and _surely_precedes(part, run, line):
                found.may_stay = False
                if are_switches_in_order:
                    del found.switched[:switches]
            are_switches_in_order &= line.count(part.origin.text) == 1
        elif _may_steer(part, run):
            found.is_known = False
        elif isinstance(part, Run) and scripts.runs_a_file(part):
            found.switched.append(UNKNOWN)
    return found


def _runs_tasks(part: Part) -> bool:
    return isinstance(part, Run) and part.program in scripts.RUNNERS


def _steers(variable: str) -> bool:
    """Whether a variable may change where git or a code host's program goes."""
    return UNKNOWN in variable or bool(_STEERING_VARIABLE.fullmatch(variable))


def _may_steer(part: Part, run: Run) -> bool:
    if isinstance(part, Assignment):
        return _steers(part.name)
    if isinstance(part, Redirection):
        return part.writes and bool(_SETTINGS_FILE.search(part.path))
    if not isinstance(part, Run):
        return True
    arguments = part.words[1:]
    if part.program in _SET_VARIABLES:
        return any(_steers(word.partition("=")[0]) for word in arguments)
    if part.program in _CODE_HOSTS:
        return not _PLAIN_HOST_COMMAND.match(" ".join(Options(arguments, "-R --repo").operands[:2]))
    if language_of(part.program):
        return bool(re.search(r"\bgit\b", " ".join([*arguments, part.stdin.text])))
    if part.program in ("ln", "mv"):
        folder = Git(run.words[1:], run.cwd).cwd if run.program == "git" else run.cwd
        paths = [join(part.cwd, word) for word in Options(arguments).operands]
        if any(within(folder, path) and (os.path.islink(path) or path != part.cwd) for path in paths):
            return True
    return part.program in _DRIVE_GIT or any(map(_SETTINGS_FILE.search, arguments))


def _note_git(run: Run, found: Before, workspace: str) -> None:
    git = Git(run.words[1:], run.cwd)
    command, options = git.command, git.options
    first = options.first_operand("")
    if command in ("checkout", "switch"):
        _note_switch(git, found)
        if "$" in run.origin.text:  # the reading takes a variable's likeliest value
            found.switched.append(UNKNOWN)
    elif command == "rebase":
        rebase = Options(git.arguments, "--onto -X -s")
        if len(rebase.operands) > 1 or rebase.has("--root --continue --abort --skip") or UNKNOWN in first:
            found.switched.append(UNKNOWN)
        found.is_known &= not rebase.has("-x --exec")
    elif command == "tag":
        found.tags.update(options.operands)
        found.is_known &= UNKNOWN not in "".join(options.operands)
    elif command == "branch":
        found.is_known &= all(name in _PLAIN_BRANCH_OPTIONS for name, _ in options.given) and UNKNOWN not in first
        if first and not options.given:
            found.made.add(first)
            found.may_track |= len(options.operands) > 1
    elif command == "rev-parse" and options.has("--show-toplevel"):  # which the reading takes for the workspace
        found.is_known &= _top_of(coverage.directory_of(run)) == workspace
    else:
        found.is_known &= _changes_no_route(git)


def _changes_no_route(git: Git) -> bool:
    first = git.options.first_operand("")
    match git.command:
        case "stash":
            return first != "branch" and UNKNOWN not in first
        case "remote":
            return first in ("", "show", "get-url", "update", "prune")
        case "config":
            return git.options.has("--get --get-all --get-regexp -l --list") or first.startswith("user.")
        case "worktree":
            return first in ("list", "prune")
        case "fetch" | "pull":
            return not git.options.has("--set-upstream")
    return git.command in _LEAVE_BRANCHES_ALONE


def _note_switch(git: Git, found: Before) -> None:
    options = Options(git.arguments, _CREATE)
    is_for_files = options.has_separator and git.arguments[-1] != "--"
    if git.command == "checkout" and is_for_files and not options.given:
        return
    if not all(name in _PLAIN_SWITCH_OPTIONS for name, _ in options.given):
        found.switched.append(UNKNOWN)
        found.may_track = True
    elif made := options.values(_CREATE):
        found.switched += made
        found.made.update(made)
        found.may_track |= bool(options.operands) and not options.has("--no-track")
    elif len(options.operands) == 1:  # if that names a file, this is one possibility too many
        found.switched += options.operands
    elif options.operands:
        found.switched.append(UNKNOWN)


def _surely_precedes(switch: Run, run: Run, line: str) -> bool:
    """Whether `run` starts only after `switch` has succeeded in the same folder, as `&&` has it."""
    git = Git(switch.words[1:], switch.cwd)
    if not git.has_plain_options or switch.variables or switch.written != switch.words:
        return False
    if git.command == "checkout" and not Options(git.arguments, _CREATE).has(_CREATE):
        return False  # the name may be that of a deleted file, and then HEAD stays
    if coverage.directory_of(switch) != coverage.directory_of(run):
        return False
    script = Script(line, Budget())
    for node in script.root.named_children:
        has_switched = False
        for operator, stages in pipelines(node, ()) if node.type in JOINED else ():
            texts = [script.text(stage.node) for stage in stages]
            has_switched &= operator == "&&"
            if run.origin.text in texts:
                return has_switched
            has_switched |= texts == [switch.origin.text] and operator != "||"
    return False


def _top_of(folder: str) -> str:
    while UNKNOWN not in folder and folder != "/" and not os.path.lexists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder) or "/"
    return folder
