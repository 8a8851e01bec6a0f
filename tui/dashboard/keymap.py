"""Every key of the dashboard. This one table feeds the keyboard, the footer, the help, the palette and the manual."""

from collections.abc import Container
from typing import NamedTuple

LEAVE_KEY = "ctrl+right_square_bracket"


class Key(NamedTuple):
    keys: str  # Textual's names; the first is the one that is shown
    action: str  # WIDGET.NAME calls `action_NAME` of the widget with that id; `pane` is the one in focus
    label: str  # for the footer, where an empty one leaves the key out
    meaning: str
    needs: str = ""  # one of `NEEDS`
    pane: str = ""  # it holds only while this pane is in focus, and then wins

    @property
    def shown(self) -> str:
        first = self.keys.split()[0]
        return _SHOWN.get(first, first)

    @property
    def waits(self) -> str:
        """What it is about to do, if it changes more than the view."""
        return _WAITING.get(self.action, "")

    @property
    def is_for_card(self) -> bool:
        return self.needs in ("card", "branches")

    @property
    def leaves_card_listening(self) -> bool:
        """Any other key may be the start of a word meant for another window, as the c of `cat` is."""
        return self.action.startswith(("approvals.", "pane.")) or self.action.endswith(".focus")


_SHOWN = {
    "question_mark": "?",
    "slash": "/",
    "asterisk": "*",
    "colon": ":",
    "comma": ",",
    "full_stop": ".",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "up": "↑",
    "down": "↓",
    LEAVE_KEY: "ctrl+]",
}
_WAITING = {
    "approvals.approve": "approve",
    "approvals.reject": "reject",
    "approvals.allow": "offer a grant",
    "approvals.branches": "allow work branches",
    "approvals.comment": "ask for a comment",
    "shells.new": "open a shell",
    "interrupted.dismiss": "dismiss the call",
    "interrupted.again": "start it again",
    "interrupted.copy": "copy",
    "board.copy": "copy",
    "board.start_daemon": "start the daemon",
    "board.quit": "quit",
}
# What a key can need, and what it says when that is missing.
NEEDS = {
    "card": "No call waits for approval.",
    "branches": "No card in view is for a work branch or its pull request.",
    "cards": "There is no other card.",
    "shell": "No shell is in view. Press c to open one.",
    "screen": "There is no shell yet. Press c to open one.",
    "hosted": "No agent's own screen is in view. Press C to start an agent.",
    "terminal": "No terminal is in view. Press 1 to pick a shell, or c to open one.",
    "running": "The shell in view runs no command.",
    "search": "Press / to search first.",
    "interrupted": "No call was interrupted.",
    "survivors": "No process of this call is left.",
    "again": "No interrupted command can be started again.",
    "entry": "The log shows no line.",
    "connected": "The daemon is not running. Press S to start it.",
    "disconnected": "The daemon is running.",
    "workspaces": "No other workspace is running.",
}

