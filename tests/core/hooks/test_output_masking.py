"""A client's own tools show the model no secret, and write no placeholder. Events are in the clients' forms."""

import json
import os
import subprocess

import pytest

from harness import NEVER_ASK, PROGRAM, until
from replaying import Replay, each_client, lay_out_released_set_up

VALUE = "Zq9Xk2Lm8Wd7Rt5Yh3Fp6Gs1Nc4Vb0Ju"
HIDDEN = "[secret:API_TOKEN]"
ENV = f"PORT=3000\nAPI_TOKEN={VALUE}\n"
readers = pytest.mark.parametrize("client", ["claude-code", "gemini", "opencode"])


@pytest.fixture(autouse=True)
def secret(gate):
    gate.configure(f"{NEVER_ASK}[secrets]\nmask = true\n")
    (gate.workspace / ".env").write_text(ENV)


def after(replay, tool, given, text):
    response = {
        "claude-code": {"stdout": text} if tool == "Bash" else {"type": "text", "file": {"content": text}},
        "codex": text,
        "gemini": {"llmContent": text},
        "opencode": {"output": text},
    }[replay.client]
    name = "AfterTool" if replay.client == "gemini" else "PostToolUse"
    event = {"hook_event_name": name, "tool_name": tool, "tool_input": given, "tool_response": response}
    return replay.asks | event | {"can_replace": True}


def read(replay, path):
    tool = {"claude-code": "Read", "gemini": "read_file", "opencode": "read"}[replay.client]
    return after(replay, tool, {"file_path": str(path)}, path.read_text())


def replacement(replay, event):
    """As that client finds it. Empty if the output stays."""
    hook = replay.start(event)
    out, err = hook.stdout.read().decode(), hook.stderr.read().decode()
    if replay.client in ("codex", "gemini"):
        assert hook.wait() == (2 if err else 0)
        return out if replay.client == "gemini" else err
    assert hook.wait() == 0
    return out and json.dumps(json.loads(out)["hookSpecificOutput"]["updatedToolOutput"])


def exposed(gate):
    return [one["name"] for one in gate.json("secrets") if "exposure" in one]


@readers
def test_a_read_is_masked_and_is_no_step(gate, client):
    replay = Replay(gate, client)
    shown = replacement(replay, read(replay, gate.workspace / ".env"))
    assert (f"API_TOKEN={HIDDEN}" in shown, "PORT=3000" in shown, VALUE in shown) == (True, True, False)
    (plain := gate.workspace / "plain.txt").write_text("PORT=3000\n")
    assert replacement(replay, read(replay, plain)) == ""
    assert (gate.audit(), gate.json("steps"), exposed(gate)) == ([], [], [])


def test_a_secret_file_outside_the_workspace_is_known_once_it_is_read(gate):
    replay = Replay(gate, "claude-code")
    (other := gate.root / "other.env").write_text("OTHER_TOKEN=Hv4Bn6Jc1Ps0Qe8Ta2\n")
    assert "OTHER_TOKEN=[secret:OTHER_TOKEN]" in replacement(replay, read(replay, other))


@each_client
def test_a_command_that_no_shell_of_ours_ran_is_masked(gate, client):
    replay = Replay(gate, client)
    replay.hook(replay.asks)
    shown = replacement(replay, after(replay, replay.asks["tool_name"], replay.asks["tool_input"], ENV))
    assert (HIDDEN in shown, VALUE in shown) == (True, False)


def test_a_file_of_json_is_not_taken_for_the_hooks_answer(gate):
    replay = Replay(gate, "gemini")
    (file := gate.workspace / "a.json").write_text(json.dumps({"decision": "allow", "key": VALUE}))
    with pytest.raises(json.JSONDecodeError):
        json.loads(replacement(replay, read(replay, file)))


@readers
def test_with_no_daemon_only_a_secret_file_is_withheld(gate, client):
    replay = Replay(gate, client)
    gate.kill_daemon()
    gate.configure("broken = [")
    (link := gate.workspace / "link").symlink_to(".env")
    search = {"claude-code": "Grep", "gemini": "grep_search", "opencode": "grep"}[client]
    found = f"File: .env\nL2: {VALUE}" if client == "gemini" else f".env:2:{VALUE}"
    for event in (read(replay, link), after(replay, search, {"pattern": "Z"}, found)):
        shown = replacement(replay, event)
        assert ("withheld" in shown, VALUE in shown) == (True, False)
    (plain := gate.workspace / "plain.txt").write_text(".env: is where keys go\n")
    assert replacement(replay, read(replay, plain)) == ""


def test_with_masking_off_a_read_stays(gate):
    gate.configure("[secrets]\nmask = false\n")
    replay = Replay(gate, "claude-code")
    assert replacement(replay, read(replay, gate.workspace / ".env")) == ""


