"""A control socket that tells a fixed story, so that what a dashboard draws is the same on every machine."""

import json
import socketserver
import threading
from contextlib import suppress

from shellgate.core.control.events import AgentsHere, Cards, Frame, InterruptedList, LogLines, Shells
from shellgate.core.control.items import (
    AgentView,
    CardView,
    ChangeView,
    CommandView,
    ExpiredView,
    GrantOffer,
    GrantView,
    InterruptedView,
    ServerView,
    ShellView,
    StepView,
    Survivor,
    UndoGit,
    UndoPath,
)
from shellgate.core.control.replies import (
    Away,
    CommandOutput,
    DaemonStatus,
    Done,
    ExpiredList,
    GrantList,
    History,
    Refused,
    StepDetail,
    StepList,
    UndoReport,
)
from shellgate.core.control.requests import REQUESTS, Subscribe, Watch
from shellgate.core.control.turns import AgentAway, TurnDetail, TurnView
from shellgate.core.output.rows import Row
from shellgate.core.wording.text import iso_time

NOW = 1_750_000_000.0
WORKSPACE = "/srv/orchard"
TOOL = "execute_shell_command_code"


def command(text, exit_code=0, ago=60, **more):
    return CommandView(call_id="call-ab-1", text=text, started_at=NOW - ago, seconds=1.25, exit_code=exit_code, **more)


def shell(name, status, last, **more):
    return ShellView(**{"id": name, "status": status, "client": "builder", "cwd": WORKSPACE, "last": last, **more})


def card(text, number=2, **more):
    fields = {"tool_name": TOOL, "cwd": WORKSPACE, "client": "builder", "agent": "builder", "reasons": [], **more}
    return CardView(call_id=f"call-ab-{number}", command=text, expires_at=iso_time(NOW + 95), **fields)


def interrupted(text, **more):
    fields = {"client": "indexer", "cwd": WORKSPACE, "output": "indexed 1/40\nindexed 2/40\n", **more}
    return InterruptedView(
        call_id="call-aa-9",
        tool_name="run_in_terminal",
        started_at=iso_time(NOW - 900),
        args_preview=text,
        command=text,
        survivors=[Survivor(pid=4242, command=text)],
        **fields,
    )


def log_line(level, text):
    return f"{iso_time(NOW - 25)} [{level}] {text}"


def audit_line(event, text="make test", **more):
    about = {"callId": "call-ab-1", "client": "builder", "toolName": TOOL, "cwd": WORKSPACE, "command": text}
    return json.dumps({"ts": iso_time(NOW - 25), "event": event, **about, **more})


PUSH = card(
    "make dist && git push --force origin main",
    risky_parts=["git push --force origin main"],
    reasons=["`git push --force origin main` overwrites history in another repository."],
    would_lose=["Drops 2 commits from main on origin."],
    offers=[
        GrantOffer(kind="exact", rules=[f"exactly `make dist && git push --force origin main` in {WORKSPACE}"]),
        GrantOffer(kind="words", rules=["`git push --force …`"]),
    ],
)
WORK_BRANCH = card(
    "git push -u origin fix-parser",
    risky_parts=["git push -u origin fix-parser"],
    reasons=["`git push -u origin fix-parser` pushes commits to another repository."],
    offers=[
        GrantOffer(
            kind="branches",
            rules=["work branches and pull requests of example.invalid/fruit/orchard"],
            note="Never main, master, tags, force, deletion or merging.",
        )
    ],
)
LONG = card(
    "echo harmless" + "\n" * 300 + "true" + " " * 500 + "; rm -rf src\n" + "\n".join(f"echo {n}" for n in range(80)),
    number=3,
    tool_name="execute_command",
    risky_parts=["rm -rf src"],
    reasons=["`rm -rf src` removes folders with everything in them."],
)
EDIT = card(
    "apply_diff .git/hooks/pre-commit",
    tool_name="apply_diff",
    reasons=["`apply_diff .git/hooks/pre-commit` writes into git's own folder."],
    diff="@@ -1,2 +1,2 @@\n #!/bin/sh\n-make lint\n+make lint test\n\\ No newline at end of file",
)
SERVERS = [
    ServerView(id="issues", state="failed", tools=0, error="it exited with code 1: no token"),
    ServerView(id="search", state="starting", tools=0, error=""),
    ServerView(id="time", state="ready", tools=2, error=""),
]
RECORDS = LogLines(
    log=[
        log_line("ERROR", "config.toml cannot be read"),
        log_line("WARN", "call-ab-0 builder blocked: npm publish"),
        log_line("INFO", "call-ab-1 builder exit 0: make test"),
    ],
    audit=[
        audit_line("preflight", level="allowed", decidedBy="policy"),
        audit_line("finished", status="completed", exitCode=0, durationMs=1250),
    ],
)
FULL = [
    Shells(
        last_active="shell-1",
        shells=[
            shell("shell-1", "busy", command("make test", None, ago=12), timer_ends_at=NOW + 3),
            shell("shell-2", "idle", command("cat CHANGES.md", 1), cwd=f"{WORKSPACE}/docs"),
            shell("shell-3", "waiting-for-input", command("sh release.sh", None)),
            shell("shell-4", "crashed", command("sleep 99", 130, stopped=True)),
        ],
    ),
    Cards(cards=[PUSH, LONG]),
    InterruptedList(calls=[interrupted("sh index.sh")]),
    RECORDS,
]
GRANT = GrantView(id="grant-1", rule="`git push …`", client=None, created_at=iso_time(NOW - 600))
_SCREEN = {0: Row((("$ make test", "bold"),)), 1: Row((("4 passed", "color(2)"),))}


