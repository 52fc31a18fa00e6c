"""The nodes that have no equal: tools, and types that are not known."""

from contextlib import suppress
from typing import NoReturn

from engine.dify.outputs import single_output
from engine.dify.scope import Place
from engine.dify.settings import Settings, Unconvertible, selectors_in
from engine.dify.values import tag, verbatim
from engine.flow.document import RawJson
from engine.runtime.definition.node import FAILED, OUT
from engine.values import shorten

_ONLY_FOR_THE_CANVAS = {"title", "desc", "selected", "width", "height", "isInIteration", "isInLoop", "paramSchemas"}
_ONLY_FOR_THE_CANVAS |= {"iteration_id", "loop_id", "isIterationStart", "schemas"}
_ADVICE_BY_PROVIDER = {
    "workflow": "Convert that workflow too, and put it here as a sub-flow.",
    "mcp": "Add its server under MCP servers in Settings, and put an mcp node here.",
    "api": "Add its OpenAPI description under APIs in Settings, and put an api node here.",
}
_ADVICE_BY_TOOL = {
    "current_time": "Put a template here, such as {{ now | date('%Y-%m-%d %H:%M:%S', 'UTC') }}.",
    "webscraper": "Put an http node here, with as_file, and an extract node after it.",
}
_ADVICE_BY_TYPE = {
    "human-input": "Put an approval here, with a choice for each button, or an ask node for its fields.",
    "trigger-plugin": "Start the flow with a webhook or a mailbox, and put a template here that reads run.input.",
    "trigger-schedule": "Delete it, and give the published flow a schedule.",
    "trigger-webhook": "Delete it, and give the published flow a webhook.",
    "knowledge-index": "Put an index node here.",
}


def no_equal(place: Place) -> NoReturn:
    if place.node.type == "tool":
        raise tool_refusal(place.settings)
    raise Unconvertible(
        f'a node of Dify\'s type "{shorten(place.node.type)}"', _ADVICE_BY_TYPE.get(place.node.type, "")
    )


def tool_refusal(tool: Settings) -> Unconvertible:
    name, provider = tool.text("tool_name"), tool.text("provider_name") or tool.text("provider_id")
    advice = _ADVICE_BY_PROVIDER.get(tool.text("provider_type") or tool.text("type")) or _ADVICE_BY_TOOL.get(name)
    return Unconvertible(
        f'the tool "{shorten(name)}" of "{shorten(provider.rpartition("/")[2])}"',
        advice or "Put an http, api, mcp or tool node here that calls the same service.",
    )


def unconverted_fields(reason: Unconvertible, settings: Settings) -> RawJson:
    kept = {key: value for key, value in settings.raw.items() if key not in _ONLY_FOR_THE_CANVAS}
    code = kept.pop("code") if isinstance(kept.get("code"), str) else ""
    return {"kind": "unconverted", "original": reason.original, "advice": reason.advice, "code": code, "settings": kept}


def placeholder(place: Place, reason: Unconvertible) -> RawJson:
    """An `unconverted` node, with the variables that the original read as its input."""
    app, node = place.conversion.app, place.node
    fields = unconverted_fields(reason, place.settings)
    if (names := app.names_read(node.id)) and (node.settings.get("error_strategy") or not single_output(app, node)):
        shape = f"Later nodes read its result as an object with {', '.join(names)}."
        fields["advice"] = f"{reason.advice or 'Replace it.'} {shape}"
    if body := [inner.settings.raw for inner in app.nodes.values() if node in app.containers_of(inner)]:
        fields["settings"] |= {"nodes": body}
    ports = [port for port in place.scope.graph.ports[node.id].values() if port != FAILED]
    with suppress(Unconvertible):
        fields["input"] = None if node.id in place.conversion.refused else _variables_read(place) or None
    return fields | {"branches": [] if ports == [OUT] else ports}


def _variables_read(place: Place) -> RawJson:
    if place.node.type in ("code", "template-transform"):
        return place.arguments(place.settings.sections("variables"))
    if place.node.type == "tool":
        parameters = place.settings.section("tool_parameters")
        return {name: parameter_template(place, parameters.section(name)) for name in parameters.raw}
    found = {".".join(selector): place.find(selector) for selector in selectors_in(place.settings.raw)}
    return {name: tag(value.expression) for name, value in found.items() if value}


def parameter_template(place: Place, parameter: Settings) -> str:
    """A tool's or an agent's parameter, which is a variable, a text or another constant."""
    if parameter.text("type") == "variable":
        return place.template(parameter.selector("value"))
    value = parameter.get("value", "")
    return place.text(value) if isinstance(value, str) else verbatim(value)
