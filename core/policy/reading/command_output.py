"""What a command would print, where that decides what another one does: `cd "$(mktemp -d)"`, `echo ... | sh`."""

import os
import re
from collections.abc import Sequence

from .nested_commands import found_by
from .options import Options
from .parts import UNKNOWN, Run, Stream
from .words import unescape

DOWNLOADERS = {"curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat"}
_LISTERS = {"ls", "grep", "rg", "fd", "fdfind", "git"}
_FILTERS = {"head", "tail", "sort", "uniq", "tee", "grep", "cut", "tr", "shuf"}
_PLAIN_NAMES = {"date", "basename", "whoami", "hostname", "id", "uname", "nproc", "uuidgen", "wc", "seq"}


def printed_by(run: Run, workspace: str) -> Stream:
    text = _whole_text(run, workspace)
    if text is None:
        text = UNKNOWN
        item = _typical_line(run)
    elif "\n" in text.strip() or " " in text:
        item = _typical_line(run)
    else:
        item = text
    downloaded = run.program in DOWNLOADERS or run.stdin.downloaded
    return Stream(text, item.strip(), connected=True, downloaded=downloaded, file=_printed_file(run))


def _printed_file(run: Run) -> str:
    if run.program != "cat":
        return ""
    files = Options(run.words[1:]).operands
    return os.path.join(run.cwd, files[0]) if len(files) == 1 else ""


def _whole_text(run: Run, workspace: str) -> str | None:
    arguments = run.words[1:]
    match run.program, arguments:
        case "echo", _:
            return _echoed(arguments)
        case "printf", (template, *values):
            return _formatted(template, values)
        case ("cat", ()) | ("cat", ("-",)) | ("tee", _):
            return run.stdin.text
        case "pwd", _:
            return run.cwd
        case "git", ("rev-parse", "--show-toplevel"):
            return workspace
        case "mktemp", _:
            return _temp_name(Options(arguments, "-p --suffix"))
        case "dirname", (path,):
            if path == UNKNOWN:
                return UNKNOWN
            return os.path.dirname(path) or "."
        case ("realpath", (path,)) | ("readlink", ("-f", path)) if not path.startswith(UNKNOWN):
            return os.path.join(run.cwd, path)
    return None


def _echoed(arguments: Sequence[str]) -> str:
    """Without `-e`, bash prints an escape as it is, and zsh and sh do not. So both forms count."""
    text = " ".join(word for word in arguments if word not in ("-n", "-e", "-ne", "-en"))
    unescaped = unescape(text)
    if unescaped == text or any(word in ("-e", "-ne", "-en") for word in arguments[:2]):
        return unescaped
    return f"{text}\n{unescaped}"


def _formatted(template: str, values: Sequence[str]) -> str:
    """As by `printf`. Each value that the template has no place for gets a line of its own, or is joined on."""
    unused = iter(values)
    text = re.sub(r"%[-\d.]*[a-z]", lambda _: next(unused, ""), unescape(template))
    rest = [*unused]
    joined = ["".join([text, *rest])] if rest and template == "%s" else []
    return "\n".join([text, *rest, *joined])


def _temp_name(options: Options) -> str:
    is_here = options.operands and not options.has("-t --tmpdir")
    folder = options.first_value("-p --tmpdir", "." if is_here else "/tmp")
    name = options.first_operand("tmp.XXXXXXXXXX")
    return os.path.join(folder, name)


def _typical_line(run: Run) -> str:
    program = run.program
    arguments = run.words[1:]
    if program == "find":
        item = _farthest(found_by(arguments))
        is_changed = any(word.startswith(("-exec", "-printf", "-ok")) for word in run.words)
        return _without_name(item) if is_changed else item
    if program in _FILTERS and run.stdin.connected:
        item = run.stdin.item
        is_changed = program in ("cut", "tr") or (program == "grep" and Options(arguments).has("-o"))
        return _without_name(item) if is_changed else item
    if program in _LISTERS or program == "echo":
        folders = [".", *Options(arguments).operands]
        return _farthest([f"{folder}/{UNKNOWN}" for folder in folders])
    if program in _PLAIN_NAMES:
        return f"./{UNKNOWN}"
    return UNKNOWN


def _without_name(item: str) -> str:
    """It is no longer sure to be what `find` has found."""
    root, is_found, _ = item.partition(f"/{UNKNOWN}/")
    return f"{root}/{UNKNOWN}" if is_found else item


def _farthest(paths: list[str]) -> str:
    """The one that stands for them all: any that may leave the directory."""
    for path in paths:
        if path.startswith(("/", "..", UNKNOWN)):
            return path
    return paths[0]


def saved_by(run: Run) -> list[str]:
    """The files into which it puts what it prints or downloads."""
    if run.program == "tee":
        return Options(run.words[1:]).operands
    if run.program == "curl":
        return _downloaded_files(run, name_options="-o --output", folder_option="--output-dir")
    if run.program == "wget":
        return _downloaded_files(run, name_options="-O --output-document", folder_option="-P")
    return []


def _downloaded_files(run: Run, name_options: str, folder_option: str) -> list[str]:
    options = Options(run.words[1:], f"{name_options} {folder_option} -H -X -A -u -d")
    names = options.values(name_options)
    if not names and (run.program == "wget" or options.has("-O --remote-name")):
        names = [_remote_name(address) for address in options.operands]
    folders = options.values(folder_option)
    return [os.path.join(*folders, name) for name in names]


def _remote_name(address: str) -> str:
    without_query = address.partition("?")[0]
    return without_query.rpartition("/")[2]
