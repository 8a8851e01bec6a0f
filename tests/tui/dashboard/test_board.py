"""What keys and clicks send, and what is drawn, with scripted daemons."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from textual import events
from textual.cache import LRUCache

from piloting import text_of
from scripted_daemon import (
    CROWD,
    FULL,
    GRANT,
    LONG,
    NOW,
    PUSH,
    RECORDS,
    SERVERS,
    TIMELINE,
    WORK_BRANCH,
    WORKSPACE,
    audit_line,
    card,
    command,
    interrupted,
    log_line,
    shell,
)
from shellgate.core.control.events import Cards, InterruptedList, LogLines, Notices, Shells
from shellgate.core.control.items import GrantOffer, ServerView
from shellgate.core.control.message import Message
from shellgate.core.control.replies import Away, CommandOutput, GrantList, History, Refused
from shellgate.core.control.requests import CloseShell, Decide, StopCommand
from shellgate.core.control.turns import AgentAway
from shellgate.tui.dashboard import approvals_pane, keymap
from shellgate.tui.dashboard.agents_screen import AgentsScreen
from shellgate.tui.dashboard.cards_screen import CardsScreen
from shellgate.tui.dashboard.leftovers_screen import LeftoversScreen
from shellgate.tui.dashboard.review_screen import ReviewScreen
from shellgate.tui.dashboard.timeline import Timeline
from shellgate.tui.dashboard.typing_guard import QUIET_SECONDS, Deed, TypingGuard
from shellgate.tui.dashboard.undo_preview import UndoPreview


@pytest.fixture
def clock(monkeypatch):
    """The one by which a card is deaf."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(approvals_pane, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def play(scene, clock):
    """Takes keys, seconds to pass, events from the daemon, and texts to click. Gives the screen after each."""

    async def run(steps, size):
        screens = []
        async with scene.app().run_test(size=size, notifications=True) as pilot:
            await scene.press(pilot)
            for step in steps:
                if isinstance(step, float):
                    clock.now += step
                elif isinstance(step, Message):
                    pilot.app.hub.current._on_event(step)
                elif isinstance(step, tuple):
                    y, row = next(found for found in enumerate(screens[-1].split("\n")) if step[0] in found[1])
                    await pilot.click(offset=(row.index(step[0]), y), times=step[1])
                await scene.press(pilot, *([step] if isinstance(step, str) else []))
                screens.append(text_of(pilot.app))
            scene.clipboard = pilot.app.clipboard
        return screens

    return lambda *steps, size=(120, 36): asyncio.run(run(steps, size))


def decisions(daemon):
    return [(sent.call_id, sent.approve) for sent in daemon.requests if isinstance(sent, Decide)]


@pytest.mark.parametrize(
    ("steps", "decided"),
    [
        ((0.4, "a", "r"), []),
        ((0.5, "a", "a"), [(PUSH.call_id, True)]),
        ((0.5, "4", "r"), [(PUSH.call_id, False)]),
        ((0.5, *"ba"), []),
        ((0.5, *"ta"), []),
        ((0.5, "]", "a"), []),
        ((0.5, "]", 0.5, "a"), [(LONG.call_id, True)]),
        ((0.5, "?", 0.5, "escape", "a"), []),
        ((0.5, Cards(cards=[card("new", 9), PUSH]), "a"), [(PUSH.call_id, True)]),
        ((0.5, Cards(cards=[LONG]), "a"), []),
        ((0.5, "A", Cards(cards=[LONG]), 0.5, "enter"), [(PUSH.call_id, True)]),
        ((0.5, *"Add", 0.5, "enter"), []),
        ((0.5, *"Add", "enter", "enter"), [(PUSH.call_id, True)]),
        ((0.5, *":rej", "enter"), []),
        ((0.5, ("reject  A", 1)), [(PUSH.call_id, False)]),
    ],
)
def test_a_key_decides_only_a_card_that_has_been_in_view(scene, play, steps, decided):
    daemon = scene.serve(FULL)
    play(*steps)
    assert decisions(daemon) == decided


def test_keys_that_came_together_decide_nothing_however_slow_the_first_one_is():
    said, coming = [], []
    guard = TypingGuard(lambda: lambda: None, said.append, coming.append)
    first, second = events.Key("4", "4"), events.Key("a", "a")
    second.time = first.time

    async def run():
        guard.press(first, None, lambda: time.sleep(QUIET_SECONDS) or True, is_wanted_text=False)
        guard.press(second, Deed("approve", lambda: None, decides=True), lambda: True, is_wanted_text=False)

    asyncio.run(run())
    assert (said, coming) == (["Too soon after another key. Press it again."], [])


