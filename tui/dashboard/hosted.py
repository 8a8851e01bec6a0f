"""What the person does with hosted agents: starts, enters, ends and resumes them."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from ...core.errors import Refusal
from ...core.keeper.protocol import Size
from ...core.places import Places
from ...core.wording.text import visible
from .. import hosting
from ..attaching import Outcome
from . import visit
from .dialogs import confirm
from .formats import MUTED, folder, plain
from .hub import Located
from .launcher import Launcher, Order, setup_command
from .lending import Lender
from .part import Part
from .start_form import StartForm

NO_CLIENT = "None of Claude Code, Codex, Gemini CLI and opencode is installed."


class HostedAgents:
    def __init__(
        self, part: Part, lender: Lender, launcher: Launcher, on_back: Callable[[Located | None], object]
    ) -> None:
        """`on_back` gets the agent that the person has just left, or None if that has ended."""
        self._part = part
        self._lender = lender
        self._launcher = launcher
        self._on_back = on_back

    def offer_to_start(self) -> None:
        places = self._part.hub.places_of(self._part.hub.current)

        def start(form: StartForm, order: Order) -> None:
            form.show_progress(f"Starting {order.client}…")
            self._work(self._start(places, order, form))

        if clients := self._launcher.clients():
            self._part.app.push_screen(StartForm(folder(str(places.workspace), str(places.workspace)), clients, start))
        else:
            self._part.hub.on_refusal(NO_CLIENT)

    def enter(self, chosen: Located) -> None:
        if keeper := chosen.agent.keeper:
            self._work(self._visit(self._part.hub.places_of(chosen.link), keeper, chosen.agent.name))

    def offer_to_end(self, chosen: Located) -> None:
        agent = chosen.agent
        if not agent.is_hosted:
            why = "has ended already" if agent.state == "gone" else "runs in a window of its own. End it there"
            self._part.confirm(f"{agent.name} {why}.")
            return
        details = [plain("Its files and its worktree stay, and b in the list of agents resumes it.", MUTED)]
        if agent.state not in ("done", "idle"):
            details.insert(0, plain("It is in the middle of its work, which is cut short.", "$text-warning"))
        question = f"End {visible(agent.name)}?"
        self._part.app.push_screen(confirm(question, details, "end it", lambda: self._work(self._end(chosen))))

    def resume(self, chosen: Located) -> None:
        agent = chosen.agent
        if agent.can_resume:
            self._work(self._resume(chosen))
        elif agent.is_hosted:
            self._part.confirm(f"{agent.name} is running. Press enter to go to it.")
        else:
            self._part.confirm(f"{agent.name} cannot be resumed here. Only a real client that was hosted can.")

    def _work(self, work: Coroutine[Any, Any, None]) -> None:
        async def report_refusal() -> None:
            try:
                await work
            except Refusal as refusal:
                self._part.hub.on_refusal(str(refusal))

        self._part.run_worker(report_refusal())

    async def _start(self, places: Places, order: Order, form: StartForm) -> None:
        try:
            started = await self._set_up_and_start(places, order, form)
        except Refusal as refusal:
            if not form.is_active:
                raise
            form.show_problem(str(refusal))
            return
        if form.is_active:
            form.dismiss()
            await self._visit(started.places, started.keeper, started.name)
        else:  # the person has not waited for it
            self._part.confirm(f"{started.name} has started.")

    async def _set_up_and_start(self, places: Places, order: Order, form: StartForm) -> hosting.HostedAgent:
        size = Size(*self._part.app.size)
        try:
            return await asyncio.to_thread(self._launcher.start, places, order, size)
        except hosting.NotSetUp:
            if not form.is_active:
                raise
        await self._lender.run(setup_command(places, order.client))
        return await asyncio.to_thread(self._launcher.start, places, order, size)

    async def _end(self, chosen: Located) -> None:
        await asyncio.to_thread(hosting.end_agent, self._part.hub.places_of(chosen.link), chosen.agent.name)
        self._part.confirm(f"{chosen.agent.name} has ended.")

    async def _resume(self, chosen: Located) -> None:
        self._part.confirm(f"Resuming {chosen.agent.name}…")
        await asyncio.to_thread(hosting.resume_agent, self._part.hub.places_of(chosen.link), chosen.agent.name)
        self._part.confirm(f"{chosen.agent.name} runs again. Press enter to go to it.")

    async def _visit(self, places: Places, keeper: str, name: str) -> None:
        if self._lender.is_lent:  # enter was pressed twice
            return
        self._part.confirm(f"Attaching to {name}…")
        ended = await self._lender.run_when_ready(visit.command(places, keeper, name))
        outcome = visit.outcome_of(ended.code)
        self._part.app.clear_notifications()
        if outcome is None:
            raise Refusal(ended.errors.strip().rpartition("\n")[2] or f"The view of {name} was ended.")
        if outcome in (Outcome.EXITED, Outcome.FAILED):
            self._part.confirm(f"{name} has exited. In the list of agents, b resumes it.")
        elif outcome is Outcome.REPLACED:
            self._part.confirm(f"Another window has attached to {name}.")
        self._on_back(next((one for one in self._part.hub.agents if one.agent.keeper == keeper), None))
