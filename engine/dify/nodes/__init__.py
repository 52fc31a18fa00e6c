"""Dify's nodes, with a file for each family. A converter gives a node's own fields, or raises Unconvertible."""

from collections.abc import Callable

from engine.dify.credentials import variable_name
from engine.dify.inputs import constant_of
from engine.dify.nodes import code, containers, documents, http, logic, models, variables
from engine.dify.nodes.unconverted import no_equal, placeholder
from engine.dify.outputs import output_types, single_output
from engine.dify.scope import Place
from engine.dify.settings import Unconvertible
from engine.dify.values import Value, empty_of, tag, verbatim
from engine.flow.document import RawJson
from engine.redaction import REMOVED_SECRET
from engine.values import to_json

_CONVERTERS: dict[str, Callable[[Place], RawJson]] = {
    "llm": models.llm,
    "agent": models.agent,
    "parameter-extractor": models.parameter_extractor,
    "question-classifier": logic.question_classifier,
    "if-else": logic.if_else,
    "iteration": containers.iteration,
    "loop": containers.loop,
    "loop-end": containers.loop_end,
    "code": code.python,
    "list-operator": code.list_operator,
    "http-request": http.request,
    "knowledge-retrieval": documents.knowledge_retrieval,
    "document-extractor": documents.document_extractor,
    "template-transform": variables.template_transform,
    "variable-aggregator": variables.aggregator,
    "assigner": variables.assigner,
    "answer": variables.answer,
    "end": variables.end,
}


def convert_node(place: Place) -> RawJson:
    """The node that replaces one of Dify's."""
    node, conversion = place.node, place.conversion
    conversion.check_time()
    try:
        if refusal := conversion.refused.get(node.id):
            raise refusal
        fields = _CONVERTERS.get(node.type, no_equal)(place)
        fields |= _error_handling(place, fields)
    except Unconvertible as reason:
        fields = placeholder(place, reason)
    for marker in dict.fromkeys(REMOVED_SECRET.findall(to_json(fields))):
        name = conversion.secrets.of(marker, _secret_name(place, marker))
        place.note(
            f"A key or password was not copied, and {marker} stands in its place. Only a request's header, query or "
            f"URL can hold one: set it up with `wayline secret set {name}`, and name it in an http node."
        )
    if any(edge.source == node.id for edge in place.scope.graph.stale_edges):
        place.note("An edge is left out, since its branch or its target no longer exists.")
    return {"id": place.id(), "label": node.title, "description": node.settings.text("desc"), **fields}


def _secret_name(place: Place, marker: str) -> str:
    return variable_name(marker) or (place.id() if place.id().isascii() else "service")


def _error_handling(place: Place, fields: RawJson) -> RawJson:
    """The fields for a node's retries and its error strategy."""
    settings, added = place.settings, {}
    if (retries := settings.section("retry_config")).get("retry_enabled"):
        added["retry"] = min(max(retries.number("max_retries"), 0), 100)
    if not (strategy := settings.text("error_strategy")) or fields["kind"] == "router":
        return added
    types = output_types(place.node) or {}
    if single := single_output(place.conversion.app, place.node):
        added["output"], types = {single[0]: fields.get("output") or "{{ output }}"}, dict([single])
    elif place.node.type == "code" and types:  # as in Dify, a result that lacks a variable is a failure
        added["output"] = {name: tag(Value("output").at(name).expression) for name in types}
    if strategy == "default-value":
        defaults = {name: empty_of(type) for name, type in types.items()} | {
            one.text("key"): constant_of(one.get("value"), one.text("type"))
            for one in settings.sections("default_value")
        }
        added["fallback"] = verbatim(defaults) | {"error": "{{ error }}"}
    return added
