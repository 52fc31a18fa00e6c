"""A flow, as pydantic models. Fields are declared in the order in which an export writes them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue, field_validator

import engine.nodes  # noqa: F401  (registers the kinds)
from engine.flow.schemas import check_schema
from engine.runtime.fields import ADVANCED, MULTILINE, ModelName, Part
from engine.runtime.node import OUT, AnyNode, Node

if TYPE_CHECKING:
    from engine.graph.topology import Topology

FORMAT = 1
Raw = dict[str, Any]  # a flow as parsed JSON, which may have errors


class Edge(Part):
    """In a file, `source` and `target` are written "from" and "to"."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    source: str = Field(validation_alias="from", serialization_alias="from")
    port: str | None = None
    target: str = Field(validation_alias="to", serialization_alias="to")


class Document(Part):
    format: Literal[1] = FORMAT
    name: str = Field(default="", description="What the flow is called.")
    description: Annotated[str, MULTILINE] = Field(default="", description="What it is for.")
    model: ModelName = Field(default=None, description="The model of every agent that names none.")
    input_schema: Annotated[dict[str, JsonValue] | None, ADVANCED] = Field(
        default=None, description="JSON Schema of the run's input. Its first example fills in the run form."
    )
    state: Annotated[dict[str, JsonValue], ADVANCED] = Field(default={}, description="Shared variables, at the start.")
    max_visits: Annotated[int, ADVANCED] = Field(
        default=100, gt=0, description="How often one node may run before the run fails."
    )
    nodes: list[AnyNode] = []
    edges: list[Edge] = []
    notes: list[JsonValue] = []
    tests: list[JsonValue] = []
    layout: dict[str, Annotated[list[int | float], Field(min_length=2, max_length=2)]] = {}

    _check_input_schema = field_validator("input_schema")(check_schema)

    def all_nodes(self) -> Iterator[Node]:
        """Every node, nested steps included."""
        for node in self.nodes:
            yield from node.walk()

    def topology(self) -> "Topology":
        """The graph, without edges to nodes that do not exist."""
        from engine.graph.topology import END, START, Link, Topology  # networkx is slow to import

        ids = [node.id for node in self.nodes]
        sources, targets = {START, *ids}, {END, *ids}
        links = (Link(edge.source, edge.port or OUT, edge.target) for edge in self.edges)
        return Topology(ids, (link for link in links if link.source in sources and link.target in targets))
