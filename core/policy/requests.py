"""HTTP clients: requests that delete something, or upload a file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .reading.options import Options
from .reading.parts import UNKNOWN, Run, word_set
from .verdict import Risk

CLIENTS = word_set("curl wget http https xh xhs curlie")
PIPES = word_set("nc ncat netcat ssh")
_CURL_DATA = "-d --data --data-binary --data-ascii --data-urlencode --json"
_CURL_VALUED = (
    f"{_CURL_DATA} --data-raw -X --request -T --upload-file -F --form -H --header -o --output -u --user -A -e -b -c -D "
    "-w --write-out -m --max-time --connect-timeout --retry -x --proxy --url -K --cacert --cert --key --resolve -E "
    "--cookie --user-agent --unix-socket -Q --quote --oauth2-bearer --aws-sigv4"
)
_WGET_VALUED = "--method --post-file --body-file --post-data --body-data -O -o -P --header -U -t -T --user --password"
_HTTPIE_VALUED = "-a --auth -A --auth-type -o --output -p --print --session --timeout --verify --raw"
_METHODS = word_set("GET POST PUT PATCH DELETE HEAD OPTIONS PURGE")
_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>\[[^]]*\]|[^/:?]*)(?::(?P<port>[^/?]*))?(?P<rest>.*)", re.DOTALL
)
_THIS_MACHINE = re.compile(
    r"|localhost|.*\.(?:localhost|test)|host\.docker\.internal|127\.[\d.]+|0\.0\.0\.0|\[::1?\]", re.IGNORECASE
)
# Search engines, databases, queues and the admin side of gateways. A project's own dev server is on none of these.
_PORTS_OF_STORES = word_set("2019 2375 2379 4646 5984 6333 7474 7700 8086 8108 8123 8200 8500 8983 9090 9200 15672")
_PORTS_OF_EMULATORS = word_set("4566 4571 5000 8000 9324")  # LocalStack, moto, DynamoDB Local and ElasticMQ
_DESTROYS = re.compile(
    r"(?i)(?:/|action=|[.:])_?(?:batch|bulk|do)?[-_]?(?:delete|destroy|purge|drop|wipe|truncate|terminate|revoke|remove|"
    r"clear|reset|flush_?all|cancel|refunds?|deactivate|close)(?![a-z])"
)
_DESTROYS_IN_BODY = re.compile(
    r"(?is)\bmutation\b.{0,200}?(?:delete|destroy|remove)|\b(?:drop (?:table|database)|truncate table|delete from)\b"
)


class _Request(NamedTuple):
    method: str
    addresses: list[str]
    body: str
    uploads: bool


def risks_of(run: Run) -> Iterator[Risk]:
    if "--help" in run.words or "--offline" in run.words:
        return
    method, addresses, body, uploads = _request_of(run)
    for address in addresses:
        if not (found := _ADDRESS.fullmatch(address)):
            continue
        is_here = bool(_THIS_MACHINE.fullmatch(found["host"]))
        if is_here and found["port"] not in _PORTS_OF_STORES and not found["rest"].startswith("/_"):
            continue
        host = found["host"].replace(UNKNOWN, "…") or "localhost"
        is_sent = method not in ("GET", "HEAD", "OPTIONS")
        if method in ("DELETE", "PURGE") or (
            is_sent and (_DESTROYS.search(found["rest"]) or _DESTROYS_IN_BODY.search(body[:4000]))
        ):
            yield Risk(f"asks {host} to delete or reset something", targets=(address,))
        elif uploads and not is_here:
            yield Risk(f"uploads a file to {host}", targets=(address,))
        elif (method in ("PUT", "PATCH") and not is_here) or (method == "PUT" and "/_cluster/" in found["rest"]):
            yield Risk(f"overwrites something on {host}", targets=(address,))


def is_elsewhere(address: str) -> bool:
    return bool((found := _ADDRESS.fullmatch(address)) and not _THIS_MACHINE.fullmatch(found["host"]))


def is_emulator(address: str) -> bool:
    """A stand-in for a cloud account, such as LocalStack."""
    found = _ADDRESS.fullmatch(address) if address else None
    if not found:
        return False
    is_here = found["host"] in ("localstack", "localhost.localstack.cloud") or not is_elsewhere(address)
    return is_here and found["port"] in _PORTS_OF_EMULATORS


def leaves_this_machine(run: Run) -> bool:
    """Of an HTTP client."""
    return any(map(is_elsewhere, _request_of(run).addresses))


def _request_of(run: Run) -> _Request:
    return {"curl": _by_curl, "wget": _by_wget}.get(run.program, _by_httpie)(run)


def piped_away(run: Run) -> Iterator[Risk]:
    """A file, or a program's output, that is sent to another machine."""
    valued = "-p -w -i -s -x -q -l -o -F -J" if run.program == "ssh" else "-p -w -i -s -x -q"
    host, *rest = Options(run.words[1:], valued, up_to_operand=True).operands or [""]
    is_data = (run.stdin.file and not run.stdin.file.startswith("/dev/")) or (
        run.stdin.connected and run.stdin.text == UNKNOWN
    )
    if is_data and rest and not _THIS_MACHINE.fullmatch(host):
        yield Risk(f"sends its input to {host.replace(UNKNOWN, '…')}", targets=(host,))


def _by_curl(run: Run) -> _Request:
    options = Options(run.words[1:], _CURL_VALUED)

    def values(names: str) -> list[str]:
        return [value for name, value in options.given if name in names.split() and value]

    data, forms, files = values(_CURL_DATA), values("-F --form"), values("-T --upload-file")
    is_typed = run.stdin.connected and UNKNOWN not in run.stdin.text  # a here-document is no file
    sent = [one for one in data if re.match(r"\w*@", one) and not (one == "@-" and is_typed)]
    uploads = bool(files or sent or any(re.match(r"[^=]*=[@<]", form) for form in forms))
    body = " ".join((*data, *values("--data-raw"), *forms, run.stdin.text * is_typed))
    usual = "PUT" if files else "POST" if body.strip() and not options.has("-G --get") else "GET"
    is_overridden = any(re.search(r"(?i)method-override:\s*delete", header) for header in values("-H --header"))
    deletes_by_ftp = any(re.match(r"(?i)[-+*]?(?:dele|rmd|rm|rmdir) ", order) for order in values("-Q --quote"))
    method = "DELETE" if is_overridden or deletes_by_ftp else [usual, *values("-X --request")][-1].upper()
    return _Request(method, [*options.operands, *values("--url")], body, uploads)


def _by_wget(run: Run) -> _Request:
    options = Options(run.words[1:], _WGET_VALUED)
    body, uploads = " ".join(options.values("--post-data --body-data")), options.has("--post-file --body-file")
    method = ["POST" if body or uploads else "GET", *options.values("--method")][-1]
    return _Request(method.upper(), options.operands, body, uploads)


def _by_httpie(run: Run) -> _Request:
    words = Options(run.words[1:], _HTTPIE_VALUED).operands
    method = words.pop(0).upper() if words and words[0].upper() in _METHODS else ""
    items = words[1:]
    uploads = bool(run.stdin.file) or any(re.match(r"[\w-]*(?::?=)?@", item) for item in items)
    has_data = uploads or any(re.match(r"[\w-]+:?=(?!=)", item) for item in items)
    return _Request(method or ("POST" if has_data else "GET"), words[:1], " ".join(items), uploads)
