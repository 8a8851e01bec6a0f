"""Reads from the parts of a line what it removes or overwrites. It does not look at the disk."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from . import archives, git_casualties, inline
from .effects import NO_EFFECTS, SEARCH, Copy, Effect, Effects, GitChange, Harm, Leaves, Unpack, place_of
from .files import COPIERS_VALUED, Access, files_of
from .git import Git
from .reading.nested_commands import find_roots, values_after
from .reading.options import Options
from .reading.parts import UNKNOWN, Part, Redirection, Run, word_set
from .zones import within, writes_no_file

MAX_NAMED = 2000
MAX_MOVES = 50  # that are followed to a later part of the line
_REMOVERS = word_set("rm unlink rimraf")
_COPIERS = word_set("cp mv ln install rsync scp")
# Whatever `files_of` says that these write, they write over.
_OVERWRITERS = word_set("shred truncate tee sponge sed awk gawk perl ruby yq sort uniq dd patch curl wget tar")
_PACKED = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "lzma": ".lzma", "zstd": ".zst", "pigz": ".gz"}
_UNPACKERS = word_set("gunzip bunzip2 unxz unlzma unzstd unpigz")
_APPENDS = {"tee": "-a --append", "sponge": "-a"}
_COPY_VALUED = "-t --target-directory -S --suffix"
_REMOTE = re.compile(r"[^/]+:")
_TAKES_ALL = word_set("-type -mindepth -depth -print -xdev -delete")  # of find's options


class EffectFinder:
    """For one line, whose parts it sees in order."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self.is_in_script = False  # where a path that is known only in part says too little
        self._destructive: dict[Effect, None] = {}
        self._named: dict[str, None] = {}
        self._moves: list[tuple[str, str]] = []
        self._made_folders: set[str] = set()

    @property
    def found(self) -> Effects:
        if not (self._destructive or self._named):
            return NO_EFFECTS
        return Effects(tuple(self._destructive), tuple(self._named))

    def name(self, path: str) -> None:
        if UNKNOWN not in path and len(self._named) < MAX_NAMED:
            self._named[path] = None

    def add_part(self, part: Part) -> None:
        if isinstance(part, Redirection):
            if part.writes and not part.appends:
                self._add(Harm(_at(part.cwd, part.path), is_overwritten=True))
        elif isinstance(part, Run) and not part.is_wrapper:
            for effect in self._of_run(part):
                self._add(effect)

    def add_code(self, harms: Iterator[Harm], cwd: str) -> None:
        for harm in harms:
            self._add(harm._replace(pattern=_at(cwd, harm.pattern)))

    def _add(self, effect: Effect) -> None:
        if isinstance(effect, Harm):
            self._add_harm(effect)
        elif UNKNOWN not in place_of(effect):
            self._destructive[effect] = None

    def _add_harm(self, harm: Harm) -> None:
        if harm.pattern.startswith(UNKNOWN) or writes_no_file(harm.pattern):
            return
        root, is_search, name = harm.pattern.partition(SEARCH)
        if UNKNOWN in root or UNKNOWN in name:
            if self.is_in_script or harm.is_overwritten:
                return
            pattern = root.replace(UNKNOWN, "*") + is_search + name.replace(UNKNOWN, "*")
            harm = harm._replace(pattern=pattern, is_sure=False, is_guess=True)
        path = os.path.normpath(root)
        for source, target in self._moves:
            ends = (target, os.path.join(target, os.path.basename(source)))
            is_taken = any(within(end, path) or fnmatchcase(end, path) for end in ends)
            if is_taken or within(path, target):
                is_sure = harm.is_sure and is_taken and not is_search
                self._destructive[Harm(source, harm.is_overwritten, takes_folders=True, is_sure=is_sure)] = None
            elif path == source:  # it has gone from there by then
                harm = harm._replace(is_sure=False)
        self._destructive[harm] = None

    def _of_run(self, run: Run) -> Iterator[Effect]:
        program = run.program
        if program in _REMOVERS:
            options = Options(run.words[1:])
            takes_folders = program == "rimraf" or options.has("-r -R --recursive")
            yield from (Harm(_at(run.cwd, word), takes_folders=takes_folders) for word in options.operands)
        elif program in _COPIERS:
            yield from self._of_copier(program, run.words[1:], run.cwd)
        elif program in _PACKED or program in _UNPACKERS:
            yield from self._of_packer(run)
        elif program == "mkdir":
            self._made_folders.update(os.path.normpath(_at(run.cwd, word)) for word in Options(run.words[1:]).operands)
        elif program in ("tar", "unzip"):
            yield from self._of_archiver(run)
        elif program in _OVERWRITERS:
            yield from _of_overwriter(run)
        elif program == "find":
            yield from _of_find(run)
        elif program == "git":
            yield from self._of_git(run)

    def _of_archiver(self, run: Run) -> Iterator[Effect]:
        unpacks: list[Unpack] = list(archives.unpacked_by(run))
        for unpack in unpacks:
            is_rewritten = os.path.normpath(unpack.archive) in self._named  # so the one on the disk does not tell
            yield unpack._replace(archive=UNKNOWN) if is_rewritten else unpack
        if run.program == "tar" and not unpacks:
            yield from _of_overwriter(run)

    def _of_copier(self, program: str, arguments: Sequence[str], cwd: str) -> Iterator[Effect]:
        own_valued = " -m -o -g --mode --owner --group" if program == "install" else ""
        options = Options(arguments, COPIERS_VALUED.get(program, _COPY_VALUED + own_valued))
        words = [*options.operands, *options.values("-t --target-directory")]
        if program == "ln" and len(words) == 1:
            words.append(".")
        replaces_nothing = (
            not options.has("-f --force")
            if program == "ln"
            else options.has("-d" if program == "install" else "-n --no-clobber --dry-run")
        )
        leaves = _what_it_leaves(program, options)
        if len(words) < 2 or (replaces_nothing and leaves == "copy"):
            return
        is_networked = program in COPIERS_VALUED
        *sources, target = (UNKNOWN if is_networked and _REMOTE.match(word) else _at(cwd, word) for word in words)
        names_target = options.has("-T --no-target-directory") and not is_networked
        is_relinked = program == "ln" and options.has("-n --no-dereference") and os.path.islink(target)
        if leaves == "symbolic link" and not options.has("-r --relative"):
            sources = list(words[:-1])  # they count from the link's folder
        yield Copy(
            tuple(sources),
            target,
            is_overwritten=program in ("cp", "scp") or options.has("--inplace"),
            goes_into_folder=not (names_target or is_relinked),
            is_sync=program == "rsync",
            deletes=any(name == "--del" or name.startswith("--delete") for name, _ in options.given),
            excluded=() if options.has("--delete-excluded") else tuple(options.values("--exclude")),
            leaves=leaves,
            replaces=not replaces_nothing,
            is_folder_made=os.path.normpath(target) in self._made_folders,
        )
        if replaces_nothing:
            return
        if program == "mv" or options.has("--remove-source-files"):
            for source in sources:
                if UNKNOWN not in source + target and len(self._moves) < MAX_MOVES:
                    self._moves.append((os.path.normpath(source), os.path.normpath(target)))
                if not within(os.path.normpath(target), self._workspace):  # where no undo would find it
                    self._add_moved_away(source)

    def _add_moved_away(self, source: str) -> None:
        if UNKNOWN not in source:
            self._destructive[Harm(source, takes_folders=True, is_sure=False)] = None

    def _of_packer(self, run: Run) -> Iterator[Harm]:
        """They refuse a file that has a second name, so their input counts as overwritten: a link cannot keep it."""
        options = Options(run.words[1:], "-o -S -T --suffix --threads")
        if options.has("-c -l -t --stdout --to-stdout --list --test"):
            return
        removes = options.has("--rm") if "zstd" in run.program else not options.has("-k --keep")
        unpacks = run.program in _UNPACKERS or options.has("-d --decompress --uncompress")
        for word in options.operands:
            path = _at(run.cwd, word)
            usual = os.path.splitext(path)[0] if unpacks else path + _PACKED[run.program]
            output = _at(run.cwd, options.first_value("-o", usual))
            self.name(output)
            if removes:
                yield Harm(path, is_overwritten=True, takes_folders=options.has("-r --recursive"))
            if options.has("-f --force"):
                yield Harm(output, is_overwritten=True)

    def _of_git(self, run: Run) -> Iterator[Effect]:
        git = Git(run.words[1:], run.cwd)
        if git.is_redirected(run.variables):
            return
        if git.command == "mv" and git.options.has("-f --force"):
            yield from self._of_copier("mv", git.arguments, git.cwd)
        elif git.command in git_casualties.COMMANDS:
            arguments = tuple(word.replace(UNKNOWN, "*") for word in git.arguments)
            yield GitChange(git.cwd, git.command, arguments, follows_changes=bool(self._destructive or self._named))


