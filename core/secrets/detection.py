"""Which values are secrets, by their names and their looks."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import unquote

from ..output import tokens
from ..output.sieve import looks_random
from ..settings.model import Secrets as Rules

MIN_CHARS = 8
MIN_NAMED_CHARS = 6  # of what a person has named or typed
MIN_WORD_CHARS = 13  # of one word, or of digits alone
MIN_LINE_CHARS = 16  # of one line of a longer value
MIN_USER_CHARS = 16  # of a token that stands as the user in an address
MAX_IDENTIFIER_CHARS = 24  # more words than fit in that are a passphrase
MAX_NAME_CHARS = 100
MAX_CHARS = 16 << 10

# Names are matched in snake case. One that ends like this holds a secret.
_SURE_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|(?:^|_|db|pg|sql|root|admin|user|mail|smtp)pass|_pw|_pwd|pswd"
    r"|(?:api|access|secret|private)_?key)\d*$"
)
# One with such a word does, unless its value is plain text.
_LIKELY_NAME = re.compile(
    r"(?:^|_)(?:tokens?|secrets?|passw(?:or)?ds?|credentials?|keys?|auth|authorization|dsn|salt|pat|cookie)(?:$|_)"
)
_OTHER_NAME = re.compile(
    r"public|publishable|^git_config|^gpg_key$|certificate|(?:^|_)(?:cache|sort|partition|foreign|idempotency)_key$"
    r"|(?:^|_)(?:path|file|dir|sock|name|user|username|endpoint|host|type|method|provider|header|prefix|region|audience"
    r"|issuer|domain|ttl|expir\w*|algorithm|helper|date|env|var|arn|sha\d*|commit|revision|release|version|digest"
    r"|tag|image|database|bucket|project|checksum|fingerprint|scopes?|strategy|mode|field|uuid|sid|(?<!secret_)(?<!private_key_)ids?)$"
)
_IDENTIFIER = re.compile(
    r"(?:[A-Z]?[a-z]{2,}+(?:\d(?=[_.-]))?|Id|[A-Z]{2,}+(?![a-z])|[_ .:/-]v?\d{1,4}+|[_ .:/-])++\d?"
)
_FILE_OR_ADDRESS = re.compile(r"[\w./-]+\.[a-z]{2,4}|[\w.+-]+@[\w-]+\.[\w.-]+|\d{4}-\d\d-\d\d[\dT:.+Z -]*")
_COMMON = re.compile(
    r"(?i)(?:my|the|your|test|dev|super)?[-_ ]?(?:password|passw0rd|secret|changeme|change[-_ ]?(?:me|this|it)|"
    r"postgres|development|production|localhost|example|x-oauth-basic|"
    r"placeholder|undefined|minioadmin|12345678|qwerty|letmein|admin|root)[-_]?\d{0,4}!?"
    r"|your[-_ ].*|.*[-_ ]here|(.)\1*|[\w-]{0,12}x{8,}|\[secret:.*"
)
_REFERENCE = re.compile(r"<.*>|\$[A-Z_][A-Z\d_]*|\$[a-z_]+|\$\{.*\}|\$\(.*\)|\{\{.*\}\}|\{(?:env|file):.*\}")
_PATH_START = re.compile(r"(?:~|\.{1,2}|\$\{?\w+\}?)/|[A-Z]:\\")
_PATH = re.compile(r"/?[\w.@ -]+(?:/[\w.@ -]+)+/?")
_PASSWORD_INSIDE = re.compile(  # an address, or a connection string
    r"(?i)://[^\s/:@]*:([^\s/]+)@"
    r"|[?&; ](?:password|pwd|(?:access_)?token|(?:api_?|account|sharedaccess)?key|secret|sig)=([^\s&;]+)"
)
_USER_INSIDE = re.compile(r"https?://([\w.~%=-]+)(?::|:x-oauth-basic)?@")
_HOOK = re.compile(r"https://(?:hooks\.\S+|\S+/(?:web)?hooks?\S*)")  # whose path is its key
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +(\S+)")
_ISSUED = re.compile(
    r"(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abps]-|npm_|pypi-|hf_|AKIA|AIza|eyJ)\S{16,}"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z0-9]{16})[\w+/=-]{16,}|[0-9a-f]{32,}")
_OBJECT_ID = re.compile(r"(?:acct|asst|cus|org|pk_live|pk_test|price|prj|prod|proj|sub|team|user)[_-][A-Za-z0-9]+")
_KEY_HEAD = re.compile(r"-----BEGIN[A-Z0-9 ]*-*")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----")


def secrets_in(name: str, value: str, rules: Rules, *, is_from_file: bool = False) -> Iterator[tuple[str, str]]:
    """With their names: the value, or the password inside it; and each line of a longer value as `NAME.3`."""
    if not MIN_NAMED_CHARS <= len(value) <= MAX_CHARS or is_among(name, rules.exempt):
        return
    shown = re.sub(r"[^\w.-]+", "_", name[-MAX_NAME_CHARS:]).strip("_") or "SECRET"
    inside = _secrets_inside(value)
    for part in inside:
        yield shown, part
    if is_among(name, rules.names) or (not inside and _is_secret(_in_snake_case(shown), value, is_from_file)):
        yield from with_lines(shown, value)


def with_lines(name: str, value: str) -> Iterator[tuple[str, str]]:
    if "\n" not in value.strip():
        yield name, value.strip()
        return
    yield name, value
    for number, line in enumerate(map(str.strip, value.splitlines()), 1):
        if len(line) >= MIN_LINE_CHARS and not line.startswith("-----"):
            yield f"{name}.{number}", line


def is_telling(value: str, min_chars: int = MIN_CHARS) -> bool:
    """A short or common value is also in code and in prose, which hiding it would spoil."""
    if len(value) < min_chars or _COMMON.fullmatch(value) or _REFERENCE.fullmatch(value) or _is_path(value):
        return False
    is_short_word = len(value) < MIN_WORD_CHARS and re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return not (is_short_word and min_chars == MIN_CHARS)


def is_sure_name(name: str) -> bool:
    return bool(_SURE_NAME.search(_in_snake_case(name[-MAX_NAME_CHARS:])))


def is_among(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name.upper(), pattern.upper()) for pattern in patterns)


def _secrets_inside(value: str) -> list[str]:
    """Of an address, a connection string or a header."""
    if "\n" in value.strip():
        return []
    parts = [found[1] or found[2] for found in _PASSWORD_INSIDE.finditer(value)]
    # In `postgres://app:app_dev@db/app_dev`, the password is also the name of something.
    parts = [part for part in parts if not (_is_plain_text(part) and value.count(part) > 1)]
    for user in _USER_INSIDE.findall(value):
        if len(user) >= MIN_USER_CHARS and (_is_random(user) or _ISSUED.fullmatch(user)):
            parts.append(user)
    header = _SCHEME.fullmatch(value)
    if header and not _is_plain_text(header[1]):
        parts.append(header[1])
    decoded = (form for part in parts if is_telling(part) for form in (part, unquote(part)))
    return [form for form in dict.fromkeys(decoded) if len(form) >= MIN_NAMED_CHARS]


def _is_secret(name: str, value: str, is_from_file: bool) -> bool:
    if _KEY_HEAD.fullmatch(value):  # all that is read of a key without quotes
        return False
    if _PRIVATE_KEY.search(value):
        return True
    if _ISSUED.fullmatch(value) and _is_random(value) and is_telling(value):
        return True
    if _OTHER_NAME.search(name) or not is_telling(value.strip()) or value.startswith("-----BEGIN CERTIFICATE"):
        return False
    if "://" in value:
        return bool(_HOOK.fullmatch(value) and re.search(r"[/_-][A-Za-z0-9]{16}", value))
    if _SCHEME.fullmatch(value):  # with a variable in place of its token
        return False
    if _SURE_NAME.search(name):
        return True
    if _LIKELY_NAME.search(name):
        return not _is_plain_text(value)
    return is_from_file and bool(_RANDOM.fullmatch(value)) and not _OBJECT_ID.fullmatch(value)


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()


def _is_plain_text(value: str) -> bool:
    """An identifier such as `customerId`, a file's name, a mail address or a date."""
    if len(value) <= MAX_IDENTIFIER_CHARS and _IDENTIFIER.fullmatch(value):
        return True
    return bool(_FILE_OR_ADDRESS.fullmatch(value))


def _is_random(text: str) -> bool:
    return looks_random(text.encode(errors="replace"))


def _is_path(value: str) -> bool:
    """A key in base64 has slashes too, so a path must be made of words, or start in a folder that is there."""
    if _PATH_START.match(value):
        return True
    if value.startswith("/") and value.count("/") > 1:
        top = value.split("/")[1]
        if top and os.path.isdir(f"/{top}"):
            return True
    if not _PATH.fullmatch(value):
        return False
    has_extension = re.search(r"\.[a-z][a-z\d]{1,4}\Z", value)
    is_of_words = tokens.count_turns(value.encode()) * 8 < len(value)
    is_in_small_letters = value.islower() and value.lstrip("/").partition("/")[0].isalpha()
    return bool(has_extension) or is_of_words or is_in_small_letters