@pytest.mark.parametrize("keys", ["4", "41"])
def test_resized_panes_keep_the_selections_in_view(scene, keys):
    shells = [shell(f"shell-{n}", "idle", command("ls", 0)) for n in range(20)]
    lines = [log_line("INFO", f"line {n}") for n in range(60)]
    scene.serve([Shells(last_active="shell-19", shells=shells), LogLines(log=lines, audit=[])])

    async def run():
        async with scene.app().run_test(size=(120, 36)) as pilot:
            await scene.press(pilot, *keys[:-1])
            await scene.press(pilot, keys[-1])
            return text_of(pilot.app)

    picture = asyncio.run(run())
    assert "line 59" in picture
    assert "▌○ shell-19" in picture


@pytest.mark.parametrize("keys", ["4 1", "4 k k 1 4", "t 4 t 3 1", "j t k g", "z t z 2"])
def test_rows_that_were_kept_look_like_new_ones(scene, monkeypatch, keys):
    scene.serve(FULL)

    async def picture():
        async with scene.app().run_test(size=(100, 24)) as pilot:
            for key in keys.split():
                pilot.app.guard._run.clear()  # or they would be taken for typing
                await scene.press(pilot, key)
            return pilot.app.export_screenshot()

    kept = asyncio.run(picture())
    monkeypatch.setattr(LRUCache, "get", lambda self, key, default=None: default)
    assert asyncio.run(picture()) == kept


def test_the_log_keeps_its_place_while_another_window_is_in_front(scene):
    scene.serve(FULL)

    async def run():
        async with scene.app().run_test(size=(120, 36)) as pilot:
            await scene.press(pilot, "4", "home", "down")
            before = text_of(pilot.app)
            for event in (events.AppBlur(), events.AppFocus()):
                pilot.app.post_message(event)
                await scene.press(pilot)
                assert text_of(pilot.app) == before

    asyncio.run(run())


def test_only_the_shell_that_is_taken_over_looks_focused(scene, play):
    scene.serve(FULL)
    held, back = play("enter", "ctrl+right_square_bracket")
    assert (held.count("┏"), "╭─ [1] Shells" in held, "┏━ [1] Shells" in back) == (1, True, True)


def test_the_clock_of_a_running_command_is_not_kept(scene):
    scene.serve([Shells(shells=[shell("shell-1", "busy", command("make", None))])])

    async def run():
        async with scene.app().run_test(size=(120, 36)) as pilot:
            await scene.press(pilot, "4")
            pilot.app.hub.now = lambda: NOW + 7200
            await scene.press(pilot, "1")
            return text_of(pilot.app)

    assert "2h0" in asyncio.run(run())


@pytest.mark.parametrize("keys", ["z", "4 z", "z 1", "z 2", "z g", "z ? escape"])
def test_zoom_hides_the_lists_until_it_is_pressed_again(scene, play, keys):
    scene.serve(FULL)
    *_, zoomed, back = play(*keys.split(), "z")
    assert "[1] Shells" not in zoomed
    assert "┏━ [1] Shells" in back


def test_no_warning_of_a_lost_shell_comes_after_the_key_that_leaves_it(scene):
    scene.serve(FULL)

    async def run():
        async with scene.app().run_test(size=(120, 36), notifications=True) as pilot:
            await scene.press(pilot, "enter")
            pilot.app.hub.current._on_event(Shells(shells=[]))
            await scene.press(pilot)
            warned = text_of(pilot.app)
            for key in ("a", keymap.LEAVE_KEY):  # both are waiting, as on a busy machine
                pilot.app.post_message(events.Key(key, None))
            await scene.press(pilot)
            return warned, text_of(pilot.app)

    warned, after = asyncio.run(run())
    assert "keys go nowhere" in warned
    assert "keys go nowhere" not in after


def test_the_enlarged_log_leaves_room_for_the_card(scene, play):
    scene.serve(FULL)
    assert "$ echo harmless" in play("]", "4", size=(80, 24))[-1]


def test_ten_agents_each_get_a_line_on_return_unless_a_card_needs_the_room(scene, play):
    away = Away(since=1, agents=[AgentAway(agent=one.name, state=one.state, files=1) for one in CROWD.agents])
    scene.serve([*FULL, Cards(), CROWD], away=away)
    alone, beside_card, hidden = play(0.0, Cards(cards=[PUSH]), "escape", size=(80, 24))
    assert alone.count("1 file") == 10
    assert "(5 more: e)" in beside_card
    assert "Drops 2 commits" in beside_card
    assert "While you were away" not in hidden


