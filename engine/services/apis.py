"""Reading an API's description, and searching its operations."""

import asyncio
from dataclasses import dataclass

from engine.connectors.openapi.connection import SAMPLE, ApiConnection, sample_api
from engine.connectors.openapi.importing import import_api
from engine.connectors.openapi.operations import Operation
from engine.files import as_reference
from engine.services.files import FileService
from engine.services.permissions import FLOW, Permission, Principal, requires
from engine.store import Store
from engine.store.connections import ConnectionStore
from engine.store.flow_connections import FlowConnections


@dataclass(frozen=True)
class FoundOperations:
    """The result of a search."""

    matches: list[Operation]
    total: int  # of the matches, of which only the first are given
    chosen: dict[str, Operation]


class ApiService:
    """Shows editors what a saved API can do."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.READ, on=FLOW)
    def search(
        self, principal: Principal, flow_id: str, name: str, text: str, limit: int, chosen: list[str]
    ) -> FoundOperations:
        """The operations that have every word of the text, and those whose ids are `chosen`."""
        operations = _get_api(FlowConnections(self._store, flow_id), name).operations
        return FoundOperations(*operations.search(text, limit), operations.get(chosen))

    @requires(Permission.MANAGE_CONNECTIONS)
    def operations(self, principal: Principal, name: str, text: str, limit: int) -> list[Operation]:
        """As `search`, in any saved API, whichever projects it is restricted to."""
        return _get_api(self._store.connections, name).operations.search(text, limit)[0]


def _get_api(connections: ConnectionStore | FlowConnections, name: str) -> ApiConnection:
    is_sample = name == SAMPLE and not connections.find(ApiConnection, name)
    return sample_api() if is_sample else connections.get(ApiConnection, name)


async def with_description_read(store: Store, principal: Principal, api: ApiConnection) -> ApiConnection:
    """The API, ready to be saved. Raises WaylineError."""
    if (source := api.source) is None:
        return api
    if isinstance(source, str) and as_reference(source):
        source = await asyncio.to_thread(FileService(store).get_upload, principal, source)
    return await import_api(api, source)
