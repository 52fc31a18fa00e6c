"""What an evaluation is likely to cost: by earlier evaluations or runs, or else by list prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import JsonValue

from engine.connectors.models.catalog import Usage, cost_of
from engine.connectors.models.loading import load_litellm
from engine.flow.document import Document
from engine.store import Store
from engine.values import as_text, format_cost
from engine.workbench.evaluations.digests import content_digest
from engine.workbench.evaluations.preparation import Prepared, models_in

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
    setup = prepared.setup
    parts = [part for position in range(len(setup.candidates)) for part in _row_costs(store, prepared, position)]
    size = len(setup.sheet.rows)
    basis: Basis = _BASES[max(_BASES.index(part.basis) for part in parts)]
    cost = round(size * sum(part.cost for part in parts), 8)
    unpriced = ", ".join(dict.fromkeys(part.unpriced for part in parts if part.unpriced))
    about = "under $0.0001" if 0 < cost < 0.0001 else f"about {format_cost(cost)}"
    text = {
        "free": "It calls no model, so it costs nothing.",
        "history": f"It will cost {about}, going by earlier runs.",
        "prices": f"It will cost {about}, going by list prices and one short answer per agent.",
        "unknown": f"Its cost is not known, since there is no list price for {unpriced}.",
    }[basis]
    runs = size * len(setup.candidates) * (1 + len(prepared.judges))
    return Estimate(size, runs, None if basis == "unknown" else cost, basis, text)


def _row_costs(store: Store, prepared: Prepared, position: int) -> list[_RowCost]:
    """What one row of a variant is likely to cost: its run, and its judges."""
    setup, candidate = prepared.setup, prepared.setup.candidates[position]
    costs, judging_costs = [], []
    if found := store.evaluations.latest_like(setup.flow_id, content_digest(candidate.flow), candidate.model):
        earlier, variant = found
        rows = store.evaluations.outcomes(earlier.id).values()
        outcomes = [row[variant] for row in rows if "error" not in row[variant]]
        costs = [outcome["cost"] for outcome in outcomes]
        if earlier.scorers_digest == prepared.scorers_digest:
            judging_costs = [outcome["judging_cost"] for outcome in outcomes]
    if not any(costs) and setup.flow_id:
        costs = store.evaluations.costs_of_past_runs(setup.flow_id, candidate.model, _SAMPLE_ROWS)
    tokens, default = _mean_tokens(prepared.inputs[position]), prepared.default_model
    judges_calls = [call for judge in prepared.judges for call in _model_calls(judge.document, None, default)]
    return [
        _cost_of_calls(_model_calls(prepared.plans[position].document, candidate.model, default), tokens, costs),
        _cost_of_calls(judges_calls, tokens + _mean_tokens(setup.sheet.rows) + _ANSWER_TOKENS, judging_costs),
    ]


def _mean_tokens(values: Sequence[JsonValue]) -> int:
    return round(fmean(len(as_text(value)) for value in values[:_SAMPLE_ROWS]) / _CHARACTERS_PER_TOKEN)


def _model_calls(document: Document, override: str | None, default: str | None) -> list[tuple[str, int]]:
    """For each node that calls a model: that model, and about how many tokens its own settings add to the prompt."""
    return [
        (model, len(node.model_dump_json(exclude_defaults=True)) // _CHARACTERS_PER_TOKEN)
        for node, model in models_in(document, override, default)
    ]


def _cost_of_calls(calls: list[tuple[str, int]], input_tokens: int, past_costs: list[float]) -> _RowCost:
    if calls and any(past_costs):
        return _RowCost("history", fmean(past_costs))
    total = 0.0
    for model, prompt_tokens in calls:
        if (cost := cost_of(load_litellm(), model, Usage(prompt_tokens + input_tokens, _ANSWER_TOKENS))) is None:
            return _RowCost("unknown", unpriced=model)
        total += cost
    return _RowCost("prices" if calls else "free", total)
