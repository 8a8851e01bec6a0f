"""`setup`, `uninstall` and `doctor`, on files as people have them."""

import json
import subprocess
import tomllib

import pytest

from replaying import lay_out_released_set_up
from shellgate.core.adapters import NAMES

THEIRS = {
    ".claude.json": '{"numStartups": 3}\n',
    ".claude/settings.json": '\ufeff{\r\n  // mine\r\n  "permissions": {"allow": ["Read"],},\r\n  "env": {}\r\n}\r\n',
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[shell_environment_policy]\ninherit = "all"\n',
    ".gemini/settings.json": '{\n\t"hooks": {"BeforeTool": [{"hooks": [{"command": "mine"}]}]}\n}',
    ".gemini/.env": "GEMINI_API_KEY=made-up",
    ".config/opencode/opencode.jsonc": '{\n  "plugin": ["mine"] // kept\n}\n',
}
TIGHT = '[sandbox]\nmode = "workspace-write"\nnetwork = false\n'


def put(gate, files):
    for name, text in files.items():
        (gate.user_home / name).parent.mkdir(parents=True, exist_ok=True)
        (gate.user_home / name).write_bytes(text.encode())


def read(gate, name):
    return (tomllib.loads if name.endswith(".toml") else json.loads)((gate.user_home / name).read_text())


def everything(gate):
    paths = (path for folder in (gate.user_home, gate.workspace) for path in folder.rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def checks(gate):
    return {check["name"]: check for check in json.loads(gate.cli("doctor", "--json").stdout)["checks"]}


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["new", "theirs"])
@pytest.mark.parametrize("scope", [[], ["--project"]])
def test_uninstall_gives_back_every_byte(gate, files, scope):
    put(gate, files)
    gate.configure(TIGHT)
    before = everything(gate)
    assert "made-up" not in gate.cli("setup", *NAMES, *scope, "--dry-run").stdout
    assert everything(gate) == before
    changed = gate.json("setup", *NAMES, *scope, "--yes")["changed"]
    inside = (
        (str(gate.workspace), str(gate.user_home / ".claude.json"), str(gate.user_home / ".config/opencode/.npmrc"))
        if scope
        else str(gate.user_home)
    )
    assert all(one["path"].startswith(inside) for one in changed)
    assert len(changed) >= 6
    assert gate.json("setup", *NAMES, *scope)["changed"] == []
    gate.json("uninstall", "codex")
    gate.json("uninstall")
    assert everything(gate) == before


def test_it_finds_clients_and_asks_once(gate):
    gate.env["PATH"] = str(gate.root)
    assert "None of" in gate.cli("setup").stderr
    put(gate, {".codex/config.toml": "", ".gemini/settings.json": "{}"})
    before = everything(gate)
    assert [gate.cli("setup", input=answer).returncode for answer in ("", "n\n")] == [1, 1]
    assert everything(gate) == before
    done = gate.cli("setup", input="y\n")
    assert (done.stderr.count("[y/N]"), "trust shellgate's hooks" in done.stdout, "Claude" in done.stdout) == (
        1,
        True,
        False,
    )
    assert read(gate, ".codex/config.toml")["mcp_servers"]["shellgate"]["args"][:3] == ["mcp", "--tools", "terminal"]


def test_their_own_settings_stay(gate):
    claude = {"env": {"CLAUDE_CODE_SHELL_PREFIX": "/mine"}, "permissions": {"allow": ["mcp__shellgate__*"]}}
    gemini = {"mcpServers": {"shellgate": {"command": "old", "args": ["mcp", "--max-chars", "9"], "trust": False}}}
    files = {
        ".claude/settings.json": claude,
        ".gemini/settings.json": gemini,
        ".config/opencode/opencode.json": {"shell": "fish"},
    }
    put(gate, {name: json.dumps(content) for name, content in files.items()} | {".env": "KEY=1"})
    gate.json("setup", *NAMES, "--yes")
    assert claude.items() <= read(gate, ".claude/settings.json").items()
    assert read(gate, ".config/opencode/opencode.json")["shell"] == "fish"
    entry = read(gate, ".gemini/settings.json")["mcpServers"]["shellgate"]
    assert (entry["args"], entry["trust"]) == (["mcp", "--max-chars", "9"], False)
    assert not (gate.user_home / ".gemini/.env").exists()  # which would hide theirs
    gate.json("uninstall")
    assert read(gate, ".claude/settings.json") == claude


