"""What a run is given: the start node's fields, Dify's system variables, and the app's own variables."""

import re
from contextlib import suppress
from typing import Any

from engine.dify.conversion import Conversion
from engine.dify.settings import Settings
from engine.dify.values import Value, empty_of, literal, tag
from engine.redaction import REMOVED_SECRET
from engine.templates.rendering import key_expression
from engine.values import parse_json

_FILE = {"format": "file"}
_FIELD_TYPES = {"checkbox": "boolean", "json_object": "object", "json": "object", "file-list": "array[file]"}
_RUN_INPUT = Value("run.input")


def schema_of(type: str) -> dict[str, Any]:
    """The JSON Schema for one of Dify's types."""
    if type.startswith("array"):
        return {"type": "array"} | ({"items": schema_of(item)} if (item := Value("", type=type).item_type) else {})
    return dict(_FILE) if type == "file" else {"type": type if type in ("number", "boolean", "object") else "string"}


def constant_of(value: Any, type: str) -> Any:
    """A constant of this type. Dify's forms keep some numbers, lists and objects as text."""
    if isinstance(value, str) and type not in ("string", "secret", ""):
        with suppress(ValueError):
            return parse_json(value.lower() if type == "boolean" else value) if value.strip() else empty_of(type)
    return empty_of(type) if value is None else value


class Inputs:
    """The input of the flow, and the variables that belong to no node.

    A workflow takes an object of its fields. A chat takes a message, or an object that also has fields and files. The
    first step of such a chat copies them to the state, so that the fields last for the thread, as they do in Dify.
    """

    def __init__(self, conversion: Conversion) -> None:
        self._conversion, self._app = conversion, conversion.app
        start = self._app.start.settings
        declared = start.sections("body" if self._app.start.type == "trigger-webhook" else "variables")
        self._fields = {field.text("variable") or field.text("name"): _without_key(field) for field in declared}
        self._variables: dict[tuple[str, str], Value] = {}
        for group, key in (("conversation", "conversation_variables"), ("env", "environment_variables")):
            for variable in self._app.workflow.sections(key):
                self._variables[group, variable.text("name")] = self._declare(group, variable)
        self._text_key = "user_message" if "text" in self._fields else "text"
        self._files_key = "attachments" if "files" in self._fields else "files"
        self._is_plain_chat = self._app.is_chat and not self._fields and not self._app.takes_files

    def schema(self) -> dict[str, Any] | None:
        """The flow's `input_schema`."""
        if self._is_plain_chat:
            examples = [one for one in self._app.features.items("suggested_questions") if one and isinstance(one, str)]
            return {"type": "string"} | ({"examples": examples} if examples else {})
        properties = {name: _field_schema(field) for name, field in self._fields.items()}
        properties |= {self._files_key: schema_of("array[file]")} if self._app.takes_files else {}
        required = [name for name, one in self._fields.items() if one.get("required") and _default_of(one) is None]
        if not self._app.is_chat:
            return {"type": "object", "properties": properties, "required": required} if properties else None
        if self._fields:
            example = literal({self._text_key: "…"} | dict.fromkeys(self._fields, "…")).replace(" }", "}")
            self._conversion.note(
                f"Fill in the app's fields in the Run dialog, or begin a thread with {example}. A message that is "
                "only a text leaves them as they were, and at first as they are in the flow's state."
            )
        message = {self._text_key: {"type": "string", "title": "Message"}}
        return {"type": ["object", "string"], "properties": message | properties}

    def field(self, name: str) -> Value | None:
        """A field of the start node."""
        if name.startswith(("sys.", "userinput.")):
            return self.system(name.partition(".")[2])
        if not (field := self._fields.get(name)):
            return self._webhook_part(name)
        type, default = _type_of(field), _default_of(field)
        if self._app.is_chat:
            initial = empty_of(type) if default is None and type not in ("number", "file") else default
            key = self._conversion.declare(("field", name), name, initial, type)
            value = self._set_on_start(key, _RUN_INPUT.maybe(name).or_else(key_expression("state", key)))
            return value.nullable() if initial is None else value
        if default is not None:
            return Value(f"({_RUN_INPUT.maybe(name).or_else(literal(default))})", type=type)
        return (_RUN_INPUT.at(name) if field.get("required") else _RUN_INPUT.maybe(name)).typed(type)

    def variable(self, group: str, name: str) -> Value | None:
        """A variable of the conversation or of the environment."""
        return self._variables.get((group, name))

    def system(self, name: str) -> Value | None:
        """One of Dify's own variables."""
        declare, is_chat = self._conversion.declare, self._app.is_chat
        match name:
            case "query" if self._is_plain_chat:
                return _RUN_INPUT.typed("string")
            case "query" if is_chat:
                text = _RUN_INPUT.maybe(self._text_key).or_else('""')
                return self._set_on_start(
                    declare(name, name, "", "string"), f"run.input if run.input is string else {text}"
                )
            case "files" if self._app.takes_files:
                return _RUN_INPUT.maybe(self._files_key).typed("array[file]")
            case "files":
                return Value("[]", type="array[file]")
            case "dialogue_count" if is_chat:
                # Dify began to count from 1 at about the time of this version of its files.
                counts_from_one = [*map(int, re.findall(r"[0-9]{1,9}", self._app.version))] >= [0, 4]
                key = declare(name, name, 0 if counts_from_one else -1, "number")
                return self._set_on_start(key, f"state.{key} + 1")
            case "conversation_id":
                key = declare(name, name, "", "string")
                return self._set_on_start(key, f"state.{key} or run.id")
            case "user_id" | "app_id" | "workflow_id":
                key = declare(name, name, name.removesuffix("_id"), "string")
                self._conversion.note(f"sys.{name} has no equal here. It is the fixed value state.{key}.")
                return Value(f"state.{key}", type="string")
            case "workflow_run_id":
                return Value("run.id", type="string")
            case "timestamp":
                return Value("(now | timestamp | int)", type="number")
        return None

    def _declare(self, group: str, variable: Settings) -> Value:
        name, type, value = variable.text("name"), variable.text("value_type"), variable.get("value")
        if type == "secret" or (group == "env" and isinstance(value, str) and REMOVED_SECRET.search(value)):
            return Value(literal(value), type="secret")
        key = self._conversion.declare((group, name), name, constant_of(value, type), type)
        if REMOVED_SECRET.search(str(value)):
            self._conversion.note(f"A key or password in state.{key} was not copied. Set it up as a secret.")
        return Value("state").at(key).typed(type)

    def _set_on_start(self, key: str, expression: str) -> Value:
        self._conversion.on_start[key] = tag(expression)
        return Value("state").at(key).typed(self._conversion.state_types[key])

    def _webhook_part(self, name: str) -> Value | None:
        for header in self._app.start.settings.sections("headers"):
            if header.text("name").replace("-", "_") == name.replace("-", "_"):
                return Value("run.headers").maybe(header.text("name").lower()).typed("string")
        return None


