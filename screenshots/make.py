"""Makes the pictures in this folder by running the demo and pressing its keys. Needs the Fira Code font."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import resvg_py

from shellgate.core.client.session import Session
from shellgate.core.control.replies import Done
from shellgate.core.control.requests import Tell
from shellgate.tui.asking import ask
from shellgate.tui.dashboard.app import Dashboard
from shellgate.tui.dashboard.hub import Hub
from shellgate.tui.dashboard.typing_guard import QUIET_SECONDS
from shellgate.tui.demo.launcher import ScriptedLauncher
from shellgate.tui.demo.scene import scratch_scene

HERE = Path(__file__).parent
HOOK = "#!/bin/sh\n# Runs before each commit.\nset -e\n\nsh check.sh\necho checked\n"


def edit_a_hook(places):
    (places.workspace / ".git/hooks").mkdir(exist_ok=True)
    (places.workspace / ".git/hooks/pre-commit").write_text(HOOK)
    content = HOOK.replace("sh check.sh\n", "git diff --cached --check\nsh check.sh --quick\n")
    with closing(Session(places, "tidier")) as session:
        session.call("write_file", {"path": ".git/hooks/pre-commit", "content": content})


def prompt_of(row):
    return row.turn.prompt if row.turn else ""


def helper(app):
    return next(one for one in app.hub.agents if one.agent.is_hosted)


class FourClients(ScriptedLauncher):
    """For the picture of the form, whichever are installed here."""

    def clients(self):
        return ["claude-code", "codex", "gemini", "opencode"]


async def tour(places):
    app = Dashboard(Hub(places), tells_of_absence=False, launcher=FourClients())
    async with app.run_test(size=(124, 36)) as pilot:

        async def reach(*keys, until=lambda: True):
            for key in keys:
                await pilot.press(key)
                await pilot.pause(QUIET_SECONDS + 0.1)
            async with asyncio.timeout(30):
                while not until():
                    await pilot.pause(0.1)
            await pilot.pause(0.8)

        async def shot(name, *keys, **condition):
            await reach(*keys, **condition)
            picture = resvg_py.svg_to_bytes(svg_string=app.export_screenshot(title="shellgate"))
            (HERE / f"{name}.png").write_bytes(bytes(picture))

        await reach(until=lambda: app.hub.inbox)
        await shot("dashboard", until=lambda: any(one.agent.asks_in_client for one in app.hub.agents))
        await pilot.resize_terminal(80, 24)
        await shot("agents", "e")
        await reach("escape")
        await shot("small-light", "t")
        await pilot.resize_terminal(124, 36)
        await reach("t")
        await reach("a", until=lambda: app.hub.inbox and "push" in app.hub.inbox[0].card.command)
        await shot("allow", "A", "down", "down", "down")
        await shot("grid", "enter", "g", until=lambda: app.hub.password_prompts)
        await shot("interrupted", "g", "3")
        await reach("4", "v")
        while "rm -rf" not in app.board.log_pane.selected.text:
            await pilot.press("up")
        await shot("call", "o")
        editing = asyncio.create_task(asyncio.to_thread(edit_a_hook, places))
        await shot("diff", "escape", "v", "1", until=lambda: app.hub.inbox and app.hub.inbox[0].card.diff)
        await reach("r")
        await editing
        await reach("T", "home")
        while "profiling" not in prompt_of(app.screen.rows.selected):
            await pilot.press("down")
        await shot("timeline")
        await shot("undo", "u")
        await reach("escape", "escape", "e")
        await pilot.press("home")
        while app.screen.agents.selected.agent.name != "builder":
            await pilot.press("down")
        await reach("v")
        await shot("review", "down", "down", "down", "tab")
        await reach("escape", "escape", "escape")
        await asyncio.to_thread(ask, places, Tell(name="helper", text="Count the pears as well"), Done)
        await reach(until=lambda: helper(app).agent.reply)
        app.board.go_to(helper(app))
        await shot("hosted")
        await pilot.resize_terminal(80, 24)
        await reach("C")
        await pilot.press(*"pears", "tab", *"count-pears")
        await shot("start")


if __name__ == "__main__":
    with scratch_scene() as places:
        asyncio.run(tour(places))
    with_harness = {**os.environ, "PYTHONPATH": str(HERE.parent / "tests")}
    subprocess.run([sys.executable, HERE / "chat.py"], env=with_harness, check=True)
