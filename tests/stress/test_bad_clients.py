"""Clients and dashboards that die, stall, never read or come in crowds. The others are served all the while."""

import fcntl
import random
import signal
import subprocess
from contextlib import ExitStack

import psutil
import pytest
from mishaps import connect, serve

from harness import PATIENCE, until
from shellgate.core.client import wire
from shellgate.core.control import requests
from shellgate.core.control.items import Window
from shellgate.core.daemon.listener import MAX_CONNECTIONS
from stressing import SEED, sized

GROWTH_BYTES = 40 << 20
HANDSHAKE = wire.encode(
    id="first",
    method="initialize",
    params={"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bad", "version": "1"}},
) + wire.encode(method="notifications/initialized")


def call(number, tool, **arguments):
    return wire.encode(id=number, method="tools/call", params={"name": tool, "arguments": arguments})


FLOODS = {
    "lists": lambda number: wire.encode(id=number, method="tools/list"),
    "files": lambda number: call(number, "read_file", path="large"),
    "nonsense": lambda number: b"?\n",
    "control": lambda number: requests.GetSettings().encode(),
}


def peak_memory(daemon):
    with open(f"/proc/{daemon.pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


def test_clients_that_send_and_never_read(gate):
    (gate.workspace / "large").write_text("a line of text\n" * 100_000)
    agent = gate.agent()
    agent.run("true")
    daemon = psutil.Process(gate.daemon_pid())
    before = peak_memory(daemon)
    with ExitStack() as connections:
        for name, line in FLOODS.items():
            bad = connections.enter_context(
                connect(gate.places.control_socket if name == "control" else gate.places.tool_socket)
            )
            bad.sendall(HANDSHAKE)
            bad.settimeout(0.5)
            with pytest.raises(TimeoutError):  # the daemon stops reading
                for start in range(0, 10**8, 5000):
                    bad.sendall(b"".join(map(line, range(start, start + 5000))))
            assert agent.run("echo served").get("output") == "served\n", name
            assert peak_memory(daemon) - before < GROWTH_BYTES, name
        print(f"{peak_memory(daemon) - before} bytes more at the peak")
        assert gate.cli("stop").returncode == 0
    assert "[ERROR]" not in gate.log()


def test_a_suspended_relay_gets_every_reply_in_the_end(gate):
    stalled, agent, count = gate.agent(), gate.agent(), sized(30, 200)
    command = "echo >>started; until [ -e go ]; do sleep 0.1; done; seq 50000"
    calls = [stalled.begin("execute_command", command=command) for _ in range(count)]
    (started := gate.workspace / "started").touch()
    until(lambda: started.stat().st_size == count, "all to start")
    stalled.process.send_signal(signal.SIGSTOP)
    agent.run("touch go")
    until(lambda: len(gate.audit(event="finished", toolName="execute_command")) == count, "all to end")
    stalled.process.send_signal(signal.SIGCONT)
    assert {stalled.finish(call)["stdout"][-6:] for call in calls} == {"50000\n"}


def test_a_client_that_is_suspended_while_it_starts_the_daemon_holds_up_no_other(gate):
    gate.places.make()
    with open(gate.places.state_file("start", ".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert gate.cli("call", "list_active_shells", timeout=PATIENCE).returncode == 0


def test_nobody_reads_what_serve_prints(gate):
    daemon, agent = serve(gate, stderr=subprocess.PIPE), gate.agent()
    with daemon.stderr:
        fcntl.fcntl(daemon.stderr, fcntl.F_SETPIPE_SZ, 4096)
        assert {agent.run(f"true {'x' * 200}")["exitCode"] for _ in range(100)} == {0}
    assert agent.run("echo closed").out == "closed"
    assert gate.log().count("exit 0") == 101


def test_clients_and_dashboards_that_die_at_any_byte_leave_nothing(gate):
    agent, chance = gate.agent(), random.Random(SEED)
    agent.run("true", shellId="watched")
    daemon = psutil.Process(gate.daemon_pid())
    descriptors = daemon.num_fds()
    commands = ("sleep 60", "chmod -R u+w .", "seq 100000")
    calls = [HANDSHAKE, *(call(n, "execute_command", command=command) for n, command in enumerate(commands))]
    orders = [
        requests.Subscribe(in_view=True).encode(),
        requests.Watch(windows={"watched": Window(height=24)}).encode(),
        requests.TakeOver(shell_id="watched", columns=80, rows=24).encode(),
    ]
    for _ in range(sized(40, 1000)):
        path, lines = chance.choice([(gate.places.tool_socket, calls), (gate.places.control_socket, orders)])
        data = b"".join(lines)
        with connect(path) as doomed:
            doomed.sendall(sent := data[: chance.randrange(len(data) * 2)])
            if b"\n" in sent and chance.random() < 0.7:
                doomed.recv(1)
        assert agent.run("echo served", shellId="own").out == "served"
    agent.call("close_shell", shellId="own")
    until(lambda: agent.run("echo free", shellId="watched").get("output") == "free\n", "the shell to be given back")
    until(lambda: daemon.num_fds() <= descriptors and len(daemon.children(recursive=True)) == 1, "nothing to be left")
    assert gate.json("pending") == []
    last_events = {line["callId"]: line["event"] for line in gate.audit()}
    assert set(last_events.values()) <= {"finished", "withdrawn"}
    assert "[ERROR]" not in gate.log()


def test_too_many_connections_are_told_so(gate):
    agent = gate.agent()
    with ExitStack() as crowd:
        for path in (gate.places.tool_socket, gate.places.control_socket):
            for _ in range(MAX_CONNECTIONS):
                crowd.enter_context(connect(path)).sendall(b"\n")
        late, cause = gate.agent(handshake=False), f"{MAX_CONNECTIONS} connections"
        assert cause in late.reply(late.begin("execute_command", command="touch ran"))["error"]["message"]
        assert cause in gate.cli("call", "list_active_shells").stderr
        assert cause in gate.cli("pending").stderr
        assert agent.run("ls").out == ""
    until(lambda: "result" in late.reply(late.request("ping")), "room")
    assert gate.json("pending") == []