@pytest.mark.parametrize(
    ("ours", "theirs", "is_off"),
    [
        ("", "", False),
        ('[sandbox]\nmode = "workspace-write"\n', "", False),
        (TIGHT, "", True),
        (TIGHT, 'sandbox_mode = "read-only"\n', False),
        ("", 'sandbox_mode = "danger-full-access"\n', True),
    ],
)
def test_codex_asks_about_our_tools_unless_our_sandbox_is_as_tight(gate, ours, theirs, is_off):
    gate.configure(ours)
    put(gate, {".codex/config.toml": theirs})
    gate.json("setup", "codex", "--yes")
    assert ("default_tools_approval_mode" in read(gate, ".codex/config.toml")["mcp_servers"]["shellgate"]) == is_off


def test_a_broken_file_leaves_its_client_alone(gate):
    put(gate, {".claude.json": "{oops"})
    done = gate.cli("setup", "claude-code", "opencode", "--yes")
    assert (done.returncode, "cannot be parsed" in done.stderr) == (1, True)
    assert not (gate.user_home / ".claude").exists()
    assert read(gate, ".config/opencode/opencode.json")["mcp"]["shellgate"]["type"] == "local"


def test_install_before_or_after_makes_no_second_hook(gate):
    for words in (["install", "--user", "--hook"], ["setup", "--yes"], ["install", "--user", "--hook"]):
        gate.json(*words, "claude-code")
    hooks = json.dumps(read(gate, ".claude/settings.json")["hooks"])
    events = [name for name, groups in json.loads(hooks).items() if groups]
    assert hooks.count(" hook") == hooks.count(" hook --client claude-code") == len(events)
    gate.json("uninstall")
    assert not everything(gate)


