"""Commands in shells, through `shellgate mcp` with the policy, the journal and the audit on."""

import secrets
import statistics
from itertools import cycle
from pathlib import Path

from report import limit, ratio
from rig import drain, medians, p95, seconds, spawn
from road import measure

FLOODS = {
    "coloured": r"seq -f $'\e[32m%.0f\e[0m passed' 1000000 | cat",
    "not ASCII": "seq -f '%.0f größer 日本語 🙂' 1000000 | cat",
    "progress bar": r"seq -s $'\r' -f 'Fetching %.0f of 1000000' 1000000",
    "coloured progress bar": r"seq -s $'\r' -f $'\e[2K\e[32mFetching\e[0m %.0f of 1000000' 1000000",
    "one endless line": "head -c 50000000 /dev/zero | tr '\\0' x",
}
FLOOD_MS = 50_000


def say_hi(client, **arguments):
    assert client.run("echo hi", **arguments)["output"] == "hi\n"


def echo(rig):
    client = rig.client()
    ratio("echo hi", *medians(lambda: say_hi(client), spawn, rounds=10, batch=100), "spawn", 2)


def flood(rig):
    client, results = rig.client(), []
    taken, floor = medians(lambda: results.append(client.run("seq 3000000")), lambda: drain("seq 3000000"), rounds=5)
    assert Path(results[-1]["outputFile"]).read_text() == "".join(f"{n}\n" for n in range(1, 3_000_001))
    ratio("seq 3000000, every line kept", taken, floor, "PTY drain", 1.25)


def masked(rig):
    (rig.workspace / ".env").write_text("".join(f"TOKEN_{n}={secrets.token_urlsafe(30)}\n" for n in range(200)))
    assert rig.cli("secrets").stdout.count(b"TOKEN_") == 200
    print("With 200 secrets known:")
    echo(rig)
    flood(rig)
    measure(rig, "claude-code")


def floods(rig):
    client = rig.client()

    def compare(command):
        def call():
            assert client.run(command, timeoutMs=FLOOD_MS)["exitCode"] == 0

        return medians(call, lambda: drain(command), rounds=3)

    for name, command in FLOODS.items():
        ratio(f"flood: {name}", *compare(command), "PTY drain")


def prompt(rig):
    client = rig.client()

    def wait_and_answer():
        def ask():
            assert client.run("read x", shellId="asks")["status"] == "waiting-for-input"

        taken = seconds(ask)
        assert client.call("send_input_to_shell", shellId="asks", input="y")["status"] == "completed"
        return taken

    taken = statistics.median(wait_and_answer() for _ in range(50))
    ratio("read x, reported as waiting", taken, *medians(spawn, rounds=200), "spawn", 60)


def neighbour(rig):
    """The floor is taken before the flood starts, when a spawn is at its fastest."""
    client = rig.client()
    [floor] = medians(spawn, rounds=300)
    say_hi(client)
    client.run("yes", shellId="loud", background=True)
    times = [seconds(lambda: say_hi(client)) for _ in range(1000)]
    assert client.call("close_shell", shellId="loud")["status"] == "completed"
    ratio("echo hi beside `yes`, p95", p95(times), floor, "spawn", 12)


def many(rig):
    rig.configure("shells.max = 100")
    client = rig.client()
    for count in (1, 10, 100):
        names = [f"shell{number}" for number in range(count)]
        for name in names:
            say_hi(client, shellId=name)
        turns = cycle(names)
        taken, floor = medians(lambda turns=turns: say_hi(client, shellId=next(turns)), spawn, rounds=5, batch=100)
        ratio(f"echo hi, {count} shell(s) in turn", taken, floor, "spawn")
        limit(f"daemon with {count} shell(s)", rig.daemon().memory_info().rss / 1e6, "MB")
