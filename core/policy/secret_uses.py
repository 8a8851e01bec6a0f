"""A secret file that a command uses, counts or lists the names of is not shown, and needs no card.

Once a line has loaded such a file into its variables, the parts after it ask if they may print or send a value.
"""

import os
import re
import shlex
from collections.abc import Sequence

from ..secret_files import is_env_file, is_secret
from . import inline, requests
from .reading.options import Options
from .reading.parts import UNKNOWN, Part, Redirection, Run, program_name, word_set
from .reading.shell_state import join
from .scripts import read_text
from .verdict import Reach, Risk

_SUM_UP = word_set("wc file md5sum sha1sum sha256sum sha512sum shasum cksum true : ssh-add dotenv-linter")
_GREP_VALUED = "-e -f -m -A -B -C -g -t --regexp --file --include --exclude --exclude-dir --glob --type"
_GREP_QUIET = "-c -q -l --count --quiet --silent --files-with-matches --files-without-match"
_GREPS = word_set("grep egrep fgrep rg")
_FILTERS = _GREPS | word_set("cat head tail sort uniq tr cut")
_KEY_OPTIONS = {
    **dict.fromkeys(("ssh", "scp", "sftp", "ssh-copy-id", "autossh"), "-i -F"),
    **dict.fromkeys(("kubectl", "helm", "oc", "k9s", "flux"), "--kubeconfig"),
    **dict.fromkeys(("dotenv", "dotenv-cli", "dotenvx", "env-cmd", "godotenv", "foreman", "honcho"), "-e -f --env"),
    "curl": "-E --cert --key --cacert --netrc-file",
    "wget": "--certificate --private-key --ca-certificate",
    "ssh-keygen": "-f",
    "uvicorn": "--ssl-keyfile",
    "gunicorn": "--keyfile",
}
_NAMES_BY_GREP = re.compile(r"\^(?:\w|\[[\w-]+\]|\\w|\[\^#?=#?\]|[*+])+=?")
_NAMES_BY_SED = re.compile(r"s([/|#])=\.[*+]\$?\1[^&\\/|#]*\1[gp]*")
_NAMES_BY_AWK = re.compile(r"(?:!?/[^/]*/|NF)?\s*\{\s*print \$1;?\s*\}")
_TO_NOWHERE = re.compile(r"[1&]?> */dev/null")
_LOADS_OUTPUT = re.compile(r"""(?:export|env|eval)\s+"?\$\((?:cat|grep|egrep|sed)\s[^()>;&]*\)"?(?:\s[^$`]*)?""")

_PRINT = word_set("echo printf print")
_SEND = word_set(
    "nc ncat netcat socat telnet ssh scp sftp rsync ftp mail mailx sendmail dig nslookup host ping gh glab"
)
_NO_VALUE = re.compile(r"\$\{#\w+\}|\$\{\w+:?\+[^$`}]*\}")  # its length, or whether it is set
_VARIABLE = re.compile(r"\$\{?!?([A-Za-z_]\w*)")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|credential")
_AS_CREDENTIAL = re.compile(r"""(?:-H|--header|-u|--user|--oauth2-bearer)[ =]*(?:"[^"]*"|\S+)""")
_CODE_READS_VARIABLES = re.compile(r"environ|getenv|\.env\b|\bENV\b")
_CODE_SHOWS = re.compile(r"print|console\.|puts|echo|write|dump|https?://")


def is_loaded(run: Run, path: str) -> bool:
    """Into variables: `. .env`, or `export $(cat .env)`."""
    if not is_env_file(path):
        return False
    if run.program in ("source", "."):
        return True
    return run.origin.nested and bool(_LOADS_OUTPUT.fullmatch(run.origin.outermost))


def stays_unseen(run: Run, word: str, path: str, workspace: str) -> bool:
    """`word` is the argument that names the secret file at `path`."""
    if _is_given_as_key(run, word) or _is_copied_to_secret_file(run, workspace):
        return True
    if run.program in _FILTERS and run.output and all(map(_TO_NOWHERE.fullmatch, run.output)):
        return True
    for words in (run.words, *map(_words_of, run.output)):
        if not words:
            break
        if _shows_no_value(words) or (is_env_file(path) and _shows_only_names(words)):
            return True
        program = program_name(words[0])
        if program not in _FILTERS or (program == "sort" and Options(words).has("-o")):
            break
    return False


def is_unseen_input(part: Part, parts: Sequence[Part], workspace: str) -> bool:
    """As in `wc -l < .env`. `parts` are all of the line's."""
    if not isinstance(part, Redirection) or part.writes or not is_env_file(path := join(part.cwd, part.path)):
        return False
    readers = [run for run in parts if isinstance(run, Run) and run.stdin.file == path]
    return bool(readers) and all(stays_unseen(run, path, path, workspace) for run in readers)


def risk_after_loading(run: Run, file: str) -> Risk | None:
    """`file` is the one that the line has loaded, as a card shows it."""
    if _may_send(run):
        return Risk(f"may send values from {file} to another machine", reach=Reach.HERE)
    if _may_print(run):
        return Risk(f"may print values from {file}, which may hold secrets", reach=Reach.HERE)
    return None


