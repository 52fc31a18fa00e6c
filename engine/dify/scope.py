"""Rewriting references: what a selector, or a text that holds some, becomes at one place in the graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from engine.dify.app import DifyNode
from engine.dify.conversion import Conversion
from engine.dify.file_attributes import file_attribute
from engine.dify.graph import Graph
from engine.dify.inputs import Inputs
from engine.dify.names import Names, slug
from engine.dify.outputs import CLASS_VARIABLES, group_types, output_of
from engine.dify.settings import REFERENCE, Selector, Settings, Unconvertible
from engine.dify.values import Value, empty_of, first_of, tag, verbatim
from engine.flow.document import RawJson
from engine.values import parse_json, shorten

_NODES = Value("nodes")


@dataclass
class Scope:
    """A graph that is being converted. A body has an `outer` place, which is its container's."""

    conversion: Conversion
    inputs: Inputs
    graph: Graph
    convert_node: Callable[[Place], RawJson]
    outer: Place | None = None
    is_sub_flow: bool = False  # if so, it cannot see the outer nodes, and is passed their values as `captured`
    captured: dict[str, str] = field(default_factory=dict)
    captured_names: Names = field(default_factory=Names)
    tools: list[tuple[DifyNode, RawJson]] = field(default_factory=list)  # nodes without edges, each with its agent
    relays: dict[tuple[str, str], RawJson] = field(default_factory=dict)  # nodes that follow a node's handle


