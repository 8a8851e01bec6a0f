"""What an adapter says of its client, and what most clients have in common."""

import json
import os
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from .launching import Launching
from .sessions import SessionEvent, SessionReader

MAX_SHOWN_CHARS = 200_000  # of an edit for its card, and of output for the dashboard
Environment = Mapping[str, str]
Fields = dict[str, Any]
PROMPT = "prompt"  # in place of a tool's name, for the files that a person's prompt brings along
_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path", "dir_path")


class Folder(NamedTuple):
    """One of a client's own, in the home folder."""

    usual: str
    variable: str  # that moves it
    below: str = ""  # what the client puts after the variable's value
    notes: str = ""  # a pattern for the model's own plans and notes in it, which are left to the client

    def find(self, environment: Environment) -> str:
        if moved := environment.get(self.variable):
            return os.path.abspath(os.path.join(moved, self.below))
        return os.path.join(environment.get("HOME") or os.path.expanduser("~"), self.usual)


class Moment(Enum):
    BEFORE = auto()
    DIALOG = auto()  # the client is about to ask the person itself
    AFTER = auto()
    READ = auto()  # it has read something for the model, which is no step


class Step(NamedTuple):
    """A command or an edit that the client carries out itself."""

    tool: str
    cwd: str
    command: str | None = None
    language: str | None = None  # of `command`, if that is not for a POSIX shell
    subject: str | None = None  # what the client's shell will know the command by; None if it starts no shell
    paths: tuple[str, ...] = ()
    diff: str = ""
    content: str | None = None  # of a whole file


class Event(NamedTuple):
    moment: Moment
    session: str
    use_id: str | None  # the client's id for the call
    step: Step
    fields: Fields  # as the client sent them

    @property
    def transcript(self) -> str:
        """The client's record of the session."""
        return str(self.fields.get("transcript_path") or "")


class Ending(NamedTuple):
    exit_code: int | None = None
    stopped: bool = False
    failed: bool = False
    output: str = ""
    duration_ms: int | None = None  # None: as long as it has been since the hook asked


class Answer(NamedTuple):
    """What the hook prints, and its exit code."""

    code: int = 0
    out: str = ""
    err: str = ""


class ShellStart(NamedTuple):
    """What the client has started its shell for."""

    argv: list[str]  # that would have run without shellgate
    command: str | None = None  # to assess; None if the hook is the whole gate, or this is no command of a model's
    subjects: tuple[str, ...] = ()  # what a hook may have let it through as, the likeliest first
    wrapper: str | None = None  # all that will run, if that has steps beside the command that are not known
    session: str | None = None


