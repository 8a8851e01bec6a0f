"""With default settings, the values in each usual place are hidden, and ordinary work is left alone."""

import json
import subprocess

import pytest

from harness import NEVER_ASK, until
from shellgate.core.secret_files import is_secret, may_hold_secrets
from shellgate.core.secrets.detection import secrets_in
from shellgate.core.secrets.formats import pairs_in_file
from shellgate.core.settings.model import Secrets

VALUE = "Hv4Bn6Jc1Ps0Qe8Ta2"
TOKEN = "ghp_" + "Zq9Xk2Lm8Wd7" * 3
ACCOUNT = {"private_key_id": "§", "private_key": "-----BEGIN", "client_id": "104729384756102938475"}
IN_PROJECT = {
    "infra/prod.tfvars": '# db\r\nregion = "eu-west-1"\r\ndb = {\r\n  password = "§" # why\r\n}\r\n',
    "infra/notes.auto.tfvars": "api_token = <<-EOT\n  §\n  EOT\n",
    "config/secrets.yml": "base: &base\n  host: db.internal\n  secret_key_base: '§' # why\nprod:\n  <<: *base\n",
    "config/more/secrets.yaml": "api_keys:\n  stripe: >\n    §\n",
    "config/broken/secrets.yml": "a: [\n\tpassword: §\n",
    "config/secrets.toml": '[db]\npassword = """\n§"""\n',
    ".secrets": "\ufeffexport DEPLOY_TOKEN='§'\r\n",
    "ops/.secrets/db": "§\n",
    "ops/orchard-4f3a2b.json": json.dumps(ACCOUNT, ensure_ascii=False),
    "web/.npmrc": "engine-strict=true\n//npm.larch.invalid/:_authToken=§\n",
    ".envrc": "use flake\nexport A_TOKEN=§\n",
    ".claude/settings.local.json": '{"env": {"LARCH_KEY": "§"}, "userID": "Aa1Bb2Cc3Dd4Ee5Ff6Gg7Hh8Ii9"}',
    ".mcp.json": '{"mcpServers": {"a": {"headers": {"Authorization": "Bearer §", "X-Key": "${KEY}"}}}}',
    ".cursor/mcp.json": '{"mcpServers": {"a": {"args": ["-y", "larch", "--api-key", "§"]}}}',
    "opencode.jsonc": '{\n// mine\n"mcp": {"a": {"url": "https://a.invalid/", "headers": {"X-Auth": "§",}}}}',
    ".codex/config.toml": '[mcp_servers.a]\nbearer_token_env_var = "A_TOKEN_2"\nenv = { A_TOKEN = "§" }\n',
}
AT_HOME = {
    ".aws/credentials": "[a]\nregion=eu-west-1\n  aws_secret_access_key = § ; why\n",
    ".netrc": 'machine a\n  login b\n  password "§"\n',
    ".gitconfig": '[url "https://§@git.larch.invalid/"]\n\tinsteadOf = larch:\n',
    ".claude.json": '{"projects": {"/a": {"mcpServers": {"a": {"env": {"A_TOKEN": "§"}}}}}}',
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def git(folder, *words):
    settings = ["-c", "user.name=a", "-c", "user.email=a@larch.invalid"]
    environment = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(folder)}
    subprocess.run(["git", *settings, *words], cwd=folder, env=environment, check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "a")


@pytest.mark.parametrize(("name", "text"), [*IN_PROJECT.items(), *AT_HOME.items()], ids=[*IN_PROJECT, *AT_HOME])
def test_each_format_gives_its_secret_and_nothing_else(tmp_path, name, text):
    write(tmp_path / name, text.replace("§", VALUE))
    pairs = pairs_in_file(str(tmp_path / name))
    assert {value for pair in pairs for _, value in secrets_in(*pair, Secrets(), is_from_file=True)} == {VALUE}
    assert may_hold_secrets(str(tmp_path / name))


