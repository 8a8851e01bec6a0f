"""Where secrets are kept, and the names and values in each kind of place."""

import io
import os
import re
from collections.abc import Iterator
from itertools import islice

from dotenv.parser import parse_stream

from .. import adapters
from ..policy.reading.parts import UNKNOWN
from ..policy.reading.words import Expander
from ..policy.reversible import CACHES
from ..policy.scripts import read_text

MAX_FOLDERS = 5000  # that are looked through for `.env` files, the shallowest first
_IN_HOME = (
    ".env .aws/credentials .netrc .npmrc .pypirc .git-credentials .pgpass .my.cnf .vault-token .docker/config.json "
    ".kube/config .config/gh/hosts.yml .cargo/credentials.toml .gem/credentials .cache/huggingface/token "
    ".config/gcloud/application_default_credentials.json .terraform.d/credentials.tfrc.json "
    ".ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519"
)
IN_HOME = [*_IN_HOME.split(), *adapters.KEY_FILES]
_ENV_FILE = re.compile(r"(?!.*(?:example|sample|template|\.dist|defaults))(?:\.env(?:rc|[.-].*)?|.+\.env|\.dev\.vars)")
_PAIR = re.compile(r"""([A-Za-z_][\w.-]*)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"']*[^\s,"']))""")
_NETRC = re.compile(r"""\b(password)\s+"?([^\s"]+)""")
_WORD = r"""(?:\$'(?:[^'\\]|\\.)*'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])*"""
_ASSIGNED = re.compile(rf"(?m)^[#\s]*(?:export +)?(\w+)=({_WORD})")
_EXPANDER = Expander(lambda _: UNKNOWN, lambda _: UNKNOWN, lambda: None)
_EXPORTED = re.compile(rf"^(?:declare -\w+|typeset -\w+|export) (\w+)=({_WORD})", re.MULTILINE | re.DOTALL)


def is_env_file(path: str) -> bool:
    return bool(_ENV_FILE.fullmatch(os.path.basename(path)))


def env_files_in(workspace: str, max_folders: int = MAX_FOLDERS) -> set[str]:
    found, folders = set(), [workspace]
    for folder in islice(folders, max_folders):  # which grows
        try:
            for entry in os.scandir(folder):
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * (entry.name != ".git" and entry.name not in CACHES)
                elif is_env_file(entry.name):
                    found.add(entry.path)
        except OSError:
            continue
    return found


def pairs_in_file(path: str) -> Iterator[tuple[str, str]]:
    """A value with no name of its own gets one that tells that it is a secret."""
    text, own = read_text(path) or "", re.sub(r"\W+", "_", os.path.basename(path)).strip("_").upper()
    if is_env_file(path):
        for found in parse_stream(io.StringIO(text)):
            yield from [(found.key, found.value)] if found.key and found.value else ()
            if found.error or not found.key:  # in a shell's own quotes, or commented out
                for name, word in _ASSIGNED.findall(found.original.string):
                    yield name, _EXPANDER.value(word)
    elif "PRIVATE KEY-----\n" in text:
        yield f"{own}_KEY", text.strip()
    elif own == "PGPASS":
        yield from (("PGPASSWORD", line.split(":", 4)[-1]) for line in text.splitlines() if line.count(":") >= 4)
    elif "://" in text and own == "GIT_CREDENTIALS":
        yield from ((own, line) for line in text.split())
    elif len(text.split()) == 1 and not re.search(r"[=:].*[^=]", text.strip()):
        yield own if "TOKEN" in own else f"{own}_SECRET", text.strip()
    else:
        yield from ((name, "".join(values)) for name, *values in _PAIR.findall(text))
        yield from _NETRC.findall(text) if own.endswith("NETRC") else ()


def pairs_in_exports(script: bytes) -> Iterator[tuple[str, str]]:
    """From what a shell's `export -p` printed."""
    for name, word in _EXPORTED.findall(os.fsdecode(script)):
        is_plain = word[:1] == '"' and not re.search(r'[\\$`"]', word[1:-1])
        yield name, word[1:-1] if is_plain else _EXPANDER.value(word)
