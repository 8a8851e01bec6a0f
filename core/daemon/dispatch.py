"""Gives each message of one connection to the SDK's server, and writes the answer. The first request fixes the era.

The SDK's own loop does the same by way of memory streams and task groups, which took a third of a short call's time.
Tool calls go straight to their handler, since the SDK would validate each one twice and its result twice more.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from mcp.server.connection import Connection, NotifyOnlyOutbound
from mcp.server.lowlevel import Server
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared.dispatcher import DispatchContext, as_request_id, coerce_request_id
from mcp.shared.exceptions import MCPError, NoBackChannelError
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.jsonrpc_dispatcher import progress_token_from_params
from mcp_types import (
    CONNECTION_CLOSED,
    INVALID_REQUEST,
    PROTOCOL_VERSION_META_KEY,
    SERVER_INFO_META_KEY,
    UNSUPPORTED_PROTOCOL_VERSION,
    JSONRPCNotification,
    JSONRPCRequest,
    RequestId,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..calls.call import Progress
from ..client import wire
from ..loop.mcp_streams import Outgoing, Source
from ..loop.tasks import Tasks

Params = Mapping[str, Any] | None
OnCall = Callable[[Connection, Mapping[str, Any], Progress], Awaitable[dict[str, Any]]]


class _BackChannel:
    """What the SDK needs to speak to the client: about one request, or with no id about none."""

    message_metadata = None
    can_send_request = False
    _reports = 0

    def __init__(self, outgoing: Outgoing, request_id: RequestId | None = None, params: Params = None) -> None:
        self._outgoing, self.request_id, self._params = outgoing, request_id, params

    async def send_raw_request(self, method: str, params: Params, opts: object = None) -> dict[str, Any]:
        raise NoBackChannelError(method)

    async def notify(self, method: str, params: Params, opts: object = None) -> None:
        await self._outgoing.send_message(method=method, **({} if params is None else {"params": params}))

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if (token := progress_token_from_params(self._params)) is not None:
            news = {"progressToken": token, "progress": progress, "total": total, "message": message}
            await self.notify(
                "notifications/progress", {key: value for key, value in news.items() if value is not None}
            )

    async def report(self, message: str) -> None:
        self._reports += 1
        await self.progress(self._reports, message=message)


class Dispatcher:
    def __init__(self, server: Server[Any], outgoing: Outgoing, on_call: OnCall) -> None:
        self._server, self._outgoing, self._on_call = server, outgoing, on_call
        self._old_era = ServerRunner(server, Connection.for_loop(_BackChannel(outgoing)), {})
        self._is_new_era: bool | None = None
        self._open: dict[RequestId, asyncio.Task[None]] = {}
        self._cancelled: set[asyncio.Task[None]] = set()  # by the client, which then expects no answer
        self._has_input_ended = False

    async def run(self, incoming: Source) -> None:
        """Until the client has gone, which cancels its requests."""
        async with Tasks() as tasks:
            async for item in incoming:
                message = item.message
                if isinstance(message, JSONRPCNotification):
                    await self._notice(message)
                elif isinstance(message, JSONRPCRequest):
                    self._open[coerce_request_id(message.id)] = task = tasks.start(self._answer(message))
                    if message.method == "initialize":  # what follows depends on its outcome
                        await asyncio.wait([task])
            self._has_input_ended = True

    async def _notice(self, message: JSONRPCNotification) -> None:
        if message.method == "notifications/cancelled":
            request_id = as_request_id((message.params or {}).get("requestId"))
            if request_id is not None and (task := self._open.pop(coerce_request_id(request_id), None)):
                self._cancelled.add(task)
                task.add_done_callback(self._cancelled.discard)
                task.cancel()
        elif not self._is_new_era:  # the new one has no other notification that is of use here
            await self._old_era.on_notify(
                cast("DispatchContext[Any]", _BackChannel(self._outgoing)), message.method, message.params
            )

    async def _answer(self, request: JSONRPCRequest) -> None:
        task, answer = asyncio.current_task(), {}
        try:
            answer["result"] = await self._result(request)
        except asyncio.CancelledError:
            # A client that has only closed its own end still reads. When the daemon stops there is no answer, as after
            # a crash, so that the client says what became of the call.
            if self._has_input_ended and task not in self._cancelled:
                self._outgoing.write(wire.error(request.id, CONNECTION_CLOSED, "Connection closed"))
            raise
        except Exception as error:  # the boundary; the SDK logs what is no fault of the client's
            answer["error"] = modern_error_data(error).model_dump(by_alias=True, exclude_unset=True)
        finally:
            if self._open.get(key := coerce_request_id(request.id)) is task:
                del self._open[key]
        await self._outgoing.send_message(id=request.id, **answer)

    async def _result(self, request: JSONRPCRequest) -> dict[str, Any]:
        runner, channel = self._runner(request), _BackChannel(self._outgoing, request.id, request.params)
        if request.method != "tools/call" or not runner.connection.initialize_accepted:
            return await runner.on_request(cast("DispatchContext[Any]", channel), request.method, request.params)
        result = await self._on_call(runner.connection, request.params or {}, channel.report)
        if not self._is_new_era:
            return result
        meta = {SERVER_INFO_META_KEY: self._server.server_info_stamp, **result.get("_meta", {})}
        return {"resultType": "complete", **result, "_meta": meta}

    def _runner(self, request: JSONRPCRequest) -> ServerRunner[Any]:
        params, is_handshake = request.params or {}, request.method == "initialize"
        meta = params.get("_meta")
        has_envelope = not is_handshake and isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta
        if self._is_new_era is None:
            self._is_new_era = has_envelope
        if not self._is_new_era:
            if has_envelope:
                raise MCPError(INVALID_REQUEST, "This connection began in the handshake era, which has no envelope.")
            return self._old_era
        if is_handshake:
            versions = {"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": params.get("protocolVersion")}
            raise MCPError(UNSUPPORTED_PROTOCOL_VERSION, "This connection began without a handshake.", versions)
        route = classify_inbound_request({"method": request.method, "params": request.params})
        if isinstance(route, InboundLadderRejection):
            raise MCPError(route.code, route.message, route.data)
        outbound = NotifyOnlyOutbound(_BackChannel(self._outgoing))
        connection = Connection.from_envelope(
            route.protocol_version, route.client_info, route.client_capabilities, outbound=outbound
        )
        return ServerRunner(self._server, connection, {})
