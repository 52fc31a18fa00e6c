"""Routes on evaluations."""

from asyncio import to_thread
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response
from pydantic import BaseModel, Field

from engine import limits
from engine.services import Principal
from engine.services.evaluations import (
    Confusion,
    Estimate,
    Evaluation,
    EvaluationRequest,
    EvaluationService,
    RowFilter,
    RowPage,
    Variant,
    VariantSummary,
)
from engine.sheets.writing import TableFormat
from engine.workbench.batches import scheduling
from engine.workbench.evaluations.rows import Show
from studio.api.bodies import RequestBody
from studio.api.files import download_response
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["evaluations"], route_class=PooledRoute)


class VariantBody(RequestBody):
    """A version of the flow, with its own models or with another."""

    version: Annotated[int, Field(ge=1, le=2**31 - 1)] | Literal["draft", "published"] = "draft"
    model: str | None = Field(default=None, max_length=200, description="In place of every model that the flow names.")


class EvaluationBody(RequestBody):
    """What to evaluate. The first variant's scorers score all."""

    dataset: str = Field(description="A dataset's name or id.")
    variants: list[VariantBody] = Field(default=[VariantBody()], min_length=1, max_length=limits.VARIANTS)
    column: str | None = Field(default=None, description="The input, if that is not the whole row.")
    effects: bool = Field(default=False, description="Really send mail, write and call tools.")
    concurrency: int = Field(default=scheduling.CONCURRENCY, ge=1, le=scheduling.MAX_CONCURRENCY)

    def as_request(self, principal: Principal, idempotency_key: str | None = None) -> EvaluationRequest:
        """It blocks."""
        dataset = services().datasets.find(principal, self.dataset)
        return EvaluationRequest(
            [Variant(one.version, one.model) for one in self.variants],
            dataset.id,
            column=self.column if "column" in self.model_fields_set else dataset.input_column,
            effects=self.effects,
            concurrency=self.concurrency,
            idempotency_key=idempotency_key,
        )


class EvaluationProgress(BaseModel):
    """How an evaluation stands."""

    id: str
    flow: str | None = Field(description="The flow's id, unless it was a file.")
    status: str = Field(description="running, stopped or done.")
    problem: str | None = Field(description="Why it stopped by itself.")
    source: str = Field(description="The name of the dataset or the file.")
    dataset: str | None
    revision: int | None
    column: str | None
    effects: bool
    rows: int
    done: int
    cost: float = Field(description="US dollars paid so far, with the judges.")
    started: datetime
    started_by: str | None

    @classmethod
    def of(cls, found: Evaluation) -> "EvaluationProgress":
        renamed = {"flow": found.flow_id, "rows": found.size, "started": datetime.fromtimestamp(found.created, UTC)}
        return cls.model_validate(vars(found) | renamed)


class EvaluationResponse(EvaluationProgress):
    """An evaluation, with each variant's scores on the rows that are done."""

    variants: list[VariantSummary]


@router.post("/flows/{id}/evaluations", status_code=201)
async def start_evaluation(
    principal: Annotated[Principal, authorized_for(EvaluationService.start)],
    id: str,
    body: EvaluationBody,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> EvaluationResponse:
    """A repeated Idempotency-Key gives the evaluation that it started before."""
    await to_thread(services().flows.get, principal, id)
    evaluation = await services().evaluations.start(
        principal, id, await to_thread(body.as_request, principal, idempotency_key)
    )
    return await to_thread(get_evaluation, principal, evaluation)


@router.post("/flows/{id}/evaluations/estimate")
def estimate_evaluation(
    principal: Annotated[Principal, authorized_for(EvaluationService.estimate)], id: str, body: EvaluationBody
) -> Estimate:
    """Checks the request as starting it would, and runs nothing."""
    services().flows.get(principal, id)
    return services().evaluations.estimate(principal, id, body.as_request(principal))


@router.get("/flows/{id}/evaluations")
def list_evaluations(
    principal: Annotated[Principal, authorized_for(EvaluationService.recent)],
    id: str,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> list[EvaluationProgress]:
    return list(map(EvaluationProgress.of, services().evaluations.recent(principal, id, limit)))


@router.get("/evaluations/{id}")
def get_evaluation(
    principal: Annotated[Principal, authorized_for(EvaluationService.get)], id: str
) -> EvaluationResponse:
    progress = EvaluationProgress.of(services().evaluations.get(principal, id))
    return EvaluationResponse(**dict(progress), variants=services().evaluations.summary(principal, id))


@router.get("/evaluations/{id}/rows")
def list_evaluation_rows(
    principal: Annotated[Principal, authorized_for(EvaluationService.rows)],
    id: str,
    show: Show = "all",
    variant: int | None = None,
    scorer: str | None = None,
    expected: str | None = None,
    predicted: str | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> RowPage:
    """The rows that changed come first."""
    return services().evaluations.rows(
        principal, id, RowFilter(show, variant, scorer, expected, predicted), offset, limit
    )


@router.get("/evaluations/{id}/confusion")
def get_confusion(
    principal: Annotated[Principal, authorized_for(EvaluationService.confusion)], id: str, variant: int = 0
) -> dict[str, Confusion]:
    """A confusion matrix for each scorer that compares labels."""
    return services().evaluations.confusion(principal, id, variant)


@router.get("/evaluations/{id}/results")
def get_evaluation_results(
    principal: Annotated[Principal, authorized_for(EvaluationService.results_file)],
    id: str,
    form: Annotated[TableFormat, Query(alias="as")] = "csv",
) -> Response:
    """The table, with each variant's output and scores."""
    evaluations = services().evaluations
    name = f"{evaluations.get(principal, id).flow_name} evaluation"
    return download_response(evaluations.results_file(principal, id, form), name, form)


@router.post("/evaluations/{id}/stop")
async def stop_evaluation(
    principal: Annotated[Principal, authorized_for(EvaluationService.stop)], id: str
) -> EvaluationResponse:
    await services().evaluations.stop(principal, id)
    return await to_thread(get_evaluation, principal, id)


@router.post("/evaluations/{id}/resume")
async def resume_evaluation(
    principal: Annotated[Principal, authorized_for(EvaluationService.resume)], id: str
) -> EvaluationResponse:
    await services().evaluations.resume(principal, id)
    return await to_thread(get_evaluation, principal, id)


@router.delete("/evaluations/{id}", status_code=204)
def delete_evaluation(principal: Annotated[Principal, authorized_for(EvaluationService.delete)], id: str) -> None:
    services().evaluations.delete(principal, id)
