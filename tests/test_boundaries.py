import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from itertools import chain
from pathlib import Path

from harness import PATIENCE

ROOT = Path(__file__).parent.parent
# The ways to reach a daemon, and plain values that hold none of its state.
OPEN_TO_TUI = {
    "control",
    "client",
    "addresses",
    "places",
    "errors",
    "wording.text",
    "loop.timers",
    "runner",
    "keeper",
    "adapters",
    "output.rows",
    "__version__",
}
# What works from files alone, with no daemon: `check`, `config`, `logs` and `audit`.
OPEN_TO_TUI |= {"policy", "settings", "records.reading"}
# And `install` and `doctor`.
OPEN_TO_TUI |= {"files.disk", "files.differences", "records.stored", "records.arrivals"}
# And what `connect` stages.
OPEN_TO_TUI |= {"chat.sites", "chat.staging"}

# And what `stop` ends, which it finds with no daemon too.
OPEN_TO_TUI |= {"service.running"}

# Each of core's parts imports only from those before it. The first stands for the modules that are in no folder.
LAYERS = [
    ("", "wording", "loop", "adapters", "secret_files", "client", "output", "runner", "origins", "keeper"),
    ("records", "settings", "control"),
    ("policy", "sandbox", "secrets"),
    ("processes", "shells", "files", "history"),
    ("calls", "agents", "mounts", "tools", "chat"),
    ("mcp_server", "hooks", "service"),
    ("gateway", "daemon"),
]
ORDER = [*chain(*LAYERS)]


def imports(folder):
    """Each file with each name that it imports, in full."""
    for file in (ROOT / folder).rglob("*.py"):
        package = ".".join(("shellgate", *file.relative_to(ROOT).parent.parts))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((file, f"{module}.{alias.name}") for alias in node.names)


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def layer(name):
    """A folder that is not in `LAYERS` is an error."""
    first = name.removeprefix("shellgate.core.").partition(".")[0]
    return ORDER.index(first) if (ROOT / "core" / first).is_dir() or first in ORDER else 0


def test_the_parts_of_core_import_one_way():
    own = [(file.relative_to(ROOT / "core"), name) for file, name in imports("core") if within(name, "shellgate.core")]
    assert own
    assert not [(file, name) for file, name in own if layer(name) > layer(".".join(file.with_suffix("").parts))]


def test_reading_a_line_needs_nothing_that_judges_it():
    from_policy = [found for found in imports("core/policy/reading") if within(found[1], "shellgate.core.policy")]
    assert from_policy
    assert not [found for found in from_policy if not within(found[1], "shellgate.core.policy.reading")]


def module_name(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    return ".".join(("shellgate", *parts)).removesuffix(".__init__")


def import_graph():
    """Each module with the modules that it imports, also inside a function or for type checking only."""
    folders = ("core", "tui")
    graph = {module_name(file): set() for folder in folders for file in (ROOT / folder).rglob("*.py")}
    for folder in folders:
        for file, name in imports(folder):
            module = name if name in graph else name.rpartition(".")[0]
            if module in graph:
                graph[module_name(file)].add(module)
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = import_graph()
    assert any(graph.values())
    TopologicalSorter(graph).prepare()  # raises a CycleError that names the modules


def test_core_knows_nothing_of_the_screen():
    assert not [found for found in imports("core") if within(found[1], "textual", "rich", "shellgate.tui")]


def test_tui_reaches_the_daemon_only_through_its_sockets():
    allowed = [f"shellgate.core.{name}" for name in OPEN_TO_TUI]
    from_core = [found for found in imports("tui") if within(found[1], "shellgate.core")]
    assert from_core
    assert not [found for found in from_core if not within(found[1], *allowed)]


def test_the_relay_imports_the_standard_library_only(gate):
    script = """
import os, sys
before = set(sys.modules)
leave, os._exit = os._exit, lambda code: (print(*set(sys.modules) - before, file=sys.stderr, flush=True), leave(code))
from shellgate.tui.cli.main import main
main()
"""
    ping = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    options = {"cwd": gate.workspace, "env": gate.env, "timeout": PATIENCE * 2}
    done = subprocess.run([sys.executable, "-c", script, "mcp"], input=ping, capture_output=True, text=True, **options)
    assert gate.json("status")["running"]
    assert {name.partition(".")[0] for name in done.stderr.split()} - sys.stdlib_module_names == {"shellgate"}


def test_only_the_adapters_name_a_client():
    """A chat's prompt reads the project's `CLAUDE.md`, which is a convention of projects."""
    files = (file for file in (ROOT / "core").rglob("*.py") if file.parent.name != "adapters")
    named = re.compile(r"(?i)claude(?!\.md)|codex|gemini|opencode")
    assert not [file for file in files if named.search(file.read_text())]
