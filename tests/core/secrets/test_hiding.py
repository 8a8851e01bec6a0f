"""No known value reaches a model or a record, and no placeholder takes a value's place."""

import json
from pathlib import Path

import pytest

from harness import NEVER_ASK, Gate, until
from mounting import OLD, stdio
from shellgate.core.control.requests import Decide

VALUE, OTHER = "Zq9Xk2Lm8Wd7Rt5Yh3Fp6Gs1Nc4Vb0Ju", "Hv4Bn6Jc1Ps0Qe8Ta2"
HIDDEN = "[secret:API_TOKEN]"
ENV = f"PORT=3000\r\nAPI_TOKEN={VALUE}\r\nSTAGE=development\r\n"
MASKING = NEVER_ASK  # it is on by default
LOAD = "v=$(sed -n 's/API_TOKEN=//p' .env | tr -d '\\r'); "


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    gate = Gate(tmp_path_factory.mktemp("secrets"), MASKING)
    yield gate
    gate.close()


@pytest.fixture
def gate(daemon):
    (daemon.workspace / ".env").write_bytes(ENV.encode())
    return daemon


@pytest.fixture
def agent(gate):
    agent = gate.agent()
    yield agent
    for shell in agent.shells():
        agent.call("close_shell", shellId=shell)
    agent.close()


def leaks(answer, value=VALUE):
    text = json.dumps([answer, answer.content])
    if file := answer.get("outputFile"):
        text += Path(file).read_text()
    return any(value[at : at + 16] in text for at in range(len(value) - 15))


@pytest.mark.parametrize(
    "command",
    [
        "echo $v",
        "printf %s ${v:0:2}; sleep 0.1; printf %s ${v:2:12}; sleep 0.1; echo ${v:14}",
        r"printf '%s\033[31m%s\033[m\n' ${v:0:9} ${v:9}",
        "echo $v | base64",
    ],
)
def test_in_a_shell_on_pipes_and_behind_exec(gate, agent, command):
    assert agent.run(LOAD + command).out == HIDDEN
    assert HIDDEN in agent.call("execute_command", command=LOAD + command)["stdout"]
    behind = gate.cli("exec", "--client", "mine", "-c", LOAD + command).stdout
    assert HIDDEN in behind and VALUE[8:] not in behind


def test_in_files_searches_screens_and_cut_output(gate, agent):
    assert agent.call("read_file", path=".env")["content"] == ENV.replace(VALUE, HIDDEN)
    (gate.workspace / "long").write_text(f"needle{'.' * 270}{VALUE}\n{'.' * 19_980}{VALUE}")
    answers = [
        agent.call("search_code", query="needle"),
        agent.call("read_file", path="long", start_line=2),
        agent.call("apply_diff", filePath=".env", diffs=[{"search": "API_TOKEN=other\nSTAGE=x", "replace": ""}]),
        agent.run(LOAD + "yes $v | head -40000", maxChars=101),
        agent.run(r"printf '\033[?1049h'; cat .env; read"),
    ]
    assert [(leaks(answer), HIDDEN in answer.text) for answer in answers] == [(False, True)] * 5


def test_commands_get_the_value_and_code_is_untouched(agent):
    assert (
        agent.run(LOAD + "echo ${#v} 'Client(token=token)' 3000 development").out
        == "32 Client(token=token) 3000 development"
    )


def test_a_prompt_that_ends_like_a_secrets_start_is_shown(agent):
    asking = agent.run(f"read -p 'Type {VALUE[:3]}' word; echo got $word")
    assert (asking["status"], asking["output"]) == ("waiting-for-input", f"Type {VALUE[:3]}")
    assert agent.send(asking["shellId"], "no")["output"] == "no\ngot no\n"


def test_the_set_follows_files_and_exports(gate, agent):
    (gate.workspace / "apps/web").mkdir(parents=True)
    (gate.workspace / "apps/web/.env.local").write_text(f"WEB_SECRET={OTHER}\n")
    assert agent.run("cat apps/web/.env.local").out == "WEB_SECRET=[secret:WEB_SECRET]"
    made = agent.run("export NEW_KEY=k9$(echo Lp3Dw7 | rev)x1Mm5Aa8; echo $NEW_KEY", silenceOutput=True)
    assert Path(made["outputFile"]).read_text() == "[secret:NEW_KEY]\n"
    listed = gate.json("secrets")
    assert {"name": "API_TOKEN", "source": ".env"} in listed and VALUE not in json.dumps(listed)
    (gate.workspace / "apps/web/.env.local").unlink()
    assert "WEB_SECRET" not in [one["name"] for one in gate.json("secrets")]


