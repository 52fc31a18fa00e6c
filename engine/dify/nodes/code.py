"""The nodes that become Python: Dify's own code, and its list operator."""

from engine.dify.conditions import comparison, expected_value
from engine.dify.file_attributes import file_attribute
from engine.dify.python import missing_features, sandbox_code
from engine.dify.scope import Place
from engine.dify.settings import Settings, Unconvertible
from engine.dify.values import tag
from engine.flow.document import RawJson


def python(place: Place) -> RawJson:
    settings = place.settings
    if settings.text("code_language") not in ("python3", ""):
        language = "JavaScript" if settings.text("code_language") == "javascript" else settings.text("code_language")
        raise Unconvertible(f"{language} code", "Write it as Python in a code node.")
    code = sandbox_code(settings.text("code"))
    if missing := missing_features(code):
        place.note(f"The code uses what the sandbox lacks, and fails when it gets there: {', '.join(missing)}.")
    if names := " ".join(", ".join(settings.section("outputs").raw).split()):
        code = f"# Gives {names}\n{code}"  # which its card shows
    return {"kind": "code", "input": place.arguments(settings.sections("variables")), "code": code}


def list_operator(place: Place) -> RawJson:
    """Code that filters, picks, sorts and cuts a list, in Dify's order."""
    settings = place.settings
    items = place.value(settings.selector("variable"))
    type = settings.text("item_var_type") or items.item_type
    input, lines = {"items": tag(items.or_else("[]"))}, ['items = input["items"] or []']

    def attribute(key: str) -> str:
        return file_attribute(key).in_python("one") if type == "file" else "one"

    def argument(name: str, condition: Settings) -> str:
        input[name] = tag(expected_value(place, condition, type))
        return f'input["{name}"]'

    conditions = settings.section("filter_by").sections("conditions") if settings.is_on("filter_by") else []
    for number, condition in enumerate(conditions, 1):
        actual, expected = attribute(condition.text("key")), argument(f"value_{number}", condition)
        test = comparison(condition.text("comparison_operator"), actual, expected)
        lines.append(f"items = [one for one in items if {test}]")
    if settings.is_on("extract_by"):
        serial = Settings({"comparison_operator": "=", "value": settings.section("extract_by").get("serial", "1")})
        input["position"] = tag(expected_value(place, serial, "number"))
        lines.append('assert not items or input["position"] >= 1, "The position counts from 1"')
        lines.append('items = [items[int(input["position"]) - 1]] if items else []')
    if settings.is_on("order_by"):
        order = settings.section("order_by")
        key, is_descending = attribute(order.text("key")), order.text("value") == "desc"
        lines.append(f"items = sorted(items, key=lambda one: {key}, reverse={is_descending})")
    if settings.is_on("limit"):
        lines.append(f"items = items[:{settings.section('limit').number('size', 10)}]")
    lines.append("first, last = (items[0], items[-1]) if items else (None, None)")
    lines.append('{"result": items, "first_record": first, "last_record": last}')
    imports = ["import re", ""] if any("re.sub" in line for line in lines) else []
    return {"kind": "code", "input": input, "code": "\n".join(["# Choose from a list", *imports, *lines])}
