"""Parsing and checking the flows that a model sends, and preparing them for a rehearsal."""

import json
from collections.abc import Mapping
from typing import Any

from engine.errors import WaylineError, did_you_mean
from engine.flow.checks import check
from engine.flow.document import RawJson
from engine.flow.reading import read
from engine.flow.validation import fields_by_alias
from engine.runtime.definition.node import Node, find_kind
from engine.runtime.definition.tools import Toolbox
from studio.editing.flow_json import walk

_PROBLEMS = 50


def parse(flow: RawJson | str) -> RawJson:
    """A flow that a model sent, as an object or as its text. Raises FlowError if it is not even shaped like one."""
    return read(flow if isinstance(flow, str) else json.dumps(flow, ensure_ascii=False))


def problems_of(flow: RawJson, tools: Toolbox) -> list[dict[str, Any]]:
    """The flow's first problems, errors before warnings."""
    return [problem.as_json() for problem in check(flow, tools)[1][:_PROBLEMS]]


def set_samples(flow: RawJson, samples: Mapping[str, Any]) -> None:
    """Replace the `sample` of these nodes, in sub-flows too."""
    nodes = [node for node in _all_nodes(flow) if "sample" in fields_by_alias(find_kind(node["kind"]) or Node)]
    ids = {node["id"] for node in nodes}
    for id in (id for id in samples if id not in ids):
        raise WaylineError(f'"samples" names "{id}", which is no node that takes a sample.{did_you_mean(id, ids)}')
    for node in (node for node in nodes if node["id"] in samples):
        node["sample"] = samples[node["id"]]


def node_ids(flow: RawJson) -> set[str]:
    return {node["id"] for node in _all_nodes(flow)}


def _all_nodes(flow: RawJson) -> list[RawJson]:
    inner = (node for one in flow.get("flows", {}).values() for node in _all_nodes(one))
    return [*(node for node, _ in walk(flow.get("nodes", []))), *inner]
