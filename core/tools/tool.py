"""What every tool has in common."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..calls.call import Call
from ..calls.interruptions import Interruptions
from ..calls.pipeline import Pipeline
from ..calls.work import Plan, Preview, Start
from ..errors import Refusal
from ..files.workers import FileWorkers
from ..history.timeline import Timeline
from ..mounts.table import Mounts
from ..policy import losses
from ..policy.assess import Policy
from ..policy.coverage import Permit
from ..policy.verdict import Level, Verdict
from ..policy.zones import within
from ..processes.host import CommandHost
from ..secrets import placeholders
from ..settings.model import MAX_CHARS, Settings
from ..shells.pool import Pool, Target
from ..shells.process import State
from ..shells.shell import Shell
from ..wording.text import shorten
from . import stakes

QUICK_CHARS = 1000  # a longer command is assessed in a thread
MAX_WAIT_MS = 86_400_000
SHELL_NAMES = ("shellId", "session_id")
FILE_NAMES = ("path", "filePath", "file_path")
FOLDER_NAMES = ("cwd", "path", "workdir")
TIME_NAMES = ("timeout", "timeoutMs")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character, which no command or path can carry; use printf '\\0' to print one")
    return text


def _whole(number: object) -> object:
    return int(number) if isinstance(number, float) and number.is_integer() else number  # JSON has one kind of number


Text = Annotated[str, AfterValidator(_without_nul)]
Whole = BeforeValidator(_whole)
Count = Annotated[int, Field(ge=1, le=10**12), Whole]
Milliseconds = Annotated[int, Field(ge=0, le=MAX_WAIT_MS), Whole]
MaxChars = Annotated[int, Field(ge=1, le=MAX_CHARS), Whole]


@dataclass(frozen=True, slots=True)
class Context:
    """What a tool can reach. Nothing here can decide an approval."""

    call: Call
    pool: Pool
    calls: Pipeline
    permits: Sequence[Permit]  # the grants that hold for this client
    interruptions: Interruptions
    workers: FileWorkers
    mounts: Mounts
    timeline: Timeline

    @property
    def host(self) -> CommandHost:
        return self.pool.host

    @property
    def workspace(self) -> str:
        return str(self.host.places.workspace)

    @property
    def start_folder(self) -> str:
        return self.host.start_folder_of(self.call.client)

    @property
    def settings(self) -> Settings:
        return self.host.settings.now

    def max_chars(self, asked: int | None = None) -> int:
        return min(asked or self.settings.output.max_chars, self.call.client.max_chars or MAX_CHARS)

    def show(self, path: str) -> str:
        """An absolute path in short, as the client can give it back to a tool."""
        if not within(path, self.workspace):
            return self.host.zones.show(path)
        return self.call.client.from_start_folder(os.path.relpath(path, self.workspace))

    def folder(self, argument: str, path: str, base: str | None = None) -> str:
        """An existing folder, given relative to `base` or the client's start folder."""
        folder = os.path.normpath(os.path.join(base or self.start_folder, os.path.expanduser(path)))
        if not (host := self.host).can_enter(folder):
            host.check_workspace()
            exists = os.path.exists(host.resolve(folder))
            problem = "is not a folder that can be entered" if exists else "does not exist"
            if host.bounds:
                problem += " in the sandbox"
            raise Refusal(f"{shorten(folder, 300)} {problem}, so nothing ran. Correct `{argument}`.")
        return folder

    def policy(self, shell: Shell | None = None) -> Policy:
        """It passes nothing as reversible, since what it judges is no step of its own."""
        return self._policy(shell.state if shell else None, has_history=True)

    async def command_plan(self, start: Start, command: str, cwd: str, target: Target) -> Plan:
        """For a command that shellgate runs."""
        plan = await self.line_plan(start, command, cwd, State(cwd, target.exports))
        if plan.verdict.level is not Level.BLOCKED:
            await self.host.prove_sandbox()
        return replace(plan, profile=target.profile.name, mark=target.mark)

    async def line_plan(
        self, start: Start, command: str, cwd: str, state: State | None = None, *, is_step: bool = True
    ) -> Plan:
        """For any command line, whoever runs it."""
        if not placeholders.is_only_a_search(command):
            self.refuse_placeholders(command, "nothing ran")
        policy = self._policy(state, has_history=is_step and self.timeline.is_enabled)
        verdict = policy.assess_at_once(command, cwd) if len(command) <= QUICK_CHARS else None
        verdict = verdict or await asyncio.to_thread(policy.assess, command, cwd)
        return self.plan_for(start, verdict, command, cwd, is_step=is_step)

    def refuse_placeholders(self, text: str, what: str) -> None:
        placeholders.refuse_any(self.host.secrets.table(), text, what)

    def restore_secrets(self, texts: Sequence[str], old: bytes) -> list[str]:
        """For texts that go into a file, or are looked for there."""
        return placeholders.restored(self.host.secrets.table(), texts, old)

    def plan_for(self, start: Start, verdict: Verdict, command: str, cwd: str, *, is_step: bool) -> Plan:
        def preview() -> Preview:
            lines = losses.describe(verdict.losses, self.host.helper_environment, is_prepared=verdict.is_prepared)
            timeline = self.timeline if is_step and self.timeline.is_enabled else None
            final = self.call.plan.verdict if self.call.plan else verdict  # which knows what could not be kept
            return Preview(would_lose=[*lines, *stakes.describe(final, self.host.zones, timeline, self.call.client)])

        return Plan(start, verdict, command, cwd, preview=preview, may_change=() if is_step else None)

    def _policy(self, state: State | None, *, has_history: bool) -> Policy:
        variables = state.variable if state and state.exports is not None else self._variable
        return Policy(
            self.settings.command,
            self.host.zones,
            self.permits,
            variables,
            has_history,
            git_environment=self.host.helper_environment,
        )

    def _variable(self, name: str) -> str | None:
        return self.host.environment_of(self.call.client).get(name)


class Tool(BaseModel, ABC):
    """A subclass's docstring is the description that the model reads, and its fields are the arguments."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)
    tool_name: ClassVar[str]
    read_only: ClassVar[bool] = False
    # What models also call an argument. These are accepted, and left out of the schema.
    other_names: ClassVar[Mapping[str, Sequence[str]]] = MappingProxyType({})

    @abstractmethod
    async def plan(self, context: Context) -> Plan:
        """Says what the call would do and how risky that is, and does none of it. May be asked twice."""

    @classmethod
    def input_schema(cls, settings: Settings) -> dict[str, Any]:
        """A flat object, since some clients refuse `anyOf`."""
        schema = cls.model_json_schema()
        return _flat_object(schema, schema.get("$defs", {}))


def _flat_object(schema: dict[str, Any], models: dict[str, Any]) -> dict[str, Any]:
    properties = {name: _flat(field, models) for name, field in schema["properties"].items()}
    required = {"required": schema["required"]} if "required" in schema else {}
    return {"type": "object", "properties": properties, **required, "additionalProperties": False}


def _flat(field: dict[str, Any], models: dict[str, Any]) -> dict[str, Any]:
    merged = {**field.get("anyOf", [{}])[0], **field}
    if reference := merged.get("items", {}).get("$ref"):
        merged["items"] = _flat_object(models[reference.rpartition("/")[2]], models)
    return {key: value for key, value in merged.items() if key not in ("anyOf", "title") and value is not None}