@dataclass(frozen=True)
class Place:
    """A node in its scope, from which variables are read. With `is_after_all`, the end of the scope's graph."""

    scope: Scope
    node: DifyNode
    is_after_all: bool = False

    @property
    def conversion(self) -> Conversion:
        return self.scope.conversion

    @property
    def settings(self) -> Settings:
        return self.node.settings

    def id(self, part: str = "") -> str:
        return self.conversion.id_of(self.node, part)

    def note(self, text: str) -> None:
        self.conversion.note(text, self.node)

    def is_read(self, name: str) -> bool:
        """Whether any node reads this variable of this one."""
        return name in self.conversion.app.names_read(self.node.id)

    def value(self, selector: Selector) -> Value:
        """A variable. One that does not exist is empty, with a note."""
        if found := self.find(selector):
            return found
        source = self.conversion.app.nodes.get(selector[0]) if selector else None
        name = shorten(".".join([source.title, *selector[1:]] if source else selector))
        self.note(f'It reads "{name}", which does not exist here, as empty.' if name else "A variable is not chosen.")
        return Value("{}", ("missing",))

    def find(self, selector: Selector) -> Value | None:
        self.conversion.check_time()
        if len(selector) < 2 or not (value := self._variable(selector[0], selector[1])):
            return None
        keys = selector[2:]
        if keys and (type := group_types(self.conversion.app.nodes.get(selector[0])).get(selector[1])):
            value, keys = value.at("output").typed(type), keys[1:]
        if value.type == "file" and keys:
            return file_attribute(keys[0]).of(value)
        return reduce(Value.maybe, keys, value).nullable() if keys else value

    def result_of(self, node: DifyNode, part: str = "") -> Value:
        """The result of a node of this scope, or of one of the parts that it was given."""
        is_sure = not part and self.scope.graph.has_run(node.id, None if self.is_after_all else self.node.id)
        return (_NODES.at if is_sure else _NODES.maybe)(self.conversion.id_of(node, part))

    def template(self, selector: Selector) -> str:
        """A variable as a template, which keeps its type."""
        return tag(self.value(selector).expression)

    def arguments(self, variables: list[Settings]) -> dict[str, Any]:
        """Named variables, as an object of templates. That of a node which did not run is null."""
        arguments = {}
        for variable in variables:
            value = self.argument(selector := variable.selector("value_selector"))
            is_input = selector[:1] in (("sys",), (self.conversion.app.start.id,))
            arguments[variable.text("variable")] = tag(value.expression if is_input else value.or_else("none"))
        return arguments

    def argument(self, selector: Selector) -> Value:
        """A variable that is given to code or to a Jinja template, which may look inside it."""
        if "file" in (value := self.value(selector)).type:
            self.note("It is given a file, which has only name, type and size here. Check what it reads of that.")
        return value

    def text(self, source: str, printed: Callable[[Value], str] | None = None) -> str:
        """A text with references, as a template. Its other braces stay text."""
        parts = REFERENCE.split(source)
        for index, part in enumerate(parts):
            if index % 2:
                value = self.value(tuple(part.split(".")))
                is_constant = value.type == "secret"
                parts[index] = verbatim(parse_json(value.base)) if is_constant else tag((printed or in_text)(value))
            else:
                is_last = index == len(parts) - 1  # a brace is harmless there, since no tag follows it
                parts[index] = verbatim(f"{part} ")[:-1] if is_last else verbatim(part)
        return "".join(parts)

    def loop_variable(self, loop: DifyNode, name: str) -> str | None:
        """The key in the state for one of a loop's variables."""
        for variable in loop.settings.sections("loop_variables"):
            if variable.text("label") == name:
                type, key = variable.text("var_type"), f"{self.conversion.id_of(loop)}_{name}"
                return self.conversion.declare((loop.id, name), key, empty_of(type), type)
        return None

    def _variable(self, owner: str, name: str) -> Value | None:
        app, inputs, outer = self.conversion.app, self.scope.inputs, self.scope.outer
        if owner in ("sys", "userinput"):
            return inputs.system(name)
        if owner in ("env", "conversation"):
            return inputs.variable(owner, name)
        if not (node := app.nodes.get(owner)):
            return None
        if node is app.start and node.id not in self.scope.graph.nodes and node.type != "trigger-plugin":
            return inputs.field(name)
        if key := self.loop_variable(node, name):
            return Value("state").at(key).typed(self.conversion.state_types[key])
        if outer and node is outer.node:
            return _counter_or_item(outer, name)
        if owner in self.scope.graph.nodes:
            return self._output(node, name)
        if not (outer and (value := outer._variable(owner, name))):
            return None
        if node in app.containers_of(outer.node) and node.type == outer.node.type:
            raise Unconvertible(f"a node that reads the {name} of an outer {node.type}", "Pass it in as an input.")
        return self._capture(value, node, name) if self.scope.is_sub_flow else value

    def _output(self, node: DifyNode, name: str) -> Value | None:
        if node.type == "loop":
            return None
        if node.type != "question-classifier":
            return output_of(self.conversion.app, node, self.result_of(node), name)
        graph = self.scope.graph
        handles = graph.ports[node.id] if self.is_after_all else graph.handles_towards(node.id, self.node.id)
        ports = [graph.ports[node.id][handle] for handle in handles if handle != "fail-branch"]
        chosen = first_of([self.result_of(node, port).at(name) for port in ports], '""')
        return Value(f"({chosen})", type="string") if name in CLASS_VARIABLES else None

    def _capture(self, value: Value, node: DifyNode, name: str) -> Value:
        """Have an outer node's value passed to this sub-flow, whose first node holds it."""
        assert self.scope.outer
        key = self.scope.captured_names.of((node.id, name), slug(f"{self.conversion.id_of(node)} {name}", "value"))
        self.scope.captured[key] = tag(value.expression)
        return replace(value, base=_NODES.at(self.scope.outer.id("inputs")).at(key).base, uncertain=())


def in_text(value: Value) -> str:
    """The expression that prints a value. Dify prints nothing for one that is missing, null or an empty list."""
    if value.is_list or value.type == "file":
        return f'{value.operand} or ""'
    return value.without_null('""')[1:-1] if value.is_nullable else value.or_else('""')


def _counter_or_item(container: Place, name: str) -> Value | None:
    if name == "index":
        return Value("index" if container.node.type == "iteration" else "(round - 1)", type="number")
    if name == "item" and container.node.type == "iteration":
        return Value("item", type=container.value(container.settings.selector("iterator_selector")).item_type)
    return None
