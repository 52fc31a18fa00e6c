"""Preparing an evaluation. Whatever would make it useless is refused here, before anything is paid for."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from pydantic import JsonValue

from engine import limits
from engine.connectors.models.client import NO_MODEL
from engine.connectors.models.connection import ModelConnection
from engine.errors import FlowError, WaylineError
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.flow.writing import export
from engine.runs.plans import Plan, make_plan
from engine.runs.runner import Runner, validate_model
from engine.runtime.definition.fields import MODEL
from engine.runtime.definition.node import Node
from engine.sheets import Sheet
from engine.store import Store
from engine.store.db.evaluation_tables import EvaluationRow, VariantRow
from engine.store.flow_connections import FlowConnections
from engine.store.runs.batches import BATCH_LEASE_SECONDS
from engine.values import to_json
from engine.workbench.batches.scheduling import CONCURRENCY, MAX_CONCURRENCY, valid_inputs
from engine.workbench.evaluations.columns import check_input_columns, match_columns, note_pitfalls
from engine.workbench.evaluations.digests import content_digest, digest, scorers_digest, tool_digest
from engine.workbench.evaluations.scorers import PINNED, PinnedScorer, pin_scorers


@dataclass(frozen=True)
class Candidate:
    """A variant, with its flow loaded."""

    name: str
    flow: RawJson
    model: str | None = None  # in place of every model that the flow names
    version: int | None = None  # if it is a saved flow's


@dataclass(frozen=True)
class Setup:
    """What is to be evaluated, on what, and how."""

    candidates: Sequence[Candidate]
    sheet: Sheet
    source: str
    column: str | None = None
    effects: bool = False
    concurrency: int = CONCURRENCY
    flow_id: str | None = None
    dataset_id: str | None = None
    dataset_revision: int | None = None
    scorers_from: RawJson | None = None  # a flow, if not the first candidate's


@dataclass(frozen=True)
class Prepared:
    """A setup that has passed every check."""

    setup: Setup
    plans: list[Plan]  # for each candidate, as are the inputs
    inputs: list[list[JsonValue]]
    scorers: list[PinnedScorer]
    judges: list[Plan]
    scorers_digest: str
    default_model: str | None

    def fingerprint(self, runner: Runner) -> str:
        """A digest of all that the results depend on, as far as it is known here. It blocks."""
        setup = self.setup
        variants = [(one.name, content_digest(one.flow), one.model) for one in setup.candidates]
        where = setup.flow_id, setup.dataset_id, setup.dataset_revision
        plans, overrides = [*self.plans, *self.judges], [one.model for one in setup.candidates]
        used = sorted({name for plan in plans for name in plan.signatures})
        tools = {name: tool_digest(runner.tools[name]) for name in used}
        saved = {one.name: one.address for one in FlowConnections(runner.store, setup.flow_id).all(ModelConnection)}
        models = [
            (model, saved.get(model))
            for plan, override in zip_longest(plans, overrides)
            for _, model in models_in(plan.document, override, self.default_model)
        ]
        table = setup.sheet.rows, setup.column
        return digest([variants, self.scorers_digest, table, setup.effects, where, tools, models])


def models_in(document: Document, override: str | None, default: str | None) -> Iterator[tuple[Node, str]]:
    """Each node that calls a model, with that model's name."""
    for holder, node in document.in_use(document.nodes):
        if node.calls_model():
            own = next(iter(node.marked(MODEL).values()), None)
            yield node, override or own or holder.model or document.model or default or ""


