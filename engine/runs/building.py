"""Drawing a graph in Python."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from engine.errors import WaylineError
from engine.flow.document import Document, Edge
from engine.nodes import Route, Router, Tool
from engine.runtime.node import Node, as_node
from engine.runtime.tools import Function

# A node, one of its ports, a function, or the id of a node: "start", "end", "review", "review.rejected".
Stop = Node | tuple[Node, str] | Callable[..., Any] | str


def connect(document: Document, stops: tuple[Stop, ...]) -> None:
    by_id = {node.id: node for node in document.nodes}
    for (source, port), (target, _) in pairwise([_admit(document, by_id, stop) for stop in stops]):
        port = port or (by_id[source].approved_port() if source in by_id else None)
        document.edges.append(Edge(source=source, port=port, target=target))


def branch(document: Document, after: Stop, choose: Callable[..., Any], routes: Mapping[str, Stop]) -> None:
    """A tool that names the route, and a router that takes it and passes the tool's own input on."""
    name = _as_node(choose).id
    chooser = Tool.model_validate(
        {"id": name, "tool": _as_function(choose), "output": {"route": "{{ output }}", "value": "{{ input }}"}}
    )
    exact = [Route(name=route, value=route) for route in routes]
    router = Router(id=f"{name}_routes", routes=exact, on="{{ input.route }}", output="{{ input.value }}")
    connect(document, (after, chooser, router))
    for route, target in routes.items():
        connect(document, (router.port(route), target))


def _admit(document: Document, by_id: dict[str, Node], stop: Stop) -> tuple[str, str | None]:
    if isinstance(stop, str):
        id, _, port = stop.partition(".")
        return id, port or None
    node, port = stop if isinstance(stop, tuple) else (_as_node(stop), None)
    if node.id not in by_id:
        by_id[node.id] = node
        document.nodes.append(node)
    elif by_id[node.id].model_dump() != node.model_dump():
        raise WaylineError(f'Two different nodes have the id "{node.id}". Give each its own.')
    return node.id, port


def _as_node(stop: Node | Callable[..., Any]) -> Node:
    return stop if isinstance(stop, Node) else as_node(_as_function(stop))


def _as_function(function: Callable[..., Any]) -> Function[..., Any]:
    return function if isinstance(function, Function) else Function(function)
