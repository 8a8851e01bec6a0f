"""What happens in a client's session, as its hooks tell it and as its own records show it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple

from . import session_records
from .session_records import MISSHAPEN, Fields

_SUBJECTS = ("command", "file_path", "filePath", "notebook_path", "path", "url", "query")  # of a tool's arguments


class Happening(Enum):
    STARTED = auto()
    CLEARED = auto()  # it goes on in the same window, with a new id and an empty context
    PROMPTED = auto()
    WOKEN = auto()  # by the client's own prompt, which says that work in the background has ended
    STEPPED = auto()  # a tool is about to be used
    CONTINUED = auto()  # the same, in a turn that seemed over: another hook has kept it from ending
    ASKED = auto()  # the client shows a dialog or a question of its own
    ANSWERED = auto()
    DELEGATED = auto()  # the model has replied, and its subagents go on
    FINISHED = auto()
    INTERRUPTED = auto()
    FAILED = auto()  # by an error of the model's API
    ENDED = auto()  # the client has exited or died


class SessionEvent(NamedTuple):
    """Something has happened in a session, and nothing waits for a decision."""

    happening: Happening
    session: str
    fields: Fields
    text: str = ""  # the prompt, the dialog's text or the reply
    command: str | None = None  # that a dialog or its answer is about

    @property
    def subagent(self) -> str:
        """Empty for the main conversation."""
        return str(self.fields.get("agent_id") or "")

    @property
    def turn(self) -> str:
        """The client's own id for the turn, if it has one."""
        return str(self.fields.get("prompt_id") or self.fields.get("turn_id") or "")


class Watch(NamedTuple):
    """A turn that is looked for in the client's records."""

    session: str
    transcript: str
    status_file: str
    started_at: float
    asked_at: float | None  # of the dialog that is open
    is_delegated: bool


class Finding(NamedTuple):
    """What the records show, and no hook has told."""

    happening: Happening
    text: str = ""


class SessionReader:
    """A subclass for each client."""

    happenings: Mapping[str, Happening] = {}  # by the event's name; `setup` registers a hook for each
    question_tools: tuple[str, ...] = ()  # with which the model asks the person
    reply_field = "last_assistant_message"
    variable = ""  # that gives the session's id to what the client starts
    meta_key = ""  # in the `_meta` of an MCP call, with the session's id
    takes_notes_with_prompt = True  # the answer to a prompt's hook can add to what the model reads
    has_shared_server = False
    relaunches_itself = False  # the process that the person started runs a copy of itself, which can outlive it
    shares_connection = False  # the MCP calls of all of a process's sessions come by one connection, and name none

    def read(self, fields: Fields) -> SessionEvent | None:
        happening = self.happening_of(fields)
        if not happening:
            return None
        event = SessionEvent(happening, str(fields.get("session_id", "")), fields)
        if happening in (Happening.PROMPTED, Happening.WOKEN):
            return event._replace(text=self.prompt_of(fields))
        if happening is Happening.ASKED:
            return event._replace(text=self.dialog_of(fields), command=self.command_of(fields))
        return event._replace(text=str(fields.get(self.reply_field) or ""))

    def happening_of(self, fields: Fields) -> Happening | None:
        name = fields["hook_event_name"]
        if fields.get("tool_name") in self.question_tools and name not in self.happenings:
            return Happening.ASKED if name.startswith(("Pre", "Before")) else Happening.ANSWERED
        happening = self.happenings.get(name)
        if happening is Happening.STARTED and fields.get("source") == "clear":
            return Happening.CLEARED
        if happening is Happening.ENDED and fields.get("reason") == "clear":
            return Happening.ANSWERED  # the next event says how it goes on
        return happening

    def prompt_of(self, fields: Fields) -> str:
        return str(fields.get("prompt") or "")

    def dialog_of(self, fields: Fields) -> str:
        given = _arguments(fields)
        if questions := questions_in(given):
            return questions
        if not fields.get("tool_name"):
            return str(fields.get("message") or "A dialog is open")
        subject = next((given[name] for name in _SUBJECTS if given.get(name)), None)
        return f"Allow {fields['tool_name']}: {subject}" if subject else f"Allow {fields['tool_name']}?"

    def command_of(self, fields: Fields) -> str | None:
        command = _arguments(fields).get("command")
        return command if isinstance(command, str) and fields.get("tool_name") != "apply_patch" else None

    def status_file(self, pid: int, environment: Mapping[str, str]) -> str:
        """Where that process of the client says what it is doing, if it does."""
        return ""

    def look(self, watch: Watch) -> Finding | None:
        """Reads files, so call it in a thread."""
        for record in records_since(watch.transcript, watch.started_at):
            with suppress(*MISSHAPEN):
                if finding := self.finding_in(record, watch):
                    return finding
        return None

    def finding_in(self, record: Fields, watch: Watch) -> Finding | None:
        """None if the record says nothing, so that the one before it counts."""
        return None

    def is_shared_server(self, words: Sequence[str]) -> bool:
        """Whether the process with this command runs the sessions of several terminals, and outlives them."""
        return False

    def is_window(self, words: Sequence[str]) -> bool:
        """Whether the client's process with this command shows a session of such a server."""
        return False

    def created_at(self, session: str) -> float | None:
        return None


def records_since(transcript: str, since: float) -> Iterator[Fields]:
    """The newest first."""
    if not os.path.isfile(transcript):
        return
    for record in session_records.newest_first(transcript, '"timestamp"'):
        try:
            is_older = session_records.time_of(record) < since
        except MISSHAPEN:
            continue
        if is_older:
            return
        yield record


def progress_at(moment: float, watch: Watch) -> Finding:
    """For a record that shows the turn going on, which answers a dialog that came before it."""
    is_answer = watch.asked_at is not None and moment > watch.asked_at
    return Finding(Happening.ANSWERED if is_answer else Happening.STEPPED)


def questions_in(arguments: Any) -> str:
    with suppress(*MISSHAPEN):
        return " ".join(str(one.get("question") or one["title"]) for one in arguments["questions"])
    return ""


def _arguments(fields: Fields) -> Fields:
    given = fields.get("tool_input")
    return given if isinstance(given, dict) else {}
