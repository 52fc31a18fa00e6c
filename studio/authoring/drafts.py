"""Parsing and checking the flows that a model sends, and preparing them for a rehearsal."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from engine.connections import ConnectionReference, connection_types
from engine.errors import WaylineError, did_you_mean
from engine.files import File
from engine.files.encoded import decode_file, is_data_url
from engine.files.references import is_reference
from engine.files.schemas import is_file_schema
from engine.flow.checks import check
from engine.flow.document import RawJson
from engine.flow.reading import read
from engine.flow.validation import fields_by_alias
from engine.runs import retrieval
from engine.runtime.definition.fields import COLLECTION, FieldMark
from engine.runtime.definition.node import Node, find_kind
from engine.runtime.definition.tools import Toolbox
from engine.values import as_text, shorten
from studio.editing.flow_json import walk

_PROBLEMS = 50


def parse(flow: RawJson | str) -> RawJson:
    """A flow that a model sent, as an object or as its text. Raises FlowError if it is not even shaped like one."""
    return read(flow if isinstance(flow, str) else json.dumps(flow, ensure_ascii=False))


def problems_of(flow: RawJson, tools: Toolbox) -> list[dict[str, Any]]:
    """The flow's first problems, errors before warnings."""
    return [problem.as_json() for problem in check(flow, tools)[1][:_PROBLEMS]]


def set_samples(flow: RawJson, samples: Mapping[str, Any], failing: Collection[str]) -> None:
    """Replace the `sample` of these nodes, in sub-flows too. Only a node that takes one makes a call that can fail."""
    nodes = [node for node in _all_nodes(flow) if "sample" in fields_by_alias(find_kind(node["kind"]) or Node)]
    ids = {node["id"] for node in nodes}
    for id in (id for id in (*samples, *failing) if id not in ids):
        raise WaylineError(f'"{id}" is no node that takes a sample, or makes a call.{did_you_mean(id, ids)}')
    for node in (node for node in nodes if node["id"] in samples):
        node["sample"] = samples[node["id"]]


def missing_connections(flow: RawJson, names: Mapping[FieldMark | ConnectionReference, list[str]]) -> Iterator[str]:
    """What the flow names that is not among these, each as its type and name. An index creates its collection."""
    types = {one.reference(): (one.noun or name, one.samples) for name, one in connection_types().items()}
    known = {**types, COLLECTION: ("collection", (retrieval.SAMPLE,))}
    for node in (node for node in _all_nodes(flow) if node["kind"] != "index"):
        for key, field in fields_by_alias(find_kind(node["kind"]) or Node).items():
            for mark, (noun, samples) in known.items() if node.get(key) else ():
                if mark in field.metadata and node[key] not in (*names[mark], *samples):
                    yield f'{noun} "{shorten(as_text(node[key]))}"'


def with_stand_in_files(value: Any, schema: Any) -> Any:
    """The input, with a File wherever the schema wants one and it has none. A text there is the file's content."""
    if is_file_schema(schema) and not is_reference(value):
        if isinstance(value, str) and is_data_url(value):
            return decode_file(value)
        given = value if isinstance(value, dict) else {"content": value}
        return File(as_text(given.get("name") or "sample.txt"), as_text(given.get("content") or "A sample file."))
    if isinstance(schema, dict) and isinstance(value, list):
        return [with_stand_in_files(item, schema.get("items")) for item in value]
    if isinstance(schema, dict) and isinstance(value, dict) and isinstance(parts := schema.get("properties"), dict):
        return {key: with_stand_in_files(item, parts.get(key)) for key, item in value.items()}
    return value


def node_ids(flow: RawJson) -> set[str]:
    return {node["id"] for node in _all_nodes(flow)}


def _all_nodes(flow: RawJson) -> list[RawJson]:
    inner = (node for one in flow.get("flows", {}).values() for node in _all_nodes(one))
    return [*(node for node, _ in walk(flow.get("nodes", []))), *inner]