@pytest.mark.parametrize(
    "name", [".env", "secrets.yml", "secrets.json", "secrets.toml", "a.tfvars", ".npmrc", ".netrc"]
)
@pytest.mark.parametrize("text", ["[" * 20_000, '{"a":' * 5000, '{"a_token": "\\ud800Hv4Bn6Jc1"}', "a" * 100_000, '="'])
def test_a_broken_file_is_no_trouble(tmp_path, name, text):
    write(tmp_path / name, text)
    assert all(isinstance(value, str) for _, value in pairs_in_file(str(tmp_path / name)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PARTITION_KEY", "customerId"),
        ("LOOKUP_KEY", "customerId"),
        ("AUTH_FLOW", "oauth2-password"),
        ("AUTH_SCOPE", "openid profile email offline_access"),
        ("STRIPE_PRICE", "price_1Zq9Xk2Lm8Wd7Rt5Yh3Fp6Gs"),
        ("DATABASE_URL", "postgres://orchard:orchard_dev@db/orchard_dev"),
        ("SESSION_KEY", "user:session:v2"),
        ("customerId", "NffrFeUfNV2Hib8xQ1aB2cD3e"),
        ("GIT_COMMIT", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/Users/Ann/Keys/orchard-4f3a2b.json"),
        ("SIGNING_SECRET", "secrets/prod/signing"),
        ("TLS_PRIVATE_KEY", "/tmp/Xk29Lm8W/Zq9Xk2"),
        ("API_TOKEN", "${VAULT_TOKEN:-none}"),
        ("Authorization", "Bearer ${LARCH_TOKEN}"),
        ("GIT_REMOTE", "https://orchard-deployments@git.larch.invalid/a.git"),
    ],
)
def test_ids_paths_and_references_are_no_secrets(name, value):
    assert not list(secrets_in(name, value, Secrets(), is_from_file=True))


@pytest.mark.parametrize("value", ["/Zq9Xk2Lm8/Wd7Rt5Yh3Fp6/Gs1Nc4Vb0JuHv4Bn", "correctHorseBattery", "$ecr3tPassw"])
def test_a_secret_may_look_like_one_of_those(value):
    assert list(secrets_in("A_SECRET", value, Secrets())) == [("A_SECRET", value)]


def test_a_file_of_settings_is_a_secret_file_only_with_a_secret_in_it(tmp_path):
    for name in ("infra/prod.tfvars", "web/.npmrc", ".envrc", "ops/orchard-4f3a2b.json"):
        write(tmp_path / name, 'region = "eu-west-1"\n_authToken=${NPM_TOKEN}\n')
        assert not is_secret(str(tmp_path / name))
        write(tmp_path / name, IN_PROJECT[name].replace("§", VALUE))
        assert is_secret(str(tmp_path / name))


def test_a_search_shows_none_and_printing_a_file_asks(gate):
    moved = gate.user_home / "elsewhere"
    gate.env["CODEX_HOME"] = str(moved)
    files = {gate.workspace / name: text for name, text in IN_PROJECT.items()}
    files |= {gate.user_home / name: text for name, text in AT_HOME.items()}
    files[moved / "config.toml"] = IN_PROJECT[".codex/config.toml"]
    values = [f"Hv4Bn6Jc1Ps{number}Qe8Ta2" for number in range(len(files))]
    for (path, text), value in zip(files.items(), values, strict=True):
        write(path, text.replace("§", value))
    commit_all(gate.workspace)  # a secret file that git tracks is no ordinary one
    write(gate.workspace / "copies", "\n".join(values))
    agent = gate.agent()
    until(lambda: len({one["source"] for one in gate.json("secrets")}) >= len(files))
    found = agent.run("grep -rh Hv4B . --exclude-dir .git").out
    assert "Hv4B" not in found and found.count("[secret:") == len(IN_PROJECT) + len(files)
    agent.begin("execute_shell_command_code", command="cat infra/prod.tfvars")
    assert "may hold secrets" in json.dumps(gate.card())


def test_a_remotes_token_in_a_worktree(gate, tmp_path_factory):
    main = tmp_path_factory.mktemp("main")
    commit_all(main)
    git(main, "remote", "add", "a", f"https://me:{VALUE}@git.larch.invalid/a.git")
    git(main, "remote", "add", "b", f"https://{VALUE[::-1]}@git.larch.invalid/b.git")
    git(main, "worktree", "add", "--no-checkout", str(main / "tree"))
    (main / "tree/.git").rename(gate.workspace / "link")
    subprocess.run(["rm", "-rf", gate.workspace / ".git"], check=True)
    (gate.workspace / "link").rename(gate.workspace / ".git")
    addresses = {line.split()[1] for line in gate.agent().run("git remote -v").out.splitlines()}
    assert addresses == {
        "https://me:[secret:GIT_REMOTE]@git.larch.invalid/a.git",
        "https://[secret:GIT_REMOTE]@git.larch.invalid/b.git",
    }


def test_a_fixture_is_no_secret_and_an_agent_cannot_make_one(gate):
    gate.configure(NEVER_ASK)
    fixture = VALUE[::-1]
    write(gate.workspace / "tests/fixtures.py", f"{fixture} {TOKEN}\n")
    commit_all(gate.workspace)
    write(gate.workspace / ".env", f"TEST_TOKEN={fixture}\nREAL_TOKEN={VALUE}\n")
    agent = gate.agent()
    until(lambda: agent.run("cat tests/fixtures.py").out == f"{fixture} {TOKEN}")
    assert gate.cli("exec", "--client", "a", "-c", "cat tests/fixtures.py").stdout == f"{fixture} {TOKEN}\n"
    for step in (
        "grep REAL .env >> tests/fixtures.py",
        "git add tests",
        "git -c user.name=a -c user.email=a@b commit -m b",
    ):
        assert agent.run(step)["exitCode"] == 0
        assert agent.run("tail -1 tests/fixtures.py").out == "REAL_TOKEN=[secret:REAL_TOKEN]"
    agent.close()
    gate.cli("stop")
    agent = gate.agent()
    until(lambda: agent.run("cat tests/fixtures.py").out == f"{fixture} {TOKEN}\nREAL_TOKEN=[secret:REAL_TOKEN]")


def test_a_token_that_a_command_has_just_made(gate):
    gate.configure(f'{NEVER_ASK}[secrets]\nexempt = ["OPEN_TOKEN"]\n')
    exempt = TOKEN.replace("Zq", "Ab")
    write(gate.workspace / ".env", f"OPEN_TOKEN={exempt}\n")
    command = f"printf {TOKEN[:12]}; sleep 0.05; echo {TOKEN[12:]}; cat .env"
    expected = f"[secret:GITHUB_TOKEN]\nOPEN_TOKEN={exempt}\n"
    agent = gate.agent()
    assert agent.run(command)["output"] == expected
    assert agent.call("execute_command", command=command)["stdout"] == expected
    assert gate.cli("exec", "--client", "a", "-c", command).stdout == expected


@pytest.mark.parametrize(
    ("name", "text", "is_hidden"),
    [
        ("config/secrets.yml", f"stripe: {VALUE}", True),
        ("config/secrets.prod.yml", "password: orchard-9-lantern", True),
        ("config/secrets.example.yml", f"password: {VALUE}", False),
        (".env", "DBPASS=orchard-9-lantern", True),
        (".env", "MYSQL_PW=orchard-9-lantern", True),
        (".claude/settings.local.json", f"""{{"allow": ["Bash(curl -H 'Authorization: Bearer {VALUE}')"]}}""", True),
        (".env", "IMAGE_TAG=" + "4f2a9c07" * 5, False),
        (".env", "NOTION_DATABASE=" + "4f2a9c07" * 4, False),
        (".env", "S3_KEY=uploads/2024/a1b2", False),
    ],
)
def test_loose_names_and_lookalikes(tmp_path, name, text, is_hidden):
    write(path := tmp_path / name, text)
    pairs = pairs_in_file(str(path)) if may_hold_secrets(str(path)) else ()
    assert any(found for pair in pairs for found in secrets_in(*pair, Secrets(), is_from_file=True)) is is_hidden


def test_a_placeholder_names_no_file_but_can_be_searched_for(gate):
    write(gate.workspace / ".env", f"API_TOKEN={VALUE}\n")
    write(gate.workspace / "stray.txt", "[secret:API_TOKEN]\n")
    agent = gate.agent()
    assert agent.call("write_file", path="[secret:API_TOKEN]/a", content="x")["status"] == "failed"
    assert agent.run("grep -lF '[secret:API_TOKEN]' stray.txt").out == "stray.txt"
