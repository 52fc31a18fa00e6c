"""The addresses of the MCP servers. They are stateless, so any studio can answer any request."""

import json
from asyncio import to_thread
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Request, Response
from starlette.types import Message, Receive, Scope, Send

from engine import limits
from engine.services import Principal
from engine.services.flows import FlowService
from engine.services.runs import RunService
from engine.values import ValueTooLarge, parse_json
from studio.api.rules import authorized_for
from studio.backend import services

if TYPE_CHECKING:
    from mcp.server import Server

router = APIRouter(tags=["integrations"])

Caller = Annotated[Principal, authorized_for(RunService.start_published)]
Author = Annotated[Principal, authorized_for(FlowService.create)]
ServerFactory = Callable[[], "Server[Any]"]  # it runs in a thread, since the SDK takes a second to load

_PARSE_ERROR = -32700
_REQUEST_SPEC = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}
_ERROR_RESPONSE_SPEC = {
    "description": "A JSON-RPC error, or a refusal.",
    "content": {"application/json": {"schema": {}}},
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    202: {"description": "A notification was taken."},
    **dict.fromkeys((400, 404, 406, 413), _ERROR_RESPONSE_SPEC),
}


class McpSdkHandoff(Response):
    """Hands the request, whose body has been read already, to the MCP SDK."""

    def __init__(self, create_server: ServerFactory, body: bytes) -> None:
        super().__init__(body)
        self._create_server = create_server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = [{"type": "http.request", "body": self.body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        server = await to_thread(self._create_server)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=limits.REQUEST_BYTES
        )
        async with manager.run():
            await manager.handle_request(scope, receive_again, send)


@router.post("/mcp", openapi_extra=_REQUEST_SPEC, responses=_RESPONSES)
async def serve_mcp(principal: Caller, request: Request) -> Response:
    """Streamable HTTP. Each published flow is a tool."""
    return await _hand_off(request, partial(_published_flows_server, principal))


@router.post("/mcp/authoring", openapi_extra=_REQUEST_SPEC, responses=_RESPONSES)
async def serve_authoring(principal: Author, request: Request) -> Response:
    """Streamable HTTP. The tools with which a model draws flows."""
    return await _hand_off(request, partial(_authoring_server, principal))


@router.api_route("/mcp", methods=["GET", "DELETE"], include_in_schema=False)
async def refuse_sessions(_principal: Caller) -> Response:
    """This is how a client learns that there is no stream to listen to, and no session to end."""
    body = json.dumps({"detail": "This is an MCP server. Give its address to an MCP client, which will POST to it."})
    return Response(body, 405, {"Allow": "POST"}, media_type="application/json")


@router.api_route("/mcp/authoring", methods=["GET", "DELETE"], include_in_schema=False)
async def refuse_authoring_sessions(principal: Author) -> Response:
    return await refuse_sessions(principal)


async def _hand_off(request: Request, create_server: ServerFactory) -> Response:
    body = await request.body()
    try:
        await to_thread(lambda: parse_json(body.decode()))
    except ValueError as error:
        cause = "is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
        answer = {"jsonrpc": "2.0", "id": None, "error": {"code": _PARSE_ERROR, "message": f"The body {cause}."}}
        return Response(
            json.dumps(answer), 413 if isinstance(error, ValueTooLarge) else 400, media_type="application/json"
        )
    return McpSdkHandoff(create_server, body)


def _published_flows_server(principal: Principal) -> "Server[Any]":
    from studio.api.integrations.mcp_server import create_server

    return create_server(principal)


def _authoring_server(principal: Principal) -> "Server[Any]":
    from studio.authoring.mcp_server import create_server

    return create_server(services(), lambda: principal)
