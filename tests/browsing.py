"""The real extension in a real Chromium, started by `shellgate connect`, on a local chat page."""

import json
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from harness import PATIENCE, is_alive, until
from shellgate.core.chat import EXTENSION_ORIGIN

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "tests/core/chat/pages"
# With --headless, a second start would not hand its address to the running browser, as it does on a desktop.
QUIET = [
    *("--ozone-platform=headless", "--window-size=1000,800", "--disable-gpu", "--password-store=basic"),
    *("--disable-quic", "--disable-background-networking", "--disable-sync", "--disable-component-update"),
    *("--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
]


def block(name, purpose="Try it", **arguments):
    return (
        f"```json\n{json.dumps({'mcp_action': 'call', 'name': name, 'purpose': purpose, 'arguments': arguments})}\n```"
    )


def shell(command, purpose="Try it"):
    return block("execute_shell_command_code", purpose, command=command)


def own_copy(gate):
    """Has the gate run a copy of the program, which a test can upgrade."""
    for folder in ("core", "tui"):
        shutil.copytree(ROOT / folder, gate.root / "program/shellgate" / folder)
    gate.import_first_from(gate.root / "program")
    return gate.root / "program/shellgate"


class _Pages(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path("/chat.html" if path.startswith("/c/") else path)

    def log_message(self, *_):
        pass


class Browser:
    def __init__(self, gate):
        self.gate, self.program, self._own = gate, own_copy(gate), None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Pages, directory=PAGES))
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.address = f"http://localhost:{self._server.server_port}/chat.html"
        self._playwright = sync_playwright().start()
        self.configure()

    def configure(self, more="", **selectors):
        site = {"input": "#box", "send": "#send", "busy": "#streaming", "assistant": ".model", "user": ".person"}
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in {**site, **selectors}.items())
        self.gate.configure(
            f"timeouts.browserLaunchWaitMs = {PATIENCE * 1000}\nhttp.port = 0\n{more}\n"
            f"browser.args = {json.dumps([*QUIET, '--remote-debugging-port=0'])}\n"
            f'[sites.local]\naddress = "{self.address}"\n{keys}'
        )

    def connect(self, *options):
        """The tab that `shellgate connect` opened."""
        assert self.gate.json("connect", "local", *options)["connected"]
        self._attach(self.gate.places.browser_profile)

        def opened():
            self.context.cookies()  # lets Playwright hear of new tabs
            return [page for page in self.context.pages if page.url == self.address]

        return Chat(until(opened, "the chat's tab")[-1])

    def start_own(self):
        """A browser that shellgate did not start, with the staged extension loaded."""
        profile = self.gate.root / "own-profile"
        own = [f"--user-data-dir={profile}", f"--load-extension={self.gate.places.extension}", "--no-sandbox"]
        command = ["chromium", *QUIET, *own, "--remote-debugging-port=0", "about:blank"]
        self._own = subprocess.Popen(command, env=self.gate.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._attach(profile)
        if not self.context.service_workers:
            self.context.wait_for_event("serviceworker")

    def _attach(self, profile):
        file = profile / "DevToolsActivePort"
        port = until(lambda: file.exists() and file.read_text().split(), "the browser")[0]
        self.context = self._playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[0]
        self.context.set_default_timeout(PATIENCE * 1000)

    def open(self, url):
        page = self.context.new_page()
        page.goto(url)
        return page

    def new_chat(self, query=""):
        return Chat(self.open(self.address + query))

    def popup(self):
        return self.open(f"{EXTENSION_ORIGIN}/popup.html")

    def pair(self):
        """Stages the settings as they are now, and opens the link."""
        page = self.open(self.gate.json("pair")["url"])
        page.get_by_text("Paired.").wait_for()
        page.close()

    def close_tabs(self):
        old, _ = self.context.pages, self.context.new_page()
        for page in old:
            page.close()

    def close(self):
        self._playwright.stop()
        self._server.shutdown()
        self._server.server_close()
        if self._own:
            self._own.terminate()
            self._own.wait(PATIENCE)
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid = json.loads((self.gate.places.state / "browser.json").read_text())["pid"]
            psutil.Process(pid).terminate()
            until(lambda: not is_alive(pid), "the browser's end")


class Chat:
    def __init__(self, page):
        self.page = page
        page.wait_for_selector("html[data-shellgate-bridge]", state="attached")

    @property
    def draft(self):
        return self.page.evaluate("draft")

    @property
    def sent(self):
        return [message["text"] for message in self.page.evaluate("messages") if message["role"] == "person"]

    def type(self, text):
        self.page.focus("#box")
        self.page.keyboard.type(text)

    def say(self, text):
        self.type(text)
        self.page.keyboard.press("Enter")

    def reply(self, *parts, goes_on=False):
        self.page.evaluate("given => reply(...given)", ["\n".join(parts), goes_on])

    def open_old(self, *texts):
        """Another chat from the site's list, in the same page."""
        kept = [{"role": ("person", "model")[number % 2], "text": text} for number, text in enumerate(texts)]
        self.page.evaluate("kept => openChat('/c/old', kept)", kept)

    def come_back(self):
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def results(self):
        """Waits for the last message to be results, and gives them."""
        last = ".message.person:last-child code"
        self.page.wait_for_selector(last)
        return [json.loads(text) for text in self.page.locator(last).all_text_contents()]

    def notice(self, text):
        found = self.page.locator("shellgate-notices div", has_text=text)
        found.wait_for()
        return found

    def until_no_notice(self):
        self.page.locator("shellgate-notices div").first.wait_for(state="detached")

    def until_block_is(self, state):
        self.page.wait_for_selector(f'pre[data-shellgate="{state}"]')
