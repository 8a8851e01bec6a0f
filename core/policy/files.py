"""Which of a program's arguments are files that it reads or writes. To teach it a program, add a row.

A program with no row is taken to read every argument, and to write none.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import islice
from typing import NamedTuple

from .reading.nested_commands import find_deletes, find_roots, values_after
from .reading.options import Options
from .reading.parts import word_set


class Access(Enum):
    READ = "read"
    READ_TREE = "read with all below it"
    WRITE = "write"
    REPLACE = "write the name itself, even if it is a link"
    UNKNOWN = "given to a program that may do anything with it"


class Uses(NamedTuple):
    valued: str = ""  # options that take a value
    skip: int = 0  # leading operands that are no files, such as a pattern or a mode
    unless: str = ""  # options that take the place of those operands
    writes: slice = slice(0)  # the operands that it writes; it reads the others
    only_with: str = ""  # options without which it writes no operand
    not_with: str = ""  # options with which it writes no operand
    outputs: str = ""  # options whose value it writes
    inputs: str = ""  # options whose value it reads
    recursive: str = ""  # options with which it reads whole folders; "always" if it needs none
    access: Access = Access.WRITE
    long_options: bool = False  # `-count` is one option


_NONE, _ALL, _FIRST, _LAST = slice(0), slice(None), slice(1), slice(-1, None)
_TARGET = "-t --target-directory"
_GREP = Uses("-e -f -m -A -B -C --regexp --file --include --exclude --exclude-dir", 1, "-e -f --regexp --file")
_COPY = Uses(f"{_TARGET} -S", writes=_LAST, outputs=_TARGET, recursive="-r -R -a --recursive --archive")
_RSYNC_OUTPUTS = "--log-file --backup-dir --write-batch --only-write-batch"
_RSYNC_INPUTS = "--files-from --exclude-from --include-from --password-file --early-input --read-batch"
_COMPILERS = word_set("cc c++ gcc g++ clang clang++ rustc")
_GO_OUTPUTS = "-o -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace"
COPIERS_VALUED = {
    "scp": "-c -D -F -i -J -l -o -P -S -X",
    "rsync": f"{_RSYNC_OUTPUTS} {_RSYNC_INPUTS} -e -f -B -M -T -@ --rsh --exclude --include --filter --remote-option "
    "--temp-dir --suffix --port --chmod --info --debug --checksum-choice --block-size --rsync-path --max-delete "
    "--max-size --min-size --max-alloc --partial-dir --usermap --groupmap --chown --timeout --contimeout "
    "--modify-window --compare-dest --copy-dest --link-dest --compress-choice --compress-level --skip-compress "
    "--copy-as --address --sockopts --outbuf --out-format --log-file-format --bwlimit --stop-after --stop-at "
    "--protocol --iconv --checksum-seed",
}


def _rows(names: str, uses: Uses) -> dict[str, Uses]:
    return dict.fromkeys(names.split(), uses)


NAMES_ONLY = word_set(
    "echo printf ls stat test [ du df tree basename dirname realpath readlink cd pushd popd which type export unset "
    "declare local readonly alias read true false : sleep exit return set pwd mktemp kill eval trap xargs"
)
USES = {
    **_rows("cat head tail less more bat wc file nl tac od xxd hexdump strings cut base64 cmp column", Uses()),
    **_rows("md5sum sha1sum sha256sum shasum cksum source .", Uses()),
    **_rows("grep egrep fgrep", _GREP._replace(inputs="-f --file", recursive="-r -R --recursive")),
    **_rows("rg ag", _GREP._replace(valued=f"{_GREP.valued} -g -t -T -r --glob --type", recursive="always")),
    **_rows("diff", Uses("-x --exclude", recursive="-r --recursive")),
    **_rows("jq", Uses("-f --from-file --indent", 1, "-f --from-file")),
    **_rows("yq", Uses("", 1, writes=_ALL, only_with="-i --inplace")),
    **_rows("sed", Uses("-e -f --expression --file", 1, "-e -f --expression --file", _ALL, "-i --in-place")),
    **_rows("awk gawk mawk", Uses("-f -v -F -i", 1, "-f", _ALL, "-i")),
    **_rows("perl ruby", Uses("-e -E -I -M -r", 1, "-e -E", _ALL, "-i")),
    **_rows("sort", Uses("-o -k -t -T -S --output", outputs="-o --output")),
    **_rows("uniq", Uses("-f -s -w", writes=slice(1, 2))),
    **_rows("touch", Uses("-d -t -r --date --reference", writes=_ALL)),
    **_rows("mkdir mkfifo", Uses("-m --mode", writes=_ALL)),
    **_rows("truncate", Uses("-s -r --size --reference", writes=_ALL)),
    **_rows("tee sponge venv virtualenv", Uses("-p --python --prompt", writes=_ALL)),
    **_rows("shred blkdiscard", Uses("-n -s", writes=_ALL)),
    **_rows("wipefs", Uses("-t -O", writes=_ALL, only_with="-a -o --all --offset", not_with="-n --no-act")),
    **_rows("rm rmdir unlink rimraf trash", Uses(writes=_ALL, access=Access.REPLACE)),
    **_rows("chmod chown chgrp chattr setfacl", Uses(writes=_ALL)),
    **_rows(
        "gzip gunzip bzip2 bunzip2 xz unxz zstd", Uses("-o", writes=_ALL, not_with="-c -l -t --stdout", outputs="-o")
    ),
    **_rows("cp", _COPY),
    **_rows("install", _COPY._replace(valued=f"{_TARGET} -m -o -g --mode")),
    **_rows("ln", _COPY._replace(access=Access.REPLACE)),
    **{
        name: _COPY._replace(valued=valued, outputs=_RSYNC_OUTPUTS, inputs=_RSYNC_INPUTS)
        for name, valued in COPIERS_VALUED.items()
    },
    **_rows("zip", Uses("-x", writes=_FIRST, recursive="-r")),
    **_rows("unzip", Uses("-d", outputs="-d")),
    **_rows("patch", Uses("-i -o -d -p", writes=_FIRST, outputs="-o -d", inputs="-i")),
    **dict.fromkeys(_COMPILERS, Uses("-o", outputs="-o", long_options=True)),
    **_rows("go", Uses(f"{_GO_OUTPUTS} -run -bench -skip", outputs=_GO_OUTPUTS, long_options=True)),
}
_FETCHES = {
    "curl": Uses(
        "-o -D -c -H -X -A -e -u -d -F -T -w -x -b -m --output --output-dir --dump-header --header",
        outputs="-o -D -c --output --output-dir --dump-header",
    ),
    "wget": Uses(
        "-O -o -P --output-document --directory-prefix", outputs="-O -o -P --output-document --directory-prefix"
    ),
}
_TEXT_OPTIONS = "-m -k --message --title --body --grep --exclude --ignore --env-file"  # of programs with no row
_SENT_FILES = ("-d", "-F", "-T", "-b")  # curl's
_NO_FILE = re.compile(
    r"-|(?:json[lc]?|ya?ml|te?xt|table|[tc]sv|wide|name|none|jsonpath|go-template|custom-columns)(?:=.*)?"
)

FileUse = tuple[Access, str]


def files_of(program: str, arguments: Sequence[str]) -> Iterator[FileUse]:
    if program in NAMES_ONLY:
        return
    if special := _SPECIAL.get(program):
        yield from special(arguments)
    elif uses := USES.get(program):
        yield from _by_row(program, uses, arguments)
    else:
        yield from _of_other_program(program, arguments)


def _of_other_program(program: str, arguments: Sequence[str]) -> Iterator[FileUse]:
    """Any word may be a file, also in the forms `@file` and `file://`."""
    uses = _FETCHES.get(program, Uses(f"{_TEXT_OPTIONS} --output", outputs="--output"))
    options = Options(arguments, uses.valued)
    yield from ((Access.WRITE, path) for path in options.values(uses.outputs) if not _NO_FILE.fullmatch(path))
    no_files = [name for name in uses.valued.split() if name not in _SENT_FILES]
    values = [value for name, value in options.given if value and name not in no_files]
    attached = [word for word in arguments if word.startswith("-") and "@" in word]
    for word in (*options.operands, *values, *attached):
        yield Access.UNKNOWN, word.rpartition("@")[2].removeprefix("file://").removeprefix("UNIX-CONNECT:")


def _by_row(program: str, uses: Uses, arguments: Sequence[str]) -> Iterator[FileUse]:
    options = Options(_without_oddities(program, arguments), uses.valued, are_long=uses.long_options)
    operands = options.operands if options.has(uses.unless) else options.operands[uses.skip :]
    outputs = options.values(uses.outputs)
    written = range(len(operands))[_written(program, uses, options)]
    reading = Access.READ_TREE if uses.recursive == "always" or options.has(uses.recursive) else Access.READ
    sources = [path for index, path in enumerate(operands) if index not in written]
    yield from ((reading, path) for path in sources)
    if not sources and reading is Access.READ_TREE:
        yield reading, "."
    yield from ((Access.READ, path) for path in options.values(uses.inputs))
    for target in (*(operands[index] for index in written), *outputs):
        yield uses.access, target
        if uses.writes == _LAST:
            yield from _into_folder(target, sources)
    if program == "ln":  # whatever is written to a link lands in its source
        yield from ((Access.UNKNOWN, path) for path in sources)


def _without_oddities(program: str, arguments: Sequence[str]) -> Iterator[str]:
    """What the reader of options cannot read: `jq --arg A B`, the empty suffix of BSD's `sed -i ''`, and `cc -oa`."""
    rest = iter(arguments)
    for word in rest:
        if program == "jq" and word in ("--arg", "--argjson"):
            list(islice(rest, 2))
        elif program in _COMPILERS and word.startswith("-o") and len(word) > 2:
            yield from ("-o", word[2:])
        elif (word or program != "sed") and not (program == "yq" and word in ("e", "eval", "ea", "eval-all")):
            yield word