def agent(name, state, step, number, **more):
    times = {"since": iso_time(NOW - 900 + number), "last_at": iso_time(NOW - 12 * number)}
    fields = {"client": "claude-code", "workspace": WORKSPACE, "branch": "main", **times, **more}
    return AgentView(name=name, state=state, last_step=step, **fields)


def long_turn_ended(number, ending="finished", ago=30):
    """The fields of an agent whose turn is over."""
    return {"turn_id": f"turn-{number}", "ending": ending, "turn_ended_at": iso_time(NOW - ago), "was_long_turn": True}


RENAME = "Rename total() to count_fruit() everywhere,\nand keep the tests green"
RENAMED = "I renamed it in 2 files.\n\nAll 14 tests pass."
AGENTS = AgentsHere(
    agents=[
        agent(
            "claude", "working", "make test", 1, prompt="Fix the flaky export test", turn_started_at=iso_time(NOW - 75)
        ),
        agent("codex", "paused", "sh bench.sh", 2, client="codex", paused=True, held_calls=1, unread_messages=1),
        agent(
            "claude-2",
            "needs-input",
            "sh setup.sh",
            3,
            prompt="Set up the database",
            waiting_for="Postgres or SQLite?",
            asks_in_client=True,
            branch="faster",
        ),
        agent("gemini", "done", "make test", 4, client="gemini", prompt=RENAME, reply=RENAMED, **long_turn_ended(1)),
    ]
)
HOSTED = [
    Shells(shells=[shell("agent:ada", "idle", None, client="claude-code", agent="ada", is_hosted=True)]),
    AgentsHere(
        agents=[
            agent(
                "ada",
                "working",
                "make test",
                1,
                prompt="Fix the flaky export test",
                is_hosted=True,
                keeper="0123456789ab",
                screen_id="agent:ada",
                message_waits="it is working",
            ),
            agent("bob", "gone", "make", 2, prompt="Tidy the imports", can_resume=True, **long_turn_ended(3)),
        ]
    ),
]
CROWD = AgentsHere(
    agents=[
        *AGENTS.agents,
        *(agent(f"opencode-{number}", "working", "make", number, prompt="Port a module") for number in range(5, 9)),
        agent("claude-3", "done", "make", 9, prompt="Write the manual", **long_turn_ended(2, "failed")),
        agent("codex-2", "gone", "make", 10, prompt="Tidy the imports", **long_turn_ended(3, "gone")),
    ]
)
AWAY = Away(
    since=1,
    agents=[
        AgentAway(agent="claude-2", state="needs-input", prompt="Set up the database", steps=7, files=3),
        AgentAway(agent="gemini", state="done", prompt=RENAME, ending="finished", steps=9, files=2, failures=1),
        AgentAway(agent="codex", state="paused", steps=25, files=7, failures=2, expired=1),
    ],
)
EXPIRED = ExpiredView(
    call_id="call-aa-4",
    agent="codex",
    tool_name=TOOL,
    command="git push",
    cwd=WORKSPACE,
    reasons=["`git push` pushes commits."],
    expired_at=iso_time(NOW - 600),
    can_allow=True,
)
STEP = StepView(
    call_id="call-ab-1",
    client="builder",
    tool_name=TOOL,
    command="echo A=1 > .env",
    cwd=WORKSPACE,
    status="completed",
    exit_code=0,
    started_at=iso_time(NOW - 60),
    ended_at=iso_time(NOW - 60),
    duration_ms=4,
    decided_by="policy",
    changes=[ChangeView(path=".env", kind="modified", undoable=True)],
    change_count=1,
)


