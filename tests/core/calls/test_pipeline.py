import pytest

from harness import PROGRAM, is_alive, until

RUN = "execute_shell_command_code"
QUICK_REPLIES = "[timeouts]\nreplyWithinMs = 200\n"


@pytest.fixture
def build(gate):
    (gate.workspace / "build").mkdir()
    return gate.workspace / "build"


def outcome(agent, result):
    while result["status"] in ("running", "awaiting-approval"):
        result = agent.call("wait_for_call", callId=result["callId"])
    return result


@pytest.mark.parametrize("tool", [RUN, "execute_command", "run_in_terminal"])
def test_nothing_runs_before_the_key(gate, build, tool):
    agent, command = gate.agent(), "touch began; rm -rf build"
    request, card = agent.begin(tool, command=command), gate.card()
    shown = [card[key] for key in ("toolName", "command", "cwd", "client")]
    assert shown == [tool, command, str(gate.workspace), "tester"]
    assert card["reasons"] and card["expiresAt"]
    assert gate.cli("reject", card["callId"], "--reason", "keep it").returncode == 0
    rejected = agent.finish(request)
    assert (rejected["status"], rejected.is_error) == ("rejected", True)
    assert "keep it" in rejected.text and "keep it" in rejected["reasons"][-1]
    assert gate.cli("approve", card["callId"]).returncode == 1
    assert list(gate.workspace.iterdir()) == [build]

    request = agent.begin(tool, command=command)
    assert gate.json("approve", gate.card()["callId"])["decision"] == "approved"
    assert outcome(agent, agent.finish(request))["exitCode"] == 0
    assert not build.exists()


def test_an_unanswered_card_expires(gate, build):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    expired = gate.agent().run("rm -rf build")
    assert (expired["status"], expired.is_error) == ("expired", True)
    assert gate.cli("approve", expired["callId"]).returncode == 1
    assert build.exists()


def test_an_answered_call_outlives_its_client(gate, build):
    gate.configure(QUICK_REPLIES)
    first = gate.agent()
    asked = first.run("rm -rf build; echo gone")
    assert (asked["status"], asked.is_error) == ("awaiting-approval", False)
    assert asked["callId"] in asked.text
    first.close()
    second = gate.agent()
    assert second.call("wait_for_call", callId=asked["callId"])["status"] == "awaiting-approval"
    gate.json("approve", asked["callId"])
    done = outcome(second, asked)
    assert (done["callId"], done.out) == (asked["callId"], "gone")


@pytest.mark.parametrize("tool", [RUN, "execute_command"])
def test_no_reply_waits_past_reply_within_ms(gate, tool):
    gate.configure(QUICK_REPLIES)
    agent = gate.agent()
    early = agent.call(tool, command="until [ -e go ]; do sleep 0.02; done; echo end")
    assert (early["status"], early.is_error) == ("running", False)
    (gate.workspace / "go").touch()
    assert outcome(agent, early).text.startswith("end\n")


def test_an_approval_does_not_follow_the_shell_to_another_folder(gate, build):
    (build / "build").mkdir()
    agent = gate.agent()
    request, card = agent.begin(RUN, command="rm -rf build"), gate.card()
    agent.run("cd build")
    gate.json("approve", card["callId"])
    assert agent.finish(request)["status"] == "failed"
    assert (build / "build").exists()


@pytest.mark.parametrize("launcher", ["", "env -u SHELLGATE_MARK setsid -w"])
def test_an_agents_script_cannot_decide(gate, build, launcher):
    agent = gate.agent()
    agent.begin(RUN, command="rm -rf build")
    card = gate.card()
    tried = agent.run(gate.past_the_policy(f"{PROGRAM} status && {launcher} {PROGRAM} approve {card['callId']}"))
    assert tried["exitCode"] == 1
    assert "cannot control" in tried.out
    assert gate.json("pending") == [{**card, "workspace": str(gate.workspace)}]


