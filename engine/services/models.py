"""The models that can be chosen, with what is known of each."""

from dataclasses import dataclass
from typing import Literal

from engine.connectors.models.connection import ModelConnection
from engine.connectors.models.facts import ModelFacts, facts_of
from engine.services.permissions import FLOW, Permission, Principal, requires
from engine.store import Store
from engine.store.flow_connections import FlowConnections

Purpose = Literal["chat", "embedding", "reranking"]


@dataclass(frozen=True)
class ModelOption:
    """A model, as the picker shows it."""

    name: str
    facts: ModelFacts
    problem: str = ""  # why it cannot be called


@dataclass(frozen=True)
class ModelChoices:
    """The connected models, with the default first. `typed` describes a name that was asked for and is not listed."""

    models: list[ModelOption]
    default: str | None
    typed: ModelOption | None
    may_connect: bool


class ModelService:
    """Lists models. It contacts no provider, and its methods block."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.EDIT, on=FLOW)
    def for_flow(self, principal: Principal, flow_id: str, typed: str = "", purpose: Purpose = "chat") -> ModelChoices:
        """Those that the flow's project may use."""
        connections = FlowConnections(self._store, flow_id)
        problem = connections.withheld_models().get(typed, "")
        return _choices(
            principal, purpose, connections.all(ModelConnection), connections.default_model(), typed, problem
        )

    @requires(Permission.MANAGE_CONNECTIONS)
    def all(self, principal: Principal, typed: str = "", purpose: Purpose = "chat") -> ModelChoices:
        connections = self._store.connections
        return _choices(principal, purpose, connections.all(ModelConnection), connections.default_model(), typed)


def _purpose_of(model: ModelConnection) -> Purpose:
    return "embedding" if model.is_embedding else "reranking" if model.is_reranker else "chat"


def _choices(
    principal: Principal,
    purpose: Purpose,
    connected: list[ModelConnection],
    default: str | None,
    typed: str,
    typed_problem: str = "",
) -> ModelChoices:
    default = default if purpose == "chat" else None
    options = {
        one.name: ModelOption(one.name, facts_of(one.name, one.context_window), one.problem or "")
        for one in connected
        if _purpose_of(one) == purpose
    }
    if default and default not in options:  # WAYLINE_MODEL
        options[default] = ModelOption(default, facts_of(default))
    return ModelChoices(
        models=sorted(options.values(), key=lambda option: (option.name != default, option.name)),
        default=default,
        typed=ModelOption(typed, facts_of(typed), typed_problem) if typed and typed not in options else None,
        may_connect=principal.may(Permission.MANAGE_CONNECTIONS),
    )
