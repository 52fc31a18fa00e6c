"""What an evaluation is likely to cost: by earlier evaluations or runs, or else by list prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import JsonValue

from engine.connectors.models.catalog import Usage, cost_of
from engine.connectors.models.loading import load_litellm
from engine.flow.document import Document
from engine.runtime.definition.fields import MODEL
from engine.store import Store
from engine.store.flow_connections import FlowConnections
from engine.values import as_text
from engine.workbench.evaluations.digests import content_digest
from engine.workbench.evaluations.preparation import Prepared

Basis = Literal["free", "history", "prices", "unknown"]

_BASES: tuple[Basis, ...] = ("free", "history", "prices", "unknown")  # from the surest
_SAMPLE_ROWS = 200
_CHARACTERS_PER_TOKEN = 4
_ANSWER_TOKENS = 200


@dataclass(frozen=True)
class Estimate:
    """The likely cost in US dollars, or None if it is not known, and a sentence that says so."""

    rows: int
    runs: int  # with the judges'
    cost: float | None
    basis: Basis
    text: str


class _RowCost(NamedTuple):
    """The estimate for one run."""

    basis: Basis
    cost: float = 0
    unpriced: str | None = None  # a model


def estimate(store: Store, prepared: Prepared) -> Estimate:
    """Add up the variants and their judges. A call that variants will share is counted for each. It blocks."""
    setup, parts = prepared.setup, []
    default = FlowConnections(store, setup.flow_id).default_model()
    row_tokens = _mean_tokens(setup.sheet.rows)
    for candidate, plan, inputs in zip(setup.candidates, prepared.plans, prepared.inputs, strict=True):
        input_tokens, calls = _mean_tokens(inputs), _model_calls(plan.document, candidate.model, default)
        earlier = store.evaluations.latest_like(setup.flow_id, content_digest(candidate.flow), candidate.model)
        rows = store.evaluations.outcomes(earlier[0].id, _SAMPLE_ROWS).values() if earlier else ()
        outcomes = [row[earlier[1]] for row in rows if earlier and "error" not in row[earlier[1]]]
        costs = [outcome["cost"] for outcome in outcomes]
        if not any(costs) and setup.flow_id:
            costs = store.evaluations.costs_of_past_runs(setup.flow_id, candidate.model, _SAMPLE_ROWS)
        parts.append(
            _RowCost("history", fmean(costs)) if calls and any(costs) else _at_list_prices(calls, input_tokens)
        )
        is_judged_alike = earlier and earlier[0].scorers_digest == prepared.scorers_digest
        costs = [outcome["judging_cost"] for outcome in outcomes if is_judged_alike]
        calls = [call for judge in prepared.judges for call in _model_calls(judge, None, default)]
        judged_tokens = input_tokens + row_tokens + _ANSWER_TOKENS
        parts.append(
            _RowCost("history", fmean(costs)) if calls and any(costs) else _at_list_prices(calls, judged_tokens)
        )
    size, basis = len(setup.sheet.rows), max((part.basis for part in parts), key=_BASES.index)
    cost = round(size * sum(part.cost for part in parts), 8)
    unpriced = ", ".join(dict.fromkeys(part.unpriced for part in parts if part.unpriced))
    text = {
        "free": "It calls no model, so it costs nothing.",
        "history": f"It will cost about {format_cost(cost)}, going by earlier runs.",
        "prices": f"It will cost roughly {format_cost(cost)}, going by list prices and one short answer per agent.",
        "unknown": f"Its cost is not known, since there is no list price for {unpriced}.",
    }[basis]
    runs = size * len(setup.candidates) * (1 + len(prepared.judges))
    return Estimate(size, runs, None if basis == "unknown" else cost, basis, text)


def format_cost(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}" if cost >= 0.0001 else "under $0.0001"


def _mean_tokens(values: Sequence[JsonValue]) -> int:
    return round(fmean(len(as_text(value)) for value in values) / _CHARACTERS_PER_TOKEN)


def _model_calls(document: Document, override: str | None, default: str | None) -> list[tuple[str, int]]:
    """For each node that calls a model: that model, and about how many tokens its own settings add to the prompt."""
    return [
        (
            override
            or next(iter(node.marked(MODEL).values()), None)
            or holder.model
            or document.model
            or default
            or "",
            len(node.model_dump_json(exclude_defaults=True)) // _CHARACTERS_PER_TOKEN,
        )
        for holder, node in document.in_use(document.nodes)
        if node.calls_model()
    ]


def _at_list_prices(calls: list[tuple[str, int]], input_tokens: int) -> _RowCost:
    total = 0.0
    for model, prompt_tokens in calls:
        if (cost := cost_of(load_litellm(), model, Usage(prompt_tokens + input_tokens, _ANSWER_TOKENS))) is None:
            return _RowCost("unknown", unpriced=model)
        total += cost
    return _RowCost("prices" if calls else "free", total)
