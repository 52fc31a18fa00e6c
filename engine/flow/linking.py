"""Linking: completing a flow that was built from Python objects, so that its file holds all that they refer to.

A field that was given a node, a flow or a function holds a `BoundName`. Linking adds those nodes and sub-flows to the
document, and collects the code, which a file cannot hold. It changes nothing in a document that is already linked.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from typing import Any, get_origin

from engine.errors import WaylineError
from engine.flow.document import Document
from engine.flow.validation import element_type
from engine.runtime.definition.fields import CALLABLE, CONVERTED, FLOW, BoundName, FlowElement, has_mark
from engine.runtime.definition.node import Node
from engine.runtime.definition.scorer import Scorer
from engine.runtime.definition.tools import Toolbox, ToolFunction, toolbox

_JSON = (str, int, float, dict)


@dataclass
class LinkedCode:
    """The Python code that a flow was built with."""

    tools: Toolbox = field(default_factory=dict)
    kinds: dict[str, type[Node]] = field(default_factory=dict)


@dataclass(slots=True)
class ReferenceSlot:
    """A field that holds a reference, alone or in a list."""

    part: FlowElement
    field: str
    reference: BoundName

    def rename(self, name: str) -> None:
        """Change the name that the field holds, and keep its target."""
        if name != self.reference:
            renamed, value = BoundName(name, self.reference.target), getattr(self.part, self.field)
            in_list = isinstance(value, list) and [renamed if item is self.reference else item for item in value]
            setattr(self.part, self.field, in_list or renamed)


def link(document: Document) -> LinkedCode:
    """Link the document and its sub-flows, in place. Raises WaylineError if two different things have one name."""
    code = LinkedCode()
    code.tools = toolbox(dict.fromkeys(_link_with_sub_flows(document, code.kinds, ())))
    return code


def _link_with_sub_flows(
    document: Document, kinds: dict[str, type[Node]], outer: tuple[Document, ...]
) -> Iterator[ToolFunction[..., Any]]:
    """Link a document and its sub-flows, collecting their kinds. Yields the functions that they refer to."""
    if any(document is other for other in outer):
        raise WaylineError("A flow cannot be a step of itself. To repeat steps, use a Loop.")
    linker = _Linker(document)
    yield from linker.link()
    for node in linker.nodes.values():
        if type(node).functions is not Node.functions:  # a package's kind may bring functions of its own
            yield from node.functions()
        if (cls := node.__kind_class__) and kinds.setdefault(node.kind, cls) is not cls:
            raise WaylineError(
                f'This flow has nodes of two different classes whose kind is "{node.kind}". '
                f"If {cls.__name__} was defined again, make all of its nodes again too."
            )
    for inner in document.flows.values():
        yield from _link_with_sub_flows(inner, kinds, (*outer, document))


class _Linker:
    """Links one document, without its sub-flows."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.nodes: dict[str, Node] = {}  # by id, nested steps included
        self._slots: list[tuple[Node | None, ReferenceSlot]] = [(None, slot) for slot in reference_slots(document)]
        self._function_slots: list[ReferenceSlot] = []  # kept apart, since they are many and need little
        self._seen: set[int] = set()

    def link(self) -> list[ToolFunction[..., Any]]:
        """Add the nodes and sub-flows that the document refers to. Returns the functions that it refers to."""
        self._index_nodes(self.document.nodes)
        for _, slot in self._slots:  # the list grows by the slots of each node that is added
            if isinstance(slot.reference.target, Node):
                slot.rename(self._add_node(slot.reference.target).id)
        self._drop_nodes_also_nested()
        for node, slot in self._slots:
            if isinstance(target := slot.reference.target, Document) and (node or isinstance(slot.part, Scorer)):
                slot.rename(self._add_flow(target, target.name or (str(node.id) if node else "judge")))
        for slot in self._function_slots:
            if slot.reference in self.nodes:
                self._check_not_shadowed(slot)
        return [slot.reference.target for slot in self._function_slots]

    def _index_nodes(self, nodes: list[Node]) -> None:
        """Note these nodes and their steps. A step that was made for a function or a flow gets an id that is free."""
        generated, pending = [], list(nodes)
        for position, node in enumerate(pending):  # which grows by the steps
            if id(node) in self._seen:
                continue
            self._seen.add(id(node))
            for slot in reference_slots(node):
                if isinstance(slot.reference.target, ToolFunction):
                    self._function_slots.append(slot)
                else:
                    self._slots.append((node, slot))
            pending += node.children()
            if position >= len(nodes) and has_generated_id(node):
                generated.append(node)
            else:
                self.nodes.setdefault(node.id, node)  # the checks report an id that is used twice
        for node in generated:
            assign_unique_id(node, self.nodes)
            self.nodes[node.id] = node

    def _add_node(self, node: Node) -> Node:
        """Add a node that a field refers to, unless the document has it. Returns the one that the document has."""
        if id(node) in self._seen:
            return node
        if known := find_equal_node(node, self.nodes):
            return known
        assign_unique_id(node, self.nodes)
        self.document.nodes.append(node)
        self._index_nodes([node])
        return node

    def _drop_nodes_also_nested(self) -> None:
        """Remove each node that was added for a reference, and has since turned up as another node's step."""
        if targets := {id(slot.reference.target) for _, slot in self._slots if isinstance(slot.reference.target, Node)}:
            document = self.document
            copies = targets & {id(child) for node in document.all_nodes() for child in node.children()}
            if copies and any(id(node) in copies for node in document.nodes):
                wired = {end for edge in document.edges for end in (edge.source, edge.target)}
                document.nodes = [node for node in document.nodes if id(node) not in copies or node.id in wired]

    def _add_flow(self, flow: Document, name: str) -> str:
        """Add a sub-flow, unless the document has it. Returns its key in `flows`."""
        flows = self.document.flows
        if key := next((key for key, known in flows.items() if known is flow), None):
            return key
        # A name that a node gives as text may mean a sub-flow of an outer flow, which this one must not hide.
        named = [name for node in self.nodes.values() for name in node.marked(FLOW).values()]
        key = _unique_name(name, {*flows, *(name for name in named if not isinstance(name, BoundName))})
        flows[key] = flow
        return key

    def _check_not_shadowed(self, slot: ReferenceSlot) -> None:
        """Raise WaylineError if a node has the name of a function that is a model's tool, since the node would win."""
        if has_mark(type(slot.part).model_fields[slot.field], CALLABLE):
            name, node = slot.reference, self.nodes[slot.reference]
            example = f', such as Tool(id="{name}_step", tool={name})' if has_generated_id(node) else ""
            raise WaylineError(
                f'The function "{name}" is an agent\'s tool, but {node.title} has the same name, and would be called '
                f"instead. Give that node another id{example}."
            )


