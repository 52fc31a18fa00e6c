"""The real clients behind a run's effects."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from pydantic import JsonValue

from engine import limits
from engine.connectors.http.connection import Secret
from engine.connectors.mcp.connection import McpServer
from engine.connectors.mcp.sessions import McpSessions
from engine.connectors.models.client import LiteLLMModels
from engine.connectors.models.connection import ModelConnection
from engine.errors import OverBudget, StepError, StoreError, WaylineError
from engine.files import File
from engine.runs import retrieval
from engine.runs.files import RunFiles
from engine.runtime.chat import ModelRequest, ModelResponse, TextCallback, file_ids_of
from engine.runtime.connectors import C, HttpRequest, HttpResponse
from engine.runtime.journal.signals import Halted
from engine.settings import Settings
from engine.store import Store
from engine.store.flow_connections import FlowConnections
from engine.store.flows.limits import OVER_BUDGET
from engine.store.projects import COLLECTION
from engine.store.runs.leases import Lease


def create_model_client(
    store: Store, override: str | None = None, only: FlowConnections | None = None
) -> LiteLLMModels:
    """A client for the models that are connected in the store, or `only` for those that a flow may use."""
    connections = only or store.connections
    endpoints = [connection.endpoint for connection in connections.all(ModelConnection)]
    return LiteLLMModels(endpoints, connections.default_model(), override, only.withheld_models() if only else None)


class _CallSlots:
    """Limits on a run's calls at once. Each holds a connection, and one run must not take all that a process has."""

    def __init__(self) -> None:
        self.model = asyncio.Semaphore(limits.MODEL_CALLS)
        self.large_model = asyncio.Semaphore(limits.LARGE_MODEL_CALLS)  # each holds its files in memory
        self.http = asyncio.Semaphore(limits.HTTP_CALLS)


class LiveConnectors:
    """The `Connectors` of one session of a run. It sets up only what the run turns out to use."""

    def __init__(self, store: Store, lease: Lease, model: str | None, flow_id: str | None) -> None:
        self._store, self._run, self._override = store, lease.run, model
        self._lease, self._flow_id = lease, flow_id
        self._connections = FlowConnections(store, flow_id)
        self.files = RunFiles(store, lease.run)
        self._models: LiteLLMModels | None = None

    @cached_property
    def _sessions(self) -> McpSessions:
        return McpSessions(partial(self._connections.find, McpServer))

    @cached_property
    def _slots(self) -> _CallSlots:
        return _CallSlots()

    async def chat(self, request: ModelRequest, on_text: TextCallback) -> ModelResponse:
        if ids := {id for message in request.messages for id in file_ids_of(message)}:
            request = replace(request, files=await self.files.find(ids))
        is_large = sum(file.size for file in request.files.values()) > limits.MEGABYTE
        async with self._slots.large_model if is_large else nullcontext(), self._slots.model:
            models = await self._model_client()
            if self._lease.has_budget:
                await self._enforce_monthly_budget()
            return await models.chat(request, on_text)

    async def send_http(self, request: HttpRequest) -> HttpResponse:
        from engine.connectors.http.client import send  # httpx is slow to import

        async with self._slots.http:
            return await send(request, partial(self._connections.find, Secret), Settings().allowed_hosts)

    async def search(self, collection: str, query: str, count: int, rerank: str | None = None) -> Any:
        async with self._slots.model:
            with _as_step_error("retrieve"):
                await asyncio.to_thread(self._connections.check, COLLECTION, collection)
                return await retrieval.search(self._store, await self._model_client(), collection, query, count, rerank)

    async def add_document(self, collection: str, source: str, file: File) -> int:
        async with self._slots.model:
            with _as_step_error("index"):
                await asyncio.to_thread(self._connections.check, COLLECTION, collection)
                add = self._store.collections.add_file
                saved = await asyncio.to_thread(add, collection, source, file, actor=f"run {self._run}")
                await retrieval.embed_collection(self._store, await self._model_client(), collection, source)
        return saved.passages

    async def list_mcp_tools(self, server: str) -> list[Any]:
        return await self._sessions.tools(server)

    async def is_mcp_tool_read_only(self, server: str, tool: str) -> bool:
        return tool in await self._sessions.read_only_tools(server)

    async def call_mcp_tool(self, server: str, tool: str, arguments: dict[str, Any]) -> JsonValue:
        value, files = await self._sessions.call(server, tool, arguments)
        await self.files.save(files)
        return value

    async def load_connection(self, of_type: type[C], name: str) -> C:
        with _as_step_error("connection"):
            return await asyncio.to_thread(self._connections.get, of_type, name)

    async def close(self) -> None:
        if "_sessions" in vars(self):
            await self._sessions.close()

    async def _enforce_monthly_budget(self) -> None:
        try:
            await asyncio.to_thread(self._store.limits.check_budget, self._flow_id)
        except OverBudget as refusal:
            raise Halted(StepError(OVER_BUDGET, f"{refusal} Then resume this run.")) from None

    async def _model_client(self) -> LiteLLMModels:
        self._models = self._models or await asyncio.to_thread(
            create_model_client, self._store, self._override, self._connections
        )
        return self._models


@contextmanager
def _as_step_error(type: str) -> Iterator[None]:
    """A refusal fails the step. A fault of the database is not the step's, and is raised as it is."""
    try:
        yield
    except StoreError:
        raise
    except WaylineError as error:
        raise StepError(type, str(error)) from None
