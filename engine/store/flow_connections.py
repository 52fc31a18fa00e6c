"""The saved connections as one flow sees them: without those that are restricted to other projects."""

from functools import cached_property
from typing import TypeVar

from engine.connections import Connection
from engine.connectors.models.connection import ModelConnection
from engine.errors import Forbidden
from engine.settings import forced_model
from engine.store import Store

C = TypeVar("C", bound=Connection)


class FlowConnections:
    """Reads connections for a flow. With no `flow_id` it is for a file, which is in no project. Its methods block."""

    def __init__(self, store: Store, flow_id: str | None) -> None:
        self._store, self._flow_id = store, flow_id

    def get(self, of_type: type[C], name: str) -> C:
        self.check(of_type.type_name, name, of_type.noun)
        return self._store.connections.get(of_type, name)

    def find(self, of_type: type[C], name: str) -> C | None:
        """A connection, or None. One that is withheld has a `problem`, and none of its fields."""
        if self.allows(of_type.type_name, name):
            return self._store.connections.find(of_type, name)
        return of_type.create_unusable({"name": name}, _why_withheld(of_type.noun, name))

    def all(self, of_type: type[C]) -> list[C]:
        return [one for one in self._store.connections.all(of_type) if self.allows(of_type.type_name, one.name)]

    def names(self, type_name: str) -> list[str]:
        return [name for name in self._store.connections.names(type_name) if self.allows(type_name, name)]

    def default_model(self) -> str | None:
        """The default model or, if that is withheld, the next in line."""
        default = self._store.connections.default_model()
        if default is None or forced_model() or self.allows(ModelConnection.type_name, default):
            return default
        return next((one.name for one in self.all(ModelConnection) if one.can_be_default), None)

    def withheld_models(self) -> dict[str, str]:
        """Why the flow may not use each model that is withheld."""
        names = (name for type_name, name in self._withheld if type_name == ModelConnection.type_name)
        return {name: _why_withheld(ModelConnection.noun, name) for name in names}

    def allows(self, type_name: str, name: str) -> bool:
        return (type_name, name) not in self._withheld

    def check(self, type_name: str, name: str, noun: str = "") -> None:
        """Raise Forbidden if this connection or collection is withheld."""
        if not self.allows(type_name, name):
            raise Forbidden(_why_withheld(noun or type_name, name))

    @cached_property
    def _withheld(self) -> set[tuple[str, str]]:
        return self._store.projects.withheld_from(self._flow_id)


def _why_withheld(noun: str, name: str) -> str:
    return f'The {noun} "{name}" is restricted to other projects. Use another, or ask an admin.'
