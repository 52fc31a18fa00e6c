"""The nodes that ask a model, which all become agents."""

from engine.dify.inputs import schema_of
from engine.dify.jinja import jinja_template
from engine.dify.names import slug
from engine.dify.nodes.memory import memory_fields
from engine.dify.nodes.model_settings import model_fields
from engine.dify.nodes.unconverted import parameter_template, tool_refusal, unconverted_fields
from engine.dify.outputs import has_structured_output, output_types
from engine.dify.scope import Place, in_text
from engine.dify.settings import Settings, Unconvertible
from engine.dify.values import Value, empty_of, literal, tag
from engine.flow.document import RawJson
from engine.values import shorten

_CONTEXT = "{{#context#}}"
_WITHOUT_REASONING = '{{ output | regex_replace("(?is)<think[^>]*>.*?</think>", "") | trim }}'
_EXTRACT = "Extract the values that the schema describes from the user's message. Do not make any up."


def llm(place: Place) -> RawJson:
    """The system messages are the instructions, and the user's last ones are the input."""
    settings = place.settings
    is_one_text = isinstance(settings.get("prompt_template"), dict)  # for a completion model
    prompts = [settings.section("prompt_template")] if is_one_text else settings.sections("prompt_template")
    messages = [(one.text("role") or "system", text) for one in prompts if (text := _prompt(place, one)).strip()]
    if settings.get("memory") and place.conversion.app.is_chat:
        query = settings.section("memory").text("query_prompt_template") or "{{#sys.query#}}"
        if not any("{{#sys.query#}}" in one.text("text") for one in prompts if is_one_text):
            messages.append(("user", _prompt(place, Settings({"text": query}))))
    system = [text for role, text in messages if role == "system"]
    turns, last = [message for message in messages if message[0] != "system"], []
    while turns and turns[-1][0] == "user":
        last.insert(0, turns.pop()[1])
    if turns:
        place.note("An agent has one system message, so the prompt's earlier turns are written out in it.")
        system.append("\n\n".join(f"{role.capitalize()}: {text}" for role, text in turns))
    if not last:  # many providers refuse a call that has no message from the user
        system, last = [], system
    schema = settings.section("structured_output").get("schema") if has_structured_output(place.node) else None
    return {
        "kind": "agent",
        "input": "\n\n".join([*last, *_attachments(place)]),
        "output_schema": schema,
        "output": _WITHOUT_REASONING if settings.text("reasoning_format") == "separated" and not schema else None,
        **memory_fields(place, "\n\n".join(system)),
        **model_fields(place, settings.section("model")),
        **_tool_fields(place, settings.sections("tools"), settings.number("max_iteration")),
    }


def agent(place: Place) -> RawJson:
    """An agent node with one of Dify's own strategies, which call tools in a loop as an agent does here."""
    settings, parameters = place.settings, place.settings.section("agent_parameters")
    strategy, provider = settings.text("agent_strategy_name"), settings.text("agent_strategy_provider_name")
    if provider != "langgenius/agent/agent":
        original = f'an agent with the strategy "{shorten(strategy)}" of the plugin "{shorten(provider)}"'
        raise Unconvertible(original, "Put an agent here, and give it its tools, or an mcp node for an MCP server.")
    instruction, query = (parameter_template(place, parameters.section(name)) for name in ("instruction", "query"))
    context = parameter_template(place, parameters.section("context"))
    most_rounds = parameters.section("maximum_iterations")
    return {
        "kind": "agent",
        "input": query,
        **memory_fields(place, "\n\n".join(str(part) for part in (instruction, context) if part)),
        **model_fields(place, parameters.section("model").section("value")),
        **_tool_fields(place, parameters.section("tools").sections("value"), most_rounds.number("value")),
    }


def parameter_extractor(place: Place) -> RawJson:
    settings, types = place.settings, output_types(place.node) or {}
    properties, required = {}, []
    for parameter in settings.sections("parameters"):
        name, options = parameter.text("name"), parameter.items("options")
        extras = {"description": parameter.text("description"), "enum": options if types[name] == "string" else []}
        properties[name] = schema_of(types[name]) | {key: value for key, value in extras.items() if value}
        required += [name] if parameter.get("required") else []
    empty = {name: empty_of(types[name]) for name in properties}
    output: RawJson = {name: tag(Value("output").maybe(name).or_else(literal(one))) for name, one in empty.items()}
    fields = {
        "kind": "agent",
        "input": "\n\n".join([tag(in_text(place.value(settings.selector("query")))), *_attachments(place)]),
        "output_schema": {"type": "object", "properties": properties, "required": required},
        "output": output if len(required) < len(properties) else None,
        **memory_fields(place, f"{_EXTRACT}\n\n{place.text(settings.text('instruction'))}".strip()),
        **model_fields(place, settings.section("model")),
    }
    if place.is_read("__is_success") or place.is_read("__reason"):
        fields["output"] = output | {"__is_success": 1, "__reason": ""}
        fields["fallback"] = empty | {"__is_success": 0, "__reason": "{{ error }}"}
    return fields


def _prompt(place: Place, message: Settings) -> str:
    if message.text("edition_type") == "jinja2":
        variables = place.settings.section("prompt_config").sections("jinja2_variables")
        return jinja_template(place, message.text("jinja2_text"), variables)
    parts = message.text("text").replace("{{#histories#}}", "").split(_CONTEXT)
    return (_context(place) if len(parts) > 1 else "").join(map(place.text, parts))


def _context(place: Place) -> str:
    """What `{{#context#}}` stands for. Of a search's result, that is the passages' text."""
    if not place.settings.is_on("context"):
        return ""
    selector = place.settings.section("context").selector("variable_selector")
    value, app = place.value(selector), place.conversion.app
    if not value.is_list or value.item_type == "file":
        return tag(in_text(value))
    if value.item_type != "object":
        return tag(f'{value.without_null("[]")} | join("\\n")')
    is_as_retrieved = selector[0] in (node.id for node in app.of_type("knowledge-retrieval"))
    key = "text" if is_as_retrieved and "result" not in app.names_read(selector[0]) else "content"
    return tag(f'{value.operand} | map(attribute="{key}") | join("\\n")')


def _attachments(place: Place) -> list[str]:
    """The files that a model with vision is shown. An agent finds them by their references in its input."""
    if not place.settings.is_on("vision"):
        return []
    selector = place.settings.section("vision").section("configs").selector("variable_selector")
    files = place.value(selector or ("sys", "files"))
    return [] if files.base == "[]" else [tag(in_text(files))]


def _tool_fields(place: Place, tools: list[Settings], most_rounds: int) -> RawJson:
    """An agent's `tools`, each of which is a node that is still to be replaced."""
    ids = []
    for number, tool in enumerate((tool for tool in tools if tool.get("enabled", True)), 1):
        ids.append(place.conversion.new_id(slug(tool.text("tool_name"), "tool"), (place.node.id, number)))
        label = tool.text("tool_label") or tool.text("tool_name")
        node = {"id": ids[-1], "label": label, "description": tool.section("extra").text("description")}
        place.scope.tools.append((place.node, node | unconverted_fields(tool_refusal(tool), tool)))
    return {"tools": ids} | ({"max_turns": most_rounds + 1} if ids and most_rounds > 0 else {})
