"""The processes that a kill by name or by port would hit. It runs nothing, but reads every process: use a thread."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import psutil
from pydantic_core import SchemaError, SchemaValidator, core_schema

from ..policy.verdict import ByName, ByPort, Selector

KERNEL_NAME_CHARS = 15  # of a process's name, on Linux
_READ_DIFFERENTLY = re.compile(r"\\[^\Wwsb]|\[[^\]]*(?:\\|&&|--|~~)|\(\?")  # by POSIX and by the engine here

Test = Callable[[psutil.Process], bool]


def find(selectors: Iterable[Selector | None]) -> list[psutil.Process] | None:
    """None if that cannot be known beforehand."""
    tests = []
    for selector in selectors:
        test = _test_for(selector) if selector else None
        if not test:
            return None
        tests.append(test)
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # it has gone, or is another user's and so out of reach
            process = psutil.Process(pid)
            if any(test(process) for test in tests) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def command_line(process: psutil.Process) -> str:
    with suppress(psutil.Error, OSError):
        return " ".join(process.cmdline()) or process.name()
    return ""


def _test_for(selector: Selector) -> Test | None:
    if isinstance(selector, ByPort):
        return partial(_uses_port, selector)
    if _READ_DIFFERENTLY.search(selector.pattern):
        return None
    flags = "(?si)" if selector.ignores_case else "(?s)"
    try:  # unlike `re`, this engine takes linear time, whatever pattern an agent sends
        validator = SchemaValidator(core_schema.str_schema(pattern=flags + selector.pattern))
    except (SchemaError, ValueError):
        return None
    return partial(_has_name, selector, validator)


def _has_name(selector: ByName, validator: SchemaValidator, process: psutil.Process) -> bool:
    if selector.in_command_line:
        line = command_line(process)
        texts = [line, re.sub(r"\s", " ", line)]
    else:
        name = process.name()
        texts = [name, name[:KERNEL_NAME_CHARS]]
    return any(validator.isinstance_python(text.encode(errors="replace").decode()) for text in texts)


def _uses_port(selector: ByPort, process: psutil.Process) -> bool:
    for connection in process.net_connections():
        ends = [connection.laddr, connection.raddr] if selector.at_either_end else [connection.laddr]
        if any(end and end.port in ports for end in ends for ports in selector.ports):
            return True
    return False