GIVE_BACK = Key(LEAVE_KEY, "stage.give_back", "give back", "Give the shell back, and follow activity again")
TIMELINE = (
    Key("u", "timeline.undo", "undo…", "Show what undoing the step or turn would do", "", "timeline"),
    Key("U", "timeline.rewind", "since…", "The same for it and all after it", "", "timeline"),
    Key("enter space", "timeline.fold", "fold", "Unfold the turn's quiet steps, or fold them", "", "timeline"),
    Key("d", "timeline.since", "diff since", "Show the net diff since the step, or go back", "", "timeline"),
    Key("f", "timeline.failures", "failures", "Show only failures, or all again", "", "timeline"),
    Key("slash", "timeline.search", "search", "Search commands, paths and output", "", "timeline"),
    Key("pagedown ctrl+d", "timeline.page_down", "", "Scroll the step on", "", "timeline"),
    Key("pageup ctrl+u", "timeline.page_up", "", "Scroll the step back", "", "timeline"),
)
UNDO = (
    Key("enter", "undo.confirm", "undo", "Take back what is marked", "", "undo"),
    Key("space", "undo.mark", "mark", "Mark the path, or unmark it so that it stays", "", "undo"),
    Key("asterisk", "undo.mark_all", "all/none", "Mark all that is surely the step's, or nothing", "", "undo"),
    Key("d", "undo.during", "yours too", "Mark all that may be your own work, or unmark it", "", "undo"),
    Key("pagedown ctrl+d", "undo.page_down", "scroll", "Scroll the diff on", "", "undo"),
    Key("pageup ctrl+u", "undo.page_up", "", "Scroll the diff back", "", "undo"),
)
AGENTS = (
    Key("enter", "agents.go", "go", "Go to its card or prompt; else attach to it, or show its shell", "", "agents"),
    Key("C", "agents.start", "start…", "Start an agent", "", "agents"),
    Key("v", "agents.review", "review", "Review what it has changed since you last looked", "", "agents"),
    Key("p", "agents.pause", "pause", "Hold the agent's next calls, or let them go on", "", "agents"),
    Key("r", "agents.reject", "", "Reject the calls of a paused agent that are held", "", "agents"),
    Key("m", "agents.tell", "message…", "Send a message; a hosted agent that is done starts a turn", "", "agents"),
    Key("o", "agents.show", "", "Show its screen or its shell, in its workspace", "", "agents"),
    Key("x", "agents.end", "", "End a hosted agent", "", "agents"),
    Key("b", "agents.resume", "", "Bring back a hosted agent that has ended, with its conversation", "", "agents"),
    Key("n", "agents.rename", "rename…", "Give the agent another name", "", "agents"),
    Key("P", "agents.leftovers", "", "Show what agents have left running", "", "agents"),
    Key("pagedown ctrl+d", "agents.page_down", "", "Scroll on: the agent's details, or else the list", "", "agents"),
    Key("pageup ctrl+u", "agents.page_up", "", "Scroll back", "", "agents"),
)
REVIEW = (
    Key(
        "tab enter left right h l",
        "review.switch",
        "diff",
        "Go from the files to the diff, or back (also enter, ← →)",
        "",
        "review",
    ),
    Key("right_square_bracket", "review.next_hunk", "hunk", "Go to the next hunk, also in the next file", "", "review"),
    Key("left_square_bracket", "review.previous_hunk", "", "Go to the hunk before", "", "review"),
    Key("full_stop", "review.next_file", "", "Go to the next file", "", "review"),
    Key("comma", "review.previous_file", "", "Go to the file before", "", "review"),
    Key("c", "review.comment", "comment…", "Comment on the line or the file, or change the comment", "", "review"),
    Key("x", "review.drop_comment", "", "Remove the comment", "", "review"),
    Key("s", "review.send", "send…", "Send all comments to the agent, as one message", "", "review"),
    Key("u", "review.undo", "take back…", "Show what taking back the file would do; enter then does it", "", "review"),
    Key("m", "review.seen", "seen", "Mark all that is shown as seen", "", "review"),
    Key("r", "review.reload", "", "Take in what the agent has done meanwhile", "", "review"),
    Key("z", "review.zoom", "", "Give the diff the whole window, or go back", "", "review"),
    Key("pagedown ctrl+d space", "review.page_down", "", "Scroll the diff on", "", "review"),
    Key("pageup ctrl+u", "review.page_up", "", "Scroll the diff back", "", "review"),
    Key("question_mark", "review.help", "keys", "Show these keys", "", "review"),
)
LEFTOVERS = (Key("s", "leftovers.stop", "stop", "Stop the process, and all that it started", "", "leftovers"),)
CARDS = (
    Key("space", "cards.mark", "mark", "Mark the card, or unmark it", "", "cards"),
    Key("asterisk", "cards.mark_all", "mark all", "Mark all that wait, or none", "", "cards"),
    Key(
        "a",
        "cards.approve",
        "approve",
        "Approve those that are marked, or the selected one; an expired one, late",
        "",
        "cards",
    ),
    Key("r", "cards.reject", "reject", "Reject them; an expired one leaves the list", "", "cards"),
)
SECTIONS = {
    "Approvals": (
        Key("a", "approvals.approve", "approve", "Approve the card in view", "card"),
        Key("r", "approvals.reject", "reject", "Reject the card in view", "card"),
        Key("A", "approvals.allow", "allow…", "Approve, and allow this kind from now on", "card"),
        Key("B", "approvals.branches", "branches", "Approve, and allow work branches from now on", "branches"),
        Key("R", "approvals.comment", "comment…", "Reject, with a comment for the model", "card"),
        Key("L", "board.cards", "list", "List all cards, also those that expired, and decide several"),
        Key("right_square_bracket", "approvals.next", "next card", "Show the next card", "cards"),
        Key("left_square_bracket", "approvals.previous", "", "Show the previous card", "cards"),
        Key("G", "approvals.grants", "", "See and revoke grants", "connected"),
    ),
    "Shells": (
        Key("e", "board.agents", "agents", "Show the agents of every workspace; review, pause or tell one"),
        Key("T", "board.timeline", "timeline", "Open the timeline: turns, steps, their diffs, and undo", "connected"),
        Key("b", "interrupted.again", "start again", "Bring back a server that a crash or restart ended", "again"),
        Key("enter", "stage.take_over", "take over", "Take over the shell in view", "terminal"),
        Key("enter", "board.enter_agent", "attach", "Attach to the agent whose screen is in view", "hosted"),
        GIVE_BACK._replace(label=""),
        Key("C", "board.start_agent", "start agent", "Start an agent, perhaps in a worktree of its own"),
        Key("h", "shells.history", "history", "Show the shell's history, and each command's output", "shell"),
        Key("s", "shells.stop", "stop", "Stop the shell's command", "running"),
        Key("c", "shells.new", "new shell", "Open a new shell", "connected"),
        Key("x", "shells.close", "close", "Close the shell, and end all it started", "shell"),
        Key("x", "board.end_agent", "end", "End the agent whose screen is in view", "hosted"),
        Key("z", "board.zoom", "zoom", "Zoom the terminal to the whole window, or go back"),
        Key("g", "board.grid", "grid", "Show a grid of several shells, or go back"),
        Key("slash", "stage.search", "search", "Search the terminal and its scrollback", "screen"),
        Key("n", "stage.older_match", "older", "Go to the match before", "search"),
        Key("N", "stage.newer_match", "newer", "Go to the match after", "search"),
    ),
    "Interrupted": (
        Key("x", "interrupted.dismiss", "dismiss", "Dismiss the call", "interrupted", "interrupted"),
        Key("s", "interrupted.end", "end survivors", "End the processes that survived", "survivors", "interrupted"),
        Key("y", "interrupted.copy", "copy", "Copy its command", "interrupted", "interrupted"),
    ),
    "Log": (
        Key("o", "log.open", "open", "Show the line's call from request to exit", "entry", "log"),
        Key("T", "log.step", "step", "Open the timeline at the line's step", "entry", "log"),
        Key("v", "log.source", "log/audit", "Switch between the log and the audit", "", "log"),
        Key("l", "log.level", "level", "Filter by level: all, warnings or errors", "", "log"),
        Key("slash", "log.filter", "filter", "Filter the lines by text", "", "log"),
    ),
    "Agents": AGENTS,
    "Review": REVIEW,
    "Left running": LEFTOVERS,
    "List of cards": CARDS,
    "Timeline": TIMELINE,
    "Undo preview": UNDO,
    "Everywhere": (
        Key("P", "board.leftovers", "processes", "Show what agents have left running, with its ports; stop a process"),
        Key("S", "board.start_daemon", "start daemon", "Start the daemon", "disconnected"),
        Key("tab", "board.next_pane", "pane", "Go to the next pane"),
        Key("shift+tab", "board.previous_pane", "", "Go to the previous pane"),
        Key("1", "shells.focus", "", "Go to Shells"),
        Key("2", "approvals.focus", "", "Go to Approvals"),
        Key("3", "interrupted.focus", "", "Go to Interrupted"),
        Key("4", "log.focus", "", "Go to Log"),
        Key("down j", "pane.down", "", "Move down (also j)"),
        Key("up k", "pane.up", "", "Move up (also k)"),
        Key("pageup ctrl+u", "pane.page_up", "", "Scroll back a page, of the terminal or the call too (also ctrl+u)"),
        Key("pagedown ctrl+d", "pane.page_down", "", "Scroll on a page (also ctrl+d)"),
        Key("home", "pane.home", "", "Go to the start"),
        Key("end", "pane.end", "", "Go to the end"),
        Key("y", "board.copy", "", "Copy the selection, else the last output, the card's command or the log line"),
        Key("w", "board.workspaces", "workspace", "Switch to another workspace", "workspaces"),
        Key("u", "board.undo", "", "Show what undoing the newest change would do", "connected"),
        Key("m", "board.servers", "", "Show the mounted servers, with their state and errors"),
        Key("t", "board.theme", "", "Switch between the dark and the light theme"),
        Key("escape", "board.back", "", "Get out: of a search, scrollback, filter, zoom, pane, picked shell or notice"),
        Key("colon ctrl+p", "board.palette", "", "Find any of these by name (also ctrl+p)"),
        Key("question_mark", "board.help", "help", "Show the help, with every key"),
        Key("q ctrl+c", "board.quit", "quit", "Quit; shells and hosted agents keep running"),
    ),
}
KEYS = [key for section in SECTIONS.values() for key in section]


def in_force(pane: str) -> list[Key]:
    """The keys that hold while `pane` is in focus, its own first."""
    own = [key for key in KEYS if key.pane == pane]
    return own + [key for key in KEYS if not key.pane and key.keys not in {taken.keys for taken in own}]


def find(pane: str, pressed: str, needs_met: Container[str]) -> Key | None:
    """Of several meanings, the first whose need is met, else the first."""
    meanings = [key for key in in_force(pane) if pressed in key.keys.split()]
    usable = [key for key in meanings if key.needs in needs_met]
    return next(iter(usable or meanings), None)