def risk_of_sending(run: Run, workspace: str) -> Risk | None:
    """An earlier line may have loaded `.env`. A header is how a key is meant to be used, and a body or a URL is not."""
    if run.program not in requests.CLIENTS or "$" not in run.origin.text:
        return None
    names = filter(_SECRET_NAME.search, _variables_in(_AS_CREDENTIAL.sub("", run.origin.text)))
    if not (wanted := {*names}) or not requests.leaves_this_machine(run):
        return None
    assigned = re.findall(r"(?m)^(?:export +)?(\w+)=", read_text(os.path.join(workspace, ".env")) or "")
    if wanted.isdisjoint(assigned):
        return None
    return Risk("may send values from .env to another machine", reach=Reach.HERE)


def _words_of(stage: str) -> list[str]:
    """Nothing unless it is a plain command."""
    try:
        return [] if "$(" in stage or "`" in stage else shlex.split(stage)
    except ValueError:
        return []


def _is_given_as_key(run: Run, word: str) -> bool:
    if not (names := _KEY_OPTIONS.get(run.program)) or sum(word in one for one in run.words) > 1:
        return False
    options = Options(run.words[1:], names)
    if run.program == "ssh-keygen" and not options.has("-l -y -F"):
        return False
    if "dotenv" in run.program and not (options.has_separator or "run" in options.operands):
        return False
    return word in options.values(names)


def _is_copied_to_secret_file(run: Run, workspace: str) -> bool:
    """The copy is guarded as the file was."""
    operands = Options(run.words[1:]).operands
    if run.program != "cp" or len(operands) != 2 or not is_env_file(join(run.cwd, operands[0])):
        return False
    target = join(run.cwd, operands[1])
    if UNKNOWN in target:
        return False
    target = os.path.realpath(target)
    return target.startswith(f"{workspace}/") and os.path.basename(target).startswith(".env") and is_secret(target)


def _shows_no_value(words: Sequence[str]) -> bool:
    program = program_name(words[0])
    if program in _GREPS:
        options = Options(words[1:], _GREP_VALUED)
        return options.has(_GREP_QUIET) or (program != "rg" and options.has("-L"))
    if program in ("diff", "cmp"):
        return Options(words[1:]).has("-q --brief" if program == "diff" else "-s --silent --quiet")
    return program in _SUM_UP and not Options(words[1:]).has("--files0-from -f")


def _shows_only_names(words: Sequence[str]) -> bool:
    """Of lines in the form `NAME=value`."""
    program = program_name(words[0])
    if program == "cut":
        options = Options(words[1:], "-d -f --delimiter --fields")
        is_first_field = options.values("-d --delimiter") == ["="] and options.values("-f --fields") == ["1"]
        return is_first_field and not options.has("--complement -z")
    if program in ("awk", "gawk", "mawk"):
        options = Options(words[1:], "-F -v -f")
        return options.values("-F") == ["="] and bool(_NAMES_BY_AWK.fullmatch(options.first_operand("")))
    if program == "sed":
        options = Options(words[1:], "-e -f")
        scripts = options.values("-e") or options.operands[:1]
        return bool(scripts) and all(map(_NAMES_BY_SED.fullmatch, scripts))
    if program in _GREPS:
        options = Options(words[1:], _GREP_VALUED)
        patterns = options.values("-e --regexp") or options.operands[:1]
        return options.has("-o --only-matching") and bool(patterns) and all(map(_NAMES_BY_GREP.fullmatch, patterns))
    return False


def _variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(_NO_VALUE.sub("", text))


def _may_hold_value(run: Run) -> bool:
    names = _variables_in(run.origin.text)
    return any(map(_SECRET_NAME.search, names)) or (bool(names) and UNKNOWN in "".join(run.words))


def _may_send(run: Run) -> bool:
    is_sender = requests.leaves_this_machine(run) if run.program in requests.CLIENTS else run.program in _SEND
    return is_sender and (_may_hold_value(run) or (run.stdin.connected and UNKNOWN in run.stdin.text))


def _may_print(run: Run) -> bool:
    if run.output and (words := _words_of(run.output[0])) and (_shows_no_value(words) or _shows_only_names(words)):
        return False
    if run.program in _PRINT:
        return _may_hold_value(run)
    if run.program in ("cat", "tee", "base64"):  # from a here-document, unless it is one that shows no variable
        return run.stdin.is_document and UNKNOWN in run.stdin.text
    if run.program in ("env", "printenv", "envsubst"):
        return True
    options = Options(run.words[1:], "-o")
    if run.program == "set":
        return len(run.words) == 1 or options.has("-x") or "xtrace" in options.values("-o")
    if run.program in ("export", "declare", "typeset"):
        return options.has("-p") or not options.operands
    code = inline.code_of(run) or ""
    return bool(_CODE_READS_VARIABLES.search(code) and _CODE_SHOWS.search(code))