def test_the_log_gives_its_room_to_a_card_until_it_is_in_focus(scene, play):
    scene.serve([*FULL, CROWD])
    screens = play(0.0, "4", "1", Cards(), size=(80, 24))
    assert ["exit 0: make test" in screen for screen in screens] == [False, True, False, True]


def test_a_click_on_an_agent_opens_the_list_at_it(scene, play):
    scene.serve([CROWD])
    assert "▌✓ gemini" in play(0.0, ("gemini", 1))[-1]


def test_the_selection_goes_into_a_fold_and_back(scene, play):
    scene.serve([], **TIMELINE)
    *_, unfolded, folded = play("T", "up", "up", "enter", "enter")
    assert "▌│ rg total" in unfolded
    assert "▌│ … 3 quiet steps" in folded


def test_a_long_card_keeps_its_place(scene, play):
    scene.serve(FULL)
    *_, scrolled, _, joined, _, back = play("]", "2", "end", 0.0, Cards(cards=[PUSH, LONG, card("new", 9)]), "[", "]")
    assert all("echo 79" in screen and "harmless" not in screen for screen in (scrolled, joined, back))


@pytest.mark.parametrize("filler", ["x", "\n", " ", " \n", "a\n", "界", "\t"])
def test_the_end_of_a_megabyte_is_in_view_or_announced(scene, play, filler):
    scene.serve([Cards(cards=[card(f"echo {filler * (2**20 // len(filler.encode()))};END", reasons=["Why."])])])
    first, _, last = play(0.0, "2", "end", size=(80, 24))
    assert "Why." in first
    assert ";END" in first or " more " in first
    assert ";END" in "".join(row[2:-2].strip() for row in last.split("\n"))


@pytest.mark.parametrize("keys", ["", "A", "R", "G", "h", "h enter", "s", "x", "w", "3", "3 s", "4 v", "4 o", "a", "g"])
def test_foreign_text_stays_text(scene, play, keys):
    text = "[b]\x1b[2J\u202e[/]"
    offer = GrantOffer(kind="exact", rules=[text])
    status = {"workspace": f"/{text}x"}
    scene.serve(
        [
            Shells(shells=[shell("one", "busy", command(text, None), client=text, cwd=text)]),
            Cards(cards=[card(text, client=text, cwd=text, reasons=[text], would_lose=[text], offers=[offer])]),
            InterruptedList(calls=[interrupted(text, client=text, cwd=text, output=text)]),
            Notices(problems=[text]),
            LogLines(log=["never [INFO] a damaged time", log_line("INFO", text)], audit=[audit_line("x", text)]),
        ],
        history=History(commands=[command(text)]),
        output=CommandOutput(text=text),
        grants=GrantList(grants=[GRANT.model_copy(update={"rule": text, "client": text})]),
        decide=Refused(reason=text),
        **status,
    )
    scene.serve([], **status)
    screen = play(0.5, *keys.split(), size=(200, 60))[-1]
    assert r"[b]\x1b[2J\u202e[/]" in screen
    assert not {"\x1b", "\u202e"} & set(screen)
    assert screen.count(r"\x1b[2J\u202e[/]") == screen.count(r"[b]\x1b[2J\u202e[/]")


@pytest.mark.parametrize("keys", ["?", "h enter", "A", "R", "G", "x", "z", "g", "j", "3", "4 l", "/", ":"])
def test_escape_gets_out(scene, play, keys):
    scene.serve(FULL)
    first, *between, last = play(0.5, *keys.split(), "escape", "escape")
    assert first != between[-2]
    assert first == last


@pytest.mark.parametrize(
    ("keys", "copied"), [("2 y", PUSH.command), ("3 y", "sh index.sh"), ("4 y", "call-ab-1 builder exit 0: make test")]
)
def test_copy(scene, play, keys, copied):
    scene.serve(FULL)
    play(*keys.split())
    assert scene.clipboard == copied


def test_the_mouse_picks_and_opens(scene, play):
    scene.serve(FULL)
    _, picked, opened, closed, call = play(0.0, ("shell-2", 1), ("shell-3", 2), ("shellgate", 1), ("exit 0: make", 2))
    assert "shell-2 · builder" in picked
    assert "Commands of shell-3" in opened
    assert "Commands of" not in closed
    assert "preflight" in call


def test_history_comes_back_to_the_command_that_was_opened(scene, play):
    scene.serve(FULL)
    *_, before, _, after = play("h", "down", "enter", "escape")
    assert before == after


def test_the_palette_runs_a_key_by_its_meaning(scene, play):
    scene.serve(FULL)
    assert "Allows `git push" in play(*":revx", "backspace", "enter")[-1]