def prepare(runner: Runner, setup: Setup) -> Prepared:
    """Check the flows, the scorers and every row. It blocks, and raises WaylineError. The sheet's notes may grow."""
    sheet, candidates = setup.sheet, _with_first_model_as_default(runner, setup)
    if not 1 <= len(candidates) <= limits.VARIANTS:
        raise WaylineError(
            f"An evaluation compares from 1 to {limits.VARIANTS} variants, and this has {len(candidates)}."
        )
    if not 1 <= setup.concurrency <= MAX_CONCURRENCY:
        raise WaylineError(f"An evaluation runs from 1 to {MAX_CONCURRENCY} rows at once.")
    if not sheet.rows:
        raise WaylineError(f"{setup.source} has no rows. Add some.")
    plans = [_plan(runner, one.flow, one.name, one.model, setup.flow_id) for one in candidates]
    graded_by = setup.scorers_from or candidates[0].flow
    if not (pinned := pin_scorers(graded_by)):
        example = '{"name": "correct", "score": "output == row.expected"}'
        raise WaylineError(
            f'{_capitalized(candidates[0].name)} has no scorers. Add one to its "scorers", such as {example}.'
        )
    if len(pinned) > limits.SCORERS:
        raise WaylineError(f"An evaluation has at most {limits.SCORERS} scorers, and this has {len(pinned)}.")
    inputs = []
    for candidate, plan in zip(candidates, plans, strict=True):
        inputs.append(valid_inputs(sheet, plan.document, setup.column, setup.source))
        if not setup.column:
            check_input_columns(plan.document, inputs[-1], sheet, candidate.name)
    judges = {
        one.name: _plan(runner, one.judge, f'the judge of "{one.name}"', None, setup.flow_id)
        for one in pinned
        if one.judge
    }
    scorers, given_whole_rows = [], [] if setup.column else [plan.document for plan in plans]
    for scorer in pinned:
        judge = judges[scorer.name].document if scorer.judge else None
        scorers.append(match_columns(scorer, judge, sheet, is_row_the_input=not setup.column))
        note_pitfalls(scorer, judge, sheet, given_whole_rows)
    setup = replace(setup, candidates=_with_unique_names(candidates))
    default_model = FlowConnections(runner.store, setup.flow_id).default_model()
    return Prepared(setup, plans, inputs, scorers, list(judges.values()), scorers_digest(graded_by), default_model)


def create(store: Store, prepared: Prepared, started_by: str | None, key: str | None) -> str:
    """Store the evaluation, and return its id. If an earlier one has this key, that is returned instead. It blocks."""
    setup, sheet, id = prepared.setup, prepared.setup.sheet, f"e{secrets.token_hex(6)}"
    evaluation = EvaluationRow(
        id=id,
        flow_id=setup.flow_id,
        flow_name=prepared.plans[0].name,
        source=setup.source,
        dataset_id=setup.dataset_id,
        dataset_revision=setup.dataset_revision,
        columns=to_json(sheet.columns),
        input_column=sheet.column(setup.column) if setup.column else None,
        notes=to_json(sheet.notes),
        scorers=PINNED.dump_json(prepared.scorers).decode(),
        scorers_digest=prepared.scorers_digest,
        effects=setup.effects,
        concurrency=setup.concurrency,
        request_key=key,
        started_by=started_by,
        created=time.time(),
        status="running",
        held_until=time.time() + BATCH_LEASE_SECONDS,
        size=len(sheet.rows),
    )
    variants = [
        VariantRow(
            evaluation_id=id,
            position=position,
            name=one.name,
            version=one.version,
            model=one.model,
            digest=content_digest(one.flow),
            document=export(one.flow),
        )
        for position, one in enumerate(setup.candidates)
    ]
    rows = [(to_json(cells), to_json(inputs)) for cells, *inputs in zip(sheet.rows, *prepared.inputs, strict=True)]
    return store.evaluations.create(evaluation, variants, rows)


def _with_first_model_as_default(runner: Runner, setup: Setup) -> Sequence[Candidate]:
    """If the first flow has no model to run on, the first that is to be compared stands in for the default."""
    named = next((one for one in setup.candidates[1:] if one.model and one.flow == setup.candidates[0].flow), None)

    def lacks_model(one: Candidate) -> bool:
        return not one.model and runner.lacks_model(validate(one.flow)[0], setup.flow_id)

    if not (named and lacks_model(setup.candidates[0])):
        return setup.candidates
    others = (one for one in setup.candidates[1:] if one is not named)
    return [named, *(replace(one, model=named.model) if lacks_model(one) else one for one in others)]


def _plan(runner: Runner, flow: RawJson, name: str, model: str | None, flow_id: str | None) -> Plan:
    try:
        plan = make_plan(export(flow), runner.tools)
    except FlowError as error:
        raise FlowError([replace(one, message=f"In {name}: {one.message}") for one in error.problems]) from None
    if model and not model.isprintable():
        raise WaylineError("The model's name holds a character that no name has. Type it again.")
    if not validate_model(model) and runner.lacks_model(plan.document, flow_id):
        raise WaylineError(f"{_capitalized(name)} needs a model. {NO_MODEL}")
    return plan


def _capitalized(name: str) -> str:
    """A variant's name at the start of a sentence. A file's name keeps its spelling."""
    return name[0].upper() + name[1:] if name.startswith(("the ", "version ")) else name


def _with_unique_names(candidates: Sequence[Candidate]) -> list[Candidate]:
    seen: Counter[str] = Counter()
    named = []
    for one in candidates:
        seen[one.name] += 1
        named.append(one if seen[one.name] == 1 else replace(one, name=f"{one.name} ({seen[one.name]})"))
    return named
