"""The tools by name."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NoReturn

from pydantic import ValidationError

from ..calls.work import Plan
from ..errors import Refusal
from ..policy.verdict import Level, Verdict
from ..settings.model import Settings
from ..wording.advice import without_disabled
from ..wording.problems import explain
from ..wording.text import shorten
from .apply_diff import ApplyDiff
from .close_shell import CloseShell
from .execute_command import ExecuteCommand
from .execute_shell_command import ExecuteShellCommand
from .list_shells import ListActiveShells
from .mounted import plan_mounted
from .read_file import ReadFile
from .request_secret import RequestSecret
from .run_in_terminal import RunInTerminal
from .searches import SearchCode, SearchFiles
from .send_input import SendInputToShell
from .terminal_session import TerminalSession
from .tool import Context, Tool
from .wait_for_call import WaitForCall
from .write_file import WriteFile

_ALL: tuple[type[Tool], ...] = (
    ExecuteShellCommand,
    SendInputToShell,
    ListActiveShells,
    CloseShell,
    RunInTerminal,
    TerminalSession,
    ExecuteCommand,
    WaitForCall,
    ReadFile,
    WriteFile,
    ApplyDiff,
    SearchFiles,
    SearchCode,
    RequestSecret,
)
TOOLS = {tool.tool_name: tool for tool in _ALL}


def describe(settings: Settings, mounted: Iterable[dict[str, Any]] = ()) -> list[dict[str, Any]]:
    """The list that MCP clients get."""
    own = [
        {
            "name": name,
            "description": without_disabled(" ".join((tool.__doc__ or "").split()), settings.tools.disabled),
            "inputSchema": tool.input_schema(settings),
            "annotations": {"readOnlyHint": tool.read_only},
        }
        for name, tool in TOOLS.items()
        if tool is not RequestSecret or settings.secrets.mask
    ]
    return [tool for tool in (*own, *mounted) if tool["name"] not in settings.tools.disabled]


async def plan(context: Context) -> Plan:
    call = context.call
    if call.tool_name in context.settings.tools.disabled:
        return Plan(
            _never, Verdict(Level.BLOCKED, (f"{call.tool_name} is disabled in the settings.",), "tools.disabled")
        )
    if not (tool := TOOLS.get(call.tool_name)):
        if mount := context.mounts.owner(call.tool_name):
            return await plan_mounted(context, mount)
        enabled = ", ".join(name for name in TOOLS if name not in context.settings.tools.disabled)
        raise Refusal(f"There is no tool {shorten(call.tool_name, 80)!r}. The tools are: {enabled}.")
    try:
        arguments = tool.model_validate(_as_declared(tool, call.arguments))
    except ValidationError as error:
        names = _argument_names(tool)
        takes = ", ".join(names) or "no arguments"
        raise Refusal(f"{explain(error, 'argument', names)} {call.tool_name} takes: {takes}.") from None
    return await arguments.plan(context)


async def _never() -> NoReturn:
    raise AssertionError("a blocked call was started")


def _as_declared(tool: type[Tool], given: dict[str, Any]) -> dict[str, Any]:
    """Under the tool's own names, and without the nulls that many models send for what they mean to leave out."""
    arguments: dict[str, Any] = {}
    for name, value in given.items():
        if not (own := _own_names(tool).get(name)):
            arguments[name] = value
        elif value is not None and arguments.setdefault(own, value) != value:
            raise Refusal(f"`{shorten(name, 80)}` is another name for `{own}`, and the two differ. Give one.")
    return arguments


@cache
def _own_names(tool: type[Tool]) -> dict[str, str]:
    own = _argument_names(tool)
    others = {other: name for name in own for other in tool.other_names.get(name, ())}
    return others | {name: name for name in own}


def _argument_names(tool: type[Tool]) -> list[str]:
    return [field.alias or name for name, field in tool.model_fields.items()]
