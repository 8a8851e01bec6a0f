"""`make clients`: what a real client's own shell leaves running."""

import sys
from contextlib import closing

from real import ClaudeCode, Codex
from test_real_clients import ALL, only

from harness import until

SERVER = f"{sys.executable} -m http.server --bind 127.0.0.1 0"
NAMES = {"claude-code": "claude"}


def the_server(client, gate):
    client.until(lambda: any(one["ports"] for one in gate.json("servers")))
    (server,) = gate.json("servers")
    assert (server["agent"], server["command"]) == (NAMES.get(client.name, client.name), SERVER)
    return server


@ALL
def test_a_server_is_listed_and_stopped(client, gate):
    client.set_up()
    if client.name == "codex":
        client.options = ["--sandbox", "danger-full-access"]  # its sandbox ends all that a command has started
    client.play(client.shell(f"setsid nohup {SERVER} >/dev/null 2>&1 </dev/null & sleep 1"))
    gate.json("servers", "stop", str(the_server(client, gate)["pid"]))
    assert gate.json("servers") == []


@only(ClaudeCode, Codex)
def test_a_command_that_the_client_keeps_in_its_background_is_listed(client, gate):
    client.set_up()
    if client.name == "codex":
        client.options = ["-c", "sandbox_workspace_write.network_access=true"]
        step = client.shell(SERVER, 500)
    else:
        client.options = ["--permission-mode", "default"]  # its auto mode needs the real service
        step = "Bash", {"command": SERVER, "run_in_background": True}
    with closing(client.open(step)):
        gate.json("servers", "stop", str(the_server(client, gate)["pid"]))
        until(lambda: gate.json("servers") == [])
