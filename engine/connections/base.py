"""The base class of every type of saved connection, and the registry of those types."""

import logging
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from dataclasses import fields as dataclass_fields
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NoReturn, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, Secret, SecretBytes, SecretStr, field_validator
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from engine.annotations import mentions_class
from engine.errors import NotFound, WaylineError
from engine.redaction import secrets_in_url

ENTRY_POINT_GROUP = "wayline.connections"
# Loaded by name, as a package's are, and in the order of their pages in Settings.
_BUILT_IN = (
    "engine.connectors.models.connection",
    "engine.background.notifications.channels",
    "engine.connectors.mcp.connection",
    "engine.connectors.http.connection",
    "engine.connectors.openapi.connection",
    "engine.connectors.databases.connection",
    "engine.connectors.mail.connection",
)
_SECRET_TYPES = (SecretStr, SecretBytes, Secret)
_CONFIG = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True, validate_by_name=True)

_registry: dict[str, type["Connection"]] = {}


@dataclass(frozen=True)
class ConnectionReference:
    """Marks a node's field as holding the name of a saved connection. See `Connection.reference`."""

    type_name: str

    @classmethod
    def of(cls, field: FieldInfo) -> Self | None:
        """The reference that a field is marked with, if any."""
        return next((mark for mark in field.metadata if isinstance(mark, cls)), None)

    @property
    def name(self) -> str:
        """What the inspector lists its choices under."""
        return f"connection:{self.type_name}"


class Connection(BaseModel):
    """The address and credentials of an outside system, saved under a name that flows refer to.

    A subclass that sets `type_name` is a new type. Its fields are its form, and the first paragraph of its docstring
    introduces its page in Settings. A field that holds a `SecretStr` is stored encrypted, and is never shown.
    """

    model_config = _CONFIG

    class Form(BaseModel):
        """What a person fills in, for a type that does not ask for its own fields. See `Connection.forms`."""

        model_config = _CONFIG

        caption: ClassVar[str] = ""  # its entry in the list of the type's forms

        def to_connection(self) -> "Connection":
            raise NotImplementedError

    type_name: ClassVar[str]  # in the database, in routes and in commands
    noun: ClassVar[str] = ""  # what people call one, if not `type_name`
    heading: ClassVar[str] = ""  # of its page in Settings, if not the plural of `noun`
    icon: ClassVar[str] = "plug"
    form_label: ClassVar[str] = "Type"  # of the list of its forms, if it has several
    test_label: ClassVar[str] = "Test"
    test_before_saving: ClassVar[bool] = False
    has_default: ClassVar[bool] = False  # whether the one that was saved or chosen last is the default
    shown_once: ClassVar[str] = ""  # a secret field that is generated, not entered, and is shown when it is saved
    samples: ClassVar[tuple[str, ...]] = ()  # names that a node can use though nothing is saved under them

    name: str = Field(title="Name")

    _problem: str | None = None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "type_name" not in vars(cls):
            return
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", cls.type_name):
            raise TypeError(f"{cls.__name__}.type_name must be lower-case letters, digits, - and _.")
        if (known := _registry.get(cls.type_name)) and known.__module__ != cls.__module__:
            raise TypeError(f'{known.__module__} already has a connection type "{cls.type_name}". Choose another name.')
        cls.noun = vars(cls).get("noun") or cls.type_name.replace("_", " ")
        cls.heading = vars(cls).get("heading") or f"{cls.noun[0].upper()}{cls.noun[1:]}s"
        _registry[cls.type_name] = cls

    @field_validator("name")
    @classmethod
    def check_name(cls, name: str) -> str:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise WaylineError(f"Give the {cls.noun} a name of letters, digits, - and _.")
        return name

    async def test(self) -> str | tuple[str, Mapping[str, str]]:
        """Try the connection, and raise if it fails. A type that overrides this gets a Test button.

        Returns a sentence for the person who asked, or a sentence and a table of what was found.
        """
        raise WaylineError(f"There is no test for a {self.noun}. Run a flow that uses it.")

    def summary(self) -> str:
        """One line for lists. It must hold no secret."""
        return ", ".join(f"{name}: {value}" for name, value in self.public_fields().items() if value not in (None, ""))

    def audit_detail(self) -> str:
        """What the audit log says of it when it is saved, besides its name."""
        return ""

    def secret_values(self) -> list[str]:
        """The texts to remove from errors, logs and exports."""
        texts = list(texts_in(self.secret_fields()))
        return [*texts, *(part for text in texts if "://" in text for part in secrets_in_url(text))]

    @classmethod
    def forms(cls) -> Mapping[str, type["Connection.Form | Connection"]]:
        """The ways to fill one in, by id. Settings and the HTTP API can save only what a form can express."""
        return {"default": cls}

    @classmethod
    def reference(cls) -> ConnectionReference:
        """The mark for a node's field that names one, as in `Annotated[str, Crm.reference()]`."""
        return ConnectionReference(cls.type_name)

    @classmethod
    def has_test(cls) -> bool:
        return cls.test is not Connection.test

    @classmethod
    def create_unusable(cls, fields: Mapping[str, Any], problem: str) -> Self:
        """A saved one that cannot be decrypted or is no longer valid. It has its public fields, so it can be listed."""
        secret = _secret_field_names(cls)
        connection = cls.model_construct(**{name: value for name, value in fields.items() if name not in secret})
        connection._problem = problem
        return connection

    @property
    def can_be_default(self) -> bool:
        """Whether this one is fit to be its type's default."""
        return True

    @property
    def can_be_tested(self) -> bool:
        """Whether its type's test applies to this one."""
        return self.has_test()

    @property
    def problem(self) -> str | None:
        """Why it cannot be used, if it cannot."""
        return self._problem

    def public_fields(self) -> dict[str, JsonValue]:
        """The fields that are stored unencrypted, apart from the name."""
        return self._dump(set(type(self).model_fields) - _secret_field_names(type(self)) - {"name"}, _refuse_secret)

    def secret_fields(self) -> dict[str, JsonValue]:
        """The fields that are stored encrypted, in the clear."""
        return self._dump(_secret_field_names(type(self)), lambda secret: secret.get_secret_value())

    def _dump(self, names: set[str], on_secret: Callable[[Any], Any]) -> dict[str, JsonValue]:
        return to_jsonable_python(_map_secrets({name: value for name, value in self if name in names}, on_secret))


