"""The MCP servers that one stretch of a run talks to. Each is connected on first use, and let go at its end."""

import asyncio
import importlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

from pydantic import JsonValue

from engine.errors import StepError, WaylineError
from engine.redaction import Redactor
from engine.servers.settings import Server
from engine.values import shorten

CONNECT_SECONDS = 60
_MOST_PAGES = 50


class Sessions:
    def __init__(self, saved: Callable[[str], Server | None]) -> None:
        self._saved = saved
        self._clients: dict[str, asyncio.Future[tuple[Server, Any] | StepError]] = {}
        self._holders: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()

    async def tools(self, name: str) -> list[Any]:
        async def every_page(client: Any) -> list[Any]:
            pages = [await client.list_tools()]
            while pages[-1].next_cursor and len(pages) < _MOST_PAGES:
                pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
            return [tool for page in pages for tool in page.tools]

        server, found = await self._ask(name, lambda client: asyncio.wait_for(every_page(client), CONNECT_SECONDS))
        redacted = Redactor(server.secrets).value
        return [
            {"name": t.name, "description": redacted(t.description or ""), "parameters": redacted(t.input_schema)}
            for t in found
        ]

    async def call(self, name: str, tool: str, arguments: dict[str, Any]) -> JsonValue:
        server, result = await self._ask(name, lambda client: client.call_tool(tool, arguments))
        text = "\n".join(getattr(block, "text", None) or f"[{block.type}]" for block in result.content)
        if result.is_error:
            raise StepError("mcp", f'The tool "{tool}" of "{name}" failed: {shorten(_redacted(text, server), 1000)}')
        if not isinstance(value := result.structured_content, dict):
            value = text
        elif list(value) == ["result"]:  # a plain value comes wrapped
            value = value["result"]
        return await asyncio.to_thread(Redactor(server.secrets).value, value)

    async def close(self) -> None:
        self._closing.set()
        if self._holders:
            _, slow = await asyncio.wait(self._holders, timeout=5)
            for holder in slow:
                holder.cancel()

    async def _ask(self, name: str, request: Callable[[Any], Any]) -> tuple[Server, Any]:
        if name not in self._clients:
            self._clients[name] = asyncio.Future()
            self._holders.append(asyncio.create_task(self._hold(name, self._clients[name])))
        connected = await asyncio.shield(self._clients[name])
        try:
            if isinstance(connected, StepError):
                raise StepError(connected.type, connected.message)
            return connected[0], await request(connected[1])
        except Exception as error:
            self._clients.pop(name, None)  # the next try connects anew
            raise error if isinstance(connected, StepError) else _failure(connected[0], error) from None

    async def _hold(self, name: str, ready: asyncio.Future[tuple[Server, Any] | StepError]) -> None:
        """The SDK's contexts must be left by the task that entered them."""
        server = None
        try:
            server = await asyncio.to_thread(self._find, name)
            async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                ready.set_result((server, await _connect(server, stack)))
                limit.reschedule(None)
                await self._closing.wait()
        except Exception as error:
            if not ready.done():
                ready.set_result(_failure(server, error) if server else StepError("mcp", str(error)))

    def _find(self, name: str) -> Server:
        if not (server := self._saved(name) or Server.from_environment(name)):
            raise WaylineError(
                f'There is no MCP server "{name}". Add it in Settings, or with `wayline mcp add {name}`.'
            )
        server.check()
        importlib.import_module("mcp.client")  # slow, so not on the event loop
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its errors reach the user on the node instead
        return server


async def _connect(server: Server, stack: AsyncExitStack) -> Any:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        stack.enter_context(_address_kept_from_log(server))
        headers = {"Authorization": f"Bearer {server.token}"} if server.token else {}
        http = await stack.enter_async_context(
            httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
        )
        return await stack.enter_async_context(Client(streamable_http_client(server.url, http_client=http)))
    command = StdioServerParameters(command=server.target[0], args=server.target[1:], env=server.environment)
    log = stack.enter_context(os.fdopen(os.dup(2), "w"))  # sys.stderr may be no real file, as in a notebook
    return await stack.enter_async_context(Client(stdio_client(command, log)))


def _failure(server: Server, error: BaseException) -> StepError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = shorten(_redacted(str(error) or type(error).__name__, server), 300)
    return StepError("mcp", f'The MCP server "{server.name}" ({server.place}) failed: {cause}. Check its set-up.')


def _redacted(trouble: str, server: Server) -> str:
    """In an error, all of the address after its host counts as secret."""
    parts = urlsplit(server.url or "")
    after_host = (part for part in (parts.path.strip("/"), parts.query) if len(part) >= 8)
    return Redactor([*server.secrets, *after_host]).text(trouble)


@contextmanager
def _address_kept_from_log(server: Server) -> Iterator[None]:
    """httpx2 logs each request's URL, which a host program may have asked to see."""

    def redact(record: logging.LogRecord) -> bool:
        record.msg, record.args = _redacted(record.getMessage(), server), None
        return True

    logging.getLogger("httpx2").addFilter(redact)
    try:
        yield
    finally:
        logging.getLogger("httpx2").removeFilter(redact)
