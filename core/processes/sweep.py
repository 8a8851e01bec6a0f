"""Finds and ends exactly the processes that a shell or a command started.

A `psutil.Process` is a pid and a start time, and checks both before it sends a signal, so a pid that was given
out again is never hit. These functions read every process on the machine: call them in a thread.
"""

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import psutil

from ..origins import mark_of
from .marks import block_of

GRACE_SECONDS = 1.0  # between SIGTERM and SIGKILL
KILL_SECONDS = 3.0  # a process that outlasts this is stuck in the kernel, or another user's
TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")  # by which a start time may be early
_POLL_SECONDS = 0.005

Finder = Callable[[], list[psutil.Process]]


def family(is_root: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    """The live processes that `is_root` picks, and their descendants; parents first."""
    children: dict[int, list[psutil.Process]] = defaultdict(list)
    found: list[psutil.Process] = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid != os.getpid() and _is_alive(process):
                if is_root(process):
                    found.append(process)
                else:
                    children[process.ppid()].append(process)
    for process in found:  # which grows meanwhile, so every generation is reached
        found.extend(children.pop(process.pid, ()))
    return sorted(found, key=psutil.Process.create_time)


def start_time(process: psutil.Process) -> float:
    """By `time.time`. On Linux, psutil counts from the boot's whole second."""
    started: float = process.create_time()
    if sys.platform == "linux":
        started += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return started


def marked(marks: Collection[int]) -> list[psutil.Process]:
    return family(lambda process: mark_of(process) in marks)


def in_blocks(blocks: Collection[int]) -> list[psutil.Process]:
    return family(lambda process: block_of(mark_of(process) or -1) in blocks) if blocks else []


def by_mark(marks: Collection[int]) -> dict[int, list[psutil.Process]]:
    """Those of the marks that some process still has, each with its processes."""
    found = defaultdict(list)
    for process in marked(marks) if marks else ():
        if (mark := mark_of(process)) is not None and mark in marks:
            found[mark].append(process)
    return dict(found)


def marked_below_daemon(except_for: Collection[int] = ()) -> list[psutil.Process]:
    others = {None, mark_of(psutil.Process()), *except_for}
    return family(lambda process: process.ppid() == os.getpid() and mark_of(process) not in others)


def in_own_sessions_below_daemon() -> list[psutil.Process]:
    return family(lambda process: process.ppid() == os.getpid() and os.getsid(process.pid) != os.getsid(0))


def end(find: Finder) -> list[psutil.Process]:
    """Asks, then kills, until `find` finds nothing. Gives back what could not be ended."""
    asked = find()
    if not asked:
        return []
    _send(asked, signal.SIGTERM, signal.SIGCONT)
    _wait(asked, time.monotonic() + GRACE_SECONDS)
    deadline = time.monotonic() + KILL_SECONDS
    while (left := [*{*filter(_is_running, asked), *find()}]) and time.monotonic() < deadline:
        _send(left, signal.SIGKILL)
        _wait(left, deadline)
    return left


def _send(processes: Iterable[psutil.Process], *signals: signal.Signals) -> None:
    for process in processes:
        for number in signals:
            with suppress(psutil.Error):
                process.send_signal(number)


def _wait(processes: list[psutil.Process], deadline: float) -> None:
    while (processes := list(filter(_is_running, processes))) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and _is_alive(process)
    return False


def _is_alive(process: psutil.Process) -> bool:
    return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
