"""Where each of a Dify node's output variables is found in the result of the node that replaces it."""

import re

from engine.dify.app import App, DifyNode
from engine.dify.settings import Selector
from engine.dify.values import Value

CLASS_VARIABLES = {"class_name": "name", "class_label": "label", "class_id": "id"}  # with the class's setting
_HTTP_TYPES = {"body": "string", "status_code": "number", "headers": "object", "files": "array[file]"}
_PARAMETER_TYPES = {"select": "string", "bool": "boolean"}
_MAY_GIVE_NULL = re.compile(r"\bNone\b|\.get\(|\bloads\(")  # other code needs no guard in each template that reads it
_SINGLE = {
    "llm": ("text", "string"),
    "agent": ("text", "string"),
    "answer": ("answer", "string"),
    "template-transform": ("output", "string"),
    "knowledge-retrieval": ("result", "array[object]"),
}


def has_structured_output(node: DifyNode) -> bool:
    return bool(node.settings.get("structured_output_enabled") and node.settings.section("structured_output"))


def extracts_a_list(app: App, node: DifyNode) -> bool:
    """Whether a document extractor is given a list. Its own setting is stale if the field has changed since."""
    selector = node.settings.selector("variable_selector")
    fields: dict[Selector, str] = {
        (app.start.id, one.text("variable")): one.text("type") for one in app.start.settings.sections("variables")
    }
    type = (fields | {("sys", "files"): "file-list"}).get(selector)
    return type == "file-list" if type else bool(node.settings.get("is_array_file"))


def single_output(app: App, node: DifyNode) -> tuple[str, str] | None:
    """The name and type of the one variable that is the node's whole result, if it has such a one."""
    settings = node.settings
    match node.type:
        case "llm" if has_structured_output(node):
            return "structured_output", "object"
        case "document-extractor":
            return "text", "array[string]" if extracts_a_list(app, node) else "string"
        case "iteration":
            return "output", settings.text("output_type") or "array"
        case "variable-aggregator" if not settings.section("advanced_settings").get("group_enabled"):
            return "output", settings.text("output_type")
        case "tool" if app.names_read(node.id) in ([], ["text"]):
            return "text", "string"
    return _SINGLE.get(node.type)


def output_types(node: DifyNode) -> dict[str, str] | None:
    """The variables of a node whose result is an object, with their types. None if they are not known."""
    settings = node.settings
    match node.type:
        case "code":
            outputs = settings.section("outputs")
            return {name: outputs.section(name).text("type") for name in outputs.raw}
        case "parameter-extractor":
            types = {one.text("name"): one.text("type") for one in settings.sections("parameters")}
            types = {name: _PARAMETER_TYPES.get(type, type) for name, type in types.items()}
            return types | {"__is_success": "number", "__reason": "string"}
        case "http-request":
            return _HTTP_TYPES
        case "list-operator":
            item = settings.text("item_var_type")
            return {"result": f"array[{item}]", "first_record": item, "last_record": item}
    return None


def group_types(node: DifyNode | None) -> dict[str, str]:
    """The type of each group, if the node is an aggregator that has groups."""
    if not (node and node.type == "variable-aggregator"):
        return {}
    advanced = node.settings.section("advanced_settings")
    groups = advanced.sections("groups") if advanced.get("group_enabled") else []
    return {group.text("group_name"): group.text("output_type") for group in groups}


def output_of(app: App, node: DifyNode, result: Value, name: str) -> Value | None:
    """One of a node's variables, given its result. None if it has no such variable here.

    The result of a node that handles its errors is always an object, so that a failure is not taken for a value.
    """
    strategy, single = node.settings.text("error_strategy"), single_output(app, node)
    pick = result.maybe if strategy == "fail-branch" else result.at
    if strategy and name in ("error_message", "error_type"):
        return result.maybe("error").typed("string")
    if single:
        whole = (pick(single[0]) if strategy else result).typed(single[1])
        if (single[0], name) == ("structured_output", "text"):
            return Value(f"({whole.expression} | tojson)", type="string")
        return whole if name == single[0] else None
    if (types := output_types(node)) is None:
        return pick(name).typed("string" if name == "text" else "")
    if name not in types:
        return None
    value = pick(name).typed(types[name])
    gives_null = node.type == "code" and _MAY_GIVE_NULL.search(node.settings.text("code"))
    return value.nullable() if gives_null or (node.type == "list-operator" and name != "result") else value
