"""Every pane and dialog, reached by keys. `make snapshots` stores new pictures."""

import pytest

from scripted_daemon import (
    AGENTS,
    AWAY,
    CROWD,
    EDIT,
    EXPIRED,
    FULL,
    HOSTED,
    SERVERS,
    TIMELINE,
    WORK_BRANCH,
    card,
    command,
    shell,
)
from shellgate.core.control.events import Cards, Notices, Shells
from shellgate.core.control.replies import ExpiredList
from shellgate.tui import hosting
from shellgate.tui.dashboard import approvals_pane

SIZES = pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=["small", "large"])
ON_FULL = {
    "board": "",
    "light": "t",
    "long_card": "] 2",
    "allow": "A down",
    "comment": "R n o",
    "grants": "G",
    "history": "h",
    "output": "h down enter",
    "stop": "s",
    "close": "x",
    "zoom": "z",
    "grid": "g",
    "search": "/ o k",
    "interrupted": "3",
    "survivors": "3 s",
    "dismiss": "3 x",
    "log": "4",
    "audit": "4 v",
    "filtered": "4 l / n p m enter",
    "call": "4 o",
    "help": "?",
    "palette": ": s h e",
}
ON_SUPERVISED = {"away": "", "agents": "e", "cards": "L space", "timeline": "T home", "turn": "T home down"}
ON_HOSTED = {"screen": "", "agents": "e", "message": "e m", "end": "x", "start": "C right a d a"}
ON_EMPTY = {"board": "", "grants": "G", "log": "4 l"}


@pytest.fixture
def looks_the_same(scene, snap_compare, monkeypatch, size):
    monkeypatch.setattr(approvals_pane, "DEAF_SECONDS", 0)
    return lambda keys: snap_compare(
        scene.app(), terminal_size=size, run_before=lambda pilot: scene.press(pilot, *keys.split())
    )


@SIZES
@pytest.mark.parametrize("name", ON_FULL)
def test_full(scene, looks_the_same, name):
    scene.serve(FULL)
    assert looks_the_same(ON_FULL[name])


@SIZES
@pytest.mark.parametrize("name", ON_EMPTY)
def test_empty(scene, looks_the_same, name):
    scene.serve([])
    assert looks_the_same(ON_EMPTY[name])


@SIZES
@pytest.mark.parametrize("keys", ["", "m", "u"], ids=["diff", "servers", "undo"])
def test_edits_and_servers(scene, looks_the_same, keys):
    scene.serve([Cards(cards=[EDIT]), Notices(servers=SERVERS)])
    assert looks_the_same(keys)


@SIZES
@pytest.mark.parametrize("keys", ["", "A"], ids=["card", "allow"])
def test_work_branches(scene, looks_the_same, keys):
    scene.serve([Cards(cards=[WORK_BRANCH])])
    assert looks_the_same(keys)


@SIZES
@pytest.mark.parametrize("keys", ["", "w"], ids=["inbox", "switcher"])
def test_trouble(scene, looks_the_same, keys):
    asking = shell("shell-1", "waiting-for-input", command("sudo make install", None), secret_input=True)
    scene.serve([Shells(shells=[asking]), Notices(problems=["config.toml, line 3: a value is missing."])])
    publish = card("npm publish", cwd="/srv/press/web", reasons=["`npm publish` publishes a package."])
    scene.serve([Cards(cards=[publish])], workspace="/srv/press")
    assert looks_the_same(keys)


@SIZES
@pytest.mark.parametrize("name", ON_SUPERVISED)
def test_supervising(scene, looks_the_same, name):
    scene.serve([*FULL, AGENTS], away=AWAY, expired=ExpiredList(cards=[EXPIRED]), **TIMELINE)
    assert looks_the_same(ON_SUPERVISED[name])


@SIZES
def test_ten_agents(scene, looks_the_same):
    scene.serve([FULL[0], CROWD])
    assert looks_the_same("")


@pytest.mark.parametrize("size", [(80, 24)], ids=["small"])
@pytest.mark.parametrize("name", ON_HOSTED)
def test_hosted(scene, looks_the_same, monkeypatch, name):
    monkeypatch.setattr(hosting, "installed_clients", lambda: ["claude-code", "codex", "gemini", "opencode"])
    scene.serve(HOSTED)
    assert looks_the_same(ON_HOSTED[name])
