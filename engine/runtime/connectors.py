"""The interface through which effects reach models, web services, collections, MCP servers and saved connections."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from pydantic import JsonValue

from engine.connections import Connection
from engine.files import File
from engine.runtime.chat import ChatClient

C = TypeVar("C", bound=Connection)


@dataclass(frozen=True)
class HttpRequest:
    """A rendered HTTP request."""

    method: str
    url: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: Any  # JSON. When it is sent, it or the fields of its form may be Files.
    secret: str | None  # its name; a step never sees its value
    as_file: bool = False  # whether even a text comes back as a file

    def header(self, name: str) -> str | None:
        """A header's value, by its lower-case name."""
        return next((value for own, value in self.headers.items() if own.lower() == name), None)

    def without_headers(self) -> "HttpRequest":
        """The request as another host may see it: any header but the type of its body may hold a credential."""
        content_type = self.header("content-type")
        return replace(self, headers={"Content-Type": content_type} if content_type else {})

    def as_json(self) -> JsonValue:
        """Its parts that are not empty, as a saved test holds them."""
        parts: dict[str, Any] = vars(self) | {"query": [list(pair) for pair in self.query]}
        return {name: part for name, part in parts.items() if part}


@dataclass(frozen=True)
class HttpResponse:
    """A response whose status is below 400, without the request's secret."""

    status: int
    headers: dict[str, str]  # by lower-case name
    links: dict[str, str]  # by relation
    body: JsonValue | File  # parsed, if it is JSON


class FileAccess(Protocol):
    """The files that one run may read."""

    async def find(self, ids: Collection[str]) -> dict[str, File]:
        """Those of these files that the run may read, by id."""
        ...

    async def save(self, files: Collection[File]) -> None:
        """Store files that the run has made."""
        ...


class Connectors(ChatClient, Protocol):
    """The clients for outside systems. Call them only from inside an effect. Each method raises StepError."""

    @property
    def files(self) -> FileAccess: ...

    async def send_http(self, request: HttpRequest) -> HttpResponse: ...

    async def search(self, collection: str, query: str, count: int, rerank: str | None = None) -> Any:
        """The best passages, each with its source. `rerank` names a model that chooses among them."""
        ...

    async def add_document(self, collection: str, source: str, file: File) -> int:
        """Add a document to a collection, or replace the one of its source. Returns the number of its passages."""
        ...

    async def list_mcp_tools(self, server: str) -> list[Any]:
        """The server's tools. Each has `name`, `description` and `parameters`."""
        ...

    async def is_mcp_tool_read_only(self, server: str, tool: str) -> bool:
        """Whether the server marks the tool as one that changes nothing."""
        ...

    async def call_mcp_tool(self, server: str, tool: str, arguments: dict[str, Any]) -> JsonValue: ...

    async def load_connection(self, of_type: type[C], name: str) -> C:
        """A saved connection, with its secrets decrypted."""
        ...