def _written(program: str, uses: Uses, options: Options) -> slice:
    """Which of the operands the program writes, given its options."""
    if (uses.only_with and not options.has(uses.only_with)) or options.has(uses.not_with):
        return _NONE
    if program == "rsync" and options.has("-n --dry-run --list-only"):
        return _NONE
    if program == "install" and options.has("-d"):
        return _ALL
    target_is_elsewhere = options.values(uses.outputs) or (program == "ln" and len(options.operands) == 1)
    return _NONE if uses.writes == _LAST and target_is_elsewhere else uses.writes


def _into_folder(target: str, sources: Sequence[str]) -> Iterator[FileUse]:
    """The target may be a folder, in which each source keeps its name."""
    return ((Access.WRITE, f"{target}/{source.rpartition('/')[2] or '.'}") for source in sources if source[-2:] != "..")


def _move(arguments: Sequence[str]) -> Iterator[FileUse]:
    options = Options(arguments, _COPY.valued)
    *sources, target = [*options.operands, *options.values(_TARGET)] or ["."]
    yield from ((access, path) for path in sources for access in (Access.REPLACE, Access.READ))
    yield Access.WRITE, target
    yield from _into_folder(target, sources)


def _dd(arguments: Sequence[str]) -> Iterator[FileUse]:
    for key, _, path in (word.partition("=") for word in arguments):
        if key in ("if", "of"):
            yield Access.READ if key == "if" else Access.WRITE, path