def _what_it_leaves(program: str, options: Options) -> Leaves:
    if program in ("ln", "cp") and options.has("-s --symbolic --symbolic-link"):
        return "symbolic link"
    if program == "ln" or (program == "cp" and options.has("-l --link")):
        return "hard link"
    return "original" if program == "mv" else "copy"


def _of_overwriter(run: Run) -> Iterator[Harm]:
    arguments = run.words[1:]
    appends = Options(arguments).has(_APPENDS.get(run.program, "")) or "oflag=append" in arguments
    code = inline.code_of(run)
    for access, word in () if appends else files_of(run.program, arguments):
        if access is Access.WRITE and word != code:
            yield Harm(_at(run.cwd, word), is_overwritten=True)


def _of_find(run: Run) -> Iterator[Harm]:
    arguments = run.words[1:]
    if "-delete" not in arguments:
        return
    names = values_after(arguments, "-name", "-iname")
    if not names or any(word in arguments for word in ("!", "-not", "-prune")):
        is_filtered = any(word.startswith("-") and word not in _TAKES_ALL for word in arguments)
        takes_files = values_after(arguments, "-type") in ([], ["f"])
        names = ["*" if takes_files and not is_filtered else UNKNOWN]
    for root in find_roots(arguments):
        yield from (Harm(_at(run.cwd, root) + SEARCH + name) for name in names)


def _at(cwd: str, word: str) -> str:
    """Not normalised, since `link/..` and `link/` lead elsewhere than they seem to."""
    return os.path.join(cwd, word) if word and not word.startswith(UNKNOWN) else UNKNOWN
