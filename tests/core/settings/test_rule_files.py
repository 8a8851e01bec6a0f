import json
import os
import shutil

import pytest

from harness import PATIENCE, until
from shellgate.core.client import launch

OAK = '[[tool]]\nnames = ["oak"]\n[[tool.risky]]\nwhen = "fell"\ndoes = "fells it"\n'
NOT_AS_ROOT = pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")


def replace_with_link(path):
    path.rename(path.with_name("elsewhere"))
    path.symlink_to("missing")


def replace_with_folder(file):
    file.unlink()
    file.mkdir()


def replace_folder_with_file(file):
    shutil.rmtree(file.parent)
    file.parent.touch()


BREAKAGES = [
    pytest.param(lambda file: file.write_text("[[tool]\n"), "line 1", id="syntax"),
    pytest.param(lambda file: file.write_text(OAK + "wehn = 1"), "tool.0.risky.0.wehn", id="key"),
    pytest.param(lambda file: file.write_text(OAK + 'has = "a)(b"'), "no regular expression", id="pattern"),
    pytest.param(lambda file: file.write_text(OAK + 'has = "a{99999999999}"'), "no regular expression", id="repeat"),
    pytest.param(lambda file: file.chmod(0), "Permission denied", id="closed-file", marks=NOT_AS_ROOT),
    pytest.param(lambda file: file.parent.chmod(0), "Permission denied", id="closed-folder", marks=NOT_AS_ROOT),
    pytest.param(replace_with_link, "which is missing", id="dangling-file"),
    pytest.param(lambda file: replace_with_link(file.parent), "No such file", id="dangling-folder"),
    pytest.param(replace_with_folder, "ordinary file", id="file-is-folder"),
    pytest.param(replace_folder_with_file, "Not a directory", id="folder-is-file"),
]


@pytest.fixture
def rule_file(gate):
    folder = gate.home / "rules"
    folder.mkdir()
    (folder / "oak.toml").write_text(OAK)
    yield folder / "oak.toml"
    if folder.is_dir():
        folder.chmod(0o700)


@pytest.mark.parametrize(("damage", "named"), BREAKAGES)
def test_broken_rules_stay_in_force_and_no_new_daemon_starts(gate, rule_file, damage, named):
    agent = gate.agent()
    agent.shells()
    gate.kill_daemon()
    agent.shells()  # this daemon has judged no command yet
    damage(rule_file)
    agent.begin("execute_command", command="oak fell 3")
    assert gate.card()["reasons"] == ["`oak fell 3` fells it."]
    assert named in gate.log()
    gate.kill_daemon()
    refused = gate.cli("call", "list_active_shells")
    assert refused.returncode == 1
    assert named in refused.stderr
    assert str(rule_file.parent) in refused.stderr
    assert not launch.is_running(gate.places)


def test_commands_name_a_broken_file_and_restart_keeps_the_old_daemon(gate, rule_file):
    gate.agent().shells()
    pid = gate.daemon_pid()
    rule_file.write_text("[[tool]\n")
    for words in (["config"], ["restart"], ["check", "ls"]):
        done = gate.cli(*words)
        assert (done.returncode, str(rule_file) in done.stderr) == (1, True)
    assert gate.json("status")["pid"] == pid
    gate.json("stop")
    assert str(rule_file) in gate.cli("config").stderr
    checks = {check["name"]: check for check in json.loads(gate.cli("doctor", "--json").stdout)["checks"]}
    assert checks["rule files"]["state"] == "failed"
    assert str(rule_file) in checks["rule files"]["detail"]


def test_a_dashboard_hears_of_a_broken_file_and_its_repair_with_no_call(gate):
    file = gate.home / "rules/oak.toml"
    with gate.watch() as link, link.makefile("rb") as events:
        link.settimeout(PATIENCE)
        file.parent.mkdir()
        file.write_text("[[tool]\n")
        assert any(b'"problems":["' + bytes(file) in line for line in events)
        file.write_text(OAK)
        assert any(b'"problems":[]' in line for line in events)
        shutil.rmtree(file.parent)
        file.parent.mkdir()
        file.write_text("nonsense = 1")
        until(lambda: "Unknown key `nonsense`" in gate.log())


def test_what_editors_leave_beside_a_file_is_passed_over(gate, rule_file):
    rule_file.with_name(".#oak.toml").symlink_to("me@host.1234")
    rule_file.with_name("._oak.toml").write_bytes(b"\0\5\26\7")
    assert gate.agent().run("echo hi").out == "hi"