@pytest.mark.parametrize("how", ["cancels", "closes", "dies"])
def test_a_caller_that_leaves_before_any_reply(gate, build, how):
    agent, files = gate.agent(), [gate.workspace / name for name in ("piped", "shell")]
    requests = [
        agent.begin("execute_command", command="rm -rf build"),
        agent.begin("execute_command", command="echo $$ > piped; exec sleep 300"),
        agent.begin(RUN, command="sh -c 'echo $$ > shell; exec sleep 300'", timeoutMs=300_000),
    ]
    gate.card()
    piped, in_shell = (until(lambda file=file: file.exists() and file.read_text()) for file in files)
    if how == "cancels":
        for request in requests:
            agent.notify("notifications/cancelled", {"requestId": request})
    elif how == "closes":
        agent.close()
    else:
        agent.process.kill()
    until(lambda: not is_alive(piped) and not gate.pending())
    assert is_alive(in_shell)
    assert build.exists()


def test_a_read_that_outlasts_its_reply_goes_on(gate):
    gate.configure(QUICK_REPLIES)
    agent = gate.agent()
    agent.run("until [ -e go ]; do sleep 0.02; done; echo ready; sleep 300", shellId="server", background=True)
    early = agent.read("server", wait_for="ready", wait_ms=300_000)
    assert not early["matched"] and early["callId"] in early.text
    (gate.workspace / "go").touch()
    until(lambda: agent.call("wait_for_call", callId=early["callId"])["matched"])


def test_tool_call_ms_cuts_every_longer_wait(gate, build):
    gate.configure("[timeouts]\ntoolCallMs = 500\nreplyWithinMs = 900000\n")
    agent, long = gate.agent(), 900_000
    shell = agent.run("sleep 300", timeoutMs=long)
    assert shell["timedOut"]
    requests = [
        agent.begin("execute_command", command="rm -rf build"),
        agent.begin("execute_command", command="sleep 300", timeout=long),
        agent.begin("terminal_session", action="read", session_id=shell["shellId"], wait_ms=long),
        agent.begin("wait_for_call", callId=shell["callId"]),
    ]
    assert [agent.finish(request)["status"] for request in requests] == ["expired", "stopped", "running", "running"]


def test_a_slow_decision_sends_progress_and_a_card_says_what_would_be_lost(gate):
    (gate.workspace / "build").mkdir()
    (gate.workspace / "build" / "a").write_text("12345")
    agent = gate.agent()
    call = {"name": "execute_command", "arguments": {"command": "rm -rf build"}, "_meta": {"progressToken": "p"}}
    agent.request("tools/call", call)
    assert "1 file" in " ".join(gate.card()["wouldLose"])
    assert until(lambda: agent.notifications)[0]["params"]["progressToken"] == "p"


def test_a_grant_given_twice_is_gone_after_one_revoke(gate, build):
    agent = gate.agent()
    requests = [agent.begin("execute_command", command="rm -rf build") for _ in range(2)]
    until(lambda: len(gate.pending()) == 2)
    for card in gate.json("pending"):
        gate.json("approve", card["callId"], "--allow", "exact", "--scope", "workspace")
    assert [agent.finish(request)["status"] for request in requests] == ["completed"] * 2
    [grant] = gate.json("grants")
    assert gate.cli("grants", "revoke", grant["id"]).stdout == f"{grant['id']} revoked.\nThere are no grants.\n"


def test_a_long_command_is_assessed_like_a_short_one(gate, build):
    agent, padding = gate.agent(), f": {'x' * 100_000}\n"
    assert agent.run(f"{padding}echo ran").out == "ran"
    request = agent.begin(RUN, command=f"{padding}rm -rf build")
    gate.json("approve", gate.card()["callId"])
    assert agent.finish(request)["exitCode"] == 0
    assert agent.run("echo a;" * 150_000)["status"] == "blocked"
