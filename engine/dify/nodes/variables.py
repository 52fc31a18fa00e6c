"""The nodes that build a value from others, or write one."""

from typing import Any

from engine.dify.endings import answers_key
from engine.dify.inputs import constant_of
from engine.dify.jinja import MissingFeature, jinja_template
from engine.dify.jinja_code import jinja_code
from engine.dify.scope import Place, in_text
from engine.dify.settings import REFERENCE, Selector, Settings, Unconvertible, selectors_in
from engine.dify.values import Value, empty_of, first_of, literal, tag, verbatim
from engine.flow.document import RawJson
from engine.values import as_text, shorten

_OPERATIONS = {
    "append": "{old} + [{new}]",
    "extend": "{old} + {new}",
    "+=": "{old} + {new}",
    "-=": "{old} - {new}",
    "*=": "{old} * {new}",
    "/=": "{old} / {new}",
    "remove-first": "{old}[1:]",
    "remove-last": "{old}[:-1]",
}


def template_transform(place: Place) -> RawJson:
    """A template, or code if it does what a template here cannot."""
    source, variables = place.settings.text("template"), place.settings.sections("variables")
    try:
        return {"kind": "template", "template": jinja_template(place, source, variables)}
    except MissingFeature:
        input = {one.text("variable"): place.argument(one.selector("value_selector")) for one in variables}
        code = jinja_code(source, list(input))
        return {"kind": "code", "input": {name: tag(one.or_else('""')) for name, one in input.items()}, "code": code}


def answer(place: Place) -> RawJson:
    text = place.text(place.settings.text("answer"), _in_answer)
    if containers := place.conversion.app.containers_of(place.node):
        key = answers_key(place.conversion, containers[-1])
        return {"kind": "set", "values": {key: tag(Value("state").at(key).expression) + text}}
    lone = REFERENCE.fullmatch(place.settings.text("answer"))
    value = lone and place.value(tuple(lone[1].split(".")))
    keeps_its_type = value and not value.is_list and value.type not in ("string", "secret", "file")
    return {"kind": "template", "template": text + tag('""') if keeps_its_type else text}  # an answer is a text


def _in_answer(value: Value) -> str:
    return f'{value.without_null("[]")} | join("\\n")' if value.is_list else in_text(value)


def end(place: Place) -> RawJson:
    outputs = {one.text("variable"): one.selector("value_selector") for one in place.settings.sections("outputs")}
    template = {name: tag(place.value(selector).or_else("none")) for name, selector in outputs.items()}
    return {"kind": "template", "template": template}


def aggregator(place: Place) -> RawJson:
    """The first of its variables whose branch has run."""

    def first(group: Settings) -> str:
        values = [place.value(Settings({"one": one}).selector("one")) for one in group.items("variables")]
        return tag(first_of(values, literal(empty_of(group.text("output_type")))))

    advanced = place.settings.section("advanced_settings")
    if not advanced.get("group_enabled"):
        return {"kind": "template", "template": first(place.settings)}
    groups = {group.text("group_name"): {"output": first(group)} for group in advanced.sections("groups")}
    return {"kind": "template", "template": groups}


def assigner(place: Place) -> RawJson:
    """A `set` node. That writes all of its values at once, so an assignment that builds on another needs a second."""
    steps: list[RawJson] = [{}]
    written: set[Selector] = set()
    for item in _assignments(place.settings):
        target = item.selector("variable_selector")
        if not written.isdisjoint(selector[:2] for selector in selectors_in(item.raw)):
            steps, written = [*steps, {}], set()
        if key := _key_of(place, target):
            steps[-1][key] = _new_value(place, item, key)
            written.add(target[:2])
        else:
            place.note(f'It wrote to "{shorten(".".join(target))}", which is no variable. That is left out.')
    if len(steps) == 1:
        return {"kind": "set", "values": steps[0]}
    sets = [{"id": place.id(str(number)), "kind": "set", "values": one} for number, one in enumerate(steps, 1)]
    return {"kind": "pipeline", "steps": sets}


def _assignments(settings: Settings) -> list[Settings]:
    if "items" in settings.raw:
        return settings.sections("items")
    old = {
        "variable_selector": settings.get("assigned_variable_selector"),
        "value": settings.get("input_variable_selector"),
        "operation": settings.get("write_mode"),
    }
    return [Settings(old | {"input_type": "variable"})]


def _key_of(place: Place, target: Selector) -> str | None:
    conversion = place.conversion
    match target:
        case ["conversation", name] if place.find(target):
            return conversion.declare(target, name, None, "")
        case [owner, name] if owner in conversion.app.nodes:
            return place.loop_variable(conversion.app.nodes[owner], name)
    return None


def _new_value(place: Place, item: Settings, key: str) -> Any:
    operation, type = item.text("operation") or "over-write", place.conversion.state_types[key]
    if operation == "clear":
        return empty_of(type)
    if operation.startswith("remove"):
        new = ""
    elif item.text("input_type") == "variable" and isinstance(item.get("value"), list):
        value = place.value(item.selector("value"))
        new = value.typed(value.type or type).operand
    else:
        constant = constant_of(item.get("value"), Value("", type=type).item_type if operation == "append" else type)
        if operation in ("set", "over-write"):
            return (
                place.text(constant) if REFERENCE.search(as_text(constant)) and type == "string" else verbatim(constant)
            )
        new = literal(constant)
    if operation in ("set", "over-write"):
        return tag(new)
    if operation not in _OPERATIONS:
        raise Unconvertible(f'an assignment with the unknown operation "{shorten(operation)}"', "Put a set node here.")
    return tag(_OPERATIONS[operation].format(old=Value("state").at(key).expression, new=new))
