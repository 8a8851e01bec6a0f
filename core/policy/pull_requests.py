"""The commands of `gh` and `glab` that open, edit or reply on a pull request, and do no more.

Only listed options count, so one that merges, approves, closes or deletes is never among them.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from .reading.options import Options
from .reading.parts import UNKNOWN, Run

PROGRAMS = ("gh", "glab")


class Form(NamedTuple):
    texts: str  # options whose value is free text
    valued: str = ""  # others that take a value
    files: str = ""  # those whose value is a file that is sent
    flags: str = ""


class Request(NamedTuple):
    projects: tuple[str, ...]  # that it names, as `owner/name` or a URL; if none, the remotes decide
    host: str = ""
    files: tuple[str, ...] = ()
    pushes: str | None = None  # a branch that it pushes first; empty for the one that is checked out


_BODY_FILE = "-F --body-file"
_GH_CREATE = Form(
    "-t --title -b --body",
    "-B --base -H --head -a --assignee -l --label -m --milestone -p --project -r --reviewer",
    f"{_BODY_FILE} -T --template",
    "-d --draft -f --fill --fill-first --fill-verbose -w --web --no-maintainer-edit",
)
_GLAB_CREATE = Form(
    "-t --title -d --description",
    "-s --source-branch -b --target-branch -a --assignee -l --label -m --milestone --reviewer",
    flags="-f --fill --fill-commit-body --draft --wip --push -y --yes --no-editor -w --web --remove-source-branch "
    "--squash-before-merge --allow-collaboration",
)
_GLAB_NOTE = Form("-m --message", flags="--unique")
_FORMS = {
    "gh pr create": _GH_CREATE,
    "gh pr new": _GH_CREATE,
    "gh pr edit": Form(
        "-t --title -b --body",
        "-B --base -m --milestone --add-assignee --add-label --add-project --add-reviewer --remove-assignee "
        "--remove-label --remove-project --remove-reviewer",
        _BODY_FILE,
        "--remove-milestone",
    ),
    "gh pr comment": Form("-b --body", files=_BODY_FILE, flags="--edit-last --create-if-none"),
    "gh pr review": Form("-b --body", files=_BODY_FILE, flags="-c --comment"),
    "gh pr ready": Form("", flags="--undo"),
    "glab mr create": _GLAB_CREATE,
    "glab mr new": _GLAB_CREATE,
    "glab mr update": Form(
        "-t --title -d --description",
        "--target-branch -a --assignee -l --label -u --unlabel -m --milestone --reviewer",
        flags="--draft --wip -r --ready -y --yes",
    ),
    "glab mr note": _GLAB_NOTE,
    "glab mr comment": _GLAB_NOTE,
}
_REPO, _FIELDS = "-R --repo", "-f --raw-field -F --field"
_API = Form(_FIELDS, "-X --method -H --header -q --jq -t --template --hostname", "--input", "-i --include --silent")
_ENDPOINTS = {
    "gh": re.compile(r"/?repos/(?P<project>[\w.{}:-]+/[\w.{}:-]+)/(?P<rest>[\w/]+)"),
    "glab": re.compile(r"/?projects/(?P<project>[\w.%:-]+)/(?P<rest>[\w/]+)"),
}
_THIS_PROJECT = ("{owner}/{repo}", ":owner/:repo", ":id", ":fullpath")
_REPLIES = re.compile(
    r"POST (pulls/\d+/comments(/\d+/replies)?|issues/\d+/comments|merge_requests/\d+/(notes|discussions(/\w+/notes)?))"
    r"|PATCH (pulls|issues)/comments/\d+"
)
_EDITS = re.compile(r"POST (pulls|merge_requests)|PATCH pulls/\d+|PUT merge_requests/\d+")
_EDITED_FIELDS = re.compile(r"(title|body|description|base|head|draft|source_branch|target_branch)=.*", re.DOTALL)
_PLAIN_HEADER = re.compile(r"(accept|content-type|x-github-api-version):.*", re.IGNORECASE)
_PULL_URL = re.compile(r"(https://.+?)(?:/-)?/(?:pull|merge_requests)/\d+(?:[/#][\w/#-]*)?")
_QUICK_ACTION = re.compile(r"(?m)(^|=)\s*/[a-zA-Z]")  # GitLab carries out `/merge` in a text
_UNQUOTED_EXPANSION = re.compile(r"""\s(?:-[\w-]+[ =]|\w+=)\s*(?:[^\s"']|"[^"$`]*"|'[^']*')*[$`]""")


def request_of(run: Run) -> Request | None:
    command = Options(run.words[1:], _REPO).operands[:2]
    is_api = command[:1] == ["api"]
    form = _API if is_api else _FORMS.get(" ".join([run.program, *command]))
    if not form:
        return None
    options = Options(run.words[1:], f"{_REPO} {form.texts} {form.valued} {form.files}")
    if not _keeps_to(form, options, run):
        return None
    request = _api_request(run.program, options) if is_api else _plain_request(run.program, form, options)
    if request and run.program == "glab":
        texts = _values(options, form.texts)
        if request.files or any(UNKNOWN in text or _QUICK_ACTION.search(text) for text in texts):
            return None
    return request


def is_same_project(named: str, host: str, own: str) -> bool:
    """`own` is a remote's `host/path`. `host` is the one that the command is told to use, if any."""
    own_host, _, own_path = own.lower().partition("/")
    own_host = own_host.rpartition("@")[2]
    named = named.lower().removeprefix("https://").rstrip("/").removesuffix(".git")
    if not own_host:
        return False
    return named == f"{own_host}/{own_path}" or (named == own_path and host.lower() in ("", own_host))


def _keeps_to(form: Form, options: Options, run: Run) -> bool:
    """A text may be unknown, unless it is without quotes and so could split into further options."""
    known = f"{_REPO} {' '.join(form)}".split()
    if any(name not in known for name, _ in options.given):
        return False
    others = [*options.operands, *_values(options, f"{_REPO} {form.valued} {form.files}")]
    if UNKNOWN in "".join(others):
        return False
    return not (UNKNOWN in "".join(run.words) and _UNQUOTED_EXPANSION.search(run.origin.text))


def _plain_request(program: str, form: Form, options: Options) -> Request | None:
    projects = _values(options, _REPO)
    for word in options.operands[2:]:
        if found := _PULL_URL.fullmatch(word):
            projects.append(found[1])
        elif "//" in word:
            return None
    pushes = None
    if program == "glab" and any(name in ("-f", "--fill", "--push") for name, _ in options.given):
        pushes = "".join(_values(options, "-s --source-branch")[-1:])
    return Request(tuple(projects), files=tuple(_values(options, form.files)), pushes=pushes)


def _api_request(program: str, options: Options) -> Request | None:
    endpoint = _ENDPOINTS[program].fullmatch(options.operands[-1])
    if len(options.operands) != 2 or not endpoint:
        return None
    if not all(map(_PLAIN_HEADER.fullmatch, _values(options, "-H --header"))):
        return None
    fields, files = _values(options, _FIELDS), _values(options, "--input")
    method = ["POST", *_values(options, "-X --method")][-1]
    action = f"{method.upper()} {endpoint['rest']}"
    is_edit = _EDITS.fullmatch(action) and not files and all(map(_EDITED_FIELDS.fullmatch, fields))
    if not (is_edit or _REPLIES.fullmatch(action)):
        return None
    for field in _values(options, "-F --field"):
        value = field.partition("=")[2]
        if value.startswith(("@", UNKNOWN)):
            files.append(value.removeprefix("@"))
    projects = _values(options, _REPO)
    if endpoint["project"] not in _THIS_PROJECT:
        projects.append(unquote(endpoint["project"]))
    return Request(tuple(projects), "".join(_values(options, "--hostname")[-1:]), tuple(files))


def _values(options: Options, names: str) -> list[str]:
    """These programs take no shortened options: `--body` is not `--body-file`."""
    wanted = names.split()
    return [value for name, value in options.given if name in wanted and value]
