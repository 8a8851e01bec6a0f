"""Installs a copy of the working files into a new environment, which borrows only the dependencies from this one."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pexpect
import psutil
import pytest

import harness
from shellgate.tui.dashboard.approvals_pane import DEAF_SECONDS

ROOT = Path(__file__).parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "-q")


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def as_wheel(source, gate):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", gate.root, source)
    return next(gate.root.glob("*.whl"))


def as_git_url(source, gate):
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words, cwd=source, env=gate.env)
    return f"git+{source.as_uri()}"


def install(gate, package):
    source, environment = gate.root / "source", gate.root / "venv"
    for folder in ("core", "tui"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, source)
    venv.create(environment, symlinks=True)
    run(*PIP, "--python", environment / "bin/python", "install", "--no-deps", package(source, gate))
    (site,) = environment.glob("lib/*/site-packages")
    for folder in ("core", "tui"):
        assert files_in(site / "shellgate" / folder) == files_in(source / folder)
        assert not (site / folder).exists()
    shutil.rmtree(source)
    # A folder named in a .pth file is searched, but its own .pth files, and so the editable install, are not read.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return environment


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.timeout(300)
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_the_installed_program_does_the_main_job(gate, package):
    environment = install(gate, package)
    gate.program = [str(environment / "bin/shellgate")]
    agent = gate.agent()
    assert psutil.Process(gate.daemon_pid()).cmdline()[0].startswith(str(environment))
    (gate.workspace / "build").mkdir()
    assert agent.run("echo made-$((6 * 7))").out == "made-42"

    options = {"cwd": gate.workspace, "env": gate.env, "dimensions": (40, 140), "timeout": harness.PATIENCE}
    with pexpect.spawn(gate.program[0], **options) as dashboard:
        dashboard.expect("made-42")
        request = agent.begin("execute_shell_command_code", command="rm -rf build")
        dashboard.expect("removes")
        assert (gate.workspace / "build").exists()
        dashboard.expect(pexpect.TIMEOUT, timeout=DEAF_SECONDS + 0.2)
        dashboard.send("a")
        dashboard.expect("Approved")
        dashboard.send("q")
        dashboard.expect(pexpect.EOF)
    assert agent.finish(request)["exitCode"] == 0 and not (gate.workspace / "build").exists()
    assert agent.run("echo still here").out == "still here"

    gate.configure("http.port = 0")
    extension = Path(gate.json("pair")["extension"])
    assert {"manifest.json", "worker.js", "popup.html", "blocks.css"} <= {path.name for path in extension.iterdir()}
    assert "chatgpt.com" in (extension / "sites.json").read_text()
    assert gate.json("stop")["stopped"]
