import pytest

from scripted_daemon import CROWD, agent
from shellgate.core.control.turns import AgentAway
from shellgate.tui.dashboard import agent_lines

FOREIGN = "[bold]a\x1b]0;b\nc\u202e"


@pytest.mark.parametrize("field", ["prompt", "reply", "waiting_for"])
def test_an_agents_text_stays_text_on_one_line(field):
    view = agent("claude", "done", None, 1, ending="finished", **{field: FOREIGN})
    assert r"[bold]a\x1b]0;b c\u202e" in agent_lines.gist(view, 80).plain


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        ("finished", "✓ claude  done  > Fix it"),
        ("interrupted", "■ claude  done  interrupted: Fix it"),
        ("failed", "× claude  done  API error: Fix it"),
    ],
)
def test_only_a_finished_turn_has_a_tick(ending, line):
    view = agent("claude", "done", None, 1, prompt="Fix it", ending=ending)
    assert agent_lines.state_lines([("claude", view)], 80)[0].plain.rstrip() == line


def test_agents_are_counted_where_their_names_do_not_fit():
    agents = CROWD.agents[-3:]
    assert agent_lines.summary_line(agents, 80).plain == "● working: opencode-8  ✓ done: claude-3  × gone: codex-2"
    assert agent_lines.summary_line(agents, 50).plain == "3 more:  ● 1 working  ✓ 1 done  × 1 gone"


def test_a_long_prompt_leaves_room_for_how_it_ended():
    away = AgentAway(agent="codex", state="gone", prompt="word " * 99, ending="interrupted", files=3, failures=2)
    line = agent_lines.away_line(away, "codex", 5, 78)
    assert line.cell_length == 78
    assert line.plain.endswith("…  3 files · 2 failed · interrupted · gone")


def test_counts_of_several_turns_are_not_laid_to_the_last_prompt():
    away = AgentAway(agent="codex", state="done", prompt="Serve", ending="finished", turns=2, files=2)
    assert agent_lines.away_line(away, "codex", 5, 78).plain == "✓ codex  > Serve  +1 earlier turn · 2 files · done"
