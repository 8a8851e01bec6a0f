"""Which values are secrets. Pure."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import unquote

from ..settings.model import Secrets as Rules

MIN_CHARS = 8
MIN_NAMED_CHARS = 6  # of what a person has named or typed
MIN_WORD_CHARS = 13  # of one word, or of digits alone
MIN_LINE_CHARS = 16  # of one line of a longer value
MAX_CHARS = 16 << 10
# A name that ends like the first holds a secret. One that has a word of the second does if its value looks like one.
_SURE_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|(?:^|_)pass|_pwd|(?:api|access|secret|private)[_-]?key)\d*$"
)
_LIKELY_NAME = re.compile(
    r"(?i)(?:^|[_.-])(?:tokens?|secrets?|passw(?:or)?d|credentials?|keys?|auth|dsn|salt|pat|cookie)(?:$|[_.-])"
)
_PLAIN_TEXT = re.compile(r"[a-z_ -]{0,19}|[\w./-]+\.[a-z]{2,4}|[\w.+-]+@[\w.-]+")  # an identifier, a file or an address
_HOOK = re.compile(r"https://(?:hooks\.\S+|\S+/(?:web)?hooks?\S*|\w+@\S+)")  # whose path or user is its key
_OTHER_NAME = re.compile(
    r"(?i)public|publishable|[_.-](?:path|file|dir|sock|name|user|username|endpoint|host|type|method|provider|header|"
    r"prefix|region|audience|issuer|domain|ttl|expir\w*|algorithm|helper)$|^git_config|^gpg_key$"
)
_COMMON = re.compile(
    r"(?i)(?:my|the|your|test|dev|super)?[-_ ]?(?:password|passw0rd|secret|changeme|change[-_ ]?(?:me|this|it)|"
    r"postgres|development|production|localhost|example|"
    r"placeholder|undefined|minioadmin|12345678|qwerty|letmein|admin|root)[-_]?\d{0,4}!?"
    r"|your[-_ ].*|.*[-_ ]here|<.*>|\$\{?\w+\}?|(.)\1*|[\w-]{0,12}x{8,}|\[secret:.*"
)
_PATH = re.compile(r"(?:~|\.{1,2})/.*|(?:/[a-z._-][\w.-]*){2,}/?")
_PASSWORD_INSIDE = re.compile(  # an address, or a connection string
    r"(?i)://[^\s/:@]*:([^\s/]+)@|[?&; ](?:password|pwd|token|(?:api_?|account|sharedaccess)?key|secret|sig)=([^\s&;]+)"
)
_ISSUED = re.compile(
    r"(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abps]-|npm_|pypi-|hf_|AKIA|AIza|eyJ)\S{16,}"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z0-9]{16})[\w+/=-]{24,}")


def secrets_in(name: str, value: str, rules: Rules, *, is_from_file: bool = False) -> Iterator[tuple[str, str]]:
    """With their names: the value, or the password inside it; and each line of a longer value as `NAME.3`."""
    if len(value) < MIN_NAMED_CHARS or len(value) > MAX_CHARS or _is_among(name, rules.exempt):
        return
    inside = [found[1] or found[2] for found in _PASSWORD_INSIDE.finditer(value)]
    yield from ((name, one) for part in inside if is_telling(part) for one in dict.fromkeys((part, unquote(part))))
    if "://" in value:
        is_likely = bool(_HOOK.fullmatch(value) and re.search(r"[/_-][A-Za-z0-9]{16}", value)) and not inside
    else:
        is_named = _SURE_NAME.search(name) or (_LIKELY_NAME.search(name) and not _PLAIN_TEXT.fullmatch(value))
        is_likely = bool(is_named or (is_from_file and _RANDOM.fullmatch(value)))
    is_likely = is_likely and not _OTHER_NAME.search(name) and is_telling(value)
    if is_likely or _ISSUED.fullmatch(value) or _is_among(name, rules.names):
        yield from with_lines(name, value)


def with_lines(name: str, value: str) -> Iterator[tuple[str, str]]:
    yield name, value
    for number, line in enumerate(value.splitlines() if "\n" in value else (), 1):
        if len(line := line.strip()) >= MIN_LINE_CHARS and not line.startswith("-----"):
            yield f"{name}.{number}", line


def is_telling(value: str, min_chars: int = MIN_CHARS) -> bool:
    """A short or common value is also in code and in prose, which hiding it would spoil."""
    is_word = (
        min_chars == MIN_CHARS and bool(re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)) and len(value) < MIN_WORD_CHARS
    )
    return len(value) >= min_chars and not (is_word or _COMMON.fullmatch(value) or _PATH.fullmatch(value))


def _is_among(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name.upper(), pattern.upper()) for pattern in patterns)
