"""Setting a flow's gate, and evaluating a version on its terms. `PublishingService` enforces it."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from engine.errors import Conflict, Forbidden, WaylineError, did_you_mean
from engine.flow.document import RawJson
from engine.flow.validation import validate
from engine.services.evaluations import Estimate, EvaluationRequest, EvaluationService, Variant
from engine.services.permissions import DATASET, FLOW, Permission, Principal, Rule, requires
from engine.store import Store
from engine.store.flows.gates import Gate
from engine.values import shorten
from engine.workbench.evaluations.columns import match_columns
from engine.workbench.evaluations.digests import digest, scorers_digest
from engine.workbench.evaluations.scorers import pin_scorers
from engine.workbench.evaluations.verdicts import Verdict, describe_edits, find_dataset, verdict_on, why_no_dataset


@dataclass(frozen=True)
class GateInfo:
    """A flow's gate, and what has changed around it since it was set."""

    dataset: str
    dataset_name: str
    column: str | None
    minimums: dict[str, float]
    scorers: list[str]  # all that are pinned, with a minimum or without
    scorers_version: int
    has_other_scorers: bool  # whether the draft's differ
    set_by: str
    set_at: float
    notes: list[str]


class GateService:
    """Reads, sets and removes gates. An editor may add one or make it stricter, and the rest needs an admin."""

    def __init__(self, store: Store, evaluations: EvaluationService) -> None:
        self._store, self._evaluations = store, evaluations

    @requires(Permission.READ, on=FLOW)
    def get(self, principal: Principal, id: str) -> GateInfo | None:
        if not (gate := self._store.gates.get(id)):
            return None
        dataset, draft = find_dataset(self._store, gate), self._store.flows.raw(id)
        has_other_scorers = scorers_digest(draft) != scorers_digest(gate.scorers_from)
        notes = ["The draft's scorers differ, and only the pinned ones count."] if has_other_scorers else []
        if dataset and dataset.revision != gate.dataset_revision:
            notes.append(describe_edits(gate, dataset))
        return GateInfo(
            **gate.model_dump(include={"dataset", "column", "minimums", "scorers_version", "set_by", "set_at"}),
            dataset_name=dataset.name if dataset else gate.dataset_name,
            scorers=_scorer_names(gate.scorers_from),
            has_other_scorers=has_other_scorers,
            notes=notes,
        )

    @requires(Permission.READ, on=FLOW)
    def draft_scorers(self, principal: Principal, id: str) -> list[str]:
        """The names of the scorers that a new gate would pin."""
        return _scorer_names(self._store.flows.raw(id))

    @requires(Permission.READ, on=FLOW)
    def verdict(self, principal: Principal, id: str, version: int) -> Verdict | None:
        """How a version stands with the flow's gate, if there is one."""
        flow, gate = json.loads(self._store.versions.document(id, version)), self._store.gates.get(id)
        return verdict_on(self._store, id, gate, version, flow) if gate else None

    @requires(Permission.PUBLISH, on=FLOW)
    def set(
        self,
        principal: Principal,
        id: str,
        dataset: str,
        minimums: Mapping[str, float],
        *,
        column: str | Literal[False] | None = False,
        repin: bool = False,
    ) -> None:
        """Give a flow a gate, which pins the draft's scorers. One that exists keeps its own, unless `repin` is given.

        With no `column`, the input is the gate's so far, or that of the flow's last evaluation on the dataset, or else
        the dataset's. None stands for the whole row.
        """
        Rule(Permission.READ, DATASET).check_target(principal, self._store, dataset)
        draft, earlier = self._store.flows.get(id), self._store.gates.get(id)
        saved, sheet = self._store.datasets.sheet(dataset)
        if saved.project not in (None, project := self._store.projects.of_flow(id)):
            raise WaylineError(f'The dataset "{saved.name}" is in another project than this flow. Choose another.')
        if column is False and earlier and earlier.dataset == dataset:
            column = earlier.column
        elif column is False:
            last = self._store.evaluations.recent(id, 1, dataset=dataset)
            column = last[0].input_column if last else saved.input_column
        pinned = earlier if earlier and not repin else None
        gate = Gate(
            dataset=dataset,
            dataset_name=saved.name,
            dataset_revision=saved.revision,
            dataset_size=saved.size,
            column=sheet.column(column) if column else None,
            minimums=dict(minimums),
            scorers_from=pinned.scorers_from if pinned else _only_scorers(json.loads(draft.document)),
            scorers_version=pinned.scorers_version if pinned else draft.version,
        )
        _check_minimums(gate)
        for scorer in pin_scorers(gate.scorers_from):
            judge = validate(scorer.judge)[0] if scorer.judge else None
            match_columns(scorer, judge, sheet, is_row_the_input=not gate.column)

        def replace_gate(old: Gate | None) -> Gate:
            if not old or principal.may_in(project, Permission.MANAGE_PROJECT):
                return gate
            if not _is_at_least_as_strict(gate, old):
                raise Forbidden(
                    "An editor can only raise a gate's minimums, or add one. Ask an admin for any other change."
                )
            return old.model_copy(update={"minimums": gate.minimums})  # so that an edit of the dataset stays noted

        self._store.gates.change(id, replace_gate, actor=principal.account)

    @requires(Permission.MANAGE_PROJECT, on=FLOW)
    def remove(self, principal: Principal, id: str) -> None:
        self._store.gates.change(id, lambda _: None, actor=principal.account)

    @requires(Permission.READ, on=FLOW)
    def may_override(self, principal: Principal, id: str) -> bool:
        """Whether they may weaken or remove the flow's gate, and publish a version that is held back."""
        return principal.may_in(self._store.projects.of_flow(id), Permission.MANAGE_PROJECT)

    @requires(Permission.RUN, on=FLOW)
    def plan(self, principal: Principal, id: str, version: int) -> tuple[EvaluationRequest, Estimate]:
        """The evaluation that the gate needs of a version, beside the published one, and what it would cost."""
        if not (gate := self._store.gates.get(id)):
            raise Conflict("This flow has no gate. Set one first.")
        if not find_dataset(self._store, gate):
            raise Conflict(why_no_dataset(gate))
        alone = EvaluationRequest([Variant(version)], gate.dataset, column=gate.column, scorers_from=gate.scorers_from)
        if (published := self._store.flows.get(id).published) not in (None, version):
            both = replace(alone, variants=[Variant(version), Variant(published)])
            with suppress(WaylineError):  # one that can no longer run must not keep its successor out
                return both, self._evaluations.estimate(principal, id, both)
        return alone, self._evaluations.estimate(principal, id, alone)

    @requires(Permission.RUN, on=FLOW)
    async def evaluate(self, principal: Principal, id: str, version: int) -> str:
        """Start the evaluation that `plan` gives, and return its id. If one is running already, that is returned."""
        # Two requests at once see the same latest evaluation, and so have the same key.
        latest = [row.id for row in await asyncio.to_thread(self._store.evaluations.recent, id, 1)]
        verdict = await asyncio.to_thread(self.verdict, principal, id, version)
        if verdict and verdict.status == "running" and verdict.evaluation:
            return verdict.evaluation
        request, _ = await asyncio.to_thread(self.plan, principal, id, version)
        key = f"gate {digest([version, latest])}"
        return await self._evaluations.start(principal, id, replace(request, idempotency_key=key))


