"""An order of a run's steps that follows from the flow alone, and not from timing."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from engine.runtime.definition.fields import FLOW
from engine.runtime.execution.scope import ExecutableFlow
from engine.runtime.execution.step import Step
from engine.runtime.journal import paths

if TYPE_CHECKING:
    from engine.graph.topology import Topology

Position = list[tuple[list[int], int, int]]


def position_of(step: Step, flow: ExecutableFlow) -> Position:
    """A step's sort key. Each level goes by visit, item or call, then by distance from start, then by the file."""
    position: Position = []
    for path in reversed(list(paths.with_ancestors(step.path))):
        id = paths.node_id(path)
        graph = _graph_at(flow, step.history.started[path].get("within", ""))
        distance = _distances(graph.topology()).get(id, 0) if paths.visit_number(path) else 0
        position.append((_numbers_in(paths.suffix(path)), distance, list(graph.ids()).index(id)))
    return [*position, (_numbers_in(step.part_name), 0, 0)]


def _graph_at(flow: ExecutableFlow, within: str) -> ExecutableFlow:
    for id in paths.place_ids(within):
        [name] = flow.ids()[id].marked(FLOW).values()
        flow = flow.sub_flow(name) or flow
    return flow


@lru_cache(maxsize=16)
def _distances(topology: "Topology") -> dict[str, int]:
    import networkx  # slow to import

    return networkx.single_source_shortest_path_length(topology.graph, "start")


def _numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]
