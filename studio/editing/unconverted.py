"""Replacing an unconverted node with a node of another kind."""

import copy
from typing import Literal

from pydantic import BaseModel

from engine.errors import WaylineError
from engine.flow.document import RawJson
from engine.nodes.unconverted import Unconverted
from engine.runtime.definition.node import OUT, Node, all_kinds
from studio.editing.changes import Add
from studio.editing.flow_json import locate, parse_node, port_of


class Replace(BaseModel):
    """Put a new node in the place of an unconverted one. It keeps the id, the edges and the fields of every node."""

    op: Literal["replace"] = "replace"
    id: str
    by: Add

    def apply(self, flow: RawJson) -> None:
        node, siblings = locate(flow, self.id)
        if not isinstance(old := parse_node(node), Unconverted):
            raise WaylineError(f'"{self.id}" has been replaced already.')
        kept = {key: value for key, value in node.items() if key in Node.model_fields}
        starter = copy.deepcopy(all_kinds()[self.by.kind].starter)
        fields = kept | starter | self.by.fields | {"kind": self.by.kind} | self._carried_over(old)
        new = parse_node(fields)
        if not (new.nestable or siblings is flow["nodes"]):
            raise WaylineError(f'"{self.id}" is a step, which a {new.kind} cannot be. Choose another kind.')
        if not set(old.branches) <= {*new.ports(), *new.side_ports()}:
            branches = ", ".join(old.branches)
            raise WaylineError(f'"{self.id}" has the branches {branches}. Replace it with a router or an approval.')
        node.clear()
        node.update(fields)
        for edge in flow.get("edges", []):
            if (edge["from"], port_of(edge)) == (self.id, OUT) and (new.chooses_port or OUT not in new.ports()):
                edge["port"] = new.ports()[0]
        flow["flows"] = self.by.flows | flow.get("flows", {})

    def _carried_over(self, old: Unconverted) -> RawJson:
        """The new kind's own fields that the original can fill: its branches, or its code as a comment."""
        match self.by.kind:
            case "router" if old.branches:
                routes = [{"name": name, "value": name} for name in old.branches if name != "else"]
                return {"routes": routes, "default": "else" if "else" in old.branches else None}
            case "approval":
                return {"choices": [{"name": name} for name in old.branches if name not in ("approved", "rejected")]}
            case "code" if old.code:
                lines = ["The original, to be rewritten:", *old.code.splitlines()]
                return {"code": "".join(f"# {line}".rstrip() + "\n" for line in lines)}
        return {}