def _without_key(field: Settings) -> Settings:
    """A field whose default was a key has none, and a run must give it."""
    had_key = REMOVED_SECRET.search(str(field.get("default")))
    return Settings(field.raw | {"default": None, "required": True}) if had_key else field


def _type_of(field: Settings) -> str:
    type = _FIELD_TYPES.get(field.text("type"), field.text("type"))
    return type if type in ("number", "boolean", "object", "file") or type.startswith("array") else "string"


def _default_of(field: Settings) -> Any:
    type, default = _type_of(field), field.get("default", "")
    return None if "file" in type or default == "" else constant_of(default, type)


def _field_schema(field: Settings) -> dict[str, Any]:
    schema, label = schema_of(_type_of(field)), field.get("label")
    extras: dict[str, Any] = {"title": label if isinstance(label, str) else "", "description": field.text("hint")}
    if field.text("type") == "select":
        extras["enum"] = [str(option) for option in field.items("options")]
    elif schema.get("type") == "string":
        extras["maxLength"] = max(field.number("max_length"), 0)
    elif schema.get("type") == "object" and isinstance(own := constant_of(field.get("json_schema"), "object"), dict):
        schema |= {key: own[key] for key in ("properties", "required") if key in own}
    default = {} if _default_of(field) is None else {"default": _default_of(field)}
    return schema | {key: value for key, value in extras.items() if value} | default
