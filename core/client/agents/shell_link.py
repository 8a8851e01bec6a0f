"""shellgate as a client's shell. `HOME/clients/CLIENT/NAME` is a link to the program, and its path says for whom."""

import os
import shlex
from pathlib import Path
from typing import NoReturn

from ...errors import Refusal
from ...places import Places
from ...runner import program, start
from . import CLAUDE_CODE, CODEX, GEMINI, tickets, wrappers


def run(path: str, arguments: list[str]) -> NoReturn:
    link = Path(path)
    home, client = link.parents[2].resolve(), link.parent.name
    if client == CLAUDE_CODE:
        _for_claude_code(home, arguments[-1] if arguments else "")
    argv = [_usual(link.name), *arguments]
    flags = (at for at, word in enumerate(arguments[:-1]) if word[:1] == "-" and word[1:2] != "-" and "c" in word)
    if (at := next(flags, None)) is None:  # a person's own terminal
        program.become(argv)
    script = arguments[at + 1]
    if client in (CODEX, GEMINI):
        _show(home, client, argv, script)
    if arguments[at + 2 :]:  # the policy cannot know what stands in $1, so it is shown that too
        script = shlex.join(argv)
    _gate(home, client, None, argv, wrappers.Unwrapped(script, [script], has_known_end=True, is_all=True))


def _for_claude_code(home: Path, wrapper: str) -> NoReturn:
    """Its hooks and MCP servers start this way too. Only those are told the project's folder."""
    found = wrappers.claude_code(wrapper)
    if not found.has_known_end and "CLAUDE_PROJECT_DIR" in os.environ:
        program.become(["/bin/sh", "-c", wrapper])
    name = wrappers.shell_of(wrapper) or ("zsh" if os.environ.get("SHELL", "").endswith("zsh") else "bash")
    flags = ["--norc", "-c"] if name == "bash" else ["-c"]  # the shell that started this one has read ~/.bashrc
    _gate(home, CLAUDE_CODE, os.environ.get("CLAUDE_CODE_SESSION_ID"), [_usual(name), *flags, wrapper], found)


def _usual(name: str) -> str:
    """The shell of that name that the client would have started."""
    chosen = (os.environ.get(variable, "") for variable in ("CLAUDE_CODE_SHELL", "SHELL"))
    return next((path for path in chosen if os.path.basename(path) == name and "/clients/" not in path), name)


def _gate(home: Path, client: str, session: str | None, argv: list[str], found: wrappers.Unwrapped) -> NoReturn:
    """What surrounds a command is the client's business once a hook has let the command through."""
    cwd = start.current_folder()
    issued = tickets.of_session(home, client, session, cwd)
    request = {"client": client, "session": session}
    for command in found.candidates:
        if ticket := tickets.take(issued, client, command):
            request |= {"command": command, "picksUp": command}
            start.run(Places(ticket.workspace, home), argv, request, may_go_alone=True)
    try:
        workspace = issued[0].workspace if issued and session else Places.find(start=cwd).workspace
    except Refusal as refusal:
        start.refuse(str(refusal))
    request |= {"command": found.command, "picksUp": found.command, "wrapper": None if found.is_all else argv[-1]}
    start.run(Places(workspace, home), argv, request)


def _show(home: Path, client: str, argv: list[str], script: str) -> NoReturn:
    """These clients' hooks are the whole gate. What they did not ask about is the client's own, or the person's."""
    subject = os.environ.get("CODEX_TOOL_CALL_ID") if client == CODEX else wrappers.gemini(script)
    issued = tickets.of_session(home, client, None, start.current_folder())
    ticket = tickets.take(issued, client, subject) if subject else None
    if not ticket:
        program.become(argv)
    request = {"client": client, "picksUp": subject}
    start.run(Places(ticket.workspace, home), argv, request, may_go_alone=True)
