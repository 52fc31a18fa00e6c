"""Parsing a flow file into JSON. A flow that parses can be stored and drawn, even if it has errors."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from engine import limits
from engine.errors import FlowError, Problem
from engine.flow.document import RawJson
from engine.runtime.definition.fields import FORMAT
from engine.text import decode
from engine.values import parse_json, strip_code_fence

UNTITLED = "Untitled flow"
_CHOOSE_AN_EXPORT = "Choose a file that was exported from Wayline."
_DIFY_YAML = re.compile(r"^(?:app|workflow|model_config):", re.MULTILINE)


class DifyExport(FlowError):
    """The file is an app from Dify, which has to be converted first."""

    def __init__(self) -> None:
        message = "This looks like an export from Dify. Import it, or make a flow of it with `wayline convert`."
        super().__init__([Problem("error", "invalid-field", None, message)])


def read_file(path: str | Path) -> RawJson:
    """Like `read`, for the file at a path."""
    return read(bytes_of(path))


def bytes_of(path: str | Path) -> bytes:
    """A file's bytes. Of one that is too large for a flow, only enough to tell so."""
    try:
        with Path(path).open("rb") as file:
            return file.read(limits.FLOW_BYTES + 1)
    except OSError as error:
        _raise_flow_error(f"Cannot read {path}: {error.strerror}. Check the path.")


def read(data: bytes | str) -> RawJson:
    """Parse a flow. Raises FlowError, with the place and the cause, if it is broken, too large or not a flow."""
    if len(data) > limits.FLOW_BYTES:
        _raise_flow_error(
            f"The file is larger than {limits.FLOW_BYTES // limits.MEGABYTE} MB, which is the limit for a flow."
        )
    text = ""
    try:
        text = decode(data) if isinstance(data, bytes) else data.lstrip("\ufeff")
        if not text.strip():
            _raise_flow_error(f"The file is empty. {_CHOOSE_AN_EXPORT}")
        parsed = parse_json(strip_code_fence(text))
    except ValueError as error:
        if _DIFY_YAML.search(text):
            raise DifyExport from None
        _raise_flow_error(f"The file {error}. Mend it, or export it again.")
    return check_outline(parsed)


def check_outline(raw: Any) -> RawJson:
    """Check that JSON has the basic structure of a flow: lists of nodes and edges. Raises FlowError."""
    if isinstance(raw, dict) and "app" in raw and ("workflow" in raw or "model_config" in raw):
        raise DifyExport
    if product := _foreign_product(raw):
        _raise_flow_error(
            f"This looks like an export from {product}, which Wayline cannot run. Draw the flow anew here."
        )
    if not isinstance(raw, dict) or raw.keys().isdisjoint({"format", "nodes", "edges"}):
        _raise_flow_error(
            f'This is JSON, but not a flow: it has no "nodes" or "edges" at its top level. {_CHOOSE_AN_EXPORT}'
        )
    for count, _ in enumerate(_check_flow_outline(raw, ""), 1):
        if count > limits.NODES:
            _raise_flow_error(f"The flow has more than {limits.NODES:,} nodes, which is the limit. Split it up.")
    return raw


def _check_flow_outline(raw: RawJson, within: str) -> Iterator[object]:
    """Check one flow's structure. Yields once for each node and sub-flow, so that they can be counted."""
    version = raw.get("format", FORMAT)
    if isinstance(version, int | float) and version > FORMAT:
        _raise_flow_error(f"This flow has format {version} and needs a newer version of Wayline. Upgrade to open it.")
    yield from _check_and_yield_items(raw, "nodes", within, ("id", "kind"))
    for edge, place in _check_and_yield_items(raw, "edges", within, ("from", "to")):
        if not isinstance(edge.get("port"), str | None):
            _raise_flow_error(f'The "port" of {place} must be text.')
    flows = raw.get("flows", {})
    if not isinstance(flows, dict) or not all(isinstance(inner, dict) for inner in flows.values()):
        _raise_flow_error(f'"{within}flows" must be an object, with a flow under each name.')
    for name, inner in flows.items():
        yield inner
        yield from _check_flow_outline(inner, f"{within}flows.{name}.")


def name_of(raw: RawJson) -> str:
    """The name to show for a flow, which may have none."""
    name = raw.get("name")
    return name.strip() if isinstance(name, str) and name.strip() else UNTITLED


def _check_and_yield_items(
    holder: RawJson, key: str, within: str, texts: tuple[str, str]
) -> Iterator[tuple[RawJson, str]]:
    """Check that `holder[key]` is a list of objects that have these text fields. Yields each with its location."""
    items = holder.get(key, [])
    if not isinstance(items, list):
        _raise_flow_error(f'"{within}{key}" must be a list, in square brackets.')
    for index, item in enumerate(items):
        place = f"{within}{key}[{index}]"
        if not isinstance(item, dict):
            _raise_flow_error(f'{place} must be an object, with "{texts[0]}" and "{texts[1]}".')
        for name in texts:
            if not isinstance(item.get(name), str):
                _raise_flow_error(f'{place} needs "{name}", as text. It has: {", ".join(item) or "nothing"}.')
        yield item, place
        if key != "edges":
            yield from _check_and_yield_items(item, "steps", f"{place}.", texts)


def _foreign_product(raw: Any) -> str | None:
    """The name of the other product whose export this is, if it is recognised."""
    match raw:
        case {"data": {"nodes": _}} | {"flows": [{"data": {"nodes": _}}, *_]}:
            return "Langflow"
        case {"nodes": _, "connections": _}:
            return "n8n"
        case {"nodes": [{"data": {"category": _}}, *_]}:
            return "Flowise"
        case [{"id": _, "type": _}, *_]:
            return "Node-RED"
    return None


def _raise_flow_error(message: str) -> NoReturn:
    raise FlowError([Problem("error", "invalid-field", None, message)]) from None
