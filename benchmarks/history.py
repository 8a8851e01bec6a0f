"""Steps in a large workspace, beside a shadow git repository that learns the same."""

import json
import subprocess
import time
from itertools import count
from pathlib import Path

from files import source
from report import limit, ratio
from rig import medians, seconds, spawn
from shells import say_hi

FOLDER_FILES = 10


def history(rig):
    _measure(rig, 50_000, has_targets=True)


def history10(rig):
    _measure(rig, 500_000, has_targets=False)


def _measure(rig, files, *, has_targets):
    text, turns, about = source(20), count(), f"{files:,} files"
    for number in range(files // FOLDER_FILES):
        (folder := rig.workspace / f"part{number // 100}" / f"sub{number % 100}").mkdir(parents=True)
        for file in range(FOLDER_FILES):
            (folder / f"module{file}.py").write_text(f"# {number} {file}\n{text}")
    client, began = rig.client(), time.perf_counter()
    say_hi(client)
    ratio(f"{about}: echo hi while scanning", *medians(lambda: say_hi(client), spawn, rounds=5, batch=10), "spawn")
    while (state := json.loads(rig.cli("status", "--json").stdout)["history"])["state"] == "scanning":
        time.sleep(1)
    if state["state"] != "ready":
        print(f"{about}: not covered, since {state['reason']}")
        return
    limit(f"{about}: first scan", time.perf_counter() - began, "s")

    def three_files():
        return f"for n in 1 2 3; do echo {next(turns)} >> part0/sub$n/module0.py; done"

    def change():
        assert len(client.run(three_files())["changes"]) == 3

    targets = (2, 4, 140) if has_targets else (None,) * 3
    ratio(f"{about}: echo hi", *medians(lambda: say_hi(client), spawn, rounds=10, batch=50), "spawn", targets[0])
    ratio(f"{about}: three files", *medians(change, spawn, rounds=10, batch=20), "spawn", targets[1])
    status = Path(f"/proc/{rig.daemon().pid}/status").read_text()
    limit(f"{about}: daemon at its peak", int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6, "MB", targets[2])
    stored = Path(rig.env["SHELLGATE_HOME"]).glob("state/history/*")
    limit(f"{about}: store", sum(path.stat().st_size for path in stored) / 1e6, "MB")
    rig.cli("stop")

    def shadow(command):
        places = {"GIT_DIR": str(rig.workspace.parent / "shadow"), "GIT_WORK_TREE": str(rig.workspace)}
        script = f"{command}; git add -A; git write-tree"
        subprocess.run(["bash", "-c", script], cwd=rig.workspace, env=rig.env | places, capture_output=True, check=True)

    limit(f"{about}: shadow git, first scan", seconds(lambda: shadow("git init -q")), "s")
    idle, three, floor = medians(lambda: shadow("echo hi"), lambda: shadow(three_files()), spawn, rounds=5)
    ratio(f"{about}: shadow git, echo hi", idle, floor, "spawn")
    ratio(f"{about}: shadow git, three files", three, floor, "spawn")
