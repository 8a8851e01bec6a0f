"""A person reviews an agent's work on a small terminal."""

import pytest

from harness import NEVER_ASK, until
from replaying import Session


@pytest.fixture
def ann(gate):
    gate.configure(NEVER_ASK)
    (gate.workspace / "a.txt").write_text("".join(f"line {number}\n" for number in range(1, 101)))
    agent = gate.agent("ann")
    until(lambda: gate.json("status")["history"]["state"] == "ready")
    agent.run("sed -i 's/^line 5$/line five/; s/^line 90$/line ninety/' a.txt; echo '[bold]new' > b.txt")
    return agent


def write_comment(screen, place, text):
    screen.press("c")
    screen.see("Comment", place)
    screen.type(text)
    screen.press("Enter")
    screen.see(f"┃ {text}")


def test_comments_outlast_leaving_and_reach_the_agent(gate, ann, terminal):
    screen = terminal("review", "ann", size=(80, 24))
    screen.see("ann · 2 files +3 -2", "5 + line five")
    screen.press("]", "Down")
    write_comment(screen, "a.txt:90", "Use digits.")
    screen.press("]")
    screen.see("1 + [bold]new")
    write_comment(screen, "b.txt:1", "Why?")
    screen.press("q")
    screen.see("ended with 0")

    screen = terminal("review", size=(80, 24))
    screen.see("2 comments to send")
    screen.press("s")
    screen.see("Send 2 comments to ann")
    screen.press("Enter")
    screen.see("Sent 2 comments")
    assert "a.txt:90\n> line ninety\nUse digits.\n\nb.txt:1\n> [bold]new\nWhy?" in ann.run("true").text


def test_a_file_is_taken_back_and_only_what_was_shown_is_marked(gate, ann, terminal):
    ann.run("echo it broke; false")
    screen = terminal("review", "ann", size=(80, 24))
    screen.see("1 failed", "line five")
    screen.press("End")
    screen.see("× exit 1", "Output")
    screen.press("Home", "u")
    screen.see("[x] put back   a.txt", "takes back 1 path")
    screen.press("Enter")
    screen.see("ann · 1 file +1")
    assert "five" not in (gate.workspace / "a.txt").read_text() and (gate.workspace / "b.txt").exists()

    ann.run("touch later")
    screen.see("has gone on")
    screen.press("m")
    screen.see("Marked as seen. 1 step came", "created later")
    assert [change["path"] for change in gate.json("review", "ann")["changes"]] == ["later"]


def test_of_several_agents_one_is_picked_after_the_other(gate, ann, terminal):
    gate.agent("bob").run("touch bobs")
    screen = terminal("review", size=(80, 24))
    screen.see("Review whose work?", "ann  2 files changed", "bob  1 file changed")
    screen.press("Down", "Enter")
    screen.see("created bobs")
    screen.press("Escape")
    screen.see("Review whose work?")
    screen.press("Escape")
    screen.see("ended with 0")


def test_the_agents_screen_opens_it_for_a_session_that_has_ended(gate, ann, terminal):
    ann.close()
    session = Session(gate)
    session.start()
    session.turn("Write it down", "printf 'one\\r\\ntwo\\r\\n' > notes")
    session.end()
    screen = terminal(size=(80, 24))
    screen.see("claude")
    screen.press("e")
    screen.see("review")
    screen.press("End", "v")
    screen.see("claude · 1 file +2", "2 + two")
    assert "\\r" not in screen.screen()
    screen.press("Escape")
    screen.see("v review")