def connection_types() -> dict[str, type[Connection]]:
    """Every type by its name: the built-in ones first, then those of installed packages."""
    _load_types()
    order = {module: position for position, module in enumerate(_BUILT_IN)}
    return dict(sorted(_registry.items(), key=lambda item: (order.get(item[1].__module__, len(order)), item[0])))


def connection_type(name: str) -> type[Connection]:
    """Look a type up by its name. Raises NotFound."""
    if name not in (types := connection_types()):
        raise NotFound(f"There is no such type of connection. Choose one of: {', '.join(types)}.")
    return types[name]


def holds_secret(annotation: Any) -> bool:
    """Whether a field's type has a secret anywhere in it."""
    return mentions_class(annotation, _SECRET_TYPES)


def texts_in(value: Any) -> Iterator[str]:
    """Every text in a JSON value that is not empty, apart from keys."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value and isinstance(value, str):
        yield value


@cache
def _load_types() -> None:
    from importlib.metadata import entry_points

    for module in _BUILT_IN:
        import_module(module)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            logger = logging.getLogger(__name__)
            logger.warning("The connection type %s (%s) cannot be loaded: %r", entry.name, entry.value, error)


@cache
def _secret_field_names(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if holds_secret(field.annotation)}


def _map_secrets(value: Any, on_secret: Callable[[Any], Any]) -> Any:
    """A value with each secret in it replaced by what `on_secret` returns for it."""
    if isinstance(value, _SECRET_TYPES):
        return _map_secrets(on_secret(value), on_secret)
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclass_fields(value)}
    if isinstance(value, BaseModel | Mapping):
        return {key: _map_secrets(item, on_secret) for key, item in dict(value).items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [_map_secrets(item, on_secret) for item in value]
    return value


def _refuse_secret(_: object) -> NoReturn:
    raise WaylineError(
        "A secret is in a field whose type does not show it, so it would be stored unencrypted. "
        "Declare the field with SecretStr."
    )
