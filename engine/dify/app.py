"""A Dify app, read from its file: its nodes, edges and variables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from engine import limits
from engine.dify.basic_apps import as_workflow
from engine.dify.settings import Settings, selectors_in
from engine.errors import FlowError, Problem
from engine.values import as_text, shorten, validate_json
from engine.yaml_parsing import parse

_OLD_TYPES = {"variable-assigner": "variable-aggregator"}
_TRIGGERS = ("trigger-webhook", "trigger-schedule")
_CHAT_MODES = ("advanced-chat", "chat", "agent-chat")
CONTAINERS = ("iteration", "loop")


@dataclass(frozen=True, eq=False)
class DifyNode:
    """A node or a sticky note. In an iteration or a loop, which is then its `parent`, its position is relative."""

    id: str
    type: str
    settings: Settings
    parent: str
    position: tuple[int, int]

    @property
    def title(self) -> str:
        return self.settings.text("title").strip()


class DifyEdge(NamedTuple):
    """An edge. Its handle is "source", or names the branch that it leaves by."""

    source: str
    handle: str
    target: str


def parse_export(data: bytes) -> Settings:
    """The whole file. A chat or completion app is given a workflow that does the same."""
    if len(data) > limits.FLOW_BYTES:
        refuse(f"is larger than {limits.FLOW_BYTES // limits.MEGABYTE} MB, which is the limit", "Split the app up.")
    try:
        raw: Any = validate_json(parse(data, limits.DIFY_VALUES))
    except ValueError as error:
        refuse(str(error))
    if isinstance(raw, dict) and raw.get("kind") == "rag_pipeline":
        refuse("is a knowledge pipeline, and not an app", "Add its documents to a collection instead.")
    if not (isinstance(raw, dict) and isinstance(raw.get("app"), dict)):
        refuse('is not an app from Dify: it has no "app" at its top level', "In Dify, choose Export DSL.")
    if not (raw.get("workflow") or raw.get("model_config")):
        refuse('has no "workflow" and no "model_config", so it may be cut off')
    return Settings(raw if raw.get("workflow") else raw | {"workflow": as_workflow(Settings(raw))})


def refuse(cause: str, remedy: str = "Export it from Dify again.") -> NoReturn:
    """Raise FlowError. The cause completes "The file …"."""
    raise FlowError([Problem("error", "invalid-field", None, f"The file {cause}. {remedy}")]) from None


class App:
    """The parts of an export."""

    def __init__(self, export: Settings) -> None:
        self.about, self.version = export.section("app"), export.text("version")
        self.workflow = export.section("workflow")
        self.features, graph = self.workflow.section("features"), self.workflow.section("graph")
        self.is_chat = self.about.text("mode") in _CHAT_MODES
        for key, limit in (("nodes", limits.DIFY_NODES), ("edges", limits.DIFY_EDGES)):
            if len(graph.items(key)) > limit:
                refuse(f"has more than {limit:,} {key}, which is the limit", "Split the app up.")
        ids = {node.text("id") for node in graph.sections("nodes")}
        drawn = [_read_node(node, ids) for node in graph.sections("nodes")]
        self.notes = [node for node in drawn if node.type == "note"]
        self.nodes = {node.id: node for node in drawn if node.type != "note"}
        self.edges = list(dict.fromkeys(map(_read_edge, graph.sections("edges"))))
        starts = self.of_type("start") or self.of_type(*_TRIGGERS) or self.of_type("trigger-plugin")
        # The edges come before the nodes in a file, and the viewport after them.
        lacks_nodes = any(edge.source not in self.nodes or edge.target not in self.nodes for edge in self.edges)
        if not starts or (lacks_nodes and "viewport" not in graph.raw):
            refuse(f"lacks {'some of its nodes' if starts else 'a start node'}, so it may be cut off")
        if len(self.nodes) + len(self.notes) < len(drawn):
            refuse("has two nodes with the same id")
        self.start = starts[0]
        for node in self.nodes.values():
            self.containers_of(node)

    def of_type(self, *types: str) -> list[DifyNode]:
        return [node for node in self.nodes.values() if node.type in types]

    def containers_of(self, node: DifyNode) -> list[DifyNode]:
        """The iterations and loops that hold a node, innermost first."""
        found: list[DifyNode] = []
        while node.parent:
            parent = self.nodes.get(node.parent)
            if not parent or parent.type not in CONTAINERS or node is self.start or len(found) == 5:
                refuse(f'has the node "{shorten(node.title or node.id)}" in an iteration or loop that cannot hold it')
            found.append(node := parent)
        return found

    @cached_property
    def takes_files(self) -> bool:
        """Whether its users can attach files, which it reads as `sys.files`."""
        return self.features.is_on("file_upload") or self.features.section("file_upload").is_on("image")

    @cached_property
    def environment(self) -> dict[str, str]:
        """The text of each environment variable, by the reference to it, such as "env.url"."""
        variables = self.workflow.sections("environment_variables")
        return {f"env.{variable.text('name')}": as_text(variable.get("value", "")) for variable in variables}

    def names_read(self, id: str) -> list[str]:
        """The variables of a node that others read. A prompt's context does not count."""
        return list(self._names_read.get(id, ()))

    @cached_property
    def _names_read(self) -> dict[str, dict[str, None]]:
        found: dict[str, dict[str, None]] = {}
        for node in self.nodes.values():
            for id, name, *_ in selectors_in(node.settings.raw | {"context": None}):
                found.setdefault(id, {})[name] = None
        return found


def _read_node(node: Settings, ids: set[str]) -> DifyNode:
    settings, position = node.section("data"), node.section("position")
    type = "note" if node.text("type") == "custom-note" else settings.text("type")
    if not (node.text("id") and type):
        refuse("has a node without an id or a type, so it may be cut off")
    # Deleting an iteration can leave its nodes behind.
    named = (node.text("parentId"), settings.text("iteration_id"), settings.text("loop_id"))
    parent = next((id for id in named[: 1 if named[0] else None] if id in ids), "")
    return DifyNode(
        node.text("id"), _OLD_TYPES.get(type, type), settings, parent, (position.number("x"), position.number("y"))
    )


def _read_edge(edge: Settings) -> DifyEdge:
    handle = edge.text("sourceHandle")
    return DifyEdge(edge.text("source"), "source" if handle in ("", "success-branch") else handle, edge.text("target"))
