"""Code in another language that stands in the line: `python -c`, `node -e`, a here-document for `ruby`.

It is not parsed, only searched for the calls that remove things, start commands or open files.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import inline_data
from .effects import Harm
from .files import Access, FileUse
from .reading.budget import SEARCHED_CHARS, spend_many
from .reading.options import Options
from .reading.parts import UNKNOWN, Run
from .reading.wrappers import PYTHON
from .requests import is_elsewhere
from .zones import expand_tilde

_CODE_OPTIONS = {
    **{"python": "-c", "ipython": "-c", "perl": "-e -E", "ruby": "-e", "irb": "", "php": "-r", "lua": "-e"},
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx", "ts-node"), "-e -p --eval --print"),
    **dict.fromkeys(("pwsh", "powershell"), "-c -Command -command"),
    **dict.fromkeys(("rscript", "osascript", "julia"), "-e"),
}
_AWK = ("awk", "gawk", "mawk")
_STRING = r"""(?:\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
_LITERAL = re.compile(_STRING, re.DOTALL)
_NOT_CODE = re.compile(rf"{_STRING}|(?<!\S)(?:#|//) [^\n]*", re.DOTALL)  # strings and comments
_REMOVES_FOLDERS = re.compile(
    r"\b(?:rmtree|remove_tree|rm_rf?|remove_dir|remove_entry\w*|rimraf|(?i:Remove-Item\b[^;\n]{0,200}-r\w*))\b"
    r"|\b(?:rm|rmdir|remove)(?:Sync)?\s*\((?:[^;\n(]{0,100}+\(){0,3}?[^;\n(]{0,100}recursive"
)
_REMOVES_FILES = re.compile(r"\b(?:os\.remove|unlink(?:Sync)?|rmSync|File\.delete|rm_f)\b")
_LISTS_FILES = re.compile(r"\b(?:r?glob|listdir|scandir|walk|iterdir|readdir(?:Sync)?)\b|<[^<>\s]*\*|\bDir\[")
_SENDS_DELETE = re.compile(r"""\b(?:requests|httpx|axios)\.delete\(|\bmethod\s*[:=]\s*['"](?i:delete)['"]""")
_URL = re.compile(r"""https?://[^\s'"`/]{1,200}""")
_DESTROYS_BY_CMDLET = re.compile(r"(?i)\bRemove-(?:Az|AD|Mg|S3|EC2|RDS)\w")
_RUNS_CODE = re.compile(r"(?<![.\w])(?:exec|eval|iex|Invoke-Expression)\b")
_FETCHES = re.compile(r"\b(?:urlopen|requests\.get|fetch|stdin|b64decode|iwr|Invoke-WebRequest)\b")
_STARTS = re.compile(
    r"(?:\bos\.(?:system|popen|exec\w+|spawn\w+)|\bsubprocess\.\w+|(?<![.\w])(?:system|shell_exec|passthru|qx|run|call)"
    r"|\b(?:execSync|execFile(?:Sync)?|spawn(?:Sync)?|Popen|check_output|check_call)|(?:child_process['\"]\)|cp)\.exec)"
    rf"(?:\s*\(|\s+(?=['\"]))(?P<arguments>(?:[\s\[\],]|sys\.executable|[frb]?{_STRING})*+)(?P<next>.?)",
    re.DOTALL,
)
_OPENS = re.compile(
    r"\b(?P<call>open|Path|read\w*|write\w*|append\w*|file_\w+_contents|remove|unlink\w*|rm\w*|rename\w*|truncate\w*)"
    rf"\s*\(\s*(?:[\w.]*expanduser\(\s*)?[fr]?(?P<path>{_STRING})(?P<rest>[^;\n]{{0,60}})"
)
_WRITING_CALL = re.compile(r"write|append|file_put|remove|unlink|rm|rename|truncate")
_WRITING_REST = re.compile(
    r"""\)?\s*,\s*(?:mode\s*=\s*)?['"](?:[wax>]|r\+)|\)(?:\.expanduser\(\))?\.(?:write|unlink|touch|rename)"""
)
_DESTROYS = re.compile(
    r"\b(?P<call>open|Path|writeFile\w*|File\.(?:write|delete)|file_put_contents|remove|unlink\w*|rm\w*|truncate\w*"
    r"|(?:os\.replace|rename\w*|move|copy\w*)(?P<source>))"
    rf"\s*\((?(source)[^,;\n]{{1,200}},)\s*(?:[\w.]*expanduser\(\s*)?r?(?P<path>{_STRING})(?P<rest>[^;\n]{{0,60}})"
)
_TRUNCATING_REST = re.compile(
    r"""\)?\s*,\s*(?:mode\s*=\s*)?['"](?:w|r\+|rb\+)|\)(?:\.expanduser\(\))?\.(?:write|unlink|open\(['"]w)"""
)
_REMOVING_CALL = re.compile(r"remove|unlink|rm|File\.delete")


class Findings(NamedTuple):
    does: list[str]
    to_data: list[str]  # what it does to a database or a cloud account
    scripts: Iterator[str]
    files: Iterator[FileUse]
    harms: Iterator[Harm]  # with paths as the code has them


def language_of(program: str) -> str | None:
    if PYTHON.fullmatch(program):
        return "python"
    return program if program in _CODE_OPTIONS else None


def code_of(run: Run) -> str | None:
    """The code that an interpreter would run, unless it is in a file. It may be unknown."""
    if run.program in _AWK:
        return next(iter(Options(run.words[1:], "-f -v -F").operands), None)
    if not (language := language_of(run.program)):
        return None
    names = _CODE_OPTIONS[language]
    words = ["-e" if word in ("eval", "-pe") and "--eval" in names else word for word in run.words[1:]]
    options = Options(words, f"{names} -W -X -I -M -r", up_to_operand=True)
    if code := options.values(names):
        return "\n".join(code)
    first = next(iter(options.operands), "-")
    if first.startswith("/dev/fd/"):
        return UNKNOWN
    return run.stdin.text if first in ("-", "/dev/stdin") and run.stdin.connected else None


def search(code: str, language: str, home: str, spend: Callable[[], None]) -> Findings:
    def blank(found: re.Match[str]) -> str:
        spend()
        return found[0][0].ljust(len(found[0]))

    spend_many(spend, 2 * len(code) // SEARCHED_CHARS)  # once with its strings, and once without
    bare = _NOT_CODE.sub(blank, code)
    does = []
    if _REMOVES_FOLDERS.search(bare):
        does.append("holds code that removes folders with everything in them")
    if _REMOVES_FILES.search(bare) and _LISTS_FILES.search(bare):
        does.append("holds code that removes files in bulk")
    if _deletes_on_a_service(code, bare):
        does.append("holds code that deletes something on a service")
    if _RUNS_CODE.search(bare) and _FETCHES.search(bare):
        does.append("holds code that runs other code which is not known until it runs")
    scripts = _scripts(code, bare, language, spend)
    to_data = [f"holds code that {loss}" for loss in inline_data.losses_in(code, bare)]
    return Findings(does, to_data, scripts, _files(code, bare, home, spend), _harms(code, bare, home, spend))


def data_losses(code: str) -> Iterator[str]:
    """Of code for a framework's console."""
    bare = _NOT_CODE.sub(lambda found: found[0][0].ljust(len(found[0])), code)
    return inline_data.losses_in(code, bare)


def _deletes_on_a_service(code: str, bare: str) -> bool:
    if _DESTROYS_BY_CMDLET.search(bare):
        return not inline_data.IS_REHEARSED.search(code)
    sends = any(_is_code(found, bare) for found in _SENDS_DELETE.finditer(code))
    return sends and any(map(is_elsewhere, _URL.findall(code)))


def _scripts(code: str, bare: str, language: str, spend: Callable[[], None]) -> Iterator[str]:
    has_subprocess = "subprocess" in bare
    for start in _STARTS.finditer(code):
        spend()
        is_generic = start[0].startswith(("run", "call")) and not has_subprocess
        if _is_code(start, bare) and not is_generic:
            yield _command_line(start)
    if language in ("perl", "ruby", "php"):
        yield from (code[found.start() + 1 : found.end() - 1] for found in re.finditer(r"`[^`]*`", bare))


def _command_line(start: re.Match[str]) -> str:
    """What a call such as `os.system(...)` would run, going by the strings among its arguments."""
    literals = [re.sub(r"\{[^{}]*\}", UNKNOWN, _inside(found)) for found in _LITERAL.findall(start["arguments"])]
    words = [f"'{word}'" if " " in word and len(literals) > 1 else word for word in literals]
    if "sys.executable" in start["arguments"]:
        words.insert(0, "python")
    is_whole = words and start["next"] not in ("+", "%")
    return " ".join(words) if is_whole else " ".join(words) + UNKNOWN


def _is_code(found: re.Match[str], bare: str) -> bool:
    """It starts outside every string and comment. `bare` is the searched code with those blanked."""
    return bare[found.start()] == found.string[found.start()]


def _files(code: str, bare: str, home: str, spend: Callable[[], None]) -> Iterator[FileUse]:
    at = 0
    while opened := _OPENS.search(code, at):
        spend()
        at = opened.end("path")
        if _is_code(opened, bare):
            writes = _WRITING_CALL.match(opened["call"]) or _WRITING_REST.match(opened["rest"])
            is_data = opened["call"] in ("write", "writelines", "write_text", "write_bytes", "append")
            if not is_data or code.endswith("File.", 0, opened.start()):
                path = expand_tilde(_inside(opened["path"]), home)
                yield Access.WRITE if writes else Access.READ, path


def _harms(code: str, bare: str, home: str, spend: Callable[[], None]) -> Iterator[Harm]:
    at = 0
    while found := _DESTROYS.search(code, at):
        spend()
        at = found.end("path")
        only_opens = found["call"] in ("open", "Path") and not _TRUNCATING_REST.match(found["rest"])
        is_whole = not found["rest"].lstrip().startswith(("+", "%", "."))
        if _is_code(found, bare) and is_whole and not only_opens:
            path = expand_tilde(_inside(found["path"]), home)
            removes = bool(_REMOVING_CALL.match(found["call"]))
            yield Harm(path, is_overwritten=not removes, takes_folders=found["call"].startswith("rm"))


def _inside(literal: str) -> str:
    return literal[3:-3] if literal[:3] in ('"""', "'''") and len(literal) > 5 else literal[1:-1]
