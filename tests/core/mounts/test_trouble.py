"""Servers that are missing, slow, noisy or dead, and settings that change."""

import asyncio
import json
import signal
import sys
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from harness import Gate, is_alive, until
from mounting import KEY, NEW, OLD, Listening, entry, stdio, tools_of
from shellgate.core.loop.changes import Changes
from shellgate.core.mounts import mount
from shellgate.core.processes.marks import Marks
from shellgate.core.settings.model import Server

NODE_CRASH = r"printf 'Error: Cannot find module x\n    at load\n\nNode.js v22.1.0\n' >/dev/stderr; exit 1"
BROKEN = {
    "missing": "`no-such-program` cannot be started: No such file",
    "empty": "needs a `command` or a `url`",
    "bare": "needs a `url` that starts with http://",
    "crashing": "it exited with code 3: bad token=***",
    "node": "it exited with code 1: Error: Cannot find module x",
    "locked": "it answered HTTP 401 Unauthorized",
    "mangled": "the header Authorization may hold only printable ASCII",
    "grouped": "it exited with code 1: ValueError: no key.",
    "mute": "has not started yet",
}


@pytest.fixture(scope="module")
def web():
    with closing(Listening(OLD)) as web:
        yield web


@pytest.fixture(scope="module")
def troubled(tmp_path_factory, web):
    servers = [
        entry("missing", command="no-such-program"),
        entry("empty"),
        entry("bare", url=f"127.0.0.1:{web.port}"),
        entry("crashing", command="sh", args=["-c", "echo bad token=hunter2 >&2; exit 3"]),
        entry("node", command="sh", args=["-c", NODE_CRASH]),
        entry("grouped", command=sys.executable, args=["-c", "raise ExceptionGroup('all', [ValueError('no key')])"]),
        entry("locked", url=web.url),
        entry("mangled", url=web.url) + 'headers = {Authorization = "hunter2\\n"}\n',
        entry("mute", command="sleep", args=["120"], toolTimeoutMs=100),
        stdio("noisy", OLD, "noisy"),
        stdio("mortal", NEW),
        stdio("large", OLD),
        entry("large-json", url=web.url) + KEY,
        entry("large-events", url=f"{web.url}/events") + KEY,
    ]
    with closing(Gate(tmp_path_factory.mktemp("troubled"), "".join(servers))) as gate:
        yield SimpleNamespace(gate=gate, agent=gate.agent())


@pytest.mark.parametrize("server", BROKEN)
def test_a_call_to_a_broken_server_names_the_cause(troubled, server):
    answer = troubled.agent.call(f"{server}__any")
    assert answer["status"] == "failed"
    assert BROKEN[server] in answer.text
    assert "hunter2" not in troubled.gate.log()
    assert troubled.gate.log().count(f"server {server} failed") == (server != "mute")


def test_noise_and_broken_neighbours_hold_up_nothing(troubled):
    assert troubled.agent.call("noisy__additive").text == "additive ran"
    assert {"noisy__fancy", "read_file"} <= tools_of(troubled.agent).keys()
    assert troubled.agent.run("echo free").out == "free"
    assert "chatter" not in troubled.gate.log()


def test_one_that_dies_says_why_keeps_its_tools_listed_and_comes_back(troubled):
    agent = troubled.agent
    assert "went away during this call: it exited with code 7: out of cheese" in agent.call("mortal__die").text
    assert "mortal__era" in tools_of(agent)
    until(lambda: agent.call("mortal__era").text == "2026-07-28")


@pytest.mark.parametrize("server", ["large", "large-json", "large-events"])
def test_a_result_over_the_limit_fails_at_once(troubled, server):
    answer = troubled.agent.call(f"{server}__large", size=17 << 20)
    assert answer["status"] == "failed"
    assert "limit" in answer.text
    until(lambda: troubled.agent.call(f"{server}__large", size=1).text == "x")


