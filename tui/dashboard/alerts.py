"""Calls the person from another window: the bell, a notification, and a count in the title.

No text from an agent goes out this way, since the real terminal would read it. Names are cut down to plain letters.
"""

import re
from collections.abc import Callable
from functools import partial

from ...core.control.items import AgentView
from ...core.loop.timers import Timer
from .formats import seconds_of
from .hub import Hub

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
ANSWER_SECONDS = 3.0  # that an agent has to answer a shell's prompt itself, before the bell rings for it


class Alerts:
    def __init__(self, hub: Hub, write: Callable[[str], object]) -> None:
        self._hub, self._write = hub, write
        self._known: set[str] = set()  # the needs that have been told of
        self._at_prompt: dict[str, Timer] = {}  # by need, until it is met
        self._opened_at = hub.now()
        self._heard_until: dict[str, float] = {}  # by workspace: the end of the last turn that was told of
        self._done: set[str | None] = set()  # the ids of long turns that have ended since the person's last key
        self._title = ""

    def update(self, *, rings: bool = True) -> None:
        needs = self._needs()
        news = [text for key, text in needs.items() if key not in self._known]
        self._known = set(needs)
        self._follow_prompts()
        news += self._ended_turns()
        if rings:
            self._ring(news)
        self._show_counts()

    def note_presence(self) -> None:
        """The person is here, and sees which agents are done."""
        if self._done:
            self._done.clear()
            self._show_counts()

    def close(self) -> None:
        for timer in self._at_prompt.values():
            timer.cancel()
        self._at_prompt.clear()
        self._set_title("")

    def _needs(self) -> dict[str, str]:
        """What only the person can answer, each with its notification."""
        needs = {inbound.card.call_id: "A call waits for approval" for inbound in self._hub.inbox}
        for link, shell in self._hub.password_prompts:
            if not shell.taken_over:
                needs[f"{link.socket} {shell.id}"] = "A password is wanted"
        for one in self._hub.agents:
            if one.agent.state == "needs-input" and one.agent.asks_in_client:
                needs[f"{one.identity} {one.agent.waiting_for}"] = _needs_input(one.agent)
        return needs

    def _follow_prompts(self) -> None:
        """A shell's prompt counts in the title at once, and rings only if it lasts."""
        prompts = {}
        for one in self._hub.agents:
            shells = [shell for shell in one.link.shells.shells if shell.id == one.agent.shell_id]
            is_covered = one.agent.asks_in_client or any(shell.secret_input or shell.taken_over for shell in shells)
            if one.agent.state == "needs-input" and not is_covered:
                prompts[str(one.identity)] = one.agent
        for key in self._at_prompt.keys() - prompts.keys():
            self._at_prompt.pop(key).cancel()
        for key in prompts.keys() - self._at_prompt.keys():
            self._at_prompt[key] = Timer(ANSWER_SECONDS, partial(self._ring, [_needs_input(prompts[key])]))

    def _ended_turns(self) -> list[str]:
        """Notifications of the long turns that have just ended. One that the person interrupted is no news."""
        agents = [one.agent for one in self._hub.agents]
        self._done &= {agent.turn_id for agent in agents}
        ended = [
            (seconds_of(agent.turn_ended_at), agent)
            for agent in agents
            if agent.turn_ended_at and agent.was_long_turn and agent.ending in ("finished", "failed")
        ]
        news = []
        for ended_at, agent in sorted(ended, key=lambda pair: pair[0]):
            if ended_at > self._heard_until.get(agent.workspace, self._opened_at):
                self._heard_until[agent.workspace] = ended_at
                self._done.add(agent.turn_id)
                outcome = "is done" if agent.ending == "finished" else "has stopped on an error"
                news.append(f"{_harmless(agent.name)} {outcome}")
        return news

    def _ring(self, news: list[str]) -> None:
        wanted = self._hub.current.notices.preferences
        if news and wanted.bell:
            self._write("\a")
        if news and wanted.notification:
            self._write(f"\x1b]9;shellgate: {news[0]}\x1b\\")

    def _show_counts(self) -> None:
        link = self._hub.current
        waiting = len(self._known) + len(self._at_prompt)
        words = [f"({waiting})"] if waiting else []
        if self._done:
            words.append(f"({len(self._done)} done)")
        title = " ".join([*words, "shellgate", _harmless(link.name)])
        self._set_title(title if link.notices.preferences.title and link.connected else "")

    def _set_title(self, title: str) -> None:
        """An empty title gives the terminal its own back."""
        if title == self._title:
            return
        if title:
            save = "" if self._title else SAVE_TITLE
            self._write(f"{save}\x1b]2;{title}\x1b\\")
        else:
            self._write(RESTORE_TITLE)
        self._title = title


def _needs_input(agent: AgentView) -> str:
    return f"{_harmless(agent.name)} needs input"


def _harmless(name: str) -> str:
    return re.sub(r"[^\w .-]", "?", name)
