"""`run`, `end` and a hosted agent's next task, with a real keeper and real hooks around a scripted client."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness import is_alive, until
from shellgate.core.control.replies import AgentList, Found
from shellgate.core.control.requests import Find, GetAgents
from shellgate.core.control.review import Comment, Comments, PutComment, SendComments
from shellgate.core.keeper import launch, protocol
from shellgate.tui.hosting import find_hosted
from window import Window

STAND_IN = Path(__file__).parents[2] / "stand_in.py"
HALF_TYPED = "something may be half typed or open on its screen"


class Host:
    def __init__(self, gate):
        self.gate = gate
        self.name = "claude"
        self.program = gate.root / "bin/claude"
        self.program.parent.mkdir()
        self.program.write_text(f"#!{sys.executable} -IS\n{STAND_IN.read_text()}")
        self.program.chmod(0o755)
        gate.env["PATH"] = f"{self.program.parent}:{Path(sys.executable).parent}:/usr/bin:/bin"
        self.git("init", "-qb", "main")
        self.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start", "--allow-empty")

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.gate.workspace, env=self.gate.env, text=True)

    def set_up(self):
        self.gate.json("setup", "claude-code", "--yes")

    def run(self, *words):
        done = self.gate.cli("run", "--json", *words)
        assert done.returncode == 0, done.stderr
        started = json.loads(done.stdout)
        self.name = started["name"]
        return started

    def start(self, *words):
        self.set_up()
        self.run("claude", *words)
        self.sees(state="done", message_waits=None)

    def refusal(self, *words):
        done = self.gate.cli(*words, input="")
        assert done.returncode in (1, 2), done.stdout
        return done.stderr

    @property
    def record(self):
        return find_hosted(self.gate.places, self.name)

    def agents(self):
        return {agent.name: agent for agent in self.gate.ask(GetAgents(), AgentList).agents}

    def sees(self, **facts):
        def is_so():
            agent = self.agents().get(self.name)
            return agent and all(getattr(agent, name) == value for name, value in facts.items())

        until(is_so, facts)

    def type(self, text):
        """As a person who attaches, types and leaves."""
        with launch.connect(self.gate.places, self.record.keeper) as keeper:
            keeper.sendall(protocol.frame(protocol.ATTACH, launch.DEFAULT_SIZE.pack()))
            keeper.sendall(protocol.frame(protocol.INPUT, text.encode()))
            keeper.recv(1 << 16)

    def tell(self, text):
        return self.gate.cli("tell", self.name, text).stdout

    def noted(self, what):
        path = self.gate.root / "stand-in.jsonl"
        lines = map(json.loads, path.read_text().splitlines() if path.exists() else ())
        return [line[what] for line in lines if what in line]

    def close(self):
        for path in self.gate.places.agents.glob("*.json"):
            if agent := find_hosted(self.gate.places, path.stem):
                launch.end(agent.places, agent.keeper)
        self.gate.cli("stop", "--all")


@pytest.fixture
def host(gate):
    with closing(Host(gate)) as host:
        yield host


def test_it_has_its_name_before_any_hook_and_keeps_it(host, gate):
    host.set_up()
    host.run("claude", "--name", "ada", "--", "--untrusted")
    until(lambda: gate.ask(Find(shell_id="agent:ada", text="Allow it?"), Found).rows)
    assert "has not told of a session" in host.tell("Fix the login")
    host.sees(state="idle", is_hosted=True, unread_messages=1)

    host.type("\r")
    host.sees(state="done", prompt="Fix the login", unread_messages=0)
    assert host.noted("ignored") == []
    gate.json("rename", "ada", "bea")
    host.name = "bea"
    host.type("/clear\r")
    until(lambda: not host.record.conversation)
    host.tell("Fix the logout")
    host.sees(state="done", prompt="Fix the logout", screen_id="agent:bea")
    assert list(host.agents()) == ["bea"]
    assert len(set(host.noted("session"))) == 2


def test_it_outlives_the_daemon_and_is_resumed_after_its_end(host, gate):
    host.start("--", "--model", "small", "--token", "hush")
    gate.kill_daemon()
    assert "claude" in host.tell("Now think")
    host.sees(state="working", unread_messages=0)
    gate.json("restart")
    assert "claude is working. Give --yes" in host.refusal("end", "claude")
    assert "is running" in host.refusal("run", "--resume", "claude", "--detach")

    assert gate.json("end", "claude", "--yes")["wasRunning"]
    host.sees(state="gone", can_resume=True, ending="gone")
    assert "hush" not in (gate.places.agents / "claude.json").read_text()
    host.tell("Go on")
    host.run("--resume", "claude")
    host.sees(state="done", prompt="Go on")
    assert host.noted("arguments")[-1] == ["--resume", host.noted("session")[0], "--model=small"]


def test_after_a_reboot_and_after_a_long_silence(host, gate):
    host.start()
    host.tell("Say hello")
    host.sees(state="done", prompt="Say hello")
    gate.json("stop")
    os.utime(gate.places.agents / "claude.json", (0, 0))
    assert [agent["isHosted"] for agent in gate.json("agents")] == [True]

    client = json.loads((gate.places.agents / "claude.json").read_text())["process"][0]
    gate.kill_daemon()
    os.kill(launch.pid_of(gate.places, host.record.keeper), signal.SIGKILL)
    until(lambda: not is_alive(client))
    host.run("--resume", "claude")
    host.sees(state="done", is_hosted=True, prompt="Say hello")
    assert host.noted("arguments")[-1] == ["--resume", host.noted("session")[0]]


def test_messages_wait_for_a_turn_a_pause_and_a_draft_and_come_once(host, gate):
    host.start()
    host.type("think\r")
    host.sees(state="working")
    host.type("half")
    assert "Now it is working." in host.tell("/first one")
    host.tell("Second, @notes")
    (gate.workspace / "go").touch()
    host.sees(state="done", message_waits=HALF_TYPED)
    gate.json("pause", "claude")
    host.type("\x15")
    host.sees(message_waits="it is paused", unread_messages=2)
    gate.json("resume", "claude")
    host.sees(state="done", unread_messages=0)
    assert host.noted("prompt") == ["think", "Message from the person: /first one\n\nSecond, \\@notes (end)"]
    assert host.noted("notes") == ["", ""]


def test_review_comments_and_a_late_approval_start_a_turn(host, gate):
    gate.configure("[timeouts]\napprovalTtlSeconds = 1\n")
    host.start()
    gate.ask(PutComment(name="claude", comment=Comment(path="cart.py", text="Name it better")), Comments)
    gate.ask(SendComments(name="claude"), Comments)
    host.sees(state="done", unread_messages=0)
    assert host.noted("prompt")[0].endswith("cart.py\nName it better")

    host.type("risk\r")
    host.sees(state="done", expired_cards=1)
    (card,) = gate.json("pending", "--expired")
    gate.json("approve", "--late", card["callId"])
    host.sees(state="done", unread_messages=0)
    assert "has now allowed `chmod -R u+w .`" in host.noted("prompt")[-1]


def test_enter_never_reaches_a_dialog(host, gate):
    host.start()
    gate.past_the_policy(f"{gate.home}/clients/claude-code/shellgate hook --client claude-code")
    host.type("ask and forge\r")
    host.sees(state="done", prompt="ask and forge")
    assert "has not said that it awaits a prompt" in host.tell("Fix the login")
    assert host.noted("allowed") == []
    host.type("\r")
    host.sees(state="done", prompt="Fix the login")

    host.type("ask afterwards\r")
    host.sees(state="done", prompt="ask afterwards")
    host.tell("Fix the logout")
    host.sees(message_waits="its screen did not take the text", unread_messages=1)
    assert host.noted("allowed") == [True]
    host.type("\r")
    host.sees(state="done", prompt="Fix the logout", unread_messages=0)


def test_what_the_client_starts_cannot_host_end_or_control(host, gate):
    host.start()
    host.type("sh shellgate run claude --detach; shellgate end claude --yes; shellgate pending\r")
    (said,) = until(lambda: host.noted("said"))
    assert said.count("cannot start or end agents") == 2
    assert "cannot control shellgate" in said
    agent = gate.agent()
    assert agent.send("agent:claude", "Hello").is_error
    assert agent.read("agent:claude").is_error
    assert agent.call("close_shell", shellId="agent:claude").is_error
    assert host.record.is_running


def test_a_worktree_is_made_reused_and_kept(host, gate):
    host.set_up()
    folder = str(gate.root / "project-fix-login")
    assert host.run("claude", "--worktree", "fix/login")["workspace"] == folder
    assert host.run("claude", "--worktree", "fix/login")["name"] == "claude-2"
    until(lambda: host.noted("folder") == [folder, folder])
    until(lambda: [(one["state"], one["branch"]) for one in gate.json("agents")] == [("done", "fix/login")] * 2)
    gate.json("end", "claude")
    assert folder in host.git("worktree", "list")


def test_a_refusal_leaves_nothing_behind(host, gate):
    run = ("run", "claude", "--detach", "--worktree")
    assert "Run `shellgate setup claude-code` first" in host.refusal(*run, "fix")
    host.start()
    assert "Codex is not installed" in host.refusal("run", "codex", "--detach", "--worktree", "fix")
    assert "The name claude is taken" in host.refusal(*run, "fix", "--name", "claude")
    assert "A name is up to" in host.refusal(*run, "fix", "--name", "../x")
    assert "cannot be the name of a branch" in host.refusal(*run, "a..b")
    assert "cannot be checked out" in host.refusal(*run, "main/below")
    assert "needs a terminal" in host.refusal("run", "claude", "--worktree", "fix")
    assert "There is no agent" in host.refusal("run", "--resume", "nobody", "--detach")
    host.program.write_text("#!/no/such/interpreter\n")
    assert "claude" in host.refusal(*run, "fix")

    assert host.git("branch", "--format=%(refname:short)") == "main\n"
    assert list(gate.root.glob("project-*")) == []
    assert [path.name for path in gate.places.agents.iterdir()] == ["claude.json"]
    assert gate.places.control_sockets() == [gate.places.control_socket]


def test_it_offers_setup_and_attaches(host, gate):
    with closing(Window(gate, "run", "claude")) as window:
        window.see("is not behind the gate yet", "Make these changes? [y/N]")
        window.type("y\r")
        window.see("❯")
        window.type("think\r")
        host.sees(state="working")
    with closing(Window(gate, "end", "claude")) as window:
        window.see("claude is working. End it? [y/N]")
        window.type("y\r")
        window.see("claude has ended.")


def test_a_client_that_fails_at_once_is_an_error_with_its_words(gate, host):
    host.set_up()
    host.program.write_text("#!/bin/sh\necho 'Unknown option'; exit 3\n")
    said = host.refusal("run", "claude", "--detach", "--name", "ada", "--worktree", "dead")
    assert "with code 3. It said: Unknown option" in said
    assert (host.git("branch", "--list", "dead"), find_hosted(gate.places, "ada")) == ("", None)
    assert "is a shell's" in host.refusal("run", "claude", "--detach", "--name", "shell-1")

    with closing(Window(gate, "run", "claude")) as window:
        window.see("Unknown option", "claude has exited with an error")
