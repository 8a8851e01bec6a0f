"""The agents on the first screen, a line each. On coming back, those lines tell what each has done meanwhile."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip

from ...core.control.replies import Away
from ...core.control.requests import GetAway
from ...core.control.turns import AgentAway
from ...core.errors import Refusal
from . import agent_lines
from .formats import MUTED, hints, plain, spread
from .hub import Located
from .link import Link
from .painting import text_row
from .part import Part

# Of the window's height: 5, 11 and 6 rows of 24.
STATES_SHARE = 0.22
AWAY_SHARE = 0.46
AWAY_SHARE_BESIDE_CARD = 0.25
AWAY_STYLE = "on $primary 15%"


class _Row(NamedTuple):
    text: Content
    style: str = ""
    about: Located | None = None


class _News(NamedTuple):
    link: Link
    away: AgentAway
    turn_id: str | None  # the agent's latest, when the person came back


class AgentsBar(Part):
    DEFAULT_CSS = "AgentsBar { height: auto; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self, on_click: Callable[[Located | None], object], on_grow_or_shrink: Callable[[], None]) -> None:
        """`on_click` gets the agent, or None for a line that is not about one."""
        super().__init__(id="agents-bar")
        self.tells_of_absence = True
        self._on_line_clicked = on_click
        self._on_grow_or_shrink = on_grow_or_shrink
        self._asked: set[Link] = set()
        self._news: list[_News] = []
        self._rows: list[_Row] = []

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def load_news(self, link: Link) -> None:
        """Once for each workspace that was there when the dashboard opened."""

        async def wait() -> None:
            with suppress(Refusal):  # a daemon of an earlier release does not know
                away = await link.ask(GetAway(), Away)
                turn_ids = {agent.name: agent.turn_id for agent in link.agents.agents}
                self._news += [_News(link, one, turn_ids.get(one.agent)) for one in away.agents]
                self.update()

        if self.tells_of_absence and link in self.hub.first_links and link not in self._asked:
            self._asked.add(link)
            self.run_worker(wait())

    def back(self) -> bool:
        had_news = bool(self._news)
        self._news = []
        self.update()
        return had_news

    def update(self) -> None:
        size = self.app.size
        agents = {(one.link, one.agent.name): one for one in self.hub.agents}
        self._news = [news for news in self._news if not _is_outdated(news, agents.get((news.link, news.away.agent)))]
        away_share = AWAY_SHARE_BESIDE_CARD if self.hub.inbox else AWAY_SHARE
        rows = self._away_rows(agents, size.width - 2, max(int(size.height * away_share), 1))
        told = {row.about.identity for row in rows if row.about}
        others = [one for one in agents.values() if one.identity not in told]
        rows += self._state_rows(others, size.width - 2, max(int(size.height * STATES_SHARE) - len(rows), 1))
        before, self._rows = self._rows, rows
        if [row.text for row in rows] != [row.text for row in before]:
            self.refresh(layout=len(rows) != len(before))
        if len(rows) != len(before):
            self._on_grow_or_shrink()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else _Row(Content())
        width = self.size.width
        return text_row(self, Content(" ") + row.text.truncate(max(width - 2, 1), ellipsis=True), width, row.style)

    def on_resize(self) -> None:
        self.update()

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._rows):
            self._on_line_clicked(self._rows[event.y].about)

    def _state_rows(self, agents: list[Located], width: int, most: int) -> list[_Row]:
        """The last line is shared by those that do not fit, and by those that are gone if they are several."""
        agents = sorted(agents, key=lambda one: (agent_lines.urgency(one.agent.state), one.agent.since))
        present = sum(one.agent.state != "gone" for one in agents)
        fits = len(agents) <= min(most, present + 1)
        own = agents if fits else agents[: min(most - 1, present)]
        lines = agent_lines.state_lines([(self._label(one.link, one.agent.name), one.agent) for one in own], width)
        rows = [_Row(line, about=one) for line, one in zip(lines, own, strict=True)]
        if not fits:
            rows.append(_Row(agent_lines.summary_line([one.agent for one in agents[len(own) :]], width)))
        return rows

    def _away_rows(self, agents: dict[tuple[Link, str], Located], width: int, most: int) -> list[_Row]:
        """The counts are of the time away. The state, and what an agent waits for, are as they are now."""
        if not self._news:
            return []
        found = [(news, agents.get((news.link, news.away.agent))) for news in self._news]
        found.sort(key=lambda pair: agent_lines.urgency(pair[1].agent.state if pair[1] else "gone"))
        shown = found[: most - 1]
        labels = [self._label(news.link, news.away.agent) for news, _ in shown]
        label_width = max((plain(label).cell_length for label in labels), default=0)
        rows = [_Row(_away_heading(self._news, len(found) - len(shown), width), AWAY_STYLE)]
        for (news, located), label in zip(shown, labels, strict=True):
            line = agent_lines.away_line(_as_now(news.away, located), label, label_width, width)
            rows.append(_Row(line, AWAY_STYLE, located))
        return rows

    def _label(self, link: Link, name: str) -> str:
        return name if link is self.hub.current else f"{name} [{link.name}]"


def _is_outdated(news: _News, located: Located | None) -> bool:
    """The person has given the agent its next task."""
    return bool(located and news.turn_id and located.agent.turn_id != news.turn_id)


def _as_now(away: AgentAway, located: Located | None) -> AgentAway:
    if not located:
        return away
    agent = located.agent
    now = {"state": agent.state, "waiting_for": agent.waiting_for, "ending": agent.ending or away.ending}
    return away.model_copy(update=now)


def _away_heading(news: Sequence[_News], left_out: int, width: int) -> Content:
    title = Content.styled("While you were away", "bold")
    if left_out:
        title += Content.styled(f" ({left_out} more: e)", MUTED)
    keys = [("T", "timeline")]
    if any(one.away.expired for one in news):
        keys.append(("L", "cards"))
    return spread(title, hints(*keys, ("esc", "hide")), width)
