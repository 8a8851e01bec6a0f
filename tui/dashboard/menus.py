"""The dialogs that belong to no pane: the help, the palette, the workspaces and the servers."""

from collections.abc import Callable, Sequence

from textual.content import Content

from ...core.control.items import ServerView
from ...core.wording.text import count
from . import keymap
from .dialogs import Choice, Finder, Picker, Reader
from .formats import MUTED, folder, plain
from .hub import Hub
from .keymap import Key
from .link import Link

KEY_COLUMNS = 9
_SERVER_STYLES = {"starting": "$text-warning", "ready": "$text-success", "failed": "$text-error"}


def help_dialog() -> Reader:
    lines = []
    for title, keys in keymap.SECTIONS.items():
        heading = f"{title}, while in focus" if keys[0].pane else title
        lines += [Content(), Content.styled(heading, "bold $text-primary")]
        lines += map(_key_line, keys)
    return Reader("Keys", lines[1:], hang=KEY_COLUMNS + 2)


def palette_dialog(keys: Sequence[Key], on_pick: Callable[[Key], object]) -> Finder[Key]:
    worth_naming = (key for key in keys if not key.action.startswith(("pane.", "board.palette")))
    return Finder("Find an action", [Choice(key, [_key_line(key)]) for key in worth_naming], "run", on_pick)


def workspaces_dialog(hub: Hub) -> Picker[Link]:
    links = sorted(hub.links, key=lambda link: (link is hub.current, link.name))
    return Picker("Workspaces", [Choice(link, _workspace_lines(link)) for link in links], "switch", hub.switch)


class ServersDialog(Reader):
    def __init__(self, servers: Sequence[ServerView]) -> None:
        super().__init__("Servers", _server_lines(servers), hang=2)

    def update(self, servers: Sequence[ServerView]) -> None:
        self.document.show(_server_lines(servers))


def _server_lines(servers: Sequence[ServerView]) -> list[Content]:
    lines, width = [], max((len(server.id) for server in servers), default=0)
    for server in servers:
        state = (f"  {server.state:8}", _SERVER_STYLES[server.state])
        tools = (f"  {count(server.tools, 'tool')}" if server.state == "ready" else "", MUTED)
        lines.append(Content.assemble(plain(server.id.ljust(width), "bold"), state, tools))
        if server.error:
            lines.append(plain(f"  {server.error}", MUTED))
    return lines or [plain("None is mounted. Add one as [servers.NAME] in config.toml.", MUTED)]


def _key_line(key: Key) -> Content:
    return Content.assemble((f"{key.shown:>{KEY_COLUMNS}}  ", "bold $text-accent"), key.meaning)


def _workspace_lines(link: Link) -> list[Content]:
    facts = f"  {count(len(link.shells.shells), 'shell')}"
    if link.in_view:
        facts += " · in view"
    waiting = f"  {count(len(link.cards.cards), 'approval')}" if link.cards.cards else ""
    if any(shell.secret_input for shell in link.shells.shells):
        waiting += "  password"
    return [
        Content.assemble(plain(link.name, "bold"), (facts, MUTED), (waiting, "bold $text-warning")),
        plain(folder(link.workspace), MUTED),
    ]
