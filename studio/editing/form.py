"""The inspector's form, drawn from a pydantic model, so that a new kind needs no code here.

The page has each kind's blank form, and the sections that each node has filled in. So it needs no server to show one.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_origin

from pydantic import BaseModel, JsonValue
from pydantic.fields import FieldInfo

from engine.connections import ConnectionReference
from engine.errors import NotFound
from engine.flow.document import Document, RawJson
from engine.flow.validation import element_type, fields_by_alias, validate
from engine.runtime.definition.fields import (
    ADVANCED,
    HIDDEN,
    MULTILINE,
    RERANKER,
    SKILL,
    STEPS,
    TEMPLATE,
    FlowElement,
    default_of,
    has_mark,
)
from engine.runtime.definition.node import Node
from studio.editing.controls import REFERENCE_MARKS, choices_of, control_for, to_text
from studio.editing.field_edits import ROW_REMOVED, Path, json_and_class_of

_DRAWN_ELSEWHERE = {"format", "$schema", "kind", "nodes", "edges", "flows", "scorers", "layout", "notes", "tests"}
_IDENTITY = ("id", "label")


class Input(BaseModel):
    """One control."""

    path: Path
    label: str
    control: str
    text: str
    help: str = ""
    placeholder: str = ""
    choices: list[str] = []
    offers: list[str] = []  # the marks whose names in the catalog are choices too
    is_template: bool = False
    is_tall: bool = False
    takes_json: bool = False
    is_reranker: bool = False


class FormRow(BaseModel):
    """The inputs for one item of a list."""

    key: str = ""
    inputs: list[Input]


class Section(BaseModel):
    """One field. That is one input, the inputs of an object, or a row of inputs for each item of a list."""

    name: str
    is_advanced: bool = False
    is_main: bool = False  # only in a blank form, as is the next
    is_identity: bool = False  # the label and the id, which end the form
    inputs: list[Input] = []
    title: str = ""
    help: str = ""
    rows: list[FormRow] = []
    row_name: str = ""
    new_row: list[Input] = []  # only in a blank form

    def all_inputs(self) -> list[Input]:
        return [*self.inputs, *(input for row in self.rows for input in row.inputs)]


@cache
def blank_form(model: type[FlowElement]) -> list[Section]:
    """The sections of a model's form, with no values filled in."""
    has_no_fallback = issubclass(model, Node) and model.chooses_port
    fields = {name: info for name, info in _form_fields(model).items() if not (has_no_fallback and name == "fallback")}
    sections = [_section_for_field(name, info, None) for name, info in fields.items()]
    for section in (section for section in sections if section.row_name):
        info = fields[section.name]
        [row] = _section_for_field(section.name, info, {"": {}} if get_origin(info.annotation) is dict else [{}]).rows
        section.new_row = row.inputs
    return _in_order_of_use(sections, fields) if issubclass(model, Node) else sections


def _in_order_of_use(sections: list[Section], fields: dict[str, FieldInfo]) -> list[Section]:
    """The main field, the kind's other fields, those that every node has, and then its label and id."""
    own = {one.name: fields[one.name] for one in sections if not (one.is_advanced or one.name in Node.model_fields)}
    main = _main_field(own)
    for section in sections:
        section.is_main, section.is_identity = section.name == main, section.name in _IDENTITY
    return sorted(sections, key=lambda one: (one.is_identity, not one.is_main, one.name in Node.model_fields))


def _main_field(own: dict[str, FieldInfo]) -> str | None:
    """The first required field, or else the first. A connection gives way to the text that is sent through it."""
    content = {name: info for name, info in own.items() if not ConnectionReference.of(info)}
    candidates = [name for name, info in content.items() if info.is_required()]
    if next(iter(own), None) not in content:
        candidates += [name for mark in (MULTILINE, TEMPLATE) for name in content if has_mark(content[name], mark)]
    return next(iter([*candidates, *own]), None)


def _is_advanced(info: FieldInfo) -> bool:
    extra = info.json_schema_extra
    return has_mark(info, ADVANCED) or (isinstance(extra, dict) and bool(extra.get("advanced")))


def filled_sections(model: type[FlowElement], raw: RawJson) -> list[Section]:
    """The sections that differ from the blank form, or are not in it."""
    fields = _form_fields(model)
    sections = [_section_for_field(name, fields[name], value) for name, value in raw.items() if name in fields]
    faulty = [*_unknown_field_inputs([], model, raw), *(_unreadable_scorers_input(raw) if model is Document else ())]
    return sections + [Section(name=str(input.path[0]), inputs=[input]) for input in faulty]


