"""What the default mode lets through at run time, and what it must not. A card is rejected.

A kill that runs is aimed at a made-up name or at a port of the test's own process.
"""

import secrets
import socket
import subprocess
import sys

import pytest

from harness import PATIENCE, is_alive, until
from replaying import Replay
from shellgate.core.policy.loading import load_policy
from shellgate.core.policy.verdict import EXPENDABLE, OWN_PROCESSES, ByName, ByPort, Level

PROJECT = """
git init -q -b main . && git config user.name n && git config user.email n@example.com
printf 'dist/\\nnode_modules/\\nprivate/\\n' > .gitignore
mkdir src many dist private node_modules notes; echo a > src/a; echo b > src/b
for n in $(seq 21); do echo $n > many/$n; done
git add .; git commit -qm first
echo 1 > dist/app.js; echo 2 > private/key; echo 3 > node_modules/x.js; echo mine > notes/todo
"""


def sh(gate, script):
    subprocess.run(["sh", "-ec", script], cwd=gate.workspace, env=gate.env, check=True)


@pytest.fixture
def agent(gate):
    sh(gate, PROJECT)
    agent = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def card_for(gate, agent, line):
    call = agent.begin("execute_command", command=line)
    until(lambda: gate.pending() or not agent._queue(call).empty())
    cards = gate.pending()
    for card in cards:
        gate.json("reject", card["callId"])
    agent.finish(call)
    return cards[0] if cards else None


def test_what_nobody_would_miss_passes_and_is_marked(gate, agent):
    agent.run("mkdir out; echo 1 > out/made; echo more >> src/a; rm src/b; git stash list")
    agent.call("write_file", path="out/deep/written", content="w")
    for line in ("rm -r out", "git restore .", "rm -rf absent dist node_modules", "rm -r src"):
        assert not card_for(gate, agent, line), line
        assert gate.audit()[-1]["decidedBy"] == EXPENDABLE
    assert "not asked" in gate.cli("steps").stdout
    gate.json("undo")
    assert (gate.workspace / "src/a").read_text() == "a\n"


def test_the_persons_files_ask(gate, agent):
    sh(gate, "echo mine >> src/a; mkdir empty dist/site; git init -q dist/site")
    agent.run("echo more >> src/a")
    for name in ("notes", "src", "many", "private", "empty", "dist", "absent; git push", "absent; rm notes/todo"):
        assert card_for(gate, agent, f"rm -rf {name}"), name
    for line in ("git restore src", "git clean -fd"):
        assert card_for(gate, agent, line), line


@pytest.mark.parametrize(
    ("by_agent", "by_person"),
    [
        ("echo 1 > out/a", "echo mine >> out/a"),
        ("echo 1 > out/a", "echo mine > out/b"),
        ("mv notes/todo out", ""),
        ("cp notes/todo out; rm notes/todo", ""),
        ("mv notes/todo node_modules", ""),
        ("cp notes/todo out; rm notes/todo; gzip out/todo", ""),
        ('sleep 1.1; python3 -c \'import os; os.mkdir("ou" + "t/during")\'', ""),
    ],
)
def test_a_file_that_may_be_the_persons_asks_in_an_agents_folder(gate, agent, by_agent, by_person):
    agent.run("mkdir out")
    assert agent.run(by_agent)["exitCode"] == 0
    sh(gate, by_person)
    assert card_for(gate, agent, "rm -rf out node_modules")


