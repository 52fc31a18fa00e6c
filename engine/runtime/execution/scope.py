"""`Scope`: the flow, and the item or round, that a step runs in."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import JsonValue

from engine.runtime.journal import paths
from engine.runtime.journal.decisions import as_template_value

if TYPE_CHECKING:
    from engine.graph.guards import ApprovalAnalysis
    from engine.graph.topology import Topology
    from engine.runtime.definition.node import Node
    from engine.runtime.journal.events import Event
    from engine.runtime.journal.history import History


class ExecutableFlow(Protocol):
    """What execution needs of a flow's `Document`, which belongs to a higher layer."""

    model: str | None
    state: dict[str, JsonValue]
    max_visits: int

    # pyright cannot match a field that has a converter against a protocol's type, so these three are untyped.
    @property
    def input_schema(self) -> Any: ...

    @property
    def nodes(self) -> Any: ...

    @property
    def skills(self) -> Any: ...

    def ids(self) -> dict[str, Node]: ...

    def node(self, id: str) -> Node | None: ...

    def topology(self) -> Topology: ...

    def approval_analysis(self) -> ApprovalAnalysis: ...

    def sub_flow(self, name: str) -> ExecutableFlow | None: ...


@dataclass(frozen=True)
class Scope:
    """The surroundings of a step: its graph, its default model, and the names and outputs that its templates see."""

    graph: ExecutableFlow
    model: str | None  # the default of the nearest flow that has one
    within: str = ""  # the ids of the `flow` nodes that lead here, the same on every visit
    keys: tuple[str, ...] = ("",)  # whose outputs `nodes` shows, innermost first
    names: Mapping[str, JsonValue] = field(default_factory=dict)
    is_fresh: bool = False  # whether agents forget their earlier visits
    revision: int = 0  # how many answers the nearest reflexion has sent back
    pinned: Callable[[], dict[str, Event]] | None = None  # the ends of steps that stand in place of the latest, by node

    def place_of(self, node: str) -> str:
        return paths.place(self.within, node)

    def with_names(self, **names: JsonValue) -> Scope:
        return replace(self, names={**self.names, **names})

    def for_item(self, key: str, **names: JsonValue) -> Scope:
        """The scope of one item or call, which has its own outputs and no agent memory."""
        return replace(self, keys=(key, *self.keys), names={**self.names, **names}, is_fresh=True)

    def for_flow(self, graph: ExecutableFlow, node: str, key: str) -> Scope:
        """The scope of a sub-flow that `node` runs."""
        model = graph.model or self.model
        return replace(self, graph=graph, model=model, within=self.place_of(node), keys=(key,), pinned=None)

    def outputs(self, history: History) -> Mapping[str, JsonValue]:
        """The outputs that a template reads as `nodes`."""
        layers = [history.outputs.get(key, {}) for key in self.keys]
        if self.pinned:
            layers.insert(-1, {node: end["output"] for node, end in self.pinned().items()})
        return ChainMap(*layers) if len(layers) > 1 else layers[0]

    def decisions(self, history: History) -> Mapping[str, JsonValue]:
        """What a template reads as `decisions`."""
        layers = [history.node_decisions.get(key, {}) for key in self.keys]
        if self.pinned and history.last_decision:
            made = {node: history.last_decision.get(end.path) for node, end in self.pinned().items()}
            layers.insert(-1, {node: as_template_value(decision) for node, decision in made.items() if decision})
        return ChainMap(*layers) if len(layers) > 1 else layers[0]