def text_at(flow: RawJson, node: str, path: Path) -> str:
    """What one input shows. Raises NotFound."""
    raw, model = json_and_class_of(flow, node)
    sections = [*filled_sections(model, raw), *blank_form(model)]
    inputs = [input for section in sections for input in section.all_inputs()]
    if len(path) > 1 and not any(input.path[:2] == path[:2] for input in inputs):
        raise NotFound(ROW_REMOVED)
    return next((input.text for input in inputs if input.path == path), "")


@cache
def _form_fields(model: type[FlowElement]) -> dict[str, FieldInfo]:
    fields = fields_by_alias(model).items()
    return {name: info for name, info in fields if name not in _DRAWN_ELSEWHERE and not has_mark(info, STEPS)}


def _section_for_field(name: str, info: FieldInfo, value: JsonValue) -> Section:
    part, section = element_type(info.annotation), Section(name=name, is_advanced=_is_advanced(info))
    if part and info.annotation is part and isinstance(value, dict | None):
        section.inputs = _inputs_for_model([name], part, value or {})
    elif part and (rows := _rows_by_key(part, get_origin(info.annotation), value)) is not None:
        section.row_name = part.noun or part.__name__.lower()
        for key, row in rows.items():
            naming = [Input(path=[name, key], label="Name", control="name", text=key)] if isinstance(key, str) else []
            section.rows.append(FormRow(inputs=naming + _inputs_for_model([name, key], part, row)))
    else:
        section.inputs = [_input_for_field([name], info, value)]
        return section
    section.title, section.help = _field_label(name, info), info.description or ""
    return section


def _rows_by_key(part: type[FlowElement], holder: Any, value: JsonValue) -> dict[str | int, RawJson] | None:
    """A list's rows, by position or by name. None if the value has the wrong shape, and has to be edited as JSON."""
    if value is not None and type(value) is not holder:
        return None
    found = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else [])
    rows = {key: part.spelled_out(row) for key, row in found}
    return rows if all(isinstance(row, dict) for row in rows.values()) else None


def _inputs_for_model(path: Path, part: type[FlowElement], raw: RawJson) -> list[Input]:
    fields = {name: info for name, info in fields_by_alias(part).items() if not has_mark(info, HIDDEN)}
    return [
        *(_input_for_field([*path, name], info, raw.get(name)) for name, info in fields.items()),
        *_unknown_field_inputs(path, part, raw),
    ]


def _input_for_field(path: Path, info: FieldInfo, value: JsonValue) -> Input:
    control = "name" if path == ["id"] else control_for(info, value)
    default = "" if info.is_required() or default_of(info) in ({}, []) else to_text(control, default_of(info))
    is_free_template = (
        control in ("template", "json") and has_mark(info, TEMPLATE) and info.annotation not in (str, str | None)
    )
    marks = [*(mark for mark in (*REFERENCE_MARKS, SKILL) if has_mark(info, mark)), ConnectionReference.of(info)]
    return Input(
        path=path,
        label=_field_label(str(path[-1]), info),
        help=info.description or "",
        control=control,
        text=default if value is None and control in ("choice", "switch") else to_text(control, value),
        placeholder=default,
        choices=([""] if control == "choice" and not default else []) + choices_of(info),
        offers=[mark.name for mark in marks if mark],
        is_template=has_mark(info, TEMPLATE),
        is_tall=has_mark(info, MULTILINE),
        takes_json=control in ("schema", "gate") or is_free_template,
        is_reranker=has_mark(info, RERANKER),
    )


def _unknown_field_inputs(path: Path, model: type[FlowElement], raw: RawJson) -> Iterator[Input]:
    """Sections for the fields that this version does not know, so that they can be removed."""
    for name, value in raw.items():
        if name not in fields_by_alias(model):
            is_allowed = model.model_config.get("extra") == "allow"
            what = "It is sent as it is." if is_allowed else "This version does not know this field."
            help = f"{what} Empty it to remove it."
            yield Input(
                path=[*path, name], label=name, help=help, control="json", text=to_text("json", value) or "null"
            )


def _unreadable_scorers_input(flow: RawJson) -> Iterator[Input]:
    """The scorers as JSON, if the file has one that their own list cannot show."""
    if "scorers" in flow and validate({"scorers": flow["scorers"]})[1]:
        text, help = to_text("json", flow["scorers"]) or "null", "One of them cannot be read. Correct it here."
        yield Input(path=["scorers"], label="Scorers", help=help, control="json", text=text)


def _field_label(name: str, info: FieldInfo) -> str:
    return info.title or name.replace("_", " ").capitalize()