def _only_scorers(flow: RawJson) -> RawJson:
    """The flow without its nodes. A judge needs the sub-flows, and inherits the model and the state."""
    from engine.flow.checks import check  # networkx is slow to import

    if errors := [problem for problem in check(flow)[1] if problem.severity == "error"]:
        raise WaylineError(f"The draft has an error, so its scorers cannot be pinned. {errors[0].message}")
    has_judge = any(scorer.judge for scorer in pin_scorers(flow))
    kept = ("format", "scorers", *(("flows", "model", "state") if has_judge else ()))
    return {key: flow[key] for key in kept if key in flow}


def _scorer_names(flow: RawJson) -> list[str]:
    return [scorer.name for scorer in pin_scorers(flow)]


def _check_minimums(gate: Gate) -> None:
    if not (names := _scorer_names(gate.scorers_from)):
        raise WaylineError("A gate needs a scorer, and the draft has none. Add one first.")
    if not gate.minimums:
        raise WaylineError(f"A gate needs a minimum for at least one scorer: {', '.join(names)}.")
    for name, least in gate.minimums.items():
        if name not in names:
            hint = did_you_mean(name[:80], names) or f" It has: {', '.join(names)}."
            raise WaylineError(f'Version {gate.scorers_version} has no scorer "{shorten(name)}".{hint}')
        if not 0 <= least <= 1:
            raise WaylineError(f'The minimum for "{name}" must be a number from 0 to 1, such as 0.9.')


def _is_at_least_as_strict(new: Gate, old: Gate) -> bool:
    terms = [(gate.dataset, gate.column, scorers_digest(gate.scorers_from)) for gate in (new, old)]
    return terms[0] == terms[1] and all(new.minimums.get(name, -1) >= least for name, least in old.minimums.items())
