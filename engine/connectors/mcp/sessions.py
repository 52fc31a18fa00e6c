"""The MCP clients of one session of a run."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from pydantic import JsonValue

from engine.connectors.mcp import results
from engine.connectors.mcp.client import CONNECT_SECONDS, Client, RequestFailed, SessionExpired, load_sdk
from engine.connectors.mcp.connection import McpServer
from engine.connectors.mcp.schemas import portable_schema
from engine.errors import StepError, WaylineError
from engine.files import File, split_files
from engine.redaction import Redactor
from engine.values import ValueTooLarge, shorten, validate_json

T = TypeVar("T")
_Connecting = asyncio.Future[tuple[McpServer, Client] | StepError]


class McpSessions:
    """Connects to each MCP server on first use, and keeps the connection until it is closed."""

    def __init__(self, saved: Callable[[str], McpServer | None]) -> None:
        self._saved = saved
        self._clients: dict[str, _Connecting] = {}
        self._connection_tasks: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()
        self._read_only: dict[str, set[str]] = {}  # by server

    async def tools(self, name: str) -> list[Any]:
        return await asyncio.to_thread(_tool_definitions, *await self._list(name))

    async def read_only_tools(self, name: str) -> set[str]:
        """The names of the server's tools that have `readOnlyHint`."""
        if name not in self._read_only:
            await self._list(name)
        return self._read_only[name]

    async def call(self, name: str, tool: str, arguments: dict[str, Any]) -> tuple[JsonValue, list[File]]:
        """A tool's result, and the files that it refers to."""
        failed = f'The tool "{tool}" of "{name}" failed'
        server, result = await self._request(name, failed, lambda client: client.call_tool(tool, arguments))
        return await asyncio.to_thread(_tool_output_or_raise, server, failed, result)

    async def close(self) -> None:
        self._closing.set()
        if self._connection_tasks:
            _, slow = await asyncio.wait(self._connection_tasks, timeout=5)
            for task in slow:
                task.cancel()

    async def _list(self, name: str) -> tuple[McpServer, list[Any]]:
        server, tools = await self._request(name, f'The MCP server "{name}" did not list its tools', Client.list_tools)
        self._read_only[name] = {tool.name for tool in tools if tool.annotations and tool.annotations.read_only_hint}
        return server, tools

    async def _request(
        self, name: str, failed: str, request: Callable[[Client], Awaitable[T]], *, may_resend: bool = True
    ) -> tuple[McpServer, T]:
        """Make a request of a server, connecting first if need be. Raises StepError, which may begin with `failed`."""
        if not (connecting := self._clients.get(name)):
            connecting = self._clients[name] = asyncio.Future()
            self._connection_tasks.append(asyncio.create_task(self._keep_connected(name, connecting)))
        connected = await asyncio.shield(connecting)
        if isinstance(connected, StepError):
            raise StepError(connected.type, connected.message)
        server, client = connected
        try:
            return server, await request(client)
        except RequestFailed as error:
            raise _request_failure(server, failed, str(error), is_permanent=error.is_permanent) from None
        except Exception as error:
            self._forget(name, connecting)
            if not (may_resend and isinstance(error, SessionExpired)):
                raise StepError("mcp", server.describe_failure(error)) from None
        return await self._request(name, failed, request, may_resend=False)

    async def _keep_connected(self, name: str, ready: _Connecting) -> None:
        """Connect, and stay so until closed. The SDK's contexts must be left by the task that entered them."""
        server = None
        try:
            server = await asyncio.to_thread(self._find_server, name)
            async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                ready.set_result((server, await server.connect(stack)))
                limit.reschedule(None)
                await self._closing.wait()
        except Exception as error:
            self._forget(name, ready)
            if not ready.done():
                ready.set_result(StepError("mcp", server.describe_failure(error) if server else str(error)))

    def _forget(self, name: str, lost: _Connecting) -> None:
        """Have the next request connect anew, unless another has done so already."""
        if self._clients.get(name) is lost:
            del self._clients[name]

    def _find_server(self, name: str) -> McpServer:
        if not (server := self._saved(name) or McpServer.from_environment(name)):
            raise WaylineError(
                f'There is no MCP server "{name}". '
                f"Add it under MCP servers in Settings, or with `wayline mcp add {name}`."
            )
        if server.problem:
            raise WaylineError(server.problem)
        load_sdk()  # before the time limit starts
        return server


def _tool_definitions(server: McpServer, tools: list[Any]) -> list[Any]:
    """The tools as a model is offered them."""
    redacted = Redactor(server.secret_values()).redact_value
    return [
        {
            "name": tool.name,
            "description": redacted(tool.description or tool.title or ""),
            "parameters": redacted(portable_schema(tool.input_schema)),
        }
        for tool in tools
    ]


def _tool_output_or_raise(server: McpServer, failed: str, result: Any) -> tuple[JsonValue, list[File]]:
    """A tool's result, without the server's secrets. Raises StepError if it is an error, or past a limit."""
    if result.is_error:
        raise _request_failure(server, failed, results.error_text_of(result))
    try:
        value, files = split_files(results.value_of(result))
        value = validate_json(value)
    except ValueError as error:
        remedy = " Ask for less." if isinstance(error, ValueTooLarge) else ""
        raise _request_failure(server, failed, f"its result {error}.{remedy}", is_permanent=True) from None
    return Redactor(server.secret_values()).redact_value(value), files


def _request_failure(server: McpServer, failed: str, cause: str, *, is_permanent: bool = False) -> StepError:
    return StepError("mcp", f"{failed}: {shorten(server.redact_error(cause), 1000)}", is_permanent=is_permanent)