class Adapter:
    """All that is particular to one client. It reads that client's files, and changes and starts nothing."""

    name: str
    title: str
    program: str
    agent_name = ""  # the short name of its agents, if not its own
    helper_programs: tuple[str, ...] = ()  # the starts of the names of processes that stand between it and a command
    sign: str  # a variable that its commands have
    session_variable = ""  # that gives its shell the session's id
    use_variable = ""  # that gives its shell the call's id

    folders: tuple[Folder, ...] = ()
    settings_files: str  # a pattern for the end of a path
    key_files: tuple[str, ...] = ()  # in the home folder
    secret_settings: tuple[str, ...] = ()  # there or in a project: settings that may hold variables or headers

    moments: Mapping[str, Moment] = {"PreToolUse": Moment.BEFORE, "PostToolUse": Moment.AFTER}
    sessions = SessionReader()
    launching = Launching()
    shell_tools: tuple[str, ...] = ()
    code_tools: tuple[str, ...] = ()  # they run JavaScript with the run of the machine
    edit_tools: tuple[str, ...] = ()
    read_tools: tuple[str, ...] = ()  # they give what files hold
    output_tools: tuple[str, ...] = ()  # they give what a command in the background has printed
    prompt_event = ""  # that comes before a prompt goes to the model, with the files that it names by `@`
    masks_in_sandbox = False  # its sandbox hides the daemon, and its hook cannot replace all that a command prints
    mount_points: tuple[str, ...] = ()  # empty folders that its sandbox makes in the project while a command runs
    asks_itself = False  # its own prompt is the fallback, so shellgate only advises
    hides_typed_input = False  # no hook sees what the model types into a command that runs

    mcp_names: tuple[str, ...] = ()  # its `clientInfo.name`
    reads_text_only = False  # it shows the model only `structuredContent` if there is one, which lacks the advice
    cancels_in_silence = False  # it tells an MCP server nothing, so `was_tool_call_cancelled` must be asked
    max_result_lines: int | None = None
    own_arguments: tuple[str, ...] = ()  # that it has the model add to any tool's call

    @property
    def tools(self) -> tuple[str, ...]:
        """All that its hook is asked about."""
        return (*self.shell_tools, *self.code_tools, *self.edit_tools)

    @property
    def reported_tools(self) -> tuple[str, ...]:
        """All whose output its hook gets."""
        return (*self.tools, *self.read_tools, *self.output_tools)

    def read(self, raw: bytes, environment: Environment, cwd: str) -> Event | SessionEvent | None:
        """None for an event that is nothing to us. Raises one of `session_records.MISSHAPEN` for a broken one."""
        fields = json.loads(raw)
        fields["cwd"] = fields.get("cwd") or cwd
        if fields["hook_event_name"] == self.prompt_event and (paths := self.files_in_prompt(str(fields["prompt"]))):
            return _reading(PROMPT, paths, fields, environment)
        if news := self.sessions.read(fields):
            return news
        moment = self.moments.get(fields["hook_event_name"])
        if moment is Moment.AFTER and fields["tool_name"] in (*self.read_tools, *self.output_tools):
            given = fields.get("tool_input") or {}
            paths = tuple(str(given[name]) for name in _PATH_ARGUMENTS if given.get(name))
            return _reading(fields["tool_name"], paths, fields, environment)
        if not moment or fields["tool_name"] not in self.tools:
            return None
        step = self.step_of(fields, fields["cwd"])
        if not step:
            return None
        paths = _absolute(step.paths, step.cwd, environment)
        if paths and all(self._is_own_note(path, environment) for path in paths):
            return None
        use_id = str(fields["tool_use_id"]) if fields.get("tool_use_id") else None
        return Event(moment, str(fields.get("session_id", "")), use_id, step._replace(paths=paths), fields)

    def step_of(self, fields: Fields, cwd: str) -> Step | None:
        """None if this use of the tool runs and changes nothing."""
        raise NotImplementedError

    def project_of(self, fields: Fields, environment: Environment) -> str:
        """Where the client was started, which no command can change."""
        return str(fields["cwd"])

    def ending_of(self, event: Event) -> Ending | None:
        """Of a command. None if it goes on in the background."""
        raise NotImplementedError

    def edit_ending(self, event: Event) -> Ending:
        response = event.fields.get("tool_response")
        return Ending(failed=isinstance(response, dict) and bool(response.get("error")))

    def awaits_exit_code(self, event: Event) -> bool:
        """Whether `recorded_exit_code` may give what the event does not."""
        return False

    def recorded_exit_code(self, event: Event) -> int | None:
        return None

    def was_cancelled(self, event: Event, since: float) -> bool:
        """By its record of the session, since no hook tells that a call was cancelled or refused in the client."""
        return False

    def was_tool_call_cancelled(self, tool: str, arguments: object, since: float) -> bool:
        """For a call of our own tools, made from this directory."""
        return False

    def allow(self, event: Event, *, is_approved: bool) -> Answer:
        return Answer()

    def deny(self, event: Event | None, reason: str, home: str) -> Answer:
        """By the plainest signal, since a line that a start-up file prints would void one in JSON."""
        return Answer(2, err=f"{reason}\n")

    def leave_to_client(self, event: Event, reason: str) -> Answer:
        """Only where it `asks_itself`."""
        return Answer()

    def failure(self, raw: bytes, cause: str, home: str) -> Answer:
        """The answer when something of ours has failed."""
        if self.moment_of(raw) is not Moment.BEFORE:
            return Answer()
        return self.deny(None, f"shellgate could not check this, so nothing ran. {cause}", home)

    def tell(self, event: Event, notes: str) -> Answer:
        """Adds them to a tool's result."""
        return hook_output(event.fields["hook_event_name"], additionalContext=notes)

    def files_in_prompt(self, prompt: str) -> tuple[str, ...]:
        return ()

    def shown(self, event: Event) -> Any:
        """What the model is about to get, as a text or as JSON."""
        return event.fields.get("tool_response") or ""

    def can_replace(self, event: Event) -> bool:
        return True

    def replace(self, event: Event, shown: Any, notes: str) -> Answer:
        """Gives the model this in place of what the tool gave. By exit 2, which no start-up file's line can void.

        The client calls that an error, so the text first says that it is none. That also keeps it from being JSON.
        """
        text = f"[This is the tool's own result, and no error of shellgate's. {notes}]\n{shown}"
        return self.deny(event, text, "")

    def withhold(self, event: Event, reason: str) -> Answer:
        """Gives the model only the reason."""
        return self.deny(event, reason, "")

    def sent_in(self, record: Fields) -> Any:
        """The part of a line of its record of the session that went to the model."""
        return None

    def read_shell(self, name: str, arguments: list[str], environment: Environment) -> ShellStart:
        """`name` is the shell that it takes itself to have started."""
        raise NotImplementedError

    def blind_spot(self, environment: Environment) -> tuple[str, str] | None:
        """If it was started so that no hook runs: what that means, and the fix."""
        return None

    def moment_of(self, raw: bytes) -> Moment | None:
        """An event that cannot be read may be one that asks."""
        try:
            return self.moments.get(json.loads(raw)["hook_event_name"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return Moment.BEFORE

    def _is_own_note(self, path: str, environment: Environment) -> bool:
        for folder in self.folders:
            inside = os.path.relpath(os.path.realpath(path), os.path.realpath(folder.find(environment)))
            if folder.notes and re.fullmatch(folder.notes, inside):
                return True
        return False


def hook_output(event_name: str, **said: object) -> Answer:
    return Answer(out=json.dumps({"hookSpecificOutput": {"hookEventName": event_name, **said}}) + "\n")


def usual_shell(name: str, *chosen: str | None) -> str:
    """The shell of that name that the client would have started, given the paths that its variables name."""
    for path in chosen:
        if path and os.path.basename(path) == name and "/clients/" not in path:
            return path
    return name


def script_in(arguments: list[str]) -> int | None:
    """Where a shell's arguments have the script after `-c`. None for a person's own terminal."""
    for place, word in enumerate(arguments[:-1]):
        if word.startswith("-") and not word.startswith("--") and "c" in word:
            return place + 1
    return None


def _reading(tool: str, paths: tuple[str, ...], fields: Fields, environment: Environment) -> Event:
    step = Step(tool, fields["cwd"], paths=_absolute(paths, fields["cwd"], environment))
    return Event(Moment.READ, str(fields.get("session_id", "")), None, step, fields)


def _absolute(paths: tuple[str, ...], cwd: str, environment: Environment) -> tuple[str, ...]:
    home = environment.get("HOME") or os.path.expanduser("~")
    return tuple(os.path.join(cwd, home + path[1:] if path.startswith("~/") else path) for path in paths)


def cause_of(error: Exception) -> str:
    return f"The event has no {error}." if isinstance(error, KeyError) else str(error)
