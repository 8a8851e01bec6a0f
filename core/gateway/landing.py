"""The page that a launch link opens. It has no script: the extension finds it, and writes into `#state`."""

from collections.abc import Mapping
from html import escape

from starlette.responses import HTMLResponse

from ..places import Places
from ..wording.text import decodable

_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 36rem; margin: 15vh auto; padding: 0 1rem }
code { padding: .1em .3em; border-radius: 4px; background: #8883; overflow-wrap: anywhere }
#state { font-weight: 600 }
"""
_AGAIN = "In the project, run <code>shellgate connect SITE</code> or <code>shellgate pair</code> for a new one."


def waiting(places: Places) -> HTMLResponse:
    return _page(
        200,
        "Pair this browser",
        f"""<p>Chats in it can then call the tools of <code>{escape(decodable(places.workspace))}</code>.
Approvals stay in the shellgate dashboard.</p>
<p id="state">Waiting for the shellgate extension.</p>
<p id="help">If nothing happens, it is not loaded. Open <code>chrome://extensions</code>, turn on Developer mode, choose
Load unpacked, pick <code>{escape(decodable(places.extension))}</code>, and reload this page.</p>""",
    )


def expired() -> HTMLResponse:
    return _page(410, "This link is used or has expired", f"<p>A link works once, for a short while. {_AGAIN}</p>")


def too_many(headers: Mapping[str, str]) -> HTMLResponse:
    return _page(429, "Too many old or wrong links", f"<p>{_AGAIN}</p>", headers)


def _page(status: int, title: str, body: str, headers: Mapping[str, str] = {}) -> HTMLResponse:
    head = f'<meta charset="utf-8"><title>shellgate: {title}</title><style>{_STYLE}</style>'
    page = f'<!doctype html><html lang="en">{head}<main><h1>{title}</h1>{body}</main></html>'
    return HTMLResponse(page, status, {**_HEADERS, **headers})
