"""A designer's breakpoints and pins, on the nodes of a draft. Kept by key, they follow a rename or a move."""

from typing import NamedTuple

from engine.errors import NotFound, WaylineError
from engine.flow.document import Document
from engine.runs.debugging.terms import locate, why_unpinnable
from engine.runtime.definition.node import Node
from engine.services import Principal
from engine.services.debugging import Debugging, DebuggingService, Pin
from studio.editing.draft import Draft
from studio.editing.keys import port_keys


class MarkedNode(NamedTuple):
    """A node of the draft, with the flow or sub-flow that it is in."""

    address: list[str]
    level: Document
    node: Node


class Marks:
    """One principal's marks on one draft. Its methods block."""

    def __init__(self, service: DebuggingService, principal: Principal, draft: Draft) -> None:
        self._service, self._principal, self._draft, self._flow = service, principal, draft, draft.stored.id

    def view(self) -> list[dict[str, object]]:
        """The marks as the page lists them. Those of a deleted node are left out, and an Undo brings them back."""
        return [
            {
                "key": key,
                "type": type,
                "address": found.address,
                "problem": self._problem_of_pin(key, found) if type == "pin" else None,
            }
            for key, type in self._service.marks(self._principal, self._flow)
            if (found := self._find(key))
        ]

    def add_breakpoint(self, key: str) -> None:
        self._require(key)
        self._service.add_breakpoint(self._principal, self._flow, key)

    def add_pin(self, key: str, run: str, path: str) -> None:
        """Pin a node to the outcome of a step."""
        found = self._require(key)
        if reason := why_unpinnable(found.level, found.node):
            raise WaylineError(reason)
        pin = self._service.outcome_of(self._principal, self._flow, run, path)
        if reason := why_unpinnable(found.level, found.node, pin.ports):
            raise WaylineError(reason)
        self._service.add_pin(self._principal, self._flow, key, _with_ports(pin, self._port_keys(found)))

    def pin(self, key: str) -> Pin | None:
        """A node's pin, with the present names of its routes."""
        found, pin = self._find(key), self._service.get_pin(self._principal, self._flow, key)
        return _with_ports(pin, {key: name for name, key in self._port_keys(found).items()}) if found and pin else None

    def for_run(self) -> Debugging | None:
        """The terms of a run from the editor, or None without any marks. Those of deleted nodes are now removed."""
        marks = [(key, type, self._find(key)) for key, type in self._service.marks(self._principal, self._flow)]
        if gone := [key for key, _, found in marks if not found]:
            self._service.remove(self._principal, self._flow, gone)
        breakpoints = [found.address for _, type, found in marks if found and type == "breakpoint"]
        pins = [
            (found.address, pin) for key, type, found in marks if found and type == "pin" and (pin := self.pin(key))
        ]
        return Debugging(breakpoints, pins) if breakpoints or pins else None

    def _problem_of_pin(self, key: str, found: MarkedNode) -> str | None:
        pin = self.pin(key) if found.node.chooses_port else None  # a pin may be large, and only its route matters
        return why_unpinnable(found.level, found.node, pin.ports if pin else ())

    def _find(self, key: str) -> MarkedNode | None:
        if (at := self._draft.addresses.get(key)) is None or at.field:
            return None
        found = locate(self._draft.document, address := [*at.level, at.node])
        return found and MarkedNode(address, *found)

    def _require(self, key: str) -> MarkedNode:
        if found := self._find(key):
            return found
        raise NotFound("This node has been deleted.")

    def _port_keys(self, found: MarkedNode) -> dict[str, str]:
        return port_keys(found.node, tuple(found.address[:-1]), self._draft.keys)


def _with_ports(pin: Pin, names: dict[str, str]) -> Pin:
    parts = pin.parts and {names.get(port, port): value for port, value in pin.parts.items()}
    return pin._replace(ports=[names.get(port, port) for port in pin.ports], parts=parts)
