"""Who calls over HTTP. A client is its name, however many requests it makes."""

from ..processes.identity import Client, label


def named(name: str) -> Client:
    name = label(name) or "http"
    return Client(f"http-{name}", name)


def tab(tab_id: str, site: str, max_chars: int) -> Client:
    return Client(f"tab-{tab_id}", label(site), max_chars)
