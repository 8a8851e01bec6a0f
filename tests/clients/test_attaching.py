"""`make clients`: each real client's screen comes back as it was."""

import re
from contextlib import ExitStack

import real
from keeping import looks, modes
from test_real_clients import ALL

from harness import until
from tmux import Tmux

DRAFT = "half a thought"


@ALL
def test_the_screen_comes_back_as_it_was(client, gate):
    client.set_up()
    client.model.play(())
    gate.env |= client.env
    with ExitStack() as closing:

        def terminal(*words):
            opened = Tmux(gate, *words)
            closing.callback(opened.close)
            closing.callback(lambda: print(opened.screen()))
            return opened

        closing.callback(gate.cli, "end", "ada", "--yes")
        first = terminal("run", client.command[0], "--name", "ada", "--", *client.interactive, *client.options)
        if isinstance(client, real.Codex):
            client.keep_the_model(first)
        client.until(lambda: "Done." in first.screen())
        until(lambda: gate.json("agents")[0]["state"] == "done")
        first.type(DRAFT)
        first.see(DRAFT)
        first.lose("Executing Hook")  # which Gemini shows for a while after the turn
        first.lose("focus-events")  # and Claude Code after its start
        seen = []
        until(lambda: seen.append(looks(first)) or seen[-16:] == seen[-1:] * 16, "a screen at rest")

        second = terminal("attach", "ada")
        plain = modes(second)
        second.see(DRAFT)
        until(lambda: looks(second) == seen[-1], "the same screen")

        second.press("C-z")  # which must not leave it suspended for ever
        second.press("C-\\")
        second.see("ada runs on", "ended with 0")
        assert modes(first) == modes(second) == plain
        third = terminal("attach", "ada")
        # Codex drops what is typed while it is suspended. To Gemini that key is undo.
        until(lambda: third.type("+") or re.search(r"thought?\+", third.screen()), "keys to count again")
        third.see("Done.")