@pytest.mark.parametrize(("line", "sent"), [("ls", False), ("exit", False), ("s", True), ("x", True)])
def test_a_line_meant_for_a_shell_ends_nothing(scene, play, line, sent):
    daemon = scene.serve(FULL)
    play(*line, "enter")
    assert any(isinstance(request, StopCommand | CloseShell) for request in daemon.requests) == sent


def test_the_footer_offers_no_key_that_a_dialog_has_taken(scene, play):
    scene.serve(FULL)
    assert ["q quit" in screen.split("\n")[-1] for screen in play(0.0, "h", "escape")] == [True, False, True]


def test_the_end_of_an_interrupted_call_can_be_read(scene, play):
    scene.serve([InterruptedList(calls=[interrupted("make", output="start\n" * 25 + "deep\nlast\n")])])
    assert ["deep" in screen for screen in play("3", "pagedown")] == [False, True]


def test_no_color_leaves_every_colour_to_the_terminal(scene, monkeypatch):
    async def colours():
        async with scene.app().run_test() as pilot:
            await scene.press(pilot, "?")
            styles = [part.style for row in pilot.app.screen._compositor.render_strips() for part in row if part.style]
            return {colour.name for style in styles for colour in (style.color, style.bgcolor) if colour}

    monkeypatch.setenv("NO_COLOR", "1")
    scene.serve(FULL)
    assert asyncio.run(colours()) == {"default"}


def test_every_key_has_an_action_and_is_in_the_help(scene, play):
    scene.serve([])
    board, screen = scene.app().board, play("?", size=(200, 200))[-1]
    panes = [board.shells, board.approvals, board.interrupted, board.log_pane]
    targets = {
        "pane": panes,
        "timeline": [Timeline],
        "agents": [AgentsScreen],
        "cards": [CardsScreen],
        "undo": [UndoPreview],
        "review": [ReviewScreen],
        "leftovers": [LeftoversScreen],
        **{part.id: [part] for part in (board, board.stage, *panes)},
    }
    for key in keymap.KEYS:
        name, action = key.action.split(".")
        assert all(hasattr(target, f"action_{action}") for target in targets[name])
        assert f"{key.shown}  {key.meaning}" in screen


def test_the_list_of_servers_follows_their_state(scene, play):
    scene.serve([Notices(servers=SERVERS)])
    recovered = Notices(servers=[ServerView(id="issues", state="ready", tools=5, error="")])
    before, after, board = play("m", recovered, "escape")
    assert "it exited with code 1: no token" in before
    assert "5 tools" in after
    assert "is down" not in board


def test_lines_that_a_reconnection_brings_again_are_shown_once(scene, play):
    scene.serve([RECORDS])
    again = LogLines(log=[*RECORDS.log, log_line("INFO", "news")], audit=RECORDS.audit)
    _, log, audit = play("4", again, "v")
    assert (log.count("npm publish"), log.count("news"), audit.count("preflight")) == (1, 1, 1)


@pytest.mark.parametrize("keys", ["", "T"], ids=["board", "timeline"])
def test_a_toast_shows_its_last_word_whatever_its_length_and_however_many_were_cleared(scene, keys):
    async def cut_lengths():
        cut = []
        async with scene.app().run_test(size=(80, 24), notifications=True) as pilot:
            await scene.press(pilot, *keys)
            for length in range(28, 56):
                pilot.app.clear_notifications()
                pilot.app.notify(("ab " * 40)[:length] + " END")
                await scene.press(pilot)
                cut += [length] * ("END" not in text_of(pilot.app))
        return cut

    scene.serve(FULL)
    assert asyncio.run(cut_lengths()) == []


@pytest.mark.parametrize(
    ("shown", "seconds", "grants"), [(WORK_BRANCH, 1.0, ["branches"]), (WORK_BRANCH, 0.0, []), (PUSH, 1.0, [])]
)
def test_one_key_allows_work_branches_on_a_card_that_offers_it_and_hears(scene, play, shown, seconds, grants):
    daemon = scene.serve([Cards(cards=[shown])])
    play(seconds, "B", 1.0)
    assert [request.grant for request in daemon.requests if isinstance(request, Decide)] == grants


def test_a_grants_directory_is_said_for_each_scope(scene, play):
    offer = GrantOffer(kind="words", rules=[f"`rm -rf out …` in {WORKSPACE}/api", "`git push …`"])
    scene.serve([Cards(cards=[PUSH.model_copy(update={"offers": [offer], "has_worktrees": True})])])
    _, own, _, shared = play(1.0, "A", "down", "down")
    place = f"`rm -rf out …` in {WORKSPACE.rpartition('/')[2]}/api"
    assert f"{place}, not in subfolders" in own
    assert f"{place} and the same folder of each worktree, not in subfolders" in shared
    assert "`git push …` in any folder" in own
