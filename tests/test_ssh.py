"""Another machine: a real sshd on loopback, with keys and settings of its own."""

import shlex
import socket
import subprocess

import psutil
import pytest

from harness import PROGRAM, Agent, until
from window import ENTER, Window

SSHD = "/usr/sbin/sshd"
# sshd gets mounts of its own, so that the machine needs no setting up. As root it insists on /run/sshd. As anyone
# else it cannot hand a PTY to the group `tty`, so it has PTYs of its own and no such group.
OWN_MOUNTS = ["bwrap", "--dev-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run", "--dir", "/run/sshd"]


class Remote:
    """Stands in for a `Gate` at the far end of ssh."""

    def __init__(self, gate):
        self._gate, self.folder = gate, gate.root / "ssh"
        self.folder.mkdir()
        for name in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._write(
            "sshd_config",
            ListenAddress=f"127.0.0.1:{port}",
            HostKey=self.folder / "host",
            AuthorizedKeysFile=self.folder / "user.pub",
            AuthenticationMethods="publickey",
            StrictModes="no",
            PermitUserRC="no",
            PidFile="none",
            SetEnv=" ".join(f'"{name}={gate.env[name]}"' for name in ("HOME", "SHELLGATE_HOME", "SHELL", "LANG")),
        )
        self._write(
            "ssh_config",
            HostName="127.0.0.1",
            Port=port,
            IdentityFile=self.folder / "user",
            IdentityAgent="none",
            UserKnownHostsFile=self.folder / "known_hosts",
            BatchMode="yes",
        )
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(self.folder / 'host.pub').read_text()}")
        self.ssh = ["ssh", "-F", str(self.folder / "ssh_config")]
        self._links = []
        log = self.folder / "log"
        log.touch()
        self._write("group")
        mounts = [*OWN_MOUNTS, "--ro-bind", self.folder / "group", "/etc/group", "--die-with-parent"]
        command = [*mounts, SSHD, "-D", "-f", self.folder / "sshd_config", "-E", log]
        self._server = subprocess.Popen(command, env=gate.env)
        until(lambda: "listening" in log.read_text() or self._server.poll() is not None, "sshd")
        assert self._server.poll() is None, log.read_text()

    def agent(self):
        return Agent(self, "far", ["--workspace", str(self._gate.workspace)], handshake=True)

    def relay(self, *options, cwd=None):
        command = [*self.ssh, "host", shlex.join([PROGRAM, "mcp", *options])]
        self._links.append(subprocess.Popen(command, env=self._gate.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return self._links[-1]

    def window(self):
        script = f'exec {shlex.join(self.ssh)} -t host "$@"'
        return Window(self._gate, "--workspace", str(self._gate.workspace), script=script)

    def clients(self):
        """The programs that ssh has started at the far end."""
        processes = psutil.process_iter(["cmdline"])
        return [each for each in processes if {PROGRAM, str(self._gate.workspace)} <= {*(each.info["cmdline"] or ())}]

    def close(self):
        for process in (*self._links, self._server):
            process.kill()
            process.wait()

    def _write(self, name, **settings):
        (self.folder / name).write_text("".join(f"{key} {value}\n" for key, value in settings.items()))


@pytest.fixture
def remote(gate):
    remote = Remote(gate)
    yield remote
    remote.close()


def test_an_agent_works_over_ssh_and_its_end_stops_no_daemon(gate, remote):
    agent = remote.agent()
    assert agent.run('pwd; echo "水 $HOME"').out == f"{gate.workspace}\n水 {gate.user_home}"
    asked = agent.run("read -r name; echo hello $name")
    assert asked["status"] == "waiting-for-input"
    assert agent.send(asked["shellId"], "there").out.endswith("hello there")
    agent.close()  # it would hang if the daemon held on to the link
    assert (agent.process.returncode, gate.json("status")["running"]) == (0, True)


def test_a_dropped_link_loses_no_shell_and_no_command(gate, remote):
    agent = remote.agent()
    early = agent.run("k=kept; until [ -e go ]; do sleep 0.02; done; echo finished", shellId="work", timeoutMs=50)
    assert remote.clients()
    agent.process.kill()
    until(lambda: not remote.clients(), "the far end to notice")
    again = remote.agent()
    assert again.shells()["work"]["status"] == "busy"
    (gate.workspace / "go").touch()
    assert again.call("wait_for_call", callId=early["callId"]).out == "finished"
    assert again.run("echo $k", shellId="work").out == "kept"


def test_a_person_approves_and_takes_over_and_a_dropped_link_gives_the_shell_back(gate, remote, request):
    (gate.workspace / "build").mkdir()
    screen = remote.window()  # this starts the daemon, in a session that is about to be hung up
    request.addfinalizer(screen.close)
    screen.see("Shells", "Approvals")
    agent = remote.agent()
    call = agent.begin("execute_shell_command_code", command="k=kept; rm -rf build", shellId="work")
    screen.see("removes")
    screen.type_alone("a")
    assert agent.finish(call)["exitCode"] == 0

    agent.run("while read -r line; do echo got $line; done", shellId="work")
    screen.type("1")
    screen.type_alone(ENTER)
    until(lambda: agent.shells()["work"]["takenOver"])
    screen.type(f"this{ENTER}")
    screen.see("got this")
    screen.child.kill(9)
    until(lambda: not agent.shells()["work"]["takenOver"], "the shell to be given back")
    assert agent.send("work", keys=["ctrl+d"])["exitCode"] == 0
    assert agent.run("echo $k", shellId="work").out == "kept"
    agent.close()
    until(lambda: not remote.clients(), "the dashboard to end")