def test_by_a_hook_and_by_exec_and_a_file_that_comes_in_between(gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    assert gate.cli("exec", "-c", "rm -rf absent").returncode == 0
    replay = Replay(gate, "claude-code", "rm -rf late; ")
    assert replay.hook(replay.asks)[0] != "deny"
    sh(gate, "echo mine > late")
    assert replay.shell().returncode == 126


def test_check_keeps_its_level_and_a_setting_brings_the_cards_back(gate, agent):
    said = gate.cli("check", "rm -rf dist").stdout
    assert said.startswith("requires_confirmation") and "may pass at run time" in said
    assert "may pass" not in gate.cli("check", "rm -rf .git", "rm -rf dist; git push").stdout
    gate.configure("[command]\naskAboutAllRemovals = true\n")
    assert card_for(gate, agent, "rm -rf dist")


def test_an_agents_worktree_counts_and_no_other_folder(gate, agent):
    sh(gate, "git worktree add -q ~/persons; mkdir ~/documents; cp ~/persons/.git ~/documents")
    assert not card_for(gate, agent, "git worktree add -q ~/side && cd ~/side && echo 1 > first")
    step = agent.run("echo more >> ~/side/src/a")
    gate.json("undo", step["callId"])
    assert (gate.user_home / "side/src/a").read_text() == "a\n"
    agent.run("mkdir ~/side/out; echo 2 > ~/side/out/made")
    assert not card_for(gate, agent, "rm -r ~/side/out")
    agent.run("git worktree add -q ~/documents; git worktree add -q ~/.config/fish")
    for line in ("touch ~/persons/a", "touch ~/documents/a", "touch ~/.config/fish/a", "rm -rf ~/side"):
        assert card_for(gate, agent, line), line
    gate.configure("[command]\naskAboutWorktrees = true\n")
    assert card_for(gate, agent, "touch ~/side/a")
    gate.configure("")
    sh(gate, "mv ~/side ~/was; mv ~/documents ~/side")
    assert card_for(gate, agent, "touch ~/side/a")


@pytest.mark.parametrize(
    ("line", "selector"),
    [
        ("pkill -9 -f 'larch dev'", ByName("larch dev", in_command_line=True)),
        ("killall -KILL larch.js", ByName(r"^larch\.js$")),
        ("kill $(pgrep larch)", ByName("larch")),
        ("for p in $(pgrep larch); do kill $p; done", ByName("larch")),
        ("fuser -k 3000/tcp", ByPort((range(3000, 3001),))),
        ("npx kill-port 3000", ByPort((range(3000, 3001),))),
        ("kill -9 $(lsof -t -i:3000 -sTCP:LISTEN)", ByPort((range(3000, 3001),))),
        ("lsof -ti :3000 | xargs -r kill", ByPort((range(3000, 3001),), at_either_end=True)),
        ("ps aux | grep larch | awk '{print $2}' | xargs kill", None),
        ("pkill -v larch", None),
        ("pkill -P 0", None),
        ("pgrep larch > pids; kill $(cat pids)", ByName("larch")),
    ],
)
def test_how_a_kill_is_read(gate, line, selector):
    verdict = load_policy(gate.places).assess(line, str(gate.workspace))
    assert (verdict.level, [kill.selectors for kill in verdict.kills]) == (Level.ASKS, [(selector,)])


def test_a_kill_passes_only_for_this_agents_processes(gate, agent):
    name = f"larch-{secrets.token_hex(8)}"
    server = f"{sys.executable} -c 'import time; time.sleep({PATIENCE})' {name} >/dev/null 2>&1 & echo $!"
    pid = agent.run(server).out.split()[-1]
    until(lambda: subprocess.run(["pgrep", "-f", name], capture_output=True).stdout)
    card = card_for(gate, gate.agent("other"), f"pkill -f {name}")
    assert f"{pid} (tester's)" in " ".join(card["wouldLose"])
    assert card_for(gate, agent, f"pkill -f {name}; rm -rf notes")
    assert not card_for(gate, agent, f"rm -rf dist; pkill -f {name}")
    until(lambda: not is_alive(pid))

    pid = gate.cli("exec", "-c", server).stdout.strip()
    gate.cli("exec", "-c", f"pkill -f '[l]{name[1:]}'")
    until(lambda: not is_alive(pid))
    assert gate.audit(event="preflight")[-1]["decidedBy"] == OWN_PROCESSES


def test_the_card_lists_who_has_a_port(gate):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        card = card_for(gate, gate.agent(), f"false && fuser -k {listener.getsockname()[1]}/tcp")
    assert "Would hit 1 process" in card["wouldLose"][0]