@pytest.mark.parametrize(("script", "path", "tool"), [(OLD, "", "additive"), (NEW, "/mcp", "era")], ids=["old", "new"])
def test_an_http_server_that_goes_and_comes_back(gate, script, path, tool):
    gate.constants = {"shellgate.core.mounts.mount.LAST_RETRY_SECONDS": 0.5}
    with closing(Listening(script)) as web:
        gate.configure(entry("web", url=web.url + path) + KEY)
        agent = gate.agent()
        good = agent.call(f"web__{tool}")
        assert not good.is_error
        web.close()
        web.start()
        until(lambda: agent.call(f"web__{tool}").text == good.text)
        web.close()
        until(lambda: f"127.0.0.1:{web.port} cannot be reached" in agent.call(f"web__{tool}").text)
        web.start()
        until(lambda: agent.call(f"web__{tool}").text == good.text)


def test_settings_add_change_and_remove_one_live_and_nothing_is_left(gate):
    agent = gate.agent()
    steady = stdio("steady", OLD)
    gate.configure(steady + stdio("s", OLD, "stubborn"))
    until(lambda: agent.notifications)
    steady_pids, first = agent.call("steady__pids").text, json.loads(agent.call("s__pids").text)

    gate.configure(steady + stdio("s", OLD, "stubborn", toolTimeoutMs=50_000))
    second = json.loads(agent.call("s__pids").text)
    assert list(map(is_alive, first + second)) == [False, False, True, True]

    waiting = agent.begin("s__hang")
    until(lambda: gate.audit(toolName="s__hang", event="preflight"))
    gate.configure(steady)
    assert "taken out of the settings" in agent.finish(waiting).text
    assert "s__pids" not in tools_of(agent)
    until(lambda: not any(map(is_alive, second)))
    assert agent.call("steady__pids").text == steady_pids
    assert "ERROR" not in gate.log()


@pytest.mark.parametrize(("number", "trait"), [(signal.SIGTERM, "stubborn"), (signal.SIGKILL, "")])
def test_servers_end_with_the_daemon(gate, number, trait):
    gate.configure(stdio("s", OLD, trait))
    pids = json.loads(gate.agent().call("s__pids").text)
    gate.kill_daemon(number)
    until(lambda: not any(map(is_alive, pids)))


def test_restarts_leak_no_descriptors(gate):
    gate.configure(stdio("s", OLD))
    agent = gate.agent()
    pid = json.loads(agent.call("s__pids").text)[0]
    daemon = psutil.Process(gate.daemon_pid())
    before = daemon.num_fds()
    psutil.Process(pid).kill()
    until(lambda: not agent.call("s__pids").is_error)
    until(lambda: daemon.num_fds() <= before)


def test_a_workspaces_own_file_mounts_nothing(gate):
    (gate.workspace / ".shellgate.toml").write_text(stdio("s", OLD))
    assert "There is no tool" in gate.agent().call("s__pids").text


def test_always_ask_covers_harmless_tools_and_an_early_reply_is_an_error_if_typed(gate):
    gate.configure('[command]\napprovalMode = "always-ask"\n[timeouts]\nreplyWithinMs = 300\n' + stdio("s", OLD))
    agent = gate.agent()
    until(lambda: "s__fancy" in tools_of(agent))
    for tool, is_error in (("additive", False), ("fancy", True)):
        early = agent.call(f"s__{tool}")
        assert (early["status"], early.is_error) == ("awaiting-approval", is_error)
        gate.cli("approve", early["callId"])
        until(lambda early=early, tool=tool: agent.call("wait_for_call", callId=early["callId"]).text == f"{tool} ran")


def mounted(gate, **settings):
    host = SimpleNamespace(marks=Marks(gate.places), masking=SimpleNamespace(text=str))
    return mount.Mount("s", Server(**settings), host, Changes())


def test_the_pauses_double_up_to_a_minute(gate, monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 8:
            raise InterruptedError

    monkeypatch.setattr(mount.asyncio, "sleep", sleep)
    with pytest.raises(InterruptedError):
        asyncio.run(mounted(gate).keep_up())
    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60]


def test_the_end_of_an_idle_http_server_is_noticed(gate, monkeypatch):
    async def watch(web):
        server = mounted(gate, url=web.url, headers={"Authorization": "Bearer sesame"})
        running = asyncio.create_task(server.keep_up())
        for state in ("ready", "failed"):
            while server.state != state:
                await asyncio.sleep(0.01)
            web.close()
        running.cancel()
        return server.error

    monkeypatch.setattr(mount, "CHECK_SECONDS", 0.01)
    with closing(Listening(OLD)) as web:
        assert "cannot be reached" in asyncio.run(watch(web))
