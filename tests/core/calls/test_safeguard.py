"""Before a step, what it would destroy is kept, or else it gets a card. A line that asks is rejected unless said."""

import json
import os
import shutil
import subprocess

import pytest

from harness import NEVER_ASK, PROGRAM, until
from replaying import Replay
from shellgate.core.policy.verdict import NO_LOSS

BIG = 20_000_000
FULL = "[history]\nmaxMb = 1\nmaxFileMb = 0.1\n"
IRREVERSIBLE = '[command]\napprovalMode = "ask-when-irreversible"\n'
REPOSITORY = "git init -q -b main . && git config user.name n && git config user.email n@example.com\n"


def sh(gate, script):
    subprocess.run(["sh", "-ec", script], cwd=gate.workspace, env=gate.env, check=True)


def put(gate, name, size=BIG):
    content = os.urandom(size)
    (gate.workspace / name).parent.mkdir(parents=True, exist_ok=True)
    (gate.workspace / name).write_bytes(content)
    return content


def ready_agent(gate):
    agent = gate.agent()
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    return agent


def run_and_undo(gate, agent, line):
    result = agent.run(line)
    assert (result["status"], result["exitCode"]) == ("completed", 0), result.text
    gate.json("undo", result["callId"])


def rejected_card(gate, agent, tool="execute_shell_command_code", **arguments):
    call = agent.begin(tool, **arguments)
    card = gate.card()
    gate.json("reject", card["callId"])
    assert agent.finish(call)["status"] == "rejected"
    return " ".join([*card["reasons"], *card["wouldLose"]])


@pytest.fixture
def full(gate):
    """A history with no room for `model.bin`."""
    gate.configure(FULL)
    put(gate, "model.bin", 3_000_000)
    return gate


@pytest.mark.parametrize("line", ["rm model.bin", ": > model.bin", "mv b.txt model.bin"])
def test_a_big_file_comes_back(gate, line):
    content = put(gate, "model.bin")
    put(gate, "b.txt", 10)
    run_and_undo(gate, ready_agent(gate), line)
    assert (gate.workspace / "model.bin").read_bytes() == content


def test_the_first_command_of_a_cold_daemon_comes_back_also_after_a_restart(gate):
    sh(gate, "for d in $(seq 30); do mkdir $d; (cd $d; seq 1000 | xargs touch); done; mkdir zz")
    for _ in range(2):
        content = put(gate, "zz/notes.txt", 100)
        run_and_undo(gate, gate.agent(), "echo x > zz/notes.txt")
        assert (gate.workspace / "zz/notes.txt").read_bytes() == content
        gate.json("stop")


def test_the_home_folder_as_the_workspace(gate):
    gate.env["HOME"] = str(gate.workspace)
    content = put(gate, "notes.txt", 100)
    run_and_undo(gate, gate.agent(), "echo x > notes.txt")
    assert (gate.workspace / "notes.txt").read_bytes() == content


def test_a_tracked_file_in_a_folder_with_a_caches_name(gate):
    content = put(gate, "src/venv/mod.py", 100)
    sh(gate, REPOSITORY + "git add .")
    run_and_undo(gate, ready_agent(gate), "echo x > src/venv/mod.py")
    assert (gate.workspace / "src/venv/mod.py").read_bytes() == content


def test_an_ignored_file_in_a_work_tree_that_is_removed(gate):
    sh(gate, REPOSITORY + "echo .env > .gitignore; git add .; git commit -qm first; git worktree add -q ../side")
    content = put(gate, "../side/.env", 100)
    run_and_undo(gate, ready_agent(gate), "git worktree remove ../side")
    assert (gate.root / "side/.env").read_bytes() == content


def test_an_edit_of_a_big_file_comes_back(gate):
    content = put(gate, "model.bin", 15_000_000)
    gate.json("undo", gate.agent().call("write_file", path="model.bin", content="x")["callId"])
    assert (gate.workspace / "model.bin").read_bytes() == content


def test_what_cannot_be_kept_asks_by_every_route(full):
    agent = ready_agent(full)
    shell = agent.call("run_in_terminal", command="bash --norc")["shellId"]
    for tool, arguments in (
        ("execute_shell_command_code", {"command": ": > model.bin"}),
        ("execute_command", {"command": "cp /dev/null model.bin"}),
        ("run_in_terminal", {"command": "truncate -s0 model.bin"}),
        ("send_input_to_shell", {"shellId": shell, "input": ": > model.bin"}),
    ):
        said = rejected_card(full, agent, tool, **arguments)
        assert "model.bin (3.0 MB) would be gone for good" in said and "can be undone" not in said
    running = full.spawn("exec", "-c", ": > model.bin")
    full.json("reject", full.card()["callId"])
    assert running.wait() == 126
    assert (full.workspace / "model.bin").stat().st_size == 3_000_000


