"""The line at the top, the keys at the bottom, and the first screen."""

import json
from collections.abc import Callable, Sequence

from textual import events
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from ...core.control.build import this_build
from ...core.wording.text import count
from .formats import MUTED, coming, folder, hints, plain, spread
from .keymap import Key
from .painting import text_row
from .part import Part

GAP = 2
STOPPED = "The daemon has stopped. An agent's next call starts it, or press S."


class TopBar(Part):
    DEFAULT_CSS = "TopBar { height: 1; padding: 0 1; text-wrap: nowrap; }"

    def __init__(self) -> None:
        super().__init__()
        self._build = this_build()

    def render(self) -> Content:
        """Where room is short the facts go first, then the program's name, and never the workspace's."""
        name, width = plain(folder(self.workspace, self.workspace), "bold"), self.size.width
        needs, facts = self._needs(), self._facts()
        alert = plain(f" {' · '.join(needs)} ", "bold reverse $text-warning") + " " if needs else Content()
        program = Content.styled("shellgate  ", "bold $text-primary")
        while facts and len(program + name + alert) + len(" · ".join(facts)) >= width:
            facts.pop()
        place = name if len(program + name + alert) >= width else program + name
        right = (alert + Content.styled(" · ".join(facts), MUTED)).truncate(
            max(width - len(place) - 1, width // 3), ellipsis=True
        )
        return spread(place, right, width)

    def _needs(self) -> list[str]:
        """What waits for the person, in any workspace."""
        needs, status = [], self.hub.current.status
        if inbox := self.hub.inbox:
            needs.append(count(len(inbox), "approval"))
        if prompts := self.hub.password_prompts:
            link, _ = prompts[0]
            needs.append("password" if link is self.hub.current else f"password in {link.name}: press e")
        elif asking := [one.agent for one in self.hub.agents if one.agent.state == "needs-input"]:
            needs.append(f"{asking[0].name} needs input" if len(asking) == 1 else f"{len(asking)} need input")
        if status and self.hub.current.connected and status.is_older_than(self._build.hash, self._build.built_at):
            needs.append("older daemon: shellgate restart")
        return needs

    def _facts(self) -> list[str]:
        link, facts = self.hub.current, []
        if agents := [one.agent for one in self.hub.agents if one.agent.state != "gone"]:
            paused = sum(agent.paused for agent in agents)
            facts.append(count(len(agents), "agent") + f", {paused} paused" * bool(paused))
        if link.connected:
            shells = [shell for shell in link.shells.shells if not shell.is_hosted]
            busy = sum(shell.status == "busy" for shell in shells)
            facts += [count(len(shells), "shell"), f"{busy} busy"]
        if link.notices.servers:
            facts.append(count(len(link.notices.servers), "server"))
        if len(self.hub.links) > 1:
            facts.append(count(len(self.hub.links), "workspace"))
        return facts


class Banner(Part):
    """Something is wrong, and stays so until the person acts."""

    DEFAULT_CSS = """
    Banner { display: none; height: auto; max-height: 3; padding: 0 1; color: $text-error; background: $error 12%; }
    """
    _text = ""

    def update(self) -> None:
        link = self.hub.current
        self._text = " ".join(f"{problem} The last good settings stay." for problem in link.notices.problems)
        self._text += "".join(f" {problem}" for problem in link.notices.client_problems)
        if down := [server.id for server in link.notices.servers if server.state == "failed"]:
            # On one line, since it may stay for days.
            which = f"server {down[0]} is" if len(down) == 1 else f"servers {', '.join(down)} are"
            self._text += f" The {which} down. Press m to see why."
        if not link.connected:
            self._text = link.refusal or (STOPPED if link.status else "")
        self.display = bool(self._text)
        self.refresh(layout=True)

    def render(self) -> Content:
        return plain(f"× {self._text.strip()}")


class KeyBar(Widget):
    DEFAULT_CSS = "KeyBar { height: 1; padding: 0 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self, on_key: Callable[[Key], None]) -> None:
        super().__init__()
        self._on_key_chosen = on_key
        self._keys: Sequence[Key] = ()
        self._note = self.about_to = ""

    def show(self, keys: Sequence[Key], note: str = "") -> None:
        if (keys, note) != (self._keys, self._note):
            self._keys, self._note = keys, note
            self.refresh()

    def render(self) -> Content:
        keys = hints(*((key.shown, key.label) for key in self._fitting()))
        return coming(self.about_to) if self.about_to else keys + Content.styled(f"  {self._note}", "$text-accent")

    def render_line(self, y: int) -> Strip:
        return text_row(self, self.render().truncate(self.size.width), self.size.width)

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        for key in self._fitting():
            x -= _width(key)
            if x < 0:
                self._on_key_chosen(key)
                return

    def _fitting(self) -> list[Key]:
        """Drops keys from the right until the rest fit. The last two, help and quit, always stay."""
        keys = list(self._keys)
        while len(keys) > 2 and sum(map(_width, keys)) > self.size.width + GAP:
            del keys[-3]
        return keys


def _width(key: Key) -> int:
    return len(key.shown) + 1 + len(key.label) + GAP


def no_shell() -> list[Content]:
    return [
        Content("No shell is open."),
        Content(),
        Content.styled("An agent's shell comes back with its next command.", MUTED),
    ]


def welcome(workspace: str) -> list[Content]:
    entry = json.dumps({"command": "shellgate", "args": ["mcp", "--workspace", workspace]})
    return [
        Content.styled("Press C to start an agent, or connect one. Its commands show here live.", "bold"),
        Content(),
        Content.styled("shellgate setup", "$text-success"),
        Content.styled("for Claude Code, Codex, Gemini CLI and opencode", MUTED),
        Content.styled("shellgate install cursor", "$text-success"),
        Content.styled("or vscode, claude-desktop", MUTED),
        Content(),
        Content.styled("Any other MCP client:", MUTED),
        plain(entry, "$text-success"),
        Content(),
        Content.assemble(("Or try it with ", MUTED), ("shellgate demo", "$text-success"), (".", MUTED)),
    ]
