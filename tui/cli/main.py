"""Parses the command line. A command's module is imported only when it runs, so that `mcp` starts fast."""

import os
import sys
from importlib import import_module


def main() -> int:
    _ignore_python_path()
    _run_as_shell()
    from ...core.errors import Refusal
    from .parser import build_parser

    arguments = build_parser().parse_args()
    module, function = arguments.handler.split(":")
    try:
        code: int | None = getattr(import_module(f".{module}", __package__), function)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)  # as in `shellgate pending | head -1`
    except (Refusal, OSError) as error:
        from ...core.wording.text import visible

        print(f"shellgate: {visible(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return code or 0


def _ignore_python_path() -> None:
    """A project's modules must not stand in for Python's own. Commands still get the variable."""
    if python_path := os.environ.get("PYTHONPATH"):
        given = {os.path.abspath(folder) for folder in python_path.split(os.pathsep)}
        sys.path.sort(key=lambda folder: os.path.abspath(folder) in given)


def _run_as_shell() -> None:
    """These start for every command of an agent, so they do without the parser. Returns if it is neither."""
    is_a_clients_link = sys.argv[0].split("/")[-3:-2] == ["clients"] and os.path.islink(sys.argv[0])
    if is_a_clients_link or sys.argv[1:2] == ["--as-shell"]:
        from ...core.runner import client_shell

        client_shell.main(*(sys.argv if is_a_clients_link else sys.argv[2:]))
    if sys.argv[1:3] == ["exec", "-c"] and len(sys.argv) == 4:
        from ...core.runner import start

        start.run_command(sys.argv[3])