def test_a_clients_command_asks_once_and_its_edit_asks_too(full):
    replay = Replay(full, "claude-code", ": > model.bin; ")
    editing = replay.start(json.loads(json.dumps(replay.asks_to_edit).replace("notes.txt", "model.bin")))
    card = full.card()
    assert "gone for good" in card["wouldLose"][0]
    full.json("reject", card["callId"])
    assert replay.decision(editing)[0] == "deny"
    assert replay.approve()[0] == "allow"
    assert replay.shell().returncode == 3


def test_a_loss_that_came_about_after_the_hook_asks_at_the_shell(gate):
    gate.configure(FULL + "[timeouts]\napprovalTtlSeconds = 1\n")
    replay = Replay(gate, "claude-code", ": > model.bin; ")
    assert replay.hook(replay.asks)[0] != "deny"
    put(gate, "model.bin", 3_000_000)
    assert replay.shell().returncode == 126


def test_an_approval_is_for_the_loss_that_was_shown(full):
    full.configure(f'{FULL}[command]\nallowRules = ["truncate"]\n')
    agent = ready_agent(full)
    call = agent.begin("execute_command", command="truncate -s0 *.bin")
    card = full.card()
    assert not card["offers"]
    put(full, "second.bin", 3_000_000)
    full.json("approve", card["callId"])
    assert "its card did not show" in agent.finish(call).text
    call = agent.begin("execute_command", command="truncate -s0 *.bin")
    full.json("approve", full.card()["callId"])
    assert agent.finish(call)["exitCode"] == 0


@pytest.mark.parametrize("config", [FULL + NEVER_ASK, FULL + "enabled = false\n"])
def test_settings_under_which_a_loss_does_not_ask(full, config):
    full.configure(config)
    assert full.agent().run(": > model.bin")["exitCode"] == 0


def test_ordinary_work_gets_no_card(gate):
    gate.configure(f'{FULL}[command]\nallowRules = ["rm -rf node_modules"]\n')
    for name in ("node_modules/x/big.node", "../scratch", "server.log"):
        put(gate, name, 3_000_000)
    agent = ready_agent(gate)
    for line in (
        "echo x > new.txt; echo x > new.txt",
        "ls > build.log",
        "echo x >> server.log",
        "mv server.log old.log",
        f"echo x > {gate.root}/scratch",
        "rm -rf node_modules",
    ):
        assert agent.run(line)["exitCode"] == 0


def test_lines_that_do_not_pass_as_reversible(gate):
    gate.configure(IRREVERSIBLE)
    sh(gate, REPOSITORY + "echo 1 > a; git add .; git commit -qm first; echo 2 > a; git stash -q")
    agent = ready_agent(gate)
    for line, why in (
        ("git stash pop && git checkout -- .", "earlier part"),
        ("git rm --cached a; git clean -f", "earlier part"),
        ("GIT_WORK_TREE=../other git checkout -- .", "cannot be undone"),
        ("export GIT_WORK_TREE=../other; git clean -f", "another folder"),
        ("git --git-dir ../other/.git checkout -- .", "cannot be undone"),
        ("ssh larch.invalid 'rm -rf uploads'", "not run on this disk"),
        ("docker exec box rm -rf uploads", "not run on this disk"),
    ):
        assert why in rejected_card(gate, agent, command=line), line
    (gate.workspace / "a").write_text("mine")
    run_and_undo(gate, agent, "git checkout -- . && git clean -fd")
    assert (gate.workspace / "a").read_text() == "mine"
    agent.run("export GIT_WORK_TREE=../other")
    assert "another folder" in rejected_card(gate, agent, command="git checkout -- .")


def test_a_file_that_was_moved_into_a_cache_is_kept(gate):
    gate.configure(IRREVERSIBLE)
    content = put(gate, "model.bin")
    put(gate, "node_modules/x/index.js", 10)
    agent = ready_agent(gate)
    agent.run("mv model.bin node_modules/")
    run_and_undo(gate, agent, "rm -rf node_modules")
    assert (gate.workspace / "node_modules/model.bin").read_bytes() == content


def test_a_file_system_that_is_mounted_in_a_cache_is_kept(gate):
    gate.configure(IRREVERSIBLE)
    (gate.workspace / "node_modules/data").mkdir(parents=True)
    script = 'mount -t tmpfs none node_modules/data && echo mine > node_modules/data/notes && exec "$@"'
    with_mount = ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*with_mount, "true"], cwd=gate.workspace).returncode:
        pytest.skip("this user cannot have a mount namespace")
    gate.program = [*with_mount, PROGRAM]
    agent = gate.agent()
    gate.program = [PROGRAM]
    result = agent.run("rm -rf node_modules")
    assert agent.run("ls node_modules/data").out == ""
    gate.json("undo", result["callId"])
    assert agent.run("cat node_modules/data/notes").out == "mine"