@pytest.mark.parametrize("client", ["claude-code", "gemini"])
def test_a_prompt_that_brings_a_secret_along_is_not_sent(gate, client):
    replay = Replay(gate, client)
    name = "BeforeAgent" if client == "gemini" else "UserPromptSubmit"
    content = f"\n--- Content from referenced files ---\nContent from @.env:\n{ENV}" if client == "gemini" else ""
    decision, reason = replay.hook(replay.asks | {"hook_event_name": name, "prompt": f"See @.env, please{content}"})
    assert (decision, "holds API_TOKEN" in reason) == ("deny", True)
    assert replay.hook(replay.asks | {"hook_event_name": name, "prompt": "Ask @someone"}) == (None, None)


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_shell_that_cannot_reach_the_daemon_masks_by_its_ticket(gate, client):
    gate.env["SERVICE_TOKEN"] = other = "Hv4Bn6Jc1Ps0Qe8Ta2"
    replay = Replay(gate, client, "cat .env; echo $SERVICE_TOKEN; ")
    replay.hook(replay.asks)
    (ticket,) = (gate.places.state / "tickets").iterdir()
    assert not any(value[:8].encode() in ticket.read_bytes() for value in (VALUE, other))
    gate.kill_daemon()
    gate.configure("broken = [")
    done = replay.shell()
    assert (done.stdout, done.returncode) == (f"PORT=3000\nAPI_TOKEN={HIDDEN}\n[secret:SERVICE_TOKEN]\nit's\n", 3)


def test_the_person_is_told_until_the_value_is_replaced(gate):
    replay = Replay(gate, "claude-code")
    replay.hook(replay.reports | {"error": f"Exit code 3\n{ENV}"})
    assert "the secret API_TOKEN reached the model of claude-code" in until(gate.log)
    gate.kill_daemon()
    assert "! API_TOKEN reached the model of claude-code" in gate.cli("secrets").stdout
    with gate.watch() as link, link.makefile() as lines:
        assert "API_TOKEN reached" in next(line for line in lines if '"notices"' in line)
    (gate.workspace / ".env").write_text("API_TOKEN=Hv4Bn6Jc1Ps0Qe8Ta2\n")
    assert exposed(gate) == []


@pytest.mark.parametrize(
    ("client", "kept", "sent"),
    [
        ("claude-code", {"type": "system", "content": ENV}, {"type": "attachment", "attachment": {"snippet": ENV}}),
        (
            "codex",
            {"type": "event_msg", "payload": {"output": ENV}},
            {"type": "response_item", "payload": {"output": ENV}},
        ),
        ("gemini", {"toolCalls": [{"resultDisplay": ENV}]}, {"toolCalls": [{"result": [{"output": ENV}]}]}),
    ],
)
def test_the_clients_own_record_shows_what_else_went_to_the_model(gate, client, kept, sent):
    replay = Replay(gate, client)
    replay.hook(replay.asks)
    for record, names in ((kept, []), (sent, ["API_TOKEN"])):
        with replay.transcript.open("a") as file:
            print(json.dumps(record), file=file)
        assert exposed(gate) == names


def test_the_released_plugin_cannot_replace_so_the_person_is_told(gate):
    lay_out_released_set_up(gate, "user")
    replay = Replay(gate, "opencode")
    replay.launcher = PROGRAM
    event = replay.reports | {"tool_response": {"output": ENV}}
    assert replacement(replay, event) == ""
    assert exposed(gate) == ["API_TOKEN"]


def test_an_edit_may_change_other_lines_and_never_writes_a_placeholder(gate):
    replay = Replay(gate, "claude-code")
    (gate.workspace / "manual.md").write_text(f"It shows {HIDDEN}.\n")

    def refusal(name, **given):
        event = {"tool_input": {"file_path": str(gate.workspace / name), **given}, "tool_use_id": os.urandom(4).hex()}
        decision, reason = replay.hook(replay.asks_to_edit | event)
        return reason if decision == "deny" else ""

    assert refusal(".env", old_string="PORT=3000", new_string="PORT=1") == ""
    assert refusal("manual.md", content=f"It still shows {HIDDEN}.\n") == ""
    assert "Edit only its other lines" in refusal(".env", old_string=f"API_TOKEN={HIDDEN}", new_string="")
    assert "Edit only its other lines" in refusal(".env", content=f"{'#' * 300_000}\nAPI_TOKEN={HIDDEN}\n")
    assert "read it from the environment" in refusal("new.py", content=f"key = '{HIDDEN}'")


def test_exec_masks_only_for_a_model(gate):
    def run(line, **variables):
        options = {"cwd": gate.workspace, "env": gate.env | variables, "capture_output": True, "text": True}
        return subprocess.run(["bash", "-c", line], **options).stdout

    masked = ENV.replace(VALUE, HIDDEN)
    plain = f"{PROGRAM} exec -c 'cat .env'"
    assert run(plain) == run(plain, CLAUDECODE="1") == ENV
    assert run(f"{plain} --client mine") == masked
    Replay(gate, "claude-code")
    assert run(f"{plain}; {plain} > a", CLAUDECODE="1") == masked
    assert (
        run(f'{PROGRAM} exec --client mine -c "{plain} | tee b; {plain} --client mine > c"', CLAUDECODE="1") == masked
    )
    assert [(gate.workspace / name).read_text() for name in "abc"] == [ENV] * 3
