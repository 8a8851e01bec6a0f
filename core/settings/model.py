"""Every setting, with its default and its range. The settings page of the docs is made from this."""

import re
import shlex
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from ..keeper.keys import control_byte

MAX_CHARS = 100_000


def _splittable(rule: str) -> str:
    shlex.split(rule)
    return rule


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z-]*://[^/*\s]+/?", text := text.lower()):
        raise ValueError("it must be one origin, such as http://localhost:5173")
    return text.removesuffix("/")


def _address(text: str) -> str:
    if not re.fullmatch(r"https?://[A-Za-z0-9.-]+(:\d+)?(/\S*)?", text):
        raise ValueError("it must be an address, such as https://chat.example.com/")
    return text


def _leave_key(name: str) -> str:
    control_byte(name)
    return name


LeaveKey = Annotated[str, AfterValidator(_leave_key)]
Origin = Annotated[str, AfterValidator(_origin)]
Address = Annotated[str, AfterValidator(_address)]
Rule = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Words = Annotated[Rule, AfterValidator(_splittable)]
# Each from the loosest to the strictest.
ApprovalMode = Literal["never-ask", "ask-when-irreversible", "ask-when-needed", "always-ask"]
SandboxMode = Literal["off", "workspace-write", "read-only"]


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Timeouts(Section):
    command_execution_ms: int = Field(
        default=60_000, ge=1000, le=1_800_000, description="Default deadline of `execute_command`."
    )
    command_execution_max_ms: int = Field(
        default=0, ge=0, description="The longest deadline that `execute_command` can be given. 0 is none."
    )
    tool_call_ms: int = Field(
        default=0, ge=0, description="Deadline of any one call, approval included; shells run on. 0 is none."
    )
    approval_ttl_seconds: int = Field(
        default=120, ge=1, le=3600, description="An unanswered approval expires after this, and never runs."
    )
    bridge_code_ttl_seconds: int = Field(default=120, ge=1, le=600, description="Life of a launch code.")
    browser_launch_wait_ms: int = Field(
        default=10_000, ge=3000, le=60_000, description="How long to wait for a browser."
    )
    bridge_request_ms: int = Field(default=0, ge=0, description="Deadline of a browser's request. 0 is none.")
    shell_ms: int = Field(default=15_000, ge=100, description="How long a call waits for a shell's command.")
    interactive_ms: int = Field(default=45_000, ge=100, description="The same with `interactive`, and after input.")
    reply_within_ms: int = Field(
        default=50_000, ge=100, description="No reply takes longer. A call that is not over gives its `callId`."
    )


class CommandRules(Section):
    approval_mode: ApprovalMode = Field(default="ask-when-needed", description="When the person is asked.")
    deny_rules: list[Rule] = Field(default=[], description="Text that blocks any command which holds it.")
    allow_rules: list[Words] = Field(default=[], description="Leading words of commands that need not ask.")
    allowed_roots: list[Rule] = Field(default=[], description="Folders that count as the workspace.")
    ask_about_all_removals: bool = Field(
        default=False, description="Ask about a removal or a restore even if nobody would miss its files."
    )
    ask_about_worktrees: bool = Field(
        default=False, description="Treat a worktree that an agent has made like any folder outside the workspace."
    )


class CommandShell(Section):
    path: str | None = Field(default=None, description="The default profile's program. Unset: bash on PATH.")


class Shells(Section):
    max: int = Field(default=32, ge=1, description="Most shells open at once.")
    cleanup_minutes: float = Field(default=10, gt=0, description="An idle shell with no jobs is closed after this.")


class OutputLimits(Section):
    max_chars: int = Field(default=20_000, ge=1, le=MAX_CHARS, description="Most output in one result.")
    max_file_mb: float = Field(
        default=256, ge=0.01, description="Most stored output of one command; past it the middle goes."
    )


class Logs(Section):
    keep_days: int = Field(default=7, ge=1, le=36_500, description="Days that the log and the audit are kept.")


_LEFT_OUT = (
    "node_modules bower_components .venv venv .tox .nox __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis "
    ".cache .gradle .next .nuxt .turbo .parcel-cache .pnpm-store target"
)


class History(Section):
    enabled: bool = Field(default=True, description="Keep each step with its changes, so that it can be undone.")
    max_mb: float = Field(
        default=2048, gt=0, description="Most that is stored for a workspace; the oldest steps go first."
    )
    max_file_mb: float = Field(
        default=16, gt=0, le=512, description="A larger file is kept only when a step is about to destroy it."
    )
    keep_days: float = Field(default=7, gt=0, le=36_500, description="Days that a step is kept.")
    exclude: list[Rule] = Field(
        default=_LEFT_OUT.split(),
        description="Folders that are left out, but for what git tracks: names, globs, or paths with a slash.",
    )


