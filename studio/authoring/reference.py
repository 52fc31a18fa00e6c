"""The reference that a model draws from: the guide, and each kind's fields with an example."""

import inspect
import json
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from engine.errors import WaylineError, did_you_mean
from engine.flow.validation import element_type, fields_by_alias
from engine.nodes import Approval
from engine.nodes.approval_rules import ApprovalRules
from engine.runtime.definition.fields import EXPRESSION, STEPS, TEMPLATE, FlowElement, default_of, has_mark
from engine.runtime.definition.node import Node, all_kinds
from engine.values import to_json
from studio.editing.controls import choices_of

FOLDER = Path(__file__).parent
_TYPE_NAMES = {str: "text", int: "number", float: "number", bool: "boolean", dict: "object", list: "list"}


def reference(names: Collection[str] = ()) -> dict[str, Any]:
    """The guide and every kind, or else only the kinds that are named."""
    kinds = {name: kind for name, kind in all_kinds().items() if kind.is_in_palette}
    for name in (name for name in names if name not in kinds):
        raise WaylineError(f'There is no kind "{name}".{did_you_mean(name, kinds)} The kinds are: {", ".join(kinds)}.')
    described = [_describe(name, kind) for name, kind in kinds.items() if name in names or not names]
    if names:
        return {"kinds": described}
    return {"guide": guide(), "fields_of_every_node": dict(_fields(Node, skipping={"kind"})), "kinds": described}


@cache
def guide() -> str:
    return (FOLDER / "guide.md").read_text(encoding="utf-8")


@cache
def _examples() -> dict[str, Any]:
    """By kind: `nodes`, of which the first has that kind, and its `input` and `result` in a rehearsal."""
    return json.loads((FOLDER / "examples.json").read_text(encoding="utf-8"))


def _describe(name: str, kind: type[Node]) -> dict[str, Any]:
    return {
        "kind": name,
        "about": " ".join((inspect.getdoc(kind) or "").split()),
        "fields": dict(_fields(kind, skipping=Node.model_fields)),
        "example": _examples().get(name) or {"nodes": [{"id": "step", "kind": name, **kind.starter}]},
    }


def _fields(model: type[FlowElement], skipping: Collection[str] = (), prefix: str = "") -> Iterator[tuple[str, str]]:
    """A line for each field, and for the fields of the objects in it."""
    if prefix and issubclass(model, ApprovalRules):
        yield f"{prefix}…", f'The fields of the kind "{Approval.model_fields["kind"].default}".'
        skipping = ApprovalRules.model_fields
    for name, field in fields_by_alias(model).items():
        if name not in skipping:
            yield prefix + name, f"({_type_of(field)}) {field.description or ''}".strip()
            part = element_type(field.annotation)
            if part and not has_mark(field, STEPS) and (not prefix or issubclass(part, ApprovalRules)):
                step = {list: "[].", dict: ".NAME."}.get(get_origin(field.annotation), ".")
                yield from _fields(part, prefix=prefix + name + step)


def _type_of(field: FieldInfo) -> str:
    """A field's type in a few words, and its default or that it is required."""
    name = " or ".join(map(to_json, choices_of(field))) or _type_name(field.annotation)
    if has_mark(field, TEMPLATE):
        name = f"{name} of templates" if name in ("object", "list") else "template"
    name = "expression" if has_mark(field, EXPRESSION) else "list of nodes" if has_mark(field, STEPS) else name
    if field.is_required():
        return f"{name}, required"
    return name if (default := default_of(field)) in (None, "", [], {}) else f"{name}, default {to_json(default)}"


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_type_name(one) for one in arguments if one is not NoneType))
    part = element_type(annotation)
    if part and origin is list and part.shorthand:
        return f'list of objects, or of their "{part.shorthand}" alone'
    return _TYPE_NAMES.get(origin or annotation, "object" if part else "JSON")
