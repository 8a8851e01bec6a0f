import json
import signal
import subprocess

import pytest

from harness import PATIENCE, Gate

SHELL, PIPES = "execute_shell_command_code", "execute_command"
EARLY = "[timeouts]\nreplyWithinMs = 100\nshellMs = 100\n"
HELD = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    gate = Gate(tmp_path_factory.mktemp("waits"))
    yield gate
    gate.close()


@pytest.fixture
def early(daemon):
    """A daemon that answers every call long before its end."""
    daemon.configure(EARLY)
    daemon.pending()  # which has it read the settings
    (daemon.workspace / "go").unlink(missing_ok=True)
    return daemon


def begin(gate, tool, /, **arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return gate.spawn("call", "--wait", "--json", tool, json.dumps(arguments), **pipes)


def asked(process):
    """The id of the call, once the daemon has answered that it waits for approval."""
    notice = process.stderr.readline()
    assert "waits for approval" in notice
    return notice.split()[1]


def end(process):
    printed, _ = process.communicate(timeout=PATIENCE)
    return process.returncode, json.loads(printed)["structuredContent"]


@pytest.mark.parametrize(("tool", "field"), [(SHELL, "output"), (PIPES, "stdout")])
def test_it_waits_through_approval_and_running_and_gives_the_code(early, tool, field):
    process = begin(early, tool, command=f"chmod -R u+w .; {HELD}; echo done; (exit 7)")
    call = asked(process)
    early.json("approve", call)
    assert json.loads(early.cli("call", "wait_for_call", json.dumps({"callId": call}), "--json").stdout)
    assert process.poll() is None
    (early.workspace / "go").touch()
    code, fields = end(process)
    assert (code, fields["status"], fields[field], fields["callId"]) == (7, "completed", "done\n", call)


@pytest.mark.parametrize(("tool", "plain"), [(SHELL, 0), (PIPES, 1)])
def test_only_the_flag_passes_the_code_on(early, tool, plain):
    early.configure("")
    early.pending()
    words = ("call", tool, '{"command": "(exit 7)"}')
    assert (early.cli(*words).returncode, early.cli(*words, "--wait").returncode) == (plain, 7)


def test_a_call_that_never_runs_gives_1(early):
    rejected = begin(early, SHELL, command="chmod -R u+w .")
    early.json("reject", asked(rejected))
    ends = [end(rejected)]
    early.configure(f'{EARLY}approvalTtlSeconds = 1\n[command]\ndenyRules = ["forbidden"]')
    ends += [end(begin(early, SHELL, command=command)) for command in ("chmod -R u+w .", "echo forbidden")]
    assert [(code, fields["status"]) for code, fields in ends] == [(1, "rejected"), (1, "expired"), (1, "blocked")]


def test_a_stopped_command_is_no_success_whatever_its_code(early):
    code, fields = end(begin(early, PIPES, command=f"trap 'exit 0' TERM; {HELD}", timeout=300))
    assert (code != 0, fields["status"]) == (True, "stopped")


def test_a_prompt_is_named_and_waited_out(early):
    process = begin(early, SHELL, command="read code; (exit $code)", shellId="asks")
    assert "asks waits for input" in process.stderr.readline()
    end(begin(early, "send_input_to_shell", shellId="asks", input="4"))
    assert end(process)[0] == 4


@pytest.mark.parametrize(("tool", "more"), [(SHELL, {"background": True}), ("run_in_terminal", {})])
def test_what_is_meant_to_go_on_is_awaited_until_it_starts(early, tool, more):
    process = begin(early, tool, command="chmod -R u+w .; sleep 1000", **more)
    early.json("approve", asked(process))
    code, fields = end(process)
    assert (code, fields["status"]) == (0, "running")
    code, read = end(begin(early, "terminal_session", action="read", session_id=fields["shellId"], wait_ms=300))
    assert (code, read["status"], "lines" in read) == (0, "running", True)


def test_a_file_tool_is_awaited_through_approval(early):
    process = begin(early, "write_file", path=".mcp.json", content="{}")
    early.json("approve", asked(process))
    assert (end(process)[0], (early.workspace / ".mcp.json").read_text()) == (0, "{}")


def test_a_disabled_wait_is_not_taken_for_the_calls_end(early):
    early.configure(f'{EARLY}[tools]\ndisabled = ["wait_for_call"]')
    process = begin(early, SHELL, command="sleep 1000", shellId="long")
    printed, said = process.communicate(timeout=PATIENCE)
    assert (process.returncode, printed, "Cannot wait for call-" in said, "disabled" in said) == (1, "", True, True)


def test_ctrl_c_tells_how_to_wait_again(early):
    process = begin(early, SHELL, command="chmod -R u+w .; (exit 5)")
    call = asked(process)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, f"""wait_for_call '{{"callId": "{call}"}}'""" in said) == (130, True)
    early.json("approve", call)
    assert end(begin(early, "wait_for_call", callId=call))[0] == 5


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_daemons_end_ends_the_wait(gate, number):
    gate.configure(EARLY)
    process = begin(gate, SHELL, command="chmod -R u+w .")
    asked(process)
    gate.kill_daemon(number)
    said = "".join(process.communicate(timeout=PATIENCE))
    assert (process.returncode, "daemon" in said, "Traceback" in said) == (1, True, False), said
