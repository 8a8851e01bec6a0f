"""`make bench`: each figure beside a floor taken in the same run. Give names to run only those."""

import sys
from itertools import cycle

from dashboard import flood_seconds, idle_percent, key_milliseconds
from files import (
    edit_seconds,
    large_edits,
    miss_seconds,
    search_seconds,
    searches_without_ripgrep,
    shell_seconds_meanwhile,
    tail_seconds,
)
from footprint import memory, wakes
from gateway import http_seconds
from history import history, history10
from keeper import hosted
from peers import peers
from report import limit, ratio
from rig import medians, scratch_rig, spawn
from road import road
from shells import echo, flood, floods, many, masked, neighbour, prompt
from starts import cold_seconds, exec_seconds, first_reply_seconds, hook_seconds

from shellgate.core.places import Places
from shellgate.core.policy.assess import Policy
from shellgate.core.policy.zones import Zones
from shellgate.core.settings.model import CommandRules

TYPICAL_LINES = [
    "git status --short",
    "python -m pytest -q 2>&1 | tail -5",
    "npm install && npm run build > build.log 2>&1",
    "grep -rn 'def main' src | head -20",
    "git add -A && git commit -m 'Fix the parser'",
]


def assessing(rig):
    places = Places(rig.workspace, rig.workspace.parent / "gate")
    policy = Policy(CommandRules(denyRules=["git push --force"]), Zones(places, rig.env, []))
    lines = cycle(TYPICAL_LINES)
    taken, floor = medians(lambda: policy.assess(next(lines), str(rig.workspace)), spawn, rounds=10, batch=100)
    ratio("assessing a typical line", taken, floor, "spawn", 0.25)


def keys(rig):
    for screen, milliseconds in key_milliseconds(rig).items():
        limit(f"10 agents, 10,000 steps: {screen} key, p95", milliseconds, "ms", 100)


def watched(rig):
    ratio("flood with a dashboard", *flood_seconds(rig), "none", 1.25)


def idle(rig):
    limit("idle dashboard", idle_percent(rig), "% of a core", 1)


def edits(rig):
    for work, measure, target in (("exact edit", edit_seconds, 5), ("miss", miss_seconds, 100)):
        small, floor = measure(rig, 10_000)
        ratio(f"{work}, 10,000 lines", small, floor, "spawn", target)
        ratio(f"{work}, 100,000 lines", measure(rig, 100_000)[0], small, "10,000 lines", 12)


def tail(rig):
    ratio("tail of a 1 GB file", *tail_seconds(rig), "spawn", 5)


def searches(rig):
    for work, taken, floor in search_seconds(rig):
        ratio(work, taken, floor, "ripgrep", 1.5)


def stalls(rig):
    limit("echo hi during file tools, p95", shell_seconds_meanwhile(rig) * 1000, "ms", 50)


def large(rig):
    for kind, slowest, megabytes, times in large_edits(rig):
        limit(f"15 MB, {kind}: slowest edit", slowest, "s")
        limit(f"15 MB, {kind}: memory added", megabytes, "MB", 150)
        limit(f"15 MB, {kind}: slowest echo hi", max(times) * 1000, "ms", 200)


def fallback(rig):
    slowest, times = searches_without_ripgrep(rig)
    limit("4 searches of 100,000 files, by git", slowest, "s", 30)
    limit("slowest read_file meanwhile", max(times) * 1000, "ms", 500)


def starts(rig):
    taken, python, floor = first_reply_seconds(rig)
    ratio("a new client's first reply", taken, floor, "spawn", 60)
    ratio("a new client's first reply", taken, python, "Python", 5)
    ratio("one whole `hook`", *hook_seconds(rig), "Python", 5)
    ratio("cold start, to the end of echo hi", *cold_seconds(rig), "Python")


def gated(rig):
    ratio("`exec -c true`", *exec_seconds(rig), "Python", 3)


def http(rig):
    for route, taken, floor in http_seconds(rig):
        ratio(f"HTTP {route}", taken, floor, "socket", 2.5)


SHELLS = (road, echo, flood, masked, prompt, neighbour, starts, gated, memory, wakes, floods, many, assessing, http)
DASHBOARD = (keys, watched, idle, hosted)
FILES = (edits, tail, searches, stalls, large, fallback)
BENCHMARKS = {bench.__name__: bench for bench in (*SHELLS, *DASHBOARD, *FILES, history, history10, peers)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. The names are: {', '.join(BENCHMARKS)}.")
    for name in sys.argv[1:] or BENCHMARKS:
        with scratch_rig() as rig:
            BENCHMARKS[name](rig)
