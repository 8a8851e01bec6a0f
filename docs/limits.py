"""The rows of the table in `limits.md`: what is limited, the limit in the code, and what happens past it."""

from shellgate.core.agents import leftovers, presence, states, turns
from shellgate.core.calls import approvals, pipeline
from shellgate.core.client import wire
from shellgate.core.daemon import listener
from shellgate.core.files import jobs, matching, workers
from shellgate.core.hooks import requests, session_news
from shellgate.core.keeper import screen, serving, viewer
from shellgate.core.output import emulator, page, store
from shellgate.core.policy import grants
from shellgate.core.processes import room
from shellgate.core.records import audit, daemon_log
from shellgate.core.runner import side_copy
from shellgate.core.service import review_work, reviews, turn_requests
from shellgate.core.shells import consoles, pool, process, roster, shell, terminal
from shellgate.core.tools import send_input


def size(count):
    return f"{count >> 20} MB" if count >= 1 << 20 else f"{count >> 10} KB"


ROWS = [
    ("One MCP message", size(wire.MAX_MESSAGE_BYTES), "Refused"),
    ("Connections to each socket", listener.MAX_CONNECTIONS, "Turned away, with the reason"),
    ("Descriptors kept free of `ulimit -n`", room.SPARE_AFTER_COMMANDS, "No new shell or `execute_command`"),
    ("Audit lines that wait for a full disk", audit.MAX_BACKLOG_LINES, "Later ones are dropped"),
    ("Open calls", pipeline.MAX_OPEN_CALLS, "Refused"),
    ("Waiting cards", approvals.MAX_CARDS, "Refused"),
    ("Grants", grants.MAX_GRANTS, "Refused"),
    ("Ended calls that `wait_for_call` knows", pipeline.MAX_KEPT_RESULTS, "The oldest is forgotten"),
    ("Commands that a shell remembers, with their output", shell.MAX_HISTORY, "The oldest goes"),
    ("The same, shared among all shells", pool.HISTORY_BUDGET, f"Each keeps fewer, but at least {pool.MIN_HISTORY}"),
    ("Commands shown on an `exec:` screen", consoles.MAX_HISTORY, "The oldest goes"),
    (
        "Output of an `exec` that waits for the daemon",
        size(side_copy.MAX_WAITING_BYTES),
        "The oldest is dropped, and counted",
    ),
    ("A client's own steps that await their outcome", requests.MAX_STEPS, "The oldest is forgotten"),
    ("Agents that are listed though gone, for a day", states.MAX_GONE, "The oldest goes"),
    ("Events of sessions that wait to be read", session_news.MAX_WAITING, "Later ones are dropped"),
    ("Characters of a turn's prompt or reply", turns.MAX_TEXT_CHARS, "Its start and end are kept"),
    ("Steps that `show` prints for a turn", turn_requests.MAX_SHOWN_STEPS, "The newest are shown"),
    ("Files in a review", review_work.MAX_FILES, "The rest are counted"),
    ("Characters of a review's diff", review_work.MAX_DIFF_CHARS, "Cut, and marked"),
    ("Characters of a review's comments together", reviews.MAX_MESSAGE_CHARS, "Refused"),
    ("Processes that `servers` lists for a workspace", leftovers.MAX_LISTED, "The oldest are shown"),
    ("Files of finished output", store.MAX_FINISHED_FILES, "The oldest is removed"),
    ("Closed shells whose directory and variables are kept", roster.MAX_REMEMBERED, "The oldest is forgotten"),
    (
        "Clients with no lasting connection, such as hooks",
        presence.MAX_NAMED_CLIENTS,
        "The one that called longest ago is forgotten, with its grants",
    ),
    ("Seconds of processor time for one edit", round(jobs.EDIT_WORK_SECONDS), "Refused; nothing is written"),
    ("Lines of a `search` that does not match exactly", matching.MAX_INEXACT_LINES, "Refused"),
    ("Edits at once", workers.EDITING_THREADS, "The rest wait"),
    ("Reads at once", workers.READING_THREADS, "The rest wait"),
    ("Searches at once", workers.SEARCHING_THREADS, "The rest wait"),
    ("A shell's exported variables", size(process.MAX_STATE_BYTES), "A restart has the last ones that fitted"),
    ("Input that a program has not read", size(terminal.MAX_UNSENT_BYTES), "Refused"),
    ("`keys` in one call", send_input.MAX_KEYS, "Refused"),
    ("Background output carried to the next result", size(shell.MAX_UNREAD_BYTES), "Its end is kept"),
    ("Characters of a line that `\\r` can overwrite", page.MAX_LINE_CHARS, "The line's start stays as it is"),
    ("A shell's scrollback in the dashboard", size(emulator.SCROLLBACK_BYTES), "The oldest rows go"),
    ("A hosted agent's scrollback", size(screen.SCROLLBACK_BYTES), "The oldest rows go"),
    ("Its output that a terminal has not taken", size(viewer.MAX_BEHIND_BYTES), "That terminal gets a redraw instead"),
    ("Connections to its keeper", serving.MAX_VIEWERS, "Turned away"),
    ("Characters of a log line", daemon_log.MAX_LINE_CHARS, "Cut"),
    ("Characters of a command in the audit", audit.MAX_COMMAND_CHARS, "Cut, and marked"),
]