def _tar(arguments: Sequence[str]) -> Iterator[FileUse]:
    words = [f"-{word}" if index == 0 and word[:1] != "-" else word for index, word in enumerate(arguments)]
    options = Options(words, "-f -C -T -X --file --directory --exclude")
    folder, archives = next(iter(options.values("-C --directory")), "."), options.values("-f --file")
    if options.has("-c -r -u --create --append --update"):
        yield from ((Access.WRITE, archive) for archive in archives if archive != "-")
        yield from ((Access.READ_TREE, path if path[:1] == "/" else f"{folder}/{path}") for path in options.operands)
    elif options.has("-x --extract") and not options.has("-O --to-stdout"):
        yield Access.WRITE, folder


def _find(arguments: Sequence[str]) -> Iterator[FileUse]:
    yield from ((Access.WRITE, path) for path in values_after(arguments, "-fprint", "-fprint0", "-fprintf", "-fls"))
    if find_deletes(arguments):
        names = values_after(arguments, "-name", "-iname")
        yield from ((Access.WRITE, f"{root}/{name}") for root in find_roots(arguments) for name in names or ["."])


def _editor(arguments: Sequence[str]) -> Iterator[FileUse]:
    for path in Options(arguments, "-u -c -S -i --cmd").operands:
        if not path.startswith("+"):
            yield from ((Access.READ, path), (Access.WRITE, path))


_SPECIAL = {
    "mv": _move,
    "dd": _dd,
    "tar": _tar,
    "find": _find,
    **dict.fromkeys(("vi", "vim", "nvim", "nano", "emacs", "ed", "ex"), _editor),
}