def test_a_clients_environment_and_the_records(gate):
    gate.env["MY_API_KEY"] = (own := "Uu7Ii3Oo9Pp1Aa5Ss2")
    agent = gate.agent()
    del gate.env["MY_API_KEY"]
    result = agent.run(f"echo $MY_API_KEY {VALUE}")
    assert result.out == f"[secret:MY_API_KEY] {HIDDEN}"
    records = gate.log() + json.dumps([gate.audit(), gate.json("show", result["callId"])])
    assert (VALUE in records, own in records, HIDDEN in records) == (False, False, True)


def test_an_edit_puts_the_value_back_only_where_it_was(gate, agent):
    file = gate.workspace / ".env"
    agent.call("write_file", path=".env", content=agent.call("read_file", path=".env")["content"].replace("3000", "1"))
    agent.call(
        "apply_diff", filePath=".env", diffs=[{"search": f"API_TOKEN={HIDDEN}", "replace": f"# a\nAPI_TOKEN={HIDDEN}"}]
    )
    assert file.read_bytes() == ENV.replace("3000\r\n", "1\r\n# a\r\n").encode()
    for refused in (agent.call("write_file", path="copy", content=HIDDEN), agent.run(f"echo {HIDDEN} > .env")):
        assert (refused["status"], "$API_TOKEN" in refused.text) == ("failed", True)
    assert gate.cli("exec", "-c", f"echo {HIDDEN} > .env").returncode == 126
    assert VALUE in file.read_text() and not (gate.workspace / "copy").exists()
    assert agent.call("write_file", path="notes", content="[secret:UNKNOWN]")["status"] == "completed"


def test_a_value_that_has_moved_stays_hidden_and_is_not_overwritten(gate, agent):
    agent.run("mv .env old.txt")
    assert HIDDEN in agent.run("cat old.txt").out
    assert agent.call("write_file", path=".env", content=f"API_TOKEN={HIDDEN.lower()}")["status"] == "failed"


def test_a_key_of_several_lines_survives_an_edit(gate, agent):
    text = f'A=1\nSIGNING_KEY="-----BEGIN KEY-----\n{VALUE[::-1]}\n{OTHER[::-1]}\n-----END KEY-----"\n'
    (file := gate.workspace / ".env.keys").write_text(text)
    read = agent.call("read_file", path=file.name)["content"]
    assert "[secret:SIGNING_KEY.2]\n[secret:SIGNING_KEY.3]" in read
    agent.call("write_file", path=file.name, content=read.replace("A=1", "A=2"))
    assert file.read_text() == text.replace("A=1", "A=2")


@pytest.mark.parametrize("profile", ["bash", "zsh", "sh"])
def test_an_agent_asks_for_one(gate, agent, profile):
    shell, typed = agent.run("true", profile=profile)["shellId"], f"it's {profile}-Kk4Jj8Hh2Gg6"
    call = agent.begin("request_secret", name="DEPLOY", reason="to ship", shellId=shell)
    card = gate.card()["callId"]
    assert gate.cli("approve", card, input="").returncode == 1
    gate.ask(Decide(call_id=card, approve=True, by="test", secret=typed))
    assert agent.finish(call)["value"] == "[secret:DEPLOY]"
    for _ in range(2):
        assert agent.run("printenv DEPLOY; echo ${#DEPLOY}", shellId=shell).out == f"[secret:DEPLOY]\n{len(typed)}"
        agent.run("exit", shellId=shell)
    assert not [path for path in gate.home.rglob("*") if path.is_file() and b"Kk4Jj8" in path.read_bytes()]


def test_a_mounted_servers_answer(gate, agent):
    gate.configure(MASKING + stdio("toy", OLD))
    answer = agent.call("toy__say", result={"content": [{"type": "text", "text": VALUE}]})
    gate.configure(MASKING)
    assert (HIDDEN in answer.text, leaks(answer)) == (True, False)


def test_a_persons_own_off_stays_in_force(tmp_path):
    gate = Gate(tmp_path, f"{NEVER_ASK}[secrets]\nmask = false\n")
    (gate.workspace / ".env").write_text(ENV)
    try:
        assert VALUE in until(lambda: gate.agent().run("cat .env").out)
    finally:
        gate.close()