class Secrets(Section):
    mask: bool = Field(default=True, description="Show a model `[secret:NAME]` in place of each known secret value.")
    names: list[Rule] = Field(default=[], description="More variables that hold secrets: names, or globs.")
    files: list[Rule] = Field(default=[], description="More files that hold secrets.")
    exempt: list[Rule] = Field(default=[], description="Variables that are never hidden: names, or globs.")


class Notify(Section):
    command: list[str] = Field(
        default=[], description="A program and its arguments. It gets a short text as its input."
    )
    after_seconds: float = Field(default=15, ge=0, description="How long a card or a prompt waits before that is run.")
    every_seconds: float = Field(default=30, ge=1, description="It is run at most this often.")
    long_turn_seconds: float = Field(
        default=30, ge=0, description="The end of a turn that took this long is told too, also by the bell."
    )


class Tools(Section):
    disabled: list[Rule] = Field(default=[], description="Tools that are neither listed nor run.")


class Dashboard(Section):
    theme: Literal["dark", "light"] = Field(default="dark", description="The theme that it starts with.")
    bell: bool = Field(default=True, description="Ring when an agent needs you, or ends a long turn.")
    notification: bool = Field(default=True, description="Also send a terminal notification (OSC 9).")
    title: bool = Field(default=True, description="Count them in the window's title.")
    leave_key: LeaveKey = Field(default="ctrl+\\", description="Leaves a hosted agent's screen. The agent runs on.")


class Sandbox(Section):
    mode: SandboxMode = Field(default="off", description="What commands and file tools can write. Needs bubblewrap.")
    network: bool = Field(default=True, description="False gives each shell and command a network of its own.")


class Http(Section):
    enabled: bool = Field(default=False, description="Serve on 127.0.0.1 as well.")
    port: int = Field(default=34567, ge=0, le=65535, description="0 is any free one.")
    allowed_origins: list[Origin] = Field(default=[], description="Web origins that may call, beside the extension.")


class Browser(Section):
    path: str | None = Field(default=None, description="For `connect`. Unset: Chromium, Edge or Chrome for Testing.")
    args: list[str] = Field(default=[], description="More arguments for it.")


class Site(Section):
    address: Address = Field(default="", description="Where a new chat starts. The extension runs on its origin.")
    input: str = Field(default="", description="CSS selector of the message box.")
    send: str = Field(default="", description="Of the send button. Empty: Enter sends.")
    busy: str = Field(default="", description="Of what is there only while a reply streams. Empty: wait for quiet.")
    assistant: str = Field(default="", description="Of each message of the model.")
    user: str = Field(default="", description="Of each message of the person.")
    code: str = Field(default="pre code", description="Of the text of a code block in a message.")
    ignore: str = Field(default="", description="Of parts whose blocks never run, such as the model's reasoning.")
    disabled: bool = Field(default=False, description="Leave it out, and ask no access to it.")


class Server(Section):
    type: Literal["stdio", "http"] | None = Field(default=None, description="Unset: `http` if there is a `url`.")
    command: str | None = Field(default=None, description="The program of a stdio server.")
    args: list[str] = Field(default=[], description="Its arguments.")
    env: dict[str, str] = Field(default={}, description="Variables added to its environment.")
    url: str | None = Field(default=None, description="The address of an HTTP server.")
    headers: dict[str, str] = Field(default={}, description="Headers sent to it.")
    disabled: bool = Field(default=False, description="Leave it out.")
    tool_timeout_ms: int = Field(default=60_000, ge=100, description="Deadline of one of its calls.")


class Settings(Section):
    idle_timeout_minutes: float = Field(
        default=30, ge=0, le=240, description="The daemon stops after this with nothing live. 0 is never."
    )
    timeouts: Timeouts = Timeouts()
    command: CommandRules = CommandRules()
    command_shell: CommandShell = CommandShell()
    shells: Shells = Shells()
    output: OutputLimits = OutputLimits()
    logs: Logs = Logs()
    history: History = History()
    secrets: Secrets = Secrets()
    notify: Notify = Notify()
    tools: Tools = Tools()
    dashboard: Dashboard = Dashboard()
    sandbox: Sandbox = Sandbox()
    http: Http = Http()
    browser: Browser = Browser()
    sites: dict[str, Site] = Field(default={}, description="Chat sites to add, or keys of the shipped ones to correct.")
    servers: dict[str, Server] = Field(default={}, description="Other MCP servers to mount.")