def step(number, text, turn_id="turn-1", changed=(), **more):
    changes = [ChangeView(path=path, kind="modified", undoable=True) for path in changed]
    fields = {"call_id": f"call-ab-{number}", "command": text, "turn_id": turn_id, "agent": "gemini"}
    return STEP.model_copy(update={**fields, "changes": changes, "change_count": len(changes), **more})


def turn(number, prompt, **more):
    fields = {"agent": "gemini", "reply": None, "started_at": iso_time(NOW - 90), "ended_at": None, **more}
    return TurnView(turn_id=f"turn-{number}", prompt=prompt, **fields)


TURN_STEPS = [
    step(2, "rg total"),
    step(3, "cat orchard.py"),
    step(4, "sed -i s/total/count_fruit/ *.py", changed=["orchard.py"]),
    step(5, "make test", exit_code=2),
    step(7, "git status"),
]
TURN = turn(
    1,
    RENAME,
    reply=RENAMED,
    ending="finished",
    ended_at=iso_time(NOW - 30),
    changes=TURN_STEPS[2].changes,
    change_count=1,
)
TIMELINE = {
    "steps": StepList(
        steps=[
            STEP,
            *TURN_STEPS[:4],
            step(6, "make export", "turn-2", status="running", exit_code=None),
            TURN_STEPS[4],
        ],
        turns=[TURN, turn(2, "Fix the flaky export test", agent="claude")],
    ),
    "step": StepDetail(step=STEP, output="", diff="=== modified .env\n@@ -1 +1 @@\n-B=2\n+A=1"),
    "turn": TurnDetail(
        turn=TURN,
        steps=TURN_STEPS,
        diff="=== modified orchard.py\n@@ -1 +1 @@\n-def total(baskets):\n+def count_fruit(baskets):",
    ),
}
UNDO = UndoReport(
    call_id="call-ab-1",
    step_count=1,
    command="make format && git commit -am Format",
    agent="builder",
    changes=STEP.changes,
    change_count=1,
    paths=[
        UndoPath(path=".env", kind="modified", is_chosen=True, is_taken=True, diff="\n@@ -1 +1 @@\n-A=1\n+B=2"),
        UndoPath(path="notes.md", kind="deleted", is_chosen=False, is_taken=False, doubt="changed during call-ab-1"),
    ],
    git=UndoGit(lines=["move main from 4be1c07 to 91d20aa"], is_taken=True),
    left=["What a command did outside the workspace is not taken back."],
)


class ScriptedDaemon(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, socket, events, workspace=WORKSPACE, **replies):
        """`events` follow a subscription. `replies` are by the request's type, and replace the usual ones."""
        super().__init__(str(socket), _Conversation)
        self.events, self.requests = events, []
        self.replies = {
            "status": DaemonStatus(pid=1, version="1", build_hash="", gateway_instance_id="ab", workspace=workspace),
            "grants": GrantList(grants=[GRANT] if events else []),
            "undo-steps": UNDO if events else Refused(reason="There is no step to undo."),
            "history": History(commands=[command("make lint", 2, ago=300), command("make test", None, ago=12)]),
            "output": CommandOutput(text="orchard.py:3: unused import\n1 problem\n"),
            "away": Away(since=0),
            "expired": ExpiredList(cards=[]),
            **replies,
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        yield self.replies.get(request.type, Done())
        if isinstance(request, Subscribe):
            yield from self.events
        for name in request.windows if isinstance(request, Watch) else ():
            yield Frame(shell_id=name, top=0, total=2, height=2, rows=_SCREEN, cursor=None, full_screen=False)

    def close(self):
        self.shutdown()
        self.server_close()


class _Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                self.wfile.write(b"".join(sent.encode() for sent in self.server.answer(REQUESTS.validate_json(line))))
