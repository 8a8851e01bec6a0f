"""The commands and their options."""

import json
from argparse import REMAINDER, SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any

from ...core import __version__, adapters
from ...core.client.frames import WAIT_SECONDS
from .examples import examples_of

CLIENT_NAMES = ("claude-code", "codex", "cursor", "vscode", "gemini", "claude-desktop", "opencode")
_Add = Callable[..., ArgumentParser]
_WORKSPACE_HELP = "default: the git root above the current directory, else that directory"
_AUDIT_EVENTS = (
    "preflight",
    "challenge",
    "approved",
    "rejected",
    "expired",
    "withdrawn",
    "blocked",
    "finished",
    "interrupted",
    "undone",
    "allowed-late",
    "handed-back",
)


class _Command(ArgumentParser):
    """If it has a default for `passed_on`, that gets all the words after `--`."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.get_default("passed_on") is None or "--" not in args:
            return super().parse_known_args(args, namespace)
        split = args.index("--")
        parsed, unknown = super().parse_known_args(args[:split], namespace)
        parsed.passed_on = args[split + 1 :]
        return parsed, unknown


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="shellgate",
        description="Real shells for AI agents, which you watch and approve.\nWith no command, opens the dashboard.",
        epilog=examples_of(""),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"shellgate {__version__}")
    parser.add_argument("--workspace", metavar="DIR", help=_WORKSPACE_HELP)
    parser.set_defaults(handler="screens:dashboard")
    commands = parser.add_subparsers(metavar="COMMAND", parser_class=_Command)

    def add(name: str, handler: str, summary: str, *, reports: bool = True) -> ArgumentParser:
        """`handler` is MODULE:FUNCTION in this folder. A command that `reports` takes `--json`."""
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples_of(name),
            formatter_class=RawDescriptionHelpFormatter,
        )
        command.add_argument("--workspace", metavar="DIR", default=SUPPRESS, help=_WORKSPACE_HELP)
        if reports:
            command.add_argument("--json", action="store_true", help="print JSON")
        command.set_defaults(handler=handler, usage_error=command.error)
        return command

    for add_group in (
        _screens,
        _for_agents,
        _setup,
        _web_chats,
        _daemon,
        _rules,
        _decisions,
        _hosting,
        _agents,
        _history,
        _records,
    ):
        add_group(add)
    return parser


def _screens(add: _Add) -> None:
    add("demo", "screens:demo", "Show the dashboard on a scratch workspace, with a scripted agent.", reports=False)
    summary = "Go to a hosted agent's own screen, or take over one shell."
    attach = add("attach", "screens:attach", summary, reports=False)
    attach.add_argument("shell", metavar="NAME|SHELL")


def _for_agents(add: _Add) -> None:
    mcp = add("mcp", "agent:mcp", "Serve MCP on standard input and output, for an agent client.", reports=False)
    mcp.add_argument("--max-chars", metavar="N", type=_positive, help="most output in one result")
    tools_help = "terminal: only what a client's own shell lacks (default: all)"
    mcp.add_argument("--tools", choices=("all", "terminal"), default="all", help=tools_help)
    results_help = "text alone, or with structuredContent (default: text for Claude Code and Codex, else both)"
    mcp.add_argument("--results", choices=("text", "both"), help=results_help)
    execute = add("exec", "agent:execute", "Run a command as `bash -c` would, behind the gate.", reports=False)
    execute.add_argument("-c", dest="command", metavar="COMMAND", required=True, help="one whole command line")
    execute.add_argument("names", metavar="ARGUMENT", nargs=REMAINDER, help="$0, $1 and so on")
    execute.add_argument("--client", metavar="NAME", help="the agent that it is listed under; hides secrets")
    call = add("call", "agent:call", "Make one tool call.")
    call.add_argument("tool", metavar="TOOL")
    call.add_argument("arguments", metavar="JSON", nargs="?", type=_json_object, default={})
    call.add_argument("--wait", action="store_true", help="wait until it is over, and exit with the command's code")

    hook = add("hook", "agent:hook", "Answer a client's hook event from standard input.", reports=False)
    wait_help = "most time for a card (default: %(default)s); keep it below the hook's timeout"
    hook.add_argument("--wait", metavar="SECONDS", type=_positive, default=WAIT_SECONDS, help=wait_help)
    hook.add_argument(
        "--client", choices=adapters.NAMES, help="as `setup` installs it (default: as `install --hook` does)"
    )


def _setup(add: _Add) -> None:
    setup = add("setup", "setting_up:setup", "Put agent clients' own commands and edits behind the gate.")
    clients_help = f"{', '.join(adapters.NAMES)} (default: those that are installed)"
    setup.add_argument("clients", metavar="CLIENT", nargs="*", type=_set_up_client, help=clients_help)
    setup.add_argument("--yes", action="store_true", help="do not ask")
    setup.add_argument("--dry-run", action="store_true", help="print the changes, and make none")
    setup.add_argument("--project", action="store_true", help="in the project's settings, not the user's")
    for name, summary in (
        ("install", "Add shellgate's tools to an agent client."),
        ("uninstall", "Take back `setup` or `install`."),
    ):
        command = add(name, f"installing:{name}", summary)
        count, default = (None, "") if name == "install" else ("?", " (default: all that `setup` has changed)")
        names = ", ".join(CLIENT_NAMES) + default
        command.add_argument("client", metavar="CLIENT", nargs=count, choices=CLIENT_NAMES, help=names)
        command.add_argument("--user", action="store_true", help="in the user's settings, not the project's")
        command.add_argument("--dry-run", action="store_true", help="print the change, and make none")
        which = "also" if name == "install" else "only"
        command.add_argument("--hook", action="store_true", help=f"{which} the hooks for Claude Code's own Bash tool")
    add("doctor", "doctor:doctor", "Check that everything works, and say how to fix what does not.")
    completion = add("completion", "completion:completion", "Print a completion script.", reports=False)
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))


def _web_chats(add: _Add) -> None:
    connect = add("connect", "pairing:connect", "Open a chat site in a browser of its own, as the agent.")
    connect.add_argument("site", metavar="SITE", help="chatgpt, claude, gemini, deepseek, or one from the settings")
    connect.add_argument("--restart", action="store_true", help="restart that browser if its extension is outdated")
    pair = add("pair", "pairing:pair", "Turn HTTP on, and print a link that pairs your own browser.")
    pair.add_argument("--off", action="store_true", help="turn HTTP off again")
    token = add("token", "pairing:token", "Print the HTTP token, or replace it.")
    token.add_argument("action", choices=("show", "rotate"))


def _daemon(add: _Add) -> None:
    add("serve", "daemon:serve", "Run the daemon in the foreground.", reports=False)
    stop = add("stop", "daemon:stop", "Stop the daemon and everything it started, and say what was running.")
    add("restart", "daemon:restart", "Stop, and start a new daemon. Shells keep their directory and variables.")
    status = add("status", "daemon:status", "Say whether the daemon runs. Never starts it.")
    for command in (stop, status):
        command.add_argument("--all", action="store_true", help="in every workspace")


def _hosting(add: _Add) -> None:
    run = add("run", "hosting:run", "Start an agent on a terminal that outlives yours, and go there.")
    run.usage = "%(prog)s (CLIENT [--name NAME] [--worktree BRANCH] | --resume NAME) [--detach] [--json] [-- ARGS...]"
    run.add_argument("client", metavar="CLIENT", nargs="?", type=_hosted_client, help=", ".join(adapters.PROGRAMS))
    run.add_argument("--name", metavar="NAME", help="default: the client's, with a number if that is taken")
    run.add_argument("--worktree", metavar="BRANCH", help="in that branch's git worktree, which is made if need be")
    run.add_argument("--resume", metavar="NAME", help="continue the conversation of an agent that has ended")
    run.add_argument("--detach", action="store_true", help="only start it")
    run.set_defaults(passed_on=[])
    end = add("end", "hosting:end", "End an agent that `run` has started.")
    end.add_argument("name", metavar="NAME")
    end.add_argument("--yes", action="store_true", help="do not ask if it is working")


def _agents(add: _Add) -> None:
    add("agents", "agents:agents", "List the agents of every workspace, and what each is doing.")
    pause = add("pause", "agents:pause", "Hold an agent's next calls.")
    resume = add("resume", "agents:resume", "Let a paused agent go on.")
    tell = add("tell", "agents:tell", "Send an agent a message, with its next result or as a hosted one's next task.")
    rename = add("rename", "agents:rename", "Give an agent another name.")
    for command in (pause, resume, tell, rename):
        command.add_argument("name", metavar="NAME")
    tell.add_argument("text", metavar="TEXT", nargs="+")
    rename.add_argument("new", metavar="NEW")
    servers = add("servers", "servers:servers", "List what agents' commands have left running, or stop one.")
    servers.add_argument("action", nargs="?", choices=("list", "stop"), default="list")
    servers.add_argument("pid", metavar="PID", nargs="?", type=_positive)


def _rules(add: _Add) -> None:
    check = add("check", "rules:check", "Say what the policy makes of commands. Runs nothing, and needs no daemon.")
    check.add_argument("commands", metavar="COMMAND", nargs="*", help="one whole command line, in quotes")
    check.add_argument("--examples", action="store_true", help="check the examples in all rule files")
    config = add("config", "rules:config", "Show the settings in force and where each comes from, or set one.")
    config.add_argument("words", metavar="set KEY VALUE", nargs="*", help="a TOML value, or a bare word")


def _decisions(add: _Add) -> None:
    add("secrets", "secrets:secrets", "List the names and sources of the secrets that are hidden from models.")
    pending = add("pending", "approvals:pending", "List the calls that wait for approval.")
    pending.add_argument("--all", action="store_true", help="in every workspace")
    pending.add_argument("--expired", action="store_true", help="those that expired instead")
    approve = add("approve", "approvals:approve", "Let one waiting call run.")
    approve.add_argument("id", metavar="ID")
    approve.add_argument("--late", action="store_true", help="an expired one: let that command pass once")
    approve.add_argument(
        "--allow",
        choices=("exact", "words", "branches"),
        help="also allow from now on: this command, its leading words, or work branches and pull requests",
    )
    approve.add_argument(
        "--scope",
        choices=("client", "workspace", "repository"),
        help="until the client leaves (default), always here, or always in all worktrees (default for branches)",
    )
    reject = add("reject", "approvals:reject", "Turn one waiting call down.")
    reject.add_argument("id", metavar="ID")
    reject.add_argument("--reason", metavar="TEXT", default="", help="a comment for the model")
    grants = add("grants", "approvals:grants", "List what has been allowed from now on, or take a grant back.")
    grants.add_argument("action", nargs="?", choices=("list", "revoke"), default="list")
    grants.add_argument("id", metavar="ID", nargs="?")


def _history(add: _Add) -> None:
    turns = add("turns", "turns:turns", "List what agents were asked, and what each request changed.")
    turns.add_argument("--agent", metavar="NAME", help="only this agent's")
    turns.add_argument("-n", "--lines", metavar="N", type=_positive, default=200, help="the last N (default: 200)")
    review = add("review", "review:review", "Read an agent's changes since you last marked them as seen.")
    review.add_argument("name", metavar="NAME", nargs="?", help="default: every agent that has something to show")
    review.add_argument("--seen", action="store_true", help="mark them as seen")
    steps = add("steps", "steps:steps", "List the commands, edits and undos, with what each changed.")
    steps.add_argument("--failed", action="store_true", help="only those that failed")
    steps.add_argument("--client", "--agent", metavar="NAME", help="only this agent's")
    steps.add_argument("--path", metavar="PATH", help="only those that changed this file or folder")
    steps.add_argument("--since", metavar="AGE", type=_seconds, help="only the last 90s, 15m, 2h or 3d")
    steps.add_argument("--grep", metavar="TEXT", default="", help="only those with this in command, paths or output")
    steps.add_argument("-n", "--lines", metavar="N", type=_positive, default=1000, help="the last N (default: 1000)")
    show = add("show", "turns:show", "Show a step or a turn: what ran, who allowed it, its output and its diff.")
    show.add_argument("id", metavar="ID")
    show.add_argument("--since", action="store_true", help="the diff of it and all after it")
    undo = add("undo", "edits:undo", "Take a step or a turn back. On a conflict nothing changes.")
    undo.add_argument(
        "edit",
        metavar="ID|FILE",
        nargs="?",
        help="a step, a turn, or a file's last change; default: the newest step that changed something",
    )
    undo.add_argument("paths", metavar="PATH", nargs="*", help="only these files or folders of it")
    undo.add_argument("--since", metavar="ID", help="that step or turn, and all after it")
    whose = undo.add_mutually_exclusive_group()
    whose.add_argument("--agent", metavar="NAME", action="append", default=[], help="only this agent's steps")
    whose.add_argument("--everyone", action="store_true", help="with --since: other agents' steps too")
    undo.add_argument("--dry-run", action="store_true", help="show what would happen")
    undo.add_argument("--during", action="store_true", help="also the paths that may be your own work")
    undo.add_argument("--list", action="store_true", help="only list the file tools' edits")


def _records(add: _Add) -> None:
    logs = _add_filters(add("logs", "records:logs", "Show the daemon's log."))
    logs.add_argument(
        "--level", type=str.upper, choices=("INFO", "WARN", "ERROR"), default="INFO", help="this or worse"
    )
    audit = _add_filters(add("audit", "records:audit", "Show what was run, and who or which rule allowed it."))
    audit.add_argument("--event", choices=_AUDIT_EVENTS, metavar="EVENT", help=", ".join(_AUDIT_EVENTS))
    audit.add_argument("--call", metavar="ID")
    audit.add_argument("--client", metavar="NAME")
    audit.add_argument("--tool", metavar="NAME")


def _add_filters(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("-f", "--follow", action="store_true", help="go on printing new lines")
    command.add_argument("-n", "--lines", metavar="N", type=_positive, help="only the last N")
    command.add_argument("--grep", metavar="TEXT", default="", help="only lines that hold this, in any case")
    command.add_argument("--since", metavar="AGE", type=_seconds, help="only the last 90s, 15m, 2h or 3d")
    command.add_argument("--all", action="store_true", help="of every workspace")
    return command


def _set_up_client(name: str) -> str:
    if name not in adapters.NAMES:
        other = f" For {name}, use `shellgate install {name}`." if name in CLIENT_NAMES else ""
        raise ArgumentTypeError(f"{name!r} is none of {', '.join(adapters.NAMES)}.{other}")
    return name


def _hosted_client(name: str) -> str:
    for adapter in adapters.ALL:
        if name in (adapter.name, adapter.program):
            return adapter.name
    raise ArgumentTypeError(f"{name!r} is none of {', '.join(adapters.PROGRAMS)}")


def _seconds(text: str) -> int:
    unit = {"s": 1, "m": 60, "h": 3600, "d": 86_400}.get(text[-1:])
    if not (unit and text[:-1].isdecimal()):
        raise ArgumentTypeError(f"{text!r} is not an age such as 15m")
    return int(text[:-1]) * unit


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise ArgumentTypeError(f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("""must be a JSON object, such as '{"command": "ls"}'""")
    return value