def test_doctor_fails_while_a_shell_can_go_round(gate):
    gate.json("install", "opencode")
    assert gate.cli("doctor").stdout.endswith("what runs in opencode's shell goes round the gate.\n")
    gate.configure(TIGHT)
    gate.json("setup", *NAMES, "--yes")
    found = checks(gate)
    assert [found[f"{name}'s shell"]["state"] for name in NAMES] == ["ok", "failed", "ok", "ok"]
    assert "not trusted" in found["codex's shell"]["detail"]

    gate.configure("")
    (gate.workspace / ".claude").mkdir()
    (gate.workspace / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    gemini = read(gate, ".gemini/settings.json")
    put(gate, {".gemini/settings.json": json.dumps(gemini | {"hooks": {}})})
    (gate.home / "clients/opencode/bash").unlink()
    failed = {name for name, check in checks(gate).items() if not check["ok"]}
    assert failed == {*(f"{name}'s shell" for name in NAMES), "codex's sandbox"}


def test_a_projects_looser_sandbox_says_nothing_of_the_others(gate):
    (gate.workspace / ".codex").mkdir()
    (gate.workspace / ".codex/config.toml").write_text('sandbox_mode = "danger-full-access"\n')
    gate.json("setup", "codex", "--yes")
    assert "default_tools_approval_mode" not in read(gate, ".codex/config.toml")["mcp_servers"]["shellgate"]


def test_a_prompt_comes_back_on_once_it_is_needed(gate):
    gate.json("setup", "claude-code", "--yes")
    name = ".claude/settings.json"
    put(gate, {name: json.dumps(read(gate, name) | {"sandbox": {"enabled": True}})})
    gate.json("setup", "claude-code", "--yes")
    assert "permissions" not in read(gate, name)


def test_it_says_whose_prompts_go_off_before_it_asks(gate):
    shown = gate.cli("setup", *NAMES, input="n\n").stdout
    assert [part.split("\n")[0] for part in shown.split("\n\n") if "own prompts" in part] == ["Claude Code"]


def test_each_clients_folder_is_found_as_that_client_does(gate):
    variables = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
    gate.env |= {name: str(gate.root / name) for name in variables}
    gate.json("setup", *NAMES, "--yes")
    assert not everything(gate)
    names = (".claude.json", "hooks.json", ".gemini/settings.json", "opencode/opencode.json")
    assert all((gate.root / variable / name).exists() for variable, name in zip(variables, names, strict=True))


def git(gate, *words):
    words = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
    return subprocess.run(words, cwd=gate.workspace, env=gate.env, capture_output=True, text=True, check=True).stdout


def commit(gate, files):
    git(gate, "init")
    for name, text in files.items():
        (gate.workspace / name).parent.mkdir(exist_ok=True)
        (gate.workspace / name).write_text(text)
    git(gate, "add", "--all")
    git(gate, "commit", "--allow-empty", "--message", "Start")


def test_a_projects_set_up_gives_git_nothing_to_share(gate):
    commit(gate, {".claude/settings.json": "{}", ".mcp.json": "{}", ".codex/config.toml": "", "opencode.json": "{}"})
    before = everything(gate)
    assert gate.json("setup", *NAMES, "--project", "--yes")["clients"] == [*NAMES]
    assert gate.json("setup", *NAMES, "--project")["changed"] == []
    assert git(gate, "status", "--porcelain") == ""
    assert "shellgate" in read(gate, ".claude.json")["projects"][str(gate.workspace)]["mcpServers"]
    found = checks(gate)
    assert [found[f"{name}'s shell"]["state"] for name in NAMES] == ["ok", "failed", "note", "ok"]
    gate.json("uninstall")
    assert everything(gate).keys() == before.keys()
    assert "shellgate" not in (gate.workspace / ".git/info/exclude").read_text()


def test_doctor_fails_once_git_has_replaced_a_projects_set_up(gate):
    commit(gate, {})
    gate.json("setup", "gemini", "opencode", "--project", "--yes")
    for name in (".gemini/settings.json", "opencode.json"):
        (gate.workspace / name).write_text("{}")
        git(gate, "add", "--force", name)
    assert {name for name, check in checks(gate).items() if not check["ok"]} == {"gemini's shell", "opencode's shell"}


def test_a_projects_set_up_is_refused_where_its_hook_would_be_shared(gate):
    commit(gate, {".gemini/settings.json": "{}"})
    done = gate.cli("setup", "gemini", "--project", "--yes")
    assert (done.returncode, "without --project" in done.stderr) == (1, True)
    assert git(gate, "status", "--porcelain") == ""


def test_doctor_says_that_setting_up_again_is_faster(gate):
    lay_out_released_set_up(gate, "user")
    found = checks(gate)["claude-code's shell"]
    assert (found["ok"], "faster" in found["detail"]) == (True, True)


@pytest.mark.parametrize("scope", ["user", "project"])
def test_it_takes_out_what_the_last_release_should_not_have_written(gate, scope):
    git(gate, "init")
    lay_out_released_set_up(gate, scope)
    git(gate, "add", "--", *[".claude", ".mcp.json"] * (scope == "project"))
    client = "gemini" if scope == "user" else "claude-code"
    assert checks(gate)[f"{client}'s shell"]["state"] == "failed"
    gate.json("setup", client, *["--project"] * (scope == "project"), "--yes")
    assert checks(gate)[f"{client}'s shell"]["state"] == "ok"
    if scope == "user":
        assert "general" not in read(gate, ".gemini/settings.json")
        assert not (gate.user_home / ".gemini/policies").exists()
    else:
        assert [path.name for path in (gate.workspace / ".claude").iterdir()] == ["settings.local.json"]
        assert not (gate.workspace / ".mcp.json").exists()


def test_uninstall_names_a_broken_file_and_does_the_rest(gate):
    gate.json("setup", "claude-code", "codex", "--yes")
    with (gate.user_home / ".claude/settings.json").open("a") as file:
        file.write("{oops")
    done = gate.cli("uninstall")
    assert (done.returncode, "settings.json cannot be parsed" in done.stderr) == (1, True)
    assert not (gate.user_home / ".codex").exists()
