"""What a command would print, where that decides what another one does: `cd "$(mktemp -d)"`, `echo ... | sh`."""

import os
import re
from collections.abc import Sequence

from .options import Options
from .parts import UNKNOWN, Run, Stream
from .words import unescape
from .wrappers import found_by

DOWNLOADERS = {"curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc", "ncat"}
_LISTERS = {"ls", "grep", "rg", "fd", "fdfind", "git"}
_FILTERS = {"head", "tail", "sort", "uniq", "tee", "grep", "cut", "tr", "shuf"}
_PLAIN_NAMES = {"date", "basename", "whoami", "hostname", "id", "uname", "nproc", "uuidgen", "wc", "seq"}


def printed_by(run: Run, workspace: str) -> Stream:
    text = _text(run, workspace)
    item = text if text is not None and "\n" not in text.strip() and " " not in text else _item(run)
    downloaded = run.program in DOWNLOADERS or run.stdin.downloaded
    files = Options(run.words[1:]).operands if run.program == "cat" else []
    file = os.path.join(run.cwd, files[0]) if len(files) == 1 else ""
    return Stream(UNKNOWN if text is None else text, item.strip(), True, downloaded, file)


def _text(run: Run, workspace: str) -> str | None:
    arguments = run.words[1:]
    match run.program, arguments:
        case "echo", _:
            return _echoed(arguments)
        case "printf", (template, *values):
            filled = iter(values)
            text = re.sub(r"%[-\d.]*[a-z]", lambda _: next(filled, ""), unescape(template))
            return "\n".join([text, *filled])
        case ("cat", ()) | ("cat", ("-",)) | ("tee", _):
            return run.stdin.text
        case "pwd", _:
            return run.cwd
        case "git", ("rev-parse", "--show-toplevel"):
            return workspace
        case "mktemp", _:
            return _temp_name(Options(arguments, "-p --suffix"))
        case "dirname", (path,):
            return UNKNOWN if path == UNKNOWN else os.path.dirname(path) or "."
        case ("realpath", (path,)) | ("readlink", ("-f", path)) if not path.startswith(UNKNOWN):
            return os.path.join(run.cwd, path)
    return None


def _echoed(arguments: Sequence[str]) -> str:
    """Without `-e`, bash prints an escape as it is, and zsh and sh do not. So both forms count."""
    text = " ".join(word for word in arguments if word not in ("-n", "-e", "-ne", "-en"))
    unescaped = unescape(text)
    if unescaped == text or {"-e", "-ne", "-en"} & {*arguments[:2]}:
        return unescaped
    return f"{text}\n{unescaped}"


def _temp_name(options: Options) -> str:
    is_here = options.operands and not options.has("-t --tmpdir")
    folder = next(iter(options.values("-p --tmpdir")), "." if is_here else "/tmp")
    return os.path.join(folder, next(iter(options.operands), "tmp.XXXXXXXXXX"))


def _item(run: Run) -> str:
    if run.program == "find":
        item = _farthest(found_by(run.words[1:]))
        return _blurred(item) if any(word.startswith(("-exec", "-printf", "-ok")) for word in run.words) else item
    if run.program in _FILTERS and run.stdin.connected:
        is_changed = run.program in ("cut", "tr") or (run.program == "grep" and Options(run.words[1:]).has("-o"))
        return _blurred(run.stdin.item) if is_changed else run.stdin.item
    if run.program in _LISTERS or run.program == "echo":
        return _farthest([f"{path}/{UNKNOWN}" for path in (".", *Options(run.words[1:]).operands)])
    return f"./{UNKNOWN}" if run.program in _PLAIN_NAMES else UNKNOWN


def _blurred(item: str) -> str:
    """It is no longer sure to be what `find` has found."""
    root, is_found, _ = item.partition(f"/{UNKNOWN}/")
    return f"{root}/{UNKNOWN}" if is_found else item


def _farthest(paths: list[str]) -> str:
    """The one that stands for them all: any that may leave the directory."""
    return next((path for path in paths if path.startswith(("/", "..", UNKNOWN))), paths[0])


def saved_by(run: Run) -> list[str]:
    """The files into which it puts what it prints or downloads."""
    if run.program == "tee":
        return Options(run.words[1:]).operands
    if run.program not in ("curl", "wget"):
        return []
    named, folder = ("-o --output", "--output-dir") if run.program == "curl" else ("-O --output-document", "-P")
    options = Options(run.words[1:], f"{named} {folder} -H -X -A -u -d")
    names = options.values(named)
    if not names and (run.program == "wget" or options.has("-O --remote-name")):
        names = [address.partition("?")[0].rpartition("/")[2] for address in options.operands]
    return [os.path.join(*options.values(folder), name) for name in names]
