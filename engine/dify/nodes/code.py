"""The nodes that become Python: Dify's own code, and its list operator."""

import re

from engine import limits
from engine.dify.conditions import comparison, expected_value
from engine.dify.file_attributes import file_attribute
from engine.dify.scope import Place
from engine.dify.settings import Settings, Unconvertible
from engine.dify.values import tag
from engine.flow.document import RawJson
from engine.sandbox.code.client import analyse

_IMPORT = re.compile(r"^(?P<indent>[ \t]*+)(?P<from>from [\w.]++ )?import (?P<names>[\w., ]++)(?=\r?$|#)", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
_OUTSIDE = re.compile(r"(?<![\w.])open\(|\bos\.(?!path\b)\w+")


def python(place: Place) -> RawJson:
    """The code as it is, and a call of its `main` with the node's variables."""
    settings = place.settings
    if settings.text("code_language") not in ("python3", ""):
        language = "JavaScript" if settings.text("code_language") == "javascript" else settings.text("code_language")
        raise Unconvertible(f"{language} code", "Write it as Python in a code node.")
    code = settings.text("code").replace("\r\n", "\n").strip("\n").rstrip() + "\n\n\nmain(**input)"
    if len(code) > limits.CODE_LENGTH:
        raise Unconvertible(f"Python code of over {limits.CODE_LENGTH:,} characters", "Make it a Python tool.")
    if analyse(code).errors and (errors := analyse(code := _without_unused_imports(code)).errors):
        if modules := dict.fromkeys(re.findall(r"No module named '(\w+)", " ".join(errors))):
            original = f"Python code that needs {', '.join(modules)}"
            raise Unconvertible(original, "Make it a Python tool, and put a tool node here, or use an http node.")
        raise Unconvertible("Python code that the sandbox cannot run", f"It {errors[0]} Mend it in a code node.")
    if outside := _OUTSIDE.search(_COMMENT_LINE.sub("", code)):
        place.note(f"The code uses {outside[0].rstrip('(')}, but the sandbox reaches no file, variable or process.")
    return {"kind": "code", "input": place.arguments(settings.sections("variables")), "code": code}


def _without_unused_imports(code: str) -> str:
    """The code without the imports that nothing uses, since a library that is only named is not needed."""
    words = set(re.findall(r"\w+", _COMMENT_LINE.sub("", _IMPORT.sub("", code))))

    def tidy(statement: re.Match[str]) -> str:
        names = [name.strip() for name in statement["names"].split(",") if name.strip()]
        if used := [name for name in names if name.split()[-1].partition(".")[0] in words]:
            return f"{statement['indent']}{statement['from'] or ''}import {', '.join(used)}"
        return f"{statement['indent']}{'pass  ' if statement['indent'] else ''}# {statement[0].strip()}"

    return _IMPORT.sub(tidy, code)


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