def reference_slots(part: FlowElement) -> list[ReferenceSlot]:
    """The references in a part's fields and in the parts within it, but not in its nodes.

    An object that reached a field without validation, as by `agent.handoffs.append(other)`, is converted first.
    """
    slots: list[ReferenceSlot] = []
    for name, model in _fields_with_converters(type(part)):
        if not (value := part.__dict__[name]):
            continue
        if type(value) is BoundName:  # the commonest case by far, and linking is part of every run
            slots.append(ReferenceSlot(part, name, value))
            continue
        if not all(isinstance(item, (model, bool) if model else _JSON) for item in _field_items(part, name, model)):
            part.__pydantic_validator__.validate_assignment(part, name, value)
        for item in () if model is Node else _field_items(part, name, model):
            if isinstance(item, BoundName):
                slots.append(ReferenceSlot(part, name, item))
            elif model and isinstance(item, model):  # a tool's `approval` may be only a switch
                slots += reference_slots(item)
    return slots


@cache
def _fields_with_converters(model: type[FlowElement]) -> list[tuple[str, type[FlowElement] | None]]:
    return [
        (name, element_type(info.annotation)) for name, info in model.model_fields.items() if has_mark(info, CONVERTED)
    ]


def _field_items(part: FlowElement, name: str, model: type[FlowElement] | None) -> list[Any]:
    value = part.__dict__[name]
    if model and isinstance(value, dict) and get_origin(type(part).model_fields[name].annotation) is dict:
        return list(value.values())
    return value if isinstance(value, list) else [value]


def has_generated_id(node: Node) -> bool:
    """Whether the node was made for a function or a flow, so that nobody chose its id."""
    return isinstance(node.id, BoundName)


def assign_unique_id(node: Node, taken: Container[str]) -> None:
    """Number a generated id that is taken: `clean`, `clean_2`. Raises WaylineError if a chosen id is taken."""
    if node.id not in taken:
        return
    if not isinstance(node.id, BoundName):
        raise duplicate_id_error(node)
    node.id = BoundName(_unique_name(node.id, taken), node.id.target)


def duplicate_id_error(node: Node) -> WaylineError:
    return WaylineError(f'Two different nodes have the id "{node.id}". Give each its own.')


def _unique_name(name: str, taken: Container[str]) -> str:
    return next(free for free in chain([str(name)], (f"{name}_{n}" for n in count(2))) if free not in taken)


def find_equal_node(node: Node, by_id: dict[str, Node]) -> Node | None:
    """The node among these that is the same as `node`, though it may be another object."""
    if isinstance(node.id, BoundName) and isinstance(flow := node.id.target, Document):
        made_for_it = (other for other in by_id.values() if isinstance(other.id, BoundName) and other.id.target is flow)
        return next((other for other in made_for_it if _nodes_are_equal(other, node, ignoring={"id", "flow"})), None)
    known = by_id.get(node.id)
    return known if known and _nodes_are_equal(known, node) else None


def _nodes_are_equal(first: Node, second: Node, ignoring: set[str] | None = None) -> bool:
    if first is second:
        return True
    ours, theirs = _reference_targets(first), _reference_targets(second)
    return (
        first.__kind_class__ is second.__kind_class__
        and first.model_dump(exclude=ignoring) == second.model_dump(exclude=ignoring)
        and all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    )


def _reference_targets(node: Node) -> dict[str, Any]:
    """What the names in a node stand for, in a form that can be compared."""
    references = [slot.reference for step in node.walk() for slot in reference_slots(step)]
    return {name: name.target.function if isinstance(name.target, ToolFunction) else name.target for name in references}
