"""What each address does. None of them decides an approval."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from .. import __version__
from ..agents.presence import Presence
from ..calls.pipeline import Pipeline
from ..chat import BRIDGE_PROTOCOL, prompt
from ..mcp_server.tool_list import ToolList
from ..processes.host import CommandHost
from ..secrets.placeholders import hidden
from ..service.views import Views
from ..wording.text import decodable, iso_time, shorten
from . import callers, landing
from .answers import Answers
from .guard import BODY, CUT_SHORT, ENDED, Json, refusal, require_json, strict_json
from .keys import GUESS_SECONDS, Keys
from .turns import Turn, Turns

Body = TypeVar("Body", bound=BaseModel)
_SLOW_DOWN = {"retry-after": str(GUESS_SECONDS)}

log = logging.getLogger(__name__)


class _Redeem(BaseModel):
    code: str = Field(alias="bridgeCode")
    version: Any = Field(default=None, alias="browserExtensionVersion")
    protocol: Any = Field(default=None, alias="bridgeProtocolVersion")


class _ToolCall(BaseModel):
    name: str
    arguments: dict[str, Any] | None = None
    internal_call_id: str | int | None = None


class Routes:
    def __init__(
        self,
        *,
        host: CommandHost,
        pipeline: Pipeline,
        tool_list: ToolList,
        views: Views,
        presence: Presence,
        keys: Keys,
        answers: Answers,
        turns: Turns,
    ) -> None:
        self._host, self._places, self._settings = host, host.places, host.settings
        self._pipeline, self._tool_list, self._views, self._presence = pipeline, tool_list, views, presence
        self._keys, self._answers, self._turns = keys, answers, turns

    def app(self, mcp: ASGIApp) -> Starlette:
        routes = [
            Route("/v1/tools/call", self._call, methods=["POST"]),
            Route("/mcp", mcp, methods=["GET", "POST", "DELETE"]),
            Route("/v1/status", self._status),
            Route("/v1/chat/prompt", self._prompt),
            Route("/v1/chat/turn", self._turn, methods=["POST"]),
            Route("/v1/bridge/redeem", self._redeem, methods=["POST"]),
            Route("/bridge", self._landing),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: _refuse})

    async def _landing(self, request: Request) -> Response:
        guesses = self._keys.landing_guesses
        if guesses.too_many:
            return landing.too_many(_SLOW_DOWN)
        if self._keys.codes.unspent(request.query_params.get("bridgeCode", "")):
            return landing.waiting(self._places)
        guesses.note()
        return landing.expired()

    async def _redeem(self, request: Request) -> Response:
        if "origin" not in request.headers:
            raise HTTPException(403, "A launch code is redeemed from an allowed Origin, and this request names none.")
        if self._keys.redeem_guesses.too_many:
            raise HTTPException(429, "Too many wrong codes. Run `shellgate pair` for a new one.", _SLOW_DOWN)
        asked = _body(request, _Redeem)
        if not (launch := self._keys.codes.unspent(asked.code)):
            self._keys.redeem_guesses.note()
            raise HTTPException(410, "This code is used or has expired. Run `shellgate connect` or `pair` again.")
        if (asked.version, asked.protocol, type(asked.protocol)) != (__version__, BRIDGE_PROTOCOL, int):
            launch.state = "mismatch"
            theirs = shorten(f"{asked.version!r}, protocol {asked.protocol!r}", 80)
            raise HTTPException(
                409,
                f"The extension is version {theirs}, and shellgate is {__version__}, protocol {BRIDGE_PROTOCOL}. "
                "Reload the extension at chrome://extensions, then this page; or run `shellgate connect` again.",
            )
        token, launch.state = self._keys.token.value, "paired"
        log.info("a browser was paired")
        self._presence.note_activity()
        return Json({"success": True, "token": token, "siteUrl": launch.site_url, **self._about()})

    async def _status(self, _: Request) -> Response:
        await self._settings.catch_up()
        status = self._views.status().model_dump(include={"version", "build_hash", "last_interrupted"})
        return Json({"ok": True, "startedAt": iso_time(self._views.started_at), **status, **self._about()})

    async def _call(self, request: Request) -> Response:
        asked = _body(request, _ToolCall)
        await self._settings.catch_up()  # replyWithinMs is read before the call does so
        client = self._presence.seen(callers.named(request.headers.get("x-shellgate-client", "")))
        arguments = asked.arguments or {}
        if asked.internal_call_id in (None, ""):
            work = self._pipeline.call(client, asked.name, arguments)
        else:
            work = self._answers.reply(f"call {asked.internal_call_id}", client, asked.name, arguments)
        return await _while_connected(request, work)

    async def _prompt(self, _: Request) -> Response:
        tools = await self._tool_list.when_listed()
        text, secrets = await asyncio.to_thread(prompt.write, tools, self._host.zones), self._host.secrets
        await secrets.search()
        secrets.catch_up()
        return Json({"text": hidden(secrets.table(), text)})

    async def _turn(self, request: Request) -> Response:
        turn = _body(request, Turn, json.loads)  # not strictly: a page's text may hold half a surrogate pair
        return Json(await self._turns.advance(turn))

    def _about(self) -> dict[str, Any]:
        settings = self._settings.now
        return {
            "workspaceId": self._places.workspace_id,
            "workspace": decodable(self._places.workspace),
            "gatewayInstanceId": self._views.instance_id,
            "idleTimeoutMs": round(settings.idle_timeout_minutes * 60_000),
            "idleMs": round((time.monotonic() - self._presence.last_activity) * 1000),
            "bridgeRequestMs": settings.timeouts.bridge_request_ms,
        }


def _body(request: Request, model: type[Body], parse: Callable[[bytes], Any] = strict_json) -> Body:
    require_json(request.headers)
    try:
        return model.model_validate(parse(request.scope[BODY]), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise HTTPException(400, "The body must be a JSON object.") from None
        raise HTTPException(400, f"`{problem['loc'][0]}` is wrong: {problem['msg']}.") from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None


async def _while_connected(request: Request, work: Coroutine[Any, Any, dict[str, Any]]) -> Response:
    """With the body read, all that is left to receive is the news that the client has gone."""
    await request.body()
    working, gone = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, gone, request.scope[ENDED]], return_when=asyncio.FIRST_COMPLETED)
        return Json(working.result()) if working.done() else refusal(503, CUT_SHORT)
    finally:
        working.cancel()
        gone.cancel()


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    reasons = {
        404: "There is no such route. MCP is at /mcp.",
        405: f"This route takes {(error.headers or {}).get('Allow')}, not {shorten(request.method, 20)}.",
    }
    return refusal(error.status_code, reasons.get(error.status_code, error.detail), error.headers)
