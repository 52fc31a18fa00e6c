"""The routes that the model picker calls. They are not part of the HTTP API, and may change with any release."""

from typing import Annotated

from fastapi import APIRouter, Query

from engine.services import Principal
from engine.services.models import ModelChoices, ModelService, Purpose
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(route_class=PooledRoute, include_in_schema=False)

TypedName = Annotated[str, Query(max_length=500)]


@router.get("/editor/{id}/models")
def list_flow_models(
    principal: Annotated[Principal, authorized_for(ModelService.for_flow)],
    id: str,
    typed: TypedName = "",
    purpose: Purpose = "chat",
) -> ModelChoices:
    return services().models.for_flow(principal, id, typed, purpose)


@router.get("/settings/models")
def list_models(
    principal: Annotated[Principal, authorized_for(ModelService.all)], typed: TypedName = "", purpose: Purpose = "chat"
) -> ModelChoices:
    return services().models.all(principal, typed, purpose)
