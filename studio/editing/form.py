"""The inspector's form, drawn from a pydantic model, so that a new kind needs no code here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from engine.flow.document import Raw
from engine.flow.validation import file_fields, part_in
from engine.runtime.fields import ADVANCED, HIDDEN, MULTILINE, STEPS, TEMPLATE, Mark, Part, default_of, has_mark
from engine.runtime.node import Node
from studio.editing.controls import choices_of, control_for, to_text
from studio.editing.entries import Path

_DRAWN_ELSEWHERE = {"format", "$schema", "kind", "nodes", "edges", "flows", "layout", "notes", "tests"}

Preview = Callable[[str, JsonValue], str]
Offers = Mapping[Mark, Sequence[str]]  # what a field with such a mark can name


@dataclass
class Input:
    path: list[str | int]
    label: str
    help: str
    control: str
    text: str
    placeholder: str = ""
    choices: list[str] = field(default_factory=list)
    is_template: bool = False
    is_tall: bool = False
    takes_json: bool = False
    preview: str = ""


@dataclass
class Section:
    """One field. That is one input, the inputs of an object, or a row of inputs for each item of a list."""

    name: str
    inputs: list[Input] = field(default_factory=list)
    title: str = ""
    help: str = ""
    rows: list[list[Input]] = field(default_factory=list)
    row_name: str = ""


@dataclass
class Form:
    main: list[Section] = field(default_factory=list)
    advanced: list[Section] = field(default_factory=list)
    uses_advanced: bool = False


def form_for(model: type[Part], raw: Raw, preview: Preview, offers: Offers) -> Form:
    form = Form()
    for name, info in file_fields(model).items():
        is_barred = name == "fallback" and name not in raw and issubclass(model, Node) and model.chooses_port
        if name not in _DRAWN_ELSEWHERE and not has_mark(info, STEPS) and not is_barred:
            is_advanced = has_mark(info, ADVANCED)
            (form.advanced if is_advanced else form.main).append(_section(name, info, raw.get(name), preview, offers))
            form.uses_advanced |= is_advanced and name in raw
    form.main += [Section(str(stray.path[0]), [stray]) for stray in _strays([], model, raw)]
    return form


def _section(name: str, info: FieldInfo, value: JsonValue, preview: Preview, offers: Offers) -> Section:
    part, section = part_in(info.annotation), Section(name, title=_label(name, info), help=info.description or "")
    if part and info.annotation is part and isinstance(value, dict | None):
        section.inputs = _inputs([name], part, value or {}, offers)
    elif part and (rows := _rows(part, get_origin(info.annotation), value)) is not None:
        section.row_name = part.noun or part.__name__.lower()
        for key, row in rows.items():
            naming = [Input([name, key], "Name", "", "name", key)] if isinstance(key, str) else []
            section.rows.append(naming + _inputs([name, key], part, row, offers))
    else:
        only = _input([name], info, value, offers)
        only.preview = preview(name, value) if only.is_template and only.control != "pairs" else ""
        return Section(name, [only])
    return section


def _rows(part: type[Part], holder: Any, value: JsonValue) -> dict[str | int, Raw] | None:
    """By position or by name. None if the value is not of the right shape, and has to be mended as JSON."""
    if value is not None and type(value) is not holder:
        return None
    found = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else [])
    rows = {key: part.spelled_out(row) for key, row in found}
    return rows if all(isinstance(row, dict) for row in rows.values()) else None


def _inputs(path: Path, part: type[Part], raw: Raw, offers: Offers) -> list[Input]:
    fields = {name: info for name, info in file_fields(part).items() if not has_mark(info, HIDDEN)}
    return [
        *(_input([*path, name], info, raw.get(name), offers) for name, info in fields.items()),
        *_strays(path, part, raw),
    ]


def _input(path: Path, info: FieldInfo, value: JsonValue, offers: Offers) -> Input:
    control = "name" if path == ["id"] else control_for(info, value)
    default = "" if info.is_required() or default_of(info) in ({}, []) else to_text(control, default_of(info))
    offered = [name for mark, names in offers.items() if has_mark(info, mark) for name in names]
    is_free_template = control in ("template", "json") and has_mark(info, TEMPLATE) and info.annotation is not str
    return Input(
        path,
        _label(str(path[-1]), info),
        info.description or "",
        control,
        default if value is None and control in ("choice", "switch") else to_text(control, value),
        placeholder=default,
        choices=([""] if control == "choice" and not default else []) + choices_of(info) + offered,
        is_template=has_mark(info, TEMPLATE),
        is_tall=has_mark(info, MULTILINE),
        takes_json=control == "schema" or is_free_template,
    )


def _strays(path: Path, model: type[Part], raw: Raw) -> Iterator[Input]:
    """Fields that this version does not know are shown, so that they can be removed."""
    for name, value in raw.items():
        if name not in file_fields(model):
            help = "This version does not know this field. Empty it to remove it."
            yield Input([*path, name], name, help, "json", to_text("json", value) or "null")


def _label(name: str, info: FieldInfo) -> str:
    return info.title or name.replace("_", " ").capitalize()
