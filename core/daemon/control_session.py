"""One connection to the control socket: a dashboard, or one command of the person's."""

import asyncio
from collections.abc import Callable
from typing import assert_never

from ..control import events, hosting, leftovers, replies, requests, review, turns
from ..control.items import HistoryState, SecretView
from ..gateway.switch import Gateway
from ..loop.sockets import write_if_open
from ..service import views
from ..service.assembly import Service
from ..service.steering import Steering
from ..service.viewer import Viewer
from ..shells.watchable import Watchable
from ..wording.text import decodable


class ControlSession:
    """Passes each request to the part that carries it out."""

    def __init__(
        self, *, service: Service, gateway: Gateway, stop: Callable[[str], None], writer: asyncio.StreamWriter
    ) -> None:
        self._views, self._decisions, self._start_task = service.views, service.decisions, service.start_task
        self._gateway, self._stop = gateway, stop
        self._timeline, self._past, self._hiding = service.timeline, service.history_requests, service.hiding
        self._agents, self._agent_views, self._supervising = service.agents, service.agent_views, service.supervising
        self._hosted = service.hosted
        self._turns = service.turn_requests
        self._reviews = service.reviews
        self._leftovers = service.leftovers
        self._changes = service.changes
        self._exposures, self._session_watch = service.exposures, service.session_watch
        self._steering = Steering(
            service.pool,
            service.start_task,
            lambda shell_id: write_if_open(writer, events.Released(shell_id=shell_id).encode()),
        )
        self._viewer = Viewer(
            views=service.views,
            presence=service.presence,
            changes=service.changes,
            start_task=service.start_task,
            writer=writer,
        )

    async def carry_out(self, request: requests.Request) -> replies.Reply | None:
        """None stands for `Done`. Requests are answered in order, so what is slow goes on in the background."""
        self._viewer.hurry()
        decisions, steering, gateway = self._decisions, self._steering, self._gateway
        match request:
            case requests.GetStatus():
                history = HistoryState(state=self._timeline.state, reason=decodable(self._timeline.reason) or None)
                return self._views.status(gateway.port).model_copy(
                    update={"history": history, "has_been_used": bool(self._agents.all)}
                )
            case requests.GetSettings():
                return self._views.settings()
            case requests.GetSecrets():
                return await self._secrets()
            case requests.GetPending():
                return replies.Pending(cards=self._views.cards())
            case requests.Subscribe():
                self._viewer.subscribe(request.in_view)
            case requests.Watch():
                self._viewer.watch(request.windows)
            case requests.Stop():
                self._stop("asked to by `shellgate stop`")

            case requests.Decide():
                decisions.decide(request)
            case requests.GetGrants():
                return replies.GrantList(grants=list(map(views.grant, decisions.grants())))
            case requests.Revoke():
                decisions.revoke(request.grant_id)
            case requests.GetEdits():
                return replies.EditList(edits=await self._past.edits())
            case requests.Undo():
                return replies.EditList(edits=[await self._past.undo_edit(request)])
            case requests.GetSteps():
                return await self._past.step_list(request)
            case turns.GetTurns() | turns.GetTurn():
                return await self._turns.carry_out(request)
            case (
                review.GetReview()
                | review.GetUnreviewed()
                | review.MarkSeen()
                | review.PutComment()
                | review.SendComments()
            ):
                return await self._reviews.carry_out(request)
            case requests.GetStep():
                return await self._past.step(request)
            case requests.UndoSteps():
                return await self._past.undo(request)
            case requests.Dismiss():
                decisions.dismiss(request.call_id)
            case requests.EndSurvivors():
                self._start_task(decisions.end_survivors(request.call_id))

            case requests.GetAgents():
                return replies.AgentList(agents=self._agent_views.all(afresh=True))
            case hosting.Host():
                return hosting.Hosted(name=self._hosted.host(request).name)
            case hosting.Launched():
                self._hosted.note_launch(request)
            case requests.Pause():
                self._agents.pause(request.name, is_paused=request.paused)
            case requests.Tell():
                self._supervising.tell(request)
            case requests.Rename():
                await self._supervising.rename(request)
                self._reviews.rename(request.name, request.new_name)
            case leftovers.GetLeftovers():
                return leftovers.LeftoverList(leftovers=await self._leftovers.all())
            case leftovers.StopLeftover():
                await self._leftovers.stop(request)
            case requests.GetAway():
                return await self._supervising.away()
            case requests.GetExpired():
                return replies.ExpiredList(cards=self._supervising.expired())
            case requests.DecideLate():
                self._supervising.decide_late(request)
            case requests.RunAgain():
                await self._supervising.run_again(request.call_id)
                self._changes.announce()

            case requests.GetHistory():
                return replies.History(commands=list(map(views.command, self._shown(request.shell_id).history)))
            case requests.GetOutput():
                return replies.CommandOutput(text=steering.output(request.shell_id, request.call_id))
            case requests.Find():
                return replies.Found(rows=self._shown(request.shell_id).screen.find(request.text))
            case requests.NewShell():
                return replies.Opened(shell_id=steering.open_new())
            case requests.StopCommand():
                steering.stop(request.shell_id, request.call_id)
            case requests.CloseShell():
                steering.close(request.shell_id)
            case requests.TakeOver():
                await steering.take_over(request)
            case requests.Type():
                await steering.type(request)
            case requests.GiveBack():
                await steering.give_back()

            case requests.Pair():
                return await gateway.pair(request.site_url)
            case requests.Unpair():
                await gateway.unpair()
            case requests.GetBridge():
                return replies.Bridge(state=gateway.keys.codes.state(request.code))
            case requests.GetToken():
                if request.rotate:
                    gateway.rotate_token()
                return replies.Token(token=gateway.keys.token.value)
            case _:
                assert_never(request)
        return None

    async def leave(self) -> None:
        self._viewer.close()
        await self._steering.give_back()

    def _shown(self, shell_id: str) -> Watchable:
        return self._hosted.terminals().get(shell_id) or self._steering.shown(shell_id)

    async def _secrets(self) -> replies.SecretList:
        """With those that have reached a model, also if they are in no place that is known."""
        found = await self._hiding.names()
        await self._session_watch.look()
        exposed = {one.name: one.advice for one in self._exposures.current()}
        found += [(name, "a tool's output") for name in sorted(exposed.keys() - dict(found).keys())]
        views = [SecretView(name=name, source=decodable(source), exposure=exposed.get(name)) for name, source in found]
        return replies.SecretList(is_on=self._hiding.known.is_on, secrets=views)
