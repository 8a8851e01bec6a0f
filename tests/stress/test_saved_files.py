"""Files as people and Windows editors save them behave like clean ones, or get a message that names the cause."""

import codecs
import shutil

import pytest

from shellgate.core.chat import prompt
from shellgate.core.errors import Refusal
from shellgate.core.files.finders import Finder
from shellgate.core.policy.zones import Zones
from shellgate.core.settings.loading import load
from shellgate.tui.setup import changes
from shellgate.tui.setup.clients import CLIENTS
from shellgate.tui.setup.entries import Entry, Hooks
from shellgate.tui.setup.files import SettingsFile

HARMLESS = {
    "clean": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed endings": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "Notepad": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
}
NARROW = {**HARMLESS, "cp1252": lambda text: text.encode("cp1252")}
WIDE = {
    "UTF-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16, big end first": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
UNREADABLE = {
    **{name: (save, "saved as UTF-16") for name, save in WIDE.items()},
    "UTF-16 with no BOM": (lambda text: text.encode("utf-16-le"), "saved as UTF-16"),
    "cp1252": (NARROW["cp1252"], "UTF-8, and line 2 is in another encoding"),
    "curly quotes": (lambda text: text.replace('"git push"', "“git push”").encode(), "line 3.*curly quote"),
    "no-break space": (lambda text: text.replace(' ["git', '\u00a0["git').encode(), "line 3.*no-break"),
}
EMPTY = [b"", b"\r\n", codecs.BOM_UTF8, codecs.BOM_UTF8 + b" \r\n"]
TOML = '[command]\n# café, “quoted”\ndenyRules = ["git push"] # why\n'
JSON = '{\n  // café, “quoted”\n  "deny": ["git push"], /* why */\n}\n'
CODE = "first = 1\n# café\nlast = 2\n"


def each(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=list(table))


@pytest.fixture(params=["config", "workspace_config"])
def settings_file(request, gate):
    return getattr(gate.places, request.param)


@pytest.fixture(params=[*CLIENTS, "hooks"])
def addition(request, gate, monkeypatch):
    monkeypatch.setenv("HOME", str(gate.user_home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    if client := CLIENTS.get(request.param):
        found = Entry(client.file(gate.places, False), (client.key,), client.entry(gate.places, False, 1000))
    else:
        found = Hooks(gate.workspace / "settings.json", "shellgate hook")
    found.path.parent.mkdir(parents=True, exist_ok=True)
    return found


def text_for(path):
    return TOML if path.suffix == ".toml" else JSON


def test_settings_are_read(gate, settings_file):
    for content, rules in [*((save(TOML), ["git push"]) for save in HARMLESS.values()), *((one, []) for one in EMPTY)]:
        settings_file.write_bytes(content)
        assert load(gate.places).settings.command.deny_rules == rules, content


def test_unreadable_settings_get_their_cause(gate, settings_file):
    for save, cause in UNREADABLE.values():
        settings_file.write_bytes(save(TOML))
        with pytest.raises(Refusal, match=f"{settings_file.name}.*{cause}"):
            load(gate.places)


def test_a_client_file_takes_the_entry_and_gives_back_its_bytes(gate, addition):
    for content in [*(save(text_for(addition.path)) for save in HARMLESS.values()), *EMPTY]:
        addition.path.write_bytes(content)
        changes.to_add(gate.places, addition).carry_out(gate.places)
        assert addition.is_in(SettingsFile(addition.path)), content
        assert changes.to_add(gate.places, addition) is None, content
        changes.to_remove(gate.places, addition).carry_out(gate.places)
        assert addition.path.read_bytes() == content


def test_an_unreadable_client_file_gets_its_cause(gate, addition):
    for save, cause in UNREADABLE.values():
        addition.path.write_bytes(save(text_for(addition.path)))
        with pytest.raises(Refusal, match=f"{addition.path.name}.*left alone.*{cause}"):
            changes.to_add(gate.places, addition)


def prompt_with(gate, content):
    (gate.workspace / "AGENTS.md").write_bytes(content)
    return prompt.write([], Zones(gate.places, gate.env, []))


def test_instructions_reach_the_prompt_or_it_says_why_not(gate):
    (gate.workspace / "CLAUDE.md").write_text("The other file")
    for save in HARMLESS.values():
        assert f"markdown\n{CODE}```" in prompt_with(gate, save(CODE))
    for save in WIDE.values():
        assert "left out, since it is UTF-16" in prompt_with(gate, save(CODE))
    for content in EMPTY:
        assert "The other file" in prompt_with(gate, content)


@pytest.mark.parametrize(
    ("program", "way"),
    [*(("git", way) for way in NARROW), *(("rg", way) for way in ("CRLF", "mixed endings", "no final newline"))],
)
def test_a_gitignore_is_obeyed(gate, program, way):
    """docs/files.md says what ripgrep makes of the other ways."""
    (gate.user_home / program).symlink_to(shutil.which(program) or pytest.skip(f"{program} is not installed"))
    (gate.workspace / ".gitignore").write_bytes(NARROW[way]("first\n# café\nlast\n"))
    for name in ("first", "kept", "last"):
        (gate.workspace / name).touch()
    finder = Finder(str(gate.workspace), None, {**gate.env, "PATH": str(gate.user_home)})
    assert sorted(finder.names()) == [".gitignore", "kept"]


@each("save", NARROW)
def test_what_is_read_can_be_found_and_edited(agent, tmp_path, save):
    (file := tmp_path / "code.py").write_bytes(save(CODE))
    first, _, last = agent.call("read_file", path=str(file))["content"].splitlines()
    for line, query in enumerate(["^first = 1$", "^# caf", "^last = 2$"], 1):
        assert f"code.py:{line}:" in agent.call("search_code", query=query, match="regex", path=str(tmp_path)).text
    agent.call("apply_diff", filePath=str(file), diffs=[{"search": old, "replace": f"{old}0"} for old in (first, last)])
    assert file.read_bytes() == save(CODE.replace("1", "10").replace("2", "20"))


@each("save", WIDE)
def test_utf_16_is_named_and_left_alone(agent, tmp_path, save):
    (file := tmp_path / "code.py").write_bytes(save(CODE))
    assert "UTF-16" in agent.call("read_file", path=str(file)).text
    assert "UTF-16" in agent.call("apply_diff", filePath=str(file), diffs=[{"search": "1", "replace": "2"}]).text
    assert file.read_bytes() == save(CODE)


def test_cp1252_that_is_sent_back_as_it_was_read_is_not_garbled(agent, tmp_path):
    (file := tmp_path / "code.py").write_bytes(CODE.encode("cp1252"))
    block = agent.call("read_file", path=str(file))["content"].rstrip()
    read = block.splitlines()[1]
    answer = agent.call("apply_diff", filePath=str(file), diffs=[{"search": read, "replace": f"{read}!"}])
    assert (answer.is_error, file.read_bytes()) == (True, CODE.encode("cp1252"))
    assert "not UTF-8" in answer.text
    agent.call("apply_diff", filePath=str(file), diffs=[{"search": block, "replace": f"{block}0"}])
    assert file.read_bytes() == CODE.replace("2", "20").encode("cp1252")
