"""`pair`, `connect` and `token`."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import suppress

from ...core.chat import sites, staging
from ...core.control import replies, requests
from ...core.control.build import this_build
from ...core.control.replies import RESTART_ADVICE, DaemonStatus, Pairing
from ...core.control.requests import GetStatus
from ...core.errors import Refusal
from ...core.places import Places
from ...core.settings.loading import load
from ...core.wording.text import shorten, visible
from ..asking import ask, start_daemon
from ..browser import IsolatedBrowser

POLL_SECONDS = 0.1
MAX_ERROR_BYTES = 64 << 10
_RELOAD = "If you loaded it before shellgate or its sites last changed, reload it at chrome://extensions."


def pair(arguments: Namespace) -> None:
    places = _with_daemon(arguments)
    if arguments.off:
        ask(places, requests.Unpair(), replies.Done)
        port = ask(places, GetStatus(), DaemonStatus).http_port
        said = f"Unpaired, but http.enabled keeps HTTP on port {port}." if port else "HTTP is off."
        print(json.dumps({"paired": False, "port": port}) if arguments.json else said)
        return
    _check_build(places)
    staging.stage(places.extension, sites.configured(load(places).settings))
    pairing = ask(places, requests.Pair(), Pairing)
    if arguments.json:
        print(json.dumps({**pairing.model_dump(exclude={"type"}), "extension": str(places.extension)}))
        return
    print("1. Once, at chrome://extensions: turn on Developer mode, choose Load unpacked, and pick")
    print(visible(f"   {places.extension}"))
    print(f"   {_RELOAD}")
    print(f"2. Within {pairing.expires_in_ms // 1000} s, open\n   {pairing.url}")
    print("3. Open a chat site, and type /shellgate in its message box.")


def connect(arguments: Namespace) -> None:
    settings = load(Places.find(arguments.workspace)).settings
    known = sites.configured(settings)
    if not (site := known.get(arguments.site) or known.get(arguments.site.lower())):
        arguments.usage_error(visible(f"no site is called {arguments.site!r}. The sites are: {', '.join(known)}."))
        return
    places = _with_daemon(arguments)
    _check_build(places)
    stamp = staging.stage(places.extension, known)
    browser = IsolatedBrowser(places, settings.browser)
    if browser.has_other_extension(stamp):
        if not (arguments.restart or _agrees_to_restart()):
            raise Refusal("The isolated browser runs an earlier extension. Close it, or connect with --restart.")
        browser.close()
    pairing = ask(places, requests.Pair(site_url=site.address), Pairing)
    _await_bridge(places, pairing, browser.open(pairing.url, stamp), settings.timeouts.browser_launch_wait_ms)
    report = {"connected": True, "site": arguments.site, "port": pairing.port, "browser": browser.program}
    said = f"Connected. Type /shellgate in the message box of {site.address}, and run `shellgate` here to approve."
    print(json.dumps(report) if arguments.json else visible(said))


def token(arguments: Namespace) -> None:
    rotate = arguments.action == "rotate"
    value = ask(_with_daemon(arguments), requests.GetToken(rotate=rotate), replies.Token).token
    if rotate:
        said = "Replaced the token. Pair each browser again; `shellgate token show` prints it for other clients."
        print(json.dumps({"rotated": True}) if arguments.json else said)
    else:
        print(json.dumps({"token": value}) if arguments.json else value)


def _with_daemon(arguments: Namespace) -> Places:
    places = Places.find(arguments.workspace)
    start_daemon(places)
    return places


def _check_build(places: Places) -> None:
    """The extension comes from the installed files, so the daemon must too."""
    if ask(places, GetStatus(), DaemonStatus).build_hash != this_build().hash:
        raise Refusal(f"The daemon is not the build that is installed. {RESTART_ADVICE}")
    ask(places, requests.GetPending(), replies.Pending)  # refuses what a managed command started, before any change


def _agrees_to_restart() -> bool:
    if not sys.stdin.isatty():
        return False
    print("The isolated browser runs an earlier extension. Restart it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _await_bridge(places: Places, pairing: Pairing, browser: subprocess.Popen[bytes], wait_ms: int) -> None:
    deadline = time.monotonic() + wait_ms / 1000
    while (state := ask(places, requests.GetBridge(code=pairing.bridge_code), replies.Bridge).state) == "waiting":
        if browser.poll():
            raise Refusal(f"The browser ended with code {browser.returncode}. {_last_words(browser)}")
        if time.monotonic() > deadline:
            raise Refusal(
                f"The browser's extension did not answer within {wait_ms / 1000:g} s (timeouts.browserLaunchWaitMs). "
                "Google's own Chrome cannot be told to load it, and a snap Chromium cannot read a hidden folder: "
                "set browser.path, or use `shellgate pair`."
            )
        time.sleep(POLL_SECONDS)
    if state == "mismatch":
        raise Refusal("The browser runs another version of the extension. Close it, and connect again.")


def _last_words(browser: subprocess.Popen[bytes]) -> str:
    assert browser.stderr
    os.set_blocking(browser.stderr.fileno(), False)  # a child of it may still hold the pipe
    with suppress(OSError):
        lines = os.read(browser.stderr.fileno(), MAX_ERROR_BYTES).decode(errors="replace").strip().splitlines()
        return shorten(" ".join(lines[-2:]), 400)
    return ""
