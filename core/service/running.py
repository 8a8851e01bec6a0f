"""What a workspace's daemons have started and still runs, found from their files alone.

So it serves while a daemon runs, after one has crashed, and for a daemon of an earlier release.
"""

import os
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import psutil

from ..calls.interruptions import Stored as StoredInterruptions
from ..errors import Refusal
from ..origins import mark_of
from ..places import Places
from ..policy import secret_arguments
from ..policy.rulebook import Rulebook, rulebook_of
from ..processes import sweep
from ..processes.marks import Marks, block_of
from ..processes.profiles import is_managed_shell
from ..records import stored
from ..records.journal import Journal
from ..records.masking import hide_by_shape
from ..shells.roster import Roster
from ..wording.text import decodable, shorten

SHOWN_COMMAND_CHARS = 300
MAX_READ_CHARS = 4096  # of a process's command line


class Running(NamedTuple):
    """A call's command, or a process that outlived its call."""

    command: str
    call_id: str | None
    pids: list[int]


class Started:
    """Make it before the daemon is stopped. What a later daemon starts has other marks, and is left alone."""

    def __init__(self, places: Places) -> None:
        interrupted = stored.load(places.state_file("interrupted"), StoredInterruptions).calls
        entries = [call.model_dump(by_alias=True) for call in interrupted]
        entries += Journal(places.state_file("shutdown")).read().entries
        self._calls = {entry["mark"]: entry for entry in entries if entry.get("mark") and entry.get("command")}
        shell_marks = Roster(places.state_file("shells")).earlier_marks
        marks = [*shell_marks.values(), *(entry["mark"] for entry in entries if entry.get("mark"))]
        self._rulebook = rulebook_of(str(places.home))
        self._rulebook.catch_up()
        self._blocks = {*Marks(places).blocks, *map(block_of, marks)}

    def running(self) -> list[Running]:
        by_mark: dict[int | None, list[psutil.Process]] = {}
        for process in sweep.in_blocks(self._blocks):
            by_mark.setdefault(mark_of(process), []).append(process)
        found = []
        for mark, family in by_mark.items():
            call = self._calls.get(mark)
            jobs = [
                job
                for job in _jobs(family, self._rulebook)
                if not call or _started_before(job.pids[0], call["startedAt"])
            ]
            others = {pid for job in jobs for pid in job.pids}
            if call and (pids := [process.pid for process in family if process.pid not in others]):
                found.append(Running(shorten(call["command"], SHOWN_COMMAND_CHARS), call["callId"], pids))
            found += jobs
        return found

    def end(self) -> list[int]:
        """Gives the pids of what could not be ended."""
        if block_of(mark_of(psutil.Process()) or -1) in self._blocks:
            raise Refusal("What runs in a shellgate shell cannot control shellgate. Use a terminal of your own.")
        return [process.pid for process in sweep.end(lambda: sweep.in_blocks(self._blocks))]


def _jobs(family: list[psutil.Process], rulebook: Rulebook) -> list[Running]:
    """One for each process that no other of them started, with its descendants. Parents come first."""
    jobs: dict[int, Running] = {}
    for process in family:
        with suppress(psutil.Error):
            if not is_managed_shell(words := process.cmdline()) or _is_subshell(process):
                command = hide_by_shape(secret_arguments.hidden(rulebook, command_line(words)))
                job = jobs.get(process.ppid()) or Running(shorten(command, SHOWN_COMMAND_CHARS), None, [])
                job.pids.append(process.pid)
                jobs[process.pid] = job
    return [job for pid, job in jobs.items() if job.pids[0] == pid]


def command_line(words: list[str]) -> str:
    return decodable(" ".join(words)[:MAX_READ_CHARS])


def _is_subshell(process: psutil.Process) -> bool:
    """It has its shell's command line. The shell itself leads its session, or is its sandbox's child."""
    with suppress(OSError):
        names = process.name(), psutil.Process(process.ppid()).name()
        return os.getsid(process.pid) != process.pid and "bwrap" not in names
    return False


def _started_before(pid: int, moment: str) -> bool:
    with suppress(psutil.Error):
        return sweep.start_time(psutil.Process(pid)) + sweep.TICK_SECONDS < datetime.fromisoformat(moment).timestamp()
    return False