def test_a_full_store_passes_nothing(full):
    full.configure(FULL + IRREVERSIBLE)
    sh(full, "mkdir data; mv model.bin data")
    assert "data/model.bin (3.0 MB) would be gone" in rejected_card(full, ready_agent(full), command="rm -rf data")


def test_a_hard_reset_names_its_commits(gate):
    sh(gate, REPOSITORY + "for name in first second third; do git commit -q --allow-empty -m $name; done")
    said = rejected_card(gate, gate.agent(), command="git reset --hard HEAD~2")
    assert "main would lose 2 commits" in said
    assert ("third" in said, "second" in said, "first" in said) == (True, True, False)


def test_a_write_over_what_was_saved_since_the_read_is_refused(gate):
    agent, path = gate.agent(), gate.workspace / "app.py"
    path.write_text("one\n")
    agent.call("read_file", path="app.py")
    path.write_text("one\nthe person's\n")
    for _ in range(2):
        result = agent.call("write_file", path="app.py", content="two\n")
        assert result.is_error and "+the person's" in result.text
    assert path.read_text() == "one\nthe person's\n"
    assert "the person's" not in json.dumps(gate.audit())
    agent.call("read_file", path="app.py")
    assert not agent.call("write_file", path="app.py", content="two\n").is_error


ARCHIVES = """
mkdir -p new/top out; echo new > new/m.bin; echo new > new/top/m.bin; echo a > a.txt; echo z > z.bin
tar cf x.tar -C new m.bin; tar czf top.tgz -C new top; (cd new; python3 -m zipfile -c ../x.zip m.bin)
"""
INDIRECT_LOSSES = [
    "mv m.bin x; mv a.txt x",
    "mv m.bin x; mv x y; cp a.txt y",
    'for f in *.bin; do mv "$f" out/final.bin; done',
    "ln -s m.bin h; echo x > h",
    "ln m.bin h; echo x > h",
    "ln -s ../m.bin out/h; cp a.txt out/h",
    "tar xf x.tar",
    "tar xzf top.tgz --strip-components=1",
    "cat x.tar | tar x",
    "unzip -o x.zip",
]


@pytest.mark.parametrize("line", INDIRECT_LOSSES)
def test_a_big_file_that_is_lost_indirectly_comes_back(gate, line):
    if "unzip" in line and not shutil.which("unzip"):
        pytest.skip("unzip is not installed")
    content = put(gate, "m.bin")
    sh(gate, ARCHIVES)
    run_and_undo(gate, ready_agent(gate), line)
    assert (gate.workspace / "m.bin").read_bytes() == content


def test_an_indirect_loss_that_cannot_be_kept_asks(gate):
    gate.configure(FULL)
    put(gate, "m.bin", 3_000_000)
    sh(gate, ARCHIVES)
    agent = ready_agent(gate)
    possible = [f"mv m.bin {gate.root}/scratch", "find . -name '*.bin' -exec mv {} out/last ';'"]
    for line in (*INDIRECT_LOSSES, *possible):
        assert "be gone for good" in rejected_card(gate, agent, command=line), line


def test_moves_links_and_archives_that_lose_nothing_get_no_card(gate):
    gate.configure(FULL)
    put(gate, "m.bin", 3_000_000)
    sh(gate, ARCHIVES)
    agent = ready_agent(gate)
    for line in (
        "tar xzf top.tgz; tar xf x.tar -C out",
        "ln -s m.bin h; echo x > other; rm h",
        "mv m.bin x; echo x > other",
        "mv x m.bin",
        "mkdir d; mv m.bin d; mv a.txt d",
        'for f in d/*; do mv "$f" top; done',
    ):
        assert agent.run(line)["exitCode"] == 0, line


def test_a_card_gives_no_good_news_about_what_the_line_changes_first(gate):
    sh(gate, REPOSITORY + "echo 1 > a; git add .; git commit -qm first; echo 2 > a; git stash -q; mkdir node_modules")
    put(gate, "m.bin", 100)
    agent = ready_agent(gate)
    for line in ("git stash pop && git checkout -- .", "mv m.bin node_modules/ && rm -rf node_modules"):
        said = rejected_card(gate, agent, command=line)
        assert "An earlier part of the line changes what is there" in said
        assert not any(news in said for news in NO_LOSS), said
    gate.configure("[command]\naskAboutAllRemovals = true\n")
    assert "no uncommitted changes" in rejected_card(gate, agent, command="git status && git checkout -- .")
