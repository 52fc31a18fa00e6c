"""The page of one evaluation: its progress, its scores, a confusion matrix and a page of its rows."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, get_args, get_type_hints

import reflex as rx

from engine.errors import NotFound
from engine.services import Principal
from engine.services.evaluations import ComparedRow, Evaluation, RowFilter, RowResult
from engine.workbench.evaluations.comparison import NO_LABEL, OTHER_LABEL, Confusion
from studio import confirmations
from studio.backend import services
from studio.editing.word_diff import to_plain_text
from studio.states.confirming import confirm_or_ask
from studio.states.live import backing_off_refresh
from studio.states.shell import NextEvents, call_service, id_from_url, principal_of, set_query_params

_PAGE_SIZE = 25
_TEXT_LENGTH = 600  # the run's page has the rest
_SHOWN = get_args(get_type_hints(RowFilter)["show"])
# The URL's parameters. `expected` and `predicted` begin with a colon, since a label may be empty.
_PARAMS = ("show", "variant", "scorer", "expected", "predicted", "page", "matrix")


@dataclass
class ScoreView:
    """What one scorer made of one output."""

    name: str
    value: float
    error: str
    reason: str
    run: str  # the judge's


@dataclass
class ResultView:
    """What one variant made of one row."""

    run: str
    output: str
    error: str
    scores: list[ScoreView]

    @classmethod
    def of(cls, result: RowResult) -> "ResultView":
        scores = [
            ScoreView(name, score.value, _text(score.error or ""), _text(score.reason or ""), score.run or "")
            for name, score in result.scores.items()
        ]
        return cls(result.run or "", _text(result.output), _text(result.error or ""), scores)


@dataclass
class RowView:
    """One row of the comparison, as text."""

    number: int
    input: str
    cells: list[tuple[str, str]]  # the other columns
    is_changed: bool
    results: list[ResultView]

    @classmethod
    def of(cls, row: ComparedRow, column: str | None) -> "RowView":
        cells = [(name, _text(cell)) for name, cell in row.cells.items() if name != column and cell not in ("", None)]
        results = [ResultView.of(result) for result in row.results]
        return cls(row.row + 1, _text(row.input) if column else "", cells, row.changed, results)


class EvaluationState(rx.State):
    """An evaluation's page. What it is narrowed to is in the URL."""

    id: str = ""
    is_missing: bool = False
    name: str = ""
    flow_id: str = ""
    evaluation: dict[str, Any] = {}
    variants: list[dict[str, Any]] = []
    matrices: dict[str, Any] = {}  # by scorer, of the variant that `params["matrix"]` names
    params: dict[str, str] = {}
    rows: dict[str, Any] = {}  # `total`, `offset`, `limit` and `items`

    _shown: Evaluation | None = None

    @rx.event
    async def load(self) -> None:
        self.params = {name: self.router.url.query_parameters.get(name, "") for name in _PARAMS}
        self._shown = None
        await self._reload()

    @rx.event
    async def refresh(self) -> None:
        if self.id == id_from_url(self) and not self.is_missing:
            async with backing_off_refresh(self):
                await self._reload()

    @rx.event
    async def narrow(self, changes: dict[str, str]) -> None:
        """Change the rows' filter or page, or whose matrix is shown."""
        if not self._shown:
            return
        self.params = {name: str(changes.get(name, self.params.get(name, ""))) for name in _PARAMS}
        await set_query_params(self, **self.params)
        await (self._load_matrices if "matrix" in changes else self._load_rows)(self._shown)

    @rx.event
    async def stop(self) -> None:
        await services().evaluations.stop(await principal_of(self), id_from_url(self))
        await self._reload()

    @rx.event
    async def resume(self) -> None:
        await services().evaluations.resume(await principal_of(self), id_from_url(self))
        await self._reload()

    @rx.event
    async def delete(self, has_confirmed: bool) -> NextEvents:
        id = id_from_url(self)
        if not await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_delete_evaluation, id):
            return None
        await call_service(self, services().evaluations.delete, id)
        return rx.redirect(f"/flows/{self.flow_id}?panel=evaluations" if self.flow_id else "/")

    async def _reload(self) -> None:
        """Read the results again, if the evaluation has moved on."""
        try:
            evaluation = await call_service(self, services().evaluations.get, id_from_url(self))
        except NotFound:
            self.is_missing = True
            return
        if evaluation == self._shown:
            return
        summaries = await call_service(self, services().evaluations.summary, evaluation.id)
        self.evaluation, self.variants = asdict(evaluation), [asdict(summary) for summary in summaries]
        await self._load_matrices(evaluation)
        await self._load_rows(evaluation)
        self.id, self.name, self.flow_id = evaluation.id, evaluation.flow_name, evaluation.flow_id or ""
        self._shown, self.is_missing = evaluation, False

    async def _load_matrices(self, evaluation: Evaluation) -> None:
        variant = _variant_named(self.params["matrix"], evaluation) or 0
        found = await call_service(self, services().evaluations.confusion, evaluation.id, variant)
        self.matrices = {
            "variant": variant,
            "scorers": [
                {
                    "name": name,
                    "labels": matrix.labels,
                    "cells": [(r, c, n) for r, row in enumerate(matrix.counts) for c, n in enumerate(row) if n],
                }
                for name, matrix in found.items()
                if _has_repeated_label(matrix)
            ],
        }

    async def _load_rows(self, evaluation: Evaluation) -> None:
        self.rows = await call_service(self, _page_of_rows, evaluation, dict(self.params))


def _page_of_rows(principal: Principal, evaluation: Evaluation, params: Mapping[str, str]) -> dict[str, Any]:
    """The page that the URL names, or the last one if there are fewer."""
    is_cell = params["scorer"] in evaluation.scorers and params["expected"] and params["predicted"]
    wanted = RowFilter(
        show=next((show for show in _SHOWN if show == params["show"]), "all"),
        variant=_variant_named(params["variant"], evaluation),
        scorer=params["scorer"] if params["scorer"] in evaluation.scorers else None,
        expected=params["expected"][1:] if is_cell else None,
        predicted=params["predicted"][1:] if is_cell else None,
    )
    offset = max(int(params["page"][:9]) - 1, 0) * _PAGE_SIZE if params["page"].isdecimal() else 0
    page = services().evaluations.rows(principal, evaluation.id, wanted, offset, _PAGE_SIZE)
    if offset and offset >= page.total:
        offset = max(page.total - 1, 0) // _PAGE_SIZE * _PAGE_SIZE
        page = services().evaluations.rows(principal, evaluation.id, wanted, offset, _PAGE_SIZE)
    items = [asdict(RowView.of(row, evaluation.column)) for row in page.rows]
    return {"total": page.total, "offset": offset, "limit": _PAGE_SIZE, "items": items}


def _has_repeated_label(matrix: Confusion) -> bool:
    """If no right answer occurs twice, they are free text, and the matrix would only repeat the rows."""
    rows = zip(matrix.labels, matrix.counts, strict=True)
    return any(sum(counts) > 1 for label, counts in rows if label not in ("", NO_LABEL, OTHER_LABEL))


def _variant_named(param: str, evaluation: Evaluation) -> int | None:
    return next((position for position in range(len(evaluation.variants)) if str(position) == param), None)


def _text(value: Any) -> str:
    text = to_plain_text(value)
    return text if len(text) <= _TEXT_LENGTH else f"{text[:_TEXT_LENGTH]}…"
