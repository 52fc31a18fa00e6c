"""The list of a flow's evaluations, beside the canvas."""

import re
from dataclasses import dataclass
from functools import lru_cache

import reflex as rx

from engine.services import Principal
from engine.services.evaluations import Evaluation
from studio.backend import services
from studio.states.shell import call_service, id_from_url
from studio.states.side import is_panel_open

_PAGE_SIZE = 8
_SCORES_SHOWN = 3


@dataclass
class EvaluationItem:
    """One line of the list. Only a finished evaluation has scores."""

    id: str
    variants: str
    source: str
    created: float
    status: str
    progress: str
    scores: list[str]


class EvaluationsState(rx.State):
    """The Evaluations panel."""

    flow_id: str = ""
    items: list[EvaluationItem] = []
    has_older: bool = False

    _limit: int = _PAGE_SIZE

    @rx.event
    async def refresh(self) -> None:
        await self._reload()

    @rx.event
    async def show_older(self) -> None:
        self._limit += _PAGE_SIZE
        await self._reload()

    async def _reload(self) -> None:
        id = id_from_url(self)
        if not (is_panel_open(self, "evaluations") and await call_service(self, services().flows.draft_version, id)):
            return
        if id != self.flow_id:
            self.flow_id, self._limit = id, _PAGE_SIZE
        recent = await call_service(self, services().evaluations.recent, id, self._limit + 1)
        self.has_older = len(recent) > self._limit
        if (items := [await call_service(self, _item, one) for one in recent[: self._limit]]) != self.items:
            self.items = items


def _item(principal: Principal, evaluation: Evaluation) -> EvaluationItem:
    is_done = evaluation.status == "done"
    return EvaluationItem(
        evaluation.id,
        re.sub("^version ", "Version ", " against ".join(variant.name for variant in evaluation.variants)),
        evaluation.source,
        evaluation.created,
        evaluation.status,
        "" if is_done else f"{evaluation.done:,} of {evaluation.size:,} rows",
        _final_scores(principal, evaluation.id) if is_done else [],
    )


@lru_cache(maxsize=20 * _PAGE_SIZE)  # the list is made anew at each change
def _final_scores(principal: Principal, id: str) -> list[str]:
    variants = services().evaluations.summary(principal, id)

    def means(name: str) -> str:
        scores = [variant.scores[name] for variant in variants]
        return " against ".join(f"{score.mean:.1%}" if score.binary else f"{score.mean:.3f}" for score in scores)

    return [f"{name}: {means(name)}" for name in list(variants[0].scores)[:_SCORES_SHOWN]]
