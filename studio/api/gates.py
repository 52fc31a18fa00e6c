"""Routes on a flow's gate."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from engine.errors import NotFound
from engine.services import Principal
from engine.services.gates import GateService
from engine.workbench.evaluations.verdicts import Verdict
from studio.api.bodies import RequestBody
from studio.api.flows import Version
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(prefix="/flows/{id}/gate", tags=["evaluations"], route_class=PooledRoute)


class GateBody(RequestBody):
    """What a version must score before it is published."""

    dataset: str = Field(description="A dataset's name or id.")
    minimums: dict[str, Annotated[float, Field(ge=0, le=1, strict=True)]] = Field(description="By scorer.")
    column: str | None = Field(default=None, description="The input. Null is the whole row. Left out, it stays.")
    repin: bool = Field(default=False, description="Replace the pinned scorers with the draft's.")


class GateResponse(BaseModel):
    """A gate, and how one version stands with it."""

    dataset: str
    dataset_name: str
    column: str | None
    minimums: dict[str, float]
    scorers: list[str] = Field(description="Those that are pinned.")
    scorers_version: int = Field(description="The version that they were pinned from.")
    set_by: str
    set_at: datetime
    notes: list[str] = Field(description="What has changed since it was set.")
    version: int
    verdict: Verdict


class GateEvaluationBody(BaseModel):
    """The version to evaluate."""

    version: Version


class GateEvaluation(BaseModel):
    """The evaluation that has started, or was running already."""

    id: str


@router.get("")
def get_gate(
    principal: Annotated[Principal, authorized_for(GateService.get)],
    id: str,
    version: Annotated[int | None, Query(ge=1, lt=2**31, description="Left out, it is the draft.")] = None,
) -> GateResponse:
    version = version or services().flows.get(principal, id).version
    gate, verdict = services().gates.get(principal, id), services().gates.verdict(principal, id, version)
    if not (gate and verdict):
        raise NotFound("This flow has no gate. PUT to this address sets one.")
    more = {"set_at": datetime.fromtimestamp(gate.set_at, UTC), "version": version, "verdict": verdict}
    return GateResponse.model_validate(vars(gate) | more)


@router.put("")
def set_gate(principal: Annotated[Principal, authorized_for(GateService.set)], id: str, body: GateBody) -> GateResponse:
    """An editor may add a gate, or make one stricter. Any other change needs an admin."""
    services().flows.get(principal, id)
    dataset = services().datasets.find(principal, body.dataset)
    column = body.column if "column" in body.model_fields_set else False
    services().gates.set(principal, id, dataset.id, body.minimums, column=column, repin=body.repin)
    return get_gate(principal, id)


@router.delete("", status_code=204)
def remove_gate(principal: Annotated[Principal, authorized_for(GateService.remove)], id: str) -> None:
    services().gates.remove(principal, id)


@router.post("/evaluations", status_code=201)
async def evaluate_for_gate(
    principal: Annotated[Principal, authorized_for(GateService.evaluate)], id: str, body: GateEvaluationBody
) -> GateEvaluation:
    """Evaluate a version on the gate's dataset, with its scorers, beside the published version."""
    return GateEvaluation(id=await services().gates.evaluate(principal, id, body.version))
