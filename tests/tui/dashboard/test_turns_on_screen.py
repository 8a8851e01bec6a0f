"""Sessions and their turns, in tmux at 80 by 24."""

from harness import until
from replaying import Session


def line_of(screen, name):
    return next((line for line in screen.screen().splitlines()[1:] if f" {name} " in line), "")


def test_the_first_screen_follows_a_session(gate, terminal):
    screen = terminal(size=(80, 24))
    screen.see("Approvals · nothing waits", "Interrupted · none")
    session = Session(gate, apart=True)
    session.start()
    session.prompt("Tidy [b]up")
    screen.see("claude  working  > Tidy [b]up")
    session.dialog("make clean")
    screen.see("claude  needs input", "make clean")
    session.stop("It is tidy.\nReally.")
    screen.see("claude  done  It is tidy. Really.")
    session.kill()
    screen.see("claude  gone")


def test_a_person_comes_back_reads_a_turn_and_undoes_it(gate, terminal):
    session, other = Session(gate, apart=True), Session(gate, "two", apart=True)
    session.turn("Add notes", "ls", "echo one > notes.txt", "false", reply="They are added.")
    other.turn("Look around", "pwd")
    screen = terminal(size=(80, 24))
    screen.see("While you were away", "> Add notes  1 file · 1 failed · done", "> Look around  0 files · done")
    other.prompt("Next task")
    until(lambda: "working  > Next task" in line_of(screen, "claude-2"))
    assert "last:" not in line_of(screen, "claude-2")

    screen.press("T")
    screen.see("1 quiet step", "echo one > notes.txt")
    screen.press("Home")
    screen.see("They are added.", "+ notes.txt", "× exit 1  false", "+one")
    screen.press("Enter")
    screen.see("│ ls ")
    screen.type_alone("u")
    screen.see("Undo this turn? claude: 3 steps", "takes back 1 path")
    screen.type_alone("\r")
    screen.see("Undone: notes.txt")
    assert not (gate.workspace / "notes.txt").exists()


def test_the_agents_screen_leads_to_the_review_and_to_what_was_left_running(gate, terminal):
    screen, agent = terminal(size=(80, 24)), gate.agent()
    agent.run("echo first > notes.txt; nohup sleep 987 >/dev/null 2>&1 &")
    screen.see("tester")
    screen.press("e")
    screen.see("v review")
    screen.type_alone("v")
    screen.see("notes.txt", "take back")
    screen.press("Escape")
    screen.see("v review")
    screen.type_alone("P")
    screen.see("Left running", "tester in project · pid")
    screen.type_alone("s")
    screen.see("No agent has left anything running.")
